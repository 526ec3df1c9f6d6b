//! What a run would have cost by itself, had it reused nothing.

use std::collections::{HashMap, HashSet};

use super::entry::Received;
use super::{CallRecord, RunRecord};
use crate::engine::{CallKind, Note, Usage};
use crate::workflow::ActionKind;

/// The calls under one visit.
#[derive(Default)]
struct Work<'a> {
    /// By who answered.
    calls: HashMap<&'a str, u64>,
    inner: HashMap<&'a str, Work<'a>>,
}

impl Work<'_> {
    fn time(&self, visit: &str, side_by_side: &HashSet<&str>) -> u64 {
        let inner = self.inner.iter().map(|(step, work)| {
            let visit = if visit.is_empty() { step.to_string() } else { format!("{visit}/{step}") };
            work.time(&visit, side_by_side)
        });
        let inner = if side_by_side.contains(visit) { inner.max().unwrap_or(0) } else { inner.sum() };
        inner + self.calls.values().max().unwrap_or(&0)
    }
}

impl RunRecord {
    pub fn agent_calls_alone(&self) -> impl Iterator<Item = &CallRecord> {
        self.calls.iter().filter(|call| call.kind() == CallKind::Ask)
    }

    /// Of its agents. None unless each answer reported it.
    pub fn total_alone(&self, part: impl Fn(Usage) -> Option<f64>) -> Option<f64> {
        self.agent_calls_alone()
            .filter_map(|call| call.outcome.as_ref().and_then(Received::usage))
            .map(part)
            .sum()
    }

    /// In milliseconds. A stage's agents and a `parallel`'s branches work side by side, and all else in turn.
    pub fn time_alone(&self) -> u64 {
        let side_by_side = self.notes().filter_map(|note| match note {
            Note::Stage { visit, kind: ActionKind::Parallel, .. } => Some(visit.as_str()),
            _ => None,
        });
        let mut all = Work::default();
        for call in self.calls.iter().filter(|call| !matches!(call.kind(), CallKind::Timer | CallKind::Human))
        {
            let work = call
                .started
                .visit
                .split('/')
                .fold(&mut all, |work, step| work.inner.entry(step).or_default());
            *work.calls.entry(&call.who).or_default() += call.took();
        }
        all.time("", &side_by_side.collect())
    }
}
