//! How a run ends: with a result, or with a failure.

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use super::{CallId, Cause, RunTimes};
use crate::template::Fault;

#[derive(Clone, Debug)]
pub struct Ending {
    pub outcome: String,
    pub output: String,
    pub exit: u8,
    pub summary: Option<String>,
    pub results: Map<String, Json>,
    pub times: RunTimes,
    pub agent_calls: u64,
    pub judge_calls: u64,
    pub dropped: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub stage: String,
    /// The item of an `each` that it was working on.
    pub item: Option<Arc<str>>,
    pub reason: String,
    pub kind: FailureKind,
    pub(super) commands_before: usize,
}

#[derive(Clone, Debug)]
pub enum FailureKind {
    /// `resume` makes this call again.
    Call(Box<CallId>, Cause),
    /// The stage cannot do its work with the answers that it has.
    Stage,
    /// As `Stage`, but because of what the workflow demands here.
    Unmet(Box<Fault>),
    /// A mistake in the workflow, which is not for `catch` to route around.
    Mistake(Box<Fault>),
    /// The run is past one of the product's limits.
    Limit,
}

impl Failure {
    /// Such as "the stage `look` (12 of 38: src/api.py)".
    pub fn place(&self) -> String {
        let item = self.item.as_ref().map(|item| format!(" ({item})")).unwrap_or_default();
        format!("the stage `{}`{item}", self.stage)
    }

    pub fn is_catchable(&self) -> bool {
        matches!(self.kind, FailureKind::Call(..) | FailureKind::Stage | FailureKind::Unmet(_))
    }

    /// The call to make again on `resume`. Without one, the workflow would only fail the same way.
    pub fn call(&self) -> Option<&CallId> {
        if let FailureKind::Call(call, _) = &self.kind { Some(call) } else { None }
    }
}
