//! A tree of files that came from one place: a checkout, a download or a commit.

use std::path::{Path, PathBuf};

use super::git;
use crate::platform::Environment;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tree {
    /// A real path.
    pub root: PathBuf,
    pub kind: TreeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TreeKind {
    Checkout,
    /// A folder without git, such as an unpacked download.
    Plain,
    /// A commit's files, all of which count as tracked.
    Export,
}

impl Tree {
    pub fn plain(root: &Path) -> Self {
        Self { root: root.into(), kind: TreeKind::Plain }
    }

    /// The nearest checkout at or above a real folder.
    ///
    /// A checkout of the home folder does not count. It holds the user's dotfiles, and a download below it must
    /// not share a tree with `.ssh`.
    pub fn checkout_around(folder: &Path, environment: &Environment) -> Option<Self> {
        let mut below_home = folder.ancestors().take_while(|folder| !environment.is_at_or_above_home(folder));
        let root = below_home.find(|folder| git::is_checkout(folder))?;
        Some(Self { root: root.into(), kind: TreeKind::Checkout })
    }

    pub fn is_checkout(&self) -> bool {
        self.kind == TreeKind::Checkout
    }
}
