//! One response of a model API, read from its stream.

use futures_util::{StreamExt, TryStreamExt};
use reqwest::{RequestBuilder, Response};
use serde_json::Value as Json;

use super::wire::Reader;
use super::{Chat, errors};
use crate::engine::Usage;
use crate::platform::http;
use crate::providers::call::CallContext;
use crate::providers::meter::Meter;
use crate::providers::retry::AttemptError;
use crate::text::{LARGEST_TEXT, one_line};

/// Each token comes in an event of a few hundred bytes.
const LARGEST_STREAM: usize = 32 * LARGEST_TEXT;
pub const MOST_TOOL_CALLS: usize = 1000;

#[derive(Default)]
pub struct Completion {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Its messages, as they are sent back.
    pub turn: Vec<Json>,
    pub has_thought: bool,
    /// The model goes on if it is sent this turn and nothing more.
    pub is_paused: bool,
    /// The server marked the end of its response.
    pub is_closed: bool,
    pub usage: Usage,
    /// The one that answered, which a router picks.
    pub model: String,
}

#[derive(Default)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

struct Reception<'a> {
    chat: &'a Chat,
    context: &'a CallContext,
    reader: Box<dyn Reader>,
    meter: Meter<'a>,
    completion: Completion,
}

/// Sends a request once, and charges the run for it.
pub async fn fetch(
    request: RequestBuilder,
    chat: &Chat,
    meter: Meter<'_>,
    context: &CallContext,
) -> Result<Completion, AttemptError> {
    let response = match request.send().await {
        Ok(response) if response.status() == 200 => response,
        Ok(response) => {
            meter.refused(response.status());
            return Err(errors::of_response(chat, response, context).await);
        }
        Err(error) => return Err(meter.failed_to_send(error).into()),
    };
    let reader = chat.wire.wire().reader();
    let mut reception = Reception { chat, context, reader, meter, completion: Completion::default() };
    let kind = response.headers().get("content-type");
    if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
        reception.add_stream(response).await?;
    } else {
        reception.add_body(response).await?;
    }
    let Reception { reader, meter, mut completion, .. } = reception;
    if reader.has_ended() || completion.is_closed {
        completion.model.clone_from(&meter.model);
        completion.usage = meter.finish();
    }
    let completion = reader.finish(completion)?;
    completion.check_size()?;
    Ok(completion)
}

impl Completion {
    fn check_size(&self) -> Result<(), AttemptError> {
        if self.text.len() > LARGEST_TEXT || self.calls.len() > MOST_TOOL_CALLS {
            return Err(AttemptError::fatal("its answer is larger than the limit of 16 MiB".into()));
        }
        Ok(())
    }

    fn activity(&self) -> Option<&'static str> {
        if self.text.is_empty() { self.has_thought.then_some("Thinking") } else { Some("Writing") }
    }
}

impl Reception<'_> {
    async fn add_body(&mut self, response: Response) -> Result<(), AttemptError> {
        let raw = self.context.cleaned(&http::body(response, 4 * LARGEST_TEXT).await?);
        self.completion.is_closed = true;
        match serde_json::from_str(&raw) {
            Ok(body @ Json::Object(_)) => self.add(&body),
            _ => Err(AttemptError::fatal(format!(
                "its response is not a chat completion: {}",
                one_line(&raw, 200)
            ))),
        }
    }

    async fn add_stream(&mut self, response: Response) -> Result<(), AttemptError> {
        let mut received = 0;
        let bytes = response.bytes_stream().map_err(|error| std::io::Error::other(http::cause(error)));
        let bytes = bytes.map(move |bytes| {
            received += bytes.as_ref().map_or(0, |bytes| bytes.len());
            if received > LARGEST_STREAM {
                Err(std::io::Error::other("the stream does not end"))
            } else {
                bytes
            }
        });
        // The blank line ends a last event that the server left open.
        let bytes = bytes.chain(futures_util::stream::iter([Ok("\n\n".into())]));
        let mut events = std::pin::pin!(sse_stream::SseStream::from_bytes_stream(bytes));
        while let Some(event) = events.next().await {
            let (kind, data) = match event {
                Ok(event) => (event.event.unwrap_or_default(), event.data.unwrap_or_default()),
                Err(_) if self.reader.has_ended() => break,
                Err(error) => return Err(AttemptError::transient(format!("the stream broke off: {error}"))),
            };
            let data = self.context.launcher.secrets.redact(data.trim());
            if data == "[DONE]" {
                self.completion.is_closed = true;
                break;
            }
            // A chat server names only the events that are no part of the answer.
            let is_aside = self.chat.wire.is_chat() && !matches!(kind.as_str(), "" | "message");
            match serde_json::from_str(&data) {
                Ok(event) => self.add(&event)?,
                Err(_) if kind == "error" => {
                    return Err(errors::classify(self.chat, 200, &Json::Null, &data, None));
                }
                Err(_) if is_aside || !data.contains(['{', '}', '"']) => {}
                // Passing over an event would leave a hole in the answer.
                Err(error) => return Err(AttemptError::transient(format!("the stream is garbled: {error}"))),
            }
            // A proxy may hold the connection open long after.
            if self.completion.is_closed {
                break;
            }
        }
        Ok(())
    }

    fn add(&mut self, event: &Json) -> Result<(), AttemptError> {
        let before = self.completion.activity();
        // Even an error may say what was used.
        self.reader.add(event, &mut self.completion, &mut self.meter);
        if let Some((status, body)) = self.reader.error_in(event) {
            return Err(errors::classify(self.chat, status, &body, &body["error"].to_string(), None));
        }
        if let Some(now) = self.completion.activity().filter(|now| Some(*now) != before) {
            self.context.activity(now);
        }
        self.completion.check_size()
    }
}
