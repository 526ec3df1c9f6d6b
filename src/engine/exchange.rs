//! Getting one answer from one agent: the fall-back to a whole prompt, and the repair of a bad answer.

use std::sync::Arc;

use super::expected::{Complaint, Expected, Said};
use super::frame::{Scope, Thread};
use super::machine::Machine;
use super::{CallId, Failure, Note, Outcome, Prompt, Request, Turn};
use crate::template::{Fault, FaultKind, Term, Value, conversation, value};
use crate::workflow::Member;

pub struct Exchange<'a> {
    pub id: CallId,
    pub member: &'a Member,
    pub effort: Option<String>,
    pub timeout: Option<f64>,
    pub keep: bool,
    pub is_verdict: bool,
    pub writes: bool,
    /// The patch that the next call's copy starts with, if it works in one.
    pub on: Option<Arc<str>>,
    pub history: Vec<Turn>,
    pub prompt: &'a Term,
    pub expected: Expected<'a>,
    pub scope: Scope<'a>,
}

/// Gives the prompt that follows this conversation.
type Render<'a> = &'a (dyn Fn(&[Turn]) -> Result<String, Failure> + Sync);

pub struct Answered {
    pub value: Value,
    /// The conversation with this answer in it; none if it was a throwaway one.
    history: Option<Vec<Turn>>,
}

impl Answered {
    pub fn remember(self, agent: &str, thread: &mut Thread) -> Value {
        thread.conversations.extend(self.history.map(|history| (agent.to_owned(), history)));
        self.value
    }
}

impl Exchange<'_> {
    fn render(&self, history: &[Turn]) -> Result<String, Failure> {
        let mut scope = self.scope.clone().with("resumed", !history.is_empty());
        if self.prompt.names.contains(conversation::NAME) {
            let tidy = |text: &str| (scope.machine.setup.rules.tidy)(text.trim()).into_owned();
            let turns = history.iter().map(|turn| (turn.prompt.clone(), tidy(&turn.reply.text))).collect();
            scope = scope.with(conversation::NAME, conversation::handle(turns));
        }
        let prompt = scope.text(self.prompt)?;
        let Some(expected) = self.expected.block.as_ref().filter(|block| block.announce) else {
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
            .with("prompt", self.render(&[])?)
            .with("answer", answer);
        scope
            .with("problem", &complaint.problem)
            .with("whole", complaint.whole)
            .with("structured", self.expected.block.is_some())
            .text(&self.scope.machine.setup.program.system.repair)
    }
}

impl Machine {
    pub async fn exchange(&self, mut exchange: Exchange<'_>) -> Result<Answered, Failure> {
        let mut history = std::mem::take(&mut exchange.history);
        let (mut id, first) = self
            .turn(&exchange, exchange.id.clone(), &mut history, &|history| exchange.render(history))
            .await?;
        // A repair goes on from the changes so far.
        if let Some(patch) = &first.patch {
            exchange.on = Some((*patch.text).into());
        }
        let expected = &exchange.expected;
        let value = match expected.read(&first, None)? {
            Ok(value) => value,
            Err(complaint) => {
                let agent = exchange.member.name.clone();
                let problem = complaint.problem.clone();
                self.tell(Note::Repair { agent, problem });
                let repair =
                    |history: &[Turn]| exchange.render_repair(!history.is_empty(), &first.text, &complaint);
                let second;
                (id, second) = self.turn(&exchange, exchange.id.repair(), &mut history, &repair).await?;
                expected.read(&second, Some(&complaint))?.map_err(|Complaint { problem, .. }| {
                    let who = &exchange.member.label;
                    let said = crate::text::one_line(&second.text, 300);
                    let reason = format!(
                        "{who}'s answer was still unusable after one repair: {problem}. It said: {said}"
                    );
                    self.unusable(exchange.scope.visit, &id, reason)
                })?
            }
        };
        if let Some(block) = &expected.block {
            let names = block.shape.field_names().into_iter();
            let declared = names.filter_map(|name| Some((name, value::json(&value::field(&value, name)?))));
            self.tell(Note::Structured { call: id.to_string(), fields: declared.collect() });
        }
        Ok(Answered { value, history: exchange.keep.then_some(history) })
    }

    /// One prompt and its answer, with the id of the call that gave it.
    async fn turn(
        &self,
        exchange: &Exchange<'_>,
        mut id: CallId,
        history: &mut Vec<Turn>,
        render: Render<'_>,
    ) -> Result<(CallId, Said), Failure> {
        let Exchange { member, scope: Scope { visit, .. }, keep, .. } = exchange;
        let began = self.world().now;
        self.world().agent_calls += 1;
        loop {
            let text: Arc<str> = render(history)?.into();
            if text.trim().is_empty() {
                let fault =
                    Fault { kind: FaultKind::EmptyPrompt, ..exchange.prompt.fault("the prompt is empty") };
                return Err(exchange.scope.fault(fault));
            }
            let agent = member.name.clone();
            let model = member.model.clone();
            let effort = exchange.effort.clone();
            let prompt = Prompt {
                agent,
                text: text.clone(),
                history: history.clone(),
                keep: *keep,
                model,
                effort,
                writes: exchange.writes,
                on: exchange.on.clone(),
                timeout: exchange.timeout,
                shape: exchange.expected.block.as_ref().map(|block| block.shape.clone()),
                may_lack_the_block: exchange.expected.block.as_ref().is_some_and(|block| block.is_optional),
            };
            match self.call(&id, Request::Ask(prompt)).await {
                Outcome::Lost { .. } | Outcome::Abandoned if !history.is_empty() => {
                    history.clear();
                    id = id.afresh();
                }
                Outcome::Answer(reply) => {
                    let written = crate::text::unix_lines(
                        reply.text.trim_start_matches(['\u{feff}', '\n', '\r']).trim_end(),
                    );
                    let answer = Said {
                        text: (self.setup.rules.tidy)(&written).into(),
                        patch: exchange.writes.then(|| reply.patch.clone().unwrap_or_default()),
                        is_stand_in: reply.is_stand_in,
                    };
                    let has_changes = answer.patch.as_ref().is_some_and(|patch| !patch.text.is_empty());
                    if answer.text.trim().is_empty() && !has_changes {
                        let what = if written.trim().is_empty() { "is blank" } else { "is all thinking" };
                        return Err(self.unusable(
                            visit,
                            &id,
                            format!("{} failed: its answer {what}", member.label),
                        ));
                    }
                    let is_judging = exchange.is_verdict && self.setup.rules.books_verdicts_apart;
                    self.world().spend(visit, (!is_judging).then_some(&member.name), began);
                    // Some APIs refuse a conversation that has a blank message.
                    if *keep && !reply.session.is_null() && !written.is_empty() {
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
