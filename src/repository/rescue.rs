//! A second place for what a full disk kept out of a run's folder, since the cache may be on another disk.

use std::fs;
use std::path::{Path, PathBuf};

use super::Repository;
use crate::platform::Environment;
use crate::platform::paths::private_folder;

fn place(run_folder: &Path, environment: &Environment) -> Option<PathBuf> {
    Some(environment.cache_folder.as_ref()?.join("rescued").join(Repository::identity(run_folder) + ".md"))
}

/// If there is no room here either, nothing more can be done.
pub fn leave(run_folder: &Path, text: &str, environment: &Environment) {
    let Some(path) = place(run_folder, environment) else { return };
    let folder = private_folder().recursive(true).create(path.with_file_name(""));
    if folder.and_then(|()| fs::write(&path, text)).is_err() {
        let _ = fs::remove_file(path);
    }
}

/// The file that was left for this run, if one was.
pub fn find(run_folder: &Path, environment: &Environment) -> Option<PathBuf> {
    place(run_folder, environment).filter(|path| path.is_file())
}
