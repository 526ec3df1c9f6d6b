//! What a scripted chat model sends, and what it was told by its tools.

use serde_json::{Value, json};

use super::{Request, Response, events};

pub fn deltas(deltas: &[Value], finish: &str) -> Response {
    let mut chunks: Vec<_> = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    chunks.push(json!({"choices": [{"finish_reason": finish}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}));
    events(&chunks)
}

/// Every call has the index 0, as from Ollama.
pub fn calling(calls: &[(&str, Value)]) -> Response {
    let pieces = calls.iter().zip(1..).flat_map(|((name, arguments), id)| {
        let arguments = arguments.to_string();
        let start = json!({"index": 0, "id": format!("c{id}"), "function": {"name": name, "arguments": arguments[..1]}});
        [start, json!({"index": 0, "function": {"arguments": arguments[1..]}})]
    });
    deltas(&pieces.map(|piece| json!({"tool_calls": [piece]})).collect::<Vec<_>>(), "tool_calls")
}

pub fn saying(text: &str) -> Response {
    deltas(&[json!({"content": text})], "stop")
}

pub fn results(request: &Request) -> Vec<String> {
    let messages = request.body["messages"].as_array().unwrap().iter();
    messages
        .filter(|message| message["role"] == "tool")
        .map(|result| result["content"].as_str().unwrap().into())
        .collect()
}
