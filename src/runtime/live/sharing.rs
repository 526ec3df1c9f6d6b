//! This run's part in the calls that it shares with the runs beside it.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::json;

use super::Driver;
use crate::engine::Call;
use crate::record::entry::Started;
use crate::runtime::reuse::is_reusable;
use crate::runtime::shared_calls::{Part, SharedAnswer, SharedKey};

#[derive(Default)]
pub(super) struct Sharing {
    /// By call id.
    keys: HashMap<String, SharedKey>,
    /// How often each request has been made.
    counts: HashMap<String, usize>,
    /// By the id of a call that is under way.
    pub parts: HashMap<String, Part>,
}

impl Driver<'_> {
    /// It comes before any is answered from an earlier run, so that two equal requests never get one answer.
    pub(super) fn count_requests(&mut self, waiting: &[Arc<Call>]) {
        if self.known.beside.is_none() {
            return;
        }
        for call in waiting.iter().filter(|call| call.kind().costs_money()) {
            if self.sharing.keys.contains_key(call.id.as_str()) {
                continue;
            }
            let Started { sent, answerer, files, .. } = self.started(call);
            if answerer.as_ref().is_some_and(|answerer| !answerer.may_write) {
                let request = json!([sent, answerer, files]).to_string();
                let count = self.sharing.counts.entry(request.clone()).or_default();
                *count += 1;
                self.sharing.keys.insert(call.id.to_string(), (request, *count));
            }
        }
    }

    /// True if another run is making this call, so that this one only waits.
    pub(super) fn follow(&mut self, call: &Call) -> bool {
        let id = call.id.to_string();
        let Some((calls, key)) = self.known.beside.as_ref().zip(self.sharing.keys.get(&id)) else {
            return false;
        };
        let part = calls.join(key.clone());
        let is_following = matches!(part, Part::Follow(_));
        if let Part::Follow(answer) = &part {
            let mut answer = answer.clone();
            let waiting = async move {
                drop(answer.wait_for(Option::is_some).await);
                None
            };
            self.running.insert(id.clone(), self.tasks.spawn(waiting));
        }
        self.sharing.parts.insert(id, part);
        is_following
    }

    /// False if this call followed no other. If the other had no answer, the call is started again.
    pub(super) async fn take_the_shared_answer(&mut self, call: &Call) -> bool {
        let Some(Part::Follow(answer)) = self.sharing.parts.remove(call.id.as_str()) else { return false };
        let answer = answer.borrow().clone();
        if let Some(SharedAnswer { outcome, took }) = answer {
            match self.session.recorder.start(Started { reused: Some(took), ..self.started(call) }) {
                Ok(()) => self.deliver(call, outcome.to_outcome(true)).await,
                Err(halt) => drop(self.halt.get_or_insert(halt)),
            }
        }
        true
    }

    pub(super) fn hand_on_the_answer(&mut self, id: &str) {
        let Some(Part::Lead(followers)) = self.sharing.parts.remove(id) else { return };
        let Some(call) = self.session.record().latest(id).filter(|call| is_reusable(call)) else { return };
        followers
            .send_replace(call.outcome.clone().map(|outcome| SharedAnswer { outcome, took: call.took() }));
    }
}
