//! The test `seen`: has the agent got this text in its conversation already?

use std::cell::LazyCell;
use std::sync::Arc;

use minijinja::State;
use minijinja::value::Object;

use super::Value;

/// The name under which a prompt finds its conversation. No expression can spell it.
pub const NAME: &str = "<conversation>";

/// Each earlier prompt, with its answer.
#[derive(Debug)]
struct Conversation(Vec<(Arc<str>, String)>);

impl Object for Conversation {}

pub fn handle(turns: Vec<(Arc<str>, String)>) -> Value {
    Value::from_object(Conversation(turns))
}

/// As a part of a prompt, or as an answer, less any block at its end.
pub(super) fn is_seen(state: &State, text: &str) -> bool {
    let Some(conversation) = state.lookup(NAME).and_then(|value| value.downcast_object::<Conversation>())
    else {
        return false;
    };
    let is_all_of = |answer: &str| {
        answer
            .strip_prefix(text)
            .map(str::trim_start)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['`', '{']))
    };
    let finder = LazyCell::new(|| memchr::memmem::Finder::new(text));
    let turns = || conversation.0.iter();
    turns().any(|(_, answer)| is_all_of(answer))
        || turns().any(|(prompt, _)| finder.find(prompt.as_bytes()).is_some())
}
