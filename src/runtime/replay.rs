//! Bringing an engine to where an unfinished run stopped.

use std::collections::HashSet;

use super::driver::{Input, OutcomeSource, drive};
use super::job::Job;
use super::recorder::Recorder;
use super::session::Session;
use crate::engine::{Call, Note};
use crate::record::Update;
use crate::record::entry::{Entry, Sent};
use crate::record::transcriber::Transcriber;

/// This release does not send the request that the journal has for this call.
pub struct Divergence {
    pub call: String,
}

struct ReplayedStep {
    at: u64,
    after: usize,
    notes: Vec<Note>,
}

impl ReplayedStep {
    fn is_fatal(&self) -> bool {
        self.notes.iter().any(fails_by_a_call)
    }
}

pub struct Replayed {
    transcriber: Transcriber,
    /// The steps that the journal lacks, since the run was killed first or had failed already.
    unrecorded: Vec<ReplayedStep>,
}

fn fails_by_a_call(note: &Note) -> bool {
    matches!(note, Note::Failed { call: Some(_), .. })
}

impl Replayed {
    /// An outcome that failed the run is withheld, which leaves its call open to be made again. Failures that
    /// the workflow dealt with replay as they happened.
    pub fn new(job: &Job, entries: &[Entry]) -> Result<Self, Divergence> {
        // Both hold the numbers of inputs.
        let mut recorded = HashSet::new();
        let mut withheld = HashSet::new();
        for entry in entries {
            if let Entry::Step { after, notes, .. } = entry {
                recorded.insert(*after);
                if notes.iter().any(fails_by_a_call) {
                    withheld.insert(*after);
                }
            }
        }
        let mut failures = Vec::new();
        loop {
            let mut player = JournalPlayer {
                entries: entries.iter(),
                withheld: &withheld,
                inputs: 0,
                reused: HashSet::new(),
                steps: Vec::new(),
                divergence: None,
            };
            let transcriber = drive(&job.setup, &mut player);
            if let Some(divergence) = player.divergence {
                return Err(divergence);
            }
            let mut steps = player.steps;
            // An answer that came after the first failure can be a failure too.
            let Some(mut fatal) = steps.pop_if(|step| step.is_fatal()) else {
                let unrecorded =
                    failures.into_iter().chain(steps).filter(|step| !recorded.contains(&step.after));
                return Ok(Self { transcriber, unrecorded: unrecorded.collect() });
            };
            withheld.insert(fatal.after);
            fatal.notes.retain(fails_by_a_call);
            failures.push(fatal);
        }
    }

    pub fn has_ended(&self) -> bool {
        self.transcriber.ended.is_some()
    }

    pub fn pending(&self) -> impl Iterator<Item = &Call> {
        self.transcriber.pending.values().map(|call| &**call)
    }

    pub fn into_session(self, job: Job, mut recorder: Recorder) -> Session {
        recorder.tell(Update::Began(&job.header));
        for step in self.unrecorded {
            recorder.add_step(&job, step.at, step.after, step.notes);
        }
        Session { job, recorder, transcriber: self.transcriber }
    }
}

/// Feeds a journal's outcomes, up to its end or to the first call that fails the run.
struct JournalPlayer<'a> {
    entries: std::slice::Iter<'a, Entry>,
    /// The numbers of the inputs to pass over.
    withheld: &'a HashSet<usize>,
    inputs: usize,
    /// The calls whose answers were another run's.
    reused: HashSet<&'a str>,
    steps: Vec<ReplayedStep>,
    divergence: Option<Divergence>,
}

impl OutcomeSource for JournalPlayer<'_> {
    fn next(&mut self, engine: &Transcriber) -> Option<Input> {
        if self.steps.last().is_some_and(ReplayedStep::is_fatal) {
            return None;
        }
        for entry in self.entries.by_ref() {
            if let Entry::Started(started) = entry {
                let asked = engine.pending.get(&started.call).map(|call| Sent::from(&call.request));
                if !asked.is_some_and(|asked| asked.reads_as(&started.sent)) {
                    self.divergence = Some(Divergence { call: started.call.clone() });
                    return None;
                }
                if started.reused.is_some() {
                    self.reused.insert(&started.call);
                } else {
                    self.reused.remove(started.call.as_str());
                }
            } else if let Some(input) = Input::recorded(entry, |call| self.reused.contains(call)) {
                self.inputs += 1;
                if !self.withheld.contains(&self.inputs) {
                    return Some(input);
                }
            }
        }
        None
    }

    fn take(&mut self, at: u64, notes: Vec<Note>) {
        self.steps.push(ReplayedStep { at, after: self.inputs, notes });
    }
}
