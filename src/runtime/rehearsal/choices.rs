//! The choices that make up one try. Each has a plain option, so a try is known by where it departs from those.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;

/// By place, the options that were picked in place of the plain one, which is 0.
pub type Picks = BTreeMap<String, usize>;

/// What is being chosen.
#[derive(Clone, Copy)]
pub struct ChoicePoint<'a> {
    pub call: &'a str,
    pub stage: &'a str,
    /// Such as `findings[1].title`.
    pub part: &'a str,
}

/// By stage, part and number of options, those that have not come up lately. Dice would leave some out.
pub type Decks = HashMap<(String, usize), Vec<usize>>;

pub struct Chooser {
    pub decks: Decks,
    given: Picks,
    rng: Rng,
    /// The share of the choices that are drawn anew.
    rate: f64,
    /// Where all of a stage's agents answer alike: by stage and part, what the first drew.
    alike: Option<HashMap<String, usize>>,
    pub picks: Picks,
    /// Each departure, in words.
    pub story: Vec<String>,
    pub had_a_choice: bool,
    /// Every program prints a number, whatever is picked.
    pub prints_numbers: bool,
}

impl Chooser {
    pub fn repeating(given: Picks) -> Self {
        Self::varying(given, 0.0, 0, Decks::new())
    }

    pub fn varying(given: Picks, rate: f64, seed: u64, decks: Decks) -> Self {
        let mut rng = Rng::with_seed(seed);
        let alike = (rng.usize(..3) == 0).then(HashMap::new);
        Self {
            decks,
            given,
            rng,
            rate,
            alike,
            picks: Picks::new(),
            story: Vec::new(),
            had_a_choice: false,
            prints_numbers: false,
        }
    }

    pub fn among(&mut self, place: ChoicePoint, count: usize) -> usize {
        self.pick(place, count.max(1), |card| card)
    }

    /// For what mostly ends a try early, or hides the other choices.
    pub fn seldom(&mut self, place: ChoicePoint) -> bool {
        self.pick(place, 5, |card| usize::from(card == 1)) == 1
    }

    fn pick(&mut self, place: ChoicePoint, count: usize, meaning: fn(usize) -> usize) -> usize {
        self.had_a_choice |= count > 1;
        let key = [place.call, place.part].join(" ");
        let pick = if self.rng.f64() < self.rate {
            meaning(self.draw([place.stage, place.part].join(" "), count))
        } else {
            self.given.get(&key).copied().unwrap_or(0)
        } % count;
        if pick > 0 {
            self.picks.insert(key, pick);
        }
        pick
    }

    fn draw(&mut self, deck: String, count: usize) -> usize {
        if let Some(card) = self.alike.as_ref().and_then(|alike| alike.get(&deck)) {
            return *card;
        }
        let cards = self.decks.entry((deck.clone(), count)).or_default();
        if cards.is_empty() {
            cards.extend(0..count);
        }
        let card = cards.swap_remove(self.rng.usize(..cards.len()));
        if let Some(alike) = &mut self.alike {
            alike.insert(deck.clone(), card);
        }
        card
    }
}
