//! KDL as it stands while someone is typing it.

use std::ops::Range;
use std::sync::Arc;

use super::{Node, parse_mending, scalar};
use crate::diagnostic::Source;

/// Each try at parsing leaves out the lines that the last one stumbled over.
const MOST_TRIES: usize = 4;

/// What the cursor is in.
pub enum Within {
    Code,
    Comment,
    Text(Quoted),
}

/// A string, which may never be closed.
pub struct Quoted {
    /// With its quotes. One that is not closed ends with its line, or with the file if it opens with `"""`.
    pub range: Range<usize>,
    /// Where its text starts.
    pub inside: usize,
    closing: String,
    is_closed: bool,
}

enum Piece {
    Comment,
    Text(Quoted),
    Other(char),
}

impl Quoted {
    fn starting_at(text: &str, start: usize) -> Self {
        let hashes = text[start..].len() - text[start..].trim_start_matches('#').len();
        let quotes = if text[start + hashes..].starts_with("\"\"\"") { "\"\"\"" } else { "\"" };
        let (closing, inside) = (format!("{quotes}{}", "#".repeat(hashes)), start + hashes + quotes.len());
        let mut chars = text[inside..].chars();
        let ends = |rest: &str| rest.starts_with(&closing) || (quotes == "\"" && rest.starts_with('\n'));
        while !ends(chars.as_str()) {
            match chars.next() {
                Some('\\') if hashes == 0 => drop(chars.next()),
                Some(_) => {}
                None => break,
            }
        }
        let is_closed = chars.as_str().starts_with(&closing);
        let end = text.len() - chars.as_str().len() + if is_closed { closing.len() } else { 0 };
        Self { range: start..end, inside, closing, is_closed }
    }

    /// The quotes that end it wherever it has got to.
    pub fn closing(&self) -> String {
        if self.closing.starts_with("\"\"\"") { format!("\n{}", self.closing) } else { self.closing.clone() }
    }

    /// `text` as it must be written in this kind of string.
    pub fn escaped(&self, text: &str) -> String {
        if self.closing == "\"" { text.replace('"', "\\\"") } else { text.into() }
    }

    /// The value of `written`, which is this string from its opening quotes up to some place.
    pub fn value_of(&self, written: &str) -> Option<String> {
        scalar::read(&format!("{written}{}", self.closing()))?.as_string().map(str::to_owned)
    }
}

fn pieces(text: &str) -> impl Iterator<Item = (Range<usize>, Piece)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = &text[start..];
        let first = rest.chars().next()?;
        let after_hashes = rest.trim_start_matches('#');
        let (length, piece) = if rest.starts_with("//") {
            (rest.find('\n').unwrap_or(rest.len()), Piece::Comment)
        } else if rest.starts_with("/*") {
            (rest.find("*/").map_or(rest.len(), |end| end + 2), Piece::Comment)
        } else if after_hashes.starts_with('"') {
            let quoted = Quoted::starting_at(text, start);
            (quoted.range.len(), Piece::Text(quoted))
        } else {
            (first.len_utf8().max(rest.len() - after_hashes.len()), Piece::Other(first))
        };
        start += length;
        Some((start - length..start, piece))
    })
}

pub fn within(text: &str, cursor: usize) -> Within {
    match pieces(text).find(|(range, _)| range.start < cursor && cursor <= range.end) {
        Some((_, Piece::Comment)) => Within::Comment,
        Some((range, Piece::Text(quoted))) if cursor >= quoted.inside => {
            let is_past_it = quoted.is_closed && cursor + quoted.closing.len() > range.end;
            if is_past_it { Within::Code } else { Within::Text(quoted) }
        }
        _ => Within::Code,
    }
}

/// The first line break after `from` that is in no string and follows no `\`.
pub fn end_of_node(text: &str, from: usize) -> usize {
    let ends_it = |(range, piece): &(Range<usize>, Piece)| {
        range.start >= from && matches!(piece, Piece::Other('\n')) && !text[..range.start].ends_with('\\')
    };
    pieces(text).find(ends_it).map_or(text.len(), |(range, _)| range.start)
}

/// A line with a `}` for each block that the text leaves open.
pub fn missing_braces(text: &str) -> String {
    let depth = pieces(text).fold(0_usize, |depth, (_, piece)| match piece {
        Piece::Other('{') => depth + 1,
        Piece::Other('}') => depth.saturating_sub(1),
        _ => depth,
    });
    "\n}".repeat(depth)
}

/// The file without the lines that cannot be parsed, and its nodes. All that is kept stays at its offset.
pub fn readable(name: &str, text: &str) -> Option<(Arc<Source>, Vec<Node>)> {
    let mut text = text.to_owned();
    for _ in 0..MOST_TRIES {
        let source = Source::new(name, format!("{text}{}", missing_braces(&text)));
        match parse_mending(&source) {
            Ok((nodes, _)) => return Some((source, nodes)),
            Err(slips) => slips.iter().for_each(|slip| blank_line(&mut text, slip.span.range.start)),
        }
    }
    None
}

fn blank_line(text: &mut String, at: usize) {
    let at = text.floor_char_boundary(at);
    let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].lines().next().unwrap_or_default().trim_end();
    // A block that it opens must still have a node to belong to.
    let kept = if line.len() >= 3 && line.ends_with('{') { "_ {" } else { "" };
    let blank = " ".repeat(line.len() - kept.len()) + kept;
    text.replace_range(start..start + blank.len(), &blank);
}
