//! Holding terms against the types that their places want.

use super::{At, Walk};
use crate::diagnostic::Code;
use crate::template::infer::{Infer, Locals, loop_type};
use crate::template::types::{Scale, Type, Words};
use crate::template::{Term, value};
use crate::workflow::{Assertion, Each, FanOut};

impl Walk<'_, '_> {
    pub(super) fn infer<'s>(&'s mut self, term: &Term, At { variables, locals }: At<'s>) -> Infer<'s> {
        Infer::new(term, &self.context, variables, locals, &mut self.problems)
    }

    pub(super) fn term(&mut self, term: &Term, at: At) -> Type {
        self.infer(term, at).term(term)
    }

    pub(super) fn gate(&mut self, term: &Term, at: At) -> [Locals; 2] {
        self.infer(term, at).gate(term)
    }

    pub(super) fn assertion(&mut self, assertion: &Assertion, at: At) {
        let [_, failing] = self.gate(&assertion.condition, at);
        self.term(&assertion.message, at.with(&[at.locals.clone(), failing].concat()));
    }

    pub(super) fn mismatch(&mut self, term: &Term, wanted: &str, found: &Type) -> Type {
        let (code, help): (_, String) = match (found, term.constant().and_then(|value| value.as_str())) {
            (Type::Optional(_), _) => {
                (Code::MaybeNone, "test it with `is not none` first, or add `| default(…)`".into())
            }
            (_, Some(word)) if word.parse::<f64>().is_ok() => {
                (Code::TypeMismatch, "write it without quotes".into())
            }
            (_, Some(word)) if word.contains(',') => {
                (Code::TypeMismatch, "write a list: \"{{ ['a', 'b'] }}\"".into())
            }
            (_, Some(word)) => (Code::TypeMismatch, format!("to use a variable, write \"{{{{ {word} }}}}\"")),
            _ => (
                Code::TypeMismatch,
                "a string that is one {{ … }} and nothing else keeps the expression's type".into(),
            ),
        };
        self.problems.add(term.span(), code, format!("this must be {wanted}, but it is {found}"), help);
        Type::Any
    }

    /// Checks that a term is a `like`, and never none.
    pub(super) fn wanted(&mut self, term: &Term, like: &Type, at: At) -> Type {
        let of = self.term(term, at);
        if fits(&of, like) { of } else { self.mismatch(term, &like.to_string(), &of) }
    }

    /// A count or a number of seconds.
    pub(super) fn amount(&mut self, term: &Term, like: &Type, least: f64, at: At) {
        self.wanted(term, like, at);
        if term.constant().and_then(value::number).is_some_and(|number| number < least) {
            self.problems.add(
                term.span(),
                Code::BadValue,
                "this number is too small",
                format!("use {least} or more"),
            );
        }
    }

    /// The words of a term that gives one text, a list of them, or a map's keys.
    pub(super) fn words(&mut self, term: &Term, at: At) -> Words {
        let of = self.term(term, at);
        match of.item().unwrap_or(of.clone()) {
            word @ (Type::Text(_) | Type::Any | Type::Never) => word.words(),
            _ => self.mismatch(term, "text or a list of texts", &of).words(),
        }
    }

    /// The locals inside an `each`, and the type of its items.
    pub(super) fn each(&mut self, each: Option<&Each>, at: At) -> (Locals, Type) {
        let mut locals = at.locals.clone();
        let Some(each) = each else { return (locals, Type::Never) };
        let over = self.term(&each.over, at);
        let entry = over.entry().filter(|_| !over.is_unknown() || each.names.len() == 2);
        let item = match (&entry, over.item()) {
            (Some([name, value]), _) => Type::record([("name", name.clone()), ("value", value.clone())]),
            (None, Some(item)) if each.names.len() != 2 => item,
            _ => self.mismatch(
                &each.over,
                if each.names.len() == 2 { "a map" } else { "a list or a map" },
                &over,
            ),
        };
        let bound = if each.names.len() == 2 {
            entry.unwrap_or([Type::Any, Type::Any]).into()
        } else {
            vec![item.clone()]
        };
        locals.extend(each.names.iter().cloned().zip(bound));
        locals.push(("loop".into(), loop_type()));
        if let Some(watcher) = self.context.watcher {
            locals.extend(each.names.iter().map(|name| watcher.bind(name, each.over.span())));
        }
        if let Some(filter) = &each.filter {
            let [holding, _] = self.gate(filter, at.with(&locals));
            locals.extend(holding);
        }
        if let Some(order) = &each.order {
            let of = self.term(order, at.with(&locals));
            if matches!(of, Type::Record(_) | Type::Map(..) | Type::Optional(_)) {
                self.mismatch(order, "a number, a text, a boolean or a list of them", &of);
            }
            self.infer(order, at.with(&locals)).sortable(&of, &(0..0));
        }
        (locals, item)
    }

    pub(super) fn fan_out(&mut self, fan_out: &FanOut, at: At) -> (Locals, Type) {
        self.amount(&fan_out.limit, &Type::WHOLE, 0.0, at);
        self.amount(&fan_out.concurrency, &Type::WHOLE, 1.0, at);
        self.each(Some(&fan_out.each), at)
    }
}

pub(super) fn fits(of: &Type, like: &Type) -> bool {
    match (of, like) {
        (Type::Optional(_), _) if !matches!(like, Type::Optional(_) | Type::Any) => false,
        (Type::Number { whole: false, .. }, Type::Number { whole: true, scale: Scale::Free }) => false,
        _ => of.join(like).is_some(),
    }
}
