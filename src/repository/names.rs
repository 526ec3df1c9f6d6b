//! Names that are private wherever they stand. They are compared as a case-insensitive disk would.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

pub const RUNS_FOLDER: &str = ".jev-planner";
pub const JOURNAL_NAME: &str = "journal.jsonl";

/// Why no view holds a path, whatever git says of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Private {
    Git,
    DotEnv,
    Runs,
}

impl Private {
    /// By the first part of a path that is private.
    pub fn of(path: &Path) -> Option<Self> {
        path.iter().find_map(Self::of_name)
    }

    pub fn of_name(name: &OsStr) -> Option<Self> {
        let starts_as_env = name.as_bytes().get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b".env"));
        if name.eq_ignore_ascii_case(".git") {
            Some(Self::Git)
        } else if name.eq_ignore_ascii_case(RUNS_FOLDER) {
            Some(Self::Runs)
        } else {
            starts_as_env.then_some(Self::DotEnv)
        }
    }
}

/// Whether a view may hold this path from a tree's root. Git's index can name any path, even one with `..`.
pub fn is_public(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_))) && Private::of(path).is_none()
}

/// Whether some part of a relative path starts with a dot.
pub fn is_hidden(path: &Path) -> bool {
    path.iter().any(|name| name.as_bytes().starts_with(b"."))
}
