//! The scan of a KDL file, which guards its depth, words the usual slips, and reads past them.
//!
//! It builds no nodes. The KDL library does that, from the [`PlainCopy`] that the scan fills.

use std::sync::Arc;

use kdl::KdlValue;

use super::Node;
use super::lexer::{Quoted, Token, TokenKind, ends_word, line_length, value_of, word_length};
use super::plain::PlainCopy;
use crate::diagnostic::{Code, Problems, Source};

const MOST_SLIPS: usize = 20;
const DEEPEST: usize = 32;

/// What came just before, within one node.
#[derive(Clone, Copy, PartialEq)]
enum After {
    Start,
    Name,
    Value,
    Key,
    Equals,
    Block,
}

struct OpenBlock {
    start: usize,
    is_left_out: bool,
    /// The node that it belongs to had a block before.
    follows_a_block: bool,
}

struct Scan<'a> {
    source: &'a Arc<Source>,
    at: usize,
    after: After,
    /// Inside a `/-` that has not met its item yet.
    slashdash: bool,
    /// The current node has its block already.
    has_block: bool,
    open: Vec<OpenBlock>,
    /// Where the current token began.
    start: usize,
    copy: PlainCopy<'a>,
    /// How many of the problems are slips that it has read past.
    mended: usize,
    problems: Problems,
}

/// Reads past the slips that can mean only one thing, so that they do not hide the file's other mistakes.
pub fn parse_mending(source: &Arc<Source>) -> Result<(Vec<Node>, Problems), Problems> {
    if let Some(at) = source.text.find("\u{1b}[") {
        let help = "copy it again without colours, as with --color=never";
        return Err(source
            .span(at..at + 2)
            .problem(Code::KdlSyntax, "this file has a terminal's colour codes in it", help)
            .into());
    }
    let mut scan = Scan {
        source,
        at: 0,
        after: After::Start,
        slashdash: false,
        has_block: false,
        open: Vec::new(),
        start: 0,
        copy: PlainCopy::blank(source),
        mended: 0,
        problems: Problems::default(),
    };
    while scan.problems.errors() < MOST_SLIPS
        && let Some(token) = Token::at(&source.text, scan.at)
    {
        scan.take(token);
    }
    scan.end_node();
    if scan.is_readable()
        && let Some(block) = scan.open.last()
    {
        scan.at = block.start;
        scan.report(1, "this `{` is never closed", "add the matching `}`");
    }
    if !scan.is_readable() {
        return Err(scan.problems.sorted());
    }
    match scan.copy.parse() {
        Ok(nodes) => Ok((nodes, scan.problems)),
        Err(problems) => {
            scan.problems.extend(problems);
            Err(scan.problems.sorted())
        }
    }
}

/// Whether it is so plainly one value that the library need not be asked.
fn is_plain(written: &str) -> bool {
    let is_word = written.starts_with(char::is_alphabetic)
        && written.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_' || c == b'-')
        && !matches!(written, "inf" | "nan");
    let inside = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    is_word || inside.is_some_and(|inside| !inside.contains(['"', '\\']))
}

/// The length of a `(type)` that stands right before a value or a name.
fn annotation(text: &str) -> Option<usize> {
    let after = text
        .strip_prefix('(')?
        .trim_start_matches(|c: char| c.is_alphanumeric() || "-_".contains(c))
        .strip_prefix(')')?;
    after.starts_with(|c: char| c.is_alphanumeric() || "\"#-".contains(c)).then_some(text.len() - after.len())
}

fn forbidden(c: char) -> bool {
    (c.is_control() && !c.is_whitespace())
        || matches!(c, '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

impl<'a> Scan<'a> {
    fn rest(&self) -> &'a str {
        &self.source.text[self.at..]
    }

    fn line(&self) -> usize {
        line_length(self.rest())
    }

    /// Reports the next `length` bytes and moves past them.
    fn report(&mut self, length: usize, message: impl Into<String>, help: impl Into<String>) {
        self.problems.add(&self.source.span(self.at..self.at + length), Code::KdlSyntax, message, help);
        self.at += length;
    }

    /// As `report`, for a slip that can mean only one thing.
    fn mend(&mut self, length: usize, message: impl Into<String>, help: impl Into<String>) {
        self.report(length, message, help);
        self.mended += 1;
    }

    /// As `mend`, for valid KDL that the language does not take.
    fn decline(&mut self, length: usize, message: &str, help: &str) {
        self.problems.add(&self.source.span(self.at..self.at + length), Code::BadValue, message, help);
        self.at += length;
        self.mended += 1;
    }

    fn is_readable(&self) -> bool {
        self.at >= self.source.text.len() && self.problems.errors() == self.mended
    }

    fn end_node(&mut self) {
        if self.after == After::Equals || self.slashdash {
            self.report(
                0,
                "a value is missing here",
                "write key=value on one line, and put an item after `/-`",
            );
        }
        self.after = After::Start;
        self.slashdash = false;
        self.has_block = false;
    }

    fn take(&mut self, Token { range, kind }: Token) {
        self.start = self.at;
        let length = range.len();
        match kind {
            TokenKind::Semicolon if self.after == After::Start && !self.slashdash => {
                self.mend(length, "this `;` ends no node", "remove it");
            }
            TokenKind::LineBreak if self.slashdash => self.at += length,
            TokenKind::LineBreak | TokenKind::Semicolon => {
                self.end_node();
                self.copy.end_node_at(self.at);
                self.at += length;
            }
            TokenKind::Space | TokenKind::Continuation | TokenKind::Comment { is_closed: true } => {
                self.at += length;
            }
            TokenKind::Comment { is_closed: false } => {
                self.report(length, "this comment is never closed", "end it with `*/`; comments nest");
            }
            TokenKind::Slashdash if self.slashdash || self.after == After::Equals => self.word(),
            TokenKind::Slashdash => {
                self.slashdash = true;
                self.at += length;
            }
            TokenKind::StrayBackslash => {
                self.report(
                    length,
                    "a `\\` outside a string must end its line",
                    "put the text in double quotes",
                );
            }
            TokenKind::OpenBrace if self.rest().starts_with("{{") => self.bare_template(),
            TokenKind::OpenBrace => self.open_block(),
            TokenKind::CloseBrace => self.close_block(),
            TokenKind::Equals => self.equals(),
            TokenKind::Text(quoted) => self.string(&quoted),
            TokenKind::Word => match annotation(self.rest()) {
                Some(length) => {
                    self.decline(
                        length,
                        "workflows take no type annotations",
                        "remove it; a value has its own type",
                    );
                }
                None => self.word(),
            },
        }
    }

    fn bare_template(&mut self) {
        let line = &self.rest()[..self.line()];
        let template = &line[..line.find("}}").map_or(line.len(), |end| end + 2)];
        self.mend(template.len(), "a template must be quoted", format!("write \"{template}\""));
        self.stand_in(template.into());
    }

    fn equals(&mut self) {
        match self.after {
            After::Key => {
                self.copy.keep(self.at..self.at + 1);
                self.at += 1;
            }
            After::Name => self.mend(1, "a node takes its value without `=`", "write `name value`"),
            _ => self.report(1, "this `=` follows no property name", "put text with `=` in double quotes"),
        }
        self.after = After::Equals;
    }

    /// Puts the value that was meant in place of the slip that has just been passed.
    fn stand_in(&mut self, meant: KdlValue) {
        let is_text = meant.is_string();
        self.copy.stand_in(self.start..self.at, meant);
        self.count_item(is_text);
    }

    /// Notes that a name, a key or a value has just been passed.
    fn count_item(&mut self, is_text: bool) {
        if std::mem::take(&mut self.slashdash) {
            self.copy.leave_out_item(self.start);
        }
        self.after = match self.after {
            After::Start | After::Block => After::Name,
            After::Equals => After::Value,
            _ if is_text => After::Key,
            _ => After::Value,
        };
    }

    fn open_block(&mut self) {
        self.open.push(OpenBlock {
            start: self.at,
            is_left_out: self.slashdash,
            follows_a_block: self.has_block,
        });
        if self.open.len() > DEEPEST {
            let message = format!("blocks are nested more than {DEEPEST} deep");
            self.problems.add(
                &self.source.span(self.at..self.at + 1),
                Code::TooLarge,
                message,
                "flatten them",
            );
            self.at = self.source.text.len();
        } else if matches!(self.after, After::Start | After::Equals) {
            self.report(1, "this `{` belongs to no node", "put it at the end of the line that it belongs to");
        } else if self.has_block && !self.slashdash {
            self.report(1, "a node has only one block", "put the lines of both in one");
        } else {
            self.copy.keep(self.at..self.at + 1);
            self.at += 1;
        }
        self.after = After::Start;
        self.slashdash = false;
        self.has_block = false;
    }

    fn close_block(&mut self) {
        self.end_node();
        self.after = After::Block;
        let Some(block) = self.open.pop() else {
            return self.report(
                1,
                "this `}` closes nothing",
                "remove it, or add the `{` that it should close",
            );
        };
        self.at += 1;
        self.has_block = block.follows_a_block || !block.is_left_out;
        if block.is_left_out {
            self.copy.leave_out_block(block.start..self.at);
        } else {
            self.copy.keep(self.start..self.at);
        }
    }

    fn string(&mut self, quoted: &Quoted) {
        let written = &self.source.text[quoted.range.clone()];
        if !quoted.is_closed {
            let help = "close it, or use \"\"\" on lines of their own for text of several lines";
            self.report(written.len(), "this string is not closed", help);
            self.at = self.source.text.len();
            self.count_item(true);
        } else if let Some(escaped) = quoted.bad_escape {
            let help = "write `\\\\` for a backslash, or use a raw string: #\"…\"#";
            self.mend(written.len(), format!("`\\{escaped}` is not an escape"), help);
            self.stand_in(value_of(&format!("##{written}##")).unwrap_or(written.into()));
        } else {
            self.value(written, true);
        }
    }

    fn word(&mut self) {
        let rest = self.rest();
        let word = &rest[..word_length(rest)];
        let numeric = word.trim_start_matches(['+', '-', '.']).starts_with(|c: char| c.is_ascii_digit());
        let keyword = matches!(word, "#true" | "#false" | "#null");
        let meant = if matches!(word, "true" | "false" | "null") {
            self.mend(word.len(), format!("`{word}` needs a `#` in KDL 2"), format!("write `#{word}`"));
            word.parse().map_or(KdlValue::Null, KdlValue::Bool)
        } else if matches!(word, "#inf" | "#-inf" | "#nan") {
            self.decline(
                word.len(),
                "workflows take only finite numbers",
                "write a large number, or leave it out",
            );
            KdlValue::Integer(1)
        } else if word.starts_with('#') && !keyword {
            let message = "`#` does not start a comment";
            let help = "write `//`; the keywords are #true, #false and #null";
            if word == "#" || self.after == After::Start {
                self.mend(self.line(), message, help);
            } else {
                self.report(self.line(), message, help);
            }
            self.copy.end_node_at(self.start);
            self.after = After::Start;
            self.has_block = false;
            return;
        } else if word.trim_end_matches('#') == "r" && rest[word.len()..].starts_with('"') {
            return self.mend(
                1,
                "this raw string is KDL 1, and this file must be KDL 2",
                "drop the `r`: #\"…\"#",
            );
        } else if word.starts_with(['\'', '“', '‘']) {
            self.wrongly_quoted().into()
        } else if word.contains(['/', '(', ')', '[', ']', '#']) && !keyword {
            self.mend(word.len(), format!("`{word}` must be quoted"), format!("write \"{word}\""));
            word.into()
        } else if numeric && value_of(word).is_none() {
            self.no_number(word)
        } else {
            return self.value(word, !numeric && !keyword);
        };
        self.stand_in(meant);
    }

    /// Gives what stands between the quotes.
    fn wrongly_quoted(&mut self) -> &'a str {
        let line = &self.rest()[..self.line()];
        let message = "strings take straight double quotes";
        let inside =
            line.char_indices().nth(1).and_then(|(start, _)| line[start..].split_once(['\'', '”', '’']));
        let inside = inside.filter(|(_, after)| after.is_empty() || after.starts_with([' ', ';']));
        match inside {
            Some((_, after)) => self.mend(line.len() - after.len(), message, "write \"…\""),
            None => self.report(line.len(), message, "write \"…\""),
        }
        inside.map_or(line, |(text, _)| text)
    }

    fn no_number(&mut self, word: &str) -> KdlValue {
        let digits = word.trim_end_matches(char::is_alphabetic);
        let message = format!("`{word}` is not a number");
        let meant = Some(digits).filter(|digits| digits.parse::<f64>().is_ok()).and_then(value_of);
        match meant {
            Some(_) => {
                self.mend(word.len(), message, "a number takes no unit; times are in seconds, such as `90`");
            }
            None => self.report(
                word.len(),
                message,
                format!("write a number such as `0.5`, or quote it: \"{word}\""),
            ),
        }
        meant.unwrap_or(KdlValue::Null)
    }

    /// Passes a word or string, and reports it unless it is well placed and well formed.
    fn value(&mut self, written: &str, is_text: bool) {
        let length = written.len();
        let following = &self.rest()[written.len()..];
        if let Some(c) = written.chars().find(|c| forbidden(*c)) {
            self.report(length, format!("KDL does not allow the character U+{:04X}", c as u32), "remove it");
        } else if self.after == After::Block {
            self.report(length, "nothing can follow a block on its line", "start a new line, or add `;`");
        } else if self.after == After::Start && !is_text {
            self.report(
                length,
                "a line must start with a name",
                "end the line above with `\\` to continue it",
            );
        } else if following.starts_with(|c| c == '"' || (!ends_word(c) && c != '/')) {
            let help = "separate values with a space; inside a string, use 'single quotes' or \\\"";
            self.report(length, "this value runs into the next", help);
        } else if is_plain(written) || value_of(written).is_some() {
            self.at += length;
            self.copy.keep(self.start..self.at);
        } else if written.contains("\"\"\"") {
            let help = "nothing may follow an opening \"\"\", not even a space; \
                 indent every line as far as the closing \"\"\"";
            self.report(length, "this string is malformed", help);
        } else {
            self.report(
                length,
                "this is not valid KDL",
                "put it in double quotes, and write a character as \\u{1F600}",
            );
        }
        self.count_item(is_text);
    }
}
