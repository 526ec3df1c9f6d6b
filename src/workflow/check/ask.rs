//! The types of an `ask`: who is asked, and what comes back.

use super::{At, Walk};
use crate::diagnostic::Code;
use crate::template::infer::Variables;
use crate::template::types::{Type, Words};
use crate::template::{Term, Value, diff};
use crate::workflow::{Accept, Ask, Audience, Field, FieldShape, Returns, Stage};

impl Walk<'_, '_> {
    /// What `into` gets, and what the `accept` edge starts with.
    pub(super) fn ask(&mut self, stage: &Stage, ask: &Ask, known: &Variables) -> (Type, Option<Variables>) {
        let at = At::top(known);
        if let Some(timeout) = &ask.timeout {
            self.amount(timeout, &Type::NUMBER, 0.001, at);
        }
        match &ask.audience {
            Audience::One(agent) => {
                self.agent(agent, at);
                (self.answer(ask, at), None)
            }
            Audience::Each { agent, fan_out } => {
                let (locals, _) = self.fan_out(fan_out, at);
                self.agent(agent, At::top(known).with(&locals));
                (self.answer(ask, At::top(known).with(&locals)).list(), None)
            }
            Audience::Panel(panel) => {
                if let Some(agents) = &panel.agents {
                    let of = self.term(agents, at);
                    match of.item() {
                        Some(name @ (Type::Text(_) | Type::Any | Type::Never)) => {
                            self.infer(agents, at).agent_names(&name);
                        }
                        _ => {
                            self.mismatch(agents, "a list of agents", &of);
                        }
                    }
                }
                if let Some(quorum) = &panel.quorum {
                    self.amount(&quorum.grace, &Type::NUMBER, 0.0, at);
                    self.amount(&quorum.keep, &Type::WHOLE, 0.0, at);
                }
                let answer = self.answer(ask, at);
                let accepted = panel.accept.as_ref().map(|accept| self.accept(stage, accept, &answer, known));
                (answer.by_agent(), accepted)
            }
        }
    }

    fn agent(&mut self, agent: &Term, at: At) {
        let of = self.wanted(agent, &Type::text(), at);
        self.infer(agent, at).agent_names(&of);
    }

    fn answer(&mut self, ask: &Ask, at: At) -> Type {
        let mut locals = at.locals.clone();
        locals.push(("agent".into(), Type::agent()));
        let with_resumed = [&locals[..], &[("resumed".into(), Type::Bool)]].concat();
        self.term(&ask.prompt, at.with(&with_resumed));
        let with_text = [&locals[..], &[("answer".into(), Type::text())]].concat();
        for check in &ask.checks {
            self.assertion(check, at.with(&with_text));
        }
        self.patch(ask.on.as_ref(), at.with(&locals));
        let texts = Ask::own_fields(ask.writes).iter().map(|name| (name.to_string(), Type::text()));
        match &ask.returns {
            Some(returns) => self.returned(returns, texts.collect(), at.with(&locals)),
            None if ask.writes => Type::record(texts),
            None => Type::text(),
        }
    }

    /// The value of `on=`.
    pub(super) fn patch(&mut self, on: Option<&Term>, at: At) {
        let Some(on) = on else { return };
        self.wanted(on, &Type::text(), at);
        if on.constant().and_then(Value::as_str).is_some_and(|text| !diff::is_a_patch(text)) {
            let help = "write on=\"{{ answer.patch }}\" for an agent's patch, or on=\"\" for a clean copy";
            self.problems.add(on.span(), Code::BadValue, "this is no patch", help);
        }
    }

    /// The record of the declared fields and of those that the stage always gives.
    pub(super) fn returned(&mut self, returns: &Returns, always: Vec<(String, Type)>, at: At) -> Type {
        let answer = Type::record([self.fields(&returns.fields, at), always].concat());
        let locals = [&at.locals[..], &[("answer".into(), answer.clone())]].concat();
        for check in &returns.checks {
            self.assertion(check, at.with(&locals));
        }
        answer
    }

    fn fields(&mut self, fields: &[Field], at: At) -> Vec<(String, Type)> {
        let typed = |field: &Field| {
            let of = self.shape(&field.shape, at);
            (field.name.clone(), if field.optional { of.optional() } else { of })
        };
        fields.iter().map(typed).collect()
    }

    fn shape(&mut self, shape: &FieldShape, at: At) -> Type {
        match shape {
            FieldShape::Text => Type::text(),
            FieldShape::Number => Type::NUMBER,
            FieldShape::Bool => Type::Bool,
            FieldShape::OneOf(options) => Type::Text(
                options
                    .iter()
                    .fold(Words::none(), |all, option| all.join(&self.words(option, at)))
                    .declared(),
            ),
            FieldShape::List(item) => self.shape(item, at).list(),
            FieldShape::Record(fields) => Type::record(self.fields(fields, at)),
        }
    }

    fn accept(&mut self, stage: &Stage, accept: &Accept, answer: &Type, known: &Variables) -> Variables {
        let mut after = known.clone();
        if let Some(into) = &stage.into {
            self.write(into, answer.clone().by_agent(), &mut after);
        }
        let mut inside = after.clone();
        inside.extend([("agent".into(), Type::agent()), ("answer".into(), answer.clone())]);
        for stage in &accept.body {
            self.stage(stage, &mut inside);
        }
        let [holding, _] = self.gate(&accept.when, At::top(&inside));
        inside.extend(holding);
        for name in accept.body.iter().flat_map(Stage::writes) {
            after.extend(inside.get(&name.text).map(|of| (name.text.clone(), of.clone())));
        }
        if let Some(into) = &accept.into {
            self.write(into, Type::agent(), &mut after);
        }
        after
    }
}
