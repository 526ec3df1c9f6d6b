//! The view at one moment: what copies are made from, and what a patch is the difference to.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::Files;
use super::workshop::prefer_own_python_code;
use super::{OwnFolder, WorkingCopy, Workshop, git_folder};
use crate::platform::paths::private_folder;
use crate::platform::process::Launcher;
use crate::platform::sandbox::Place;
use crate::platform::unblocked;
use crate::repository::{View, ViewError};

/// With that threshold, git writes one pack in place of a file for each object.
const COMMIT: &str = "git -c core.bigFileThreshold=1 add --all --force\n\
    git commit --quiet --allow-empty --message 'The repository as the run found it'";

/// The view itself can be brought up to date while calls are under way, so it would not do.
pub struct Baseline {
    pub(super) workshop: Workshop,
    pub(super) view: Arc<View>,
    files: Files,
    place: Place,
    folder: OwnFolder,
}

fn cannot_copy(error: io::Error) -> String {
    ViewError::Write(error).to_string()
}

/// The first of `NAME-1`, `NAME-2` and so on that is free. An agent's next copy thus has the paths that it knows.
fn claim(copies: &Path, name: &str) -> io::Result<OwnFolder> {
    private_folder().recursive(true).create(copies)?;
    let mut number = 1;
    loop {
        let folder = copies.join(format!("{name}-{number}"));
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            made => return made.map(|()| OwnFolder(folder)),
        }
    }
}

impl Baseline {
    /// It and its copies go into the folder `copies`.
    pub async fn take(
        mut workshop: Workshop,
        view: Arc<View>,
        copies: PathBuf,
        launcher: &Arc<Launcher>,
    ) -> Result<Self, String> {
        workshop.share(&view.dependencies);
        let copy_the_view = move || {
            let folder = claim(&copies, "baseline")?;
            let place = workshop.place(folder.0.join("files"), folder.0.join("git"));
            let files = Files::of(&view, workshop.repository.root());
            files.copy(&view.root, &place.copy)?;
            git_folder::create(&place.git)?;
            git_folder::link(&place)?;
            Ok(Self { workshop, view, files, place, folder })
        };
        let baseline = unblocked(copy_the_view).await.map_err(cannot_copy)?;
        let place = Place { may_write_git: true, ..baseline.place.clone() };
        let committed = baseline.workshop.git(&place, COMMIT, "", launcher).await;
        committed
            .map_err(|reason| format!("git cannot record the agents' copy of the repository: {reason}"))?;
        Ok(baseline)
    }

    pub fn is_of(&self, view: &Arc<View>) -> bool {
        Arc::ptr_eq(&self.view, view)
    }

    /// A new copy with this patch applied. `user` is a plain name for whoever works in it.
    pub async fn copy(
        self: Arc<Self>,
        user: String,
        patch: &str,
        launcher: Arc<Launcher>,
    ) -> Result<WorkingCopy, String> {
        let make = move || {
            let folder = claim(&self.folder.0.with_file_name(""), &user)?;
            let root = folder.0.join(self.view.root.file_name().unwrap_or("repository".as_ref()));
            let mut place = self.workshop.place(root, self.place.git.clone());
            prefer_own_python_code(&mut place, &self.view);
            self.files.copy(&self.place.copy, &place.copy)?;
            git_folder::link(&place)?;
            Ok(WorkingCopy { baseline: self, place, launcher, view: Default::default(), folder })
        };
        let copy = unblocked(make).await.map_err(cannot_copy)?;
        copy.apply(patch).await?;
        Ok(copy)
    }
}
