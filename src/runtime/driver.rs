//! The one driver for every run that waits for nothing: a scenario, a rehearsal, a replay, a preview and `render`.

use crate::engine::{Note, Outcome, Setup};
use crate::record::entry::Entry;
use crate::record::transcriber::Transcriber;

/// How a call ended, and when.
pub struct Input {
    pub at: u64,
    pub call: String,
    pub outcome: Outcome,
}

impl Input {
    /// What a line of a journal fed the engine, if anything. `is_reused` says whether a call's answer was another run's.
    pub fn recorded(entry: &Entry, is_reused: impl Fn(&str) -> bool) -> Option<Self> {
        let (at, call, outcome) = match entry {
            Entry::Outcome { at, call, outcome } => (at, call, outcome.to_outcome(is_reused(call))),
            Entry::Abandoned { at, call } => (at, call, Outcome::Abandoned),
            _ => return None,
        };
        Some(Self { at: *at, call: call.clone(), outcome })
    }
}

/// Decides how each call ends, and in which order.
pub trait OutcomeSource {
    /// None ends the play, whether or not the engine has ended.
    fn next(&mut self, engine: &Transcriber) -> Option<Input>;

    /// Is given what the engine made of its start, and then of each input.
    fn take(&mut self, _at: u64, _notes: Vec<Note>) {}
}

/// Gives the engine as the source left it.
pub fn drive(setup: &Setup, source: &mut impl OutcomeSource) -> Transcriber {
    let (mut engine, notes) = Transcriber::begin(setup);
    source.take(0, notes);
    while let Some(Input { at, call, outcome }) = source.next(&engine) {
        let notes = engine.feed(&call, at, outcome);
        source.take(at, notes);
    }
    engine
}
