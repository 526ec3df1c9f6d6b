//! The types of a `call`: its arguments, and the record that a `finish` hands back.

use std::collections::HashMap;

use super::terms::fits;
use super::{At, Walk};
use crate::diagnostic::Code;
use crate::template::infer::Variables;
use crate::template::infer::watcher::{Offer, Role};
use crate::template::types::{Scale, Type};
use crate::template::value;
use crate::workflow::*;

impl Walk<'_, '_> {
    pub(super) fn call(&mut self, stage: &Stage, call: &WorkflowCall, known: &mut Variables) -> Type {
        if let Some(fan_out) = &call.fan_out {
            let (locals, item) = self.fan_out(fan_out, At::top(known));
            return match self.result_of(stage, call, At::top(known).with(&locals)) {
                Type::Record(fields) => {
                    Type::record((*fields).clone().into_iter().chain([("item".into(), item)]))
                }
                unknown => unknown,
            }
            .list();
        }
        let result = self.result_of(stage, call, At::top(known));
        for name in &call.keep {
            let kept = match &result {
                Type::Record(fields) => fields.get(&name.text).cloned().unwrap_or_else(|| {
                    if let Some(watcher) = self.context.watcher {
                        watcher.offer(
                            &name.text,
                            fields.iter().map(|(key, of)| Offer::new(key, Role::Field, of)),
                        );
                    }
                    let message =
                        format!("the workflow `{}` has no result `{}`", call.workflow.name.text, name.text);
                    self.problems.unknown(&name.span, Code::UnknownField, message, &name.text, fields.keys());
                    Type::Any
                }),
                _ => Type::Any,
            };
            self.write(name, kept, known);
        }
        result
    }

    /// Checks a call's arguments, and the called workflow with them.
    fn result_of(&mut self, stage: &Stage, call: &WorkflowCall, at: At) -> Type {
        let called = &call.workflow;
        let (handed_down, arguments): (Vec<_>, Vec<_>) =
            call.with.iter().partition(|(name, _)| HANDED_DOWN.contains(&name.text.as_str()));
        for (name, term) in handed_down {
            let like = if name.text == "task" { Type::text() } else { Type::agent().list() };
            self.wanted(term, &like, at);
        }
        let given: HashMap<_, _> =
            arguments.iter().map(|(name, term)| (&name.text, (term, self.term(term, at)))).collect();
        let is_broken = called.graph.node_count() == 0;
        for (name, _) in arguments.iter().filter(|(name, _)| !is_broken && called.param(&name.text).is_none())
        {
            if let Some(watcher) = self.context.watcher {
                let offer = |param: &Param| Offer::new(&param.name.text, Role::Param, &param.help);
                watcher.offer(&name.text, called.params.iter().map(offer));
            }
            let message = format!("the workflow `{}` has no param `{}`", called.name.text, name.text);
            self.problems.unknown(&name.span, Code::UnknownParam, message, &name.text, called.param_names());
        }
        let signature = called.params.iter().map(|param| match given.get(&param.name.text) {
            Some((term, of)) => Some(self.argument(param, term, of)),
            None if param.default.is_none() => {
                let message = format!("the workflow `{}` needs `{}`", called.name.text, param.name.text);
                self.problems.add(
                    &stage.name.span,
                    Code::Missing,
                    message,
                    format!("add `with {}=…` to this call", param.name.text),
                );
                None
            }
            None => None,
        });
        let signature = signature.collect();
        let (result, problems) = self.checker.workflow(called, signature);
        self.problems.extend(problems);
        result
    }

    fn argument(&mut self, param: &Param, term: &crate::template::Term, of: &Type) -> Type {
        let like = match param.default.as_ref().and_then(|default| default.constant()).map(Type::of_scalar) {
            Some(Type::Number { whole, .. }) => Type::Number { whole, scale: Scale::Free },
            Some(Type::Optional(_)) | None => Type::Any,
            Some(like) => like,
        };
        if !fits(of, &like) {
            return self.mismatch(term, &format!("{like} for `{}`", param.name.text), of);
        }
        if let Some(Err(reason)) = term.constant().map(|value| param.admit(value)) {
            self.problems.add(
                term.span(),
                Code::BadValue,
                reason,
                format!("see {}", param.name.span.place()),
            );
        }
        of.clone()
    }

    /// The record that a caller gets.
    pub(super) fn finish(&mut self, name: &Name, finish: &Finish, at: At) -> Type {
        let own =
            [("output", Type::text()), ("exit", exit_code(Some(0.0))), ("summary", Type::text().optional())];
        let mut fields: indexmap::IndexMap<String, Type> = own.map(|(name, of)| (name.into(), of)).into();
        let mut is_known = true;
        if let Some(from) = &finish.from {
            match self.term(from, at) {
                Type::Record(called) if called.contains_key("outcome") => fields.extend((*called).clone()),
                of if of.is_unknown() => is_known = false,
                of => {
                    self.mismatch(from, "what a `call` wrote", &of);
                }
            }
        }
        for (key, term) in &finish.fields {
            let of = match key.text.as_str() {
                "exit" => {
                    self.wanted(term, &Type::WHOLE, at);
                    exit_code(term.constant().and_then(value::number))
                }
                _ => self.term(term, at),
            };
            if key.text == "cost" && of.entry().is_none() {
                self.mismatch(term, "a record, to be merged into the built-in cost", &of);
            }
            let is_text = matches!(key.text.as_str(), "output" | "summary");
            fields.insert(key.text.clone(), if is_text { Type::text() } else { of });
        }
        fields.insert(
            "outcome".into(),
            Type::Text(Type::of_scalar(&value::from(&name.text)).words().declared()),
        );
        if is_known { Type::record(fields) } else { Type::Any }
    }
}

fn exit_code(known: Option<f64>) -> Type {
    let scale = known.filter(|code| Finish::allows_exit(*code)).map(|code| Scale::Exits(1 << code as u32));
    Type::Number { whole: true, scale: scale.unwrap_or(Scale::Free) }
}
