//! What passes between the engine and its drivers. Events are journalled, so their form is released.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use super::{Ballot, Progress, Timings, Verdict};

#[derive(Debug)]
pub enum Command {
    Start(Arc<Call>),
    Cancel(String),
    Tell(Progress),
    /// After a failure, the calls that were neither answered nor cancelled are still in flight.
    End(Box<Result<Ending, Failure>>),
}

#[derive(Debug)]
pub struct Call {
    /// Structural, such as `review#2/revise#1/codex`: the same on every replay.
    pub id: String,
    pub stage: String,
    pub request: Request,
}

#[derive(Debug)]
pub enum Request {
    Ask(Prompt),
    Judge(Ballot),
    Read { path: String },
    Exec { program: String, args: Vec<String>, stdin: String, timeout: Option<f64> },
    Human { text: String, options: Vec<(String, String)> },
    Timer { ms: u64 },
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
    pub(crate) timeout: Option<f64>,
    /// What the answer must end with, if it is to be structured.
    pub(crate) shape: Option<Arc<super::shape::Shape>>,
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
    /// Taken from an earlier run, whose conversation is not ours to continue.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) borrowed: bool,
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
    /// US dollars, where the provider reports them.
    pub usd: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// Milliseconds on the run's clock, which stands still between attempts.
    pub at: u64,
    pub call: String,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Answer(Arc<Reply>),
    Verdict(Verdict),
    File(String),
    Exit {
        code: i32,
        stdout: String,
        stderr: String,
        truncated: bool,
    },
    Decision {
        choice: String,
        comment: String,
    },
    Elapsed,
    Failed(String),
    /// The agent no longer has the conversation, and nothing was spent.
    Lost,
    /// The driver will not continue the conversation: its last call did not finish, or was borrowed.
    Abandoned,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub stage: String,
    pub reason: String,
    /// The call to make again on `resume`. Without one, the workflow would only fail the same way.
    pub call: Option<String>,
    /// A mistake in the workflow is not for `catch` to route around.
    pub(super) catchable: bool,
    pub(super) commands_before: usize,
}

#[derive(Clone, Debug)]
pub struct Ending {
    pub outcome: String,
    pub output: String,
    pub exit: u8,
    pub summary: Option<String>,
    pub results: Map<String, Json>,
    pub timings: Timings,
    pub agent_calls: u64,
    pub judge_calls: u64,
    pub dropped: Vec<String>,
}

impl Call {
    pub fn kind(&self) -> &'static str {
        match self.request {
            Request::Ask(_) => "ask",
            Request::Judge(_) => "judge",
            Request::Read { .. } => "read",
            Request::Exec { .. } => "exec",
            Request::Human { .. } => "human",
            Request::Timer { .. } => "timer",
        }
    }

    pub fn prompt(&self) -> Option<&Prompt> {
        if let Request::Ask(prompt) = &self.request { Some(prompt) } else { None }
    }

    pub fn agent(&self) -> Option<&str> {
        self.prompt().map(|prompt| prompt.agent.as_str())
    }

    /// In seconds, if the stage overrides `--timeout`.
    pub fn timeout(&self) -> Option<f64> {
        match &self.request {
            Request::Ask(Prompt { timeout, .. }) | Request::Exec { timeout, .. } => *timeout,
            _ => None,
        }
    }

    /// The stage that makes it, then each that this one runs inside.
    pub fn stages(&self) -> impl Iterator<Item = &str> {
        self.id.rsplit('/').filter_map(|part| Some(part.split_once('#')?.0))
    }

    /// Whether it is one of the agent calls whose grace that timer counts down.
    pub fn is_timed_by(&self, timer: &Call) -> bool {
        let [own, timed] = [self, timer].map(|call| call.id.rsplit_once('/').map(|(visit, _)| visit));
        self.prompt().is_some() && own == timed
    }

    /// Whether it is made by this stage, or by a body or workflow that the stage runs.
    pub fn is_within(&self, stage: &str) -> bool {
        self.stages().any(|name| name == stage)
    }

    /// Equal for requests that may share an answer. `answerer` tells providers or judge models apart.
    pub fn hash(&self, answerer: &str) -> String {
        let head = match &self.request {
            Request::Ask(prompt) => json!([answerer, prompt.agent, prompt.model, prompt.effort]),
            Request::Judge(ballot) => json!([answerer, ballot.state, ballot.questions, ballot.may_shorten]),
            Request::Read { path } => json!(path),
            Request::Exec { program, args, stdin, .. } => json!([program, args, stdin]),
            Request::Human { text, options } => json!([text, options]),
            Request::Timer { ms } => json!([self.id, ms]),
        };
        let head = head.to_string();
        let texts = self.prompt().into_iter().flat_map(|prompt| {
            prompt.history.iter().flat_map(|turn| [&*turn.prompt, &turn.reply.text]).chain([&*prompt.text])
        });
        crate::text::sha256([self.kind(), &head].into_iter().chain(texts))
    }
}

impl Outcome {
    pub fn usage(&self) -> Option<Usage> {
        match self {
            Self::Answer(reply) => Some(reply.usage),
            Self::Verdict(verdict) => Some(verdict.usage),
            _ => None,
        }
    }
}
