//! What a run would be, before it is made.

use indexmap::IndexMap;
use serde_json::Value as Json;

use crate::authoring::explain;
use crate::workflow::forecast::CostRange;

/// What [`Planner::explain`](crate::Planner::explain) finds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The workflow's own words on what it does.
    pub description: String,
    /// The names of its stages, without those of the workflows that it calls.
    pub stages: Vec<String>,
    /// The value that each param would have. A required one that is not set has none.
    pub params: IndexMap<String, Option<Json>>,
    /// The least and the most that the run can cost.
    pub cost: CostRange,
    /// Whether it may run programs, which takes [`Planner::allow_exec`](crate::Planner::allow_exec).
    pub runs_programs: bool,
}

impl Explanation {
    pub(super) fn of(found: explain::Explanation) -> Self {
        Self {
            description: found.description,
            stages: found.graph.stages.into_iter().map(|stage| stage.name).collect(),
            params: found.params.into_iter().map(|param| (param.name, param.value)).collect(),
            cost: found.forecast.cost,
            runs_programs: found.forecast.execs,
        }
    }
}
