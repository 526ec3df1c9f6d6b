//! A call's own copy of the view, in which an agent edits and commands run.
//!
//! A command may leave anything in a copy, so nothing here writes to one, or runs git on one, outside the sandbox.

mod baseline;
mod edit;
mod files;
mod git_folder;
mod patch;
mod screen;
mod workshop;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::{View, make_paths_relative};
use crate::locked;
use crate::platform::output::Output;
use crate::platform::paths::remove_tree;
use crate::platform::process::Launcher;
use crate::platform::sandbox::{Confined, Place, SandboxError};
use crate::platform::unblocked;
pub use baseline::Baseline;
pub(super) use git_folder::create as create_git_folder;
pub use patch::CopyChanges;
pub use workshop::Workshop;

/// It is removed when this is dropped.
pub struct WorkingCopy {
    baseline: Arc<Baseline>,
    pub place: Place,
    launcher: Arc<Launcher>,
    /// None from when its files may have changed until they are next listed.
    view: Mutex<Option<Arc<View>>>,
    folder: OwnFolder,
}

/// The folder around a copy.
struct OwnFolder(PathBuf);

impl OwnFolder {
    fn move_aside(&self, why: &str) -> std::io::Result<PathBuf> {
        let aside = self.0.with_file_name(format!("{why}-{}", uuid::Uuid::new_v4().simple()));
        std::fs::rename(&self.0, &aside).map(|()| aside)
    }
}

impl Drop for OwnFolder {
    /// No call waits for the removal, and the folder's name is free at once.
    fn drop(&mut self) {
        if let Ok(aside) = self.move_aside("removed") {
            std::thread::spawn(move || remove_tree(&aside));
        }
    }
}

impl WorkingCopy {
    /// Where agents and commands start.
    pub fn directory(&self) -> PathBuf {
        self.place.copy.join(&self.place.prefix).components().collect()
    }

    pub async fn run(&self, confined: Confined<'_>, output: &Output) -> Result<i32, SandboxError> {
        self.forget_its_files();
        self.place.run(&self.launcher, confined, output).await
    }

    /// For after a command that ran in its place, and not through [`WorkingCopy::run`].
    pub fn forget_its_files(&self) {
        locked(&self.view).take();
    }

    /// Its files as they are now, for an agent to read.
    pub async fn view(&self) -> Result<Arc<View>, String> {
        if let Some(view) = locked(&self.view).clone() {
            return Ok(view);
        }
        let screened = self.screened().await?;
        let baseline = self.baseline.clone();
        let root = self.place.copy.clone();
        let view = unblocked(move || {
            let gone: Vec<_> =
                screened.refused.into_iter().map(|(path, _)| path).chain(screened.removed).collect();
            baseline.view.of_a_copy(&root, baseline.workshop.repository.root(), &screened.written, &gone)
        });
        let view = Arc::new(view.await);
        Ok(locked(&self.view).insert(view).clone())
    }

    /// Makes its paths in a text relative, whether they are as agents or as commands see them.
    pub fn remove_path_from(&self, text: &mut String) {
        for root in [&self.place.copy, &self.place.repository] {
            make_paths_relative(text, root, &self.place.prefix);
        }
    }

    /// Saves it from removal until the run has finished, and gives the folder that now holds it.
    pub fn keep(&self) -> Option<PathBuf> {
        let aside = self.folder.move_aside("kept").ok()?;
        let copies = aside.parent().map(Path::to_owned)?;
        let kept = copies.with_file_name(aside.file_name()?);
        std::fs::rename(aside, &kept).ok().map(|()| kept)
    }
}
