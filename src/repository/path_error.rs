//! Why a door stays shut.

use std::path::PathBuf;
use std::{fmt, io};

use super::ViewError;
use super::names::Private;
use crate::platform::paths::shown;

#[derive(Debug)]
pub enum PathError {
    Outside,
    /// A file in no tree named a path outside this folder.
    OutsideOf(PathBuf),
    /// The tree is the home folder, or one above it.
    Home,
    Private(Private),
    /// A file in no tree named a hidden path.
    Hidden,
    Ignored,
    NotAFile,
    /// The path passes through a link that may not lead where it does.
    Link {
        at: PathBuf,
        leads_to: PathBuf,
        why: Box<PathError>,
    },
    NoDocument,
    ReplacesOtherFile,
    ReplacesChanges,
    Listing(ViewError),
    Io(io::Error),
}

impl PathError {
    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::NotFound)
    }
}

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Outside => f.write_str("it is outside the repository"),
            Self::OutsideOf(folder) => write!(f, "it is outside {}", shown(folder)),
            Self::Home => f.write_str("the home folder is no repository"),
            Self::Private(Private::Git) => f.write_str("it is inside .git"),
            Self::Private(Private::DotEnv) => f.write_str("it is a .env file"),
            Self::Private(Private::Runs) => f.write_str("it is among the runs"),
            Self::Hidden => f.write_str("it is on a hidden path"),
            Self::Ignored => f.write_str("git ignores it"),
            Self::NotAFile => f.write_str("it is not a file"),
            Self::Link { at, leads_to, why } => write!(
                f,
                "{} is a link to {}, and {why}; if you mean that file, name its real path",
                shown(at),
                shown(leads_to)
            ),
            Self::NoDocument => f.write_str("it is no document, such as PLAN.md"),
            Self::ReplacesOtherFile => f.write_str("it would replace a file that no run wrote"),
            Self::ReplacesChanges => f.write_str("it would replace changes that are not committed"),
            Self::Listing(ViewError::Git(error)) => error.fmt(f),
            Self::Listing(error) => error.fmt(f),
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl From<io::Error> for PathError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<ViewError> for PathError {
    fn from(error: ViewError) -> Self {
        Self::Listing(error)
    }
}
