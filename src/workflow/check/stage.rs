//! What each kind of stage reads and writes.

use std::collections::HashMap;

use super::terms::fits;
use super::{At, NO_LOCALS, Walk};
use crate::diagnostic::Code;
use crate::template::infer::Variables;
use crate::template::infer::watcher::{Offer, Role};
use crate::template::types::{Scale, Type, Words};
use crate::template::value;
use crate::workflow::*;

impl Walk<'_, '_> {
    /// Applies a stage to `known`. Gives what its `accept` edge starts with, if it has one.
    pub(super) fn stage(&mut self, stage: &Stage, known: &mut Variables) -> Option<Variables> {
        let at = At(known, NO_LOCALS);
        if let Some(round) = &stage.round {
            self.term(&round.title, at);
        }
        let mut accepted = None;
        let written = match &stage.action {
            Action::Ask(ask) => {
                let (written, on_accept) = self.ask(stage, ask, known);
                accepted = on_accept;
                written
            }
            Action::Judge(judge) => self.judge(judge, at),
            Action::Call(call) => self.call(stage, call, known),
            Action::Exec(exec) => self.exec(exec, at),
            Action::Set(lets) => {
                lets.iter().for_each(|binding| self.binding(binding, known));
                Type::Any
            }
            Action::Parallel(branches) => self.parallel(branches, known),
            Action::Read(path) => {
                self.wanted(path, &Type::text(), at);
                Type::text()
            }
            Action::Human(human) => {
                self.term(&human.text, at);
                let options = Words {
                    listed: human.options.iter().map(|option| option.name.clone()).collect(),
                    ..Words::none()
                };
                Type::record([("choice", Type::Text(options.declared())), ("comment", Type::text())])
            }
            Action::Finish(_) => Type::Any,
        };
        stage.into.iter().for_each(|into| self.write(into, written.clone(), known));
        for effect in &stage.effects {
            let holding =
                effect.when.as_ref().map(|when| self.gate(when, At(known, NO_LOCALS))).unwrap_or_default();
            let (locals, _) = self.each(effect.each.as_ref(), At(known, &holding[0]));
            if let Some(file) = &effect.file {
                self.wanted(file, &Type::text(), At(known, &locals));
            }
            self.term(&effect.content, At(known, &locals));
        }
        accepted
    }

    fn record(&mut self, fields: &Bindings, at: At) -> Type {
        Type::record(
            fields.iter().map(|(name, term)| (name.text.as_str(), self.term(term, at))).collect::<Vec<_>>(),
        )
    }

    fn binding(&mut self, binding: &Let, known: &mut Variables) {
        let (locals, _) = self.each(binding.each.as_ref(), At(known, NO_LOCALS));
        let at = At(known, &locals);
        let value = match &binding.value {
            LetValue::Term(term) => self.term(term, at),
            LetValue::Record(fields) => self.record(fields, at),
        };
        let of = match (&binding.each, &binding.key) {
            (None, _) => value,
            (_, None) => value.list(),
            (_, Some(key)) => Type::Map(self.wanted(key, &Type::text(), at).words(), value.into()),
        };
        self.write(&binding.name, of, known);
    }

    fn judge(&mut self, judge: &JudgeStage, at: At) -> Type {
        self.record(&judge.state, at);
        let mut answers = Vec::new();
        for question in &judge.questions {
            let (locals, item) = self.each(question.each.as_ref(), at);
            let at = At(at.0, &locals);
            self.term(&question.text, at);
            let mut fields = self.answer_fields(&question.form, at);
            fields.extend(question.each.as_ref().map(|_| ("item", item)));
            let answer = Type::record(fields);
            answers.push((
                question.name.text.as_str(),
                if question.each.is_some() { answer.list() } else { answer },
            ));
        }
        Type::record(answers.into_iter().chain([("model", Type::text())]))
    }

    fn answer_fields(&mut self, form: &QuestionForm, at: At) -> Vec<(&'static str, Type)> {
        let confidence = ("confidence", Type::PROBABILITY);
        match form {
            QuestionForm::Noul(criteria) => {
                for (_, text) in criteria {
                    self.term(text, at);
                }
                vec![("noul", Type::PROBABILITY)]
            }
            QuestionForm::Score(levels) => {
                for level in levels {
                    self.term(level, at);
                }
                let scale = Scale::UpTo(levels.len().max(2) as f64 - 1.0);
                vec![("score", Type::Number { whole: false, scale }), confidence]
            }
            QuestionForm::Choice(options) => {
                let mut words = Words::none();
                for option in options {
                    let (locals, _) = self.each(option.each.as_ref(), at);
                    words = words.join(&self.words(&option.names, At(at.0, &locals)));
                    if let Some(text) = &option.description {
                        self.term(text, At(at.0, &locals));
                    }
                }
                let words = words.declared();
                vec![
                    ("choice", Type::Text(words.clone())),
                    confidence,
                    ("probabilities", Type::Map(words, Type::PROBABILITY.into())),
                ]
            }
        }
    }

    fn parallel(&mut self, branches: &[Stage], known: &mut Variables) -> Type {
        let on_entry = known.clone();
        let mut writers = HashMap::new();
        for branch in branches {
            let mut own = on_entry.clone();
            self.stage(branch, &mut own);
            for name in branch.writes() {
                if let Some(other) =
                    writers.insert(&name.text, &branch.name.text).filter(|other| **other != branch.name.text)
                {
                    let message = format!(
                        "the branches `{other}` and `{}` both write `{}`",
                        branch.name.text, name.text
                    );
                    self.problems.add(
                        &name.span,
                        Code::WriteConflict,
                        message,
                        "give each branch a variable of its own",
                    );
                }
                known.extend(own.get(&name.text).map(|of| (name.text.clone(), of.clone())));
            }
        }
        Type::Any
    }

    fn exec(&mut self, exec: &Exec, at: At) -> Type {
        self.wanted(&exec.program, &Type::text(), at);
        for arg in &exec.args {
            if let of @ (Type::Record(_) | Type::Map(..) | Type::Optional(_)) = self.term(arg, at) {
                self.mismatch(arg, "text, a number or a list of them", &of);
            }
        }
        if let Some(stdin) = &exec.stdin {
            self.term(stdin, at);
        }
        exec.timeout.iter().for_each(|timeout| self.amount(timeout, &Type::NUMBER, 0.001, at));
        let always = Exec::FIELDS.map(String::from).into_iter().zip([
            Type::WHOLE,
            Type::text(),
            Type::text(),
            Type::Bool,
        ]);
        match &exec.returns {
            Some(returns) => self.returned(returns, always.collect(), at),
            None => Type::record(always),
        }
    }

    fn call(&mut self, stage: &Stage, call: &WorkflowCall, known: &mut Variables) -> Type {
        if let Some(fan_out) = &call.fan_out {
            let (locals, item) = self.fan_out(fan_out, At(known, NO_LOCALS));
            return match self.result_of(stage, call, At(known, &locals)) {
                Type::Record(fields) => {
                    Type::record((*fields).clone().into_iter().chain([("item".into(), item)]))
                }
                unknown => unknown,
            }
            .list();
        }
        let result = self.result_of(stage, call, At(known, NO_LOCALS));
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
        let own = [("output", Type::text()), ("exit", Type::WHOLE), ("summary", Type::text().optional())];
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
                "exit" => self.wanted(term, &Type::WHOLE, at),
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
