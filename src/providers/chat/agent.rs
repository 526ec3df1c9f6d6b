//! One call to an agent behind an API: requests and tool calls, until it answers.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::sync::OnceCell;

use super::completion::{self, Completion, ToolCall};
use super::conversation::{self, TurnMemory};
use super::cut::Count;
use super::pictures::Picture;
use super::so_far::{Round, SoFar};
use super::tools::{self, Tools};
use super::wire::Request;
use super::{Chat, snapshot, writing_tools};
use crate::engine::{Prompt, Reply, tidy};
use crate::locked;
use crate::platform::http::Endpoint;
use crate::platform::{Environment, unblocked};
use crate::providers::call::{Agent, CallContext, CallError, PATCH_SO_FAR, Pending};
use crate::providers::meter::Meter;
use crate::providers::price::Pricing;
use crate::providers::retry::{AttemptError, Retries};
use crate::providers::run_tool::WRITING_TOOLS;

const RETRIES: Retries =
    Retries { attempts: 5, first_wait: Duration::from_secs(1), longest_wait: Duration::from_secs(20) };
/// How often a model is told that it has read enough.
const MOST_REMINDERS: usize = 2;
const ENOUGH: &str =
    "Error: no more tools can be used. Give your answer now, and say what you could not do or check.";
/// The field that asks a chat server for its usage.
const STREAM_OPTIONS: &str = "stream_options";

pub struct ChatAgent {
    chat: Arc<Chat>,
    pricing: Arc<Pricing>,
    endpoint: Endpoint,
    /// Without and with tools. Taken once, so that every turn of a conversation starts the same.
    snapshots: [OnceCell<String>; 2],
    pictures: OnceCell<Vec<Picture>>,
    /// The models that have refused tools.
    toolless: Mutex<HashSet<String>>,
    refuses_stream_options: AtomicBool,
}

impl Agent for ChatAgent {
    fn ask<'a>(&'a self, prompt: &'a Prompt, context: &'a CallContext) -> Pending<'a, Reply> {
        Box::pin(self.call(prompt, context))
    }
}

impl ChatAgent {
    pub fn connect(
        chat: Arc<Chat>,
        pricing: Arc<Pricing>,
        environment: &Environment,
    ) -> Result<Self, String> {
        let (snapshots, pictures, toolless, refuses_stream_options) = Default::default();
        let endpoint = chat.endpoint(environment)?;
        Ok(Self { chat, pricing, endpoint, snapshots, pictures, toolless, refuses_stream_options })
    }

    async fn call(&self, prompt: &Prompt, context: &CallContext) -> Result<Reply, CallError> {
        let model = prompt.model.as_deref().or(self.chat.model.as_deref()).unwrap_or_default();
        let mut so_far = SoFar { writes: prompt.writes, ..restored(context) };
        so_far.count = prompt.history.last().and_then(|turn| TurnMemory::of(turn).count);
        context.activity(&format!("Waiting for {model}"));
        loop {
            let has_tools = self.chat.has_tools
                && (prompt.writes || so_far.rounds > 0 || !locked(&self.toolless).contains(model));
            match self.request(prompt, model, has_tools, &mut so_far, context).await {
                Ok(completion) if completion.calls.is_empty() && !completion.is_paused => {
                    return Ok(self.reply(completion, has_tools, so_far));
                }
                // Its changes are worth more than the words that it will not give.
                Ok(completion) if prompt.writes && so_far.reminders >= MOST_REMINDERS => {
                    context.warn(&format!(
                        "{} used up its rounds of tools, so its work may be unfinished",
                        context.who
                    ));
                    return Ok(Reply {
                        usage: so_far.usage.unwrap_or_default(),
                        ..Reply::new(completion.text)
                    });
                }
                Ok(completion) if has_tools => self.use_tools(completion, &mut so_far, context).await?,
                Ok(_) => return Err(CallError::BadAnswer("it called a tool, and was offered none".into())),
                Err(AttemptError::NoTools(reason)) if has_tools && so_far.rounds == 0 && !prompt.writes => {
                    so_far.count = None;
                    if locked(&self.toolless).insert(model.into()) {
                        context.warn(&format!(
                            "{model} takes no tools, so it gets only a snapshot of the repository ({reason})"
                        ));
                    }
                }
                Err(error) => self.recover(error, prompt, &mut so_far, context)?,
            }
        }
    }

    async fn request(
        &self,
        prompt: &Prompt,
        model: &str,
        has_tools: bool,
        so_far: &mut SoFar,
        context: &CallContext,
    ) -> Result<Completion, AttemptError> {
        let system = self.snapshot(has_tools, context).await.map_err(AttemptError::fatal)?;
        let pictures = self.pictures(context).await.map_err(AttemptError::fatal)?;
        let mut messages = conversation::opening(self.chat.wire, prompt, pictures, has_tools);
        messages.extend_from_slice(&so_far.steps);
        let reading = if has_tools { &tools::DEFINITIONS[..] } else { &[] };
        let tools = &[reading, if prompt.writes { &WRITING_TOOLS } else { &[] }].concat();
        let body =
            self.chat.body(&Request { model, system, messages: &messages, tools }, prompt.effort.as_deref());
        let completion = self.send(body, model, context).await?;
        so_far.usage = Some(so_far.usage.map_or(completion.usage, |usage| usage.plus(completion.usage)));
        if self.chat.detect_truncation {
            messages.push(json!({"content": system}));
            check_count(&messages, &completion, so_far, context)?;
        }
        Ok(completion)
    }

    async fn send(
        &self,
        mut body: Json,
        model: &str,
        context: &CallContext,
    ) -> Result<Completion, AttemptError> {
        let path = self.chat.wire.wire().path(model);
        loop {
            if let Some(fields) = body.as_object_mut().filter(|_| self.refuses_stream_options.load(Relaxed)) {
                fields.shift_remove(STREAM_OPTIONS);
            }
            let attempt = || async {
                let meter = Meter::start(context, &self.pricing, model).await;
                completion::fetch(
                    self.endpoint.request(Method::POST, &path).json(&body),
                    &self.chat,
                    meter,
                    context,
                )
                .await
            };
            match RETRIES.run(context, attempt).await {
                Err(AttemptError::Rejected(why))
                    if why.contains(STREAM_OPTIONS) && !body[STREAM_OPTIONS].is_null() =>
                {
                    self.refuses_stream_options.store(true, Relaxed);
                }
                settled => return settled,
            }
        }
    }

    async fn snapshot(&self, has_tools: bool, context: &CallContext) -> Result<&String, String> {
        let take = async || {
            let view = context.view.clone().unwrap_or_default();
            unblocked(move || snapshot::take(&view, has_tools)).await.map(|taken| context.cleaned(&taken))
        };
        self.snapshots[usize::from(has_tools)].get_or_try_init(take).await
    }

    async fn pictures(&self, context: &CallContext) -> Result<&[Picture], String> {
        if !self.chat.sees_pictures || context.pictures.is_empty() {
            return Ok(&[]);
        }
        let read = async || {
            let view = context.view.clone().unwrap_or_default();
            let paths = context.pictures.clone();
            unblocked(move || paths.iter().map(|path| Picture::read(path, &view)).collect()).await
        };
        self.pictures.get_or_try_init(read).await.map(Vec::as_slice)
    }

    async fn use_tools(
        &self,
        completion: Completion,
        so_far: &mut SoFar,
        context: &CallContext,
    ) -> Result<(), String> {
        so_far.reminders += usize::from(so_far.has_read_enough(0));
        if so_far.reminders > MOST_REMINDERS || so_far.said.is_too_large() {
            return Err(format!(
                "it still called tools after {} rounds, and gave no answer",
                so_far.rounds + 1
            ));
        }
        let mut round = Round {
            number: so_far.rounds + 1,
            said: tidy::without_thinking(&completion.text).into(),
            steps: completion.turn,
            bytes_read: 0,
        };
        // Some servers refuse a call of tools that comes back without this field.
        if self.chat.replay_reasoning
            && let Some(Json::Object(message)) = round.steps.last_mut()
        {
            message.entry("reasoning_content").or_insert("".into());
        }
        let mut results = Vec::new();
        for call in completion.calls {
            let result = if so_far.has_read_enough(round.bytes_read) {
                ENOUGH.into()
            } else {
                // A mistake is told to the model, which can try again.
                use_tool(&call, so_far.writes, context)
                    .await
                    .unwrap_or_else(|reason| format!("Error: {reason}"))
            };
            round.bytes_read += result.len();
            results.push((call, result));
        }
        let may_have_written = results.iter().any(|(call, _)| writing_tools::has(&call.name));
        if !results.is_empty() {
            round.steps.extend(self.chat.wire.wire().results(results));
        }
        let mut kept = json!(round);
        if let Some(copy) = context.copy.as_ref().filter(|_| so_far.writes && may_have_written) {
            let patch = Some(copy.changes().await?.patch);
            if patch != so_far.patch {
                kept[PATCH_SO_FAR] = json!(patch);
                so_far.patch = patch;
            }
        }
        context.end_round(kept);
        so_far.add(round);
        Ok(())
    }

    fn reply(&self, completion: Completion, has_tools: bool, so_far: SoFar) -> Reply {
        let SoFar { steps, mut said, count, usage, .. } = so_far;
        // Thinking would make a sign-off look substantial.
        said.current =
            if steps.is_empty() { completion.text } else { tidy::without_thinking(&completion.text).into() };
        let reply = said.into_reply();
        let wire = self.chat.wire;
        // With tools, DeepSeek wants all earlier reasoning back.
        let is_wanted = self.chat.replay_reasoning || has_tools || !wire.is_chat();
        let answer = if is_wanted { wire.wire().keep(completion.turn) } else { Vec::new() };
        let last = reply.messages.last().filter(|last| **last != reply.text).cloned();
        let session = TurnMemory { wire, steps, answer, reasoning: None, last, count };
        Reply { usage: usage.unwrap_or_default(), ..reply.continuable(json!(session)) }
    }

    /// Makes the next request one that may succeed, or else gives up.
    fn recover(
        &self,
        error: AttemptError,
        prompt: &Prompt,
        so_far: &mut SoFar,
        context: &CallContext,
    ) -> Result<(), CallError> {
        let paid = so_far.usage.is_some() || matches!(error, AttemptError::Cut(_));
        match error {
            // A whole prompt is shorter than the conversation, and has no earlier message to be faulted.
            AttemptError::TooLong(reason) | AttemptError::Cut(reason) | AttemptError::Rejected(reason)
                if !prompt.history.is_empty() =>
            {
                Err(CallError::ContinuationFailed { reason, paid })
            }
            AttemptError::TooLong(_) | AttemptError::Cut(_) if so_far.make_room(self.chat.wire) => {
                if !std::mem::replace(&mut so_far.is_out_of_room, true) {
                    let who = &context.who;
                    context.warn(&format!(
                        "{who} read more than its context holds, and answers from a part of it"
                    ));
                }
                so_far.count = None;
                Ok(())
            }
            AttemptError::Rejected(reason) if so_far.is_only_restored() => {
                context.warn(&format!(
                    "{} cannot go on from what it had read, and starts afresh: {reason}",
                    context.who
                ));
                *so_far = SoFar { writes: prompt.writes, ..SoFar::default() };
                Ok(())
            }
            error => Err(error.into()),
        }
    }
}

/// The rounds that an earlier attempt at this call finished.
fn restored(context: &CallContext) -> SoFar {
    let mut so_far = SoFar::default();
    for round in context.earlier_rounds.iter().filter_map(|kept| Round::deserialize(&**kept).ok()) {
        if round.number == 1 {
            so_far = SoFar::default();
        }
        so_far.add(round);
    }
    so_far
}

async fn use_tool(
    ToolCall { name, arguments, .. }: &ToolCall,
    writes: bool,
    context: &CallContext,
) -> Result<String, String> {
    if let Some(copy) = context.copy.as_ref().filter(|_| writes && writing_tools::has(name)) {
        return writing_tools::call(name, arguments, copy, context).await;
    }
    context.activity(&format!("{name} {arguments}"));
    let view = context.files().await?;
    let secrets = context.launcher.secrets.clone();
    let (name, arguments) = (name.clone(), arguments.clone());
    unblocked(move || Tools { view: &view, secrets: &secrets }.call(&name, &arguments)).await
}

fn check_count(
    messages: &[Json],
    completion: &Completion,
    so_far: &mut SoFar,
    context: &CallContext,
) -> Result<(), AttemptError> {
    let Some(tokens) = completion.usage.input_tokens else {
        if so_far.rounds == 0 {
            let who = &context.who;
            context.warn(&format!(
                "{who} reported no token count, so a prompt that its server cut short would go unseen"
            ));
        }
        return Ok(());
    };
    let count = Count::new(messages, &completion.model, tokens);
    if count.shows_a_cut(so_far.count.replace(count.clone()).as_ref()) {
        return Err(AttemptError::Cut(format!(
            "its server read only {tokens} tokens, so it cut the prompt short without saying so; \
             give the model a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)"
        )));
    }
    Ok(())
}
