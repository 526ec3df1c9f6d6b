//! How the release of format 1 found the JSON block in an answer. This must never change.

use serde_json::Value as Json;

use crate::engine::{FoundBlock, same_word};

struct Block {
    start: usize,
    end: usize,
    json: Result<Json, String>,
}

/// The last block that has one of `fields`. If that one is broken, or something after it looks like
/// another try, an earlier one does not stand in: that may be an example, a quotation or a draft.
pub fn find<'a>(answer: &'a str, fields: &[&str]) -> FoundBlock<'a> {
    let Some(Block { start, end, json }) = last_block(answer, fields) else {
        let json = Err(format!("it has no JSON block with {}", crate::text::quoted(fields)));
        return FoundBlock { prose: answer, start: answer.len(), json, earlier: Vec::new() };
    };
    let superseded = has_key(&answer[end..], fields) || has_broken_fence(&answer[end..]);
    let json = json.and_then(|json| {
        if superseded {
            Err("its last JSON block does not parse, or is not one object of the shape asked for".into())
        } else {
            Ok(json)
        }
    });
    FoundBlock { prose: answer[..start].trim_end(), start, json, earlier: Vec::new() }
}

fn last_block(answer: &str, fields: &[&str]) -> Option<Block> {
    let mut last = None::<Block>;
    let mut at = 0;
    let mut fence = None;
    while let Some(line) = answer[at..].split_inclusive('\n').next() {
        let mut next = at + line.len();
        let mut body = line.trim_start();
        let marks = ["```", "~~~"].iter().filter_map(|marks| line.find(marks)).min();
        if let Some(offset) = marks.filter(|_| !body.starts_with(['{', '['])) {
            fence = Some(at + offset);
            let is_info = |c: char| c.is_alphanumeric() || c.is_whitespace();
            body = line[offset..].trim_start_matches(['`', '~']).trim_start_matches(is_info);
        } else if let Some((_, after_thinking)) = line.split_once("</think>") {
            body = after_thinking.trim_start();
        }
        let rest = &answer[next - body.len()..];
        let begins = next - body.len();
        if body.starts_with('{') || (body.starts_with('[') && rest[1..].trim_start().starts_with('{')) {
            let start = fence.unwrap_or(begins);
            // `{}` is an answer where every field is optional, but not as a scrap of code in the prose.
            let may_be_empty =
                last.is_none() && (start == 0 || answer[start..begins].to_lowercase().contains("json"));
            let (json, length) = parse(rest, fields, may_be_empty);
            next = begins + length.max(1);
            last = json.map(|json| Block { start, end: next, json }).or(last);
        }
        if !body.is_empty() {
            fence = None;
        }
        at = next;
    }
    last
}

/// The value at the start of `text` if it is meant as the answer, and how much text it takes up.
fn parse(text: &str, fields: &[&str], may_be_empty: bool) -> (Option<Result<Json, String>>, usize) {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Json>();
    match stream.next() {
        Some(Ok(json)) => {
            let is_field = |key: &String| fields.iter().any(|field| same_word(key, field));
            let ours = json
                .as_object()
                .is_some_and(|object| object.keys().any(is_field) || (object.is_empty() && may_be_empty));
            (ours.then_some(Ok(json)), stream.byte_offset())
        }
        Some(Err(error)) => {
            let ends = |line: &&str| {
                line.trim().is_empty() || line.trim_start().starts_with("```") || line.starts_with("~~~")
            };
            let length = text.split_inclusive('\n').take_while(|line| !ends(line)).map(str::len).sum();
            (
                has_key(&text[..length], fields)
                    .then(|| Err(format!("its JSON block does not parse: {error}"))),
                length,
            )
        }
        None => (None, 0),
    }
}

/// Whether one of `fields` stands in the text as an object's key does, quoted or not.
fn has_key(text: &str, fields: &[&str]) -> bool {
    let mut before_colons = text.split(':');
    before_colons.next_back();
    before_colons.any(|before| {
        let key = before.trim_end();
        let bare = key.trim_end_matches(['"', '\'']);
        let ahead = bare.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
        let in_object = bare.len() < key.len() || ahead.trim_end().ends_with('{');
        in_object && fields.iter().any(|field| same_word(&bare[ahead.len()..], field))
    })
}

fn has_broken_fence(text: &str) -> bool {
    let is_broken = |block: &str| {
        !matches!(serde_json::Deserializer::from_str(block).into_iter::<Json>().next(), Some(Ok(_)))
    };
    text.split("```json").skip(1).any(is_broken)
}
