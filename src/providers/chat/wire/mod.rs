//! The four forms in which model APIs take a conversation and stream an answer.

mod chat;
mod chat_calls;
mod gemini;
mod messages;
mod responses;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::completion::{Completion, ToolCall};
use super::pictures::Picture;
use crate::providers::meter::Meter;
use crate::providers::retry::AttemptError;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WireKind {
    /// OpenAI's chat completions, which most servers speak.
    #[default]
    Chat,
    /// OpenAI's.
    Responses,
    /// Anthropic's.
    Messages,
    Gemini,
}

pub struct Request<'a> {
    pub model: &'a str,
    pub system: &'a str,
    pub messages: &'a [Json],
    /// Each with `name`, `description` and `parameters`. It may be empty.
    pub tools: &'a [Json],
}

pub trait Wire: Sync {
    /// After the base address.
    fn path(&self, model: &str) -> String;

    /// Those that it needs beside the key.
    fn headers(&self) -> &[(&'static str, &'static str)] {
        &[]
    }

    /// Where the key goes, if it is no bearer token.
    fn key_header(&self) -> Option<&'static str> {
        None
    }

    fn body(&self, request: &Request) -> Json;

    /// The fields that set the effort. None if servers differ, so that an entry has to name the field.
    fn effort(&self, level: &str) -> Option<Json>;

    /// The levels that the API knows. It is empty if servers differ.
    fn efforts(&self) -> &[&'static str] {
        &[]
    }

    fn question(&self, text: &str, pictures: &[&Picture]) -> Json;

    /// An earlier answer, from its text and from what [`Wire::keep`] kept of it, which may be nothing.
    fn answer(&self, text: &str, kept: Vec<Json>) -> Vec<Json>;

    /// What a later turn needs of the messages of an answer.
    fn keep(&self, turn: Vec<Json>) -> Vec<Json> {
        turn
    }

    fn results(&self, results: Vec<(ToolCall, String)>) -> Vec<Json>;

    /// The texts of the tools' results in a message.
    fn results_in<'a>(&self, message: &'a mut Json) -> Vec<&'a mut Json>;

    fn reader(&self) -> Box<dyn Reader>;
}

/// Puts one response together. A body that was not streamed comes as one event.
pub trait Reader: Send {
    /// The error that an event tells of, in a body's form, with the status that it stands for.
    fn error_in(&self, event: &Json) -> Option<(u16, Json)> {
        (!event["error"].is_null()).then(|| (200, event.clone()))
    }

    fn add(&mut self, event: &Json, completion: &mut Completion, meter: &mut Meter);

    /// Whether the server has said why the answer ended.
    fn has_ended(&self) -> bool;

    /// Only a normal end ends an answer, since half a plan is a wrong result.
    fn finish(self: Box<Self>, completion: Completion) -> Result<Completion, AttemptError>;
}

impl WireKind {
    pub const NAMES: &[&str] = &["chat", "responses", "messages", "gemini"];

    pub fn wire(self) -> &'static dyn Wire {
        match self {
            Self::Chat => &chat::ChatCompletions,
            Self::Responses => &responses::Responses,
            Self::Messages => &messages::Messages,
            Self::Gemini => &gemini::Gemini,
        }
    }

    /// Where a server lists its models, which costs nothing.
    pub fn models_path(self) -> &'static str {
        match self {
            Self::Chat | Self::Responses => "/models",
            Self::Messages => "/v1/models",
            Self::Gemini => "/v1beta/models",
        }
    }

    pub fn is_chat(&self) -> bool {
        *self == Self::Chat
    }
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn count(json: &Json) -> u64 {
    json.as_u64().unwrap_or(0)
}

/// Servers that do not count send a zero.
fn counted(tokens: u64) -> Option<u64> {
    (tokens > 0).then_some(tokens)
}

/// Adds to a text that comes in pieces.
fn append(whole: &mut Json, piece: &str) {
    match whole {
        Json::String(whole) => whole.push_str(piece),
        other => *other = piece.into(),
    }
}

fn broken_off() -> AttemptError {
    AttemptError::transient("the stream ended before the answer did".into())
}

fn at_the_output_limit(reason: &str) -> AttemptError {
    AttemptError::bad_answer(format!("its answer was cut off at the output limit ({reason})"))
}

fn at_the_end_of_the_context() -> AttemptError {
    AttemptError::Cut("its answer was cut off at the end of the model's context".into())
}

fn filtered(reason: &str) -> AttemptError {
    AttemptError::bad_answer(format!(
        "the provider filtered its answer ({})",
        crate::text::one_line(reason, 60)
    ))
}

fn refused(words: &str) -> AttemptError {
    AttemptError::bad_answer(format!("it refused: {}", crate::text::one_line(words, 500)))
}

fn unfinished(reason: &str) -> AttemptError {
    AttemptError::fatal(format!("its answer did not finish ({})", crate::text::one_line(reason, 60)))
}
