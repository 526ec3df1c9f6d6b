//! What earlier runs can answer for a new one.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;

use super::job::Answerers;
use super::view_keeper::Files;
use crate::engine::{Call, CallKind};
use crate::record::entry::{Answerer, Received, Sent};
use crate::record::{CallRecord, RunRecord};
use crate::repository::{Changes, Fingerprint};

#[derive(Clone, Default)]
pub struct Reuse {
    /// The run that is repeated, and then those that it repeated.
    pub(super) runs: Arc<[RunRecord]>,
    /// By [`Sent::key`], in the order in which they came.
    answers: HashMap<String, Vec<Earlier>>,
    /// Requests that were made and never answered, such as a straggler's.
    unanswered: HashSet<String>,
    /// Stages to repeat even if unchanged.
    repeat: Vec<String>,
    /// The runs' own sources and outputs.
    aside: BTreeSet<String>,
    pub allow_stale: bool,
    /// Those who are no longer what they were, by their labels.
    pub changed_answerers: IndexSet<String>,
    /// By call id, since hashing a long conversation takes time.
    keys: HashMap<String, String>,
    /// By an earlier fingerprint's id and the current one's.
    changes: HashMap<(String, String), Arc<Changes>>,
}

/// A call of an earlier run.
#[derive(Clone, Copy)]
pub struct Earlier {
    pub(super) run: usize,
    call: usize,
}

pub struct Reusable {
    pub call: Arc<Call>,
    pub earlier: Earlier,
    /// How the files have changed since the answer was made.
    pub changes: Arc<Changes>,
}

/// Format 1 recorded only the name.
fn is_same(then: &Answerer, now: &Answerer) -> bool {
    then.name == now.name && (then.resolved.is_none() || then.resolved == now.resolved)
}

/// Programs and files are looked at again, and failures tried again.
pub(super) fn is_reusable(call: &CallRecord) -> bool {
    let may_have_written = call.started.answerer.as_ref().is_some_and(|answerer| answerer.may_write);
    let has_lasting_outcome = match &call.outcome {
        Some(answer @ Received::Answer { text, .. }) => !text.trim().is_empty() || answer.patch().is_some(),
        Some(
            Received::Verdict { .. } | Received::Decision { .. } | Received::Elapsed | Received::Lost { .. },
        ) => true,
        _ => false,
    };
    has_lasting_outcome && !call.is_fatal && !may_have_written
}

fn is_a_finished_program(call: &CallRecord) -> bool {
    call.started.sent.is_unconfined_exec() && matches!(call.outcome, Some(Received::Exit { .. }))
}

fn key(sent: &Sent, call: &str) -> String {
    if sent.kind() == CallKind::Timer { format!("{call} {}", sent.key()) } else { sent.key() }
}

impl Reuse {
    /// Of `runs`, the first that made a request answers it. With `replays_programs`, that holds for the programs
    /// that ran in the real repository too.
    pub fn new(
        runs: Vec<RunRecord>,
        answerers: &Answerers,
        repeat: Vec<String>,
        aside: &BTreeSet<String>,
        replays_programs: bool,
    ) -> Self {
        let aside = runs.iter().flat_map(|run| &run.own_paths).chain(aside).cloned().collect();
        let mut reuse = Self { repeat, aside, ..Self::default() };
        for (generation, run) in runs.iter().enumerate() {
            let mut answers = HashMap::<_, Vec<_>>::new();
            for (place, call) in run.calls.iter().enumerate() {
                let now = match &call.started.sent {
                    Sent::Ask { agent, .. } => answerers.agents.get(agent),
                    Sent::Judge { server, .. } => answerers.judge(server.as_deref()),
                    _ => None,
                };
                let key = key(&call.started.sent, call.id());
                match call.started.answerer.as_ref().zip(now) {
                    Some((then, now)) if !is_same(then, now) => {
                        reuse.changed_answerers.extend((generation == 0).then(|| call.who.clone()));
                    }
                    Some((_, now)) if now.may_write => {}
                    _ if call.outcome.is_none() => drop(reuse.unanswered.insert(key)),
                    _ if is_reusable(call) || (replays_programs && is_a_finished_program(call)) => {
                        answers.entry(key).or_default().push(Earlier { run: generation, call: place });
                    }
                    _ => {}
                }
            }
            answers.extend(reuse.answers);
            reuse.answers = answers;
        }
        Self { runs: runs.into(), ..reuse }
    }

    /// Takes away what an earlier attempt at this run has reused.
    pub fn use_up(&mut self, so_far: &RunRecord) {
        for call in so_far.calls.iter().filter(|call| call.started.reused.is_some() && call.outcome.is_some())
        {
            self.take(&key(&call.started.sent, call.id()), call.id());
        }
    }

    pub fn call(&self, earlier: Earlier) -> &CallRecord {
        &self.runs[earlier.run].calls[earlier.call]
    }

    /// The id and fingerprint of the view that an answer was made on.
    pub fn made_on(&self, earlier: Earlier) -> Option<(&str, impl FnOnce() -> Option<Fingerprint>)> {
        let id = self.call(earlier).started.files.as_deref()?;
        Some((id, move || self.runs[earlier.run].fingerprints.get(id)))
    }

    fn position(&self, key: &str, call: &str) -> Option<usize> {
        let answers = self.answers.get(key).filter(|answers| !answers.is_empty())?;
        Some(answers.iter().position(|earlier| self.call(*earlier).id() == call).unwrap_or(0))
    }

    fn peek(&self, call: &Call) -> Option<Earlier> {
        let key = self.keys.get(call.id.as_str())?;
        Some(self.answers.get(key)?[self.position(key, call.id.as_str())?])
    }

    fn take(&mut self, key: &str, call: &str) -> Option<Earlier> {
        let position = self.position(key, call)?;
        Some(self.answers.get_mut(key)?.remove(position))
    }

    fn changes_since(&mut self, earlier: Earlier, now: Option<&Files>) -> Arc<Changes> {
        let Some((then, now)) = self.call(earlier).started.files.clone().zip(now) else {
            return Arc::default();
        };
        let compare = || match self.runs[earlier.run].fingerprints.get(&then).filter(|_| then != now.id) {
            Some(fingerprint) => now.fingerprint.changes_since(&fingerprint, &self.aside).into(),
            None => Arc::default(),
        };
        self.changes.entry((then.clone(), now.id.clone())).or_insert_with(compare).clone()
    }

    /// A grace ends at once only for stragglers that were asked just the same, and left behind, before.
    fn would_cut_short(&self, timer: &Call, waiting: &[Arc<Call>], in_flight: &[Arc<Call>]) -> bool {
        let is_as_before =
            |call: &Call| self.unanswered.contains(&self.keys[call.id.as_str()]) || self.peek(call).is_some();
        in_flight.iter().any(|call| call.is_timed_by(timer))
            || waiting.iter().any(|call| call.is_timed_by(timer) && !is_as_before(call))
    }

    /// The waiting call that was answered first before. Keeping that order keeps the winners and the dropped
    /// agents. `in_flight` are the calls that this run has paid for already.
    pub fn next(
        &mut self,
        waiting: &[Arc<Call>],
        in_flight: &[Arc<Call>],
        now: Option<&Files>,
    ) -> Option<Reusable> {
        if self.answers.is_empty() {
            return None;
        }
        for call in waiting {
            self.keys
                .entry(call.id.to_string())
                .or_insert_with(|| key(&Sent::from(&call.request), call.id.as_str()));
        }
        loop {
            let is_repeated = |call: &Call| self.repeat.iter().any(|stage| call.is_within(stage));
            let must_wait = |call: &Call| {
                call.kind() == CallKind::Timer && self.would_cut_short(call, waiting, in_flight)
            };
            let candidates = waiting.iter().filter(|call| !is_repeated(call) && !must_wait(call));
            let candidates = candidates.filter_map(|call| Some((call, self.peek(call)?)));
            let (call, earlier) =
                candidates.min_by_key(|(_, earlier)| (earlier.run, self.call(*earlier).input))?;
            self.take(&self.keys[call.id.as_str()].clone(), call.id.as_str());
            let changes = self.changes_since(earlier, now);
            // A person approved of the files as they were, and no flag speaks for them.
            if changes.altered.is_empty() || (self.allow_stale && call.kind() != CallKind::Human) {
                return Some(Reusable { call: call.clone(), earlier, changes });
            }
        }
    }
}
