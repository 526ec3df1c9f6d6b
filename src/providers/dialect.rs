//! Reading what an agent CLI prints: plain text, or the JSON events of Codex or Claude Code.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::call::{CallContext, CallError};
use super::messages::Messages;
use super::price::Reading;
use crate::engine::{Reply, Usage};
use crate::text::LARGEST_TEXT;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Text,
    Codex,
    Claude,
}

pub struct Transcript<'a> {
    dialect: Dialect,
    context: &'a CallContext,
    /// What the conversation's last call left: its id and its running totals.
    earlier: Option<&'a Json>,
    session: String,
    /// An event's line so far, or all the plain text.
    unread: Vec<u8>,
    began: bool,
    completed: bool,
    is_cut_off: bool,
    said: Messages,
    /// The answer went on after an output limit.
    continued: bool,
    failure: Option<String>,
    /// As reported, so some are running totals.
    usage: Usage,
    /// The part of its input that came from the cache.
    cached: u64,
}

impl<'a> Transcript<'a> {
    pub fn new(
        dialect: Dialect,
        session: String,
        earlier: Option<&'a Json>,
        context: &'a CallContext,
    ) -> Self {
        let (unread, said, usage) = Default::default();
        Self {
            dialect,
            context,
            earlier,
            session,
            unread,
            began: false,
            completed: false,
            is_cut_off: false,
            said,
            continued: false,
            failure: None,
            usage,
            cached: 0,
        }
    }

    pub fn read(&mut self, bytes: &[u8]) -> Result<(), CallError> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unread.extend(piece);
            // An event may carry a tool's output as well as an answer.
            let limit = if self.dialect == Dialect::Text { LARGEST_TEXT } else { 4 * LARGEST_TEXT };
            if self.unread.len() > limit || self.said.is_too_large() {
                return Err("its answer is larger than the limit of 16 MiB".to_owned().into());
            }
            if piece.ends_with(b"\n") {
                self.line()?;
            }
        }
        Ok(())
    }

    fn line(&mut self) -> Result<(), CallError> {
        if self.dialect == Dialect::Text {
            return Ok(());
        }
        let event: Json = serde_json::from_str(&String::from_utf8_lossy(&self.unread)).unwrap_or_default();
        self.unread.clear();
        if self.dialect == Dialect::Codex { self.codex(&event) } else { self.claude(&event) }
    }

    fn begin(&mut self, session: &Json) -> Result<(), CallError> {
        let Some(session) = session.as_str() else { return Ok(()) };
        // Codex starts afresh without a word if it cannot place the id, and the prompt would then be partial.
        if self.dialect == Dialect::Codex && self.earlier.is_some() && session != self.session {
            return Err(CallError::ConversationLost);
        }
        self.session = session.into();
        self.began = true;
        Ok(())
    }

    fn codex(&mut self, event: &Json) -> Result<(), CallError> {
        let item = &event["item"];
        match (text(&event["type"]), text(&item["type"])) {
            ("thread.started", _) => self.begin(&event["thread_id"])?,
            ("item.started", "command_execution") => {
                self.said.close();
                self.context.activity(&format!("$ {}", text(&item["command"])));
            }
            ("item.started", "mcp_tool_call") => {
                self.said.close();
                self.context.activity(&format!("$ {}", text(&item["arguments"]["command"])));
            }
            ("item.completed", "file_change") => {
                self.context.activity(&format!("Edit {}", text(&item["changes"][0]["path"])));
            }
            ("item.completed", "agent_message") => {
                self.said.close();
                self.said.current = text(&item["text"]).into();
                self.context.activity(&self.said.current);
            }
            ("item.completed", "reasoning") => self.context.activity(text(&item["text"])),
            ("item.completed", "web_search") => {
                self.context.activity(&format!("Search {}", text(&item["query"])));
            }
            ("item.completed", "error") => self.context.activity(text(&item["message"])),
            ("error", _) => self.context.activity(text(&event["message"])),
            ("turn.failed", _) => self.failure = Some(text(&event["error"]["message"]).into()),
            ("turn.completed", _) => {
                self.completed = true;
                self.usage.input_tokens = event["usage"]["input_tokens"].as_u64();
                self.usage.output_tokens = event["usage"]["output_tokens"].as_u64();
                self.cached = event["usage"]["cached_input_tokens"].as_u64().unwrap_or(0);
            }
            _ => {}
        }
        Ok(())
    }

    fn claude_usage(&mut self, result: &Json) {
        let usage = &result["usage"];
        let sent = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        self.usage = Usage {
            input_tokens: sent.iter().filter_map(|part| usage[part].as_u64()).reduce(u64::saturating_add),
            output_tokens: usage["output_tokens"].as_u64(),
            usd: result["total_cost_usd"].as_f64(),
        };
    }

    fn claude(&mut self, event: &Json) -> Result<(), CallError> {
        if event["type"] == "result" {
            self.claude_usage(event);
        }
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => {
                // It would go on without the server's tools, and exit with 0.
                let mut servers = event["mcp_servers"].as_array().into_iter().flatten();
                if let Some(server) =
                    servers.find(|server| server["status"] == "failed" && self.context.copy.is_some())
                {
                    return Err(format!("its MCP server {} did not start", server["name"]).into());
                }
                self.begin(&event["session_id"])?;
            }
            ("system", "api_retry") => {
                self.context.activity(&format!("Retrying after {}", text(&event["error"])));
            }
            ("user", _) if event["isSynthetic"] == true => self.continued = true,
            ("user", _) => {
                self.said.close();
                self.continued = false;
            }
            ("assistant", _) => {
                for block in event["message"]["content"].as_array().into_iter().flatten() {
                    self.claude_block(block);
                }
            }
            ("result", _) if event["is_error"] == true => {
                let errors = event["errors"].as_array().into_iter().flatten();
                let reasons: Vec<_> = errors.chain([&event["result"]]).filter_map(Json::as_str).collect();
                self.failure = Some(if reasons.is_empty() {
                    text(&event["subtype"]).into()
                } else {
                    reasons.join("; ")
                });
            }
            ("result", _) if matches!(text(&event["stop_reason"]), "max_tokens" | "refusal") => {
                self.failure = Some(format!("its answer was cut off ({})", text(&event["stop_reason"])));
                self.is_cut_off = true;
            }
            ("result", _) => {
                self.completed = true;
                // After an output limit, `result` holds only the last part.
                if !self.continued {
                    self.said.current = text(&event["result"]).into();
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn claude_block(&mut self, block: &Json) {
        match text(&block["type"]) {
            "text" => {
                self.said.current += text(&block["text"]);
                self.context.activity(text(&block["text"]));
            }
            "tool_use" if let Some(command) = block["input"]["command"].as_str() => {
                self.said.close();
                self.context.activity(&format!("$ {command}"));
            }
            "tool_use" => {
                self.said.close();
                let subject = Path::new(
                    ["file_path", "pattern"]
                        .iter()
                        .find_map(|key| block["input"][key].as_str())
                        .unwrap_or_default(),
                );
                self.context.activity(&format!(
                    "{} {}",
                    text(&block["name"]),
                    subject.strip_prefix(&self.context.directory).unwrap_or(subject).display()
                ));
            }
            _ => {}
        }
    }

    /// Reads the last line, and gives what this call used. Codex's tokens and Claude's dollars are running totals.
    pub fn reading(&mut self) -> Result<Reading, CallError> {
        self.line()?;
        let earlier = self.earlier.unwrap_or(&Json::Null);
        let before: Usage = serde_json::from_value(earlier["totals"].clone()).unwrap_or_default();
        let tokens = |now: Option<u64>, before: Option<u64>| match (self.dialect, self.earlier) {
            (Dialect::Codex, Some(_)) => now?.checked_sub(before?).filter(|tokens| *tokens > 0),
            _ => now,
        };
        let spent = |now: f64| {
            Some(((now - if self.earlier.is_some() { before.usd? } else { 0.0 }) * 1e8).round() / 1e8)
        };
        Ok(Reading {
            input: tokens(self.usage.input_tokens, before.input_tokens),
            cached: tokens(Some(self.cached), earlier["cached"].as_u64()).unwrap_or(0),
            cache_write: 0,
            output: tokens(self.usage.output_tokens, before.output_tokens),
            usd: self.usage.usd.and_then(spent).filter(|usd| *usd > 0.0),
            is_a_sum: true,
        })
    }

    /// It follows [`Self::reading`]. `trouble` is what stderr says, if the program did not exit with 0.
    pub fn end(mut self, trouble: Option<String>) -> Result<Reply, CallError> {
        if self.dialect == Dialect::Text {
            self.said.current = String::from_utf8_lossy(&self.unread).into_owned();
            self.completed = true;
        }
        let unfinished = (!self.completed).then(|| "it ended without finishing its answer".to_owned());
        if let Some(reason) = self.failure.take().or(trouble).or(unfinished) {
            let reason = self.context.one_line(&reason, 2000);
            return Err(match self.earlier.is_some() && !self.began {
                // Plain text does not show whether the model had been asked yet.
                true => CallError::ContinuationFailed { reason, paid: self.dialect == Dialect::Text },
                false if self.is_cut_off => CallError::BadAnswer(reason),
                false if self.context.launcher.environment.is_in_codex_sandbox() => {
                    CallError::Unreachable(reason)
                }
                false => CallError::Failed(reason),
            });
        }
        let session = json!({"id": self.session, "totals": self.usage, "cached": self.cached});
        Ok(self.said.into_reply().continuable(session))
    }
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}
