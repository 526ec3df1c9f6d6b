//! The least and the most that something costs.

use serde::Serialize;

/// Stands for a maximum that could not be bounded.
pub const UNBOUNDED: u64 = u64::MAX;

/// The least and the most of something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Bounds {
    /// It is never less.
    pub min: u64,
    /// It is never more. `u64::MAX` if no bound is known.
    #[serde(serialize_with = "null_if_unbounded")]
    pub max: u64,
}

fn null_if_unbounded<S: serde::Serializer>(max: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    Some(*max).filter(|max| *max != UNBOUNDED).serialize(serializer)
}

impl Bounds {
    pub(crate) const fn new(min: u64, max: u64) -> Self {
        Self { min, max }
    }

    pub(crate) fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self::new(change(self.min), change(self.max))
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self::new(self.min.saturating_add(other.min), self.max.saturating_add(other.max))
    }
}

impl std::fmt::Display for Bounds {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.min, self.max) {
            (min, UNBOUNDED) => write!(f, "{min} or more"),
            (min, max) if min == max => write!(f, "{min}"),
            (min, max) => write!(f, "{min} to {max}"),
        }
    }
}

/// What a run can cost, however its gates go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CostRange {
    /// Without repairs.
    pub agent_calls: Bounds,
    /// Verdicts.
    pub judge_calls: Bounds,
    /// Agent calls that must wait for one another.
    pub rounds: Bounds,
    /// Further agent calls, for answers that fail their checks.
    pub repairs: Bounds,
}

impl CostRange {
    fn with(self, other: Self, combine: impl Fn(Bounds, Bounds) -> Bounds) -> Self {
        Self {
            agent_calls: combine(self.agent_calls, other.agent_calls),
            judge_calls: combine(self.judge_calls, other.judge_calls),
            rounds: combine(self.rounds, other.rounds),
            repairs: combine(self.repairs, other.repairs),
        }
    }

    pub(crate) fn then(self, next: Self) -> Self {
        self.with(next, Bounds::plus)
    }

    pub(crate) fn or(self, other: Self) -> Self {
        self.with(other, |a, b| Bounds::new(a.min.min(b.min), a.max.max(b.max)))
    }

    pub(crate) fn beside(self, other: Self) -> Self {
        let rounds =
            Bounds::new(self.rounds.min.max(other.rounds.min), self.rounds.max.max(other.rounds.max));
        Self { rounds, ..self.then(other) }
    }

    pub(crate) fn times(self, count: Bounds) -> Self {
        self.with(self, |once, _| {
            Bounds::new(once.min.saturating_mul(count.min), once.max.saturating_mul(count.max))
        })
    }

    /// What `--max-calls` counts.
    pub(crate) fn most_calls(&self) -> u64 {
        self.agent_calls.plus(self.repairs).max
    }
}
