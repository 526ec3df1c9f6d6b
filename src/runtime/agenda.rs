//! A virtual clock's list of the outcomes that are still to come.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::driver::Input;
use crate::engine::{Call, Outcome};
use crate::record::transcriber::Transcriber;

/// An outcome, and how many seconds after its call it comes.
pub struct Delayed {
    pub after: f64,
    pub outcome: Outcome,
}

#[derive(Default)]
pub struct Agenda {
    /// By time, and then in the order in which they were added.
    due: BTreeMap<(u64, usize), Input>,
    /// The ids of all the calls that were ever added.
    scheduled: HashSet<String>,
}

impl Delayed {
    pub fn at_once(outcome: Outcome) -> Self {
        Self { after: 0.0, outcome }
    }

    pub fn timer(ms: u64) -> Self {
        Self { after: ms as f64 / 1000.0, outcome: Outcome::Elapsed }
    }
}

impl Agenda {
    /// The calls that the engine has started since it was last asked.
    pub fn unscheduled(&self, engine: &Transcriber) -> Vec<Arc<Call>> {
        engine.pending.values().filter(|call| !self.scheduled.contains(call.id.as_str())).cloned().collect()
    }

    pub fn add(&mut self, now: u64, call: &Call, Delayed { after, outcome }: Delayed) {
        let at = now + (after * 1000.0).round() as u64;
        self.scheduled.insert(call.id.to_string());
        self.due.insert((at, self.scheduled.len()), Input { at, call: call.id.to_string(), outcome });
    }

    /// The next outcome that the engine still waits for.
    pub fn pop(&mut self, engine: &Transcriber) -> Option<Input> {
        loop {
            let (_, input) = self.due.pop_first()?;
            if engine.pending.contains_key(&input.call) {
                return Some(input);
            }
        }
    }
}
