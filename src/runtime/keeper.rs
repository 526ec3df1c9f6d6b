//! A session with its journal, its folder and its watcher: every driver goes through this.

use std::path::PathBuf;

use super::job::Job;
use super::session::Session;
use crate::engine::{Call, Event, Outcome, Progress};
use crate::record::folder::{self, Destination};
use crate::record::journal::{Entry, Journal, Started, State};
use crate::record::result::RunResult;
use crate::repository::Repository;
use crate::template::citations;

/// Is told each thing that happens, with the time on the run's clock.
pub type Watcher = Box<dyn FnMut(u64, &Progress) + Send>;

pub struct Keeper {
    pub job: Job,
    pub session: Session,
    pub folder: Option<PathBuf>,
    journal: Option<Journal>,
    watcher: Watcher,
    /// How much of the story has been saved, and how much had been told before this attempt.
    saved: usize,
    told_before: usize,
    /// Why the journal cannot be written, while it cannot.
    pub trouble: Option<String>,
    saving_failed: bool,
}

/// How an attempt ended without a result.
#[derive(Clone, Debug)]
pub struct Halt {
    pub state: State,
    pub reason: String,
}

impl Keeper {
    pub fn start(
        job: Job,
        destination: &Destination,
        repository: &Repository,
        watcher: Watcher,
    ) -> Result<Self, String> {
        let folder = destination.create(repository)?;
        let journal = folder.as_ref().map(|folder| Journal::create(folder, &job.header)).transpose()?;
        Ok(Self { folder, journal, ..Self::in_memory(job, watcher) })
    }

    pub fn in_memory(job: Job, watcher: Watcher) -> Self {
        Self::with_session(Session::begin(&job.setup), job, watcher)
    }

    /// Goes on from a replayed session. The saved files are written again; the story is not told again.
    pub fn resume(
        job: Job,
        session: Session,
        folder: PathBuf,
        journal: Option<Journal>,
        watcher: Watcher,
    ) -> Self {
        Self {
            folder: Some(folder),
            journal,
            told_before: session.story.len(),
            ..Self::with_session(session, job, watcher)
        }
    }

    fn with_session(session: Session, job: Job, watcher: Watcher) -> Self {
        Self {
            job,
            session,
            folder: None,
            journal: None,
            watcher,
            saved: 0,
            told_before: 0,
            trouble: None,
            saving_failed: false,
        }
    }

    /// Marks the processes of this run, and of no copy of it.
    pub fn mark(&self) -> String {
        format!("{}-{}", self.job.header.token, self.journal.as_ref().map_or(0, Journal::identity))
    }

    pub fn write(&mut self, entry: &Entry, sync: bool) {
        let written = self.journal.as_mut().map_or(Ok(()), |journal| journal.append(entry, sync));
        self.trouble = written.err().map(|error| format!("the journal cannot be written: {error}"));
    }

    /// Records that a call is about to be made. `reused_after` is how long an answer that is
    /// reused once took. False if it could not be recorded.
    pub fn started(&mut self, call: &Call, at: u64, reused_after: Option<u64>) -> bool {
        let hash = if self.journal.is_some() { self.job.hash(call) } else { String::new() };
        let started = Started {
            at,
            call: call.id.clone(),
            kind: call.kind().into(),
            hash,
            reused: reused_after.is_some(),
            took: reused_after,
        };
        // Only a program must never run twice unasked, even after a power cut.
        self.write(&Entry::Started(started.clone()), call.kind() == "exec");
        self.session.started(started);
        self.trouble.is_none()
    }

    pub fn feed(&mut self, call: &str, at: u64, outcome: Outcome) {
        let costs_something = matches!(
            outcome,
            Outcome::Answer(_) | Outcome::Verdict(_) | Outcome::Exit { .. } | Outcome::Decision { .. }
        );
        let event = Event { at, call: call.into(), outcome };
        self.write(&Entry::Event(event.clone()), costs_something);
        self.session.feed(event);
        self.record_paths();
    }

    fn record_paths(&mut self) {
        if let Some(paths) = self.job.paths.news() {
            self.write(&paths, false);
        }
    }

    /// Passes on what a call reports.
    pub fn tell(&mut self, at: u64, progress: Progress) {
        let Progress::Warning { text } = &progress else { return (self.watcher)(at, &progress) };
        self.write(&Entry::Warning { at, text: text.clone() }, false);
        self.session.story.push((at, progress));
        self.publish();
    }

    /// Saves and tells what has happened since the last time.
    pub fn publish(&mut self) {
        for (index, (at, progress)) in self.session.story.iter().enumerate().skip(self.saved) {
            if let (Progress::Saved { path, text }, Some(folder)) = (progress, &self.folder)
                && let Err(error) = folder::save(folder, path, text)
                && !std::mem::replace(&mut self.saving_failed, true)
            {
                let text =
                    format!("cannot save {path}: {error}; `jev-planner report` writes the run's files again");
                (self.watcher)(*at, &Progress::Warning { text });
            }
            if index >= self.told_before {
                (self.watcher)(*at, progress);
            }
        }
        self.saved = self.session.story.len();
    }

    /// Closes this attempt. `halt` is why the driver stopped, if the engine did not end by itself.
    pub fn end(&mut self, at: u64, halt: Option<Halt>) -> Option<Halt> {
        let halt = match &self.session.ended {
            Some(Ok(ending)) => {
                // The report shows these, whenever it is built.
                citations::missing(&ending.output, &*self.job.paths);
                None
            }
            Some(Err(failure)) if halt.as_ref().is_none_or(|halt| halt.state != State::Interrupted) => {
                Some(Halt {
                    state: State::Failed,
                    reason: format!("in the stage `{}`, {}", failure.stage, failure.reason),
                })
            }
            _ => halt,
        };
        self.record_paths();
        self.session.stop_all(at);
        let (state, reason) =
            halt.clone().map_or((State::Finished, None), |halt| (halt.state, Some(halt.reason)));
        self.write(&Entry::Ended { at, state, reason: reason.clone() }, false);
        self.publish();
        (self.watcher)(at, &Progress::Ended { state: state.name(), reason });
        halt
    }

    pub fn result(&self) -> Option<RunResult> {
        let ending = self.session.ended.as_ref()?.as_ref().ok()?;
        Some(self.session.result(ending, self.job.header.options.scripted))
    }

    /// The answers that a full disk kept out of the journal, by call.
    pub fn unrecorded_answers(&self) -> Vec<(String, String)> {
        let answer = |entry| match entry {
            Entry::Event(Event { call, outcome: Outcome::Answer(reply), .. }) => {
                Some((call, reply.text.clone()))
            }
            _ => None,
        };
        self.journal.iter().flat_map(Journal::unwritten).filter_map(answer).collect()
    }
}
