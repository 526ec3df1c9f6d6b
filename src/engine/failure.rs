//! Why a stage, or the whole run, has no result.

use std::sync::Arc;

use super::{CallId, Cause, Note};
use crate::template::Fault;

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

impl From<Failure> for Note {
    fn from(failure: Failure) -> Self {
        Self::Failed {
            call: failure.call().map(CallId::to_string),
            stage: failure.stage,
            reason: failure.reason,
        }
    }
}
