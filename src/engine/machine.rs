//! What every stage works with: the setup, making a call, and wording a failure.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;

use super::history_digest::HistoryDigest;
use super::world::{Visit, World};
use super::*;
use crate::template::{Fault, UNGUARDED, Value, citations, value};
use crate::workflow::{Action, budget};

pub struct Machine {
    pub setup: Setup,
    /// The built-in names that never change.
    pub constants: BTreeMap<String, Value>,
    world: Mutex<World>,
}

impl Machine {
    pub fn new(setup: Setup) -> Self {
        let fixed = [
            ("task", Value::from(setup.task.clone())),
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
        let mut history = asks_a_person.then(HistoryDigest::default);
        if let Some(history) = &mut history {
            history.see_text(&setup.task);
        }
        Self { world: World::new(history).into(), setup, constants }
    }

    /// Nothing ever waits for this lock: it is there so that an engine can move between threads.
    pub fn world(&self) -> MutexGuard<'_, World> {
        crate::locked(&self.world)
    }

    pub fn tell(&self, note: Note) {
        self.world().tell(note);
    }

    /// The value of `run`.
    pub fn run_value(&self) -> Value {
        let world = self.world();
        let timings = world.timings();
        let rounds: Vec<_> = timings.rounds.iter().map(RoundTiming::to_json).collect();
        value::from(serde_json::json!({
            "agent_calls": world.agent_calls, "judge_calls": world.judge_calls, "dropped": world.dropped,
            "packages": self.setup.packages,
            "judge": self.setup.judge_label, "timings": {"totalMs": timings.total_ms, "rounds": rounds},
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
            if let Some(history) = &mut world.history {
                history.see_call(&call.request, &outcome);
            }
            Poll::Ready(outcome)
        })
        .await
    }

    pub fn failure(&self, visit: &Visit, kind: FailureKind, reason: String) -> Failure {
        let stage = visit.stage.clone();
        let item = visit.id.item.clone();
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
