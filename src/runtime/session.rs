//! An engine with its recorder.

use std::sync::Arc;

use super::halt::Halt;
use super::job::Job;
use super::recorder::Recorder;
use crate::engine::{Call, Failure, Outcome};
use crate::record::RunRecord;
use crate::record::entry::{Entry, State};
use crate::record::transcriber::Transcriber;
use crate::template::citations;
use crate::text::is_git_patch;

pub struct Session {
    pub job: Job,
    pub recorder: Recorder,
    pub(super) transcriber: Transcriber,
}

impl Session {
    pub fn begin(job: Job, mut recorder: Recorder) -> Self {
        recorder.begin(&job);
        let (transcriber, notes) = Transcriber::begin(&job.setup);
        recorder.add_step(&job, 0, 0, notes);
        Self { job, recorder, transcriber }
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
        self.recorder.is_full || self.transcriber.ended.is_some()
    }

    pub fn is_full(&self) -> bool {
        self.recorder.is_full
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.transcriber.failure()
    }

    /// Records an outcome, so that it can be on disk before [`Session::feed`] uses it.
    pub fn receive(&mut self, call: &Call, at: u64, outcome: &Outcome) {
        self.recorder.add(Entry::input(call.id.as_str(), at, outcome));
    }

    pub fn feed(&mut self, call: &Call, at: u64, outcome: Outcome) {
        let notes = self.transcriber.feed(call.id.as_str(), at, outcome);
        self.recorder.add_step(&self.job, at, self.record().inputs, notes);
    }

    /// Closes this attempt. `halt` is why the driver stopped, if the engine did not end by itself.
    pub fn end(&mut self, at: u64, halt: Option<Halt>) {
        let is_interrupted = halt.as_ref().is_some_and(|halt| halt.state == State::Interrupted);
        let halt = match (&self.record().conclusion, self.failure()) {
            (Some(conclusion), _) => {
                // The paths in a patch are no citations.
                let prose = if is_git_patch(&conclusion.output) { "" } else { &conclusion.output };
                let missing = citations::missing(prose, &*self.job.paths).into_iter();
                let paths = missing.map(|missing| (missing.path, missing.near)).collect();
                self.recorder.add_paths(&self.job);
                self.recorder.add(Entry::Missing { paths });
                None
            }
            _ if self.recorder.is_full => Some(Halt::too_large()),
            (_, Some(failure)) if !is_interrupted => {
                Some(Halt::failed(format!("in {}, {}", failure.place(), failure.reason)))
            }
            _ => halt.or(Some(Halt::failed("the run stopped".into()))),
        };
        let (state, reason) = halt.map_or((State::Finished, None), |halt| (halt.state, Some(halt.reason)));
        self.recorder.add(Entry::Ended { at, state, reason });
    }
}
