//! What a model API's error means. The body comes first, since one status can mean an empty balance or a busy second.

use std::time::Duration;

use reqwest::Response;
use serde_json::Value as Json;

use super::{Chat, WireKind};
use crate::platform::http;
use crate::providers::call::{CallContext, CallError};
use crate::providers::retry::AttemptError;
use crate::text::{LARGEST_TEXT, one_line};

const OVERFLOWS: [&str; 14] = [
    "context length",
    "context_length",
    "context size",
    "context_size",
    "context window",
    "context limit",
    "too long",
    "token limit",
    "too many tokens",
    "input token count",
    "prompt length",
    "input length",
    "exceeds max length",
    "\"1261\"",
];
const NO_TOOLS: [&str; 9] = [
    "not support tool",
    "support tool use",
    "not support function",
    "tools param",
    "tool choice requires",
    "tools are not supported",
    "tools is not supported",
    "tool calling is not supported",
    "function tools with",
];

pub async fn of_response(chat: &Chat, response: Response, context: &CallContext) -> AttemptError {
    let status = response.status().as_u16();
    let wait = http::retry_after(response.headers());
    // Anthropic's and OpenAI's servers may say this outright.
    let should_retry = response.headers().get("x-should-retry").map(|value| value == "true");
    let raw = match http::body(response, 4 * LARGEST_TEXT).await {
        Ok(raw) => context.cleaned(&raw),
        Err(error) => return error.into(),
    };
    match (classify(chat, status, &serde_json::from_str(&raw).unwrap_or_default(), &raw, wait), should_retry)
    {
        (AttemptError::Transient { reason, .. }, Some(false)) => AttemptError::fatal(reason),
        (AttemptError::Rejected(reason) | AttemptError::Final(CallError::Failed(reason)), Some(true)) => {
            AttemptError::Transient { reason, wait }
        }
        (error, _) => error,
    }
}

/// Gemini says in the body how long to wait, as `"37.5s"`.
fn retry_delay(error: &Json) -> Option<Duration> {
    let delay = error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

/// `status` is 200 for an error inside a stream.
pub fn classify(chat: &Chat, status: u16, body: &Json, raw: &str, wait: Option<Duration>) -> AttemptError {
    // Gemini wraps its error in a list.
    let body = body.get(0).unwrap_or(body);
    let error = &body["error"];
    let said = error["message"].as_str().or(error.as_str()).or(body["message"].as_str()).unwrap_or(raw);
    // OpenRouter passes on what the model's own server said.
    let said = error["metadata"]["raw"].as_str().map_or(said.into(), |cause| format!("{said}: {cause}"));
    let codes = [&error["code"], &error["type"]].map(crate::text::as_typed);
    let status = match status {
        200 => codes[0].parse().ok().filter(|code| (400..600).contains(code)).unwrap_or(500),
        _ => status,
    };
    let reason = format!("HTTP {status}: {}", one_line(&said, 500));
    let words = format!("{said} {codes:?}").to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let is_final = codes.iter().any(|code| chat.final_errors.contains(code));
    match status {
        _ if is_final
            || mentions(&[
                "insufficient_quota",
                "insufficient balance",
                "credit balance",
                "api usage limit",
            ]) =>
        {
            AttemptError::fatal(reason)
        }
        403 if mentions(&["moderation", "flagged"]) => AttemptError::fatal(reason),
        400 if mentions(&["api key not valid", "api key expired"]) => bad_key(chat, reason),
        401 | 403 => bad_key(chat, reason),
        404 if chat.wire == WireKind::Responses && !mentions(&["model"]) => AttemptError::fatal(format!(
            "{reason}; a server that speaks only chat needs an entry with `wire=chat`"
        )),
        _ if mentions(&NO_TOOLS) => AttemptError::NoTools(reason),
        413 => AttemptError::TooLong(reason),
        400 | 422 | 500 if mentions(&OVERFLOWS) => AttemptError::TooLong(reason),
        _ if http::is_transient(status)
            || (status == 402 && wait.is_some())
            || (status == 409 && !chat.wire.is_chat()) =>
        {
            AttemptError::Transient { reason, wait: wait.or_else(|| retry_delay(error)) }
        }
        400 | 422 => AttemptError::Rejected(reason),
        _ => AttemptError::fatal(reason),
    }
}

fn bad_key(chat: &Chat, reason: String) -> AttemptError {
    AttemptError::fatal(chat.key_env.iter().fold(reason, |reason, name| format!("{reason}; check {name}")))
}
