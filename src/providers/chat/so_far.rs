//! What one call has gathered in its rounds of tools.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::conversation::is_of_a_turn;
use super::cut::Count;
use super::wire::WireKind;
use crate::engine::Usage;
use crate::providers::messages::Messages;

/// Each round sends the whole conversation again, so these bound what a call costs.
const MOST_ROUNDS: usize = 30;
const MOST_BYTES_READ: usize = 300_000;
/// A call that writes gets this many times as much of each.
const ROOM_TO_WRITE: usize = 4;
const DROPPED: &str = "[This result was dropped to make room.]";

/// One round, as the journal keeps it.
#[derive(Serialize, Deserialize)]
pub struct Round {
    /// From 1. A call that starts afresh begins again at 1.
    pub number: usize,
    /// What the model said before it called.
    pub said: String,
    /// Its turn, and the results.
    pub steps: Vec<Json>,
    pub bytes_read: usize,
}

#[derive(Default)]
pub struct SoFar {
    pub steps: Vec<Json>,
    /// Where the last round begins among them.
    pub last_round: usize,
    pub said: Messages,
    /// None until a request of this call has been answered.
    pub usage: Option<Usage>,
    pub count: Option<Count>,
    pub rounds: usize,
    pub bytes_read: usize,
    pub writes: bool,
    /// The changes that were last kept with a round.
    pub patch: Option<String>,
    pub is_out_of_room: bool,
    /// How often it has been told that it has read enough.
    pub reminders: usize,
}

impl SoFar {
    pub fn add(&mut self, round: Round) {
        self.rounds += 1;
        self.bytes_read = self.bytes_read.saturating_add(round.bytes_read);
        self.said.current = round.said;
        self.said.close();
        self.last_round = self.steps.len();
        self.steps.extend(round.steps.into_iter().filter(is_of_a_turn));
    }

    /// `more` is what the round that is under way has read.
    pub fn has_read_enough(&self, more: usize) -> bool {
        let room = if self.writes { ROOM_TO_WRITE } else { 1 };
        self.is_out_of_room
            || self.rounds >= room * MOST_ROUNDS
            || self.bytes_read.saturating_add(more) >= room * MOST_BYTES_READ
    }

    /// Its rounds are an earlier attempt's, and no server has taken them yet.
    pub fn is_only_restored(&self) -> bool {
        self.rounds > 0 && self.usage.is_none()
    }

    /// Drops the older half of the tools' results. False if none is left to drop.
    ///
    /// Signed thinking is bound to all that precedes it, so on a vendor's own wire only the last round's can go.
    pub fn make_room(&mut self, kind: WireKind) -> bool {
        let steps = &mut self.steps[if kind.is_chat() { 0 } else { self.last_round }..];
        let results = steps.iter_mut().flat_map(|step| kind.wire().results_in(step));
        let results: Vec<_> = results.filter(|result| **result != DROPPED).collect();
        let count = results.len().div_ceil(2);
        for result in results.into_iter().take(count) {
            *result = DROPPED.into();
        }
        count > 0
    }
}
