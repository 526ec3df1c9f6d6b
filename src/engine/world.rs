//! What all the strands of a run share: the clock, open calls, counts and rounds.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;

use super::witness::Witness;
use super::*;
use crate::template::{Fault, UNGUARDED, Value, citations, value};
use crate::workflow::{Action, budget};

pub struct Machine {
    pub setup: Setup,
    /// The built-in names that never change.
    pub constants: BTreeMap<String, Value>,
    world: Mutex<World>,
}

#[derive(Default)]
pub struct World {
    pub now: u64,
    pub commands: Vec<Command>,
    /// Each open call, with its outcome once that has come.
    open: HashMap<String, Option<Outcome>>,
    pub agent_calls: u64,
    pub judge_calls: u64,
    pub stages_run: u64,
    /// Bytes, since a loop can save and say without ever waiting for the driver.
    told: usize,
    /// Only in a program that asks a person.
    pub witness: Option<Witness>,
    pub dropped: Vec<String>,
    rounds: Vec<Round>,
    folders: HashSet<String>,
}

struct Round {
    title: String,
    folder: String,
    opened_at: u64,
    is_open: bool,
    timing: RoundTimes,
}

/// One visit of a stage.
#[derive(Clone)]
pub struct Visit {
    pub id: VisitId,
    pub stage: String,
    pub round: Option<usize>,
}

impl World {
    pub fn receive(&mut self, event: Event) {
        if let Some(slot) = self.open.get_mut(event.call.as_str()) {
            self.now = self.now.max(event.at);
            *slot = Some(event.outcome);
        }
    }

    pub fn tell(&mut self, notice: Notice) {
        self.told = self.told.saturating_add(notice.size());
        self.commands.push(Command::Tell(notice));
    }

    pub fn drop_agent(&mut self, agent: &str) {
        if !self.dropped.iter().any(|dropped| dropped == agent) {
            self.dropped.push(agent.into());
        }
        self.tell(Notice::Dropped { agent: agent.into() });
    }

    pub fn open_round(&mut self, title: String, id: &str, folder: Option<&str>) -> usize {
        let number = self.rounds.len() + 1;
        let base = folder.map_or(format!("round{number}"), str::to_owned);
        let folder = if self.folders.insert(base.clone()) { base } else { format!("{base}-{number}") };
        self.tell(Notice::Round { title: title.clone(), folder: folder.clone() });
        let timing = RoundTimes { round: number, stage: id.into(), ..RoundTimes::default() };
        self.rounds.push(Round { title, folder, opened_at: self.now, is_open: true, timing });
        number - 1
    }

    pub fn close_round(&mut self, index: usize) {
        let round = &mut self.rounds[index];
        if std::mem::take(&mut round.is_open) {
            round.timing.total_ms = self.now - round.opened_at;
            let (title, folder, timing) = (round.title.clone(), round.folder.clone(), round.timing.clone());
            self.save(Some(index), "timings.json", &value::from(&timing));
            self.tell(Notice::RoundEnded { title, folder, times: timing });
        }
    }

    pub fn close_rounds(&mut self) {
        (0..self.rounds.len()).for_each(|index| self.close_round(index));
    }

    pub fn save(&mut self, round: Option<usize>, name: &str, content: &Value) {
        let text = content.as_str().map_or_else(|| format!("{:#}", value::json(content)), str::to_owned);
        let path = round.map_or(name.into(), |round| format!("{}/{name}", self.rounds[round].folder));
        self.tell(Notice::Saved { path, text: text.trim_end_matches('\n').into() });
    }

    /// Adds a call's time to its round: an agent's, or else the judge's.
    pub fn spend(&mut self, visit: &Visit, agent: Option<&str>, since: u64) {
        let Some(timing) = visit.round.map(|round| &mut self.rounds[round].timing) else { return };
        let total = match agent {
            Some(agent) => timing.agents.entry(agent.into()).or_default(),
            None => timing.judge_ms.get_or_insert(0),
        };
        *total = total.saturating_add(self.now - since);
    }

    pub fn timings(&self) -> RunTimes {
        let so_far = |round: &Round| match round.is_open {
            true => RoundTimes { total_ms: self.now - round.opened_at, ..round.timing.clone() },
            false => round.timing.clone(),
        };
        RunTimes { total_ms: self.now, rounds: self.rounds.iter().map(so_far).collect() }
    }
}

impl Machine {
    pub fn new(setup: Setup) -> Self {
        let fixed = [
            ("task", Value::from(&setup.task)),
            (budget::NAME, budget::value(setup.max_calls, &setup.roster)),
            (citations::INDEX, citations::handle(setup.paths.clone())),
        ];
        let unguarded = (!setup.rules.guards_unlike_values).then(|| (UNGUARDED, true.into()));
        let mut constants = BTreeMap::new();
        constants.extend(
            fixed
                .into_iter()
                .chain(setup.roster.values())
                .chain(unguarded)
                .map(|(name, value)| (name.into(), value)),
        );
        let asks_a_person = setup.program.stages().any(|stage| matches!(stage.action, Action::Human(_)));
        let mut witness = asks_a_person.then(Witness::default);
        witness.iter_mut().for_each(|witness| witness.see_text(&setup.task));
        Self { setup, constants, world: World { witness, ..World::default() }.into() }
    }

    /// Nothing ever waits for this lock: it is there so that an engine can move between threads.
    pub fn world(&self) -> MutexGuard<'_, World> {
        crate::locked(&self.world)
    }

    pub fn tell(&self, notice: Notice) {
        self.world().tell(notice);
    }

    /// The value of `run`.
    pub fn run_value(&self) -> Value {
        let world = self.world();
        value::from(serde_json::json!({
            "agent_calls": world.agent_calls, "judge_calls": world.judge_calls, "dropped": world.dropped,
            "judge": self.setup.roster.judge.as_ref().map(|judge| &judge.label), "timings": world.timings(),
        }))
    }

    /// Makes a call and waits for its outcome. Dropping the future cancels the call.
    pub async fn call(&self, id: &CallId, request: Request) -> Outcome {
        struct Open<'a>(&'a Machine, &'a CallId);
        impl Drop for Open<'_> {
            fn drop(&mut self) {
                let mut world = self.0.world();
                if world.open.remove(self.1.as_str()).is_some() {
                    world.commands.push(Command::Cancel(self.1.clone()));
                }
            }
        }
        let _open = Open(self, id);
        let call = Arc::new(Call { id: id.clone(), request });
        self.world().open.insert(id.to_string(), None);
        self.world().commands.push(Command::Start(call.clone()));
        poll_fn(|_| {
            let mut world = self.world();
            let outcome = world.open.get_mut(id.as_str()).and_then(Option::take);
            let Some(outcome) = outcome else { return Poll::Pending };
            world.open.remove(id.as_str());
            world.witness.iter_mut().for_each(|witness| witness.see_call(&call.request, &outcome));
            Poll::Ready(outcome)
        })
        .await
    }

    pub fn failure(&self, visit: &Visit, kind: FailureKind, reason: String) -> Failure {
        let (stage, item) = (visit.stage.clone(), visit.id.item.clone());
        Failure { stage, item, reason, kind, commands_before: self.world().commands.len() }
    }

    pub fn mistake(&self, visit: &Visit, fault: Fault) -> Failure {
        let reason = fault.to_string();
        self.failure(visit, FailureKind::Mistake(fault.into()), reason)
    }

    /// For an answer that came, and cannot be used.
    pub fn unusable(&self, visit: &Visit, call: &CallId, reason: String) -> Failure {
        self.failure(visit, FailureKind::Call(Box::new(call.clone()), Cause::Other), reason)
    }

    /// For an outcome that is not what the call asked for.
    pub fn unanswered(&self, visit: &Visit, call: &CallId, who: &str, outcome: Outcome) -> Failure {
        let CallFailure { reason, cause } = match outcome {
            Outcome::Failed(failure) => failure,
            _ => CallFailure { reason: "it gave the wrong kind of answer".into(), cause: Cause::Other },
        };
        self.failure(
            visit,
            FailureKind::Call(Box::new(call.clone()), cause),
            format!("{who} failed: {reason}"),
        )
    }

    pub fn check_size(&self, visit: &Visit) -> Result<(), Failure> {
        let is_too_large = self.world().told > LARGEST_RUN;
        if is_too_large { Err(self.failure(visit, FailureKind::Limit, RUN_TOO_LARGE.into())) } else { Ok(()) }
    }
}

/// Futures that run side by side, each under a key.
pub struct Strands<'a, K, T>(Vec<(K, BoxFuture<'a, T>)>);

impl<'a, K, T> Strands<'a, K, T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn push(&mut self, key: K, future: impl Future<Output = T> + Send + 'a) {
        self.0.push((key, Box::pin(future)));
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Cancels all that are left.
    pub fn stop(&mut self) -> Vec<K> {
        self.0.drain(..).map(|(key, _)| key).collect()
    }

    pub fn poll_next(&mut self, context: &mut Context) -> Poll<(K, T)> {
        for index in 0..self.0.len() {
            if let Poll::Ready(value) = self.0[index].1.as_mut().poll(context) {
                return Poll::Ready((self.0.remove(index).0, value));
            }
        }
        Poll::Pending
    }

    pub async fn next(&mut self) -> Option<(K, T)> {
        if self.0.is_empty() { None } else { Some(poll_fn(|context| self.poll_next(context)).await) }
    }
}
