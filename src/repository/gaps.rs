//! What a view lacks that a user would expect it to have.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::text::one_line;

/// So many paths are named for each kind of gap.
const MOST_NAMED: usize = 3;

/// What git ignores and the private names are no gaps, since everyone expects those to be hidden.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    Sparse,
    EmptySubmodule,
    NestedClone,
    IgnoredOnTheDefaultBranch,
    RunFolder,
    Link,
    TooLarge,
    Unreadable,
}

#[derive(Clone, Default)]
pub struct Gaps(BTreeMap<Gap, BTreeSet<PathBuf>>);

impl Gap {
    fn described(self) -> &'static str {
        match self {
            Self::Sparse => "paths outside the sparse checkout",
            Self::EmptySubmodule => "submodules that are not checked out",
            Self::NestedClone => "nested clones",
            Self::IgnoredOnTheDefaultBranch => "untracked files that the default branch ignores",
            Self::RunFolder => "untracked files beside a run's journal",
            Self::Link => "links that lead out of it",
            Self::TooLarge => "the content of files above 16 MiB",
            Self::Unreadable => "what cannot be read",
        }
    }
}

impl Gaps {
    pub fn add(&mut self, gap: Gap, path: PathBuf) {
        self.0.entry(gap).or_default().insert(path);
    }

    pub fn has(&self, gap: Gap, path: &Path) -> bool {
        self.0.get(&gap).is_some_and(|paths| paths.contains(path))
    }

    /// One line on those under `folder`, with paths from there.
    pub fn line(&self, folder: &Path) -> Option<String> {
        let mut parts = Vec::new();
        for (gap, paths) in &self.0 {
            let inside: Vec<_> = paths.iter().filter_map(|path| path.strip_prefix(folder).ok()).collect();
            let mut names: Vec<_> =
                inside.iter().take(MOST_NAMED).map(|path| one_line(&path.to_string_lossy(), 80)).collect();
            if inside.len() > MOST_NAMED {
                names.push(format!("{} more", inside.len() - MOST_NAMED));
            }
            if !names.is_empty() {
                parts.push(format!("{} ({})", gap.described(), names.join(", ")));
            }
        }
        (!parts.is_empty()).then(|| format!("the agents' copy of the repository lacks {}", parts.join("; ")))
    }
}
