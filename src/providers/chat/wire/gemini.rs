//! Google's `generateContent`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use serde_json::{Value as Json, json};

use super::*;
use crate::providers::price::Reading;

const FILTERS: [&str; 5] = ["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"];
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub struct Gemini;

impl Wire for Gemini {
    /// A stranger's config may name the model, which must not lead the key to another path.
    fn path(&self, model: &str) -> String {
        let name = percent_encoding::utf8_percent_encode(model.trim_start_matches("models/"), ESCAPED);
        format!("/v1beta/models/{name}:streamGenerateContent?alt=sse")
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("x-goog-api-key")
    }

    fn body(&self, request: &Request) -> Json {
        let mut body =
            json!({"systemInstruction": {"parts": [{"text": request.system}]}, "contents": request.messages});
        if !request.tools.is_empty() {
            let tool = |tool: &Json| json!({"name": tool["name"], "description": tool["description"], "parametersJsonSchema": tool["parameters"]});
            body["tools"] =
                json!([{"functionDeclarations": request.tools.iter().map(tool).collect::<Json>()}]);
        }
        body
    }

    fn effort(&self, level: &str) -> Option<Json> {
        Some(json!({"generationConfig": {"thinkingConfig": {"thinkingLevel": level.to_uppercase()}}}))
    }

    fn efforts(&self) -> &[&'static str] {
        &["minimal", "low", "medium", "high"]
    }

    fn question(&self, text: &str, pictures: &[&Picture]) -> Json {
        // Google takes these names in camel case too, but LiteLLM would drop the picture.
        let part = |picture: &&Picture| json!({"inline_data": {"mime_type": picture.media_type, "data": picture.base64}});
        json!({"role": "user", "parts": pictures.iter().map(part).chain([json!({"text": text})]).collect::<Json>()})
    }

    fn answer(&self, text: &str, kept: Vec<Json>) -> Vec<Json> {
        if kept.is_empty() { vec![json!({"role": "model", "parts": [{"text": text}]})] } else { kept }
    }

    fn results(&self, results: Vec<(ToolCall, String)>) -> Vec<Json> {
        let part = |(call, result): (ToolCall, _)| {
            let mut response = json!({"name": call.name, "response": {"output": result}});
            if !call.id.is_empty() {
                response["id"] = call.id.into();
            }
            json!({"functionResponse": response})
        };
        vec![json!({"role": "user", "parts": results.into_iter().map(part).collect::<Json>()})]
    }

    fn results_in<'a>(&self, message: &'a mut Json) -> Vec<&'a mut Json> {
        let parts = message.get_mut("parts").and_then(Json::as_array_mut).into_iter().flatten();
        parts.filter_map(|part| part.pointer_mut("/functionResponse/response/output")).collect()
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Chunks>::default()
    }
}

#[derive(Default)]
struct Chunks {
    /// As they came, since a signature belongs to its part.
    parts: Vec<Json>,
    finish: Option<String>,
    is_prompt_blocked: bool,
}

impl Reader for Chunks {
    fn add(&mut self, chunk: &Json, completion: &mut Completion, meter: &mut Meter) {
        let candidate = &chunk["candidates"][0];
        for part in list(&candidate["content"]["parts"]).iter().filter(|part| **part != json!({"text": ""})) {
            if part["thought"] == true {
                completion.has_thought = true;
            } else {
                completion.text += text(&part["text"]);
            }
            if let Some(call) = part.get("functionCall") {
                let arguments = call.get("args").map(Json::to_string).unwrap_or_default();
                completion.calls.push(ToolCall {
                    id: text(&call["id"]).into(),
                    name: text(&call["name"]).into(),
                    arguments,
                });
            }
            self.parts.push(part.clone());
        }
        let blocked = chunk["promptFeedback"]["blockReason"].as_str();
        self.is_prompt_blocked |= blocked.is_some();
        self.finish =
            blocked.or(candidate["finishReason"].as_str()).map(str::to_owned).or(self.finish.take());
        if let Some(model) = chunk["modelVersion"].as_str() {
            meter.model = model.into();
        }
        if let Some(usage) = chunk.get("usageMetadata").filter(|usage| count(&usage["promptTokenCount"]) > 0)
        {
            let written =
                count(&usage["candidatesTokenCount"]).saturating_add(count(&usage["thoughtsTokenCount"]));
            meter.reading = Reading {
                input: usage["promptTokenCount"].as_u64(),
                cached: count(&usage["cachedContentTokenCount"]),
                output: counted(written),
                ..Reading::default()
            };
            // No event marks the end, and a gateway may send the usage after the reason.
            completion.is_closed |= self.has_ended();
        }
    }

    fn has_ended(&self) -> bool {
        self.finish.is_some()
    }

    fn finish(self: Box<Self>, completion: Completion) -> Result<Completion, AttemptError> {
        Err(match self.finish.as_deref() {
            Some(why) if self.is_prompt_blocked || FILTERS.contains(&why) => filtered(why),
            Some("STOP") => {
                return Ok(Completion {
                    turn: vec![json!({"role": "model", "parts": self.parts})],
                    ..completion
                });
            }
            Some(why @ ("MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL")) => {
                AttemptError::transient(format!("its call of a tool was unusable ({why})"))
            }
            Some(why @ ("MAX_TOKENS" | "CONTINUATION")) => at_the_output_limit(why),
            Some(why) => unfinished(why),
            None => broken_off(),
        })
    }
}
