//! An agent in the judge's place.

use serde_json::Value as Json;

use super::exchange::Exchange;
use super::expected::{Expected, ExpectedBlock};
use super::frame::Scope;
use super::judge::{Judgments, Opinion, Questions, labels};
use super::machine::Machine;
use super::shape::{Shape, ShapeField};
use super::{Failure, Judgment, Question};
use crate::template::{Value, value};
use crate::workflow::Member;

impl Machine {
    /// An agent states probabilities in a throwaway conversation, and the answers are derived from them.
    pub(super) async fn opinion_of_agent(
        &self,
        member: &Member,
        state: &Json,
        questions: &Questions,
        scope: &Scope<'_>,
    ) -> Result<Opinion, Failure> {
        let field = |name: String, shape, optional| ShapeField { name, shape, optional, help: None };
        let each_of = |labels: Vec<String>| {
            Shape::Record(labels.into_iter().map(|label| field(label, Shape::Number, true)).collect())
        };
        let stated = questions
            .iter()
            .map(|(id, question)| field(id.clone(), labels(question).map_or(Shape::Number, each_of), false));
        let shape =
            Shape::Record(vec![field("probabilities".into(), Shape::Record(stated.collect()), false)]);
        let scope = scope
            .clone()
            .with("state", value::from(state))
            .with("questions", value::from(questions))
            .with("shape", shape.sketch());
        let check = Box::new(|answer: &Value| Ok(derive(questions, answer).err()));
        let answered = self.exchange(Exchange {
            id: scope.visit.id.call(&member.name),
            member,
            effort: member.review_effort.clone().or(member.effort.clone()),
            timeout: None,
            keep: false,
            is_verdict: true,
            writes: false,
            on: None,
            history: Vec::new(),
            prompt: &self.setup.program.system.judge,
            expected: Expected {
                checks: &[],
                block: Some(ExpectedBlock {
                    shape: shape.into(),
                    check,
                    announce: false,
                    is_optional: false,
                }),
                scope: scope.clone(),
            },
            scope: scope.clone(),
        });
        let judgments = derive(questions, &answered.await?.value)
            .map_err(|reason| scope.fault(self.setup.program.system.judge.fault(&reason)))?;
        let model =
            member.model.as_ref().map_or(member.label.clone(), |model| format!("{} ({model})", member.label));
        Ok(Opinion { model, judgments })
    }
}

fn derive(questions: &Questions, answer: &Value) -> Result<Judgments, String> {
    let stated = value::json(answer);
    let derive = |(id, question): (&String, &Question)| {
        let stated = &stated["probabilities"][id];
        let labels = labels(question).unwrap_or_default();
        let numbers: Vec<_> = labels.iter().map(|label| stated[label].as_f64().unwrap_or(0.0)).collect();
        let total: f64 = numbers.iter().sum();
        if !labels.is_empty() && (!(0.9..=1.1).contains(&total) || numbers.iter().any(|number| *number < 0.0))
        {
            return Err(format!("the probabilities of `{id}` must lie between 0 and 1 and add up to 1"));
        }
        let judgment = match question {
            Question::Noul { .. } => Judgment::Noul { noul: stated.as_f64().unwrap_or(f64::NAN) },
            Question::Score { .. } => Judgment::from_levels(&numbers),
            Question::Choice { .. } => Judgment::Choice {
                probabilities: labels.into_iter().zip(numbers.iter().map(|p| p / total)).collect(),
            },
        };
        question.admits(&judgment).map_err(|why| format!("`{id}` {why}"))?;
        Ok((id.clone(), vec![judgment]))
    };
    questions.iter().map(derive).collect()
}
