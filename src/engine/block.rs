//! Finding the JSON block in an answer, as models really write it.

use serde_json::Value as Json;

use super::shape::same_word;

pub struct Found<'a> {
    /// The text before the block, or all of it if there is none.
    pub prose: &'a str,
    /// Where the block starts, with its fence.
    pub start: usize,
    pub json: Result<Json, String>,
}

struct Candidate {
    start: usize,
    fenced: bool,
    json: Result<Json, String>,
}

/// The last block that has one of `fields`. If that one is broken, an earlier one does not stand in for
/// it, since that may be an example or a quotation.
pub fn find<'a>(answer: &'a str, fields: &[&str]) -> Found<'a> {
    let (mut candidates, mut at, mut fence) = (Vec::new(), 0, None);
    while let Some(line) = answer[at..].split_inclusive('\n').next() {
        let mut next = at + line.len();
        let opens = ["```", "~~~"]
            .iter()
            .filter_map(|marks| line.find(marks))
            .min()
            .filter(|_| !line.trim_start().starts_with('{'));
        let mut body = line.trim_start();
        if let Some(offset) = opens {
            fence = Some(at + offset);
            body = line[offset..]
                .trim_start_matches(['`', '~'])
                .trim_start_matches(|c: char| c.is_alphanumeric() || c.is_whitespace());
        }
        if body.starts_with('{') {
            let start = next - body.len();
            let (json, length) = parse(&answer[start..], fields);
            candidates.extend(json.map(|json| Candidate {
                start: fence.unwrap_or(start),
                fenced: fence.is_some(),
                json,
            }));
            next = (start + length).max(start + 1);
            fence = None;
        } else if opens.is_none() && !body.is_empty() {
            fence = None;
        } else if opens.is_some()
            && candidates.last().is_some_and(|last: &Candidate| last.fenced)
            && is_bare_fence(line)
        {
            // It closes a block, so a bare object after it is not fenced by it.
            fence = fence.filter(|_| !answer[..at].trim_end().ends_with('}'));
        }
        at = next;
    }
    // `{}` is an answer only where every field is optional, and there is nothing better.
    let has_fields =
        |candidate: &Candidate| candidate.json.as_ref().map_or(true, |json| *json != serde_json::json!({}));
    let best = |(index, candidate): &(usize, &Candidate)| (has_fields(candidate), candidate.fenced, *index);
    let last = candidates.iter().enumerate().max_by_key(best).map(|(index, _)| index);
    match last.map(|index| candidates.swap_remove(index)) {
        Some(Candidate { start, json, .. }) => Found { prose: answer[..start].trim_end(), start, json },
        None => {
            let json = Err(format!("it has no JSON block with {}", crate::text::quoted(fields)));
            Found { prose: answer, start: answer.len(), json }
        }
    }
}

fn is_bare_fence(line: &str) -> bool {
    line.trim().chars().all(|c| c == '`' || c == '~')
}

/// The object at the start of `text` if it is meant as the answer, and how much text it takes up.
fn parse(text: &str, fields: &[&str]) -> (Option<Result<Json, String>>, usize) {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Json>();
    match stream.next() {
        Some(Ok(Json::Object(object))) => {
            let ours = object.is_empty()
                || object.keys().any(|key| fields.iter().any(|field| same_word(key, field)));
            (ours.then_some(Ok(object.into())), stream.byte_offset())
        }
        Some(Err(error)) => {
            let ends = |line: &&str| {
                line.trim().is_empty() || line.trim_start().starts_with("```") || line.starts_with("~~~")
            };
            let length: usize = text.split_inclusive('\n').take_while(|line| !ends(line)).map(str::len).sum();
            let words = text[..length].split(|c: char| !c.is_alphanumeric() && c != '_');
            let ours =
                words.into_iter().any(|word| fields.iter().any(|field| word.eq_ignore_ascii_case(field)));
            (ours.then(|| Err(format!("its JSON block does not parse: {error}"))), length)
        }
        _ => (None, 0),
    }
}
