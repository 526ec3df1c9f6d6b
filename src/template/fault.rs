//! Why a term has no value.

use std::fmt;

use crate::diagnostic::Span;

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub reason: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    EmptyList,
    NoSuchKey,
    NotANumber,
    DivisionByZero,
    UnlikeValues,
    NoAgent,
    EmptyPrompt,
    Quorum,
    TooMuchWork,
    Other,
}

impl FaultKind {
    pub fn remedy(self) -> &'static str {
        match self {
            Self::EmptyList => "test `| length > 0` first, or add `| default(…)`",
            Self::NoSuchKey => {
                "mend the name if it is misspelt; otherwise test with `in` first, or add `| default(…)`"
            }
            Self::NotANumber => {
                "declare a `number` field under `returns`, or give a fallback, as in `int(0)`"
            }
            Self::DivisionByZero => "test that the divisor is not 0 first",
            Self::UnlikeValues => "compare like with like; `| float` reads a number from text",
            Self::NoAgent => {
                "use a name and not a label; an answer can pick one as `one-of NAME \"{{ agents }}\"`"
            }
            Self::EmptyPrompt => "give the prompt some words of its own, or route around the stage",
            Self::Quorum => "lower `keep`, or ask more agents",
            Self::TooMuchWork => "loop over less",
            Self::Other => "mend the expression",
        }
    }

    /// An error for minijinja to hand back to us.
    pub(super) fn error(self, reason: String) -> minijinja::Error {
        minijinja::Error::new(minijinja::ErrorKind::InvalidOperation, reason).with_source(self)
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.remedy())
    }
}

impl std::error::Error for FaultKind {}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.reason, self.span.place())
    }
}

impl From<Fault> for String {
    fn from(fault: Fault) -> Self {
        fault.to_string()
    }
}

/// The error of a filter or a guard that is of no special kind.
pub fn fault(reason: String) -> minijinja::Error {
    FaultKind::Other.error(reason)
}
