//! The tokio driver: it alone owns the run's state, and every call is a task that reports to it.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;

use super::Services;
use super::keeper::{Halt, Keeper};
use super::reuse::Reuse;
use super::session::Attempt;
use crate::app::settings::selection::DEFAULT_MAX_CALLS;
use crate::engine::{Call, Outcome, Progress, Request};
use crate::platform::process::Launcher;
use crate::providers::call::CallContext;
use crate::record::journal::{Entry, State};

/// What this attempt may do. None of it comes from a journal unchecked.
#[derive(Default)]
pub struct Terms {
    pub max_calls: u64,
    pub timeout: f64,
    pub offline: bool,
    pub reuse: Reuse,
    /// From `--answer`: a stage, its option and a comment. Each is used once.
    pub decisions: Vec<[String; 3]>,
    /// What the run itself writes, which is no change to the repository. None: take no fingerprint.
    pub own_paths: Option<Vec<PathBuf>>,
}

struct Driver<'a> {
    keeper: &'a mut Keeper,
    services: Arc<Services>,
    terms: Terms,
    launcher: Arc<Launcher>,
    /// When this attempt began, and what the run's clock showed then.
    began: (Instant, u64),
    tasks: JoinSet<Option<Outcome>>,
    running: HashMap<String, AbortHandle>,
    /// Questions that nobody was there to answer.
    unanswered: HashSet<String>,
    halt: Option<Halt>,
    news: UnboundedSender<Progress>,
}

/// Runs until the workflow ends or cannot go on. Each message on `interrupts` is a request to stop.
pub async fn drive(
    keeper: &mut Keeper,
    services: Services,
    mut terms: Terms,
    interrupts: &mut UnboundedReceiver<()>,
) -> Option<Halt> {
    let (news, mut incoming) = unbounded_channel();
    let launcher = Launcher::new(keeper.mark(), services.keys.clone());
    let mut survey = survey(keeper, &services, terms.own_paths.take());
    let began = (Instant::now(), keeper.session.now);
    let (tasks, running, unanswered) = Default::default();
    let mut driver = Driver {
        keeper,
        services: services.into(),
        terms,
        launcher,
        began,
        tasks,
        running,
        unanswered,
        halt: None,
        news,
    };
    while driver.dispatch() {
        tokio::select! {
            biased;
            Some(()) = interrupts.recv() => {
                // Answers that have come in already are paid for.
                while let Some(joined) = driver.tasks.try_join_next_with_id() {
                    driver.receive(joined);
                }
                driver.halt = Some(Halt { state: State::Interrupted, reason: "the run was interrupted".into() });
                break;
            }
            Some(joined) = driver.tasks.join_next_with_id() => {
                driver.relay(None, &mut incoming);
                driver.receive(joined);
            }
            Some(first) = incoming.recv() => driver.relay(Some(first), &mut incoming),
            Some(Ok(Some(fingerprint))) = survey.join_next() => {
                driver.keeper.write(&Entry::Repository { fingerprint }, false);
            }
        }
    }
    driver.tasks.shutdown().await;
    let (now, halt) = (driver.now(), driver.halt.take().or_else(|| driver.waiting_for_a_person()));
    let halt = driver.keeper.end(now, halt);
    let wind_down = async {
        driver.launcher.settle().await;
        survey.join_next().await
    };
    tokio::select! {
        surveyed = wind_down => if let Some(Ok(Some(fingerprint))) = surveyed {
            driver.keeper.write(&Entry::Repository { fingerprint }, false);
        },
        Some(()) = interrupts.recv() => {
            driver.launcher.kill_leftovers();
        }
    }
    halt
}

/// Looks the repository over while the first agents work, since git is slow in a large one.
fn survey(keeper: &Keeper, services: &Services, own_paths: Option<Vec<PathBuf>>) -> JoinSet<Option<String>> {
    let (repository, paths) = (services.repository.clone(), keeper.job.paths.clone());
    let cites = keeper
        .job
        .setup
        .program
        .workflows
        .iter()
        .any(|workflow| workflow.paths_read.contains(crate::template::citations::INDEX));
    let mut survey = JoinSet::new();
    survey.spawn_blocking(move || {
        if cites {
            paths.index.warm();
        }
        repository.fingerprint(&own_paths?)
    });
    survey
}

impl Driver<'_> {
    fn now(&self) -> u64 {
        self.began.1.saturating_add(self.began.0.elapsed().as_millis() as u64)
    }

    fn relay(&mut self, first: Option<Progress>, incoming: &mut UnboundedReceiver<Progress>) {
        for progress in first.into_iter().chain(std::iter::from_fn(|| incoming.try_recv().ok())) {
            self.keeper.tell(self.now(), progress);
        }
    }

    fn receive(&mut self, joined: Result<(tokio::task::Id, Option<Outcome>), tokio::task::JoinError>) {
        // An agent of the library's user may panic.
        let (task, outcome) =
            joined.unwrap_or_else(|error| (error.id(), Some(Outcome::Failed(error.to_string()))));
        let Some(call) =
            self.running.iter().find(|(_, handle)| handle.id() == task).map(|(call, _)| call.clone())
        else {
            return;
        };
        self.running.remove(&call);
        let was_going = self.keeper.session.ended.is_none();
        match outcome {
            Some(outcome) => self.keeper.feed(&call, self.now(), outcome),
            None => {
                self.unanswered.insert(call);
            }
        }
        if let (true, Some(Err(failure))) = (was_going, self.keeper.session.ended.clone()) {
            self.keeper.publish();
            self.announce_wind_down(&failure.reason);
        }
    }

    fn announce_wind_down(&mut self, reason: &str) {
        self.reconcile();
        if !self.running.is_empty() {
            let calls = crate::text::plural(self.running.len(), "call");
            let text = format!("{reason}; waiting for {calls} in flight, so that no paid answer is lost");
            self.keeper.tell(self.now(), Progress::Warning { text });
        }
    }

    /// Stops the tasks that the engine no longer waits for. Once the run is winding down, that includes
    /// timers and questions, and with no folder to keep answers in, everything.
    fn reconcile(&mut self) {
        let session = &self.keeper.session;
        let winding_down = self.halt.is_some() || session.ended.is_some();
        let worth_finishing = |call: &Arc<Call>| {
            !winding_down
                || (self.keeper.folder.is_some()
                    && !matches!(call.request, Request::Timer { .. } | Request::Human { .. }))
        };
        for (_, task) in
            self.running.extract_if(|call, _| !session.pending.get(call).is_some_and(worth_finishing))
        {
            task.abort();
        }
    }

    /// Starts what the engine waits for. False once nothing is left to wait for.
    fn dispatch(&mut self) -> bool {
        while self.halt.is_none() && self.keeper.session.ended.is_none() {
            let is_new = |call: &&Arc<Call>| {
                !self.running.contains_key(&call.id) && !self.unanswered.contains(&call.id)
            };
            let waiting: Vec<_> = self.keeper.session.pending.values().filter(is_new).cloned().collect();
            // What costs nothing comes first, since it may make a paid call needless.
            if self.keeper.trouble.is_none() && self.answer_for_free(&waiting) {
                continue;
            }
            if let Some(halt) = waiting.into_iter().try_for_each(|call| self.start(call)).err() {
                let reason = self.halt.insert(halt).reason.clone();
                self.announce_wind_down(&reason);
            }
            break;
        }
        self.reconcile();
        self.keeper.publish();
        !self.running.is_empty()
    }

    fn answer_for_free(&mut self, waiting: &[Arc<Call>]) -> bool {
        let (now, session) = (self.now(), &self.keeper.session);
        let decided = waiting.iter().find_map(|call| {
            let for_it = |[stage, ..]: &[String; 3]| {
                matches!(call.request, Request::Human { .. }) && *stage == call.stage
            };
            Some((call, self.terms.decisions.iter().position(for_it)?))
        });
        let read = waiting.iter().find_map(|call| {
            if let Request::Read { path } = &call.request { Some((call, path)) } else { None }
        });
        let in_flight: Vec<_> =
            self.running.keys().filter_map(|call| session.pending.get(call)).map(|call| &**call).collect();
        let cannot_continue = |call: &&Arc<Call>| {
            call.prompt()
                .and_then(|prompt| prompt.history.last())
                .is_some_and(|last| last.reply.borrowed || session.was_started(&call.id))
        };
        let (call, outcome) = if let Some((call, index)) = decided {
            let [_, choice, comment] = self.terms.decisions.remove(index);
            self.keeper.started(call, now, None);
            (call.clone(), Outcome::Decision { choice, comment })
        } else if let Some((call, path)) = read {
            let outcome = self.services.read(path).map_or_else(Outcome::Failed, Outcome::File);
            (call.clone(), self.services.keys.redact_all(outcome))
        } else if let Some((call, earlier)) = self.terms.reuse.next(waiting, &in_flight, &self.keeper.job) {
            self.keeper.started(&call, now, Some(earlier.took));
            (call, earlier.outcome)
        } else if let Some(call) = waiting.iter().find(cannot_continue) {
            (call.clone(), Outcome::Abandoned)
        } else {
            return false;
        };
        self.keeper.feed(&call.id, now, outcome);
        true
    }

    /// Answers that were replayed or reused come at once. A call that starts beside them still gets the
    /// time that they took, as it would have if all had started together, and then the grace.
    fn head_start(&self, timer: &Call) -> u64 {
        let (session, now) = (&self.keeper.session, self.now());
        let timed = || session.attempts.iter().rev().filter(|attempt| attempt.call.is_timed_by(timer));
        let slowest = timed()
            .filter(|attempt| matches!(attempt.outcome, Some(Outcome::Answer(_))))
            .map(Attempt::took)
            .max();
        let running_for = |call: &Arc<Call>| {
            let attempt =
                timed().find(|attempt| attempt.call.id == call.id && self.running.contains_key(&call.id));
            attempt.map_or(0, |attempt| now.saturating_sub(attempt.started.at))
        };
        // An agent that is mending its answer has had its time already.
        let stragglers = session.pending.values().filter(|call| {
            call.is_timed_by(timer) && !(call.id.contains('+') && self.running.contains_key(&call.id))
        });
        slowest
            .zip(stragglers.map(running_for).min())
            .map_or(0, |(slowest, youngest)| slowest.saturating_sub(youngest).min(1_000_000_000))
    }

    fn start(&mut self, call: Arc<Call>) -> Result<(), Halt> {
        let who = self.keeper.session.who(&call);
        let stop = |reason| Err(Halt { state: State::Stopped, reason });
        if self.terms.offline && matches!(call.request, Request::Ask(_) | Request::Judge(_)) {
            return stop(format!(
                "offline: the next call would be paid for ({who}, in the stage `{}`)",
                call.stage
            ));
        }
        if call.prompt().is_some() && self.keeper.session.paid_calls >= self.terms.max_calls {
            let budget = crate::text::plural(self.terms.max_calls, "agent call");
            return stop(format!(
                "the budget of {budget} is used up before the stage `{}` is done; --max-calls raises it",
                call.stage
            ));
        }
        let most_verdicts = self.terms.max_calls.max(DEFAULT_MAX_CALLS);
        if matches!(call.request, Request::Judge(_)) && self.keeper.session.paid_verdicts >= most_verdicts {
            return stop(format!(
                "the limit of {most_verdicts} judge calls is reached; --max-calls raises it"
            ));
        }
        if self.keeper.trouble.is_some() || !self.keeper.started(&call, self.now(), None) {
            return Err(Halt {
                state: State::Failed,
                reason: self.keeper.trouble.clone().unwrap_or_default(),
            });
        }
        let allowed = match call.request {
            Request::Timer { ms } => {
                let head_start = self.head_start(&call);
                if head_start > 1000 {
                    self.keeper.publish();
                    self.keeper.tell(self.now(), Progress::Grace { ms: ms + head_start });
                }
                Duration::from_millis(ms + head_start)
            }
            _ => Duration::from_secs_f64(call.timeout().unwrap_or(self.terms.timeout)),
        };
        let context = CallContext {
            call: call.id.clone(),
            who: call.agent().map_or(who, str::to_owned),
            deadline: Instant::now() + allowed,
            launcher: self.launcher.clone(),
            news: self.news.clone(),
        };
        let (id, services) = (call.id.clone(), self.services.clone());
        self.running.insert(id, self.tasks.spawn(async move { services.perform(&call, &context).await }));
        Ok(())
    }

    fn waiting_for_a_person(&self) -> Option<Halt> {
        self.keeper.session.pending.values().find_map(|call| {
            let Request::Human { options, .. } = &call.request else { return None };
            let options = crate::text::quoted(options.iter().map(|(name, _)| name));
            let reason = format!(
                "the stage `{0}` asks a person to pick one of {options}, \
             and there is nobody to ask; pass --answer {0}=OPTION",
                call.stage
            );
            Some(Halt { state: State::Waiting, reason })
        })
    }
}
