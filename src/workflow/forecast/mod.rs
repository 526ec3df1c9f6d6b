//! What a run will need and can cost, found by running the workflow on what is known beforehand.
//!
//! Params, the roster and `visits` are known; answers are not, so a gate on one goes both ways.

mod call;
mod cost;
mod estimate;
mod liveness;
mod panel;
mod stage;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;

use super::params::Values;
use super::{Action, EdgeKind, Inputs, Program, Roster, Stage, StageId, Workflow, budget};
use crate::diagnostic::{Code, Problems, Span};
use crate::template::{Term, value};
pub use cost::{Bounds, CostRange, UNBOUNDED};
use estimate::Estimate;

/// Past this many steps, and a few for each stage, the maxima become a safe "at most".
const STEP_BUDGET: usize = 20_000;

#[derive(Clone, Debug, Default)]
pub struct Forecast {
    pub cost: CostRange,
    /// The maxima are safe but may be loose.
    pub widened: bool,
    /// The agents that may be asked.
    pub agents: BTreeSet<String>,
    /// Those of them that may be asked in a copy, and those that may be asked to write there.
    pub agents_in_copies: BTreeSet<String>,
    pub writers: BTreeSet<String>,
    /// Whether some stage may work in a copy, and the known programs that run there.
    pub confines: bool,
    pub confined_programs: BTreeSet<String>,
    pub judges: bool,
    /// Whether an `exec` stage may run in the real repository, and the programs among them that are known.
    pub execs: bool,
    pub programs: BTreeSet<String>,
    /// Those of them that must be there from the start.
    pub unbuilt: BTreeSet<String>,
    /// The known folders that programs start in, and the one that no earlier program can have made.
    pub folders: BTreeSet<String>,
    pub first_folder: Option<String>,
    /// The providers' keys that they are given.
    pub keys: BTreeSet<String>,
    /// The known paths that are read.
    pub reads: BTreeSet<String>,
    /// What is sure to fail where it is reached.
    pub refusals: Problems,
    /// What the types make doubtful, where they were checked with these inputs.
    pub warnings: Problems,
}

impl Forecast {
    /// For a run whose files need not be those of the repository as it is now.
    pub fn forget_files(&mut self) {
        self.reads.clear();
        self.first_folder = None;
        self.unbuilt.retain(|program| !program.contains('/'));
    }
}

/// What is known of variables. One that is unknown is left out, unless an `ask` will add to it.
type Known = BTreeMap<String, Estimate>;

/// The ways in which a workflow can end.
type Endings = IndexMap<Estimate, CostRange>;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Knowledge {
    known: Known,
    /// Visits are counted only for the stages that are capped, or whose visits are read.
    visits: BTreeMap<String, u64>,
}

struct Forecaster<'a> {
    roster: &'a Roster,
    task: Estimate,
    budget: Estimate,
    /// The built-in names that the calls around this workflow have replaced.
    handed_down: Known,
    forecast: Forecast,
    steps_left: usize,
    called: HashMap<(String, Known), Endings>,
    /// The variables that some `ask` adds answers to.
    answer_maps: HashSet<&'a str>,
    /// No way goes on from a stage that runs one of these.
    missing_programs: &'a [String],
}

impl Program {
    /// Params missing from `params` take their defaults, or are unknown.
    pub fn forecast(&self, inputs: Inputs, params: &Values) -> Forecast {
        let (endings, mut forecast) = self.follow(inputs, params, &[]);
        forecast.refusals = forecast.refusals.sorted();
        Forecast { cost: endings.into_values().reduce(CostRange::or).unwrap_or_default(), ..forecast }
    }

    /// Whether some way leads to a `finish` and runs none of these programs.
    pub fn can_finish_without(&self, programs: &[String], inputs: Inputs, params: &Values) -> bool {
        !self.follow(inputs, params, programs).0.is_empty()
    }

    fn follow(&self, inputs: Inputs, params: &Values, missing_programs: &[String]) -> (Endings, Forecast) {
        let Inputs { roster, task, max_calls, .. } = inputs;
        let mut forecaster = Forecaster {
            roster,
            task: task.map_or(Estimate::Unknown, |task| Estimate::of(&task.into())),
            budget: Estimate::Known(budget::value(max_calls, roster)),
            handed_down: Known::new(),
            forecast: Forecast::default(),
            steps_left: STEP_BUDGET + 8 * self.stages().count(),
            called: HashMap::new(),
            missing_programs,
            answer_maps: self
                .stages()
                .filter_map(|stage| Some(stage.panel().and(stage.into.as_ref())?.text.as_str()))
                .collect(),
        };
        let arguments = params.iter().map(|(name, value)| (name.clone(), Estimate::of(value))).collect();
        let endings = forecaster.workflow(&self.root, arguments, &self.root.name.span);
        (endings, forecaster.forecast)
    }
}

fn include<K: std::hash::Hash + Eq>(ways: &mut IndexMap<K, CostRange>, way: K, cost: CostRange) {
    ways.entry(way).and_modify(|known| *known = known.or(cost)).or_insert(cost);
}

impl Forecaster<'_> {
    fn find(&self, name: &str, state: &Knowledge) -> Estimate {
        let visits =
            || state.visits.iter().map(|(stage, count)| (stage.clone(), Estimate::Known((*count).into())));
        match name {
            _ if self.handed_down.contains_key(name) => self.handed_down[name].clone(),
            "task" => self.task.clone(),
            "visits" => Estimate::Partly(visits().collect()),
            _ => state
                .known
                .get(name)
                .cloned()
                .or_else(|| self.roster.value_of(name).map(Estimate::Known))
                .unwrap_or(Estimate::Unknown),
        }
    }

    fn estimate(&self, term: &Term, state: &Knowledge) -> Estimate {
        estimate::term(term, &|name| self.find(name, state))
    }

    /// As `estimate`, for a term that the stage is sure to evaluate: if that is sure to fail, the run is refused.
    fn foresee(&mut self, term: &Term, state: &Knowledge) -> Estimate {
        let estimate = self.estimate(term, state);
        let known = |name: &str| self.find(name, state).known();
        let is_determined =
            estimate == Estimate::Unknown && term.names.iter().all(|name| known(name).is_some());
        if let Some(fault) = is_determined.then(|| term.eval(&known).err()).flatten() {
            self.refuse(&fault.span, fault.reason, "this fails with these agents and params");
        }
        estimate
    }

    fn count(&self, term: &Term, state: &Knowledge) -> Option<u64> {
        value::count(&self.estimate(term, state).known()?).map(|count| count as u64)
    }

    fn write(&self, state: &mut Knowledge, name: &str, estimate: Estimate) {
        if estimate == Estimate::Unknown && !self.answer_maps.contains(name) {
            state.known.remove(name)
        } else {
            state.known.insert(name.into(), estimate)
        };
    }

    fn refuse(&mut self, at: &Span, reason: String, help: &str) {
        // Once widened, we no longer know that the stage can be reached.
        if !self.forecast.widened && self.forecast.refusals.errors() < Problems::LIMIT {
            self.forecast.refusals.add(at, Code::CannotRun, reason, help);
        }
    }

    fn workflow(&mut self, workflow: &Workflow, arguments: Known, called_at: &Span) -> Endings {
        let key = (workflow.file().to_owned(), arguments);
        if let Some(endings) = self.called.get(&key) {
            return endings.clone();
        }
        let start = self.start(workflow, &key.1, called_at);
        let capped = workflow
            .graph
            .node_indices()
            .filter_map(|id| Some((id, workflow.graph[id].max_visits.as_ref()?)));
        let mut caps = HashMap::new();
        for (id, cap) in capped {
            let count = self.count(cap, &start);
            let wrong = count.map_or(self.estimate(cap, &start) != Estimate::Unknown, |count| {
                count == 0 && id == workflow.entry()
            });
            if wrong {
                self.refuse(
                    cap.span(),
                    "this cap cannot be kept".into(),
                    "it must be 0 or more, and at least 1 on the first stage",
                );
            }
            caps.insert(id, count.unwrap_or(UNBOUNDED));
        }
        let endings = self.explore(workflow, start, &caps);
        self.called.insert(key, endings.clone());
        endings
    }

    fn start(&mut self, workflow: &Workflow, arguments: &Known, called_at: &Span) -> Knowledge {
        let mut state = Knowledge::default();
        if workflow.paths_read.contains(budget::NAME) {
            state.known.insert(budget::NAME.into(), self.budget.clone());
        }
        let help = format!("the workflow `{}` refuses these settings", workflow.name.text);
        if let Err(reason) = workflow.check_task(self.find("task", &state).known()) {
            self.refuse(called_at, reason, "give it a diff");
        }
        for param in &workflow.params {
            let default =
                || param.default.as_ref().map_or(Estimate::Unknown, |default| self.estimate(default, &state));
            let estimate = arguments.get(&param.name.text).cloned().unwrap_or_else(default);
            if let Some(Err(reason)) = estimate.clone().known().map(|value| param.admit(&value)) {
                self.refuse(called_at, reason, &help);
            }
            self.write(&mut state, &param.name.text, estimate);
        }
        for (name, term) in &workflow.vars {
            let estimate = self.estimate(term, &state);
            self.write(&mut state, &name.text, estimate);
        }
        for require in &workflow.requires {
            if self.estimate(&require.condition, &state).truth() == Some(false) {
                let message = self.estimate(&require.message, &state).known();
                self.refuse(
                    called_at,
                    message.map_or(require.message.written(), |text| value::text(&text)),
                    &help,
                );
            }
        }
        let followed = |stage: &&Stage| {
            stage.max_visits.is_some() || workflow.paths_read.contains(&format!("visits.{}", stage.name.text))
        };
        state.visits = workflow.stages().filter(followed).map(|stage| (stage.name.text.clone(), 0)).collect();
        state
    }

    fn explore(&mut self, workflow: &Workflow, start: Knowledge, caps: &HashMap<StageId, u64>) -> Endings {
        // Ordered by capped visits and then rank, no state is reached again once it has been left.
        let mut waiting = BTreeMap::<(u64, usize, StageId), IndexMap<Knowledge, CostRange>>::new();
        waiting.insert((0, 0, workflow.entry()), [(start.clone(), CostRange::default())].into());
        let mut endings = Endings::new();
        let last_uses = liveness::last_uses(workflow);
        while let Some(((capped_visits, _, id), states)) = waiting.pop_first() {
            let work: usize =
                states.keys().map(|state| 1 + (state.known.len() + state.visits.len()) / 100).sum();
            if self.steps_left < work {
                self.steps_left = 0;
                let so_far = waiting.values().flat_map(IndexMap::values).chain(states.values());
                let least = so_far.copied().reduce(CostRange::or).unwrap_or_default();
                let cost = least.times(Bounds::new(1, 0)).then(self.at_most(workflow, &start, caps));
                include(&mut endings, Estimate::Unknown, cost);
                break;
            }
            self.steps_left -= work;
            for (state, spent) in states {
                for (to, mut state, cost) in self.leave(workflow, id, state, caps, &mut |result, cost| {
                    include(&mut endings, result, spent.then(cost));
                }) {
                    for name in last_uses.get(&id).into_iter().flatten() {
                        state.known.remove(*name);
                    }
                    let place =
                        (capped_visits + u64::from(caps.contains_key(&to)), workflow.rank[to.index()], to);
                    include(waiting.entry(place).or_default(), state, spent.then(cost));
                }
            }
        }
        endings
    }

    /// The stages that can follow this one, each with its state and what the step costs.
    fn leave(
        &mut self,
        workflow: &Workflow,
        id: StageId,
        before: Knowledge,
        caps: &HashMap<StageId, u64>,
        end: &mut dyn FnMut(Estimate, CostRange),
    ) -> Vec<(StageId, Knowledge, CostRange)> {
        let stage = &workflow.graph[id];
        let routes = workflow.routes(id);
        let visited = |mut state: Knowledge| {
            state.visits.entry(stage.name.text.clone()).and_modify(|visits| *visits += 1);
            state
        };
        let is_open = |to: StageId, state: &Knowledge| {
            caps.get(&to).is_none_or(|cap| state.visits[&workflow.graph[to].name.text] < *cap)
        };
        let open = |kind| {
            routes.iter().find(|route| route.edge.kind == kind && is_open(route.to, &visited(before.clone())))
        };
        let accept = open(EdgeKind::Accept);
        let catch = open(EdgeKind::Catch);
        let refusals = catch.map(|_| {
            (self.forecast.refusals.clone(), self.forecast.reads.clone(), self.forecast.unbuilt.clone())
        });
        let mut next = Vec::new();
        for step in self.stage(stage, before.clone(), accept.is_some()) {
            let state = visited(step.state);
            next.extend(catch.map(|route| {
                let mut failed = visited(before.clone());
                self.write(&mut failed, "error", Estimate::Unknown);
                (route.to, failed, step.cost.times(Bounds::new(0, 1)))
            }));
            if let Action::Finish(finish) = &stage.action {
                end(self.result(&stage.name.text, finish, &state), step.cost);
            } else if let Some(route) = accept.filter(|_| step.accepted) {
                next.push((route.to, state, step.cost));
                continue;
            }
            for route in
                routes.iter().filter(|route| route.edge.kind == EdgeKind::Then && is_open(route.to, &state))
            {
                let holds =
                    route.edge.when.as_ref().map_or(Some(true), |when| self.estimate(when, &state).truth());
                if holds != Some(false) {
                    next.push((route.to, state.clone(), step.cost));
                }
                if holds == Some(true) {
                    break;
                }
            }
        }
        // A stage with a `catch` is allowed to fail.
        if let Some(earlier) = refusals {
            (self.forecast.refusals, self.forecast.reads, self.forecast.unbuilt) = earlier;
        }
        next
    }

    /// Every stage at its dearest, as often as the caps allow.
    fn at_most(&mut self, workflow: &Workflow, start: &Knowledge, caps: &HashMap<StageId, u64>) -> CostRange {
        self.forecast.widened = true;
        let mut fixed = Knowledge { known: start.known.clone(), visits: BTreeMap::new() };
        for name in workflow.stages().flat_map(Stage::writes) {
            self.write(&mut fixed, &name.text, Estimate::Unknown);
        }
        let laps = caps.values().fold(1u64, |sum, cap| sum.saturating_add(*cap));
        let mut total = CostRange::default();
        for id in workflow.graph.node_indices() {
            let visits =
                caps.get(&id).copied().unwrap_or(if workflow.in_loop[id.index()] { laps } else { 1 });
            let dearest = self
                .stage(&workflow.graph[id], fixed.clone(), true)
                .iter()
                .map(|step| step.cost)
                .reduce(CostRange::or);
            total = total.then(dearest.unwrap_or_default().times(Bounds::new(0, visits)));
        }
        total
    }
}
