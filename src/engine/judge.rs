//! `judge`: from a stage's questions to a ballot, and from a verdict to values.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::ballot::{first_highest, rounded};
use super::frame::Scope;
use super::keyed_futures::KeyedFutures;
use super::machine::Machine;
use super::{Ballot, Failure, Judgment, Note, Outcome, Question, Request};
use crate::template::{Value, value};
use crate::workflow::{self, JEV, JudgeStage, Juror, QuestionForm};

const MOST_OPTIONS: usize = 255;

pub(super) type Questions = IndexMap<String, Question>;

/// By question, a judgment for each rotation.
pub(super) type Judgments = IndexMap<String, Vec<Judgment>>;

/// What one judge answered.
pub(super) struct Opinion {
    pub model: String,
    pub judgments: Judgments,
}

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
        let opinions = self.opinions(judge, &questions, scope).await?;
        let model = opinions.iter().map(|opinion| &*opinion.model).collect::<Vec<_>>().join(" + ");
        let answers: IndexMap<_, _> =
            questions.iter().map(|(id, question)| (id, answer(id, question, &opinions))).collect();
        if !answers.is_empty() {
            let shown = answers
                .iter()
                .map(|(id, answer)| (id.as_str(), self.shown(id, &questions[*id], answer, &opinions)));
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

    /// A question with its answer, and with each member's own if a panel gave it.
    fn shown(&self, id: &str, question: &Question, average: &Json, opinions: &[Opinion]) -> Json {
        let mut shown = json!({"question": question, "answer": average});
        if opinions.len() > 1 {
            let members = self.setup.judges.all().iter().zip(opinions.chunks(1));
            shown["members"] = members
                .map(|(juror, own)| json!({"judge": juror.label(), "answer": answer(id, question, own)}))
                .collect();
        }
        shown
    }

    /// Asks all the judges at once, and gives their opinions in their order. If one fails, so does the verdict.
    async fn opinions(
        &self,
        judge: &JudgeStage,
        questions: &Questions,
        scope: &Scope<'_>,
    ) -> Result<Vec<Opinion>, Failure> {
        if questions.is_empty() {
            return Ok(Vec::new());
        }
        let state = &value::json(&Value::from_pairs(scope.fields(&judge.state)?));
        self.world().judge_calls += 1;
        let mut asking = KeyedFutures::new();
        for (place, juror) in self.setup.judges.all().iter().enumerate() {
            asking.push(place, async move {
                match juror {
                    Juror::Agent(agent) => self.opinion_of_agent(agent, state, questions, scope).await,
                    Juror::Server { .. } => {
                        self.opinion_of_server(juror, judge, state, questions, scope).await
                    }
                }
            });
        }
        let mut opinions = BTreeMap::new();
        while let Some((place, opinion)) = asking.next().await {
            opinions.insert(place, opinion?);
        }
        Ok(opinions.into_values().collect())
    }

    async fn opinion_of_server(
        &self,
        server: &Juror,
        judge: &JudgeStage,
        state: &Json,
        questions: &Questions,
        scope: &Scope<'_>,
    ) -> Result<Opinion, Failure> {
        let rotated = questions.iter().flat_map(|(id, question)| {
            (0..question.rotations()).map(move |turn| (rotation_id(id, turn), question.rotated(turn)))
        });
        let ballot = Ballot {
            state: state.clone(),
            questions: rotated.collect(),
            may_shorten: judge.shorten,
            server: Some(server.name().to_owned()).filter(|name| name != JEV),
        };
        // No agent's name has an underscore.
        let (id, who) = match self.setup.judges.is_jev_alone() {
            true => (scope.visit.id.call("judge"), "the judge"),
            false => (scope.visit.id.call(&format!("judge_{}", server.name())), server.label()),
        };
        let began = self.world().now;
        let verdict = match self.call(&id, Request::Judge(ballot)).await {
            Outcome::Verdict(verdict) => verdict,
            other => return Err(self.unanswered(scope.visit, &id, who, other)),
        };
        self.world().spend(scope.visit, None, began);
        let mut judgments = Judgments::new();
        for (name, question) in questions {
            for wire_id in (0..question.rotations()).map(|turn| rotation_id(name, turn)) {
                let judgment = verdict.answers.get(&wire_id).ok_or_else(|| "is missing".to_owned());
                let judgment = judgment.and_then(|judgment| question.admits(judgment).map(|()| judgment));
                let unusable =
                    |why| self.unusable(scope.visit, &id, format!("{who}'s answer to `{wire_id}` {why}"));
                judgments.entry(name.clone()).or_default().push(judgment.map_err(unusable)?.clone());
            }
        }
        Ok(Opinion { model: verdict.model, judgments })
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

/// One number is left as it came.
fn mean(numbers: impl Iterator<Item = f64>) -> f64 {
    match numbers.collect::<Vec<_>>()[..] {
        [only] => only,
        ref several => rounded(several.iter().sum::<f64>() / several.len() as f64),
    }
}

/// The fields that a workflow reads. Each judge counts the same, in however many rotations it was asked.
fn answer(id: &str, question: &Question, opinions: &[Opinion]) -> Json {
    let average = |number: &dyn Fn(&Judgment) -> Option<f64>| {
        mean(
            opinions
                .iter()
                .map(|opinion| mean(opinion.judgments[id].iter().map(|one| number(one).unwrap_or(0.0)))),
        )
    };
    match question {
        Question::Noul { .. } => json!({"noul": average(&Judgment::noul)}),
        Question::Score { criteria, .. } => {
            let score = average(&|judgment| Some(judgment.score()?.0));
            let confidence = average(&|judgment| Some(judgment.score()?.1));
            json!({"score": score.min(criteria.len() as f64 - 1.0), "confidence": confidence})
        }
        Question::Choice { criteria, .. } => {
            let options: Vec<_> = criteria.keys().cloned().collect();
            let mean = |option: &String| rounded(average(&|judgment| judgment.probability_of(option)));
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
