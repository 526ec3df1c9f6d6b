//! Cutting KDL into tokens. Any text can be cut, so the scan can word its slips and an editor can look into it.

use std::ops::Range;

use kdl::{KdlEntry, KdlValue};

pub struct Token {
    pub range: Range<usize>,
    pub kind: TokenKind,
}

pub enum TokenKind {
    LineBreak,
    Space,
    Comment {
        is_closed: bool,
    },
    /// `/-`, which leaves out the next item.
    Slashdash,
    /// A `\` with the rest of its line, which joins that line to the next.
    Continuation,
    StrayBackslash,
    Semicolon,
    OpenBrace,
    CloseBrace,
    Equals,
    Text(Quoted),
    Word,
}

/// A string, which may never be closed.
pub struct Quoted {
    /// With its quotes. One that is not closed ends with its line, or with the file if it opens with `"""`.
    pub range: Range<usize>,
    /// Where its text starts.
    pub inside: usize,
    pub closing: String,
    pub is_closed: bool,
    /// The last character that follows a backslash and makes no escape.
    pub bad_escape: Option<char>,
}

pub fn breaks_line(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

pub fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, '{' | '}' | ';' | '=' | '"' | '\\')
}

pub fn line_length(text: &str) -> usize {
    text.find(breaks_line).unwrap_or(text.len())
}

/// The value of one word, number or string, as the KDL library reads it.
pub fn value_of(written: &str) -> Option<KdlValue> {
    Some(KdlEntry::parse(written).ok()?.value().clone())
}

pub fn tokens(text: &str) -> impl Iterator<Item = Token> {
    std::iter::successors(Token::at(text, 0), |before| Token::at(text, before.range.end))
}

impl Token {
    /// None at the end of the text.
    pub fn at(text: &str, start: usize) -> Option<Self> {
        let rest = &text[start..];
        let first = rest.chars().next()?;
        let (length, kind) = match first {
            ';' => (1, TokenKind::Semicolon),
            '{' => (1, TokenKind::OpenBrace),
            '}' => (1, TokenKind::CloseBrace),
            '=' => (1, TokenKind::Equals),
            '\\' => match continuation_length(rest) {
                Some(length) => (length, TokenKind::Continuation),
                None => (1, TokenKind::StrayBackslash),
            },
            '/' if rest.starts_with("//") => (line_length(rest), TokenKind::Comment { is_closed: true }),
            '/' if rest.starts_with("/*") => {
                let length = block_comment_length(rest);
                (length.unwrap_or(rest.len()), TokenKind::Comment { is_closed: length.is_some() })
            }
            '/' if rest.starts_with("/-") => (2, TokenKind::Slashdash),
            _ if breaks_line(first) => (first.len_utf8(), TokenKind::LineBreak),
            _ if first.is_whitespace() => (first.len_utf8(), TokenKind::Space),
            _ if rest.trim_start_matches('#').starts_with('"') => {
                let quoted = Quoted::at(text, start);
                (quoted.range.len(), TokenKind::Text(quoted))
            }
            _ => (word_length(rest), TokenKind::Word),
        };
        Some(Self { range: start..start + length, kind })
    }
}

/// A comment may follow a word at once, but the `//` of a URL starts none.
pub fn word_length(text: &str) -> usize {
    let word = &text[..text.find(ends_word).unwrap_or(text.len())];
    let mut slashes = word.match_indices('/').map(|(at, _)| at);
    let comment = slashes.find(|at| word[at + 1..].starts_with(['/', '*']));
    comment.filter(|at| !word[..*at].ends_with(':')).unwrap_or(word.len())
}

/// None if it is never closed. Comments nest.
fn block_comment_length(text: &str) -> Option<usize> {
    let mut depth = 1;
    let mut end = "/*".len();
    while depth > 0 {
        match text.as_bytes().get(end..)? {
            [b'/', b'*', ..] => (depth, end) = (depth + 1, end + 2),
            [b'*', b'/', ..] => (depth, end) = (depth - 1, end + 2),
            _ => end += 1,
        }
    }
    Some(end)
}

/// None if more than spaces and comments follow the backslash on its line.
fn continuation_length(text: &str) -> Option<usize> {
    let mut rest = text[1..].trim_start_matches([' ', '\t']);
    while rest.starts_with("/*") {
        rest = rest[block_comment_length(rest)?..].trim_start_matches([' ', '\t']);
    }
    if rest.starts_with("//") {
        rest = &rest[line_length(rest)..];
    }
    let next_line = rest.strip_prefix(breaks_line).or(rest.is_empty().then_some(rest))?;
    Some(text.len() - next_line.len())
}

impl Quoted {
    fn at(text: &str, start: usize) -> Self {
        let hashes = text[start..].len() - text[start..].trim_start_matches('#').len();
        let has_several_lines = text[start + hashes..].starts_with("\"\"\"");
        let quotes = if has_several_lines { "\"\"\"" } else { "\"" };
        let closing = format!("{quotes}{}", "#".repeat(hashes));
        let inside = start + hashes + quotes.len();
        let mut bad_escape = None;
        let mut rest = &text[inside..];
        while !rest.starts_with(&closing) {
            let mut chars = rest.chars();
            match chars.next() {
                Some('\\') if hashes == 0 => match chars.next() {
                    Some(space) if space.is_whitespace() => chars = chars.as_str().trim_start().chars(),
                    Some(other) if !"\"\\bfnrtsu".contains(other) => bad_escape = Some(other),
                    _ => {}
                },
                Some(c) if has_several_lines || !breaks_line(c) => {}
                _ => break,
            }
            rest = chars.as_str();
        }
        let is_closed = rest.starts_with(&closing);
        let end = text.len() - rest.len() + if is_closed { closing.len() } else { 0 };
        Self { range: start..end, inside, closing, is_closed, bad_escape }
    }
}
