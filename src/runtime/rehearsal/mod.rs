//! Rehearsal: running a workflow on made-up answers, to find the faults that types cannot see.
//!
//! The first try has plain answers. Each later one crosses two tries that did something new, and varies them. A fault
//! is then cut down to the fewest departures from the plain answers, which are its cause.

mod choices;
mod examples;
mod invent;
mod material;
mod play;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use fastrand::Rng;

use super::scenario::Scenario;
use crate::engine::Setup;
use crate::record::paths::PathMemo;
use crate::repository::FileIndex;
use crate::template::{Fault, FaultKind};
use choices::{Chooser, Decks, Picks};
use material::Material;
pub use play::EdgeId;
use play::{End, Player, Try};

/// It ends after so much work or so many tries with no new edge, whichever comes first.
const IDLE_WORK: usize = 1200;
const IDLE_TRIES: usize = 200;
/// Or after so many tries in a row that had been played before.
const MOST_REPEATS: usize = 30;
const MOST_STEPS: usize = 20_000;
/// Fewer than this cannot show that a fault comes whatever the answers are.
const FEWEST_TRIES: usize = 8;
/// Nor fewer than this that it comes whenever its stage is reached.
const FEWEST_TRIES_OF_A_STAGE: usize = 4;
/// The tries take turns at drawing these shares of their choices anew.
const SHARES_DRAWN_ANEW: [f64; 3] = [1.0, 0.7, 0.3];

pub struct Finding {
    pub fault: Fault,
    /// No answer avoids it, once its stage is reached.
    pub is_certain: bool,
    /// How the answers that lead to it depart from plain ones.
    pub story: Vec<String>,
    pub scenario: Scenario,
    picks: Picks,
}

#[derive(Default)]
pub struct Rehearsal {
    pub findings: Vec<Finding>,
    pub reached: HashSet<EdgeId>,
}

impl Rehearsal {
    pub fn has(&self, fault: &Fault) -> bool {
        self.findings.iter().any(|finding| is_same(&finding.fault, fault))
    }
}

fn is_same(a: &Fault, b: &Fault) -> bool {
    a.span.range == b.span.range && a.span.source.name == b.span.source.name
}

/// What a search has spent. The idle part is what came after the last new edge.
#[derive(Default)]
struct Effort {
    tries: usize,
    steps: usize,
    idle_tries: usize,
    idle_work: usize,
    repeats: usize,
    had_a_choice: bool,
    met_a_dear_try: bool,
}

struct Search<'a> {
    player: Player<'a>,
    effort: Effort,
    /// The tries to vary.
    promising: Vec<Picks>,
    seen: HashSet<Picks>,
    seen_dropped: HashSet<String>,
    seen_sayings: HashSet<usize>,
    reached: HashSet<EdgeId>,
    /// For each place, the first try that faulted there.
    faulted: Vec<(Fault, Try)>,
    /// The stages that some try got past, and by stage the faults that the others met there.
    passed: HashSet<String>,
    stopped_at: HashMap<String, Vec<Fault>>,
    /// How many tries finished or faulted.
    conclusive: usize,
    /// Each of those met the first fault, and made-up values cannot be why.
    is_certain: bool,
}

/// Without `has_task`, the task is made up too. What `earlier` found is tried first.
pub fn rehearse(setup: &Setup, has_task: bool, earlier: &[Finding]) -> Rehearsal {
    let setup = in_the_made_up_repository(setup);
    let mut search = Search::new(&setup, has_task);
    search.explore(earlier.iter().map(|finding| finding.picks.clone()).collect());
    let faulted = std::mem::take(&mut search.faulted);
    let findings = faulted.into_iter().map(|(fault, played)| search.finding(fault, played)).collect();
    Rehearsal { findings, reached: search.reached }
}

/// Made-up scenarios that together take every edge that rehearsal can reach. The plain one comes first.
pub fn scenarios(setup: &Setup) -> Vec<Scenario> {
    let setup = in_the_made_up_repository(setup);
    let mut search = Search::new(&setup, true);
    search.explore(Vec::new());
    let Search { player, promising, .. } = search;
    promising.into_iter().map(|picks| player.play(Chooser::repeating(picks)).scenario).collect()
}

fn in_the_made_up_repository(setup: &Setup) -> Setup {
    let paths = PathMemo::default();
    paths.set_index(FileIndex::of_paths([invent::KNOWN_FILE.into()]));
    // Verdicts are made up as such, and not as an agent's words.
    Setup { paths: Arc::new(paths), judges: Default::default(), ..setup.clone() }
}

impl<'a> Search<'a> {
    fn new(setup: &'a Setup, has_task: bool) -> Self {
        Self {
            player: Player { setup, has_task, material: Material::of(setup) },
            effort: Effort::default(),
            promising: vec![Picks::new()],
            seen: HashSet::new(),
            seen_dropped: HashSet::new(),
            seen_sayings: HashSet::new(),
            reached: HashSet::new(),
            faulted: Vec::new(),
            passed: HashSet::new(),
            stopped_at: HashMap::new(),
            conclusive: 0,
            is_certain: true,
        }
    }

    fn explore(&mut self, known: Vec<Picks>) {
        let first = std::iter::once(Picks::new()).chain(known.into_iter().rev());
        for picks in first {
            self.count(self.player.play(Chooser::repeating(picks)));
            if self.is_over() {
                break;
            }
        }
        let mut rng = Rng::with_seed(0);
        let mut decks = Decks::new();
        for share in SHARES_DRAWN_ANEW.into_iter().cycle() {
            if self.is_over() {
                break;
            }
            let parents = [(); 2].map(|()| &self.promising[rng.usize(..self.promising.len())]);
            let crossed = parents.into_iter().flat_map(Picks::clone).collect();
            let mut played = self.player.play(Chooser::varying(crossed, share, rng.u64(..), decks));
            decks = std::mem::take(&mut played.chooser.decks);
            self.count(played);
        }
        self.is_certain &= self.conclusive >= FEWEST_TRIES || !self.effort.had_a_choice;
    }

    fn count(&mut self, played: Try) {
        let effort = &mut self.effort;
        effort.had_a_choice |= played.chooser.had_a_choice;
        effort.met_a_dear_try |= played.is_dear();
        effort.repeats = if self.seen.insert(played.chooser.picks.clone()) { 0 } else { effort.repeats + 1 };
        effort.tries += 1;
        effort.idle_tries += 1;
        effort.steps += played.steps;
        effort.idle_work += played.work();
        if self.note(played) {
            self.effort.idle_work = 0;
            self.effort.idle_tries = 0;
        }
    }

    fn is_over(&self) -> bool {
        let Effort { tries, steps, idle_tries, idle_work, repeats, had_a_choice, met_a_dear_try } =
            self.effort;
        let is_idle = (idle_work > IDLE_WORK && tries > FEWEST_TRIES) || idle_tries > IDLE_TRIES;
        !had_a_choice || met_a_dear_try || is_idle || repeats > MOST_REPEATS || steps > MOST_STEPS
    }

    /// True if it reached a new edge.
    fn note(&mut self, mut played: Try) -> bool {
        let before = self.reached.len();
        self.reached.extend(played.edges.drain(..));
        let is_news = self.reached.len() > before;
        let newly_dropped =
            played.dropped.drain(..).filter(|agent| self.seen_dropped.insert(agent.clone())).count();
        if self.seen_sayings.insert(played.sayings) || newly_dropped > 0 || is_news {
            self.promising.push(played.chooser.picks.clone());
        }
        self.note_the_stages(&played);
        match &played.end {
            End::Failed | End::TooLong => return is_news,
            End::Finished => self.is_certain = false,
            End::Fault(fault) => {
                let first = self.faulted.first().map_or(fault, |(first, _)| first);
                // A real text may have the one form that the workflow can read, and that we failed to make up.
                let may_be_the_value = fault.reason != first.reason
                    || matches!(
                        fault.kind,
                        FaultKind::EmptyList | FaultKind::DivisionByZero | FaultKind::EmptyPrompt
                    );
                self.is_certain &= is_same(first, fault) && !(played.gave_free_value && may_be_the_value);
                if !self.faulted.iter().any(|(known, _)| is_same(known, fault)) {
                    self.faulted.push((fault.clone(), played));
                }
            }
        }
        self.conclusive += 1;
        is_news
    }

    fn note_the_stages(&mut self, played: &Try) {
        let Some((last, earlier)) = played.stages.split_last() else { return };
        self.passed.extend(earlier.iter().cloned());
        match &played.end {
            End::Fault(fault) => self.stopped_at.entry(last.clone()).or_default().push(fault.clone()),
            End::Finished => drop(self.passed.insert(last.clone())),
            End::Failed | End::TooLong => {}
        }
    }

    /// Whether its stage can never work, though not every run comes to it.
    fn always_stops_its_stage(&self, fault: &Fault, played: &Try) -> bool {
        let Some(stage) = played.stages.last().filter(|stage| !self.passed.contains(*stage)) else {
            return false;
        };
        let faults = self.stopped_at.get(stage).map_or(&[][..], Vec::as_slice);
        let is_always_the_same =
            faults.iter().all(|other| is_same(other, fault) && other.reason == fault.reason);
        match fault.kind {
            // No value can fill a prompt that has no place for one.
            FaultKind::EmptyPrompt => !fault.span.text().contains("{{"),
            FaultKind::Other | FaultKind::UnlikeValues => {
                is_always_the_same && faults.len() >= FEWEST_TRIES_OF_A_STAGE
            }
            _ => false,
        }
    }

    /// Takes back each departure that the fault does not need.
    fn finding(&self, mut fault: Fault, mut played: Try) -> Finding {
        let places: Vec<_> = played.chooser.picks.keys().cloned().collect();
        let mut steps = 0;
        for place in places {
            let mut picks = played.chooser.picks.clone();
            if steps > MOST_STEPS || picks.remove(&place).is_none() {
                continue;
            }
            let plainer = self.player.play(Chooser::repeating(picks));
            steps += plainer.steps;
            if let End::Fault(again) = &plainer.end
                && is_same(again, &fault)
            {
                fault = again.clone();
                played = plainer;
            }
        }
        let is_certain = self.is_certain || self.always_stops_its_stage(&fault, &played);
        let Try { chooser: Chooser { picks, story, .. }, scenario, .. } = played;
        Finding { fault, is_certain, story, scenario, picks }
    }
}
