//! What changed from one round to the next.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};
use similar::{ChangeTag, TextDiff};

use super::LONGEST_TEXT;
use crate::display::escape;
use crate::record::RunRecord;
use crate::record::entry::Received;
use crate::record::note::Note;
use crate::text::head;

/// Characters kept on each side of a change.
const CONTEXT: usize = 160;
const MOST_CHANGES: usize = 100;

/// Whose text it is, where it stands, and the text.
type Version<'a> = (&'a str, &'a str, &'a str);

/// Compares texts saved under one name in several rounds or, if there are none, each agent's answers.
pub fn between_rounds(record: &RunRecord) -> Vec<Json> {
    let saved = record.notes().filter_map(|note| {
        let Note::Saved { path, text } = note else { return None };
        path.split_once('/')
            .filter(|(_, name)| !name.ends_with(".json"))
            .map(|(round, name)| (name, round, &**text))
    });
    let answers = record.calls.iter().filter_map(|call| {
        let Some(Received::Answer { text, .. }) = &call.outcome else { return None };
        Some((call.who.as_str(), call.stage(), &**text))
    });
    Some(compare(saved)).filter(|changes| !changes.is_empty()).unwrap_or_else(|| compare(answers))
}

fn compare<'a>(versions: impl Iterator<Item = Version<'a>>) -> Vec<Json> {
    // Past this the comparisons are coarser, so that a report never holds up a result.
    let deadline = Instant::now() + Duration::from_secs(1);
    let mut latest = HashMap::new();
    let changes = versions.filter_map(|(name, place, text)| {
        let (earlier_place, earlier) = latest.insert(name, (place, text))?;
        let diff = TextDiff::configure()
            .deadline(deadline)
            .diff_words(head(earlier, LONGEST_TEXT / 4), head(text, LONGEST_TEXT / 4));
        let mut runs = Vec::<(ChangeTag, String)>::new();
        let (mut added, mut removed) = (0, 0);
        for change in diff.iter_all_changes() {
            let is_word = usize::from(!change.value().trim().is_empty());
            match change.tag() {
                ChangeTag::Insert => added += is_word,
                ChangeTag::Delete => removed += is_word,
                ChangeTag::Equal => {}
            }
            match runs.last_mut().filter(|(tag, _)| *tag == change.tag()) {
                Some((_, run)) => *run += change.value(),
                None => runs.push((change.tag(), change.value().into())),
            }
        }
        let partial = earlier.chars().count().max(text.chars().count()) > LONGEST_TEXT / 4;
        Some(json!({
            "name": name, "from": earlier_place, "to": place,
            "added": added, "removed": removed, "partial": partial, "html": marked(runs),
        }))
    });
    changes.take(MOST_CHANGES).collect()
}

/// Changes with only a space between them read better as one.
fn marked(runs: Vec<(ChangeTag, String)>) -> String {
    let (mut html, mut old, mut new) = (String::new(), String::new(), String::new());
    let flush = |old: &mut String, new: &mut String| {
        let tagged = |tag: &str, text: String| {
            if text.trim().is_empty() { String::new() } else { format!("<{tag}>{}</{tag}>", escape(&text)) }
        };
        let spacing = if new.trim().is_empty() { new.clone() } else { String::new() };
        tagged("del", std::mem::take(old)) + &tagged("ins", std::mem::take(new)) + &spacing
    };
    for (tag, text) in runs {
        match tag {
            ChangeTag::Delete => old += &text,
            ChangeTag::Insert => new += &text,
            ChangeTag::Equal if text == " " && !(old.is_empty() && new.is_empty()) => {
                (old, new) = (old + " ", new + " ")
            }
            ChangeTag::Equal if text.len() > 3 * CONTEXT => {
                let tail = &text[text.ceil_char_boundary(text.len() - CONTEXT)..];
                html += &format!(
                    "{}{}<span class=\"soft\"> […] </span>{}",
                    flush(&mut old, &mut new),
                    escape(head(&text, CONTEXT)),
                    escape(tail)
                );
            }
            ChangeTag::Equal => html += &(flush(&mut old, &mut new) + &escape(&text)),
        }
    }
    html + &flush(&mut old, &mut new)
}
