//! The messages of a request that come before this turn's use of tools.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::cut::Count;
use super::pictures::Picture;
use super::wire::WireKind;
use crate::engine::{Prompt, Turn};

/// What a turn leaves in the journal, so that the next can continue it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnMemory {
    /// The form of its messages.
    #[serde(skip_serializing_if = "WireKind::is_chat")]
    pub wire: WireKind,
    /// Its tool calls and their results.
    pub steps: Vec<Json>,
    /// What its wire keeps of the messages of its answer.
    pub answer: Vec<Json>,
    /// Released journals have this in place of `answer`.
    #[serde(skip_serializing)]
    pub reasoning: Option<String>,
    /// Its last message, if the answer is more than that.
    pub last: Option<String>,
    pub count: Option<Count>,
}

impl TurnMemory {
    pub fn of(turn: &Turn) -> Self {
        let mut memory = Self::deserialize(&turn.reply.session).unwrap_or_default();
        memory.answer.extend(memory.reasoning.take().map(|text| json!({"reasoning_content": text})));
        memory
    }
}

/// A journal may be a stranger's, and must not speak as the system.
pub fn is_of_a_turn(message: &Json) -> bool {
    message["role"] != "system" && message["role"] != "developer"
}

/// A picture goes with the first prompt that names it.
pub fn opening(kind: WireKind, prompt: &Prompt, pictures: &[Picture], has_tools: bool) -> Vec<Json> {
    let wire = kind.wire();
    let mut unsent: Vec<_> = pictures.iter().collect();
    let mut question = |text: &str| {
        let named: Vec<_> = unsent.extract_if(.., |picture| text.contains(&picture.path)).collect();
        wire.question(text, &named)
    };
    let mut messages = Vec::new();
    for turn in &prompt.history {
        messages.push(question(&turn.prompt));
        let memory = TurnMemory::of(turn);
        if memory.wire == kind && (has_tools || memory.steps.is_empty()) {
            messages.extend(memory.steps);
            messages.extend(wire.answer(memory.last.as_ref().unwrap_or(&turn.reply.text), memory.answer));
        } else {
            messages.extend(wire.answer(&turn.reply.text, Vec::new()));
        }
    }
    messages.push(question(&prompt.text));
    messages.retain(is_of_a_turn);
    messages
}
