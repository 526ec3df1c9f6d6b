//! `judge`: from a stage's questions to a ballot, and from a verdict to values.

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::ballot::{first_highest, rounded};
use super::frame::Scope;
use super::machine::Machine;
use super::{Ballot, Failure, Judgment, Note, Outcome, Question, Request};
use crate::template::{Value, value};
use crate::workflow::{self, JudgeStage, QuestionForm};

const MOST_OPTIONS: usize = 255;

pub(super) type Questions = IndexMap<String, Question>;

/// By question, a judgment for each rotation.
pub(super) type Judgments = IndexMap<String, Vec<Judgment>>;

fn rotation_id(id: &str, turn: usize) -> String {
    if turn == 0 { id.into() } else { format!("{id}.{}", turn + 1) }
}

/// The question that an id on a ballot asks, in whichever order of its options.
pub fn unrotated(id: &str) -> &str {
    id.split('.').next().unwrap_or(id)
}

impl Machine {
    pub async fn judge(&self, judge: &JudgeStage, scope: &Scope<'_>) -> Result<Value, Failure> {
        let mut questions = Questions::new();
        let mut asked = Vec::new();
        for declared in &judge.questions {
            let mut items = Vec::new();
            for (scope, item) in scope.each(declared.each.as_ref())? {
                let suffix =
                    if declared.each.is_some() { format!("_{}", items.len() + 1) } else { String::new() };
                let id = format!("{}{suffix}", declared.name.text);
                questions.insert(id.clone(), question(declared, &scope)?);
                items.push((id, item));
            }
            asked.push((declared, items));
        }
        let (model, judgments) = self.verdict(judge, &questions, scope).await?;
        let answers: IndexMap<_, _> =
            questions.iter().map(|(id, question)| (id, answer(question, &judgments[id]))).collect();
        if !answers.is_empty() {
            let shown = answers
                .iter()
                .map(|(id, answer)| (id.as_str(), json!({"question": questions[*id], "answer": answer})));
            self.tell(Note::Verdict { visit: scope.visit.id.to_string(), answers: shown.collect() });
        }
        let fields = asked.into_iter().map(|(declared, items)| {
            let with_item = |(id, item): &(String, Value)| {
                Value::from_pairs(
                    value::pairs(&value::from(&answers[id]))
                        .into_iter()
                        .chain([("item".into(), item.clone())]),
                )
            };
            let value = match declared.each {
                Some(_) => items.iter().map(with_item).collect::<Vec<_>>().into(),
                None => value::from(&answers[&declared.name.text]),
            };
            (declared.name.text.as_str(), value)
        });
        Ok(Value::from_pairs(fields.chain([("model", model.into())])))
    }

    async fn verdict(
        &self,
        judge: &JudgeStage,
        questions: &Questions,
        scope: &Scope<'_>,
    ) -> Result<(String, Judgments), Failure> {
        if questions.is_empty() {
            return Ok(Default::default());
        }
        let state = value::json(&Value::from_pairs(scope.fields(&judge.state)?));
        self.world().judge_calls += 1;
        if let Some(agent) = &self.setup.judging_agent {
            return self.verdict_of_agent(agent, state, questions, scope).await;
        }
        let rotated = questions.iter().flat_map(|(id, question)| {
            (0..question.rotations()).map(move |turn| (rotation_id(id, turn), question.rotated(turn)))
        });
        let ballot = Ballot { state, questions: rotated.collect(), may_shorten: judge.shorten };
        let id = scope.visit.id.call("judge");
        let began = self.world().now;
        let verdict = match self.call(&id, Request::Judge(ballot)).await {
            Outcome::Verdict(verdict) => verdict,
            other => return Err(self.unanswered(scope.visit, &id, "the judge", other)),
        };
        self.world().spend(scope.visit, None, began);
        let mut judgments = Judgments::new();
        for (name, question) in questions {
            for wire_id in (0..question.rotations()).map(|turn| rotation_id(name, turn)) {
                let judgment = verdict.answers.get(&wire_id).ok_or_else(|| "is missing".to_owned());
                let judgment = judgment.and_then(|judgment| question.admits(judgment).map(|()| judgment));
                let unusable =
                    |why| self.unusable(scope.visit, &id, format!("the judge's answer to `{wire_id}` {why}"));
                judgments.entry(name.clone()).or_default().push(judgment.map_err(unusable)?.clone());
            }
        }
        Ok((verdict.model, judgments))
    }
}

fn question(declared: &workflow::DeclaredQuestion, scope: &Scope) -> Result<Question, Failure> {
    let instructions = scope.text(&declared.text)?;
    Ok(match &declared.form {
        QuestionForm::Noul(sides) => {
            let criteria = sides.iter().map(|(side, text)| Ok((side.to_string(), scope.text(text)?)));
            Question::Noul { instructions, criteria: criteria.collect::<Result<_, _>>()? }
        }
        QuestionForm::Score(levels) => Question::Score {
            instructions,
            criteria: levels.iter().map(|level| scope.text(level)).collect::<Result<_, _>>()?,
        },
        QuestionForm::Choice(options) => {
            let mut criteria = IndexMap::new();
            for option in options {
                for (scope, _) in scope.each(option.each.as_ref())? {
                    let description = option.description.as_ref().map(|text| scope.text(text)).transpose()?;
                    criteria.extend(
                        scope.words(&option.names)?.into_iter().map(|name| (name, description.clone())),
                    );
                }
            }
            if !(1..=MOST_OPTIONS).contains(&criteria.len()) {
                return Err(scope.fault(
                    declared.text.fault(&format!(
                        "a choice needs 1 to {MOST_OPTIONS} options, not {}",
                        criteria.len()
                    )),
                ));
            }
            Question::Choice { instructions, criteria }
        }
    })
}

/// What an agent states a probability for; a noul has just the one.
pub(super) fn labels(question: &Question) -> Option<Vec<String>> {
    match question {
        Question::Noul { .. } => None,
        Question::Score { criteria, .. } => {
            Some((0..criteria.len()).map(|level| level.to_string()).collect())
        }
        Question::Choice { criteria, .. } => Some(criteria.keys().cloned().collect()),
    }
}

/// The fields that a workflow reads. A choice's rotations are averaged.
fn answer(question: &Question, judgments: &[Judgment]) -> Json {
    match (question, &judgments[0]) {
        (Question::Score { criteria, .. }, Judgment::Score { score, confidence }) => {
            json!({"score": score.min(criteria.len() as f64 - 1.0), "confidence": confidence})
        }
        (_, Judgment::Noul { noul }) => json!({"noul": noul}),
        _ => {
            let options = labels(question).unwrap_or_default();
            let given = |judgment: &Judgment, option: &str| match judgment {
                Judgment::Choice { probabilities } => probabilities.get(option).copied().unwrap_or(0.0),
                _ => 0.0,
            };
            let mean = |option: &String| {
                rounded(
                    judgments.iter().map(|judgment| given(judgment, option)).sum::<f64>()
                        / judgments.len() as f64,
                )
            };
            let means: Vec<_> = options.iter().map(mean).collect();
            let best = first_highest(&means);
            let even = 1.0 / means.len() as f64;
            let confidence =
                if means.len() == 1 { 1.0 } else { rounded(((means[best] - even) / (1.0 - even)).max(0.0)) };
            let probabilities: Json = options.iter().map(String::as_str).zip(means.iter().copied()).collect();
            json!({"choice": options[best], "confidence": confidence, "probabilities": probabilities})
        }
    }
}
