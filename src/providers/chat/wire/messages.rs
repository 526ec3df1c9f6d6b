//! Anthropic's Messages API.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json, json};

use super::*;
use crate::providers::price::Reading;

/// The API needs a limit, and thinking counts towards it. Every current model allows this one.
const MOST_TOKENS: u64 = 64_000;

pub struct Messages;

impl Wire for Messages {
    fn path(&self, _: &str) -> String {
        "/v1/messages".into()
    }

    fn headers(&self) -> &[(&'static str, &'static str)] {
        &[("anthropic-version", "2026-10-21")]
    }

    fn body(&self, request: &Request) -> Json {
        let cache = json!({"type": "ephemeral"});
        let mut body = json!({
            "model": request.model, "max_tokens": MOST_TOKENS, "stream": true,
            // The first mark serves other conversations, and the second this one's next request.
            "system": [{"type": "text", "text": request.system, "cache_control": cache}],
            "cache_control": cache,
            "messages": request.messages,
        });
        if !request.tools.is_empty() {
            let tool = |tool: &Json| json!({"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]});
            body["tools"] = request.tools.iter().map(tool).collect();
        }
        body
    }

    fn effort(&self, level: &str) -> Option<Json> {
        Some(json!({"output_config": {"effort": level.to_lowercase()}}))
    }

    fn efforts(&self) -> &[&'static str] {
        &["low", "medium", "high", "xhigh", "max"]
    }

    fn question(&self, text: &str, pictures: &[&Picture]) -> Json {
        let block = |picture: &&Picture| {
            let source = json!({"type": "base64", "media_type": picture.media_type, "data": picture.base64});
            json!({"type": if picture.is_a_document() { "document" } else { "image" }, "source": source})
        };
        let blocks: Json =
            pictures.iter().map(block).chain([json!({"type": "text", "text": text})]).collect();
        json!({"role": "user", "content": blocks})
    }

    fn answer(&self, text: &str, kept: Vec<Json>) -> Vec<Json> {
        if kept.is_empty() { vec![json!({"role": "assistant", "content": text})] } else { kept }
    }

    fn results(&self, results: Vec<(ToolCall, String)>) -> Vec<Json> {
        let block = |(call, result): (ToolCall, _)| json!({"type": "tool_result", "tool_use_id": call.id, "content": result});
        vec![json!({"role": "user", "content": results.into_iter().map(block).collect::<Json>()})]
    }

    fn results_in<'a>(&self, message: &'a mut Json) -> Vec<&'a mut Json> {
        let blocks = message.get_mut("content").and_then(Json::as_array_mut).into_iter().flatten();
        blocks
            .filter(|block| block["type"] == "tool_result")
            .filter_map(|block| block.get_mut("content"))
            .collect()
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Events>::default()
    }
}

#[derive(Default)]
struct Events {
    /// By index, each with the arguments that came for it.
    blocks: BTreeMap<u64, (Json, String)>,
    /// Later counts replace earlier ones.
    usage: Map<String, Json>,
    stop: Option<String>,
    stop_details: Json,
}

impl Events {
    fn add_block(&mut self, index: u64, block: &Json, completion: &mut Completion) {
        if block.is_object() {
            completion.text += text(&block["text"]);
            completion.has_thought |= block["type"] == "thinking";
            self.blocks.insert(index, (block.clone(), String::new()));
        }
    }

    fn add_delta(&mut self, index: u64, delta: &Json, completion: &mut Completion) {
        let Some((block, arguments)) = self.blocks.get_mut(&index) else { return };
        completion.text += text(&delta["text"]);
        *arguments += text(&delta["partial_json"]);
        for field in ["text", "thinking", "signature"] {
            if let Some(piece) = delta[field].as_str() {
                append(&mut block[field], piece);
            }
        }
    }

    fn add_facts(&mut self, facts: &Json, usage: &Json, meter: &mut Meter) {
        if let Some(reason) = facts["stop_reason"].as_str() {
            self.stop = Some(reason.into());
            self.stop_details = facts["stop_details"].clone();
        }
        let counts =
            usage.as_object().into_iter().flatten().filter(|(_, amount)| amount.as_f64() > Some(0.0));
        // Before the answer's end, its count of output is a placeholder.
        let counts = counts.filter(|(key, _)| *key != "output_tokens" || self.stop.is_some());
        self.usage.extend(counts.map(|(key, tokens)| (key.clone(), tokens.clone())));
        let tokens = |key: &str| self.usage.get(key).map_or(0, count);
        let cached = tokens("cache_read_input_tokens");
        let cache_write = tokens("cache_creation_input_tokens");
        meter.reading = Reading {
            input: counted(tokens("input_tokens").saturating_add(cached).saturating_add(cache_write)),
            cached,
            cache_write,
            output: counted(tokens("output_tokens")),
            usd: self.usage.get("cost").and_then(Json::as_f64),
            ..Reading::default()
        };
    }
}

impl Reader for Events {
    fn error_in(&self, event: &Json) -> Option<(u16, Json)> {
        let status = match event.get("error").filter(|error| !error.is_null())?["type"].as_str() {
            Some("invalid_request_error") => 400,
            Some("authentication_error") => 401,
            Some("billing_error") => 402,
            Some("permission_error") => 403,
            Some("not_found_error") => 404,
            Some("request_too_large") => 413,
            Some("rate_limit_error") => 429,
            Some("overloaded_error") => 529,
            _ => 200,
        };
        Some((status, event.clone()))
    }

    fn add(&mut self, event: &Json, completion: &mut Completion, meter: &mut Meter) {
        match text(&event["type"]) {
            "message" | "message_start" => {
                let message = event.get("message").unwrap_or(event);
                meter.model = text(&message["model"]).into();
                self.add_facts(message, &message["usage"], meter);
                for (block, index) in list(&message["content"]).iter().zip(0..) {
                    self.add_block(index, block, completion);
                }
            }
            "content_block_start" => {
                self.add_block(count(&event["index"]), &event["content_block"], completion)
            }
            "content_block_delta" => self.add_delta(count(&event["index"]), &event["delta"], completion),
            "message_delta" => self.add_facts(&event["delta"], &event["usage"], meter),
            "message_stop" => completion.is_closed = true,
            _ => {}
        }
    }

    fn has_ended(&self) -> bool {
        self.stop.is_some()
    }

    fn finish(self: Box<Self>, mut completion: Completion) -> Result<Completion, AttemptError> {
        let mut content = Vec::new();
        for (mut block, mut arguments) in self.blocks.into_values() {
            if !arguments.is_empty() {
                block["input"] = serde_json::from_str::<Map<_, _>>(&arguments).unwrap_or_default().into();
            } else if let Some(input) = block.get("input") {
                arguments = input.to_string();
            }
            if block["type"] == "tool_use" {
                completion.calls.push(ToolCall {
                    id: text(&block["id"]).into(),
                    name: text(&block["name"]).into(),
                    arguments,
                });
            }
            // The API sends empty texts, and refuses to be sent one.
            if block["text"] != "" {
                content.push(block);
            }
        }
        completion.turn = vec![json!({"role": "assistant", "content": content})];
        Err(match self.stop.as_deref() {
            Some("end_turn" | "stop_sequence") => return Ok(completion),
            Some("tool_use") if !completion.calls.is_empty() => return Ok(completion),
            Some("pause_turn") => return Ok(Completion { is_paused: true, ..completion }),
            Some("max_tokens") => at_the_output_limit("max_tokens"),
            Some("model_context_window_exceeded") => at_the_end_of_the_context(),
            Some("refusal") => {
                let details =
                    ["explanation", "category"].iter().find_map(|key| self.stop_details[key].as_str());
                refused(details.unwrap_or("it gave no reason"))
            }
            Some(why) => unfinished(why),
            None => broken_off(),
        })
    }
}
