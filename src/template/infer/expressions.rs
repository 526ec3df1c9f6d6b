//! The types of names, fields and operators.

use std::ops::Range;

use super::Infer;
use super::macros::defined_macro;
use super::watcher::{Offer, Role};
use crate::diagnostic::Code;
use crate::template::ast::{Apply, Expr, Kind, Op};
use crate::template::types::{Scale, Type, Words};
use crate::text::quoted;

impl Infer<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Type {
        let of = self.type_of(expr);
        self.sight(expr, &of);
        of
    }

    fn type_of(&mut self, expr: &Expr) -> Type {
        match &expr.kind {
            Kind::Invalid => Type::Any,
            Kind::Const(value) => Type::of_scalar(value),
            Kind::Name(name) => self.name(name, &expr.range),
            Kind::Field(subject, field) => {
                let of = self.present(subject);
                self.field(&of, &field.text, &field.range)
            }
            Kind::Item(subject, key) => self.item(subject, key),
            Kind::Slice(subject, bounds) => {
                for bound in bounds.iter().flatten() {
                    self.wanted(bound, &Type::WHOLE);
                }
                match self.present(subject) {
                    Type::Text(_) => Type::text(),
                    of @ (Type::List(_) | Type::Any | Type::Never) => of,
                    of => self.mismatch(&subject.range, "a list or text", &of),
                }
            }
            Kind::Not(operand) => {
                self.truth(operand);
                Type::Bool
            }
            Kind::Negate(operand) => unscaled(self.wanted(operand, &Type::NUMBER)),
            Kind::Binary(op, left, right) => self.binary(*op, left, right, expr),
            Kind::If { test, then, otherwise } => {
                self.truth(test);
                let then = self.assuming(test, true, |infer| infer.expr(then));
                then.or_any(&self.assuming(test, false, |infer| infer.expr(otherwise)))
            }
            Kind::Filter(subject, apply) => {
                let of = self.subject(subject, apply);
                self.filter(&of, subject, apply)
            }
            Kind::Test(subject, apply) => {
                let of = self.subject(subject, apply);
                self.test(&of, &subject.range, apply);
                self.doubt_test(&of, subject, apply);
                Type::Bool
            }
            Kind::Call(apply) => self.call(apply),
            Kind::List(items) => {
                items.iter().fold(Type::Never, |all, item| all.or_any(&self.expr(item))).list()
            }
            Kind::Map(pairs) => {
                let typed: Vec<_> =
                    pairs.iter().map(|(key, value)| (self.expr(key), self.expr(value))).collect();
                let names: Option<Vec<_>> = pairs.iter().map(|(key, _)| key.literal_text()).collect();
                match names.filter(|names| !names.is_empty()) {
                    Some(names) => {
                        Type::record(names.into_iter().zip(typed.into_iter().map(|(_, value)| value)))
                    }
                    None => Type::Map(
                        typed.iter().fold(Words::none(), |all, (key, _)| all.join(&key.words())),
                        typed.iter().fold(Type::Never, |all, (_, value)| all.or_any(value)).into(),
                    ),
                }
            }
        }
    }

    fn subject(&mut self, subject: &Expr, apply: &Apply) -> Type {
        let outer = std::mem::replace(&mut self.lenient, apply.forgives());
        let of = self.expr(subject);
        self.lenient = outer;
        of
    }

    fn name(&mut self, name: &str, at: &Range<usize>) -> Type {
        if let Some(of) = self.find(name) {
            self.doubt_name(name, at);
            return of;
        }
        if let Some(stage) = self.surroundings.writer(name) {
            let help = format!(
                "stage `{stage}` writes it, but not on every path to here; move this, or add `var {name} …`"
            );
            return self.report(at, Code::Unwritten, format!("`{name}` is read before it is written"), help);
        }
        let variables = self.variables;
        let surroundings = self.surroundings;
        let locals: Vec<_> = self.locals.iter().map(|(name, _)| name.clone()).collect();
        let mut known: Vec<&str> = locals.iter().chain(variables.keys()).map(String::as_str).collect();
        known.retain(|name| !name.starts_with('<'));
        known.extend(surroundings.built_in_names());
        known.sort_unstable();
        known.dedup();
        let typed = |known: &&str| Some(Offer::new(*known, Role::Variable, self.find(known)?));
        self.offer(name, known.iter().filter_map(typed));
        self.unknown(at, Code::UnknownName, format!("`{name}` is not known here"), name, known)
    }

    /// The type of something that must not be none.
    pub(super) fn present(&mut self, expr: &Expr) -> Type {
        let of = self.expr(expr);
        self.not_none(&of, &expr.range)
    }

    pub(super) fn not_none(&mut self, of: &Type, at: &Range<usize>) -> Type {
        if matches!(of, Type::Optional(_)) && !self.lenient {
            let written = self.origin.snippet(at).to_owned();
            let help = format!("test `{written} is not none` first, or add `| default(…)`");
            self.report(at, Code::MaybeNone, format!("`{written}` may be none here"), help);
        }
        of.present().clone()
    }

    pub(super) fn wanted(&mut self, expr: &Expr, like: &Type) -> Type {
        let of = self.present(expr);
        if of.join(like).is_some() { of } else { self.mismatch(&expr.range, &like.to_string(), &of) }
    }

    pub(super) fn mismatch(&mut self, at: &Range<usize>, wanted: &str, found: &Type) -> Type {
        let help = match found {
            Type::Record(fields) => format!("read one of its fields: {}", quoted(fields.keys())),
            Type::Map(..) => "`| list` gives its keys, and `| items` its keys and values".into(),
            Type::Text(_) => "`| float`, `| int`, `| split` and `| lines` convert text; `~` joins it".into(),
            _ => "`| string` gives text, `| length` counts, and `[…]` makes a list".into(),
        };
        self.report(at, Code::TypeMismatch, format!("this must be {wanted}, but it is {found}"), help)
    }

    pub(super) fn field(&mut self, of: &Type, name: &str, at: &Range<usize>) -> Type {
        match of {
            Type::Any | Type::Never => of.clone(),
            Type::Record(fields) => match fields.get(name) {
                Some(field) => field.clone(),
                None => {
                    self.offer(name, fields.iter().map(|(field, of)| Offer::new(field, Role::Field, of)));
                    let message = format!("there is no field `{name}` here");
                    self.unknown(at, Code::UnknownField, message, name, fields.keys())
                }
            },
            Type::Map(keys, value) => {
                self.possible_word(keys, name, at, true);
                (**value).clone()
            }
            _ => {
                let help = match of {
                    Type::List(_) => {
                        "loop over the list, or use a filter such as `| length` or `| map(attribute='…')`"
                    }
                    _ => "only records and maps have fields; an `ask` gives a record when it has `returns`",
                };
                self.report(
                    at,
                    Code::UnknownField,
                    format!("this is {of}, which has no field `{name}`"),
                    help,
                )
            }
        }
    }

    fn item(&mut self, subject: &Expr, key: &Expr) -> Type {
        let of = self.present(subject);
        let index = key.constant().and_then(|index| index.as_usize());
        let (key_type, found) = match (&of, of.entry()) {
            (Type::Any | Type::Never, _) => (Type::Any, of.clone()),
            (Type::Pair(pair), _) => {
                (Type::WHOLE, index.and_then(|index| pair.get(index).cloned()).unwrap_or(Type::Any))
            }
            (Type::List(item), _) => (Type::WHOLE, (**item).clone()),
            (Type::Text(_), _) => (Type::WHOLE, Type::text()),
            (Type::Map(keys, value), _) if !keys.closed => (Type::Any, (**value).clone()),
            (_, Some([_, value])) => (Type::text(), value),
            _ => (Type::Any, self.mismatch(&subject.range, "a list or a map", &of)),
        };
        let key_type = self.wanted(key, &key_type);
        if matches!(&of, Type::Map(keys, _) if keys.agents && keys.listed.is_empty()) {
            self.only_agents(&key_type, &key.range);
        }
        found
    }

    fn call(&mut self, apply: &Apply) -> Type {
        let args = self.arguments(apply);
        let name = &apply.name.text;
        match name.as_str() {
            _ if self.find(&defined_macro(name)).is_some() => {
                self.call_macro(apply, &args);
                Type::text()
            }
            "range" => Type::WHOLE.list(),
            _ => {
                let help = "the functions are `range` and this template's macros; \
                 a filter is written `value | name`";
                self.report(
                    &apply.name.range,
                    Code::UnknownName,
                    format!("there is no function `{name}`"),
                    help,
                )
            }
        }
    }

    pub(super) fn arguments(&mut self, apply: &Apply) -> Vec<Type> {
        for (_, value) in &apply.named {
            self.expr(value);
        }
        apply.args.iter().map(|arg| self.expr(arg)).collect()
    }

    fn binary(&mut self, op: Op, left: &Expr, right: &Expr, whole: &Expr) -> Type {
        let first = self.expr(left);
        if matches!(op, Op::And | Op::Or) && first.is_judgment() {
            self.not_boolean(left, &first);
        } else if matches!(op, Op::And | Op::Or) {
            self.doubt_truth(&first, &left.range);
        }
        match op {
            Op::And => first.or_any(&self.assuming(left, true, |infer| infer.expr(right))),
            Op::Or => first.present().or_any(&self.assuming(left, false, |infer| infer.expr(right))),
            Op::Concat => {
                self.expr(right);
                Type::text()
            }
            Op::Arithmetic(symbol) => {
                let first = self.not_none(&first, &left.range);
                let second = self.present(right);
                self.arithmetic(symbol, &first, &second, whole)
            }
            Op::Equality(_) | Op::Order(_) | Op::In => {
                let second = self.expr(right);
                self.comparison(op, [(&first, &left.range), (&second, &right.range)]);
                Type::Bool
            }
        }
    }

    fn arithmetic(&mut self, symbol: &str, left: &Type, right: &Type, whole: &Expr) -> Type {
        match (symbol, left, right) {
            _ if left.is_unknown() || right.is_unknown() => Type::Any,
            ("/", Type::Number { .. }, Type::Number { .. }) => Type::NUMBER,
            (_, Type::Number { .. }, Type::Number { .. }) => unscaled(left.or_any(right)),
            ("+", Type::Text(_), Type::Text(_)) | ("*", Type::Text(_), Type::Number { .. }) => Type::text(),
            ("+", Type::List(a), Type::List(b)) => a.or_any(b).list(),
            ("*", Type::List(_), Type::Number { .. }) => left.clone(),
            _ => {
                let message = format!("`{symbol}` cannot combine {left} and {right}");
                self.report(
                    &whole.range,
                    Code::TypeMismatch,
                    message,
                    "`~` joins text, and `| float` reads a number",
                )
            }
        }
    }
}

/// The result of arithmetic is on no known scale.
pub(super) fn unscaled(of: Type) -> Type {
    match of {
        Type::Number { whole, .. } => Type::Number { whole, scale: Scale::Free },
        _ => of,
    }
}
