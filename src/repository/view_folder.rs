//! Where views are kept: `views/ID/NAME` in the user's cache folder.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::Repository;
use crate::platform::Environment;
use crate::platform::paths::{private_folder, remove_tree};

/// Beside a view, the path of the run that it is kept for.
const OWNER_FILE: &str = ".run";
const COPIES_FOLDER: &str = ".copies";

/// The folder around a view. It is removed when this is dropped, unless it is kept.
pub struct ViewFolder {
    path: PathBuf,
    /// The repository's own name, which tells an agent something.
    name: PathBuf,
    pub is_kept: bool,
    /// Tells `prune` that it is in use.
    _lock: Option<File>,
}

/// A view that no process is using.
pub struct LeftView {
    path: PathBuf,
    /// The run that it was kept for.
    pub owner: Option<PathBuf>,
}

fn seize(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|folder| folder.try_lock().is_ok())
}

impl LeftView {
    pub fn all(environment: &Environment) -> Vec<Self> {
        let views = environment.cache_folder.iter().flat_map(|cache| fs::read_dir(cache.join("views")));
        let folders =
            views.flatten().flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let left = |path: PathBuf| {
            let owner = fs::read(path.join(OWNER_FILE)).ok().map(|owner| OsString::from_vec(owner).into());
            Self { path, owner }
        };
        folders.map(|entry| entry.path()).filter(|path| seize(path).is_some()).map(left).collect()
    }

    pub fn remove(self) -> Result<(), String> {
        let Some(_locked) = seize(&self.path) else { return Ok(()) };
        remove_tree(&self.path).map_err(|error| format!("cannot remove {}: {error}", self.path.display()))
    }
}

fn views(repository: &Repository) -> Option<PathBuf> {
    let views = repository.environment.cache_folder.as_ref()?.join("views");
    private_folder().recursive(true).create(&views).and_then(|()| views.canonicalize()).ok()
}

/// A copy of a run folder does not share the original's view.
fn id(token: &str, run_folder: &Path) -> String {
    crate::text::sha256([token.as_bytes(), run_folder.as_os_str().as_encoded_bytes()])[..16].into()
}

impl ViewFolder {
    fn at(path: PathBuf, repository: &Repository, is_kept: bool) -> Self {
        let name = repository.root().file_name().filter(|name| *name != OWNER_FILE && *name != COPIES_FOLDER);
        let _lock = File::open(&path).ok().filter(|folder| folder.try_lock_shared().is_ok());
        Self { path, _lock, name: name.unwrap_or("repository".as_ref()).into(), is_kept }
    }

    /// A new one, in the temporary folder if there is no cache folder to write in.
    pub fn create(repository: &Repository) -> io::Result<Self> {
        let make_in = |parent: PathBuf| {
            let path = parent.join(format!("jev-planner-{}", uuid::Uuid::new_v4().simple()));
            private_folder().create(&path).and_then(|()| path.canonicalize())
        };
        let path = views(repository).and_then(|views| make_in(views).ok());
        let folder = Self::at(path.map_or_else(|| make_in(std::env::temp_dir()), Ok)?, repository, false);
        private_folder().create(folder.root())?;
        Ok(folder)
    }

    /// The one that an earlier attempt at this run kept.
    pub fn find(repository: &Repository, token: &str, run_folder: &Path) -> Option<Self> {
        let path = repository.environment.cache_folder.as_ref()?.join("views").join(id(token, run_folder));
        Some(Self::at(path.canonicalize().ok()?, repository, true))
    }

    /// Moves it to where a later attempt will look. Claude Code finds a conversation by this path too.
    pub fn keep_for(&mut self, repository: &Repository, token: &str, run_folder: &Path) {
        let Some(path) = views(repository).map(|views| views.join(id(token, run_folder))) else { return };
        if path != self.path && fs::rename(&self.path, &path).is_ok() {
            let _ = fs::write(path.join(OWNER_FILE), run_folder.as_os_str().as_encoded_bytes());
            self.path = path;
            self.is_kept = true;
        }
    }

    pub fn root(&self) -> PathBuf {
        self.path.join(&self.name)
    }

    /// Where the calls' own copies go.
    pub fn copies(&self) -> PathBuf {
        self.path.join(COPIES_FOLDER)
    }

    pub fn remove_copies(&self) {
        // Most runs make none.
        let _ = remove_tree(&self.copies());
    }

    pub fn remove(mut self) {
        self.is_kept = false;
    }
}

impl Drop for ViewFolder {
    fn drop(&mut self) {
        if !self.is_kept {
            // What cannot be removed is only a cache.
            let _ = remove_tree(&self.path);
        }
    }
}
