//! Mistakes in users' files, and where they are.

mod code;
pub mod refusal;
mod render;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::text::{Hint, suggest};
pub use code::Code;
pub use render::Format;

/// A file's text under the name that messages use for it.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), line_starts: OnceLock::new() })
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(range.start);
        Span { source: self.clone(), range: start..self.text.ceil_char_boundary(range.end).max(start) }
    }

    /// The character at a line and byte column, both counted from 1.
    pub fn span_at(self: &Arc<Self>, line: usize, column: usize) -> Span {
        let start = self.line_starts().get(line.saturating_sub(1)).map_or(self.text.len(), |start| *start);
        let offset = start + column.saturating_sub(1);
        self.span(offset..offset + 1)
    }

    fn line_starts(&self) -> &[usize] {
        let after_breaks = self.text.match_indices('\n').map(|(at, _)| at + 1);
        self.line_starts.get_or_init(|| [0].into_iter().chain(after_breaks).collect())
    }

    /// Line and column, both counted from 1.
    fn position(&self, offset: usize) -> (usize, usize) {
        let line = self.line_starts().partition_point(|start| *start <= offset);
        (line, self.text[self.line_starts()[line - 1]..offset].chars().count() + 1)
    }
}

#[derive(Clone)]
pub struct Span {
    pub source: Arc<Source>,
    pub range: Range<usize>,
}

impl Span {
    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    pub fn line(&self) -> usize {
        self.source.position(self.range.start).0
    }

    /// Line and column, both counted from 1.
    pub fn position(&self) -> (usize, usize) {
        self.source.position(self.range.start)
    }

    /// `file:line:column`
    pub fn place(&self) -> String {
        let (line, column) = self.position();
        format!("{}:{line}:{column}", self.source.name)
    }

    pub fn problem(&self, code: Code, message: impl Into<String>, help: impl Into<Hint>) -> Problem {
        Problem { code, message: message.into(), help: help.into(), span: self.clone(), scenario: None }
    }
}

impl std::fmt::Debug for Span {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.place())
    }
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub code: Code,
    pub message: String,
    pub help: Hint,
    pub span: Span,
    /// In YAML, the answers that lead to it.
    pub scenario: Option<String>,
}

/// Everything that one pass found.
#[derive(Clone, Debug, Default)]
pub struct Problems(Vec<Problem>);

impl Problems {
    /// More than anyone reads. Suggestions cost time, so reporters stop working them out past this.
    pub const LIMIT: usize = 200;

    pub fn add(&mut self, span: &Span, code: Code, message: impl Into<String>, help: impl Into<Hint>) {
        self.0.push(span.problem(code, message, help));
    }

    /// Reports `word` as none of `known`, with the nearest of them.
    pub fn unknown<S: AsRef<str>>(
        &mut self,
        span: &Span,
        code: Code,
        message: String,
        word: &str,
        known: impl IntoIterator<Item = S>,
    ) {
        let help = if self.is_full() { Hint::default() } else { suggest(word, known) };
        self.add(span, code, message, help);
    }

    pub fn extend(&mut self, other: Problems) {
        self.0.extend(other.0);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Problem> {
        self.0.iter()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= Self::LIMIT
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn errors(&self) -> usize {
        self.iter().filter(|problem| !problem.code.is_warning()).count()
    }

    pub fn warnings(&self) -> usize {
        self.0.len() - self.errors()
    }

    /// In reading order and each once, since a shared prompt is checked for every stage that uses it.
    pub fn sorted(mut self) -> Self {
        let mut seen = HashSet::new();
        self.0.retain(|p| {
            seen.insert((p.span.source.name.clone(), p.span.range.clone(), p.code, p.message.clone()))
        });
        self.0.sort_by_cached_key(|p| (p.span.source.name.clone(), p.span.range.start));
        self
    }

    pub fn or<T>(self, value: T) -> Result<T, Problems> {
        if self.errors() == 0 { Ok(value) } else { Err(self.sorted()) }
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl FromIterator<Problem> for Problems {
    fn from_iter<I: IntoIterator<Item = Problem>>(problems: I) -> Self {
        Self(problems.into_iter().collect())
    }
}
