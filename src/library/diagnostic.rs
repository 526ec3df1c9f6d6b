//! A mistake in a file, as data.

use std::fmt;
use std::ops::Range;

use crate::diagnostic::{Problem, Problems};
use crate::text::printable;

/// A mistake or a doubt in a workflow, a prompt or a scenario. It prints as one line.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// A name that never changes, such as `unknown-name`.
    pub code: &'static str,
    /// False if the workflow can run all the same.
    pub is_error: bool,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: String,
    /// The file, as messages name it.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// In bytes of the file's text, as UTF-8 with Unix line ends.
    pub range: Range<usize>,
}

impl Diagnostic {
    pub(super) fn all_of(problems: &Problems) -> Vec<Self> {
        problems.iter().map(Self::of).collect()
    }

    fn of(problem: &Problem) -> Self {
        let (line, column) = problem.span.position();
        Self {
            code: problem.code.name(),
            is_error: !problem.code.is_warning(),
            message: problem.message.clone(),
            help: problem.help.to_string(),
            file: problem.span.source.name.clone(),
            line,
            column,
            range: problem.span.range.clone(),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, column, code, message, .. } = self;
        let severity = if self.is_error { "error" } else { "warning" };
        f.write_str(&printable(&format!("{file}:{line}:{column}: {severity}[{code}]: {message}")))
    }
}
