//! Constructors with which an [`Agent`](crate::Agent) or a [`Judge`](crate::Judge) can be called outside a run.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value as Json;

use crate::engine::{Ballot, Prompt, Question, Reply, Turn};
use crate::platform::process::Launcher;
use crate::platform::{Deadline, Environment};
use crate::providers::Registry;
use crate::providers::call::CallContext;
use crate::settings::DEFAULT_TIMEOUT;

impl Prompt {
    /// The first prompt of a conversation, for testing an agent.
    ///
    /// ```
    /// use jev_planner::{Agent, CallContext, Pending, Prompt, Reply};
    ///
    /// struct Counter;
    ///
    /// impl Agent for Counter {
    ///     fn ask<'a>(&'a self, prompt: &'a Prompt, _: &'a CallContext) -> Pending<'a, Reply> {
    ///         Box::pin(async move { Ok(Reply::new(format!("Turn {}", prompt.history.len() + 1))) })
    ///     }
    /// }
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() {
    /// let context = CallContext::outside_a_run(".");
    /// let first = Prompt::new("counter", "Draft a plan");
    /// let reply = Counter.ask(&first, &context).await.unwrap();
    /// let second = first.followed_by(reply, "Review it");
    /// assert_eq!(Counter.ask(&second, &context).await.unwrap().text, "Turn 2");
    /// # }
    /// ```
    pub fn new(agent: &str, text: &str) -> Self {
        Self {
            agent: agent.into(),
            text: text.into(),
            history: Vec::new(),
            keep: true,
            model: None,
            effort: None,
            writes: false,
            on: None,
            may_lack_the_block: false,
            timeout: None,
            shape: None,
        }
    }

    /// The next prompt of this conversation, once this one has had its reply.
    #[must_use]
    pub fn followed_by(mut self, reply: Reply, text: &str) -> Self {
        let prompt = std::mem::replace(&mut self.text, text.into());
        self.history.push(Turn { prompt, reply: reply.into() });
        self
    }
}

impl Ballot {
    /// A ballot about `state` with no question yet, for testing a judge.
    ///
    /// ```
    /// use jev_planner::{Ballot, Question};
    ///
    /// let sound = Question::Noul { instructions: "Is the plan sound?".into(), criteria: Default::default() };
    /// let ballot = Ballot::new("1. Add a cache".into()).asking("sound", sound);
    /// assert_eq!(ballot.questions["sound"].instructions(), "Is the plan sound?");
    /// ```
    pub fn new(state: Json) -> Self {
        Self { state, questions: IndexMap::new(), may_shorten: false, server: None }
    }

    /// With one more question.
    #[must_use]
    pub fn asking(mut self, id: &str, question: Question) -> Self {
        self.questions.insert(id.into(), question);
        self
    }
}

impl CallContext {
    /// For a call that a test makes. Nobody hears what it reports.
    pub fn outside_a_run(directory: impl Into<PathBuf>) -> Self {
        let environment = Environment::of_this_process();
        let secrets = Registry::built_in().secrets(&environment);
        let (news, _nobody) = tokio::sync::mpsc::unbounded_channel();
        Self {
            call: String::new(),
            who: String::new(),
            deadline: Deadline::after(Duration::from_secs_f64(DEFAULT_TIMEOUT)),
            launcher: Launcher::standalone(environment, secrets.into()),
            view: None,
            copy: None,
            directory: directory.into(),
            news,
            has_made_a_request: false.into(),
            pictures: Vec::new(),
            earlier_rounds: Vec::new(),
        }
    }
}
