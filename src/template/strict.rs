//! Prints a template as minijinja source in which nothing fails silently.
//!
//! minijinja's own strict mode lets `v.typo` evaluate and finds `none < 0.5` true. The guards that this
//! source calls instead are in `guards`.

use std::collections::BTreeSet;

use super::ast::{Apply, Expr, Kind, Macro, Op, Stmt};
use super::{Body, Origin, Term, Value, citations, conversation};
use crate::diagnostic::Span;

/// The field in the path of a name that is used as a whole.
pub const WHOLE: &str = "*";
const LONGEST_LITERAL: usize = 40;
pub const LONGEST_PATTERN: usize = 200;
/// Around the number of a place. Quoting keeps it out of all else that is printed.
const MARK: char = '\u{1}';

/// A number or a short text in an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub value: Value,
    /// The field or question that it is compared with.
    pub against: Option<String>,
}

#[derive(Default)]
pub struct Printed {
    pub source: String,
    pub names: BTreeSet<String>,
    pub paths: BTreeSet<String>,
    pub literals: Vec<Constant>,
    /// Only where each step is to be marked with its place.
    origin: Option<Origin>,
    places: Vec<Span>,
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

/// Source with a new line before each step, and from its second line on the place of each line's step.
pub fn by_line(term: &Term) -> (String, Vec<Span>) {
    let mut printed = Printed::default();
    let marked = printed.term(term);
    let place = |number: &str| printed.places.get(number.parse::<usize>().ok()?).cloned();
    let places = marked.split(MARK).skip(1).step_by(2).filter_map(place).collect();
    (marked.split(MARK).step_by(2).collect::<Vec<_>>().join("\n"), places)
}

/// How many bytes the includes of a template will add to it.
pub fn included_size(body: &[Stmt]) -> usize {
    let size = |stmt: &Stmt| match stmt {
        Stmt::Include(term) => term.strict.len() + 32,
        Stmt::For { body, otherwise, .. } | Stmt::If { then: body, otherwise, .. } => {
            included_size(body) + included_size(otherwise)
        }
        Stmt::Capture { body, .. } | Stmt::Scope(body) => included_size(body),
        Stmt::Macro(defined) => included_size(&defined.body),
        _ => 0,
    };
    body.iter().map(size).sum()
}

/// `title` of `f.title | lower`, and `ready` of `verdict.ready.noul`.
fn last_field(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        Kind::Field(of, field) if matches!(&*field.text, "noul" | "score") => {
            last_field(of).or(Some(&field.text))
        }
        Kind::Field(_, field) => Some(&field.text),
        Kind::Name(name) => Some(name),
        Kind::Filter(subject, _) => last_field(subject),
        _ => None,
    }
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl Printed {
    fn term(&mut self, term: &Term) -> String {
        let outer = self.origin.replace(term.origin.clone());
        let source = match &term.body {
            Body::Expr(expr) => self.expr(expr),
            Body::Text(body) => self.block(body),
        };
        self.origin = outer;
        source
    }

    /// What goes before the step that evaluates this.
    fn mark(&mut self, step: &Expr) -> String {
        let Some(origin) = &self.origin else { return String::new() };
        self.places.push(origin.locate(&step.range));
        format!("{MARK}{}{MARK}", self.places.len() - 1)
    }

    /// A name whose field is read is not used as a whole.
    fn holder(&mut self, of: &Expr, field: &Expr, print: fn(&mut Self, &Expr) -> String) -> String {
        self.paths.extend(field.path().map(|path| path.join(".")));
        let Kind::Name(name) = &of.kind else { return print(self, of) };
        self.names.insert(name.clone());
        name.clone()
    }

    /// Always something that a `|filter` can follow.
    fn expr(&mut self, expr: &Expr) -> String {
        let mark = self.mark(expr);
        match &expr.kind {
            Kind::Const(value) => {
                let is_short = value.as_str().is_some_and(|text| {
                    text.len()
                        <= if text.contains(['\\', '*', '|']) { LONGEST_PATTERN } else { LONGEST_LITERAL }
                });
                if is_short || value.is_number() {
                    self.literals.push(Constant { value: value.clone(), against: None });
                }
                value.as_str().map_or_else(|| format!("({value})"), quote)
            }
            Kind::Name(name) => {
                self.names.insert(name.clone());
                self.paths.insert(format!("{name}.{WHOLE}"));
                // minijinja blames a filter with no argument on the line of its subject.
                mark + name
            }
            Kind::Field(of, field) => {
                format!("{}|{mark}_get({})", self.holder(of, expr, Self::expr), quote(&field.text))
            }
            Kind::Item(of, key) => format!("{}|{mark}_get({})", self.expr(of), self.expr(key)),
            Kind::Slice(of, bounds) => {
                let bounds =
                    bounds.each_ref().map(|bound| bound.as_ref().map(|b| self.expr(b)).unwrap_or_default());
                format!("({})[{}]", self.expr(of), bounds.join(":"))
            }
            Kind::Not(operand) => format!("(not {})", self.expr(operand)),
            Kind::Negate(operand) => format!("(0 - {})", self.expr(operand)),
            Kind::Binary(op, left, right) => {
                let field = last_field(left).or(last_field(right));
                let before = self.literals.len();
                let left = self.expr(left);
                let right = self.expr(right);
                if matches!(op, Op::Equality(_) | Op::Order(_) | Op::In) {
                    for literal in &mut self.literals[before..] {
                        literal.against = field.map(str::to_owned);
                    }
                }
                match op {
                    Op::Order(symbol) => format!("{left}|{mark}_order(\"{symbol}\", {right})"),
                    Op::Equality("==") => format!("({left} is {mark}eq({right}))"),
                    Op::Equality(_) => format!("({left} is {mark}ne({right}))"),
                    Op::Arithmetic(symbol @ ("/" | "//" | "%")) => {
                        format!("({left} {symbol} {right}|{mark}_divisor)")
                    }
                    Op::Arithmetic(symbol) => format!("({left} {symbol} {right})"),
                    Op::And => format!("({left} and {right})"),
                    Op::Or => format!("({left} or {right})"),
                    Op::In => format!("({left} is {mark}in({right}))"),
                    Op::Concat => format!("({left}|string ~ {right}|string)"),
                }
            }
            Kind::If { test, then, otherwise } => {
                format!("({} if {} else {})", self.expr(then), self.expr(test), self.expr(otherwise))
            }
            Kind::Filter(subject, apply) => {
                format!("{}|{mark}_there({})", self.filter(subject, apply, &mark), quote(&apply.name.text))
            }
            Kind::Test(subject, apply) => {
                if apply.name.text == "seen" {
                    self.names.insert(conversation::NAME.into());
                }
                format!("({} is {mark}{})", self.subject(subject, apply), self.apply(apply))
            }
            Kind::Call(apply) => format!("{mark}{}", self.apply(apply)),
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
            Kind::Field(of, field) => {
                format!("{}|_try({})", self.holder(of, expr, Self::lenient), quote(&field.text))
            }
            Kind::Item(of, key) => format!("{}|_try({})", self.lenient(of), self.expr(key)),
            Kind::Filter(subject, apply) => {
                let mark = self.mark(expr);
                self.filter(subject, apply, &mark)
            }
            _ => self.expr(expr),
        }
    }

    fn filter(&mut self, subject: &Expr, apply: &Apply, mark: &str) -> String {
        let mut source = self.subject(subject, apply);
        if apply.named("default").is_none() {
            for attribute in apply.attributes() {
                source += &format!("|{mark}_having({})", self.expr(attribute));
            }
        }
        if super::filters::find(&apply.name.text).is_some_and(|filter| filter.orders) {
            let attribute = apply.named("attribute").map(|path| self.expr(path));
            source += &format!("|{mark}_orderable({})", attribute.unwrap_or_default());
        }
        if apply.filters().any(|filter| filter.reads_paths) {
            self.names.insert(citations::INDEX.into());
        }
        format!("{source}|{mark}{}", self.apply(apply))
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
            Stmt::Macro(defined) => {
                let Macro { name, params, body } = &**defined;
                let param = |(name, default): &(String, Option<Expr>)| match default {
                    Some(default) => format!("{name}={}", self.expr(default)),
                    None => name.clone(),
                };
                let params = params.iter().map(param).collect::<Vec<_>>().join(", ");
                format!("{{% macro {name}({params}) %}}{}{{% endmacro %}}", self.block(body))
            }
            Stmt::Include(term) => {
                self.names.extend(term.names.iter().cloned());
                self.paths.extend(term.paths.iter().cloned());
                let source = if self.origin.is_some() { self.term(term) } else { term.strict.clone() };
                format!("{{% with %}}{source}{{% endwith %}}")
            }
            Stmt::Jump(word) => format!("{{% {} %}}", word.text),
        }
    }
}
