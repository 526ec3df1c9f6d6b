//! Values as far as they are known before a run: params are, answers are not.

use std::collections::BTreeSet;

use crate::template::ast::{Apply, Expr, Kind, Op};
use crate::template::{Names, Term, Value, value};

/// Larger values are not followed, so that a workflow cannot make the forecast itself expensive.
const LARGEST_KNOWN: usize = 64 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Estimate {
    Known(Value),
    /// A record or map with exactly these keys.
    Fields(Vec<(String, Estimate)>),
    /// A record with these fields, and perhaps others.
    Partly(Vec<(String, Estimate)>),
    /// At least `least` of these agents, as a list or a map's keys.
    Some {
        of: Vec<String>,
        least: usize,
    },
    Unknown,
}

pub type Estimates<'a> = &'a (dyn Fn(&str) -> Estimate + 'a);

impl Estimate {
    pub fn of(value: &Value) -> Self {
        value::settle_within(value, &mut { LARGEST_KNOWN }, 0).map_or(Self::Unknown, Self::Known)
    }

    pub fn known(self) -> Option<Value> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }

    pub fn truth(&self) -> Option<bool> {
        if let Self::Known(value) = self { Some(value.is_true()) } else { None }
    }

    pub fn field(&self, name: &str) -> Self {
        match self {
            Self::Known(value) => Self::of(&value.get_attr(name).unwrap_or_default()),
            Self::Fields(fields) | Self::Partly(fields) => fields
                .iter()
                .find(|(key, _)| key == name)
                .map_or(Self::Unknown, |(_, estimate)| estimate.clone()),
            _ => Self::Unknown,
        }
    }

    /// The names that it may hold, and how many of them at least.
    pub fn names(&self) -> Option<(Vec<String>, usize)> {
        let exact = match self {
            Self::Known(value) => value::words(value)?,
            Self::Fields(fields) => fields.iter().map(|(key, _)| key.clone()).collect(),
            Self::Some { of, least } => return Some((of.clone(), *least)),
            Self::Partly(_) | Self::Unknown => return None,
        };
        let exact: Vec<_> = exact.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect();
        let count = exact.len();
        Some((exact, count))
    }
}

pub fn term(term: &Term, names: Estimates) -> Estimate {
    match term.expr() {
        Some(expression) => expr(expression, names),
        None => given(&term.names, &|name| names(name).known(), |known| term.eval(known).ok()),
    }
}

fn expr(whole: &Expr, names: Estimates) -> Estimate {
    let estimate = |part: &Expr| expr(part, names);
    match &whole.kind {
        Kind::Const(value) => Estimate::Known(value.clone()),
        Kind::Name(name) => names(name),
        Kind::Field(of, field) => estimate(of).field(&field.text),
        Kind::Not(operand) => {
            estimate(operand).truth().map_or(Estimate::Unknown, |truth| Estimate::Known((!truth).into()))
        }
        Kind::If { test, then, otherwise } => match estimate(test).truth() {
            Some(truth) => estimate(if truth { then } else { otherwise }),
            None => {
                Some(estimate(then)).filter(|then| *then == estimate(otherwise)).unwrap_or(Estimate::Unknown)
            }
        },
        Kind::Binary(op @ (Op::And | Op::Or), left, right) => {
            let deciding = *op == Op::Or;
            let first = estimate(left);
            match first.truth() {
                Some(truth) if truth == deciding => first,
                Some(_) => estimate(right),
                // `unknown and false` is false, where the unknown is a boolean too.
                None => Some(estimate(right))
                    .filter(|second| is_boolean(left) && *second == Estimate::Known(deciding.into()))
                    .unwrap_or(Estimate::Unknown),
            }
        }
        Kind::Binary(op, left, right) => {
            let rebuilt = Kind::Binary(*op, slot("a").into(), slot("b").into());
            evaluate(rebuilt, &[("a", estimate(left)), ("b", estimate(right))], names)
        }
        Kind::Filter(subject, apply) | Kind::Test(subject, apply) => {
            applied(whole, estimate(subject), apply, names)
        }
        _ => evaluate(whole.kind.clone(), &[], names),
    }
}

fn applied(whole: &Expr, subject: Estimate, apply: &Apply, names: Estimates) -> Estimate {
    let is_test = matches!(whole.kind, Kind::Test(..));
    match (&subject, apply.name.text.as_str()) {
        (Estimate::Fields(_) | Estimate::Some { .. }, "none") if is_test => Estimate::Known(false.into()),
        (Estimate::Some { .. }, "list") => subject,
        (Estimate::Fields(fields), "list") => {
            Estimate::Known(fields.iter().map(|(key, _)| key.clone()).collect::<Vec<_>>().into())
        }
        (Estimate::Fields(fields), "length" | "count") => Estimate::Known(fields.len().into()),
        (Estimate::Known(_), _) => {
            let rebuild = if is_test { Kind::Test } else { Kind::Filter };
            evaluate(rebuild(slot("a").into(), apply.clone()), &[("a", subject)], names)
        }
        _ => Estimate::Unknown,
    }
}

fn is_boolean(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Binary(Op::And | Op::Or, left, right) => is_boolean(left) && is_boolean(right),
        Kind::Not(_) | Kind::Test(..) | Kind::Binary(Op::Equality(_) | Op::Order(_) | Op::In, ..) => true,
        _ => false,
    }
}

/// A name for a part whose value is known. Users' names cannot start with `_`.
fn slot(name: &str) -> Expr {
    Expr { kind: Kind::Name(format!("_{name}")), range: 0..0 }
}

fn evaluate(kind: Kind, slots: &[(&str, Estimate)], names: Estimates) -> Estimate {
    let known = |name: &str| match slots.iter().find(|(slot, _)| name.strip_prefix('_') == Some(slot)) {
        Some((_, estimate)) => estimate.clone().known(),
        None => names(name).known(),
    };
    let expression = Expr { kind, range: 0..0 };
    given(&expression.names(), &known, |known| expression.eval(known).ok())
}

/// Evaluates only if every name is known: `default` would take an unknown one for a missing one.
fn given(used: &BTreeSet<String>, known: Names, eval: impl FnOnce(Names) -> Option<Value>) -> Estimate {
    if used.iter().all(|name| known(name).is_some()) {
        Estimate::of(&eval(known).unwrap_or_default())
    } else {
        Estimate::Unknown
    }
}
