//! Getting one answer from one agent: the fall-back to a whole prompt, and the repair of a bad block.

use std::sync::Arc;

use super::frame::{Scope, Thread};
use super::shape::Shape;
use super::world::Machine;
use super::{CallId, Failure, Notice, Outcome, Prompt, Request, Turn, block};
use crate::template::{Term, Value, value};
use crate::workflow::{Member, Returns};

pub struct Exchange<'a> {
    pub id: CallId,
    pub member: &'a Member,
    pub effort: Option<String>,
    pub timeout: Option<f64>,
    pub keep: bool,
    pub history: Vec<Turn>,
    pub prompt: &'a Term,
    pub expected: Option<Expected<'a>>,
    pub scope: Scope<'a>,
}

/// Says what is wrong with an answer that has the right shape.
pub type Check<'a> = Box<dyn Fn(&Value) -> Result<Option<String>, Failure> + Send + Sync + 'a>;

pub struct Expected<'a> {
    pub shape: Arc<Shape>,
    pub check: Check<'a>,
    /// Whether the prompt still has to be told the shape.
    pub announce: bool,
}

pub struct Answered {
    pub value: Value,
    /// The conversation with this answer in it; none if it was a throwaway one.
    history: Option<Vec<Turn>>,
}

struct Complaint {
    problem: String,
    prose: String,
    /// The prose may be at fault too, so the block alone will not do.
    whole: bool,
}

impl<'a> Expected<'a> {
    pub fn declared(returns: &'a Returns, scope: &Scope<'a>) -> Result<Self, Failure> {
        let shape = Shape::record(&returns.fields, scope)?;
        let scope = scope.clone();
        let check = move |answer: &Value| {
            let scope = scope.clone().with("answer", answer.clone());
            for check in &returns.checks {
                if !scope.holds(&check.condition)? {
                    return scope.text(&check.message).map(Some);
                }
            }
            Ok(None)
        };
        Ok(Self { shape: shape.into(), check: Box::new(check), announce: true })
    }

    /// Reads an answer. A repair may leave out the prose of the answer that it mends.
    fn read(
        &self,
        raw: &str,
        earlier: Option<&Complaint>,
        machine: &Machine,
    ) -> Result<Result<Value, Complaint>, Failure> {
        let found = block::find(raw, &self.shape.field_names());
        let fields = found.json.and_then(|json| self.shape.read(&json, &machine.setup.roster));
        let fields = match fields {
            Ok(fields) => value::pairs(&fields),
            Err(problem) => return Ok(Err(Complaint { problem, prose: found.prose.into(), whole: false })),
        };
        let mut texts = vec![(found.prose, raw.to_owned())];
        if let Some(Complaint { prose, whole, .. }) = earlier.filter(|earlier| !earlier.prose.is_empty()) {
            // "Here is the mended block:" must not take a plan's place.
            let first = if *whole { found.prose.is_empty() } else { prose.len() > found.prose.len() };
            texts.insert(usize::from(!first), (prose, format!("{prose}\n\n{}", raw[found.start..].trim())));
        }
        let mut problem = None;
        for (prose, raw) in texts {
            let answer = Value::from_pairs(
                fields.iter().cloned().chain([("prose".into(), prose.into()), ("raw".into(), raw.into())]),
            );
            match (self.check)(&answer)? {
                Some(found) => problem.get_or_insert(found),
                None => return Ok(Ok(answer)),
            };
        }
        Ok(Err(Complaint { problem: problem.unwrap_or_default(), prose: found.prose.into(), whole: true }))
    }
}

impl Answered {
    pub fn remember(self, agent: &str, thread: &mut Thread) -> Value {
        thread.conversations.extend(self.history.map(|history| (agent.to_owned(), history)));
        self.value
    }
}

impl Exchange<'_> {
    fn render(&self, resumed: bool) -> Result<String, Failure> {
        let prompt = self.scope.clone().with("resumed", resumed).text(self.prompt)?;
        let Some(expected) = self.expected.as_ref().filter(|expected| expected.announce) else {
            return Ok(prompt);
        };
        let scope = self
            .scope
            .clone()
            .with("prompt", prompt.trim_end())
            .with("shape", expected.shape.sketch())
            .with("notes", expected.shape.notes());
        scope.text(&self.scope.machine.setup.program.system.returns)
    }

    fn render_repair(&self, resumed: bool, answer: &str, complaint: &Complaint) -> Result<String, Failure> {
        let scope = self
            .scope
            .clone()
            .with("resumed", resumed)
            .with("prompt", self.render(false)?)
            .with("answer", answer);
        scope
            .with("problem", &complaint.problem)
            .with("whole", complaint.whole)
            .text(&self.scope.machine.setup.program.system.repair)
    }
}

impl Machine {
    pub async fn exchange(&self, mut exchange: Exchange<'_>) -> Result<Answered, Failure> {
        let mut history = std::mem::take(&mut exchange.history);
        let (mut id, first) = self
            .turn(&exchange, exchange.id.clone(), &mut history, &|resumed| exchange.render(resumed))
            .await?;
        let answered = |value, history| Ok(Answered { value, history: exchange.keep.then_some(history) });
        let Some(expected) = &exchange.expected else { return answered(first.into(), history) };

        let value = match expected.read(&first, None, self)? {
            Ok(value) => value,
            Err(complaint) => {
                self.tell(Notice::Repair {
                    agent: exchange.member.name.clone(),
                    problem: complaint.problem.clone(),
                });
                let repair = |resumed| exchange.render_repair(resumed, &first, &complaint);
                let second;
                (id, second) = self.turn(&exchange, exchange.id.repair(), &mut history, &repair).await?;
                expected.read(&second, Some(&complaint), self)?.map_err(|Complaint { problem, .. }| {
                    let reason = format!(
                        "{}'s answer was still unusable after one repair: {problem}",
                        exchange.member.label
                    );
                    self.unusable(exchange.scope.visit, &id, reason)
                })?
            }
        };
        let declared = expected
            .shape
            .field_names()
            .into_iter()
            .filter_map(|name| Some((name, value::json(&value::field(&value, name)?))));
        self.tell(Notice::Structured { call: id, fields: declared.collect() });
        answered(value, history)
    }

    /// One prompt and its answer, with the id of the call that gave it.
    async fn turn(
        &self,
        exchange: &Exchange<'_>,
        mut id: CallId,
        history: &mut Vec<Turn>,
        render: &(dyn Fn(bool) -> Result<String, Failure> + Sync),
    ) -> Result<(CallId, String), Failure> {
        let Exchange { member, scope: Scope { visit, .. }, keep, .. } = exchange;
        let began = self.world().now;
        self.world().agent_calls += 1;
        loop {
            let text: Arc<str> = render(!history.is_empty())?.into();
            if text.trim().is_empty() {
                return Err(exchange.scope.fault(exchange.prompt.fault("the prompt is empty")));
            }
            let (agent, model, effort) = (member.name.clone(), member.model.clone(), exchange.effort.clone());
            let prompt = Prompt {
                agent,
                text: text.clone(),
                history: history.clone(),
                keep: *keep,
                model,
                effort,
                timeout: exchange.timeout,
                shape: exchange.expected.as_ref().map(|expected| expected.shape.clone()),
            };
            match self.call(&id, Request::Ask(prompt)).await {
                Outcome::Lost { .. } | Outcome::Abandoned if !history.is_empty() => {
                    history.clear();
                    id = id.afresh();
                }
                Outcome::Answer(reply) if reply.text.trim().is_empty() => {
                    return Err(self.unusable(
                        visit,
                        &id,
                        format!("{} failed: its answer is blank", member.label),
                    ));
                }
                Outcome::Answer(reply) => {
                    self.world().spend(visit, Some(&member.name), began);
                    let answer = crate::text::unix_lines(
                        reply.text.trim_start_matches(['\u{feff}', '\n', '\r']).trim_end(),
                    );
                    if *keep && !reply.session.is_null() {
                        history.push(Turn { prompt: text, reply });
                    } else {
                        history.clear();
                    }
                    return Ok((id, answer));
                }
                other => return Err(self.unanswered(visit, &id, &member.label, other)),
            }
        }
    }
}
