//! KDL as it stands while someone is typing it.

use std::sync::Arc;

pub use super::lexer::Quoted;
use super::lexer::{Token, TokenKind, tokens, value_of};
use super::{Node, parse_mending};
use crate::diagnostic::Source;

/// Each try at parsing leaves out the lines that the last one stumbled over.
const MOST_TRIES: usize = 4;

/// What the cursor is in.
pub enum Within {
    Code,
    Comment,
    Text(Quoted),
}

impl Quoted {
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
        value_of(&format!("{written}{}", self.closing()))?.as_string().map(str::to_owned)
    }
}

pub fn within(text: &str, cursor: usize) -> Within {
    let token = tokens(text).find(|token| token.range.start < cursor && cursor <= token.range.end);
    match token.map(|token| token.kind) {
        Some(TokenKind::Comment { .. }) => Within::Comment,
        Some(TokenKind::Text(quoted)) if cursor >= quoted.inside => {
            let is_past_it = quoted.is_closed && cursor + quoted.closing.len() > quoted.range.end;
            if is_past_it { Within::Code } else { Within::Text(quoted) }
        }
        _ => Within::Code,
    }
}

/// The first line break after `from` that is in no string and follows no `\`.
pub fn end_of_node(text: &str, from: usize) -> usize {
    let ends_it = |token: &Token| token.range.start >= from && matches!(token.kind, TokenKind::LineBreak);
    tokens(text).find(ends_it).map_or(text.len(), |token| token.range.start)
}

/// A line with a `}` for each block that the text leaves open.
pub fn missing_braces(text: &str) -> String {
    let mut depth = 0_usize;
    for token in tokens(text) {
        match token.kind {
            TokenKind::OpenBrace => depth += 1,
            TokenKind::CloseBrace => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    "\n}".repeat(depth)
}

/// The file without the lines that cannot be parsed, and its nodes. All that is kept stays at its offset.
pub fn readable(name: &str, text: &str) -> Option<(Arc<Source>, Vec<Node>)> {
    let mut text = text.to_owned();
    for _ in 0..MOST_TRIES {
        let source = Source::new(name, format!("{text}{}", missing_braces(&text)));
        match parse_mending(&source) {
            Ok((nodes, _)) => return Some((source, nodes)),
            Err(slips) => {
                for slip in slips.iter() {
                    blank_line(&mut text, slip.span.range.start);
                }
            }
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
