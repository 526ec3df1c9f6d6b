//! Which of the changes in a copy may go into its patch.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Baseline;
use super::files::stays_inside;
use crate::platform::sandbox::Place;
use crate::repository::names::is_public;
use crate::repository::{CONTEXT_FOLDER, git};

/// In bytes, for all the files that a patch writes.
const LARGEST_PATCH: u64 = 16 << 20;

/// Paths are from the root.
#[derive(Default)]
pub struct Screened {
    pub written: Vec<PathBuf>,
    pub removed: Vec<PathBuf>,
    /// Each with the end of a sentence about it.
    pub refused: Vec<(PathBuf, &'static str)>,
}

struct Screen<'a> {
    place: &'a Place,
    baseline: &'a Baseline,
}

/// `listed` is what git has found changed or new. It gives a nested repository a slash at its end.
pub fn screen(listed: &[&OsStr], place: &Place, baseline: &Baseline) -> Result<Screened, String> {
    let screen = Screen { place, baseline };
    let nested: HashSet<_> =
        listed.iter().filter(|name| name.as_bytes().ends_with(b"/")).map(Path::new).collect();
    let mut paths: BTreeSet<_> =
        listed.iter().map(Path::new).filter(|path| !screen.is_shared(path)).collect();
    let ignored = screen.ignored_among(&paths).map_err(|error| error.to_string())?;
    paths.retain(|path| !ignored.contains(*path));

    let mut screened = Screened::default();
    let mut by_size = BTreeSet::new();
    for path in paths {
        let found = screen.in_the_copy(path);
        let fault = if nested.contains(path) {
            Some("is a nested repository")
        } else {
            screen.fault_of_the_path(path)
        };
        match (fault.or_else(|| screen.fault_of_the_file(path, found.as_ref()?)), found) {
            (Some(why), _) => screened.refused.push((path.into(), why)),
            (None, Some(file)) => drop(by_size.insert((file.len(), path))),
            (None, None) => screened.removed.push(path.into()),
        }
    }
    let mut total = 0;
    for (size, path) in by_size {
        total = size.saturating_add(total);
        if total > LARGEST_PATCH {
            screened.refused.push((path.into(), "would take the changed files past 16 MiB"));
        } else {
            screened.written.push(path.into());
        }
    }
    Ok(screened)
}

impl Screen<'_> {
    fn real(&self, path: &Path) -> PathBuf {
        self.baseline.workshop.repository.root().join(path)
    }

    fn is_shared(&self, path: &Path) -> bool {
        self.place.shared_inside().any(|(shared, _)| path.starts_with(shared))
    }

    /// By the real repository's rules. The copy lacks the user's own, and those of the folders above `--cwd`.
    fn ignored_among(&self, paths: &BTreeSet<&Path>) -> Result<HashSet<PathBuf>, git::GitError> {
        let repository = &self.baseline.workshop.repository;
        let is_new = |path: &&Path| !self.baseline.view.has(path) && !self.is_behind_a_real_link(path);
        let new: Vec<_> = paths.iter().copied().filter(is_new).collect();
        if new.is_empty() || !repository.tree.is_checkout() {
            return Ok(HashSet::new());
        }
        let ignored = git::ignored(git::command(&repository.environment, repository.root())?, &new)?;
        Ok(ignored.into_iter().collect())
    }

    fn is_behind_a_real_link(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|folder| self.real(folder).is_symlink())
    }

    /// None if it is gone, or a folder or a link has taken the place of it or of a folder above it.
    fn in_the_copy(&self, path: &Path) -> Option<Metadata> {
        let file = self.place.copy.join(path);
        let folder = file.parent()?;
        let is_reached_directly = folder.canonicalize().is_ok_and(|real| real == folder);
        file.symlink_metadata().ok().filter(|found| is_reached_directly && !found.is_dir())
    }

    fn fault_of_the_path(&self, path: &Path) -> Option<&'static str> {
        let view = &self.baseline.view;
        let is_a_real_file = || self.real(path).symlink_metadata().is_ok_and(|found| !found.is_dir());
        if path.to_str().is_none_or(|name| name.contains(char::is_control)) {
            Some("has a name that is not plain text")
        } else if !is_public(path) {
            Some("has a name that is kept from agents, as `.env` is")
        } else if path.starts_with(view.prefix.join(CONTEXT_FOLDER)) {
            Some("is the task's context, and no part of the repository")
        } else if view.has_only_a_stand_in_for(path) {
            Some("is too large or unreadable, so the copy had only a note in its place")
        } else if view.has(path) {
            None
        } else if !path.starts_with(&view.prefix) {
            Some("lies outside the folder that the run works in")
        } else if is_a_real_file() || self.is_behind_a_real_link(path) {
            Some("would replace something in the repository that agents are not shown")
        } else {
            None
        }
    }

    fn fault_of_the_file(&self, path: &Path, found: &Metadata) -> Option<&'static str> {
        if found.is_symlink() {
            return (!self.leads_to_a_file_of_the_copy(path))
                .then_some("is a link that leads out of the repository, or to nothing");
        }
        (!found.is_file() || found.mode() & 0o400 == 0).then_some("is no file that can be read")
    }

    fn leads_to_a_file_of_the_copy(&self, path: &Path) -> bool {
        let link = self.place.copy.join(path);
        let Ok(real) = link.canonicalize() else { return false };
        fs::read_link(&link).is_ok_and(|text| stays_inside(path, &text))
            && real.strip_prefix(&self.place.copy).is_ok_and(|target| self.is_in_the_patched_view(target))
    }

    /// A file that only the copy has may be ignored, and have a private one of the same name in the repository.
    fn is_in_the_patched_view(&self, target: &Path) -> bool {
        let is_new = || self.real(target).symlink_metadata().is_err() && !self.is_behind_a_real_link(target);
        is_public(target) && (self.baseline.view.paths().any(|path| path.starts_with(target)) || is_new())
    }
}
