//! The least and the most that something costs.

use serde::Serialize;

/// Stands for a maximum that could not be bounded.
pub const UNBOUNDED: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Bounds {
    pub min: u64,
    #[serde(serialize_with = "null_if_unbounded")]
    pub max: u64,
}

fn null_if_unbounded<S: serde::Serializer>(max: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    Some(*max).filter(|max| *max != UNBOUNDED).serialize(serializer)
}

impl Bounds {
    pub const fn new(min: u64, max: u64) -> Self {
        Self { min, max }
    }

    pub fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self::new(change(self.min), change(self.max))
    }

    pub fn plus(self, other: Self) -> Self {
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CostRange {
    /// Without repairs.
    pub agent_calls: Bounds,
    pub judge_calls: Bounds,
    /// Agent calls that must wait for one another.
    pub rounds: Bounds,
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

    pub fn then(self, next: Self) -> Self {
        self.with(next, Bounds::plus)
    }

    pub fn or(self, other: Self) -> Self {
        self.with(other, |a, b| Bounds::new(a.min.min(b.min), a.max.max(b.max)))
    }

    pub fn beside(self, other: Self) -> Self {
        let rounds =
            Bounds::new(self.rounds.min.max(other.rounds.min), self.rounds.max.max(other.rounds.max));
        Self { rounds, ..self.then(other) }
    }

    pub fn times(self, count: Bounds) -> Self {
        self.with(self, |once, _| {
            Bounds::new(once.min.saturating_mul(count.min), once.max.saturating_mul(count.max))
        })
    }

    /// What `--max-calls` counts.
    pub fn most_calls(&self) -> u64 {
        self.agent_calls.plus(self.repairs).max
    }
}
