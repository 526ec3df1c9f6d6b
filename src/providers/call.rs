//! What agents and judges implement, and what a call is given.

use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::Value as Json;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use crate::engine::{Ballot, Prompt, Reply, Verdict};
use crate::platform::Deadline;
use crate::platform::process::Launcher;
use crate::record::spending::Charge;
use crate::repository::{View, WorkingCopy};

/// The field of a kept round that has the call's changes up to its end.
pub(crate) const PATCH_SO_FAR: &str = "patch";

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

    /// What progress, the summary and the report call it.
    fn name(&self) -> &str {
        "Custom judge"
    }
}

/// Why a call gave no answer.
#[derive(Debug)]
#[non_exhaustive]
pub enum CallError {
    /// The call failed, and this reason is shown.
    Failed(String),
    /// The conversation cannot be continued. The run asks again with a whole prompt.
    ConversationLost,
    /// Continuing the conversation failed for this reason. The run asks again with a whole prompt, and
    /// counts this call towards its budget if it may have been `paid` for.
    #[allow(missing_docs, reason = "the variant's text covers its fields")]
    ContinuationFailed { reason: String, paid: bool },
    /// No server could be reached, for this reason.
    Unreachable(String),
    /// The model did answer, but its answer was cut off, refused or filtered. An evaluation counts this against
    /// the model, and any other failure against nobody.
    BadAnswer(String),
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
    pub(crate) deadline: Deadline,
    pub(crate) launcher: Arc<Launcher>,
    pub(crate) view: Option<Arc<View>>,
    /// The call's own copy of the view, if it works in one.
    pub(crate) copy: Option<WorkingCopy>,
    /// The images and PDFs of the context, by their paths in the view.
    pub(crate) pictures: Vec<PathBuf>,
    pub(crate) directory: PathBuf,
    pub(crate) news: UnboundedSender<News>,
    /// What was kept of each round of tools when this call was last made.
    pub(crate) earlier_rounds: Vec<Arc<Json>>,
    pub(crate) has_made_a_request: AtomicBool,
}

/// What a call reports while it runs.
pub(crate) enum News {
    Activity {
        call: String,
        agent: String,
        text: String,
    },
    Warning(String),
    Charge {
        call: String,
        charge: Charge,
    },
    Round {
        call: String,
        kept: Json,
    },
    /// It is about to send another request, and waits until `permit` is dropped.
    NextRequest {
        call: String,
        permit: oneshot::Sender<()>,
    },
}

impl CallContext {
    /// Where an agent that reads the repository should work: in the run's private copy of it. With
    /// [`Prompt::writes`] the copy is this call's own, and what the agent changes there becomes its patch.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Says what the call is doing now.
    pub fn activity(&self, text: &str) {
        let text = self.one_line(text, 300);
        if !text.is_empty() {
            self.send(News::Activity { call: self.call.clone(), agent: self.who.clone(), text });
        }
    }

    /// Tells the user something that they should know even of a call that succeeds.
    pub fn warn(&self, text: &str) {
        self.send(News::Warning(self.cleaned(text)));
    }

    pub(crate) fn charge(&self, charge: Charge) {
        self.send(News::Charge { call: self.call.clone(), charge });
    }

    /// Keeps a round of tools for a resume.
    pub(crate) fn end_round(&self, mut kept: Json) {
        self.launcher.secrets.scrub_json(&mut kept);
        self.send(News::Round { call: self.call.clone(), kept });
    }

    /// The files that an agent reads, as they are now.
    pub(crate) async fn files(&self) -> Result<Arc<View>, String> {
        match &self.copy {
            Some(copy) => copy.view().await,
            None => Ok(self.view.clone().unwrap_or_default()),
        }
    }

    /// What the copy had when this call was last made, and did not get to its answer.
    pub(crate) fn patch_so_far(&self) -> Option<&str> {
        self.earlier_rounds.iter().rev().find_map(|kept| kept[PATCH_SO_FAR].as_str())
    }

    /// A run that is out of dollars stops the call here. Its first request was admitted with the call itself.
    pub(crate) async fn before_a_request(&self) {
        if self.has_made_a_request.swap(true, Relaxed) {
            let (permit, permitted) = oneshot::channel();
            self.send(News::NextRequest { call: self.call.clone(), permit });
            let _ = permitted.await;
        }
    }

    /// Takes out secrets, and the view's path.
    pub(crate) fn clean(&self, text: &mut String) {
        self.launcher.secrets.scrub(text);
        if let Some(view) = &self.view {
            view.remove_path_from(text);
        }
        if let Some(copy) = &self.copy {
            copy.remove_path_from(text);
        }
    }

    pub(crate) fn cleaned(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.clean(&mut text);
        text
    }

    /// It is cleaned before it is cut, since half a secret would not be recognised.
    pub(crate) fn one_line(&self, text: &str, limit: usize) -> String {
        crate::text::one_line(&self.cleaned(text), limit)
    }

    fn send(&self, news: News) {
        // Nobody listens once the run is over.
        let _ = self.news.send(news);
    }
}
