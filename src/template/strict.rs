//! Prints a template as minijinja source in which nothing fails silently.
//!
//! minijinja's own strict mode lets `v.typo` evaluate and finds `none < 0.5` true. The guards that this
//! source calls instead are in `environment`.

use std::collections::BTreeSet;

use super::ast::{Apply, Expr, Kind, Op, Stmt};
use super::citations;

#[derive(Default)]
pub struct Printed {
    pub source: String,
    pub names: BTreeSet<String>,
    pub paths: BTreeSet<String>,
}

pub fn expression(expr: &Expr) -> Printed {
    let mut printed = Printed::default();
    printed.source = printed.expr(expr);
    printed
}

pub fn template(body: &[Stmt]) -> Printed {
    let mut printed = Printed::default();
    printed.source = printed.block(body);
    printed
}

/// How many bytes the includes of a template will add to it.
pub fn included_size(body: &[Stmt]) -> usize {
    let size = |stmt: &Stmt| match stmt {
        Stmt::Include(term) => term.strict.len() + 32,
        Stmt::For { body, otherwise, .. } | Stmt::If { then: body, otherwise, .. } => {
            included_size(body) + included_size(otherwise)
        }
        Stmt::Capture { body, .. } | Stmt::Scope(body) | Stmt::Macro { body, .. } => included_size(body),
        _ => 0,
    };
    body.iter().map(size).sum()
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl Printed {
    /// Always something that a `|filter` can follow.
    fn expr(&mut self, expr: &Expr) -> String {
        match &expr.kind {
            Kind::Const(value) => match value.as_str() {
                Some(text) => quote(text),
                None => format!("({value})"),
            },
            Kind::Name(name) => {
                self.names.insert(name.clone());
                name.clone()
            }
            Kind::Field(of, field) => {
                self.paths.extend(expr.path().map(|path| path.join(".")));
                format!("{}|_get({})", self.expr(of), quote(&field.text))
            }
            Kind::Item(of, key) => format!("{}|_get({})", self.expr(of), self.expr(key)),
            Kind::Slice(of, bounds) => {
                let bounds =
                    bounds.each_ref().map(|bound| bound.as_ref().map(|b| self.expr(b)).unwrap_or_default());
                format!("({})[{}]", self.expr(of), bounds.join(":"))
            }
            Kind::Not(operand) => format!("(not {})", self.expr(operand)),
            Kind::Negate(operand) => format!("(0 - {})", self.expr(operand)),
            Kind::Binary(op, left, right) => {
                let (left, right) = (self.expr(left), self.expr(right));
                match op {
                    Op::Order(symbol) => format!("{left}|_order(\"{symbol}\", {right})"),
                    Op::Equality(symbol) | Op::Arithmetic(symbol) => format!("({left} {symbol} {right})"),
                    Op::And => format!("({left} and {right})"),
                    Op::Or => format!("({left} or {right})"),
                    Op::In => format!("({left} in {right})"),
                    Op::Concat => format!("({left}|string ~ {right}|string)"),
                }
            }
            Kind::If { test, then, otherwise } => {
                format!("({} if {} else {})", self.expr(then), self.expr(test), self.expr(otherwise))
            }
            Kind::Filter(subject, apply) => {
                format!("{}|_there({})", self.filter(subject, apply), quote(&apply.name.text))
            }
            Kind::Test(subject, apply) => {
                format!("({} is {})", self.subject(subject, apply), self.apply(apply))
            }
            Kind::Call(apply) => self.apply(apply),
            Kind::List(items) => {
                format!("[{}]", items.iter().map(|item| self.expr(item)).collect::<Vec<_>>().join(", "))
            }
            Kind::Map(pairs) => {
                let pairs =
                    pairs.iter().map(|(key, value)| format!("{}: {}", self.expr(key), self.expr(value)));
                format!("{{ {} }}", pairs.collect::<Vec<_>>().join(", "))
            }
            Kind::Invalid => "none".into(),
        }
    }

    /// What `default` and `is defined` apply to may be missing.
    fn subject(&mut self, subject: &Expr, apply: &Apply) -> String {
        if apply.forgives() { self.lenient(subject) } else { self.expr(subject) }
    }

    fn lenient(&mut self, expr: &Expr) -> String {
        match &expr.kind {
            Kind::Field(of, field) => format!("{}|_try({})", self.lenient(of), quote(&field.text)),
            Kind::Item(of, key) => format!("{}|_try({})", self.lenient(of), self.expr(key)),
            Kind::Filter(subject, apply) => self.filter(subject, apply),
            _ => self.expr(expr),
        }
    }

    fn filter(&mut self, subject: &Expr, apply: &Apply) -> String {
        let mut source = self.subject(subject, apply);
        if apply.named("default").is_none() {
            for attribute in apply.attributes() {
                source += &format!("|_having({})", self.expr(attribute));
            }
        }
        if apply.filters().any(|filter| filter.reads_paths) {
            self.names.insert(citations::INDEX.into());
        }
        format!("{source}|{}", self.apply(apply))
    }

    fn apply(&mut self, apply: &Apply) -> String {
        let guard = if apply.filters().any(|filter| filter.small_args) { "|_small" } else { "" };
        let mut args: Vec<_> = apply.args.iter().map(|arg| self.expr(arg) + guard).collect();
        args.extend(apply.named.iter().map(|(name, value)| format!("{name}={}{guard}", self.expr(value))));
        format!("{}({})", apply.name.text, args.join(", "))
    }

    fn block(&mut self, body: &[Stmt]) -> String {
        body.iter().map(|stmt| self.stmt(stmt)).collect()
    }

    fn stmt(&mut self, stmt: &Stmt) -> String {
        match stmt {
            Stmt::Text(text) => format!("{{{{ {} }}}}", quote(text)),
            Stmt::Emit(expr) => format!("{{{{ {} }}}}", self.expr(expr)),
            Stmt::For { targets, over, filter, body, otherwise } => format!(
                "{{% for {} in {}{} %}}{}{{% else %}}{}{{% endfor %}}",
                targets.join(", "),
                self.expr(over),
                filter.as_ref().map(|filter| format!(" if {}", self.expr(filter))).unwrap_or_default(),
                self.block(body),
                self.block(otherwise),
            ),
            Stmt::If { test, then, otherwise } => {
                format!(
                    "{{% if {} %}}{}{{% else %}}{}{{% endif %}}",
                    self.expr(test),
                    self.block(then),
                    self.block(otherwise)
                )
            }
            Stmt::Set { targets, value } => {
                format!("{{% set {} = {} %}}", targets.join(", "), self.expr(value))
            }
            Stmt::Capture { name, body } => format!("{{% set {name} %}}{}{{% endset %}}", self.block(body)),
            Stmt::Scope(body) => format!("{{% with %}}{}{{% endwith %}}", self.block(body)),
            Stmt::Macro { name, params, body } => {
                let param = |(name, default): &(String, Option<Expr>)| match default {
                    Some(default) => format!("{name}={}", self.expr(default)),
                    None => name.clone(),
                };
                let params = params.iter().map(param).collect::<Vec<_>>().join(", ");
                format!("{{% macro {name}({params}) %}}{}{{% endmacro %}}", self.block(body))
            }
            Stmt::Include(term) => {
                self.names.extend(term.names.iter().cloned());
                format!("{{% with %}}{}{{% endwith %}}", term.strict)
            }
            Stmt::Jump(word) => format!("{{% {} %}}", word.text),
        }
    }
}
