//! How long stragglers get when the other answers were replayed or reused.

use super::session::Session;
use crate::engine::Call;
use crate::record::CallRecord;
use crate::record::entry::Received;

/// Such answers come at once. A call that starts beside them still gets the time that they took, as it would
/// have if all had started together, and then the grace. In milliseconds.
pub fn head_start(timer: &Call, session: &Session, now: u64, is_running: impl Fn(&str) -> bool) -> u64 {
    let record = session.record();
    let visit = timer.id.visit.to_string();
    let is_answer = |call: &&CallRecord| {
        call.started.visit == visit && matches!(call.outcome, Some(Received::Answer { .. }))
    };
    let slowest = record.calls.iter().filter(is_answer).map(CallRecord::took).max();
    let running_for = |id: &str| {
        record.latest(id).filter(|_| is_running(id)).map_or(0, |call| now.saturating_sub(call.started.at))
    };
    // An agent that is mending its answer has had its time already.
    let is_straggler =
        |call: &Call| call.is_timed_by(timer) && !(call.id.is_repair && is_running(call.id.as_str()));
    let youngest =
        session.pending().filter(|call| is_straggler(call)).map(|call| running_for(call.id.as_str())).min();
    slowest.zip(youngest).map_or(0, |(slowest, youngest)| slowest.saturating_sub(youngest).min(1_000_000_000))
}
