//! Agents behind an OpenAI-compatible chat API, streamed.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use reqwest::{Method, Response};
use serde_json::{Value as Json, json};

use super::call::{Agent, CallContext, CallError, Pending};
use super::retry::{AttemptError, Retries};
use super::snapshot;
use crate::engine::{Prompt, Reply, Usage};
use crate::platform::http::{self, Endpoint};
use crate::platform::{Environment, unblocked};
use crate::text::{LARGEST_TEXT, one_line};

const RETRIES: Retries =
    Retries { attempts: 5, first_wait: Duration::from_secs(1), longest_wait: Duration::from_secs(20) };
/// Each token comes in an event of a few hundred bytes.
const LARGEST_STREAM: usize = 32 * LARGEST_TEXT;

/// A `chat` entry of the registry.
pub struct Chat {
    pub url: String,
    pub url_env: Option<String>,
    pub key_env: Option<String>,
    pub model: Option<String>,
    pub effort_field: Option<String>,
    pub replay_reasoning: bool,
    pub detect_truncation: bool,
    /// Error codes and types that look transient and are not.
    pub final_errors: Vec<String>,
}

impl Chat {
    pub fn key<'e>(&self, environment: &'e Environment) -> Result<Option<&'e str>, String> {
        let Some(name) = &self.key_env else { return Ok(None) };
        environment
            .variable(name)
            .map(Some)
            .ok_or_else(|| format!("{name} is not set; export your API key as {name}"))
    }

    /// The base address, and where the user set it.
    fn address<'a>(&'a self, environment: &'a Environment) -> (&'a str, &'a str) {
        let overridden = self.url_env.as_deref().and_then(|name| Some((environment.variable(name)?, name)));
        overridden.unwrap_or((&self.url, "its `url`"))
    }

    pub fn endpoint(&self, environment: &Environment) -> Result<Endpoint, String> {
        let (url, named_by) = self.address(environment);
        Endpoint::new(url, named_by, self.key(environment)?)
    }

    pub fn identity(&self, environment: &Environment) -> Json {
        json!([self.address(environment).0.trim_end_matches('/'), self.effort_field, self.replay_reasoning])
    }

    /// By the body first, since one status can mean an empty balance or a busy second.
    fn attempt_error(&self, status: u16, body: &Json, raw: &str, wait: Option<Duration>) -> AttemptError {
        let error = &body["error"];
        let said = error["message"].as_str().or(error.as_str()).or(body["message"].as_str()).unwrap_or(raw);
        let codes = [&error["code"], &error["type"]]
            .map(|code| code.as_str().map_or(code.to_string(), str::to_owned));
        let status = if status == 200 {
            codes[0].parse().ok().filter(|code| (400..600).contains(code)).unwrap_or(500)
        } else {
            status
        };
        let reason = format!("HTTP {status}: {}", one_line(said, 500));
        let mentions = |phrases: &[&str]| {
            phrases.iter().any(|phrase| format!("{said} {codes:?}").to_lowercase().contains(phrase))
        };
        match status {
            _ if codes
                .iter()
                .any(|code| self.final_errors.contains(code) || code == "insufficient_quota") =>
            {
                AttemptError::fatal(reason)
            }
            _ if mentions(&["insufficient balance"]) => AttemptError::fatal(reason),
            401 | 403 => AttemptError::fatal(
                self.key_env.iter().fold(reason, |reason, name| format!("{reason}; check {name}")),
            ),
            400 | 413 if mentions(&["context", "too long", "token limit"]) => AttemptError::TooLong(reason),
            _ if http::is_transient(status) || (status == 402 && wait.is_some()) => {
                AttemptError::Transient { reason, wait }
            }
            _ => AttemptError::fatal(reason),
        }
    }
}

pub struct ChatAgent {
    chat: Arc<Chat>,
    endpoint: Endpoint,
    /// Taken once, so that every turn of a conversation starts the same.
    snapshot: tokio::sync::OnceCell<String>,
}

#[derive(Default)]
struct Completion {
    content: String,
    reasoning: String,
    finish: Option<String>,
    usage: Usage,
}

impl Completion {
    fn add(&mut self, chunk: &Json, chat: &Chat, context: &CallContext) -> Result<(), AttemptError> {
        if !chunk["error"].is_null() {
            return Err(chat.attempt_error(200, chunk, &chunk["error"].to_string(), None));
        }
        let choice = &chunk["choices"][0];
        let part = if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
        for (whole, key, doing) in [
            (&mut self.reasoning, "reasoning_content", "Thinking"),
            (&mut self.content, "content", "Writing"),
        ] {
            let more = part[key].as_str().unwrap_or_default();
            if whole.is_empty() && !more.is_empty() {
                context.activity(doing);
            }
            whole.push_str(more);
            if whole.len() > LARGEST_TEXT {
                return Err(AttemptError::fatal("its answer is larger than the limit of 16 MiB".into()));
            }
        }
        self.finish = choice["finish_reason"]
            .as_str()
            .filter(|reason| !reason.is_empty())
            .map(str::to_owned)
            .or(self.finish.take());
        if let Some(usage) = [&chunk["usage"], &choice["usage"]].into_iter().find(|usage| usage.is_object()) {
            let [input_tokens, output_tokens] = ["prompt_tokens", "completion_tokens"]
                .map(|key| usage[key].as_u64().filter(|tokens| *tokens > 0));
            self.usage = Usage { input_tokens, output_tokens, usd: usage["cost"].as_f64() };
        }
        Ok(())
    }

    /// Only `stop` ends an answer; half a plan is a wrong result.
    fn whole(self) -> Result<Self, AttemptError> {
        Err(match self.finish.as_deref() {
            Some("stop") => return Ok(self),
            None => AttemptError::transient("the stream ended before the answer did".into()),
            Some(why @ ("insufficient_system_resource" | "network_error" | "aborted" | "error")) => {
                AttemptError::transient(format!("the server broke off the answer ({why})"))
            }
            Some("model_context_window_exceeded") => {
                AttemptError::fatal("its answer was cut off at the end of the model's context".into())
            }
            Some("length") => {
                AttemptError::fatal("its answer was cut off at the output limit (length)".into())
            }
            Some(why @ ("content_filter" | "sensitive")) => {
                AttemptError::fatal(format!("the provider filtered its answer ({why})"))
            }
            Some(why) => AttemptError::fatal(format!("its answer did not finish ({})", one_line(why, 60))),
        })
    }
}

impl ChatAgent {
    pub fn connect(chat: Arc<Chat>, environment: &Environment) -> Result<Self, String> {
        Ok(Self { endpoint: chat.endpoint(environment)?, chat, snapshot: Default::default() })
    }

    async fn snapshot(&self, context: &CallContext) -> Result<&String, String> {
        let take = async || {
            let view = context.view.clone().unwrap_or_default();
            unblocked(move || snapshot::take(&view)).await.map(|taken| context.cleaned(&taken))
        };
        self.snapshot.get_or_try_init(take).await
    }

    fn body(&self, prompt: &Prompt, snapshot: &str) -> Json {
        let mut messages = vec![json!({"role": "system", "content": snapshot})];
        for turn in &prompt.history {
            let mut answer = json!({"role": "assistant", "content": turn.reply.text});
            if let Some(reasoning) = turn.reply.session["reasoning"].as_str() {
                answer["reasoning_content"] = reasoning.into();
            }
            messages.extend([json!({"role": "user", "content": turn.prompt}), answer]);
        }
        messages.push(json!({"role": "user", "content": prompt.text}));
        let model = prompt.model.as_ref().or(self.chat.model.as_ref());
        let mut body = json!({
            "model": model,
            "messages": messages,
            "stream": true,
            "stream_options": {"include_usage": true},
        });
        if let Some((field, effort)) = self.chat.effort_field.as_ref().zip(prompt.effort.as_deref()) {
            body[field] = effort.into();
        }
        body
    }

    async fn attempt(&self, body: &Json, context: &CallContext) -> Result<Completion, AttemptError> {
        let response = self.endpoint.request(Method::POST, "/chat/completions").json(body).send().await?;
        let (status, wait) = (response.status().as_u16(), http::retry_after(response.headers()));
        let streamed = response
            .headers()
            .get("content-type")
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        if status == 200 && streamed {
            return self.stream(response, context).await?.whole();
        }
        let raw = http::body(response, 4 * LARGEST_TEXT).await?;
        let raw = context.cleaned(&raw);
        let json: Json = serde_json::from_str(&raw).unwrap_or_default();
        if status != 200 {
            return Err(self.chat.attempt_error(status, &json, &raw, wait));
        }
        if !json.is_object() {
            return Err(AttemptError::fatal(format!(
                "its response is not a chat completion: {}",
                one_line(&raw, 200)
            )));
        }
        let mut completion = Completion::default();
        completion.add(&json, &self.chat, context)?;
        completion.whole()
    }

    async fn stream(&self, response: Response, context: &CallContext) -> Result<Completion, AttemptError> {
        let (mut completion, mut received) = (Completion::default(), 0);
        let bytes = response.bytes_stream().map_err(|error| std::io::Error::other(http::cause(error))).map(
            move |bytes| {
                received += bytes.as_ref().map_or(0, |bytes| bytes.len());
                if received > LARGEST_STREAM {
                    Err(std::io::Error::other("the stream does not end"))
                } else {
                    bytes
                }
            },
        );
        // The blank line ends a last event that the server left open.
        let bytes = bytes.chain(futures_util::stream::iter([Ok("\n\n".into())]));
        let mut events = std::pin::pin!(sse_stream::SseStream::from_bytes_stream(bytes));
        while let Some(event) = events.next().await {
            let data = match event {
                Ok(event) => event.data.unwrap_or_default(),
                Err(_) if completion.finish.is_some() => break,
                Err(error) => return Err(AttemptError::transient(format!("the stream broke off: {error}"))),
            };
            match data.trim() {
                "[DONE]" => break,
                "" => {}
                // Passing over an event would leave a hole in the answer.
                data => {
                    let chunk =
                        serde_json::from_str(&context.launcher.secrets.redact(data)).map_err(|error| {
                            AttemptError::transient(format!("the stream is garbled: {error}"))
                        })?;
                    completion.add(&chunk, &self.chat, context)?;
                }
            }
        }
        Ok(completion)
    }

    async fn call(&self, prompt: &Prompt, context: &CallContext) -> Result<Reply, CallError> {
        let body = self.body(prompt, self.snapshot(context).await?);
        context.activity(&format!("Waiting for {}", body["model"].as_str().unwrap_or_default()));
        let completion = match RETRIES.run(context, || self.attempt(&body, context)).await {
            // A whole prompt is shorter than the conversation.
            Err(AttemptError::TooLong(reason)) if !prompt.history.is_empty() => {
                return Err(CallError::ContinuationFailed { reason, paid: false });
            }
            settled => settled?,
        };
        let earlier = prompt.history.last().and_then(|turn| turn.reply.usage.input_tokens);
        match completion.usage.input_tokens {
            _ if !self.chat.detect_truncation => {}
            None => context.warn(&format!(
                "{} reported no token count, so a prompt that its server cut short would go unseen",
                context.who
            )),
            Some(tokens) if was_cut(&body, tokens, earlier) => {
                return Err(format!(
                    "its server read only {tokens} tokens, so it cut the prompt short without saying so; \
                     give the model a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)"
                )
                .into());
            }
            Some(_) => {}
        }
        let reasoning = Some(completion.reasoning)
            .filter(|reasoning| self.chat.replay_reasoning && !reasoning.is_empty());
        Ok(Reply {
            usage: completion.usage,
            ..Reply::new(completion.content).continuable(json!({"reasoning": reasoning}))
        })
    }
}

impl Agent for ChatAgent {
    fn ask<'a>(&'a self, prompt: &'a Prompt, context: &'a CallContext) -> Pending<'a, Reply> {
        Box::pin(self.call(prompt, context))
    }
}

/// Whether the server counted too few tokens to have read all that was sent.
fn was_cut(body: &Json, tokens: u64, last_turn: Option<u64>) -> bool {
    let texts = || {
        body["messages"].as_array().into_iter().flatten().filter_map(|message| message["content"].as_str())
    };
    let words = texts()
        .flat_map(|text| text.split(|c: char| !c.is_alphanumeric()))
        .filter(|word| !word.is_empty())
        .count() as u64;
    let letters = texts().flat_map(str::chars).filter(|c| c.is_alphanumeric()).count() as u64;
    // A word is at least one token, and a token seldom more than five letters.
    let too_few = tokens < words * 9 / 10 && tokens < letters / 4;
    // A server cuts to its context size, or to half of it, and those are powers of two.
    let fills_a_context = tokens > 2000 && (tokens - 4).next_power_of_two() <= tokens + 4;
    too_few || fills_a_context && tokens < words * 5 / 4 || last_turn.is_some_and(|before| tokens < before)
}
