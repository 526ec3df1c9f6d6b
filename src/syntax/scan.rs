//! The scan of a KDL file, which words the usual slips and reads past them.
//!
//! The KDL library reads only single values here. On whole files it overflows its stack or takes minutes to recover
//! from some slips, and is slow on the rest. `fuzzing.rs` holds the two to the same nodes.

use std::sync::Arc;

use kdl::KdlValue;

use super::tree::{NodeBuilder, Scanned};
use super::{Literal, Node, scalar};
use crate::diagnostic::{Code, Problems, Source};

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

struct Scan<'a> {
    source: &'a Arc<Source>,
    at: usize,
    after: After,
    /// Inside a `/-` that has not met its item yet.
    slashdash: bool,
    open: Vec<usize>,
    /// Where the current token began.
    start: usize,
    tree: NodeBuilder,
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
        open: Vec::new(),
        start: 0,
        tree: NodeBuilder::default(),
        mended: 0,
        problems: Problems::default(),
    };
    while scan.at < source.text.len() && scan.problems.errors() < 20 {
        scan.token();
    }
    scan.end_node();
    if let (Some(&at), true) = (scan.open.last(), scan.is_readable()) {
        scan.at = at;
        scan.report(1, "this `{` is never closed", "add the matching `}`");
    }
    if !scan.is_readable() {
        return Err(scan.problems.sorted());
    }
    Ok((scan.tree.finish(), scan.problems))
}

fn breaks_line(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, '{' | '}' | ';' | '=' | '"' | '\\')
}

/// The length of a `(type)` that stands right before a value or a name.
fn annotation(text: &str) -> Option<usize> {
    let after =
        text[1..].trim_start_matches(|c: char| c.is_alphanumeric() || "-_".contains(c)).strip_prefix(')')?;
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
        self.rest().find(breaks_line).unwrap_or(self.rest().len())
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
        self.tree.end_node();
        (self.after, self.slashdash) = (After::Start, false);
    }

    fn token(&mut self) {
        self.start = self.at;
        let rest = self.rest();
        let Some(first) = rest.chars().next() else { return };
        match first {
            ';' if self.after == After::Start && !self.slashdash => {
                self.mend(1, "this `;` ends no node", "remove it")
            }
            _ if breaks_line(first) || first == ';' => {
                if !self.slashdash || first == ';' {
                    self.end_node();
                }
                self.at += first.len_utf8();
            }
            _ if first.is_whitespace() => self.at += first.len_utf8(),
            '/' if rest.starts_with("//") => self.at += self.line(),
            '/' if rest.starts_with("/*") => self.block_comment(),
            '/' if rest.starts_with("/-") && !self.slashdash && self.after != After::Equals => {
                self.slashdash = true;
                self.at += 2;
            }
            '\\' => {
                let tail = rest[1..].trim_start_matches([' ', '\t']);
                if tail.starts_with("/*") {
                    self.at += rest.len() - tail.len();
                    self.block_comment();
                    self.at += self.rest().len() - self.rest().trim_start_matches([' ', '\t']).len();
                    self.at +=
                        self.rest().chars().next().filter(|c| breaks_line(*c)).map_or(0, char::len_utf8);
                } else if tail.is_empty() || tail.starts_with(breaks_line) || tail.starts_with("//") {
                    self.at += self.line();
                    self.at += self.rest().chars().next().map_or(0, char::len_utf8);
                } else {
                    self.report(
                        1,
                        "a `\\` outside a string must end its line",
                        "put the text in double quotes",
                    );
                }
            }
            '{' if rest.starts_with("{{") => {
                let line = &rest[..self.line()];
                let length = line.find("}}").map_or(line.len(), |end| end + 2);
                self.mend(length, "a template must be quoted", format!("write \"{}\"", &line[..length]));
                self.item(line[..length].into());
            }
            '{' => self.open_block(),
            '}' => {
                self.end_node();
                self.tree.close_block();
                self.after = After::Block;
                match self.open.pop() {
                    Some(_) => self.at += 1,
                    None => self.report(
                        1,
                        "this `}` closes nothing",
                        "remove it, or add the `{` that it should close",
                    ),
                }
            }
            '=' => {
                match self.after {
                    After::Key => self.at += 1,
                    After::Name => self.mend(1, "a node takes its value without `=`", "write `name value`"),
                    _ => self.report(
                        1,
                        "this `=` follows no property name",
                        "put text with `=` in double quotes",
                    ),
                }
                self.after = After::Equals;
            }
            '(' if let Some(length) = annotation(rest) => {
                self.decline(
                    length,
                    "workflows take no type annotations",
                    "remove it; a value has its own type",
                );
            }
            _ if rest.trim_start_matches('#').starts_with('"') => self.string(),
            _ => self.word(),
        }
    }

    /// Adds the value of the token that has just been passed.
    fn item(&mut self, value: KdlValue) {
        let is_text = value.is_string();
        let literal = Literal { value, span: self.source.span(self.start..self.at) };
        let entry = Scanned { literal, is_left_out: std::mem::take(&mut self.slashdash) };
        self.after = match self.after {
            After::Start | After::Block => {
                self.tree.name(entry);
                After::Name
            }
            After::Equals => {
                self.tree.value(entry.literal);
                After::Value
            }
            _ => {
                self.tree.argument_or_key(entry);
                if is_text { After::Key } else { After::Value }
            }
        };
    }

    fn open_block(&mut self) {
        self.open.push(self.at);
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
        } else if self.tree.has_children() && !self.slashdash {
            self.report(1, "a node has only one block", "put the lines of both in one");
        } else {
            self.at += 1;
        }
        self.tree.open_block(self.slashdash);
        (self.after, self.slashdash) = (After::Start, false);
    }

    fn block_comment(&mut self) {
        let (bytes, mut depth, mut end) = (self.rest().as_bytes(), 1, 2);
        while depth > 0 && end < bytes.len() {
            match &bytes[end..] {
                [b'/', b'*', ..] => (depth, end) = (depth + 1, end + 2),
                [b'*', b'/', ..] => (depth, end) = (depth - 1, end + 2),
                _ => end += 1,
            }
        }
        if depth > 0 {
            return self.report(end, "this comment is never closed", "end it with `*/`; comments nest");
        }
        self.at += end;
    }

    fn string(&mut self) {
        let rest = self.rest();
        let hashes = rest.len() - rest.trim_start_matches('#').len();
        let quotes = if rest[hashes..].starts_with("\"\"\"") { "\"\"\"" } else { "\"" };
        let closing = format!("{quotes}{}", "#".repeat(hashes));
        let mut end = hashes + quotes.len();
        let mut fault = None;
        while !rest[end..].starts_with(&closing) {
            let mut chars = rest[end..].chars();
            match chars.next() {
                Some('\\') if hashes == 0 => {
                    let escaped = chars.next().unwrap_or('\\');
                    if !"\"\\bfnrtsu".contains(escaped) && !escaped.is_whitespace() {
                        fault = Some(format!("`\\{escaped}` is not an escape"));
                    }
                    let tail =
                        if escaped.is_whitespace() { chars.as_str().trim_start() } else { chars.as_str() };
                    end = rest.len() - tail.len();
                }
                Some(c) if quotes.len() == 3 || !breaks_line(c) => end += c.len_utf8(),
                _ => {
                    let help = "close it, or use \"\"\" on lines of their own for text of several lines";
                    self.report(end, "this string is not closed", help);
                    self.at = self.source.text.len();
                    return self.item("".into());
                }
            }
        }
        let written = &rest[..end + closing.len()];
        let value = match fault {
            Some(fault) => {
                self.mend(written.len(), fault, "write `\\\\` for a backslash, or use a raw string: #\"…\"#");
                scalar::read(&format!("##{written}##")).unwrap_or(written.into())
            }
            None => self.value(written, true),
        };
        self.item(value);
    }

    fn word(&mut self) {
        let rest = self.rest();
        let word = &rest[..rest.find(ends_word).unwrap_or(rest.len())];
        let comment =
            word.match_indices('/').map(|(at, _)| at).find(|at| word[at + 1..].starts_with(['/', '*']));
        let word = &word[..comment.filter(|at| !word[..*at].ends_with(':')).unwrap_or(word.len())];
        let numeric = word.trim_start_matches(['+', '-', '.']).starts_with(|c: char| c.is_ascii_digit());
        let keyword = matches!(word, "#true" | "#false" | "#null");
        let value = if matches!(word, "true" | "false" | "null") {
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
            let (message, help) =
                ("`#` does not start a comment", "write `//`; the keywords are #true, #false and #null");
            match word == "#" || self.after == After::Start {
                true => self.mend(self.line(), message, help),
                false => self.report(self.line(), message, help),
            }
            return self.after = After::Start;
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
        } else if numeric && scalar::read(word).is_none() {
            self.no_number(word)
        } else {
            self.value(word, !numeric && !keyword)
        };
        self.item(value);
    }

    /// Gives what stands between the quotes.
    fn wrongly_quoted(&mut self) -> &'a str {
        let (line, message) = (&self.rest()[..self.line()], "strings take straight double quotes");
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
        let (digits, message) =
            (word.trim_end_matches(char::is_alphabetic), format!("`{word}` is not a number"));
        let meant = Some(digits).filter(|digits| digits.parse::<f64>().is_ok()).and_then(scalar::read);
        match meant {
            Some(_) => {
                self.mend(word.len(), message, "a number takes no unit; times are in seconds, such as `90`")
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
    fn value(&mut self, written: &str, is_text: bool) -> KdlValue {
        let (length, following) = (written.len(), &self.rest()[written.len()..]);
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
        } else if let Some(value) = scalar::read(written) {
            self.at += length;
            return value;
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
        if is_text { written.into() } else { KdlValue::Null }
    }
}
