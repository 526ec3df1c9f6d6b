//! The repository being planned, which may be a stranger's.

mod attachment;
mod fingerprint;
mod git;
mod history;
mod index;
mod listing;
mod view;
mod view_folder;
pub mod walk;

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::platform::Environment;
use crate::platform::paths::resolve;
pub use attachment::{Attachment, CONTEXT_FOLDER};
pub use fingerprint::{Changes, Fingerprint};
pub use git::GitError;
pub use history::{Commit, Export};
pub use index::FileIndex;
pub use listing::{JOURNAL_NAME, Listing, RUNS_FOLDER};
pub use view::{CopyProgress, View, ViewError, ViewMaker};
pub use view_folder::{LeftView, ViewFolder};

pub struct Repository {
    /// The `--cwd` folder.
    pub directory: PathBuf,
    /// The top of the git work tree, or else `directory`.
    pub root: PathBuf,
    pub is_git: bool,
    /// It holds a commit's files, all of which count as tracked.
    is_export: bool,
    pub environment: Arc<Environment>,
    /// By folder, the files that git does not ignore.
    visible: Mutex<HashMap<PathBuf, HashSet<OsString>>>,
}

/// Why a file that may have come with a clone cannot name a path.
#[derive(Debug)]
pub enum PathError {
    Outside,
    InsideGit,
    DotEnv,
    NotAFile,
    Ignored,
    ReplacesIgnored,
    Git(GitError),
    Io(io::Error),
}

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Outside => f.write_str("it is outside the repository"),
            Self::InsideGit => f.write_str("it is inside .git"),
            Self::DotEnv => f.write_str("it is a .env file"),
            Self::NotAFile => f.write_str("it is not a file"),
            Self::Ignored => f.write_str("git ignores it"),
            Self::ReplacesIgnored => f.write_str("it would replace a file that git ignores"),
            Self::Git(error) => error.fmt(f),
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl Repository {
    pub fn open(directory: &Path, environment: &Arc<Environment>) -> Result<Self, String> {
        let unusable =
            |reason: &dyn fmt::Display| format!("cannot work in {}: {reason}", directory.display());
        let directory = environment.typed(directory).canonicalize().map_err(|error| unusable(&error))?;
        if !directory.is_dir() {
            return Err(unusable(&"it is not a folder"));
        }
        let top = directory.ancestors().find(|folder| git::is_checkout(folder));
        let (is_git, root) = (top.is_some(), top.unwrap_or(&directory).to_owned());
        Ok(Self {
            is_git,
            is_export: false,
            root,
            directory,
            environment: environment.clone(),
            visible: Mutex::default(),
        })
    }

    /// Where `path` really leads, if an untrusted file may have us write there.
    pub fn confine(&self, path: &Path) -> Result<PathBuf, PathError> {
        let real = resolve(&self.directory.join(path)).map_err(PathError::Io)?;
        let inside = real.strip_prefix(&self.root).map_err(|_| PathError::Outside)?;
        if inside.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            return Err(PathError::InsideGit);
        }
        if real.file_name().is_some_and(|name| name == ".env" || name.as_bytes().starts_with(b".env.")) {
            return Err(PathError::DotEnv);
        }
        Ok(real)
    }

    /// Where `path` really leads, if an untrusted file may have us read it.
    pub fn readable(&self, path: &Path) -> Result<PathBuf, PathError> {
        let real = self.confine(path)?;
        if !real.metadata().map_err(PathError::Io)?.is_file() {
            return Err(PathError::NotAFile);
        }
        if self.ignores(&real).map_err(PathError::Git)? { Err(PathError::Ignored) } else { Ok(real) }
    }

    /// Where `path` really leads, if an untrusted file may have us put a result there.
    pub fn writable(&self, path: &Path) -> Result<PathBuf, PathError> {
        let real = self.confine(path)?;
        // Git cannot bring an ignored file back, so only what could be an earlier result is replaced.
        let is_hidden = |inside: &Path| inside.iter().any(|part| part.as_bytes().starts_with(b"."));
        let like_a_result =
            real.extension().is_some_and(|kind| kind == "md" || kind == "json" || kind == "txt")
                && !real.strip_prefix(&self.root).is_ok_and(is_hidden);
        match !like_a_result && real.is_file() && self.ignores(&real).map_err(PathError::Git)? {
            true => Err(PathError::ReplacesIgnored),
            false => Ok(real),
        }
    }

    /// Tells this folder from others, without naming it.
    pub fn identity(directory: &Path) -> String {
        crate::text::sha256([directory.as_os_str().as_bytes()])[..16].into()
    }

    pub fn read(&self, path: &Path, limit: usize) -> Result<String, PathError> {
        crate::text::read_file(&self.readable(path)?, limit).map_err(PathError::Io)
    }

    /// Whether a clone could have brought this file, as opposed to the user having put it there.
    pub fn holds(&self, real: &Path) -> bool {
        self.is_git && real.starts_with(&self.root) && !matches!(self.ignores(real), Ok(true))
    }

    fn ignores(&self, real: &Path) -> Result<bool, GitError> {
        let (true, Some(folder), Some(name)) = (self.is_git, real.parent(), real.file_name()) else {
            return Ok(false);
        };
        let inner_folders = folder.ancestors().take_while(|inner| *inner != self.root);
        let checkouts: Vec<_> =
            inner_folders.filter(|inner| git::is_checkout(inner)).chain([&*self.root]).collect();
        // Another checkout inside this one has rules of its own. Only a submodule is part of ours.
        for pair in checkouts.windows(2) {
            if !git::tracks(&self.environment, pair[1], pair[0])? {
                return Ok(true);
            }
        }
        // A miss is looked up again, since a program may have written the file meanwhile.
        if crate::locked(&self.visible).get(folder).is_some_and(|names| names.contains(name)) {
            return Ok(false);
        }
        let names = git::names_in(&self.environment, checkouts[0], folder)?;
        let is_ignored = !names.contains(OsStr::new(name));
        crate::locked(&self.visible).insert(folder.into(), names);
        Ok(is_ignored)
    }

    /// A path as a run records it: relative where it can be, so that the repository may move.
    pub fn portable(&self, path: &Path) -> String {
        let real = resolve(path).unwrap_or(path.into());
        real.strip_prefix(&self.directory).unwrap_or(&real).to_string_lossy().into_owned()
    }

    /// From the root to `directory`.
    pub fn prefix(&self) -> &Path {
        self.directory.strip_prefix(&self.root).unwrap_or(Path::new(""))
    }
}
