//! One try: the real engine, with made-up outcomes on a virtual clock.

use std::collections::HashSet;
use std::sync::Arc;

use super::choices::Chooser;
use super::invent::{Inventor, KNOWN_FILE};
use super::material::Material;
use crate::engine::{Call, Command, Engine, Event, FailureKind, Note, Outcome, Request, Setup};
use crate::runtime::agenda::{Agenda, Delayed, Due};
use crate::runtime::scenario::Scenario;
use crate::template::{Fault, FaultKind, fuel_spent};

/// In steps, each a stage, a call, a few kilobytes of text or a loop in a template.
const LONGEST_TRY: usize = 5000;
const BYTES_PER_STEP: usize = 8192;
const FUEL_PER_STEP: u64 = 2000;

/// A workflow's file, and the number of the edge in it.
pub type EdgeId = (String, usize);

pub enum End {
    Finished,
    Fault(Fault),
    /// A stage failed as it is meant to, or the workflow's own check refused an answer.
    Failed,
    TooLong,
}

pub struct Try {
    pub end: End,
    pub chooser: Chooser,
    pub edges: Vec<EdgeId>,
    /// What else sets it apart: whom it dropped, and how often it said something.
    pub dropped: Vec<String>,
    pub sayings: usize,
    pub steps: usize,
    prompt_bytes: usize,
    pub gave_free_value: bool,
    /// It plays this try again.
    pub scenario: Scenario,
}

impl Try {
    /// Rendering a kilobyte of a prompt takes about as long as a step.
    pub fn work(&self) -> usize {
        self.steps + self.prompt_bytes / 1024
    }

    /// It ran into a limit of work, as the next would too.
    pub fn is_dear(&self) -> bool {
        matches!(&self.end, End::TooLong | End::Fault(Fault { kind: FaultKind::TooMuchWork, .. }))
    }
}

/// With no task of its own, one is made up too.
pub struct Player<'a> {
    pub setup: &'a Setup,
    pub has_task: bool,
    pub material: Material,
}

impl Player<'_> {
    pub fn play(&self, chooser: Chooser) -> Try {
        let fuel_before = fuel_spent();
        let template_steps = || ((fuel_spent() - fuel_before) / FUEL_PER_STEP) as usize;
        let mut played = self.play_to_the_end(chooser, template_steps);
        played.steps += template_steps() + self.setup.task.len() / BYTES_PER_STEP;
        played
    }

    fn play_to_the_end(&self, chooser: Chooser, template_steps: impl Fn() -> usize) -> Try {
        let mut played = Try {
            end: End::TooLong,
            chooser,
            edges: Vec::new(),
            dropped: Vec::new(),
            sayings: 0,
            steps: 0,
            prompt_bytes: 0,
            gave_free_value: false,
            scenario: Scenario::default(),
        };
        played.scenario.files.insert(KNOWN_FILE.into(), String::new());
        let mut setup = self.setup.clone();
        if !self.has_task {
            setup.task = self.inventor(None, &mut played.chooser).task(setup.program.root.task).into();
            (played.scenario.task, played.gave_free_value) = (Some(setup.task.to_string()), true);
        }
        let (mut engine, mut commands) = Engine::start(setup);
        let (mut agenda, mut now) = (Agenda::default(), 0);
        let mut cancelled = HashSet::new();
        loop {
            for command in commands {
                match command {
                    Command::Start(call) => {
                        let size = call.prompt().map_or(0, |prompt| prompt.text.len());
                        played.steps += 1 + size / BYTES_PER_STEP;
                        played.prompt_bytes += size;
                        let delayed = self.outcome(&call, &mut played);
                        agenda.add(now, call, delayed);
                    }
                    Command::Cancel(call) => drop(cancelled.insert(call.to_string())),
                    Command::Tell(Note::Edge { workflow, index }) => played.edges.push((workflow, index)),
                    Command::Tell(Note::Stage { .. }) => played.steps += 1,
                    Command::Tell(Note::Dropped { agent }) => played.dropped.push(agent),
                    Command::Tell(note) => {
                        played.sayings += usize::from(matches!(note, Note::Say { .. }));
                        played.steps += note.size() / BYTES_PER_STEP;
                    }
                    Command::End(result) => {
                        played.end = match result.map_err(|failure| failure.kind) {
                            Ok(_) => End::Finished,
                            Err(FailureKind::Mistake(fault) | FailureKind::Unmet(fault)) => {
                                End::Fault(*fault)
                            }
                            Err(FailureKind::Call(..) | FailureKind::Stage) => End::Failed,
                            Err(FailureKind::Limit) => End::TooLong,
                        };
                        return played;
                    }
                }
            }
            let next =
                std::iter::from_fn(|| agenda.pop()).find(|due| !cancelled.contains(due.call.id.as_str()));
            let Some(Due { at, call, outcome }) =
                next.filter(|_| played.steps + template_steps() < LONGEST_TRY)
            else {
                return played;
            };
            (now, commands) = (at, engine.handle(Event { at, call: call.id.clone(), outcome }));
        }
    }

    fn inventor<'a>(&'a self, call: Option<&'a Call>, chooser: &'a mut Chooser) -> Inventor<'a> {
        Inventor { material: &self.material, chooser, call, gave_free_value: false, items: 0 }
    }

    /// It goes into the scenario too.
    fn outcome(&self, call: &Arc<Call>, played: &mut Try) -> Delayed {
        let (mut inventor, scenario) = (self.inventor(Some(call), &mut played.chooser), &mut played.scenario);
        let stage = call.stage().to_owned();
        let outcome = match &call.request {
            Request::Ask(prompt) => {
                let step = inventor.answer(call, prompt);
                let steps =
                    scenario.answers.entry(stage).or_default().entry(prompt.agent.clone()).or_default();
                Ok(steps.add(step).outcome(call, prompt))
            }
            Request::Judge(ballot) => {
                scenario.verdicts.entry(stage).or_default().add(inventor.ruling(ballot)).outcome(ballot, 0.0)
            }
            Request::Exec(invocation) => {
                let workflows = &self.setup.program.workflows;
                let must_succeed = workflows.iter().any(|workflow| workflow.unread_codes.contains(&stage));
                let step = inventor.program_run(must_succeed, invocation.shape.as_deref());
                Ok(scenario.programs.entry(stage).or_default().add(step).outcome())
            }
            Request::Human(inquiry) => {
                scenario.decisions.entry(stage).or_default().add(inventor.pick(inquiry)).outcome(inquiry)
            }
            Request::Read { path } => {
                if !scenario.files.contains_key(path) && inventor.failure().is_none() {
                    scenario.files.insert(path.clone(), inventor.file());
                }
                Ok(scenario.read(path))
            }
            Request::Timer { ms } => Ok(Delayed::timer(*ms)),
        };
        played.gave_free_value |= inventor.gave_free_value;
        outcome.unwrap_or_else(|reason| Delayed::at_once(Outcome::failed(reason)))
    }
}
