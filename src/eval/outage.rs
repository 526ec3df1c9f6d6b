//! Telling a provider's or the machine's failure, which says nothing of a variant, from a bad answer.

use crate::engine::{CallKind, Cause, Note};
use crate::record::entry::{Received, State};
use crate::record::{CallRecord, RunRecord};

/// Why this run is no measure of its variant, if it is none. That holds even if it finished without the agent.
pub fn of(record: &RunRecord) -> Option<String> {
    // A script's failure is meant, and would only come again.
    if record.header.options.scripted {
        return None;
    }
    let of_a_call =
        record.calls.iter().find_map(|call| Some(format!("{} failed: {}", call.who, of_call(call)?)));
    let has_failed_by_itself = record.notes().any(|note| matches!(note, Note::Failed { .. }));
    let was_halted = record.state == Some(State::Failed) && !has_failed_by_itself;
    of_a_call.or_else(|| record.reason.clone().filter(|_| was_halted))
}

fn of_call(call: &CallRecord) -> Option<&str> {
    // A workflow catches what a patch does to the tests. What it does not catch is the machine's doing.
    let stopped_the_tests =
        call.is_fatal && call.kind() == CallKind::Exec && call.started.sent.starts_on().is_some();
    if stopped_the_tests {
        return Some(call.outcome.as_ref()?.reason().unwrap_or("the test command did not start"));
    }
    match call.outcome.as_ref().filter(|_| call.kind().costs_money())? {
        Received::Answer { .. } if call.is_verdict && call.is_fatal => Some("it gave no usable verdict"),
        Received::Failed { reason, .. } if call.is_verdict => Some(reason),
        // A stage's own time limit is a part of the variant.
        Received::Failed { cause: Cause::BadAnswer | Cause::StageTimeout, .. } => None,
        Received::Failed { reason, .. } => Some(reason),
        Received::Verdict { .. } if call.is_fatal => Some("its verdict does not fit the questions"),
        _ => None,
    }
}
