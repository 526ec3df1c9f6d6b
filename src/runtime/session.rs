//! An engine, with its open calls and the record of all that has happened to it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use crate::engine::{Call, Command, Ending, Engine, Event, Failure, Outcome, Progress, Request, Setup};
use crate::record::journal::{Entry, Started};
use crate::workflow::Roster;

pub struct Session {
    engine: Engine,
    roster: Roster,
    pub now: u64,
    /// The calls that the engine waits for; after a failure, those left in flight.
    pub pending: IndexMap<String, Arc<Call>>,
    pub ended: Option<Result<Ending, Failure>>,
    /// Every call that the engine asked for, made or not.
    pub calls: Vec<Arc<Call>>,
    pub attempts: Vec<Attempt>,
    /// Agent calls that were paid for, over all attempts at the run.
    pub paid_calls: u64,
    pub paid_verdicts: u64,
    pub story: Vec<(u64, Progress)>,
    /// By call id, its latest attempt.
    latest: HashMap<String, usize>,
    events_seen: usize,
}

/// One making of a call.
pub struct Attempt {
    pub call: Arc<Call>,
    pub who: String,
    pub started: Started,
    /// None while it runs, and if the run was killed under it.
    pub ended: Option<u64>,
    /// None if it was stopped.
    pub outcome: Option<Outcome>,
    /// Its outcome's place among the run's events.
    pub order: usize,
    /// It failed the run, and a resume makes the call again.
    pub fatal: bool,
}

impl Attempt {
    pub fn how(&self) -> &'static str {
        match &self.outcome {
            None => "stopped",
            Some(Outcome::Lost | Outcome::Abandoned) => "restarted",
            Some(Outcome::Failed(_)) => "failed",
            Some(_) if self.fatal => "failed",
            Some(_) if self.started.reused => "reused",
            Some(_) => "answered",
        }
    }

    /// For a reused answer, when it was paid for.
    pub fn took(&self) -> u64 {
        self.started.took.unwrap_or(self.ended.unwrap_or(0).saturating_sub(self.started.at))
    }

    pub fn is_paid(&self) -> bool {
        matches!(self.call.request, Request::Ask(_) | Request::Judge(_))
            && !self.started.reused
            && self.how() != "restarted"
    }
}

impl Session {
    pub fn begin(setup: &Setup) -> Self {
        let (engine, commands) = Engine::start(setup.clone());
        let (pending, calls, attempts, story, latest) = Default::default();
        let mut session = Self {
            engine,
            roster: setup.roster.clone(),
            now: 0,
            pending,
            ended: None,
            calls,
            attempts,
            paid_calls: 0,
            paid_verdicts: 0,
            story,
            latest,
            events_seen: 0,
        };
        session.obey(commands);
        session
    }

    /// Feeds a journal to a new engine. An outcome that failed the run is withheld, which leaves its
    /// call open to be made again; failures that the workflow dealt with replay as they happened.
    pub fn replay(setup: &Setup, entries: &[Entry]) -> Self {
        let mut withheld = HashSet::new();
        'attempt: loop {
            let mut session = Self::begin(setup);
            for (index, entry) in entries.iter().enumerate() {
                match entry {
                    Entry::Started(started) => session.started(started.clone()),
                    Entry::Event(event) if withheld.contains(&index) => {
                        session.close(&event.call, event.at, Some(event.outcome.clone()));
                        session.mark_fatal(&event.call);
                    }
                    Entry::Event(event) => {
                        session.feed(event.clone());
                        if matches!(&session.ended, Some(Err(Failure { call: Some(_), .. }))) {
                            withheld.insert(index);
                            continue 'attempt;
                        }
                    }
                    Entry::Warning { at, text } => {
                        session.story.push((*at, Progress::Warning { text: text.clone() }))
                    }
                    Entry::Ended { at, .. } => session.stop_all(*at),
                    Entry::Paths { .. } | Entry::Repository { .. } => {}
                }
            }
            return session;
        }
    }

    /// A label for whoever answers the call.
    pub fn who(&self, call: &Call) -> String {
        match &call.request {
            Request::Ask(prompt) => self.roster.label(&prompt.agent).into(),
            Request::Judge(_) => "Jev".into(),
            Request::Exec { program, .. } => program.clone(),
            Request::Human { .. } => "You".into(),
            Request::Read { .. } | Request::Timer { .. } => call.kind().into(),
        }
    }

    pub fn was_started(&self, call: &str) -> bool {
        self.latest.contains_key(call)
    }

    pub fn started(&mut self, started: Started) {
        let Some(call) = self.pending.get(&started.call).cloned() else { return };
        self.now = self.now.max(started.at);
        self.paid_calls += u64::from(call.prompt().is_some() && !started.reused);
        self.paid_verdicts += u64::from(matches!(call.request, Request::Judge(_)) && !started.reused);
        let who = self.who(&call);
        if !matches!(call.request, Request::Timer { .. } | Request::Read { .. }) {
            self.story.push((
                self.now,
                Progress::CallStarted { call: call.id.clone(), kind: call.kind(), who: who.clone() },
            ));
        }
        self.latest.insert(call.id.clone(), self.attempts.len());
        self.attempts.push(Attempt {
            call,
            who,
            started,
            ended: None,
            outcome: None,
            order: 0,
            fatal: false,
        });
    }

    pub fn feed(&mut self, event: Event) {
        if self.pending.shift_remove(&event.call).is_none() {
            return;
        }
        self.close(&event.call, event.at, Some(event.outcome.clone()));
        let commands = self.engine.handle(event);
        self.obey(commands);
    }

    /// Notes that whatever is in flight has been stopped. The calls stay open for a resume.
    pub fn stop_all(&mut self, at: u64) {
        self.now = self.now.max(at);
        self.pending.keys().cloned().collect::<Vec<_>>().iter().for_each(|call| self.close(call, at, None));
    }

    fn close(&mut self, call: &str, at: u64, outcome: Option<Outcome>) {
        self.now = self.now.max(at);
        self.events_seen += 1;
        let attempt = self.latest.get(call).map(|index| &mut self.attempts[*index]);
        let Some(attempt) = attempt.filter(|attempt| attempt.ended.is_none()) else { return };
        // A call that a killed run left open was stopped, and paid for; it is not what was abandoned.
        let outcome =
            outcome.filter(|outcome| !matches!(outcome, Outcome::Abandoned) || attempt.started.reused);
        if matches!(outcome, Some(Outcome::Lost)) && !attempt.started.reused {
            self.paid_calls = self.paid_calls.saturating_sub(1);
        }
        let error = if let Some(Outcome::Failed(reason)) = &outcome { Some(reason.clone()) } else { None };
        (attempt.ended, attempt.outcome, attempt.order) = (Some(self.now), outcome, self.events_seen);
        if !matches!(attempt.call.request, Request::Timer { .. } | Request::Read { .. }) {
            let ms = self.now - attempt.started.at.min(self.now);
            self.story.push((
                self.now,
                Progress::CallEnded {
                    call: call.into(),
                    who: attempt.who.clone(),
                    ms,
                    how: attempt.how(),
                    error,
                },
            ));
        }
    }

    fn mark_fatal(&mut self, call: &str) {
        if let Some(index) = self.latest.get(call) {
            self.attempts[*index].fatal = true;
        }
    }

    fn obey(&mut self, commands: Vec<Command>) {
        for command in commands {
            match command {
                Command::Start(call) => {
                    self.calls.push(call.clone());
                    self.pending.insert(call.id.clone(), call);
                }
                Command::Cancel(call) => {
                    self.pending.shift_remove(&call);
                    self.close(&call, self.now, None);
                }
                Command::Tell(progress) => self.story.push((self.now, progress)),
                Command::End(result) => {
                    if let Err(Failure { call: Some(call), .. }) = &*result {
                        self.mark_fatal(call);
                    }
                    self.ended = Some(*result);
                }
            }
        }
    }
}
