//! What an earlier run can answer for a new one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::job::Job;
use super::session::{Attempt, Session};
use crate::engine::{Call, Outcome, Reply, Request};

#[derive(Default)]
pub struct Reuse {
    /// By the request's hash, in the order in which they came.
    outcomes: HashMap<String, Vec<Earlier>>,
    /// Requests that were made and never answered, such as a straggler's.
    unanswered: HashSet<String>,
    /// Stages to repeat even if unchanged.
    repeat: Vec<String>,
    /// By call id, since hashing a long conversation takes time.
    hashes: HashMap<String, String>,
}

pub struct Earlier {
    call: String,
    order: (usize, usize),
    pub took: u64,
    pub outcome: Outcome,
}

impl Reuse {
    /// Of `originals`, the first that made a request answers it. `so_far` are the new run's calls, whose
    /// reused answers are used up.
    pub fn new(originals: impl Iterator<Item = Session>, repeat: Vec<String>, so_far: &[Attempt]) -> Self {
        let mut reuse = Self { repeat, ..Self::default() };
        for (generation, original) in originals.enumerate() {
            let mut outcomes = HashMap::<_, Vec<_>>::new();
            for attempt in original.attempts.into_iter().filter(|attempt| !attempt.fatal) {
                let took = attempt.took();
                let outcome = match attempt.outcome {
                    Some(Outcome::Answer(reply)) => {
                        Outcome::Answer(Arc::new(Reply { borrowed: true, ..Arc::unwrap_or_clone(reply) }))
                    }
                    Some(
                        outcome @ (Outcome::Verdict(_)
                        | Outcome::Decision { .. }
                        | Outcome::Elapsed
                        | Outcome::Lost),
                    ) => outcome,
                    None => {
                        reuse.unanswered.insert(attempt.started.hash);
                        continue;
                    }
                    // Programs and files are looked at again, and failures tried again.
                    Some(_) => continue,
                };
                let earlier =
                    Earlier { call: attempt.started.call, order: (generation, attempt.order), took, outcome };
                outcomes.entry(attempt.started.hash).or_default().push(earlier);
            }
            outcomes.extend(reuse.outcomes);
            reuse.outcomes = outcomes;
        }
        for attempt in so_far.iter().filter(|attempt| attempt.started.reused && attempt.outcome.is_some()) {
            reuse.take(&attempt.started.hash, &attempt.call);
        }
        reuse
    }

    fn position(&self, hash: &str, call: &Call) -> Option<usize> {
        let earlier = self.outcomes.get(hash).filter(|earlier| !earlier.is_empty())?;
        Some(earlier.iter().position(|earlier| earlier.call == call.id).unwrap_or(0))
    }

    fn take(&mut self, hash: &str, call: &Call) -> Option<Earlier> {
        let position = self.position(hash, call)?;
        Some(self.outcomes.get_mut(hash)?.remove(position))
    }

    /// The waiting call that the original answered first. Keeping that order keeps its winners and its
    /// dropped agents. `in_flight` are the calls that this run has paid for already.
    pub fn next(
        &mut self,
        waiting: &[Arc<Call>],
        in_flight: &[&Call],
        job: &Job,
    ) -> Option<(Arc<Call>, Earlier)> {
        if self.outcomes.is_empty() {
            return None;
        }
        for call in waiting {
            self.hashes.entry(call.id.clone()).or_insert_with(|| job.hash(call));
        }
        let repeated = |call: &Call| self.repeat.iter().any(|stage| call.is_within(stage));
        // A grace ends at once only for stragglers that were asked just the same, and left behind, before.
        let cuts_short = |timer: &Call| {
            let is_straggler = |call: &Call| call.is_timed_by(timer);
            let as_before = |call: &Call| {
                self.unanswered.contains(&self.hashes[&call.id])
                    || self.position(&self.hashes[&call.id], call).is_some()
            };
            in_flight.iter().any(|call| is_straggler(call))
                || waiting.iter().any(|call| is_straggler(call) && !as_before(call))
        };
        let must_wait = |call: &Call| matches!(call.request, Request::Timer { .. }) && cuts_short(call);
        let reusable = waiting.iter().filter(|call| !repeated(call) && !must_wait(call));
        let order = |call: &Call| {
            let hash = &self.hashes[&call.id];
            self.position(hash, call).map(|position| self.outcomes[hash][position].order)
        };
        let (_, call) =
            reusable.filter_map(|call| Some((order(call)?, call.clone()))).min_by_key(|(order, _)| *order)?;
        let earlier = self.take(&self.hashes[&call.id].clone(), &call)?;
        Some((call, earlier))
    }
}
