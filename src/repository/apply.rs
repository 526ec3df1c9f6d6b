//! Applying a patch to the user's working tree.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::copies::create_git_folder;
use super::{Fingerprint, GitError, Repository, git, view};
use crate::text::{some_of, terminated};

impl Repository {
    /// Changes every file or none, and gives their paths. Each must still be as in the view that it was `made_on`.
    pub fn apply(&self, patch: &str, made_on: &Fingerprint) -> Result<Vec<PathBuf>, String> {
        let listed = self.git_apply(patch, &["--numstat", "-z"]).map_err(|error| error.to_string())?;
        // Each line has the numbers of added and removed lines before the path.
        let path_in = |line: &OsStr| {
            Some(OsStr::from_bytes(line.as_bytes().splitn(3, |byte| *byte == b'\t').nth(2)?).into())
        };
        let paths: Vec<PathBuf> = git::fields(&listed).filter_map(path_in).collect();
        for path in &paths {
            let allowed = self.writable(&self.standing(), &self.root().join(path));
            allowed.map_err(|why| format!("{} cannot be written: {why}", path.display()))?;
        }
        let changed: Vec<_> =
            paths.iter().filter(|path| self.has_changed(path, made_on)).map(|path| path.display()).collect();
        if !changed.is_empty() {
            return Err(format!("these files have changed since it was tested: {}", some_of(changed)));
        }
        self.git_apply(patch, &["--whitespace=nowarn"]).map_err(|error| error.to_string())?;
        Ok(paths)
    }

    /// Git itself sees to links, and to files that have come or gone.
    fn has_changed(&self, path: &Path, made_on: &Fingerprint) -> bool {
        let file = self.root().join(path);
        let Some(hash) = made_on.0.get(&Fingerprint::name(path)) else { return false };
        file.symlink_metadata().is_ok_and(|found| found.is_file())
            && fs::read(file).is_ok_and(|now| view::hash(&now) != *hash)
    }

    /// With a git folder of ours, since the repository's own could name a filter to run.
    fn git_apply(&self, patch: &str, flags: &[&str]) -> Result<Vec<u8>, GitError> {
        let folder = tempfile::tempdir().map_err(GitError::CannotStart)?;
        create_git_folder(folder.path()).map_err(GitError::CannotStart)?;
        let mut command = git::command(&self.environment, self.root())?;
        command.arg("--git-dir").arg(folder.path()).arg("apply").args(flags);
        git::output_for(&mut command, terminated(patch).as_bytes())
    }
}
