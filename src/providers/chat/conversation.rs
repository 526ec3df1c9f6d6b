//! The messages of a request: the earlier turns, the prompt, and this turn's use of tools.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::completion::Completion;
use super::cut::Count;
use crate::engine::{Prompt, Turn, tidy};

const DROPPED: &str = "[This result was dropped to make room.]";

/// What a turn leaves in the journal, so that the next can continue it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnMemory {
    /// The reasoning that came with its answer.
    pub reasoning: Option<String>,
    /// Its tool calls and their results.
    pub steps: Vec<Json>,
    /// Its last message, if the answer is more than that.
    pub last: Option<String>,
    pub count: Option<Count>,
}

impl TurnMemory {
    pub fn of(turn: &Turn) -> Self {
        Self::deserialize(&turn.reply.session).unwrap_or_default()
    }
}

/// All that comes before this turn's use of tools.
pub fn opening(snapshot: &str, prompt: &Prompt, has_tools: bool) -> Vec<Json> {
    let mut messages = vec![json!({"role": "system", "content": snapshot})];
    for turn in &prompt.history {
        let TurnMemory { reasoning, steps, last, .. } = TurnMemory::of(turn);
        let text = last.as_ref().filter(|_| has_tools).unwrap_or(&turn.reply.text);
        let mut answer = json!({"role": "assistant", "content": tidy::without_thinking(text)});
        if let Some(reasoning) = reasoning {
            answer["reasoning_content"] = reasoning.into();
        }
        messages.push(json!({"role": "user", "content": turn.prompt}));
        messages.extend(steps.into_iter().filter(|step| has_tools && step["role"] != "system"));
        messages.push(answer);
    }
    messages.push(json!({"role": "user", "content": prompt.text}));
    messages
}

/// The message in which the model called tools. Some servers refuse it without `reasoning_content`.
pub fn calling(completion: &Completion, must_have_reasoning: bool) -> Json {
    let calls: Json = completion.calls.iter().map(|call| call.to_json()).collect();
    let content = tidy::without_thinking(&completion.content);
    let mut message = json!({"role": "assistant", "content": content, "tool_calls": calls});
    if must_have_reasoning || !completion.reasoning.is_empty() {
        message["reasoning_content"] = completion.reasoning.as_str().into();
    }
    for (key, value) in &completion.opaque {
        message[key] = value.clone();
    }
    message
}

/// Drops the older half of the tools' results. False if none is left to drop.
pub fn make_room(steps: &mut [Json]) -> bool {
    let is_result = |step: &&mut Json| step["role"] == "tool" && step["content"] != DROPPED;
    let results: Vec<_> = steps.iter_mut().filter(is_result).collect();
    let count = results.len().div_ceil(2);
    for result in results.into_iter().take(count) {
        result["content"] = DROPPED.into();
    }
    count > 0
}
