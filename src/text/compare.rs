//! What changed from one text to the next.

use std::collections::HashMap;
use std::fmt::Write;

use diffy::{DiffOptions, Line};

/// A comparison takes time with the square of what differs, so a longer stretch is compared in pieces.
const MOST_LINES_AT_ONCE: usize = 2000;
const MOST_WORDS_AT_ONCE: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Kept,
    Removed,
    Added,
}

/// The hunks of a unified diff, with so many lines around each.
pub fn unified(old: &str, new: &str, context: usize) -> String {
    let patch = DiffOptions::new().set_context_len(context).create_patch(old, new).to_string();
    patch.find("\n@@").map_or(String::new(), |before| patch[before + 1..].into())
}

/// Both texts as one series of words and spaces. What is kept or removed makes up the old, and so for the new.
pub fn by_words<'t>(old: &'t str, new: &'t str) -> Vec<(Change, &'t str)> {
    let lines = |text: &'t str| text.split_inclusive('\n').collect::<Vec<_>>();
    let mut changes = Vec::new();
    let mut removed = Vec::new();
    let mut added = Vec::new();
    for (change, line) in in_pieces(&lines(old), &lines(new), MOST_LINES_AT_ONCE) {
        // Any two texts share blank lines, which say nothing of where they match.
        let is_an_anchor = change == Change::Kept && !line.trim().is_empty();
        if is_an_anchor {
            changes.extend(in_pieces(
                &std::mem::take(&mut removed),
                &std::mem::take(&mut added),
                MOST_WORDS_AT_ONCE,
            ));
            changes.extend(words(line).map(|word| (Change::Kept, word)));
            continue;
        }
        if change != Change::Added {
            removed.extend(words(line));
        }
        if change != Change::Removed {
            added.extend(words(line));
        }
    }
    changes.extend(in_pieces(&removed, &added, MOST_WORDS_AT_ONCE));
    changes
}

/// Each word, and each run of white space.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_space = text.chars().next()?.is_whitespace();
        let word;
        (word, text) =
            text.split_at(text.find(|c: char| c.is_whitespace() != is_space).unwrap_or(text.len()));
        Some(word)
    })
}

/// Cuts both series into equally many pieces, and compares each with its like.
fn in_pieces<'t>(old: &[&'t str], new: &[&'t str], most_at_once: usize) -> Vec<(Change, &'t str)> {
    let count = old.len().max(new.len()).div_ceil(most_at_once);
    let piece = |length: usize, number: usize| length * number / count..length * (number + 1) / count;
    (0..count)
        .flat_map(|number| compare(&old[piece(old.len(), number)], &new[piece(new.len(), number)]))
        .collect()
}

/// The library compares lines, so each item goes to it as a line with a number that stands for it.
fn compare<'t>(old: &[&'t str], new: &[&'t str]) -> Vec<(Change, &'t str)> {
    if old == new {
        return old.iter().map(|item| (Change::Kept, *item)).collect();
    }
    let mut numbers = HashMap::new();
    let [old_lines, new_lines] = [old, new].map(|items| {
        let mut lines = String::new();
        for item in items {
            let next = numbers.len();
            let _ = writeln!(lines, "{}", numbers.entry(*item).or_insert(next));
        }
        lines
    });
    let patch =
        DiffOptions::new().set_context_len(old.len() + new.len()).create_patch(&old_lines, &new_lines);
    let mut old = old.iter().copied();
    let mut new = new.iter().copied();
    let change = |line: &Line<str>| match line {
        Line::Context(_) => Some((Change::Kept, old.next().and(new.next())?)),
        Line::Delete(_) => Some((Change::Removed, old.next()?)),
        Line::Insert(_) => Some((Change::Added, new.next()?)),
    };
    patch.hunks().iter().flat_map(|hunk| hunk.lines()).filter_map(change).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without(left_out: Change, changes: &[(Change, &str)]) -> String {
        changes.iter().filter(|(change, _)| *change != left_out).map(|(_, word)| *word).collect()
    }

    #[test]
    fn only_the_word_that_changed_is_marked() {
        let changes = by_words("# Plan\n\nUse Redis now\n", "# Plan\n\nUse memory now\n");
        let marked: Vec<_> = changes.into_iter().filter(|(change, _)| *change != Change::Kept).collect();
        assert_eq!(marked, [(Change::Removed, "Redis"), (Change::Added, "memory")]);
    }

    #[test]
    fn both_texts_can_be_read_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..40 {
            let mut text = || -> String {
                let length = rng.usize(..1500);
                (0..length).map(|_| ["a", "bé", " ", " ", "\n", "c\n\n"][rng.usize(..6)]).collect()
            };
            let old = text();
            let new = text();
            let changes = by_words(&old, &new);
            assert_eq!(without(Change::Added, &changes), old);
            assert_eq!(without(Change::Removed, &changes), new);
        }
    }
}
