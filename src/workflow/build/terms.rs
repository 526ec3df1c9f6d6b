//! Values, conditions, prompts and names.

use std::sync::Arc;

use kdl::KdlValue;

use super::Builder;
use crate::diagnostic::{Code, Problems, Span};
use crate::syntax::{Literal, Node};
use crate::template::{Includes, Term, Value};
use crate::workflow::sources::Wanted;
use crate::workflow::{Assertion, BUILT_IN_NAMES, Bindings, Each, FanOut, Name};

const DEFAULT_CONCURRENCY: i64 = 4;
const BOUND_BY_STAGES: [&str; 3] = ["agent", "resumed", "loop"];
const KEYWORDS: [&str; 12] =
    ["none", "true", "false", "and", "or", "not", "in", "is", "if", "else", "self", "range"];

impl Builder<'_> {
    fn mention(&mut self, term: &Term) {
        self.mentioned.extend(term.names.iter().chain(&term.paths).cloned());
        // A prompt's literals are mostly its wording.
        if !term.origin.is_file() {
            self.literals.extend(term.literals.iter().cloned());
        }
    }

    fn template(&mut self, compile: impl FnOnce(Includes, &mut Problems) -> Term) -> Term {
        let mut problems = Problems::default();
        let term = compile(&mut |reference, at| self.prompt(reference, at), &mut problems);
        self.found.problems.extend(problems);
        self.mention(&term);
        term
    }

    pub(super) fn prompt(&mut self, reference: &str, at: &Span) -> Arc<Term> {
        let prompt = self.follow(reference, at, Wanted::Prompt, |builder, source| {
            builder.once(&builder.compiler.parts.prompts, source, |builder| {
                builder.template(|includes, problems| Term::file(source, includes, problems)).into()
            })
        });
        let prompt = prompt.unwrap_or_else(|| Term::invalid(at).into());
        self.mention(&prompt);
        prompt
    }

    /// `prompt=` or `text=`
    pub(super) fn prompt_of(&mut self, node: &Node) -> Arc<Term> {
        match (node.prop("prompt"), node.prop("text")) {
            (Some(file), None) => self.prompt(file.value.as_string().unwrap_or_default(), &file.span),
            (None, Some(text)) => self.term(text).into(),
            (both, _) => {
                let code = if both.is_some() { Code::Duplicate } else { Code::Missing };
                let message = format!("`{}` needs exactly one of `prompt=` and `text=`", node.name);
                self.found.problems.add(&node.span, code, message, "write prompt=\"file.md\" or text=\"…\"");
                Term::invalid(&node.span).into()
            }
        }
    }

    pub(super) fn term(&mut self, entry: &Literal) -> Term {
        let value = match &entry.value {
            KdlValue::String(text) => {
                return self
                    .template(|includes, problems| Term::string(text, &entry.span, includes, problems));
            }
            KdlValue::Integer(whole) => i64::try_from(*whole).map_or(Value::from(*whole as f64), Value::from),
            KdlValue::Float(number) => Value::from(*number),
            KdlValue::Bool(flag) => Value::from(*flag),
            KdlValue::Null => Value::from(()),
        };
        Term::literal(value, &entry.span)
    }

    pub(super) fn prop(&mut self, node: &Node, name: &str) -> Option<Term> {
        node.prop(name).map(|entry| self.term(entry))
    }

    pub(super) fn prop_or(&mut self, node: &Node, name: &str, default: i64) -> Term {
        self.prop(node, name).unwrap_or_else(|| Term::literal(default.into(), &node.span))
    }

    /// For what the grammar requires, and has reported if it is missing.
    pub(super) fn required(&mut self, entry: Option<&Literal>, node: &Node) -> Term {
        entry.map_or_else(|| Term::invalid(&node.span), |entry| self.term(entry))
    }

    pub(super) fn arg(&mut self, node: &Node, index: usize) -> Term {
        self.required(node.args.get(index), node)
    }

    pub(super) fn expression(&mut self, entry: &Literal) -> Term {
        let Some(text) = entry.value.as_string() else { return Term::invalid(&entry.span) };
        let term = Term::expression(text, &entry.span, &mut self.found.problems);
        self.mention(&term);
        term
    }

    pub(super) fn condition(&mut self, node: &Node, name: &str) -> Option<Term> {
        node.prop(name).map(|entry| self.expression(entry))
    }

    pub(super) fn assertion(&mut self, node: &Node) -> Assertion {
        let condition =
            node.args.first().map_or_else(|| Term::invalid(&node.span), |entry| self.expression(entry));
        Assertion { condition, message: self.arg(node, 1) }
    }

    pub(super) fn snake_case(&mut self, text: &str, span: &Span) -> Name {
        let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        if !text.starts_with(|c: char| c.is_ascii_lowercase())
            || !text.chars().all(allowed)
            || text.len() > 64
        {
            let mended = text.to_lowercase().replace(|c| !allowed(c), "_");
            let help =
                format!("use up to 64 small letters, digits and `_`, as in `{mended}`; `a-b` would subtract");
            self.found.problems.add(span, Code::BadName, format!("`{text}` is not a snake_case name"), help);
        }
        Name { text: text.into(), span: span.clone() }
    }

    /// A node's first argument.
    pub(super) fn name(&mut self, node: &Node) -> Name {
        match node.args.first().zip(node.arg_text(0)) {
            Some((entry, text)) => self.snake_case(text, &entry.span),
            None => Name { text: String::new(), span: node.span.clone() },
        }
    }

    pub(super) fn unreserved(&mut self, name: Name) -> Name {
        if BUILT_IN_NAMES
            .iter()
            .chain(&BOUND_BY_STAGES)
            .chain(&KEYWORDS)
            .any(|reserved| *reserved == name.text)
        {
            self.found.problems.add(
                &name.span,
                Code::BadName,
                format!("`{}` is a built-in name", name.text),
                "pick another",
            );
        }
        name
    }

    pub(super) fn variable(&mut self, entry: &Literal) -> Option<Name> {
        let name = self.snake_case(entry.value.as_string()?, &entry.span);
        Some(self.unreserved(name))
    }

    pub(super) fn declared(&mut self, node: &Node) -> Name {
        let name = self.name(node);
        self.unreserved(name)
    }

    /// The `state`, `with` or `result` lines of a stage. An argument passes the variable of that name.
    pub(super) fn bindings(&mut self, stage: &Node, line: &str) -> Bindings {
        let mut bindings = Bindings::new();
        for node in stage.all(line) {
            for entry in &node.args {
                let name = self.snake_case(entry.value.as_string().unwrap_or_default(), &entry.span);
                bindings.push((name, self.expression(entry)));
            }
            for prop in &node.props {
                bindings.push((
                    Name { text: prop.name.clone(), span: prop.span.clone() },
                    self.term(&prop.entry),
                ));
            }
        }
        self.distinct("key", bindings.iter().map(|(name, _)| name));
        bindings
    }

    pub(super) fn each(&mut self, node: &Node) -> Option<Each> {
        let Some(over) = self.prop(node, "each") else {
            self.only_with(node, &["as", "where", "order-by", "key", "limit", "concurrency"], "each");
            return None;
        };
        let mut names = Vec::new();
        if let Some((entry, text)) = node.prop("as").zip(node.text("as")) {
            for word in text.split([',', ' ']).filter(|word| !word.is_empty()) {
                let name = self.snake_case(word, &entry.span);
                names.push(self.unreserved(name).text);
            }
        }
        if !(1..=2).contains(&names.len()) {
            let help = "write as=item, or over a map as=\"name, value\"";
            self.found.problems.add(
                over.span(),
                Code::Missing,
                "`each=` needs `as=` with one or two names",
                help,
            );
        }
        Some(Each { over, names, filter: self.condition(node, "where"), order: self.prop(node, "order-by") })
    }

    pub(super) fn fan_out(&mut self, node: &Node) -> Option<FanOut> {
        let each = self.each(node)?;
        if node.prop("limit").is_none() {
            let message = format!("`{}` with `each=` needs `limit=`", node.name);
            let help = "add limit=20, say; it bounds what a run can cost";
            self.found.problems.add(&node.span, Code::Missing, message, help);
        }
        let limit = self.required(node.prop("limit"), node);
        Some(FanOut { each, limit, concurrency: self.prop_or(node, "concurrency", DEFAULT_CONCURRENCY) })
    }

    /// Reports any of `props` on a node that lacks `needed`.
    pub(super) fn only_with(&mut self, node: &Node, props: &[&str], needed: &str) {
        for prop in node.props.iter().filter(|prop| props.contains(&prop.name.as_str())) {
            let message = format!("`{}=` means nothing without `{needed}=`", prop.name);
            self.found.problems.add(
                &prop.span,
                Code::Misplaced,
                message,
                format!("add {needed}=…, or remove this"),
            );
        }
    }
}
