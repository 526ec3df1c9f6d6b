//! From a scenario's steps to the engine's outcomes.

use serde_json::Value as Json;

use super::{Answer, Pick, ProgramRun, Ruling, Scenario, unnumbered};
use crate::engine::{
    Ballot, Call, Decision, FileRequest, Inquiry, Judgment, Outcome, Patch, ProgramExit, Prompt, Question,
    Reply, Verdict,
};
use crate::runtime::agenda::Delayed;
use crate::text::Text;

fn offered<'o>(choice: &str, options: impl Iterator<Item = &'o String> + Clone) -> Result<(), String> {
    if options.clone().any(|option| option == choice) {
        Ok(())
    } else {
        Err(format!("`{choice}` is not on offer; {}", crate::text::suggest(choice, options)))
    }
}

fn unless_failed(after: f64, fail: &Option<String>, outcome: Outcome) -> Delayed {
    Delayed { after, outcome: fail.clone().map_or(outcome, Outcome::failed) }
}

impl Scenario {
    pub fn read(&self, request: &FileRequest) -> Delayed {
        let outcome = match request {
            FileRequest::One(path) => self
                .files
                .get(path)
                .cloned()
                .map(Outcome::File)
                .ok_or("it is not among the scenario's `files`".into()),
            FileRequest::Matching(selection) => selection.matcher().map(|matcher| {
                Outcome::Files(
                    self.files.clone().into_iter().filter(|(path, _)| matcher.takes(path)).collect(),
                )
            }),
        };
        Delayed::at_once(outcome.unwrap_or_else(Outcome::failed))
    }
}

impl Answer {
    pub fn outcome(&self, call: &Call, prompt: &Prompt) -> Delayed {
        let text = self
            .text
            .clone()
            .unwrap_or_else(|| format!("Scripted answer of {} in {}.", prompt.agent, call.stage()));
        let block = self.json.as_ref().map(|json| format!("\n\n```json\n{json:#}\n```")).unwrap_or_default();
        let patch = self.patch.as_deref().or(prompt.on.as_deref()).filter(|_| prompt.writes);
        let patch = patch.map(|text| Patch { text: Text::new(text), refused: Vec::new() });
        let reply =
            Reply { is_stand_in: !self.checked, patch, ..Reply::new(text + &block).continuable(true.into()) };
        let outcome = if self.lost {
            Outcome::Lost { reason: None, paid: false }
        } else {
            Outcome::Answer(reply.into())
        };
        unless_failed(self.after, &self.fail, outcome)
    }
}

impl Ruling {
    pub fn outcome(&self, ballot: &Ballot) -> Result<Delayed, String> {
        Ok(unless_failed(self.after, &self.fail, Outcome::Verdict(verdict(self, ballot)?)))
    }
}

impl ProgramRun {
    pub fn outcome(&self) -> Delayed {
        let stdout = self.stdout.clone();
        let stderr = self.stderr.clone();
        unless_failed(
            self.after,
            &self.fail,
            Outcome::Exit(ProgramExit { code: self.code, stdout, stderr, truncated: false }),
        )
    }
}

impl Pick {
    pub fn outcome(&self, inquiry: &Inquiry) -> Result<Delayed, String> {
        offered(&self.choice, inquiry.options.iter().map(|option| &option.name))?;
        Ok(Delayed::at_once(Outcome::Decision(Decision {
            choice: self.choice.clone(),
            comment: self.comment.clone(),
        })))
    }
}

/// A question that is not scripted gets 0, or its first option.
fn verdict(step: &Ruling, ballot: &Ballot) -> Result<Verdict, String> {
    let is_stray = |id: &&String| unnumbered(id) != *id && !ballot.questions.contains_key(*id);
    if let Some(id) = step.answers.keys().find(is_stray) {
        return Err(format!("it answers `{id}`, which is not asked; items count from 1"));
    }
    let judge = |id: &String| {
        let unrotated = crate::engine::unrotated(id);
        let given = step.answers.get(unrotated).or(step.answers.get(unnumbered(unrotated)));
        let number = || {
            given
                .map_or(Some(0.0), Json::as_f64)
                .ok_or(format!("`{unrotated}` takes a number, without quotes"))
        };
        let question = &ballot.questions[unrotated];
        let judgment = match (question, given) {
            (Question::Noul { .. }, _) => Judgment::Noul { noul: number()? },
            (Question::Score { .. }, Some(Json::Object(fields))) => {
                let field = |name| {
                    fields.get(name).and_then(Json::as_f64).ok_or(format!("`{unrotated}` lacks its `{name}`"))
                };
                Judgment::Score { score: field("score")?, confidence: field("confidence")? }
            }
            (Question::Score { .. }, _) => Judgment::Score { score: number()?, confidence: 1.0 },
            (Question::Choice { .. }, Some(spread @ Json::Object(_))) => Judgment::Choice {
                probabilities: serde_json::from_value(spread.clone())
                    .map_err(|error| format!("`{unrotated}`: {error}"))?,
            },
            (Question::Choice { criteria, .. }, _) => {
                let choice =
                    given.map(crate::text::as_typed).or(criteria.keys().next().cloned()).unwrap_or_default();
                offered(&choice, criteria.keys())?;
                Judgment::Choice { probabilities: [(choice, 1.0)].into() }
            }
        };
        question.admits(&judgment).map_err(|why| format!("its answer to `{unrotated}` {why}"))?;
        Ok::<_, String>((id.clone(), judgment))
    };
    Ok(Verdict {
        model: "scripted".into(),
        answers: ballot.questions.keys().map(judge).collect::<Result<_, _>>()?,
        ..Verdict::default()
    })
}
