//! The tokio driver: it alone owns the run's state, and every call is a task that reports to it.

mod news;
mod sharing;
mod unpaid;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{AbortHandle, Id, JoinError, JoinSet};
use tokio::time::Instant;

use super::archive::Archive;
use super::budget::{Budget, SharedBudget};
use super::grace;
use super::halt::Halt;
use super::reuse::Reuse;
use super::services::Services;
use super::session::Session;
use super::shared_calls::SharedCalls;
use super::view_keeper::ViewKeeper;
use crate::engine::{Call, CallKind, Decision, Note, Outcome, Request};
use crate::platform::Deadline;
use crate::platform::process::Launcher;
use crate::providers::call::{CallContext, News};
use crate::record::Update;
use crate::record::entry::{Started, State};
use crate::template::citations;
use crate::text::{is_git_patch, plural, quoted};

/// What this attempt may spend.
pub struct Limits {
    pub budget: Budget,
    pub shared_budget: Option<Arc<SharedBudget>>,
    /// In seconds, for each call.
    pub timeout: f64,
    pub is_offline: bool,
}

/// The answers that take no call.
pub struct KnownAnswers {
    pub earlier: Reuse,
    /// The calls of the runs that go on beside this one.
    pub beside: Option<Arc<SharedCalls>>,
    /// Each is used once.
    pub preset: Vec<PresetAnswer>,
}

/// An answer to a `human` stage that was given beforehand.
#[derive(Clone, Debug)]
pub struct PresetAnswer {
    pub stage: String,
    pub decision: Decision,
}

/// What a live attempt works on, and hands back.
pub struct LiveRun {
    pub session: Session,
    pub archive: Archive,
    pub keeper: ViewKeeper,
}

struct Driver<'a> {
    session: &'a mut Session,
    archive: &'a mut Archive,
    keeper: &'a mut ViewKeeper,
    services: Arc<Services>,
    limits: Limits,
    known: KnownAnswers,
    launcher: Arc<Launcher>,
    began: Instant,
    /// What the run's clock showed then.
    began_at: u64,
    tasks: JoinSet<Option<Outcome>>,
    running: HashMap<String, AbortHandle>,
    /// Questions that nobody was there to answer.
    unanswered: HashSet<String>,
    sharing: sharing::Sharing,
    halt: Option<Halt>,
    news: UnboundedSender<News>,
}

impl LiveRun {
    /// Runs until the workflow ends or cannot go on.
    pub async fn drive(&mut self, services: Services, limits: Limits, known: KnownAnswers) {
        let (news, mut incoming) = unbounded_channel();
        let environment = services.repository.environment.clone();
        let cancel = self.keeper.cancel.clone();
        let mut driver = Driver {
            launcher: Launcher::new(self.archive.marks.clone(), environment, services.secrets.clone()),
            began: Instant::now(),
            began_at: self.session.record().now,
            session: &mut self.session,
            archive: &mut self.archive,
            keeper: &mut self.keeper,
            services: services.into(),
            limits,
            known,
            tasks: JoinSet::new(),
            running: HashMap::new(),
            unanswered: HashSet::new(),
            sharing: Default::default(),
            halt: None,
            news,
        };
        while driver.dispatch().await {
            tokio::select! {
                biased;
                () = cancel.used_after(0) => break,
                Some(joined) = driver.tasks.join_next_with_id() => {
                    driver.relay(None, &mut incoming);
                    driver.join(joined).await;
                }
                Some(first) = incoming.recv() => driver.relay(Some(first), &mut incoming),
            }
        }
        driver.wind_down(&mut incoming).await;
    }
}

impl Driver<'_> {
    fn now(&self) -> u64 {
        self.began_at.saturating_add(self.began.elapsed().as_millis() as u64)
    }

    fn is_cancelled(&self) -> bool {
        self.keeper.cancel.count() > 0
    }

    async fn write(&mut self) {
        self.archive.write(&mut self.session.recorder).await;
    }

    async fn join(&mut self, joined: Result<(Id, Option<Outcome>), JoinError>) {
        // An agent of the library's user may panic.
        let (task, outcome) = joined.unwrap_or_else(|error| {
            (error.id(), Some(Outcome::failed(self.services.secrets.redact(&error.to_string()))))
        });
        let Some((id, _)) = self.running.extract_if(|_, handle| handle.id() == task).next() else { return };
        let Some(call) = self.session.pending_call(&id).cloned() else { return };
        let Some(outcome) = outcome else {
            if !self.take_the_shared_answer(&call).await {
                self.unanswered.insert(id);
            }
            return;
        };
        let was_going = !self.session.has_ended();
        self.deliver(&call, outcome).await;
        self.hand_on_the_answer(&id);
        if let Some(failure) = self.session.failure().filter(|_| was_going) {
            self.announce_wind_down(&failure.reason.clone());
        }
    }

    /// An outcome is in the journal before the engine uses it.
    async fn deliver(&mut self, call: &Call, outcome: Outcome) {
        let now = self.now();
        self.session.receive(call, now, &outcome);
        self.write().await;
        let may_write = self.services.answerers.of(call).is_some_and(|answerer| answerer.may_write);
        let is_confined = call.starts_on().is_some();
        if may_write || (matches!(call.kind(), CallKind::Exec | CallKind::Human) && !is_confined) {
            self.keeper.forget_listing();
        }
        if self.session.job.setup.program.cites_paths() {
            self.keeper.update_index(&self.session.job.paths).await;
        }
        self.session.feed(call, now, outcome);
    }

    fn announce_wind_down(&mut self, reason: &str) {
        self.stop_needless_calls();
        if !self.running.is_empty() {
            let calls = plural(self.running.len(), "call");
            let text = format!("{reason}; waiting for {calls} in flight, so that no paid answer is lost");
            self.session.recorder.warn(self.now(), text);
        }
    }

    /// Stops the tasks that the engine no longer waits for. Once the run is winding down, that includes
    /// timers and questions, and with no folder to keep answers in, everything.
    fn stop_needless_calls(&mut self) {
        let is_winding_down = self.halt.is_some() || self.session.has_ended();
        let is_worth_finishing = |call: &Arc<Call>| {
            !is_winding_down
                || (self.archive.path.is_some() && !matches!(call.kind(), CallKind::Timer | CallKind::Human))
        };
        for (_, task) in
            self.running.extract_if(|id, _| !self.session.pending_call(id).is_some_and(is_worth_finishing))
        {
            task.abort();
        }
        self.sharing.parts.retain(|id, _| self.running.contains_key(id));
    }

    /// Starts what the engine waits for. False once nothing is left to wait for.
    async fn dispatch(&mut self) -> bool {
        if let Err(halt) = self.start_waiting_calls().await {
            let reason = self.halt.insert(halt).reason.clone();
            self.announce_wind_down(&reason);
        }
        self.stop_needless_calls();
        self.write().await;
        !self.running.is_empty()
    }

    async fn start_waiting_calls(&mut self) -> Result<(), Halt> {
        while self.halt.is_none() && !self.session.has_ended() && !self.is_cancelled() {
            let is_new = |call: &&Arc<Call>| {
                !self.running.contains_key(call.id.as_str()) && !self.unanswered.contains(call.id.as_str())
            };
            let waiting: Vec<_> = self.session.pending().filter(is_new).cloned().collect();
            self.update_view_for(&waiting).await?;
            self.count_requests(&waiting);
            // What costs nothing comes first, since it may make a paid call needless.
            if self.archive.trouble.is_none() && self.answer_for_free(&waiting).await? {
                continue;
            }
            for call in waiting {
                if !self.follow(&call) {
                    self.start(call).await?;
                }
            }
            break;
        }
        Ok(())
    }

    async fn update_view_for(&mut self, waiting: &[Arc<Call>]) -> Result<(), Halt> {
        let is_needed =
            waiting.iter().any(|call| self.services.uses_the_view(call) || call.kind() == CallKind::Human);
        if is_needed && self.keeper.files.is_some() && self.session.record().is_view_behind {
            let updated = self.keeper.update_view(&mut self.session.recorder.watcher).await;
            updated.map_err(|error| Halt::failed(error.to_string()))?;
            self.keeper.record_view(&mut self.session.recorder);
        }
        let cancel = self.keeper.cancel.clone();
        tokio::select! {
            taken = self.keeper.update_baseline(&self.launcher) => taken.map_err(Halt::failed),
            () = cancel.used_after(0) => Err(Halt::interrupted()),
        }
    }

    fn started(&self, call: &Call) -> Started {
        let sees_files = self.services.uses_the_view(call) || call.kind() == CallKind::Human;
        Started {
            answerer: self.services.answerers.of(call).cloned(),
            files: self.keeper.files.as_ref().filter(|_| sees_files).map(|files| files.id.clone()),
            ..Started::new(call, self.now())
        }
    }

    /// Whether an earlier attempt finished rounds of tools from which this call can go on.
    fn can_go_on(&self, call: &Call) -> bool {
        let last_made = self.session.record().latest(call.id.as_str());
        last_made.is_some_and(|made| made.can_go_on_as(&self.started(call)))
    }

    async fn start(&mut self, call: Arc<Call>) -> Result<(), Halt> {
        let who = match &call.request {
            Request::Judge(ballot) => {
                self.session.job.header.server_label(ballot.server.as_deref()).to_owned()
            }
            Request::Exec(invocation) => invocation.program.clone(),
            _ => call.agent().unwrap_or(call.kind().name()).to_owned(),
        };
        if self.limits.is_offline && call.kind().costs_money() {
            let who = self.session.job.setup.roster.label(&who);
            let stage = call.stage();
            return Err(Halt::stopped(format!(
                "offline: the next call would be paid for ({who}, in the stage `{stage}`)"
            )));
        }
        if self.limits.is_offline && call.kind() == CallKind::Exec && call.starts_on().is_none() {
            let stage = call.stage();
            return Err(Halt::stopped(format!(
                "offline: `{who}` would have to be run (in the stage `{stage}`)"
            )));
        }
        self.limits.budget.admit(&call, self.session.record())?;
        if call.kind().costs_money() {
            self.admit_dollars()?;
        }
        if let Some(shared) = &self.limits.shared_budget {
            shared.pay_for(&call)?;
        }
        if self.archive.trouble.is_none() {
            self.session.recorder.start(Started { goes_on: self.can_go_on(&call), ..self.started(&call) })?;
            self.write().await;
        }
        if let Some(trouble) = &self.archive.trouble {
            return Err(Halt::failed(trouble.clone()));
        }
        let view = self.keeper.view.clone().filter(|_| self.services.uses_the_view(&call));
        let deadline = Deadline::after(self.time_for(&call));
        let pictures = self.keeper.attachments.iter().filter(|attachment| attachment.is_picture);
        let context = CallContext {
            call: call.id.to_string(),
            who,
            deadline,
            launcher: self.launcher.clone(),
            directory: view
                .as_ref()
                .map_or(self.keeper.repository.directory.clone(), |view| view.directory()),
            view,
            copy: None,
            pictures: pictures.map(|picture| picture.known_as.clone()).collect(),
            news: self.news.clone(),
            has_made_a_request: false.into(),
            earlier_rounds: self
                .session
                .record()
                .latest(call.id.as_str())
                .map(|made| made.rounds.clone())
                .unwrap_or_default(),
        };
        let baseline = self.keeper.baseline.clone();
        let id = call.id.to_string();
        let services = self.services.clone();
        self.running
            .insert(id, self.tasks.spawn(async move { services.perform(&call, baseline, context).await }));
        Ok(())
    }

    fn time_for(&mut self, call: &Call) -> Duration {
        let Request::Timer { ms } = call.request else {
            return Duration::from_secs_f64(call.timeout().unwrap_or(self.limits.timeout));
        };
        let head_start =
            grace::head_start(call, self.session, self.now(), |id| self.running.contains_key(id));
        if head_start > 1000 {
            self.session.recorder.tell(Update::Note(&Note::Grace { ms: ms + head_start }));
        }
        Duration::from_millis(ms + head_start)
    }

    async fn wind_down(mut self, incoming: &mut UnboundedReceiver<News>) {
        let cancel = self.keeper.cancel.clone();
        let requests = self.keeper.cancel.count().min(1);
        if requests > 0 {
            // Answers that have come in already are paid for.
            while let Some(joined) = self.tasks.try_join_next_with_id() {
                self.relay(None, incoming);
                self.join(joined).await;
            }
            self.halt = Some(cancel.fault().map_or_else(Halt::interrupted, Halt::failed));
        }
        self.tasks.shutdown().await;
        self.relay(None, incoming);
        let output = self.session.record().conclusion.as_ref().map(|conclusion| conclusion.output.clone());
        if output.is_some_and(|output| !is_git_patch(&output) && citations::cites_any(&output)) {
            self.keeper.update_index(&self.session.job.paths).await;
        }
        let now = self.now();
        let halt = self.halt.take().or_else(|| self.waiting_for_a_person());
        self.session.end(now, halt);
        self.write().await;
        tokio::select! {
            () = self.launcher.settle() => {}
            () = cancel.used_after(requests) => drop(self.launcher.kill_all().await),
        }
    }

    fn waiting_for_a_person(&self) -> Option<Halt> {
        self.session.pending().find_map(|call| {
            let Request::Human(inquiry) = &call.request else { return None };
            let stage = call.stage();
            let options = quoted(inquiry.options.iter().map(|option| &option.name));
            let reason = format!(
                "the stage `{stage}` asks a person to pick one of {options}, and there is nobody to ask; \
                 pass --answer {stage}=OPTION"
            );
            Some(Halt { state: State::Waiting, reason })
        })
    }
}
