//! OpenAI's chat completions, as the many servers that copy them speak them.

use serde_json::{Map, Value as Json, json};

use super::chat_calls::StreamedCalls;
use super::*;
use crate::engine::tidy;
use crate::providers::price::Reading;

/// Ollama and vLLM use the second. It goes back under the name that it came by.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];

pub struct ChatCompletions;

impl Wire for ChatCompletions {
    fn path(&self, _: &str) -> String {
        "/chat/completions".into()
    }

    fn body(&self, request: &Request) -> Json {
        let system = json!({"role": "system", "content": request.system});
        let messages: Vec<_> = [&system].into_iter().chain(request.messages).collect();
        let mut body = json!({
            "model": request.model, "messages": messages, "stream": true, "stream_options": {"include_usage": true},
        });
        if !request.tools.is_empty() {
            body["tools"] =
                request.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
        }
        body
    }

    fn effort(&self, _: &str) -> Option<Json> {
        None
    }

    fn question(&self, text: &str, pictures: &[&Picture]) -> Json {
        if pictures.is_empty() {
            return json!({"role": "user", "content": text});
        }
        let part = |picture: &&Picture| match picture.is_a_document() {
            true => json!({"type": "file", "file": {"filename": picture.name(), "file_data": picture.url()}}),
            false => json!({"type": "image_url", "image_url": {"url": picture.url()}}),
        };
        let parts: Json = pictures.iter().map(part).chain([json!({"type": "text", "text": text})]).collect();
        json!({"role": "user", "content": parts})
    }

    fn answer(&self, text: &str, kept: Vec<Json>) -> Vec<Json> {
        let mut message = kept.into_iter().find(Json::is_object).unwrap_or(json!({}));
        message["role"] = "assistant".into();
        message["content"] = tidy::without_thinking(text).into();
        vec![message]
    }

    /// The journal has the text already.
    fn keep(&self, mut turn: Vec<Json>) -> Vec<Json> {
        for message in turn.iter_mut().filter_map(Json::as_object_mut) {
            message.shift_remove("content");
        }
        turn
    }

    fn results(&self, results: Vec<(ToolCall, String)>) -> Vec<Json> {
        let message = |(call, result): (ToolCall, _)| json!({"role": "tool", "tool_call_id": call.id, "content": result});
        results.into_iter().map(message).collect()
    }

    fn results_in<'a>(&self, message: &'a mut Json) -> Vec<&'a mut Json> {
        if message["role"] == "tool" { message.get_mut("content").into_iter().collect() } else { Vec::new() }
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Chunks>::default()
    }
}

#[derive(Default)]
struct Chunks {
    /// What goes back with the message, such as its reasoning.
    fields: Map<String, Json>,
    reasoning_details: Vec<Json>,
    refusal: String,
    calls: StreamedCalls,
    finish: Option<String>,
    has_usage: bool,
}

impl Chunks {
    fn add_delta(&mut self, delta: &Json, completion: &mut Completion) {
        if let Some(field) = REASONING_FIELDS.into_iter().find(|field| !text(&delta[field]).is_empty()) {
            append(self.fields.entry(field).or_insert(Json::Null), text(&delta[field]));
            completion.has_thought = true;
        }
        self.refusal += text(&delta["refusal"]);
        completion.text += text(&delta["content"]);
        for part in list(&delta["content"]) {
            match part["type"].as_str() {
                None | Some("text" | "output_text") => {
                    completion.text += text(part.get("text").unwrap_or(part))
                }
                Some("refusal") => self.refusal += text(&part["refusal"]),
                Some(_) => {}
            }
        }
        for piece in list(&delta["tool_calls"]) {
            self.calls.add(piece);
        }
        for fragment in list(&delta["reasoning_details"]) {
            self.add_reasoning(fragment);
        }
        self.fields.extend(delta.get("extra_content").map(|extra| ("extra_content".into(), extra.clone())));
    }

    /// OpenRouter streams a block in fragments, with its signature last. It is valid only as a whole.
    fn add_reasoning(&mut self, fragment: &Json) {
        let is_continued = |block: &&mut Json| {
            matches!(text(&block["type"]), "reasoning.text" | "reasoning.summary")
                && ["type", "index"].iter().all(|key| block.get(key) == fragment.get(*key))
                && text(&block["signature"]).is_empty()
        };
        let Some(block) = self.reasoning_details.last_mut().filter(is_continued) else {
            return self.reasoning_details.push(fragment.clone());
        };
        for (key, value) in fragment.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            match key.as_str() {
                "text" | "summary" => append(&mut block[key], text(value)),
                _ => block[key] = value.clone(),
            }
        }
    }

    fn check_end(&self, completion: &Completion) -> Result<(), AttemptError> {
        Err(match self.finish.as_deref() {
            _ if !self.refusal.is_empty() => refused(&self.refusal),
            Some("stop" | "eos" | "eos_token" | "end_turn" | "stop_sequence") => return Ok(()),
            Some("tool_calls" | "tool_use") if !self.calls.is_empty() => return Ok(()),
            // Some servers give no reason. They count the tokens only once the answer is over.
            None if completion.is_closed && self.has_usage => return Ok(()),
            None if completion.is_closed => unfinished("its server gave no `finish_reason` and no usage"),
            None => broken_off(),
            Some(why @ ("insufficient_system_resource" | "network_error" | "aborted" | "error")) => {
                AttemptError::transient(format!("the server broke off the answer ({why})"))
            }
            Some("model_context_window_exceeded") => at_the_end_of_the_context(),
            Some("length") => at_the_output_limit("length"),
            Some(why @ ("content_filter" | "sensitive")) => filtered(why),
            Some(why) => unfinished(why),
        })
    }
}

fn reading(usage: &Json) -> Reading {
    let details = &usage["prompt_tokens_details"];
    // The last two are DeepSeek's and Moonshot's.
    let cached = [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    // With the user's own key behind OpenRouter, `cost` is only its fee.
    let upstream =
        usage["cost_details"]["upstream_inference_cost"].as_f64().filter(|_| usage["is_byok"] == true);
    Reading {
        input: counted(count(&usage["prompt_tokens"])),
        cached: cached.into_iter().find_map(Json::as_u64).unwrap_or(0),
        cache_write: count(&details["cache_write_tokens"]),
        output: counted(count(&usage["completion_tokens"])),
        usd: usage["cost"].as_f64().map(|fee| fee + upstream.unwrap_or(0.0)),
        is_a_sum: false,
    }
}

impl Reader for Chunks {
    fn add(&mut self, chunk: &Json, completion: &mut Completion, meter: &mut Meter) {
        let choice = &chunk["choices"][0];
        self.add_delta(
            if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] },
            completion,
        );
        let finish = Some(text(&choice["finish_reason"])).filter(|reason| !reason.is_empty());
        self.finish = finish.map(str::to_lowercase).or(self.finish.take());
        if meter.model.is_empty() {
            meter.model = text(&chunk["model"]).into();
        }
        if let Some(usage) = [&chunk["usage"], &choice["usage"]].into_iter().find(|usage| usage.is_object()) {
            meter.reading = reading(usage);
            self.has_usage = true;
        }
    }

    fn has_ended(&self) -> bool {
        self.finish.is_some()
    }

    fn finish(self: Box<Self>, completion: Completion) -> Result<Completion, AttemptError> {
        self.check_end(&completion)?;
        let mut message = json!({"role": "assistant", "content": tidy::without_thinking(&completion.text)});
        let (calls, as_sent): (_, Vec<_>) = self.calls.finish().unzip();
        for (key, values) in [("tool_calls", as_sent), ("reasoning_details", self.reasoning_details)] {
            if !values.is_empty() {
                message[key] = values.into();
            }
        }
        for (key, value) in self.fields {
            message[key] = value;
        }
        Ok(Completion { calls, turn: vec![message], ..completion })
    }
}
