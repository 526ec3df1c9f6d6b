//! One of two series of tries that are played side by side. Each has its own dice, so their speed changes nothing.

use std::time::Instant;

use fastrand::Rng;

use super::choices::{Chooser, Decks, Picks};
use super::play::{End, Player, Try};

/// A turn has a try for each of these shares of choices that are drawn anew.
const RATES: [f64; 3] = [1.0, 0.7, 0.3];

pub struct Lane {
    rng: Rng,
    decks: Decks,
}

impl Lane {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), decks: Decks::new() }
    }

    /// One turn, whose tries each cross two of the `promising` ones.
    pub fn play(&mut self, player: &Player, promising: &[Picks], deadline: Instant) -> Vec<Try> {
        let mut tries = Vec::new();
        for rate in RATES {
            let parents = [(); 2].map(|()| &promising[self.rng.usize(..promising.len())]);
            let given = parents.into_iter().flat_map(Picks::clone).collect();
            let chooser = Chooser::varying(given, rate, self.rng.u64(..), std::mem::take(&mut self.decks));
            let played = tries.push_mut(player.play(chooser));
            self.decks = std::mem::take(&mut played.chooser.decks);
            // Only a fault's is ever shown, and a long workflow's takes megabytes.
            if !matches!(played.end, End::Fault(_)) {
                played.scenario = Default::default();
            }
            if played.is_dear() || Instant::now() > deadline {
                break;
            }
        }
        tries
    }
}
