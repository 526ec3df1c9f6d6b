//! Amending a text by `find` and `replace`.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ops::Range;

use minijinja::Error;

use super::implementations::fold;
use crate::template::fault::fault;
use crate::template::guards::get_path;
use crate::template::markdown::fenced;
use crate::template::{Value, value};
use crate::text::{head, one_line};

const QUOTES: &str = "\"'‘’‚“”„«»";
/// Of the passage that a message shows, in lines and in characters.
const MOST_LINES_SHOWN: usize = 20;
const LONGEST_PASSAGE: usize = 3000;

#[derive(Default)]
struct Placed {
    /// In the text's order, each with what replaces it.
    changes: Vec<(Range<usize>, String)>,
    misfits: Vec<String>,
}

/// Every `find` is looked for in the text as it was, so that one edit cannot spoil another.
fn place(text: &str, edits: &[Value]) -> Result<Placed, Error> {
    let mut placed = Placed::default();
    let bare_text = LazyCell::new(|| Bare::of(text));
    for edit in edits {
        let find = value::text(&get_path(edit, "find")?);
        let replace = value::text(&get_path(edit, "replace")?);
        let fitted = match only_place(text, &find) {
            Err(Misfit::Absent) => bare_text.fit(&find, &replace),
            exact => exact.map(|range| (range, replace)),
        };
        let overlaps = |range: &Range<usize>| {
            placed.changes.iter().any(|(other, _)| other.start < range.end && range.start < other.end)
        };
        let why = match fitted {
            Ok((range, _)) if overlaps(&range) => "overlaps another".into(),
            Ok(change) => {
                placed.changes.push(change);
                continue;
            }
            Err(Misfit::Empty) => "is empty".into(),
            Err(Misfit::Repeated) => "is in the text more than once".into(),
            Err(Misfit::Absent) => match nearest_passage(text, &find) {
                Some(passage) => format!(
                    "is not in the text, whose nearest passage is:\n\n{}\n\nCopy from that",
                    fenced(passage, "")
                ),
                None => "is not in the text".to_owned(),
            },
        };
        placed.misfits.push(format!("the `find` \"{}\" {why}", one_line(&find, 80)));
    }
    placed.changes.sort_by_key(|(range, _)| range.start);
    Ok(placed)
}

enum Misfit {
    Empty,
    Absent,
    Repeated,
}

fn only_place(text: &str, find: &str) -> Result<Range<usize>, Misfit> {
    match text.find(find).zip(text.rfind(find)) {
        _ if find.is_empty() => Err(Misfit::Empty),
        None => Err(Misfit::Absent),
        Some((first, last)) if first != last => Err(Misfit::Repeated),
        Some((start, _)) => Ok(start..start + find.len()),
    }
}

/// A text without what models copy loosely: it has no white space, and one kind of quote.
struct Bare {
    text: String,
    /// For each of its bytes, where that character lies in the original.
    origins: Vec<Range<u32>>,
}

impl Bare {
    fn of(original: &str) -> Self {
        let mut bare = Self { text: String::new(), origins: Vec::new() };
        for (at, c) in original.char_indices().filter(|(_, c)| !c.is_whitespace()) {
            bare.text.push(if QUOTES.contains(c) { '"' } else { c });
            bare.origins.resize(bare.text.len(), at as u32..(at + c.len_utf8()) as u32);
        }
        bare
    }

    fn fit(&self, find: &str, replace: &str) -> Result<(Range<usize>, String), Misfit> {
        let found = only_place(&self.text, &Self::of(find).text)?;
        let range = self.origins[found.start].start as usize..self.origins[found.end - 1].end as usize;
        // The text keeps its own space around the passage, so the replacement must not bring that again.
        let space_before = &find[..find.len() - find.trim_start().len()];
        let space_after = &find[find.trim_end().len()..];
        let replace = replace.strip_prefix(space_before).unwrap_or(replace);
        Ok((range, replace.strip_suffix(space_after).unwrap_or(replace).into()))
    }
}

/// The lines that share the most words with `find`, unless even those have little to do with it.
fn nearest_passage<'t>(text: &'t str, find: &str) -> Option<&'t str> {
    let words = |text: &'_ str| fold(text).split(' ').map(String::from).collect::<HashSet<_>>();
    let wanted = words(find);
    let mut lines = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if !line.trim().is_empty() {
            let own = words(line);
            let shared = own.intersection(&wanted).count();
            // Every stray word counts a little against a line, so that a long one does not win by chance.
            lines.push((start..start + line.len(), shared as f64 - (own.len() - shared) as f64 / 10.0));
        }
        start += line.len();
    }
    let count =
        find.lines().filter(|line| !line.trim().is_empty()).count().min(MOST_LINES_SHOWN).min(lines.len());
    let score = |lines: &[(Range<usize>, f64)]| lines.iter().map(|(_, score)| score).sum::<f64>();
    let best = lines.windows(count.max(1)).max_by(|one, other| score(one).total_cmp(&score(other)))?;
    let passage = text[best[0].0.start..best[best.len() - 1].0.end].trim_end();
    (words(passage).intersection(&wanted).count() * 3 >= wanted.len()).then(|| head(passage, LONGEST_PASSAGE))
}

pub fn misfits(text: &str, edits: Vec<Value>) -> Result<Vec<String>, Error> {
    Ok(place(text, &edits)?.misfits)
}

pub fn edited(text: &str, edits: Vec<Value>) -> Result<String, Error> {
    let Placed { changes, misfits } = place(text, &edits)?;
    if let Some(misfit) = misfits.first() {
        return Err(fault(format!("{misfit}; test with `misfits` first")));
    }
    let mut edited = String::new();
    let mut copied = 0;
    for (range, replace) in changes {
        edited.extend([&text[copied..range.start], &replace]);
        copied = range.end;
    }
    Ok(edited + &text[copied..])
}
