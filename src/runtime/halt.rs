//! Why a driver stopped before the engine had ended.

use crate::engine::RUN_TOO_LARGE;
use crate::record::entry::State;

/// How an attempt ended without a result.
#[derive(Clone, Debug)]
pub struct Halt {
    pub state: State,
    pub reason: String,
}

impl Halt {
    pub fn stopped(reason: String) -> Self {
        Self { state: State::Stopped, reason }
    }

    pub fn interrupted() -> Self {
        Self { state: State::Interrupted, reason: "the run was interrupted".into() }
    }

    pub fn failed(reason: String) -> Self {
        Self { state: State::Failed, reason }
    }

    pub fn too_large() -> Self {
        Self::stopped(RUN_TOO_LARGE.into())
    }
}
