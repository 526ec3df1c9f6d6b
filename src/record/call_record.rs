//! One call, as a record has it.

use std::sync::Arc;

use serde_json::Value as Json;

use super::entry::{Received, Started};
use super::spending::Charge;
use crate::engine::CallKind;

/// One making of a call.
pub struct CallRecord {
    pub started: Started,
    /// A label for whoever answers.
    pub who: String,
    /// None while it runs, and if the run was killed under it.
    pub ended: Option<u64>,
    /// None if it was stopped.
    pub outcome: Option<Received>,
    /// Its outcome's number among the engine's inputs.
    pub input: usize,
    /// How many inputs the engine had had when it started. The last of them led to it.
    pub follows: usize,
    /// It failed the run, and a resume makes the call again.
    pub is_fatal: bool,
    /// How often the run had been resumed when it started.
    pub resumes_before: usize,
    /// It asks Jev or an agent for a verdict.
    pub is_verdict: bool,
    /// Those of its requests so far.
    pub charges: Vec<Charge>,
    /// Until it has an answer, what its agent kept of each round of tools.
    pub rounds: Vec<Arc<Json>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallEnd {
    Answered,
    Reused,
    Failed,
    Stopped,
    /// Its conversation could not be continued.
    Restarted,
}

impl CallEnd {
    pub fn name(self) -> &'static str {
        match self {
            Self::Answered => "answered",
            Self::Reused => "reused",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::Restarted => "restarted",
        }
    }
}

impl CallRecord {
    pub fn id(&self) -> &str {
        &self.started.call
    }

    pub fn kind(&self) -> CallKind {
        self.started.sent.kind()
    }

    pub fn stage(&self) -> &str {
        self.started.stages.last().map_or("", String::as_str)
    }

    /// Whether it was made by this stage, or by a body or workflow that the stage ran.
    pub fn is_within(&self, stage: &str) -> bool {
        self.started.stages.iter().any(|name| name == stage)
    }

    pub fn end(&self) -> CallEnd {
        match &self.outcome {
            None => CallEnd::Stopped,
            Some(Received::Lost { .. }) => CallEnd::Restarted,
            Some(Received::Failed { .. }) => CallEnd::Failed,
            Some(_) if self.is_fatal => CallEnd::Failed,
            Some(_) if self.started.reused.is_some() => CallEnd::Reused,
            Some(_) => CallEnd::Answered,
        }
    }

    pub fn has_answer(&self) -> bool {
        matches!(self.end(), CallEnd::Answered | CallEnd::Reused)
    }

    /// The time that it took in this run, which is none for a reused answer.
    pub fn duration(&self) -> u64 {
        self.ended.unwrap_or(0).saturating_sub(self.started.at)
    }

    /// When it was paid for, in this run or an earlier one.
    pub fn took(&self) -> u64 {
        self.started.reused.unwrap_or(self.duration())
    }

    pub fn is_paid(&self) -> bool {
        let was_free = matches!(self.outcome, Some(Received::Lost { paid: false, .. }));
        self.kind().costs_money() && self.started.reused.is_none() && !was_free
    }

    /// Whether the rounds that it finished are good for making it again in this way.
    pub fn can_go_on_as(&self, again: &Started) -> bool {
        let Started { sent, answerer, files, .. } = &self.started;
        !self.rounds.is_empty()
            && sent.reads_as(&again.sent)
            && (answerer, files) == (&again.answerer, &again.files)
    }

    /// Timers and reads are the run's own business.
    pub(super) fn is_announced(&self) -> bool {
        !matches!(self.kind(), CallKind::Timer | CallKind::Read)
    }

    pub(super) fn may_change_files(&self) -> bool {
        self.started.sent.is_unconfined_exec()
            || self.kind() == CallKind::Human
            || self.started.answerer.as_ref().is_some_and(|answerer| answerer.may_write)
    }
}
