//! How the library says that there is no result.

use std::path::PathBuf;

use crate::diagnostic::refusal::Refusal;

/// Why there is no result.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// Nothing was called. The text is ready to print, diagnostics included.
    Refused(String),
    /// The run began and did not finish.
    #[non_exhaustive]
    Failed {
        /// What went wrong, and then any answer that a full disk kept out of the folder.
        reason: String,
        /// Where its answers are kept, if [`Planner::keep_in`](crate::Planner::keep_in) was used.
        folder: Option<PathBuf>,
    },
    /// Its [`CancelHandle`](crate::CancelHandle) was used.
    #[non_exhaustive]
    Cancelled {
        /// Where its answers are kept, if it had begun and [`Planner::keep_in`](crate::Planner::keep_in) was used.
        folder: Option<PathBuf>,
    },
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Refused(reason) | Self::Failed { reason, .. } => f.write_str(reason),
            Self::Cancelled { .. } => f.write_str("the run was cancelled"),
        }
    }
}

impl std::error::Error for Error {}

pub(super) fn refused(refusal: impl Into<Refusal>) -> Error {
    match refusal.into() {
        Refusal::Interrupted => Error::Cancelled { folder: None },
        refusal => Error::Refused(refusal.render(false)),
    }
}
