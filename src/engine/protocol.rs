//! What passes between the engine and its drivers.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Ballot, CallId, Conclusion, Failure, FileRequest, Note, Verdict};
use crate::text::Text;
use crate::workflow::HumanOption;

#[derive(Debug)]
pub enum Command {
    Start(Arc<Call>),
    Cancel(CallId),
    Tell(Note),
    /// After a failure, the calls that were neither answered nor cancelled are still in flight.
    End(Box<Result<Conclusion, Failure>>),
}

#[derive(Debug)]
pub struct Call {
    pub id: CallId,
    pub request: Request,
}

#[derive(Debug)]
pub enum Request {
    Ask(Prompt),
    Judge(Ballot),
    Read(FileRequest),
    Exec(Invocation),
    Human(Inquiry),
    Timer { ms: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallKind {
    Ask,
    Judge,
    Read,
    Exec,
    Human,
    Timer,
}

#[derive(Debug)]
pub struct Invocation {
    pub program: String,
    pub args: Vec<String>,
    /// From where it would start otherwise.
    pub cwd: Option<String>,
    pub env: Vec<(String, String)>,
    pub stdin: String,
    pub keys: Vec<String>,
    /// With a patch, it runs confined, in a copy that has the patch.
    pub on: Option<Arc<str>>,
    /// What it must print as JSON.
    pub shape: Option<Arc<super::shape::Shape>>,
    pub timeout: Option<f64>,
}

/// What a person is asked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inquiry {
    /// The question.
    pub text: String,
    /// What may be picked.
    pub options: Vec<HumanOption>,
    /// A digest of all that led up to it. The same words can stand for approving another plan.
    pub(crate) preceding: String,
}

/// What an agent is asked.
#[derive(Debug)]
#[non_exhaustive]
pub struct Prompt {
    /// The agent's name in this run.
    pub agent: String,
    /// The rendered prompt.
    pub text: Arc<str>,
    /// The conversation to continue; empty for a new one.
    pub history: Vec<Turn>,
    /// Whether a later prompt may continue this conversation.
    pub keep: bool,
    /// The model that the user picked, if any.
    pub model: Option<String>,
    /// The reasoning effort that the user picked, if any.
    pub effort: Option<String>,
    /// Whether the agent is to change the files of [`CallContext::directory`](crate::CallContext::directory).
    pub writes: bool,
    /// With a patch, the agent works in a copy of its own that has the patch.
    pub(crate) on: Option<Arc<str>>,
    pub(crate) timeout: Option<f64>,
    /// What the answer must end with, if it is to be structured.
    pub(crate) shape: Option<Arc<super::shape::Shape>>,
    pub(crate) may_lack_the_block: bool,
}

/// An earlier prompt of a conversation, and its reply.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Turn {
    /// What was asked.
    pub prompt: Arc<str>,
    /// What was answered.
    pub reply: Arc<Reply>,
}

/// An agent's answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    /// The answer itself.
    pub text: String,
    /// Whatever the agent needs to continue the conversation; null if it cannot. It is journalled.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub session: Json,
    /// What the call used.
    #[serde(default)]
    pub usage: Usage,
    /// All that the agent said in this turn, if that is more than the answer.
    #[serde(skip)]
    pub(crate) messages: Vec<String>,
    /// What it changed, if it was asked to write.
    #[serde(skip)]
    pub(crate) patch: Option<Patch>,
    /// Taken from an earlier run, whose conversation is not ours to continue.
    #[serde(skip)]
    pub(crate) borrowed: bool,
    /// It is made up, and stands for an answer whose text passes the stage's checks.
    #[serde(skip)]
    pub(crate) is_stand_in: bool,
}

/// How a call's copy differs from the view.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Patch {
    pub text: Text,
    /// For each change that was left out of it, a sentence that says why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<String>,
}

impl Reply {
    /// An answer whose conversation cannot be continued.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Lets a later prompt continue the conversation. `session` comes back in [`Prompt::history`].
    pub fn continuable(self, session: Json) -> Self {
        Self { session, ..self }
    }
}

/// What one call used. `None` is unknown, which is never zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Tokens sent, cached ones included.
    pub input_tokens: Option<u64>,
    /// Tokens generated.
    pub output_tokens: Option<u64>,
    /// US dollars, where the provider reports them or has a price.
    pub usd: Option<f64>,
}

impl Usage {
    /// Of both together.
    pub(crate) fn plus(self, other: Self) -> Self {
        let tokens = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
        Self {
            input_tokens: tokens(self.input_tokens, other.input_tokens),
            output_tokens: tokens(self.output_tokens, other.output_tokens),
            usd: self.usd.zip(other.usd).map(|(a, b)| a + b),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Event {
    /// Milliseconds on the run's clock, which stands still between attempts.
    pub at: u64,
    pub call: CallId,
    pub outcome: Outcome,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Answer(Arc<Reply>),
    Verdict(Verdict),
    File(String),
    /// Their texts, by their paths.
    Files(BTreeMap<String, String>),
    Exit(ProgramExit),
    Decision(Decision),
    Elapsed,
    Failed(CallFailure),
    /// The agent could not continue its conversation. `paid` unless it is known that nothing was spent.
    Lost {
        reason: Option<String>,
        paid: bool,
    },
    /// The driver will not continue the conversation: its last call did not finish, or was borrowed.
    Abandoned,
}

#[derive(Clone, Debug)]
pub struct ProgramExit {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub truncated: bool,
}

/// A person's answer to an [`Inquiry`].
#[derive(Clone, Debug)]
pub struct Decision {
    /// The name of one of its options.
    pub choice: String,
    /// Their own words, which may be empty.
    pub comment: String,
}

#[derive(Clone, Debug)]
pub struct CallFailure {
    pub reason: String,
    pub cause: Cause,
}

/// Why a call gave nothing of use, as far as that decides the remedy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The run's time for a call ran out.
    RunTimeout,
    /// The stage's own `timeout=` did.
    StageTimeout,
    /// No server could be reached.
    Network,
    /// The model's answer was cut off, refused or filtered.
    BadAnswer,
    Other,
}

impl Outcome {
    pub fn failed(reason: impl Into<String>) -> Self {
        Self::Failed(CallFailure { reason: reason.into(), cause: Cause::Other })
    }
}

impl CallKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ask => "ask",
            Self::Judge => "judge",
            Self::Read => "read",
            Self::Exec => "exec",
            Self::Human => "human",
            Self::Timer => "timer",
        }
    }

    pub fn costs_money(self) -> bool {
        matches!(self, Self::Ask | Self::Judge)
    }
}

impl Call {
    pub fn kind(&self) -> CallKind {
        match self.request {
            Request::Ask(_) => CallKind::Ask,
            Request::Judge(_) => CallKind::Judge,
            Request::Read(_) => CallKind::Read,
            Request::Exec(_) => CallKind::Exec,
            Request::Human(_) => CallKind::Human,
            Request::Timer { .. } => CallKind::Timer,
        }
    }

    pub fn prompt(&self) -> Option<&Prompt> {
        if let Request::Ask(prompt) = &self.request { Some(prompt) } else { None }
    }

    pub fn agent(&self) -> Option<&str> {
        self.prompt().map(|prompt| prompt.agent.as_str())
    }

    /// The patch that its copy starts with, if it works in one.
    pub fn starts_on(&self) -> Option<&str> {
        match &self.request {
            Request::Ask(Prompt { on, .. }) | Request::Exec(Invocation { on, .. }) => on.as_deref(),
            _ => None,
        }
    }

    /// In seconds, if the stage overrides `--timeout`.
    pub fn timeout(&self) -> Option<f64> {
        match &self.request {
            Request::Ask(Prompt { timeout, .. }) | Request::Exec(Invocation { timeout, .. }) => *timeout,
            _ => None,
        }
    }

    /// The stage that makes it.
    pub fn stage(&self) -> &str {
        self.id.visit.stages().last().map_or("", String::as_str)
    }

    /// Whether it is one of the agent calls whose grace that timer counts down.
    pub fn is_timed_by(&self, timer: &Call) -> bool {
        self.prompt().is_some() && self.id.visit == timer.id.visit
    }

    /// Whether it is made by this stage, or by a body or workflow that the stage runs.
    pub fn is_within(&self, stage: &str) -> bool {
        self.id.visit.stages().iter().any(|name| name == stage)
    }
}
