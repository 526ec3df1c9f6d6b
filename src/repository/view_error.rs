//! The limits of a view, and why one cannot be made.

use std::path::PathBuf;
use std::{fmt, io};

use super::git::GitError;
use crate::platform::paths::shown;
use crate::text::MIB;

pub const MOST_FILES: usize = 2_000_000;
pub(super) const LARGEST_FILE: u64 = 16 * MIB as u64;
pub(super) const LARGEST_VIEW: u64 = 20 << 30;

#[derive(Debug)]
pub enum ViewError {
    Git(GitError),
    /// This is the home folder, or one above it.
    Home(PathBuf),
    /// The folder has files, such as this one, and agents would see none.
    Blind(PathBuf),
    TooManyFiles,
    TooLarge,
    Write(io::Error),
    Cancelled,
}

impl fmt::Display for ViewError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let remedy = "pass a smaller folder with --cwd, or list what agents do not need in .gitignore";
        f.write_str("cannot copy the repository for the agents: ")?;
        match self {
            Self::Git(error) => error.fmt(f),
            Self::Home(folder) => write!(
                f,
                "{} is or holds your home folder, with its keys and settings; start in a project, or name one with --cwd",
                folder.display()
            ),
            Self::Blind(example) => write!(
                f,
                "they would see no file, since each is ignored, in a nested clone or behind a link, as {} is; \
                 `git init` makes a folder a repository of its own, and --cwd names another",
                shown(example)
            ),
            Self::TooManyFiles => write!(f, "it has more than the limit of {MOST_FILES} files; {remedy}"),
            Self::TooLarge => {
                write!(f, "it is larger than the limit of {} GiB; {remedy}", LARGEST_VIEW >> 30)
            }
            Self::Write(error) => write!(f, "{error}; XDG_CACHE_HOME picks the folder that the copy goes to"),
            Self::Cancelled => f.write_str("it was interrupted"),
        }
    }
}

impl From<GitError> for ViewError {
    fn from(error: GitError) -> Self {
        Self::Git(error)
    }
}
