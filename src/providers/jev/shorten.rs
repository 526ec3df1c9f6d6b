//! Cutting the longest texts of a state evenly.

use serde_json::Value as Json;

/// Below this, a verdict would be about the cuts and not about the texts.
const SHORTEST: usize = 500;

/// The state in about `room` characters, and the length that its texts were cut to.
pub fn to_fit(state: &Json, room: usize) -> Option<(Json, usize)> {
    let mut state = state.clone();
    let whole = state.to_string().chars().count();
    let mut texts = Vec::new();
    collect(&mut state, &mut texts);
    let lengths: Vec<_> = texts.iter().map(|text| text.chars().count()).collect();
    let total: usize = lengths.iter().sum();
    // Keys, quotes and escapes shrink roughly as the texts do.
    let room = (room as f64 * total as f64 / whole as f64) as usize;
    let size = |longest: usize| lengths.iter().map(|length| longest.min(*length)).sum::<usize>();
    let steps = std::iter::successors(lengths.iter().max().copied(), |longest| Some(longest * 19 / 20));
    let longest =
        steps.skip(1).take_while(|longest| *longest >= SHORTEST).find(|longest| size(*longest) <= room)?;
    for (text, length) in texts.into_iter().zip(lengths).filter(|(_, length)| *length > longest) {
        // A plan ends with its tests and risks, so the cut is in the middle.
        let head = longest * 2 / 3;
        let left_out = length - longest;
        let tail: String = text.chars().skip(head + left_out).collect();
        *text = format!("{}\n[… {left_out} characters left out …]\n{tail}", crate::text::head(text, head));
    }
    Some((state, longest))
}

fn collect<'a>(json: &'a mut Json, texts: &mut Vec<&'a mut String>) {
    match json {
        Json::String(text) => texts.push(text),
        Json::Array(items) => {
            for item in items.iter_mut() {
                collect(item, texts);
            }
        }
        Json::Object(fields) => {
            for field in fields.values_mut() {
                collect(field, texts);
            }
        }
        _ => {}
    }
}
