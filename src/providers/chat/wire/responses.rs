//! OpenAI's Responses API.

use serde_json::{Value as Json, json};

use super::*;
use crate::providers::price::Reading;
use crate::text::sha256;

pub struct Responses;

impl Wire for Responses {
    fn path(&self, _: &str) -> String {
        "/responses".into()
    }

    fn body(&self, request: &Request) -> Json {
        let mut body = json!({
            "model": request.model, "instructions": request.system, "input": request.messages, "stream": true,
            // Or OpenAI would keep the conversation.
            "store": false,
            "prompt_cache_key": sha256([request.system])[..32],
        });
        if !request.tools.is_empty() {
            let tool = |tool: &Json| {
                // Strict tools cannot have optional arguments.
                json!({"type": "function", "strict": false, "name": tool["name"], "description": tool["description"], "parameters": tool["parameters"]})
            };
            body["tools"] = request.tools.iter().map(tool).collect();
        }
        body
    }

    fn effort(&self, level: &str) -> Option<Json> {
        Some(json!({"reasoning": {"effort": level.to_lowercase()}}))
    }

    fn efforts(&self) -> &[&'static str] {
        &["none", "minimal", "low", "medium", "high", "xhigh", "max"]
    }

    fn question(&self, text: &str, pictures: &[&Picture]) -> Json {
        let part = |picture: &&Picture| match picture.is_a_document() {
            true => json!({"type": "input_file", "filename": picture.name(), "file_data": picture.url()}),
            false => json!({"type": "input_image", "image_url": picture.url(), "detail": "auto"}),
        };
        let parts: Json =
            pictures.iter().map(part).chain([json!({"type": "input_text", "text": text})]).collect();
        json!({"role": "user", "content": parts})
    }

    fn answer(&self, text: &str, kept: Vec<Json>) -> Vec<Json> {
        if kept.is_empty() { vec![json!({"role": "assistant", "content": text})] } else { kept }
    }

    fn results(&self, results: Vec<(ToolCall, String)>) -> Vec<Json> {
        let item = |(call, result): (ToolCall, _)| json!({"type": "function_call_output", "call_id": call.id, "output": result});
        results.into_iter().map(item).collect()
    }

    fn results_in<'a>(&self, item: &'a mut Json) -> Vec<&'a mut Json> {
        if item["type"] == "function_call_output" {
            item.get_mut("output").into_iter().collect()
        } else {
            Vec::new()
        }
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Events>::default()
    }
}

#[derive(Default)]
struct Events {
    items: Vec<Json>,
    status: Option<String>,
    why_incomplete: String,
}

/// The response as a whole, from one of the events that have it or from a body.
fn response_in(event: &Json) -> &Json {
    if event["object"] == "response" { event } else { &event["response"] }
}

impl Events {
    fn end(&mut self, response: &Json, meter: &mut Meter) {
        self.status = Some(text(&response["status"]).into());
        self.why_incomplete = text(&response["incomplete_details"]["reason"]).into();
        // Some gateways do not stream every item.
        if list(&response["output"]).len() > self.items.len() {
            self.items = list(&response["output"]).into();
        }
        let usage = &response["usage"];
        meter.model = text(&response["model"]).into();
        meter.reading = Reading {
            input: counted(count(&usage["input_tokens"])),
            cached: count(&usage["input_tokens_details"]["cached_tokens"]),
            cache_write: count(&usage["input_tokens_details"]["cache_write_tokens"]),
            output: counted(count(&usage["output_tokens"])),
            usd: usage["cost"].as_f64(),
            is_a_sum: false,
        };
    }

    /// The parts of its messages. Commentary is not the answer.
    fn parts(&self) -> impl Iterator<Item = &[Json]> {
        let messages =
            self.items.iter().filter(|item| item["type"] == "message" && item["phase"] != "commentary");
        messages.map(|message| list(&message["content"]))
    }
}

impl Reader for Events {
    fn error_in(&self, event: &Json) -> Option<(u16, Json)> {
        let places = [&event["error"], &response_in(event)["error"]];
        let error = places
            .into_iter()
            .find(|error| !error.is_null())
            .or((event["type"] == "error").then_some(event))?;
        let status = match error["code"].as_str().or(error["type"].as_str()) {
            Some("rate_limit_exceeded") => 429,
            Some("server_error" | "server_is_overloaded" | "error") | None => 500,
            // A gateway may give the status as the code.
            Some(code) => code.parse().unwrap_or(400),
        };
        Some((status, json!({"error": error})))
    }

    fn add(&mut self, event: &Json, completion: &mut Completion, meter: &mut Meter) {
        match text(&event["type"]) {
            "response.output_item.added" => completion.has_thought |= event["item"]["type"] == "reasoning",
            "response.output_text.delta" => completion.text += text(&event["delta"]),
            "response.output_item.done" => self.items.push(event["item"].clone()),
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.end(response_in(event), meter)
            }
            _ if event["object"] == "response" => self.end(event, meter),
            _ => {}
        }
        completion.is_closed |= self.has_ended();
    }

    fn has_ended(&self) -> bool {
        self.status.is_some()
    }

    fn finish(self: Box<Self>, completion: Completion) -> Result<Completion, AttemptError> {
        if let Some(refusal) = self.parts().flatten().find(|part| part["type"] == "refusal") {
            return Err(refused(text(&refusal["refusal"])));
        }
        match (self.status.as_deref(), self.why_incomplete.as_str()) {
            (Some("completed"), _) => {}
            (None, _) => return Err(broken_off()),
            (_, why @ "max_output_tokens") => return Err(at_the_output_limit(why)),
            (_, why @ "content_filter") => return Err(filtered(why)),
            (Some(status), "") => return Err(unfinished(status)),
            (_, why) => return Err(unfinished(why)),
        }
        let messages: Vec<String> =
            self.parts().map(|parts| parts.iter().map(|part| text(&part["text"])).collect()).collect();
        let call = |item: &Json| ToolCall {
            id: text(&item["call_id"]).into(),
            name: text(&item["name"]).into(),
            arguments: text(&item["arguments"]).into(),
        };
        let calls = self.items.iter().filter(|item| item["type"] == "function_call").map(call).collect();
        Ok(Completion { text: messages.join("\n\n"), calls, turn: self.items, ..completion })
    }
}
