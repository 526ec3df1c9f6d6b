//! The scripted driver: the same engine, with a scenario's outcomes on a virtual clock.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::agenda::{Agenda, Delayed, Due};
use super::budget::Budget;
use super::scenario::{Answer, Pick, ProgramRun, Ruling, Scenario, Steps};
use super::services::timed_out;
use super::session::{Halt, Session};
use crate::engine::{Call, CallKind, Inquiry, Outcome, Request};
use crate::record::entry::Started;

/// The script's place in each of its lists.
struct ScriptPlayer<'a> {
    scenario: &'a Scenario,
    played: HashMap<(CallKind, &'a str, String), usize>,
    scheduled: HashSet<String>,
    agenda: Agenda,
}

/// Runs to the end. A call that the scenario cannot answer halts the run, so no `catch` can hide it.
pub fn play(session: &mut Session, scenario: &Scenario, budget: Option<Budget>) {
    let mut player = ScriptPlayer {
        scenario,
        played: HashMap::new(),
        scheduled: HashSet::new(),
        agenda: Agenda::default(),
    };
    let mut halt = None;
    loop {
        halt = halt.or_else(|| player.schedule(session, budget).err());
        let Some(Due { at, call, outcome }) = player.agenda.pop() else { break };
        let is_wound_down = (session.has_ended() || halt.is_some()) && call.kind() == CallKind::Timer;
        if session.pending_call(call.id.as_str()).is_some() && !is_wound_down {
            session.receive(&call, at, &outcome);
            session.feed(&call, at, outcome);
        }
    }
    session.end(session.record().now, halt);
}

impl<'a> ScriptPlayer<'a> {
    fn schedule(&mut self, session: &mut Session, budget: Option<Budget>) -> Result<(), Halt> {
        let is_new = |call: &&Arc<Call>| !self.scheduled.contains(call.id.as_str()) && !session.has_ended();
        for call in session.pending().filter(is_new).cloned().collect::<Vec<_>>() {
            budget.map_or(Ok(()), |budget| budget.admit(&call, session.record()))?;
            let mut delayed = self.outcome(&call).map_err(|reason| {
                self.agenda = Agenda::default();
                Halt::stopped(format!("the scenario is at fault: {reason}"))
            })?;
            let allowed = call.timeout().unwrap_or(session.job.header.options.timeout);
            if delayed.after > allowed && call.kind() != CallKind::Timer {
                delayed = Delayed { after: allowed, outcome: Outcome::Failed(timed_out(&call, allowed)) };
            }
            let now = session.record().now;
            session.start(Started::new(&call, now))?;
            self.scheduled.insert(call.id.to_string());
            self.agenda.add(now, call, delayed);
        }
        Ok(())
    }

    /// The next step under the innermost stage of the call that has any.
    fn next<S, T>(
        &mut self,
        section: &'a IndexMap<String, S>,
        call: &Call,
        steps: impl Fn(&'a S) -> Option<&'a Steps<T>>,
    ) -> Option<&'a T> {
        let (stage, steps) = call
            .id
            .visit
            .stages()
            .iter()
            .rev()
            .filter_map(|stage| section.get_key_value(stage))
            .find_map(|(stage, entry)| Some((stage, steps(entry)?)))?;
        let played =
            self.played.entry((call.kind(), stage, call.agent().unwrap_or_default().into())).or_default();
        *played += 1;
        steps.nth(*played - 1)
    }

    fn outcome(&mut self, call: &Call) -> Result<Delayed, String> {
        let scenario = self.scenario;
        let unscripted = |section| format!("it has no `{section}` for the stage `{}`", call.stage());
        match &call.request {
            Request::Ask(prompt) => {
                let step = self.next(&scenario.answers, call, |by_agent| {
                    by_agent.get(&prompt.agent).or(by_agent.get("*"))
                });
                let json =
                    prompt.shape.as_ref().zip(scenario.improvise).map(|(shape, high)| shape.sample(high));
                let made_up = Some(Answer { json, ..Answer::default() })
                    .filter(|answer| answer.json.is_some() || prompt.shape.is_none());
                let step = step
                    .or(made_up.as_ref())
                    .ok_or_else(|| unscripted("answers") + ", whose `returns` needs `json`")?;
                Ok(step.outcome(call, prompt))
            }
            Request::Judge(ballot) => {
                let plain = Ruling::default();
                let step = self.next(&scenario.verdicts, call, Some).unwrap_or(&plain);
                step.outcome(ballot, f64::from(scenario.improvise == Some(true)))
            }
            Request::Exec(invocation) => {
                let made_up = scenario.improvise.map(|high| ProgramRun {
                    code: high.into(),
                    stdout: invocation.shape.iter().map(|shape| shape.sample(high).to_string()).collect(),
                    ..ProgramRun::default()
                });
                let step = self
                    .next(&scenario.programs, call, Some)
                    .or(made_up.as_ref())
                    .ok_or_else(|| unscripted("programs"))?;
                Ok(step.outcome())
            }
            Request::Human(inquiry @ Inquiry { options, .. }) => {
                let option =
                    scenario.improvise.and_then(|high| if high { options.last() } else { options.first() });
                let made_up =
                    option.map(|option| Pick { choice: option.name.clone(), comment: String::new() });
                let step = self
                    .next(&scenario.decisions, call, Some)
                    .or(made_up.as_ref())
                    .ok_or_else(|| unscripted("decisions"))?;
                step.outcome(inquiry)
            }
            Request::Read { path } => Ok(scenario.read(path)),
            Request::Timer { ms } => Ok(Delayed::timer(*ms)),
        }
    }
}
