//! From an offset in a template back to its place in the file.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::diagnostic::{Source, Span};

#[derive(Clone, Debug)]
pub struct Origin {
    pub span: Span,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    File,
    /// A KDL string, unescaped and dedented.
    String(Arc<Unescaped>),
    Literal,
}

#[derive(Debug)]
struct Unescaped {
    text: String,
    /// By byte of `text`, where its character was written. Worked out when first needed.
    written: OnceLock<Vec<Range<usize>>>,
}

impl Origin {
    pub fn file(source: &Arc<Source>) -> Self {
        Self { span: source.span(0..0), form: Form::File }
    }

    pub fn string(text: &str, span: &Span) -> Self {
        Self {
            span: span.clone(),
            form: Form::String(Unescaped { text: text.into(), written: OnceLock::new() }.into()),
        }
    }

    pub fn whole(span: &Span) -> Self {
        Self { span: span.clone(), form: Form::Literal }
    }

    pub fn is_file(&self) -> bool {
        matches!(self.form, Form::File)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.form {
            Form::File => Some(&self.span.source.text),
            Form::String(string) => Some(&string.text),
            Form::Literal => None,
        }
    }

    pub fn snippet(&self, range: &Range<usize>) -> &str {
        self.text().and_then(|text| text.get(range.clone())).unwrap_or(self.span.text())
    }

    pub fn locate(&self, range: &Range<usize>) -> Span {
        match &self.form {
            Form::File => self.span.source.span(range.clone()),
            Form::String(string) if !range.is_empty() => {
                let written = string.written.get_or_init(|| self.align(&string.text));
                let at = |offset: usize| written.get(offset).or(written.last()).unwrap_or(&self.span.range);
                self.span.source.span(at(range.start).start..at(range.end - 1).end)
            }
            _ => self.span.clone(),
        }
    }

    /// Where each byte of the unescaped `text` was written.
    fn align(&self, text: &str) -> Vec<Range<usize>> {
        let escapes = self.span.text().starts_with('"');
        let rest = self.span.text().trim_start_matches('#');
        let mut rest = rest.strip_prefix("\"\"\"\n").or(rest.strip_prefix('"')).unwrap_or(rest);
        let mut written = Vec::new();
        let mut found = self.span.range.clone();
        for wanted in text.chars() {
            // Whatever does not match is indentation that dedenting took away.
            while let Some(c) = rest.chars().next() {
                let start = self.span.range.end - rest.len();
                let (length, matched) = match rest.strip_prefix('\\').filter(|_| escapes) {
                    Some(tail) if tail.starts_with(char::is_whitespace) => {
                        (rest.len() - tail.trim_start().len(), false)
                    }
                    Some(tail) if tail.starts_with('u') => (rest.find('}').map_or(2, |end| end + 1), true),
                    Some(tail) => (1 + tail.chars().next().map_or(0, char::len_utf8), true),
                    None => (c.len_utf8(), c == wanted),
                };
                rest = &rest[length..];
                if matched {
                    found = start..start + length;
                    break;
                }
            }
            written.extend(std::iter::repeat_n(found.clone(), wanted.len_utf8()));
        }
        written
    }
}
