//! What each kind of stage reads and writes.

use std::collections::HashMap;

use super::{At, Walk};
use crate::diagnostic::Code;
use crate::template::infer::Variables;
use crate::template::types::{Scale, Type, Words};
use crate::workflow::*;

impl Walk<'_, '_> {
    /// Applies a stage to `known`. Gives what its `accept` edge starts with, if it has one.
    pub(super) fn stage(&mut self, stage: &Stage, known: &mut Variables) -> Option<Variables> {
        let at = At::top(known);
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
                for binding in lets {
                    self.binding(binding, known);
                }
                Type::Any
            }
            Action::Parallel(branches) => self.parallel(branches, known),
            Action::Read(read) => match &**read {
                Read::One(path) => {
                    self.wanted(path, &Type::text(), at);
                    Type::text()
                }
                Read::Matching { patterns, .. } => {
                    self.words(patterns, at);
                    Type::Map(Words::default(), Type::text().into())
                }
            },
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
        if let Some(into) = &stage.into {
            self.write(into, written.clone(), known);
        }
        for effect in &stage.effects {
            let holding =
                effect.when.as_ref().map(|when| self.gate(when, At::top(known))).unwrap_or_default();
            let (locals, _) = self.each(effect.each.as_ref(), At::top(known).with(&holding[0]));
            if let Some(file) = &effect.file {
                self.wanted(file, &Type::text(), At::top(known).with(&locals));
            }
            self.term(&effect.content, At::top(known).with(&locals));
        }
        accepted
    }

    fn record(&mut self, fields: &Bindings, at: At) -> Type {
        Type::record(
            fields.iter().map(|(name, term)| (name.text.as_str(), self.term(term, at))).collect::<Vec<_>>(),
        )
    }

    fn binding(&mut self, binding: &Let, known: &mut Variables) {
        let (locals, _) = self.each(binding.each.as_ref(), At::top(known));
        let at = At::top(known).with(&locals);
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
            let at = at.with(&locals);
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
                    words = words.join(&self.words(&option.names, at.with(&locals)));
                    if let Some(text) = &option.description {
                        self.term(text, at.with(&locals));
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
        if let Some(cwd) = &exec.cwd {
            self.wanted(cwd, &Type::text(), at);
        }
        self.record(&exec.env, at);
        if let Some(stdin) = &exec.stdin {
            self.term(stdin, at);
        }
        if let Some(timeout) = &exec.timeout {
            self.amount(timeout, &Type::NUMBER, 0.001, at);
        }
        let always = Exec::FIELDS.map(String::from).into_iter().zip([
            Type::WHOLE,
            Type::text(),
            Type::text(),
            Type::Bool,
        ]);
        self.patch(exec.on.as_ref(), at);
        let answer = match &exec.returns {
            Some(returns) => self.returned(returns, always.collect(), at),
            None => Type::record(always),
        };
        let locals = [&at.locals[..], &[("answer".into(), answer.clone())]].concat();
        for check in &exec.checks {
            self.assertion(check, at.with(&locals));
        }
        answer
    }
}
