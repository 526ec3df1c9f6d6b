//! `ask`, with `quorum`, `accept` and `returns`.

use super::Builder;
use crate::diagnostic::Code;
use crate::syntax::Node;
use crate::template::Term;
use crate::workflow::*;

impl Builder<'_> {
    pub(super) fn ask(&mut self, node: &Node) -> Ask {
        let writes = node.flag("writes") == Some(true);
        Ask {
            writes,
            on: self.prop(node, "on"),
            prompt: self.prompt_of(node),
            audience: self.audience(node),
            returns: node.child("returns").map(|returns| self.returns(returns, Ask::own_fields(writes))),
            checks: node.all("check").map(|check| self.assertion(check)).collect(),
            review_effort: node.prop("effort").is_some(),
            fresh_session: node.prop("session").is_some(),
            timeout: self.prop(node, "timeout"),
        }
    }

    fn audience(&mut self, node: &Node) -> Audience {
        let agent = self.prop(node, "agent");
        let fan_out = self.fan_out(node);
        if agent.is_none() && fan_out.is_none() {
            return Audience::Panel(self.panel(node));
        }
        let for_many = ["quorum", "accept"].map(|name| node.child(name).map(|child| (&child.span, name)));
        for (span, what) in
            for_many.into_iter().flatten().chain(node.prop("agents").map(|entry| (&entry.span, "agents=")))
        {
            let message = format!("`{what}` does not go with `agent=` or `each=`");
            self.found.problems.add(
                span,
                Code::Misplaced,
                message,
                "it is for asking several agents the same thing; remove one",
            );
        }
        let agent = agent.unwrap_or_else(|| {
            let help = "name who answers, such as agent=\"{{ agents[0] }}\"";
            self.found.problems.add(&node.span, Code::Missing, "an `ask` with `each=` needs `agent=`", help);
            Term::invalid(&node.span)
        });
        match fan_out {
            Some(fan_out) => Audience::Each { agent, fan_out },
            None => Audience::One(agent),
        }
    }

    fn panel(&mut self, node: &Node) -> Panel {
        let quorum = node.child("quorum").map(|quorum| Quorum {
            grace: self.prop_or(quorum, "grace", 0),
            keep: self.prop_or(quorum, "keep", 1),
            drop_failures: quorum.text("failures") == Some("drop"),
        });
        let accept = node.child("accept").map(|accept| Accept {
            when: self.condition(accept, "when").unwrap_or_else(|| Term::invalid(&accept.span)).into(),
            into: accept.prop("into").and_then(|into| self.variable(into)),
            body: self.body(accept),
        });
        Panel { agents: self.prop(node, "agents"), quorum, accept }
    }

    /// `taken` are the fields that the stage gives in any case.
    pub(super) fn returns(&mut self, node: &Node, taken: &[&str]) -> Returns {
        for field in
            node.children.iter().filter(|field| field.arg_text(0).is_some_and(|name| taken.contains(&name)))
        {
            let help = format!("this stage gives {} already; pick another name", crate::text::quoted(taken));
            self.found.problems.add(&field.args[0].span, Code::BadName, "this field name is taken", help);
        }
        let fields = self.fields(node);
        let is_optional = node.flag("optional") == Some(true);
        if let Some(field) = fields.iter().find(|field| is_optional && !field.optional) {
            let message = format!("an answer with no block would lack `{}`", field.name);
            self.found.problems.add(&node.span, Code::Missing, message, "add optional=#true to every field");
        }
        Returns {
            fields,
            is_optional,
            checks: node.all("check").map(|check| self.assertion(check)).collect(),
        }
    }

    fn fields(&mut self, parent: &Node) -> Vec<Field> {
        let nodes: Vec<_> = parent.children.iter().filter(|node| node.name != "check").collect();
        let names: Vec<_> = nodes.iter().map(|node| self.name(node)).collect();
        self.distinct("field", &names);
        if nodes.is_empty() {
            let help = "declare one, such as `text title`; a list of plain values takes of=text";
            self.found.problems.add(
                &parent.span,
                Code::Missing,
                format!("this `{}` has no field", parent.name),
                help,
            );
        }
        let field = |(node, name): (&Node, Name)| Field {
            name: name.text,
            help: node.text("help").map(str::to_owned),
            optional: node.flag("optional") == Some(true),
            shape: self.shape(&node.name, node),
        };
        nodes.into_iter().zip(names).map(field).collect()
    }

    fn shape(&mut self, kind: &str, node: &Node) -> FieldShape {
        match (kind, node.text("of").filter(|of| !["list", "record"].contains(of))) {
            ("number", _) => FieldShape::Number,
            ("bool", _) => FieldShape::Bool,
            ("one-of", _) => {
                FieldShape::OneOf(node.args.iter().skip(1).map(|option| self.term(option)).collect())
            }
            ("record", _) => FieldShape::Record(self.fields(node)),
            ("list", None) => FieldShape::List(FieldShape::Record(self.fields(node)).into()),
            ("list", Some(of)) => {
                if let Some(field) = node.children.first() {
                    self.found.problems.add(
                        &field.span,
                        Code::Misplaced,
                        "a list with `of=` has no fields",
                        "remove one or the other",
                    );
                }
                FieldShape::List(self.shape(of, node).into())
            }
            _ => FieldShape::Text,
        }
    }
}
