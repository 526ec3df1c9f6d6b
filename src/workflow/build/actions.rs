//! What each kind of stage does, apart from the kinds with a file of their own.

use super::{Builder, broken};
use crate::diagnostic::Code;
use crate::syntax::Node;
use crate::template::Term;
use crate::workflow::sources::Wanted;
use crate::workflow::*;

/// Keys of a result that are not set with `result`.
const OWN_KEYS: [&str; 6] = ["outcome", "output", "exit", "summary", "timings", "scripted"];

impl Builder<'_> {
    pub(super) fn action(&mut self, node: &Node) -> Action {
        match node.name.as_str() {
            "ask" => Action::Ask(self.ask(node).into()),
            "judge" => Action::Judge(self.judge(node)),
            "set" => Action::Set(node.all("let").map(|binding| self.binding(binding)).collect()),
            "parallel" => Action::Parallel(self.body(node)),
            "call" => Action::Call(self.call(node)),
            "read" => Action::Read(self.read(node).into()),
            "exec" => Action::Exec(self.exec(node).into()),
            "human" => Action::Human(self.human(node)),
            _ => Action::Finish(self.finish(node).into()),
        }
    }

    fn exec(&mut self, node: &Node) -> Exec {
        if let Some(key) = node.child("key").filter(|_| node.prop("on").is_some()) {
            let help = "a confined program has no network and gets no key; remove one or the other";
            self.found.problems.add(&key.span, Code::Misplaced, "`key` does not go with `on=`", help);
        }
        if let Some(optional) = node.child("returns").and_then(|returns| returns.prop("optional")) {
            let help = "a program that prints nothing has not found nothing; remove it";
            self.found.problems.add(
                &optional.span,
                Code::Misplaced,
                "`optional=` is for an agent's answer",
                help,
            );
        }
        let env = self.bindings(node, "env");
        let is_a_name = |name: &str| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        for (name, _) in env.iter().filter(|(name, _)| !is_a_name(&name.text)) {
            let message = format!("`{}` cannot name a variable", name.text);
            self.found.problems.add(&name.span, Code::BadName, message, "use letters, digits and `_`");
        }
        Exec {
            env,
            cwd: self.prop(node, "cwd"),
            program: self.arg(node, 1),
            args: node.args.iter().skip(2).map(|arg| self.term(arg)).collect(),
            stdin: self.prop(node, "stdin"),
            keys: node.all("key").flat_map(|key| &key.args).map(|name| name.word().to_owned()).collect(),
            timeout: self.prop(node, "timeout"),
            returns: node.child("returns").map(|returns| self.returns(returns, &Exec::FIELDS)),
            checks: node.all("check").map(|check| self.assertion(check)).collect(),
            on: self.prop(node, "on"),
            takes_any_code: node.flag("any-code") == Some(true),
        }
    }

    fn read(&mut self, node: &Node) -> Read {
        let at = node.prop("at");
        match (node.prop("path"), node.prop("paths")) {
            (None, Some(patterns)) => Read::Matching { patterns: self.term(patterns), at_base: at.is_some() },
            (Some(path), None) => {
                if let Some(at) = at {
                    let help = "write paths=, which gives a map without the files that the base lacks";
                    self.found.problems.add(
                        &at.span,
                        Code::Misplaced,
                        "`at=` does not go with `path=`",
                        help,
                    );
                }
                Read::One(self.term(path))
            }
            (both, _) => {
                let code = if both.is_some() { Code::Duplicate } else { Code::Missing };
                let message = "`read` needs exactly one of `path=` and `paths=`";
                self.found.problems.add(
                    &node.span,
                    code,
                    message,
                    "write path=\"README.md\" or paths=\"docs/*.md\"",
                );
                Read::One(Term::invalid(&node.span))
            }
        }
    }

    fn binding(&mut self, node: &Node) -> Let {
        if (node.args.len() > 1) != node.children.is_empty() {
            let help = "write `let NAME VALUE`, or `let NAME { field VALUE }`";
            self.found.problems.add(
                &node.span,
                Code::Arguments,
                "`let` takes either a value or a block of fields",
                help,
            );
        }
        let field =
            |field: &Node| (Name { text: field.name.clone(), span: field.span.clone() }, self.arg(field, 0));
        let value = if node.children.is_empty() {
            LetValue::Term(self.arg(node, 1).into())
        } else {
            LetValue::Record(node.children.iter().map(field).collect())
        };
        Let { name: self.declared(node), value, each: self.each(node), key: self.prop(node, "key") }
    }

    fn call(&mut self, node: &Node) -> WorkflowCall {
        let called = node.prop("workflow").zip(node.text("workflow"));
        let called =
            called.and_then(|(entry, path)| self.follow(path, &entry.span, Wanted::Workflow, Self::workflow));
        let workflow = called.unwrap_or_else(|| broken(&node.span));
        let fan_out = self.fan_out(node);
        if let Some(keep) = node.child("keep").filter(|_| fan_out.is_some()) {
            let help = "write into=results, and read `results | map(attribute='…')`";
            self.found.problems.add(&keep.span, Code::Misplaced, "`keep` does not go with `each=`", help);
        }
        if fan_out.is_some() && workflow.result_names.iter().any(|name| name == "item") {
            let message = format!("`each=` would replace the result `item` of `{}`", workflow.name.text);
            self.found.problems.add(&node.span, Code::BadName, message, "rename that result");
        }
        WorkflowCall {
            workflow,
            fan_out: fan_out.map(Box::new),
            with: self.bindings(node, "with"),
            keep: node
                .all("keep")
                .flat_map(|keep| &keep.args)
                .filter_map(|name| self.variable(name))
                .collect(),
        }
    }

    fn human(&mut self, node: &Node) -> Human {
        let names: Vec<_> = node.all("option").map(|option| self.name(option)).collect();
        self.distinct("option", &names);
        if names.is_empty() {
            self.found.problems.add(
                &node.span,
                Code::Missing,
                "`human` needs an `option`",
                "add `option approve \"…\"` to its block",
            );
        }
        let option = |(name, node): (Name, &Node)| HumanOption {
            name: name.text,
            description: node.arg_text(1).unwrap_or_default().into(),
        };
        Human {
            text: self.prompt_of(node),
            options: names.into_iter().zip(node.all("option")).map(option).collect(),
        }
    }

    fn finish(&mut self, node: &Node) -> Finish {
        let results = self.bindings(node, "result");
        for (name, _) in results.iter().filter(|(name, _)| OWN_KEYS.contains(&name.text.as_str())) {
            self.found.problems.add(
                &name.span,
                Code::BadName,
                format!("a result cannot be named `{}`", name.text),
                "pick another name",
            );
        }
        let summary = node.child("summary").and_then(|summary| summary.args.first());
        let mut fields = Bindings::new();
        for (key, entry) in
            [("output", node.prop("output")), ("exit", node.prop("exit")), ("summary", summary)]
        {
            fields.extend(
                entry.map(|entry| (Name { text: key.into(), span: entry.span.clone() }, self.term(entry))),
            );
        }
        if let Some(exit) =
            node.prop("exit").filter(|exit| exit.number().is_some_and(|code| !Finish::allows_exit(code)))
        {
            let help = "use 0, or 3 to 125; 1 means that the run failed and 2 that it was refused";
            self.found.problems.add(
                &exit.span,
                Code::BadValue,
                "a workflow cannot exit with this code",
                help,
            );
        }
        fields.extend(results);
        Finish { from: self.prop(node, "from"), fields }
    }
}
