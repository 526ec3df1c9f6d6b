//! One response of a chat API, put together from its stream.

use futures_util::{StreamExt, TryStreamExt};
use reqwest::Response;
use serde_json::{Map, Value as Json, json};

use super::{Chat, errors};
use crate::engine::Usage;
use crate::platform::http;
use crate::providers::call::CallContext;
use crate::providers::retry::AttemptError;
use crate::text::{LARGEST_TEXT, as_typed, one_line};

/// Each token comes in an event of a few hundred bytes.
const LARGEST_STREAM: usize = 32 * LARGEST_TEXT;
const MOST_TOOL_CALLS: usize = 1000;

#[derive(Default)]
pub struct Completion {
    pub content: String,
    pub reasoning: String,
    refusal: String,
    pub calls: Vec<ToolCall>,
    /// What a server wants back unchanged with the message, such as signed reasoning.
    pub opaque: Map<String, Json>,
    finish: Option<String>,
    pub usage: Usage,
    /// The one that answered, which a router picks.
    pub model: String,
}

#[derive(Default)]
pub struct ToolCall {
    index: Option<u64>,
    pub id: String,
    pub name: String,
    pub arguments: String,
    opaque: Map<String, Json>,
}

impl ToolCall {
    /// Servers refuse a conversation that holds arguments which do not parse.
    pub fn to_json(&self) -> Json {
        let is_valid = serde_json::from_str::<Map<_, _>>(&self.arguments).is_ok();
        let function = json!({"name": self.name, "arguments": if is_valid { &self.arguments } else { "{}" }});
        let own = [("id", self.id.as_str().into()), ("type", "function".into()), ("function", function)];
        own.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(self.opaque.clone()).collect()
    }
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

impl Completion {
    pub async fn read(response: Response, chat: &Chat, context: &CallContext) -> Result<Self, AttemptError> {
        let status = response.status().as_u16();
        let wait = http::retry_after(response.headers());
        let kind = response.headers().get("content-type");
        let mut completion = Self::default();
        if status == 200 && kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
            completion.add_stream(response, chat, context).await?;
            return completion.whole();
        }
        let raw = context.cleaned(&http::body(response, 4 * LARGEST_TEXT).await?);
        let json: Json = serde_json::from_str(&raw).unwrap_or_default();
        if status != 200 {
            return Err(errors::classify(chat, status, &json, &raw, wait));
        }
        if !json.is_object() {
            return Err(AttemptError::fatal(format!(
                "its response is not a chat completion: {}",
                one_line(&raw, 200)
            )));
        }
        completion.add(&json, chat, context)?;
        completion.whole()
    }

    async fn add_stream(
        &mut self,
        response: Response,
        chat: &Chat,
        context: &CallContext,
    ) -> Result<(), AttemptError> {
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
                Err(_) if self.finish.is_some() => break,
                Err(error) => return Err(AttemptError::transient(format!("the stream broke off: {error}"))),
            };
            let data = context.launcher.secrets.redact(data.trim());
            let is_keep_alive = !matches!(kind.as_str(), "" | "message") || !data.contains(['{', '}', '"']);
            match serde_json::from_str(&data) {
                _ if data == "[DONE]" => break,
                Ok(chunk) => self.add(&chunk, chat, context)?,
                Err(_) if kind == "error" => {
                    return Err(errors::classify(chat, 200, &Json::Null, &data, None));
                }
                Err(_) if is_keep_alive => {}
                // Passing over a chunk would leave a hole in the answer.
                Err(error) => return Err(AttemptError::transient(format!("the stream is garbled: {error}"))),
            }
        }
        Ok(())
    }

    fn add(&mut self, chunk: &Json, chat: &Chat, context: &CallContext) -> Result<(), AttemptError> {
        if !chunk["error"].is_null() {
            return Err(errors::classify(chat, 200, chunk, &chunk["error"].to_string(), None));
        }
        let choice = &chunk["choices"][0];
        let was_silent = (self.reasoning.is_empty(), self.content.is_empty());
        self.add_delta(if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] });
        match (was_silent.0 && !self.reasoning.is_empty(), was_silent.1 && !self.content.is_empty()) {
            (_, true) => context.activity("Writing"),
            (true, _) => context.activity("Thinking"),
            _ => {}
        }
        if self.content.len().max(self.reasoning.len()) > LARGEST_TEXT || self.calls.len() > MOST_TOOL_CALLS {
            return Err(AttemptError::fatal("its answer is larger than the limit of 16 MiB".into()));
        }
        let finish = Some(text(&choice["finish_reason"])).filter(|reason| !reason.is_empty());
        self.finish = finish.map(str::to_lowercase).or(self.finish.take());
        if self.model.is_empty() {
            self.model = text(&chunk["model"]).into();
        }
        if let Some(usage) = [&chunk["usage"], &choice["usage"]].into_iter().find(|usage| usage.is_object()) {
            let [input_tokens, output_tokens] = ["prompt_tokens", "completion_tokens"]
                .map(|key| usage[key].as_u64().filter(|tokens| *tokens > 0));
            self.usage = Usage { input_tokens, output_tokens, usd: usage["cost"].as_f64() };
        }
        Ok(())
    }

    fn add_delta(&mut self, delta: &Json) {
        let list = |key: &str| delta[key].as_array().into_iter().flatten();
        self.reasoning += text(&delta["reasoning_content"]);
        self.refusal += text(&delta["refusal"]);
        self.content += text(&delta["content"]);
        for part in list("content") {
            match part["type"].as_str() {
                None | Some("text" | "output_text") => self.content += text(part.get("text").unwrap_or(part)),
                Some("refusal") => self.refusal += text(&part["refusal"]),
                Some(_) => {}
            }
        }
        for piece in list("tool_calls") {
            self.add_to_a_call(piece);
        }
        for detail in list("reasoning_details") {
            let details = self.opaque.entry("reasoning_details").or_insert(json!([]));
            if let Some(details) = details.as_array_mut() {
                details.push(detail.clone());
            }
        }
        self.opaque.extend(delta.get("extra_content").map(|extra| ("extra_content".into(), extra.clone())));
    }

    /// A new id starts a new call, since some servers give every call the same index, or none.
    fn add_to_a_call(&mut self, piece: &Json) {
        let id = text(&piece["id"]);
        let index = piece["index"].as_u64();
        let function = &piece["function"];
        let name = text(&function["name"]);
        let continues = |call: &ToolCall| match id {
            "" => (index.is_none() || call.index == index) && (name.is_empty() || call.arguments.is_empty()),
            _ => call.id == id,
        };
        let place = self.calls.iter().rposition(continues).unwrap_or_else(|| {
            let id =
                if id.is_empty() { format!("call_{}", uuid::Uuid::new_v4().simple()) } else { id.into() };
            self.calls.push(ToolCall { index, id, ..ToolCall::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[place];
        if call.name.is_empty() {
            call.name = name.into();
        }
        if !function["arguments"].is_null() {
            call.arguments += &as_typed(&function["arguments"]);
        }
        let is_opaque =
            |(key, _): &(&String, &Json)| !["index", "id", "type", "function"].contains(&key.as_str());
        let opaque = piece.as_object().into_iter().flatten().filter(is_opaque);
        call.opaque.extend(opaque.map(|(key, value)| (key.clone(), value.clone())));
    }

    /// Only a normal end ends an answer; half a plan is a wrong result.
    fn whole(self) -> Result<Self, AttemptError> {
        Err(match self.finish.as_deref() {
            _ if !self.refusal.is_empty() => {
                AttemptError::bad_answer(format!("it refused: {}", one_line(&self.refusal, 500)))
            }
            Some("stop" | "eos" | "eos_token" | "end_turn" | "stop_sequence") => return Ok(self),
            Some("tool_calls" | "tool_use") if !self.calls.is_empty() => return Ok(self),
            None => AttemptError::transient("the stream ended before the answer did".into()),
            Some(why @ ("insufficient_system_resource" | "network_error" | "aborted" | "error")) => {
                AttemptError::transient(format!("the server broke off the answer ({why})"))
            }
            Some("model_context_window_exceeded") => {
                AttemptError::Cut("its answer was cut off at the end of the model's context".into())
            }
            Some("length") => {
                AttemptError::bad_answer("its answer was cut off at the output limit (length)".into())
            }
            Some(why @ ("content_filter" | "sensitive")) => {
                AttemptError::bad_answer(format!("the provider filtered its answer ({why})"))
            }
            Some(why) => AttemptError::fatal(format!("its answer did not finish ({})", one_line(why, 60))),
        })
    }
}
