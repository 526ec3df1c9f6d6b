//! A KDL text without its comments, its indentation and the insides of its plain words and strings.
//!
//! The parser spends most of its time on those, a character at a time, and recurses on the asterisks of
//! a comment. It gets the skeleton instead, and its offsets are mapped back.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use crate::diagnostic::Span;

#[derive(Default)]
pub struct Skeleton {
    pub text: String,
    /// For each cut: where it is in the skeleton, and where the original goes on after it.
    cuts: Vec<(usize, usize)>,
    /// Where the slips start in the original that are replaced by what they mean.
    pub mended: Vec<usize>,
    /// By where they start in the original, the plain strings of several lines.
    pub strings: HashMap<usize, String>,
}

impl Skeleton {
    /// `cuts` are in order, and each is replaced by its text.
    pub fn new(original: &str, cuts: &[(Range<usize>, Cow<str>)]) -> Self {
        let (mut skeleton, mut copied) = (Self::default(), 0);
        for (cut, replacement) in cuts {
            skeleton.text += &original[copied..cut.start];
            skeleton.text += replacement;
            skeleton.cuts.push((skeleton.text.len(), cut.end));
            copied = cut.end;
        }
        skeleton.text += &original[copied..];
        skeleton
    }

    /// The value of a word or string whose inside was cut out.
    pub fn cut_string<'a>(&'a self, span: &'a Span) -> Option<&'a str> {
        let parsed = self.strings.get(&span.range.start).map(String::as_str);
        parsed.or(plain_string(span.text()).filter(|_| !self.mended.contains(&span.range.start)))
    }

    pub fn original(&self, span: miette::SourceSpan) -> Range<usize> {
        let offset = |at: usize| match self.cuts[..self.cuts.partition_point(|(cut, _)| *cut <= at)].last() {
            Some((cut, resumes)) => resumes + at - cut,
            None => at,
        };
        let start = offset(span.offset());
        match span.offset() + span.len() {
            _ if span.is_empty() => start..start,
            end if self.mended.contains(&start) => start..offset(end),
            end => start..offset(end - 1) + 1,
        }
    }
}

/// The value of a bare word, or of a quoted string with no escape and no line break: what is written.
pub fn plain_string(written: &str) -> Option<&str> {
    let inside =
        || written.strip_prefix('"')?.strip_suffix('"').filter(|inside| !inside.contains(['"', '\\']));
    let is_word = written.bytes().all(|c| c.is_ascii_alphabetic() || c == b'_' || c == b'-');
    if is_word && written.starts_with(char::is_alphabetic) { Some(written) } else { inside() }
}

/// The value of a string of several lines with no escape, no odd space and no blank line.
pub fn plain_lines(written: &str) -> Option<String> {
    let inside = written.strip_prefix("\"\"\"\n")?.strip_suffix("\"\"\"")?;
    let (lines, indent) = inside.rsplit_once('\n')?;
    let is_odd = |c: char| c == '\\' || (c.is_whitespace() && c != ' ' && c != '\n');
    if inside.contains(is_odd) || !indent.trim().is_empty() {
        return None;
    }
    let dedented =
        lines.split('\n').map(|line| line.strip_prefix(indent).filter(|line| !line.trim().is_empty()));
    Some(dedented.collect::<Option<Vec<_>>>()?.join("\n"))
}
