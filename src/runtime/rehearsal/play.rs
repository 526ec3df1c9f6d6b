//! One try: the real engine, with made-up outcomes on a virtual clock.

use std::sync::Arc;

use super::choices::Chooser;
use super::invent::{Inventor, KNOWN_FILE};
use super::material::Material;
use crate::engine::{Call, FailureKind, FileRequest, Note, Outcome, Request, Setup};
use crate::record::transcriber::Transcriber;
use crate::runtime::agenda::{Agenda, Delayed};
use crate::runtime::driver::{Input, OutcomeSource, drive};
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
    /// The stages that it began, in order.
    pub stages: Vec<String>,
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

/// Makes up an outcome for each call of one try, and counts its steps.
struct MadeUpOutcomes<'a> {
    player: &'a Player<'a>,
    played: Try,
    agenda: Agenda,
    now: u64,
    fuel_before: u64,
}

impl MadeUpOutcomes<'_> {
    fn template_steps(&self) -> usize {
        ((fuel_spent() - self.fuel_before) / FUEL_PER_STEP) as usize
    }
}

impl OutcomeSource for MadeUpOutcomes<'_> {
    fn next(&mut self, engine: &Transcriber) -> Option<Input> {
        if engine.ended.is_some() {
            return None;
        }
        for call in self.agenda.unscheduled(engine) {
            let size = call.prompt().map_or(0, |prompt| prompt.text.len());
            self.played.steps += 1 + size / BYTES_PER_STEP;
            self.played.prompt_bytes += size;
            let delayed = self.player.outcome(&call, &mut self.played);
            self.agenda.add(self.now, &call, delayed);
        }
        if self.played.steps + self.template_steps() >= LONGEST_TRY {
            return None;
        }
        self.agenda.pop(engine)
    }

    fn take(&mut self, at: u64, notes: Vec<Note>) {
        self.now = at;
        let played = &mut self.played;
        for note in notes {
            played.steps += note.size() / BYTES_PER_STEP;
            match note {
                Note::Edge { workflow, index } => played.edges.push((workflow, index)),
                Note::Stage { name, .. } => {
                    played.steps += 1;
                    played.stages.push(name);
                }
                Note::Dropped { agent } => played.dropped.push(agent),
                Note::Say { .. } => played.sayings += 1,
                _ => {}
            }
        }
    }
}

impl End {
    fn of(engine: Transcriber) -> Self {
        match engine.ended {
            Some(Ok(())) => Self::Finished,
            Some(Err(failure)) => match failure.kind {
                FailureKind::Mistake(fault) | FailureKind::Unmet(fault) => Self::Fault(*fault),
                FailureKind::Call(..) | FailureKind::Stage => Self::Failed,
                FailureKind::Limit => Self::TooLong,
            },
            None => Self::TooLong,
        }
    }
}

impl Player<'_> {
    pub fn play(&self, chooser: Chooser) -> Try {
        let played = self.play_once(chooser);
        let wants_a_number = matches!(&played.end, End::Fault(fault) if fault.kind == FaultKind::NotANumber);
        if !wants_a_number || played.scenario.programs.is_empty() {
            return played;
        }
        // Unlike an agent, a program can be relied on to print one.
        let mut chooser = Chooser::repeating(played.chooser.picks);
        chooser.decks = played.chooser.decks;
        chooser.prints_numbers = true;
        self.play_once(chooser)
    }

    fn play_once(&self, chooser: Chooser) -> Try {
        let mut played = Try {
            end: End::TooLong,
            chooser,
            edges: Vec::new(),
            dropped: Vec::new(),
            sayings: 0,
            stages: Vec::new(),
            steps: 0,
            prompt_bytes: 0,
            gave_free_value: false,
            scenario: Scenario::default(),
        };
        played.scenario.files.insert(KNOWN_FILE.into(), String::new());
        let mut setup = self.setup.clone();
        if !self.has_task {
            let task = self.inventor(None, &mut played.chooser).task(setup.program.root.task);
            setup.task = task.as_str().into();
            played.scenario.task = Some(task);
            played.gave_free_value = true;
        }
        let mut outcomes = MadeUpOutcomes {
            player: self,
            played,
            agenda: Agenda::default(),
            now: 0,
            fuel_before: fuel_spent(),
        };
        let engine = drive(&setup, &mut outcomes);
        let steps =
            outcomes.played.steps + outcomes.template_steps() + self.setup.task.len() / BYTES_PER_STEP;
        Try { end: End::of(engine), steps, ..outcomes.played }
    }

    fn inventor<'a>(&'a self, call: Option<&'a Call>, chooser: &'a mut Chooser) -> Inventor<'a> {
        Inventor { material: &self.material, chooser, call, gave_free_value: false, items: 0 }
    }

    /// It goes into the scenario too.
    fn outcome(&self, call: &Arc<Call>, played: &mut Try) -> Delayed {
        let mut inventor = self.inventor(Some(call), &mut played.chooser);
        let scenario = &mut played.scenario;
        let stage = call.stage().to_owned();
        let outcome = match &call.request {
            Request::Ask(prompt) => {
                let step = inventor.answer(call, prompt);
                let steps =
                    scenario.answers.entry(stage).or_default().entry(prompt.agent.clone()).or_default();
                Ok(steps.add(step).outcome(call, prompt))
            }
            Request::Judge(ballot) => {
                scenario.verdicts.entry(stage).or_default().add(inventor.ruling(ballot)).outcome(ballot)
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
            Request::Read(FileRequest::Matching(_)) if let Some(reason) = inventor.failure() => Err(reason),
            Request::Read(request) => {
                if let Some(path) = inventor.path(request).filter(|path| !scenario.files.contains_key(path)) {
                    scenario.files.insert(path, inventor.file());
                }
                Ok(scenario.read(request))
            }
            Request::Timer { ms } => Ok(Delayed::timer(*ms)),
        };
        played.gave_free_value |= inventor.gave_free_value;
        outcome.unwrap_or_else(|reason| Delayed::at_once(Outcome::failed(reason)))
    }
}
