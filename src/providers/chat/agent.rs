//! One call to a chat agent: requests and tool calls, until it answers.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value as Json, json};
use tokio::sync::OnceCell;

use super::completion::{Completion, ToolCall};
use super::conversation::{self, TurnMemory};
use super::cut::Count;
use super::tools::{self, Tools};
use super::{Chat, snapshot};
use crate::engine::{Prompt, Reply, Usage, tidy};
use crate::locked;
use crate::platform::http::Endpoint;
use crate::platform::{Environment, unblocked};
use crate::providers::call::{Agent, CallContext, CallError, Pending};
use crate::providers::messages::Messages;
use crate::providers::retry::{AttemptError, Retries};

const RETRIES: Retries =
    Retries { attempts: 5, first_wait: Duration::from_secs(1), longest_wait: Duration::from_secs(20) };
/// Each round sends the whole conversation again, so these bound what a call costs.
const MOST_ROUNDS: usize = 30;
const MOST_BYTES_READ: usize = 300_000;
/// How often a model is told that it has read enough.
const MOST_REMINDERS: usize = 2;
const ENOUGH: &str =
    "Error: nothing more can be read. Give your answer now, and say what you could not check.";

pub struct ChatAgent {
    chat: Arc<Chat>,
    endpoint: Endpoint,
    /// Without and with tools. Taken once, so that every turn of a conversation starts the same.
    snapshots: [OnceCell<String>; 2],
    /// The models that have refused tools.
    toolless: Mutex<HashSet<String>>,
}

/// What one call has gathered so far.
#[derive(Default)]
struct SoFar {
    steps: Vec<Json>,
    said: Messages,
    usages: Vec<Usage>,
    count: Option<Count>,
    rounds: usize,
    bytes_read: usize,
    is_out_of_room: bool,
    reminders: usize,
    /// Something may have been paid for.
    is_paid: bool,
}

impl SoFar {
    fn has_read_enough(&self) -> bool {
        self.is_out_of_room || self.rounds > MOST_ROUNDS || self.bytes_read >= MOST_BYTES_READ
    }

    fn usage(&self) -> Usage {
        let tokens = |of: fn(&Usage) -> Option<u64>| {
            self.usages.iter().try_fold(0, |sum: u64, usage| Some(sum.saturating_add(of(usage)?)))
        };
        Usage {
            input_tokens: tokens(|usage| usage.input_tokens),
            output_tokens: tokens(|usage| usage.output_tokens),
            usd: self.usages.iter().map(|usage| usage.usd).sum(),
        }
    }
}

impl Agent for ChatAgent {
    fn ask<'a>(&'a self, prompt: &'a Prompt, context: &'a CallContext) -> Pending<'a, Reply> {
        Box::pin(self.call(prompt, context))
    }
}

impl ChatAgent {
    pub fn connect(chat: Arc<Chat>, environment: &Environment) -> Result<Self, String> {
        let (snapshots, toolless) = Default::default();
        Ok(Self { endpoint: chat.endpoint(environment)?, chat, snapshots, toolless })
    }

    async fn call(&self, prompt: &Prompt, context: &CallContext) -> Result<Reply, CallError> {
        let model = prompt.model.as_deref().or(self.chat.model.as_deref()).unwrap_or_default();
        let count = prompt.history.last().and_then(|turn| TurnMemory::of(turn).count);
        let mut progress = SoFar { count, ..SoFar::default() };
        context.activity(&format!("Waiting for {model}"));
        loop {
            let has_tools =
                self.chat.has_tools && (progress.rounds > 0 || !locked(&self.toolless).contains(model));
            match self.request(prompt, model, has_tools, &mut progress, context).await {
                Ok(completion) if completion.calls.is_empty() => {
                    return Ok(self.reply(completion, has_tools, progress));
                }
                Ok(completion) if has_tools => self.use_tools(completion, &mut progress, context).await?,
                Ok(_) => return Err(CallError::BadAnswer("it called a tool, and was offered none".into())),
                Err(AttemptError::NoTools(reason)) if has_tools && progress.rounds == 0 => {
                    progress.count = None;
                    if locked(&self.toolless).insert(model.into()) {
                        context.warn(&format!(
                            "{model} takes no tools, so it gets only a snapshot of the repository ({reason})"
                        ));
                    }
                }
                Err(error) => recover(error, prompt, &mut progress, context)?,
            }
        }
    }

    async fn request(
        &self,
        prompt: &Prompt,
        model: &str,
        has_tools: bool,
        progress: &mut SoFar,
        context: &CallContext,
    ) -> Result<Completion, AttemptError> {
        let snapshot = self.snapshot(has_tools, context).await.map_err(AttemptError::fatal)?;
        let messages = [conversation::opening(snapshot, prompt, has_tools), progress.steps.clone()].concat();
        let body = self.body(model, prompt.effort.as_deref(), &messages, has_tools);
        let attempt = || async {
            let response =
                self.endpoint.request(Method::POST, "/chat/completions").json(&body).send().await?;
            Completion::read(response, &self.chat, context).await
        };
        let completion = RETRIES.run(context, attempt).await?;
        progress.usages.push(completion.usage);
        progress.is_paid = true;
        if self.chat.detect_truncation {
            check_count(&messages, &completion, progress, context)?;
        }
        Ok(completion)
    }

    async fn snapshot(&self, has_tools: bool, context: &CallContext) -> Result<&String, String> {
        let take = async || {
            let view = context.view.clone().unwrap_or_default();
            unblocked(move || snapshot::take(&view, has_tools)).await.map(|taken| context.cleaned(&taken))
        };
        self.snapshots[usize::from(has_tools)].get_or_try_init(take).await
    }

    fn body(&self, model: &str, effort: Option<&str>, messages: &[Json], has_tools: bool) -> Json {
        let mut body = serde_json::Map::from_iter([
            ("model".into(), model.into()),
            ("messages".into(), messages.into()),
            ("stream".into(), true.into()),
            ("stream_options".into(), json!({"include_usage": true})),
        ]);
        if has_tools {
            body.insert("tools".into(), tools::DEFINITIONS.clone());
        }
        body.extend(self.chat.body.clone());
        body.extend(self.chat.effort_field.clone().zip(effort.map(Json::from)));
        body.retain(|_, value| !value.is_null());
        body.into()
    }

    async fn use_tools(
        &self,
        completion: Completion,
        progress: &mut SoFar,
        context: &CallContext,
    ) -> Result<(), String> {
        progress.rounds += 1;
        progress.reminders += usize::from(progress.has_read_enough());
        progress.said.current = tidy::without_thinking(&completion.content).into();
        progress.said.close();
        if progress.reminders > MOST_REMINDERS || progress.said.is_too_large() {
            return Err(format!(
                "it still called tools after {} rounds, and gave no answer",
                progress.rounds
            ));
        }
        progress.steps.push(conversation::calling(&completion, self.chat.replay_reasoning));
        for ToolCall { id, name, arguments, .. } in completion.calls {
            let content = if progress.has_read_enough() {
                ENOUGH.into()
            } else {
                context.activity(&format!("{name} {arguments}"));
                let view = context.view.clone().unwrap_or_default();
                let secrets = context.launcher.secrets.clone();
                unblocked(move || Tools { view: &view, secrets: &secrets }.call(&name, &arguments)).await
            };
            progress.bytes_read += content.len();
            progress.steps.push(json!({"role": "tool", "tool_call_id": id, "content": content}));
        }
        Ok(())
    }

    fn reply(&self, completion: Completion, has_tools: bool, progress: SoFar) -> Reply {
        let usage = progress.usage();
        let SoFar { steps, mut said, count, .. } = progress;
        // Thinking would make a sign-off look substantial.
        said.current = if steps.is_empty() {
            completion.content
        } else {
            tidy::without_thinking(&completion.content).into()
        };
        let reply = said.into_reply();
        // With tools, DeepSeek wants all earlier reasoning back.
        let is_wanted = !completion.reasoning.is_empty() && (self.chat.replay_reasoning || has_tools);
        let last = reply.messages.last().filter(|last| **last != reply.text).cloned();
        let session = TurnMemory { reasoning: is_wanted.then_some(completion.reasoning), steps, last, count };
        Reply { usage, ..reply.continuable(json!(session)) }
    }
}

fn check_count(
    messages: &[Json],
    completion: &Completion,
    progress: &mut SoFar,
    context: &CallContext,
) -> Result<(), AttemptError> {
    let Some(tokens) = completion.usage.input_tokens else {
        if progress.rounds == 0 {
            let who = &context.who;
            context.warn(&format!(
                "{who} reported no token count, so a prompt that its server cut short would go unseen"
            ));
        }
        return Ok(());
    };
    let count = Count::new(messages, &completion.model, tokens);
    if count.shows_a_cut(progress.count.replace(count.clone()).as_ref()) {
        return Err(AttemptError::Cut(format!(
            "its server read only {tokens} tokens, so it cut the prompt short without saying so; \
             give the model a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)"
        )));
    }
    Ok(())
}

/// Makes the next request one that may succeed, or else gives up.
fn recover(
    error: AttemptError,
    prompt: &Prompt,
    progress: &mut SoFar,
    context: &CallContext,
) -> Result<(), CallError> {
    let paid = progress.is_paid || matches!(error, AttemptError::Cut(_));
    match error {
        // A whole prompt is shorter than the conversation, and has no earlier message to be faulted.
        AttemptError::TooLong(reason) | AttemptError::Cut(reason) | AttemptError::Rejected(reason)
            if !prompt.history.is_empty() =>
        {
            Err(CallError::ContinuationFailed { reason, paid })
        }
        AttemptError::TooLong(_) | AttemptError::Cut(_) if conversation::make_room(&mut progress.steps) => {
            if !std::mem::replace(&mut progress.is_out_of_room, true) {
                context.warn(&format!(
                    "{} read more than its context holds, and answers from a part of it",
                    context.who
                ));
            }
            progress.count = None;
            Ok(())
        }
        error => Err(error.into()),
    }
}
