//! A virtual clock's list of the outcomes that are still to come.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::{Call, Outcome};

/// An outcome, and how many seconds after its call it comes.
pub struct Delayed {
    pub after: f64,
    pub outcome: Outcome,
}

pub struct Due {
    pub at: u64,
    pub call: Arc<Call>,
    pub outcome: Outcome,
}

#[derive(Default)]
pub struct Agenda {
    /// By time, and then in the order in which they were added.
    due: BTreeMap<(u64, usize), Due>,
    added: usize,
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
    pub fn add(&mut self, now: u64, call: Arc<Call>, Delayed { after, outcome }: Delayed) {
        let at = now + (after * 1000.0).round() as u64;
        self.added += 1;
        self.due.insert((at, self.added), Due { at, call, outcome });
    }

    pub fn pop(&mut self) -> Option<Due> {
        self.due.pop_first().map(|(_, due)| due)
    }
}
