//! Putting tool calls together from the pieces of a chat stream.
//!
//! No field tells reliably which call a piece belongs to. Servers give every call one index, or one id; they give
//! each piece a new id, repeat the name, or begin the arguments with `{}`.

use std::collections::HashSet;

use serde_json::{Map, Value as Json, json};

use super::text;
use crate::providers::chat::completion::{MOST_TOOL_CALLS, ToolCall};
use crate::text::as_typed;

#[derive(Default)]
pub struct StreamedCalls(Vec<Streamed>);

#[derive(Default)]
struct Streamed {
    index: Option<u64>,
    call: ToolCall,
    /// What a server wants back unchanged with the call, such as a signature.
    opaque: Map<String, Json>,
}

struct Piece<'a> {
    index: Option<u64>,
    id: &'a str,
    name: &'a str,
    arguments: String,
}

fn is_an_object(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<Map<_, _>>(arguments).is_ok()
}

impl Streamed {
    fn is_followed_by_another(&self, piece: &Piece) -> bool {
        let ToolCall { id, name, arguments } = &self.call;
        let is_named = !piece.name.is_empty() && !name.is_empty();
        let has_a_new_id = !piece.id.is_empty() && piece.id != id;
        let begins_arguments = piece.arguments.trim_start().starts_with('{') && arguments != "{}";
        (is_named && piece.name != name)
            || ((begins_arguments || (is_named && has_a_new_id)) && is_an_object(arguments))
    }
}

impl StreamedCalls {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, json: &Json) {
        let function = &json["function"];
        let arguments = Some(&function["arguments"]).filter(|arguments| !arguments.is_null());
        let piece = Piece {
            index: json["index"].as_u64(),
            id: text(&json["id"]),
            name: text(&function["name"]),
            arguments: arguments.map(as_typed).unwrap_or_default(),
        };
        let Some(Streamed { call, opaque, .. }) = self.call_of(&piece) else { return };
        if call.name.is_empty() {
            call.name = piece.name.into();
        }
        if call.arguments == "{}" && !piece.arguments.is_empty() {
            call.arguments.clear();
        }
        call.arguments += &piece.arguments;
        let is_opaque =
            |(key, _): &(&String, &Json)| !["index", "id", "type", "function"].contains(&key.as_str());
        let fields = json.as_object().into_iter().flatten().filter(is_opaque);
        opaque.extend(fields.map(|(key, value)| (key.clone(), value.clone())));
    }

    /// None once there are too many, for which the answer is refused.
    fn call_of(&mut self, piece: &Piece) -> Option<&mut Streamed> {
        if self.0.len() > MOST_TOOL_CALLS {
            return None;
        }
        let is_in_place = |streamed: &Streamed| piece.index.is_none() || streamed.index == piece.index;
        let by_id = self
            .0
            .iter()
            .rposition(|other| is_in_place(other) && !piece.id.is_empty() && other.call.id == piece.id);
        let Some(place) = by_id.or_else(|| self.0.iter().rposition(is_in_place)) else {
            return self.begin(piece, String::new());
        };
        if self.0[place].is_followed_by_another(piece) {
            let name = self.0[place].call.name.clone();
            return self.begin(piece, name);
        }
        self.0.get_mut(place)
    }

    fn begin(&mut self, piece: &Piece, name_before: String) -> Option<&mut Streamed> {
        let name = if piece.name.is_empty() { name_before } else { piece.name.into() };
        let call = ToolCall { id: piece.id.into(), name, arguments: String::new() };
        self.0.push(Streamed { index: piece.index, call, opaque: Map::new() });
        self.0.last_mut()
    }

    /// Each call with an id of its own, and as it is sent back.
    pub fn finish(self) -> impl Iterator<Item = (ToolCall, Json)> {
        let mut ids = HashSet::from([String::new()]);
        self.0.into_iter().map(move |Streamed { mut call, opaque, .. }| {
            if !ids.insert(call.id.clone()) {
                call.id = format!("call_{}", uuid::Uuid::new_v4().simple());
            }
            // Servers refuse a conversation that holds arguments which do not parse.
            let arguments = if is_an_object(&call.arguments) { &call.arguments } else { "{}" };
            let mut as_sent = json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}});
            for (key, value) in opaque {
                as_sent[key] = value;
            }
            (call, as_sent)
        })
    }
}
