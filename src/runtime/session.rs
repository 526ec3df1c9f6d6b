//! An engine with its recorder. Every driver goes through this.

use std::sync::Arc;

use super::job::Job;
use super::recorder::{Recorder, Watcher};
use crate::engine::{Call, Failure, Note, Outcome, RUN_TOO_LARGE};
use crate::record::entry::{Entry, Started, State};
use crate::record::transcriber::Transcriber;
use crate::record::{RunRecord, Update};
use crate::template::citations;

pub struct Session {
    pub job: Job,
    pub recorder: Recorder,
    pub(super) transcriber: Transcriber,
    /// Something was left out of the record for its size, so the run cannot go on.
    pub(super) is_full: bool,
}

/// How an attempt ended without a result.
#[derive(Clone, Debug)]
pub struct Halt {
    pub state: State,
    pub reason: String,
}

impl Halt {
    pub fn stopped(reason: String) -> Self {
        Self { state: State::Stopped, reason }
    }

    pub fn failed(reason: String) -> Self {
        Self { state: State::Failed, reason }
    }

    pub fn too_large() -> Self {
        Self::stopped(RUN_TOO_LARGE.into())
    }
}

impl Session {
    pub fn begin(job: Job, mut recorder: Recorder) -> Self {
        recorder.tell(Update::Began(&job.header));
        if recorder.has_folder() {
            recorder.add(Entry::outline(&job.setup));
        }
        let (transcriber, notes) = Transcriber::begin(&job.setup);
        let mut session = Self { job, recorder, transcriber, is_full: false };
        session.add_step(0, 0, notes);
        session
    }

    /// With no folder, and nobody watching.
    pub fn in_memory(job: Job) -> Self {
        let unwatched: Watcher = Box::new(|_, _| {});
        Self::begin(job.clone(), Recorder::new((*job.header).clone(), false, unwatched))
    }

    pub fn record(&self) -> &RunRecord {
        &self.recorder.record
    }

    /// The calls that the engine waits for; after a failure, those left in flight.
    pub fn pending(&self) -> impl Iterator<Item = &Arc<Call>> {
        self.transcriber.pending.values()
    }

    pub fn pending_call(&self, id: &str) -> Option<&Arc<Call>> {
        self.transcriber.pending.get(id)
    }

    pub fn has_ended(&self) -> bool {
        self.is_full || self.transcriber.ended.is_some()
    }

    pub fn is_full(&self) -> bool {
        self.is_full
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.transcriber.failure()
    }

    /// Records that a call is about to be made.
    pub fn start(&mut self, started: Started) -> Result<(), Halt> {
        self.is_full |= !self.recorder.try_add(Entry::Started(started));
        if self.is_full { Err(Halt::too_large()) } else { Ok(()) }
    }

    /// Records an outcome, so that it can be on disk before [`Session::feed`] uses it.
    pub fn receive(&mut self, call: &Call, at: u64, outcome: &Outcome) {
        self.recorder.add(Entry::input(call.id.as_str(), at, outcome));
    }

    pub fn feed(&mut self, call: &Call, at: u64, outcome: Outcome) {
        let notes = self.transcriber.feed(call.id.as_str(), at, outcome);
        self.add_step(at, self.record().inputs, notes);
    }

    pub(super) fn add_step(&mut self, at: u64, after: usize, notes: Vec<Note>) {
        self.add_paths();
        if !notes.is_empty() && !self.is_full {
            self.is_full = !self.recorder.try_add(Entry::Step { at, after, notes });
        }
    }

    fn add_paths(&mut self) {
        if let Some(paths) = self.job.paths.news() {
            self.recorder.add(paths);
        }
    }

    /// Closes this attempt. `halt` is why the driver stopped, if the engine did not end by itself.
    pub fn end(&mut self, at: u64, halt: Option<Halt>) {
        let is_interrupted = halt.as_ref().is_some_and(|halt| halt.state == State::Interrupted);
        let halt = match (&self.record().conclusion, self.failure()) {
            (Some(conclusion), _) => {
                let missing = citations::missing(&conclusion.output, &*self.job.paths).into_iter();
                let paths = missing.map(|missing| (missing.path, missing.near)).collect();
                self.add_paths();
                self.recorder.add(Entry::Missing { paths });
                None
            }
            _ if self.is_full => Some(Halt::too_large()),
            (_, Some(failure)) if !is_interrupted => {
                Some(Halt::failed(format!("in {}, {}", failure.place(), failure.reason)))
            }
            _ => halt.or(Some(Halt::failed("the run stopped".into()))),
        };
        let (state, reason) = halt.map_or((State::Finished, None), |halt| (halt.state, Some(halt.reason)));
        self.recorder.add(Entry::Ended { at, state, reason });
    }
}
