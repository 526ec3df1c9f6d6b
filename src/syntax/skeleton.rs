//! A KDL text without its comments, its indentation and the insides of its plain words and strings.
//!
//! The parser spends most of its time on those, a character at a time, and recurses on the asterisks of
//! a comment. It gets the skeleton instead, and its offsets are mapped back.

use std::borrow::Cow;
use std::ops::Range;

#[derive(Default)]
pub struct Skeleton {
    pub text: String,
    /// For each cut: where it is in the skeleton, and where the original goes on after it.
    cuts: Vec<(usize, usize)>,
    /// Where the slips start in the original that are replaced by what they mean.
    pub mended: Vec<usize>,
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

    pub fn is_mended(&self, range: &Range<usize>) -> bool {
        self.mended.contains(&range.start)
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
