//! A scripted run: the real engine, with a scenario's outcomes on a virtual clock.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::agenda::{Agenda, Delayed};
use super::budget::Budget;
use super::driver::{Input, OutcomeSource, drive};
use super::halt::Halt;
use super::job::Job;
use super::recorder::Recorder;
use super::scenario::{Answer, Ruling, Scenario, Steps};
use super::services::timed_out;
use super::session::Session;
use crate::engine::{Call, CallKind, Note, Outcome, Request};
use crate::record::entry::{Entry, Started};
use crate::record::transcriber::Transcriber;

/// Answers each call from a scenario, and records the run.
struct ScriptPlayer<'a> {
    scenario: &'a Scenario,
    job: &'a Job,
    budget: Option<Budget>,
    recorder: Recorder,
    /// How far the script has got in each of its lists.
    played: HashMap<(CallKind, &'a str, String), usize>,
    agenda: Agenda,
    halt: Option<Halt>,
}

/// Runs to the end. A call that the scenario cannot answer halts the run, so no `catch` can hide it.
pub fn play(job: &Job, mut recorder: Recorder, scenario: &Scenario, budget: Option<Budget>) -> Session {
    recorder.begin(job);
    let mut player = ScriptPlayer {
        scenario,
        job,
        budget,
        recorder,
        played: HashMap::new(),
        agenda: Agenda::default(),
        halt: None,
    };
    let transcriber = drive(&job.setup, &mut player);
    let mut session = Session { job: job.clone(), recorder: player.recorder, transcriber };
    session.end(session.record().now, player.halt);
    session
}

impl OutcomeSource for ScriptPlayer<'_> {
    fn next(&mut self, engine: &Transcriber) -> Option<Input> {
        if !self.is_winding_down(engine) {
            self.halt = self.schedule(engine).err();
        }
        loop {
            let input = self.agenda.pop(engine)?;
            // As in a live run, the calls in flight are seen to their end, and no timer is.
            let is_a_timer = engine.pending[&input.call].kind() == CallKind::Timer;
            if !(is_a_timer && self.is_winding_down(engine)) {
                self.recorder.add(Entry::input(&input.call, input.at, &input.outcome));
                return Some(input);
            }
        }
    }

    fn take(&mut self, at: u64, notes: Vec<Note>) {
        self.recorder.add_step(self.job, at, self.recorder.record.inputs, notes);
    }
}

impl<'a> ScriptPlayer<'a> {
    fn is_winding_down(&self, engine: &Transcriber) -> bool {
        self.halt.is_some() || self.recorder.is_full || engine.ended.is_some()
    }

    fn schedule(&mut self, engine: &Transcriber) -> Result<(), Halt> {
        for call in self.agenda.unscheduled(engine) {
            if let Some(budget) = self.budget {
                budget.admit(&call, &self.recorder.record)?;
            }
            let mut delayed = self.outcome(&call).map_err(|reason| {
                self.agenda = Agenda::default();
                Halt::stopped(format!("the scenario is at fault: {reason}"))
            })?;
            let allowed = call.timeout().unwrap_or(self.job.header.options.timeout);
            if delayed.after > allowed && call.kind() != CallKind::Timer {
                delayed = Delayed { after: allowed, outcome: Outcome::Failed(timed_out(&call, allowed)) };
            }
            let now = self.recorder.record.now;
            self.recorder.start(Started::new(&call, now))?;
            self.agenda.add(now, &call, delayed);
        }
        Ok(())
    }

    /// The next step under the innermost stage of the call that has any.
    fn next_step<S, T>(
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
                let step = self.next_step(&scenario.answers, call, |by_agent| {
                    by_agent.get(&prompt.agent).or(by_agent.get("*"))
                });
                match step {
                    Some(step) => Ok(step.outcome(call, prompt)),
                    None if prompt.shape.is_some() && !prompt.may_lack_the_block => {
                        Err(unscripted("answers") + ", whose `returns` needs `json`")
                    }
                    None => Ok(Answer::default().outcome(call, prompt)),
                }
            }
            Request::Judge(ballot) => {
                self.next_step(&scenario.verdicts, call, Some).unwrap_or(&Ruling::default()).outcome(ballot)
            }
            Request::Exec(_) => {
                let step = self.next_step(&scenario.programs, call, Some);
                Ok(step.ok_or_else(|| unscripted("programs"))?.outcome())
            }
            Request::Human(inquiry) => {
                let step = self.next_step(&scenario.decisions, call, Some);
                step.ok_or_else(|| unscripted("decisions"))?.outcome(inquiry)
            }
            Request::Read(request) => Ok(scenario.read(request)),
            Request::Timer { ms } => Ok(Delayed::timer(*ms)),
        }
    }
}
