//! Scripted answers in the vendors' own forms. Each has signed thinking, 1,000 tokens in, 600 of them cached,
//! and 90 out.

use serde_json::{Value, json};

use super::{Response, events};

pub const VENDORS: [&str; 3] = ["anthropic", "openai", "gemini"];
pub const SIGNATURE: &str = "U0lHTkVE";

pub fn saying(vendor: &str, text: &str) -> Response {
    events(&turn(vendor, Some(text), None))
}

/// It calls `read_file` for `src/api.py`.
pub fn reading(vendor: &str) -> Response {
    events(&turn(vendor, None, None))
}

/// With no text, it calls a tool. `stop` replaces the usual reason for its end.
pub fn turn(vendor: &str, text: Option<&str>, stop: Option<&str>) -> Vec<Value> {
    match vendor {
        "anthropic" => messages(text, stop),
        "openai" => responses(text, stop),
        _ => gemini(text, stop),
    }
}

fn messages(text: Option<&str>, stop: Option<&str>) -> Vec<Value> {
    let start =
        |index: u8, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: u8, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let usage = json!({"input_tokens": 100, "cache_creation_input_tokens": 300, "cache_read_input_tokens": 600, "output_tokens": 1});
    let mut all = vec![
        json!({"type": "message_start", "message": {"content": [], "usage": usage}}),
        start(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
        delta(0, json!({"type": "thinking_delta", "thinking": "THOUGHTS"})),
        delta(0, json!({"type": "signature_delta", "signature": SIGNATURE})),
        start(1, json!({"type": "text", "text": ""})),
    ];
    all.extend(match text {
        Some(text) => vec![delta(1, json!({"type": "text_delta", "text": text}))],
        None => vec![
            start(2, json!({"type": "tool_use", "id": "t1", "name": "read_file", "input": {}})),
            delta(2, json!({"type": "input_json_delta", "partial_json": "{\"path\": "})),
            delta(2, json!({"type": "input_json_delta", "partial_json": "\"src/api.py\"}"})),
        ],
    });
    let stop = stop.unwrap_or(if text.is_some() { "end_turn" } else { "tool_use" });
    all.push(
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 90}}),
    );
    all.push(json!({"type": "message_stop"}));
    all
}

fn responses(text: Option<&str>, stop: Option<&str>) -> Vec<Value> {
    let message = |phase: &str, text: &str| json!({"type": "message", "role": "assistant", "phase": phase, "content": [{"type": "output_text", "text": text}]});
    let call = json!({"type": "function_call", "call_id": "t1", "name": "read_file", "arguments": "{\"path\": \"src/api.py\"}"});
    let items = [
        json!({"type": "reasoning", "summary": [], "encrypted_content": SIGNATURE}),
        message("commentary", "THOUGHTS"),
        text.map_or(call, |text| message("final_answer", text)),
    ];
    let usage =
        json!({"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 600}, "output_tokens": 90});
    let status = if stop.is_some() { "incomplete" } else { "completed" };
    let end = json!({"type": format!("response.{status}"), "response": {"status": status, "incomplete_details": {"reason": stop}, "usage": usage}});
    items.iter().map(|item| json!({"type": "response.output_item.done", "item": item})).chain([end]).collect()
}

fn gemini(text: Option<&str>, stop: Option<&str>) -> Vec<Value> {
    let mut part = text.map_or(
        json!({"functionCall": {"name": "read_file", "args": {"path": "src/api.py"}}}),
        |text| json!({"text": text}),
    );
    part["thoughtSignature"] = SIGNATURE.into();
    let usage = json!({"promptTokenCount": 1000, "cachedContentTokenCount": 600, "candidatesTokenCount": 50, "thoughtsTokenCount": 40});
    vec![
        json!({"candidates": [{"content": {"parts": [{"text": "THOUGHTS", "thought": true}, part]}}]}),
        json!({"candidates": [{"finishReason": stop.unwrap_or("STOP")}], "usageMetadata": usage}),
    ]
}
