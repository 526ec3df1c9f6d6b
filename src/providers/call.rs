//! What agents and judges implement, and what a call is given.

use std::pin::Pin;
use std::sync::Arc;

use tokio::sync::mpsc::UnboundedSender;
use tokio::time::Instant;

use crate::engine::{Ballot, Progress, Prompt, Reply, Verdict};
use crate::platform::process::Launcher;

/// A call in flight. It is dropped when the run stops waiting for it, or its time is up.
pub type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T, CallError>> + Send + 'a>>;

/// Something that answers prompts.
pub trait Agent: Send + Sync {
    /// Answers one prompt. Several calls may be in flight at once.
    fn ask<'a>(&'a self, prompt: &'a Prompt, context: &'a CallContext) -> Pending<'a, Reply>;
}

/// Something that answers typed questions with probabilities.
pub trait Judge: Send + Sync {
    /// Answers every question of the ballot. The run checks each answer against its question.
    fn judge<'a>(&'a self, ballot: &'a Ballot, context: &'a CallContext) -> Pending<'a, Verdict>;
}

/// Why a call gave no answer.
#[derive(Debug)]
#[non_exhaustive]
pub enum CallError {
    /// With the reason to show.
    Failed(String),
    /// The conversation cannot be continued. The run asks again with a whole prompt.
    ConversationLost,
}

impl From<String> for CallError {
    fn from(reason: String) -> Self {
        Self::Failed(reason)
    }
}

impl From<std::io::Error> for CallError {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// A call's line to the run.
pub struct CallContext {
    pub(crate) call: String,
    pub(crate) who: String,
    pub(crate) deadline: Instant,
    pub(crate) launcher: Arc<Launcher>,
    pub(crate) news: UnboundedSender<Progress>,
}

impl CallContext {
    /// Says what the call is doing now.
    pub fn activity(&self, text: &str) {
        let text = crate::text::one_line(&self.launcher.keys.redact(text), 300);
        if !text.is_empty() {
            self.send(Progress::Activity { call: self.call.clone(), agent: self.who.clone(), text });
        }
    }

    /// Tells the user something that they should know even of a call that succeeds.
    pub fn warn(&self, text: &str) {
        self.send(Progress::Warning { text: self.launcher.keys.redact(text).into_owned() });
    }

    fn send(&self, progress: Progress) {
        // Nobody listens once the run is over.
        let _ = self.news.send(progress);
    }
}
