//! A scan ahead of the KDL parser. It words the usual slips better than the parser does, and keeps
//! from it the input on which it would recurse without end or take minutes to recover.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use super::skeleton::{Skeleton, plain_lines, plain_string};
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
    cuts: Vec<(std::ops::Range<usize>, Cow<'static, str>)>,
    mended: Vec<usize>,
    strings: HashMap<usize, String>,
    problems: Problems,
}

/// The text to parse with the slips that were mended in it, or else all its slips.
pub fn screen(source: &Arc<Source>) -> Result<(Skeleton, Problems), Problems> {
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
        cuts: Vec::new(),
        mended: Vec::new(),
        strings: HashMap::new(),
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
    let mut skeleton = Skeleton::new(&source.text, &scan.cuts);
    (skeleton.mended, skeleton.strings) = (scan.mended, scan.strings);
    Ok((skeleton, scan.problems))
}

fn breaks_line(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, '{' | '}' | ';' | '=' | '"' | '\\')
}

fn raw(text: &str) -> String {
    format!("###\"{text}\"###")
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

    /// As `report`, for a slip that can only mean `meant`.
    fn mend(&mut self, length: usize, message: impl Into<String>, help: impl Into<String>, meant: String) {
        self.mend_as(Code::KdlSyntax, length, (message.into(), help.into()), meant);
    }

    fn mend_as(&mut self, code: Code, length: usize, (message, help): (String, String), meant: String) {
        self.problems.add(&self.source.span(self.at..self.at + length), code, message, help);
        self.mended.push(self.at);
        self.cuts.push((self.at..self.at + length, meant.into()));
        self.at += length;
    }

    fn is_readable(&self) -> bool {
        self.at >= self.source.text.len() && self.problems.errors() == self.mended.len()
    }

    fn cut(&mut self, length: usize, replacement: &'static str) {
        self.cuts.push((self.at..self.at + length, replacement.into()));
        self.at += length;
    }

    fn end_node(&mut self) {
        if self.after == After::Equals || self.slashdash {
            self.report(
                0,
                "a value is missing here",
                "write key=value on one line, and put an item after `/-`",
            );
        }
        (self.after, self.slashdash) = (After::Start, false);
    }

    fn token(&mut self) {
        let rest = self.rest();
        let Some(first) = rest.chars().next() else { return };
        match first {
            _ if breaks_line(first) || first == ';' => {
                if !self.slashdash || first == ';' {
                    self.end_node();
                }
                self.at += first.len_utf8();
            }
            ' ' if rest.starts_with("  ") => self.cut(rest.len() - rest.trim_start_matches(' ').len(), " "),
            _ if first.is_whitespace() => self.at += first.len_utf8(),
            '/' if rest.starts_with("//") => self.cut(self.line(), ""),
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
                self.mend(
                    length,
                    "a template must be quoted",
                    format!("write \"{}\"", &line[..length]),
                    raw(&line[..length]),
                );
                self.item(false);
            }
            '{' => self.open_block(),
            '}' => {
                self.end_node();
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
                    After::Name => {
                        self.mend(1, "a node takes its value without `=`", "write `name value`", " ".into())
                    }
                    _ => self.report(
                        1,
                        "this `=` follows no property name",
                        "put text with `=` in double quotes",
                    ),
                }
                self.after = After::Equals;
            }
            '(' if let Some(length) = annotation(rest) => {
                let words = (
                    "workflows take no type annotations".into(),
                    "remove it; a value has its own type".into(),
                );
                self.mend_as(Code::BadValue, length, words, String::new());
            }
            _ if rest.trim_start_matches('#').starts_with('"') => self.string(),
            _ => self.word(),
        }
    }

    fn item(&mut self, is_text: bool) {
        self.after = match self.after {
            After::Start | After::Block => After::Name,
            After::Equals => After::Value,
            _ if is_text => After::Key,
            _ => After::Value,
        };
        self.slashdash = false;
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
        } else {
            self.at += 1;
        }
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
        self.cut(end, " ");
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
                    return self.item(true);
                }
            }
        }
        let written = &rest[..end + closing.len()];
        match fault {
            Some(fault) => {
                let help = "write `\\\\` for a backslash, or use a raw string: #\"…\"#";
                self.mend(written.len(), fault, help, format!("##{written}##"));
            }
            None => self.value(written, true),
        }
        self.item(true);
    }

    fn word(&mut self) {
        let rest = self.rest();
        let word = &rest[..rest.find(ends_word).unwrap_or(rest.len())];
        let comment = ["//", "/*"].iter().filter_map(|start| word.find(start)).min();
        let word = &word[..comment.filter(|at| !word[..*at].ends_with(':')).unwrap_or(word.len())];
        let numeric = word.trim_start_matches(['+', '-', '.']).starts_with(|c: char| c.is_ascii_digit());
        let keyword = matches!(word, "#true" | "#false" | "#null");
        if matches!(word, "true" | "false" | "null") {
            self.mend(
                word.len(),
                format!("`{word}` needs a `#` in KDL 2"),
                format!("write `#{word}`"),
                format!("#{word}"),
            );
        } else if matches!(word, "#inf" | "#-inf" | "#nan") {
            let words =
                ("workflows take only finite numbers".into(), "write a large number, or leave it out".into());
            self.mend_as(Code::BadValue, word.len(), words, "1".into());
        } else if word.starts_with('#') && !keyword {
            let (message, help) =
                ("`#` does not start a comment", "write `//`; the keywords are #true, #false and #null");
            match word == "#" || self.after == After::Start {
                true => self.mend(self.line(), message, help, String::new()),
                false => self.report(self.line(), message, help),
            }
            return self.after = After::Start;
        } else if word.trim_end_matches('#') == "r" && rest[word.len()..].starts_with('"') {
            self.mend(
                1,
                "this raw string is KDL 1, and this file must be KDL 2",
                "drop the `r`: #\"…\"#",
                String::new(),
            );
            return;
        } else if word.starts_with(['\'', '“', '‘']) {
            let (line, message) = (&rest[..self.line()], "strings take straight double quotes");
            let inside =
                line.char_indices().nth(1).and_then(|(start, _)| line[start..].split_once(['\'', '”', '’']));
            match inside.filter(|(_, after)| after.is_empty() || after.starts_with([' ', ';'])) {
                Some((text, after)) => self.mend(line.len() - after.len(), message, "write \"…\"", raw(text)),
                None => self.report(line.len(), message, "write \"…\""),
            }
        } else if word.contains(['/', '(', ')', '[', ']', '#']) && !keyword {
            self.mend(word.len(), format!("`{word}` must be quoted"), format!("write \"{word}\""), raw(word));
        } else if numeric && kdl::KdlEntry::parse(word).is_err() {
            let (digits, message) =
                (word.trim_end_matches(char::is_alphabetic), format!("`{word}` is not a number"));
            if digits.parse::<f64>().is_ok() && digits != word {
                self.mend(
                    word.len(),
                    message,
                    "a number takes no unit; times are in seconds, such as `90`",
                    digits.into(),
                );
            } else {
                self.report(
                    word.len(),
                    message,
                    format!("write a number such as `0.5`, or quote it: \"{word}\""),
                );
            }
        } else {
            self.value(word, !numeric && !keyword);
        }
        self.item(!numeric && !keyword);
    }

    /// Accepts a word or string that is well placed, and well formed if it is one of the rare shapes.
    fn value(&mut self, written: &str, is_text: bool) {
        let rest = self.rest();
        let unusual = written.contains("\\u")
            || written.contains("\"\"\"")
            || matches!(written, "inf" | "-inf" | "nan");
        let plain = plain_lines(written);
        let is_malformed = || unusual && plain.is_none() && kdl::KdlEntry::parse(written).is_err();
        if let Some(c) = written.chars().find(|c| forbidden(*c)) {
            self.report(
                written.len(),
                format!("KDL does not allow the character U+{:04X}", c as u32),
                "remove it",
            );
        } else if self.after == After::Block {
            self.report(
                written.len(),
                "nothing can follow a block on its line",
                "start a new line, or add `;`",
            );
        } else if self.after == After::Start && !is_text {
            self.report(
                written.len(),
                "a line must start with a name",
                "end the line above with `\\` to continue it",
            );
        } else if rest[written.len()..].starts_with(|c| c == '"' || (!ends_word(c) && c != '/')) {
            let help = "separate values with a space; inside a string, use 'single quotes' or \\\"";
            self.report(written.len(), "this value runs into the next", help);
        } else if is_malformed() {
            let help = "nothing may follow an opening \"\"\", not even a space; \
                 indent every line as far as the closing \"\"\"";
            self.report(written.len(), "this string is malformed", help);
        } else {
            if plain.is_some() || (written.len() > 2 && plain_string(written).is_some()) {
                self.strings.extend(plain.map(|text| (self.at, text)));
                self.cuts.push((self.at + 1..self.at + written.len() - 1, "".into()));
            }
            self.at += written.len();
        }
    }
}
