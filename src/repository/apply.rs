//! Applying a patch to the user's working tree.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rayon::prelude::*;

use super::copies::create_git_folder;
use super::names::is_public;
use super::view_error::LARGEST_FILE;
use super::{Fingerprint, GitError, Repository, git, view};
use crate::text::{some_of, terminated};

pub struct Applied {
    pub paths: Vec<PathBuf>,
    /// The other files that are no longer as they were when the patch was tested.
    pub changed_since: Vec<String>,
}

impl Repository {
    /// Changes every file or none. Each must still be as in the view that it was `made_on`.
    pub fn apply(&self, patch: &str, made_on: &Fingerprint) -> Result<Applied, String> {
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
        let own: HashSet<_> = paths.iter().map(|path| Fingerprint::name(path)).collect();
        let changed = made_on.0.par_iter().filter(|(name, hash)| self.has_changed(name, **hash));
        let (in_the_way, changed_since): (Vec<_>, Vec<_>) =
            changed.map(|(name, _)| name.clone()).partition(|name| own.contains(name));
        if !in_the_way.is_empty() {
            return Err(match self.git_apply(patch, &["--reverse", "--check"]) {
                Ok(_) => "the files have its changes already".into(),
                Err(_) => format!("these files have changed since it was tested: {}", some_of(in_the_way)),
            });
        }
        self.git_apply(patch, &["--whitespace=nowarn"]).map_err(|error| error.to_string())?;
        Ok(Applied { paths, changed_since })
    }

    /// Git itself sees to links, and to files that have come or gone.
    fn has_changed(&self, name: &str, hash: u64) -> bool {
        let file = self.root().join(name);
        is_public(name.as_ref())
            && file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST_FILE)
            && fs::read(file).is_ok_and(|now| view::hash(&now) != hash)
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
