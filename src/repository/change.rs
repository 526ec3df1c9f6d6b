//! The files that a diff names, as they lie in the repository.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::gaps::Gap;
use super::names::Private;
use super::{Repository, git};
use crate::text::LARGEST_TEXT;

/// Such a file shows which variables there are, and is meant to be committed.
const TEMPLATE_ENDINGS: [&str; 4] = ["example", "sample", "template", "dist"];

impl Repository {
    /// Where a path of a diff may lie.
    ///
    /// Git's paths start at the root, and other tools' where the command was typed. Leading folders that are not
    /// there may be what is left of a prefix, so the path is tried without them too.
    pub fn places_of(&self, path: &str) -> Vec<PathBuf> {
        let own_folders = self.directory.ancestors().take_while(|folder| folder.starts_with(self.root()));
        let bases: Vec<_> = own_folders.chain([&*self.environment.folder]).collect();
        let is_there = |folder: &OsStr| {
            folder != "/" && folder != ".." && bases.iter().any(|base| base.join(folder).is_dir())
        };
        let mut places = Vec::new();
        let mut parts = Path::new(path).iter();
        while !parts.as_path().as_os_str().is_empty() {
            places.extend(bases.iter().map(|base| base.join(parts.as_path())));
            if parts.next().is_some_and(is_there) {
                break;
            }
        }
        places
    }

    /// Whether a diff's paths start at the root, as git's do, and not at the `--cwd` folder.
    pub fn start_at_the_root(&self, paths: &[String]) -> bool {
        let found_in = |folder: &Path| paths.iter().filter(|path| folder.join(path).exists()).count();
        // A tie goes to git's default, unless nothing is found at all.
        let at_the_root = found_in(self.root());
        at_the_root > 0 && at_the_root >= found_in(&self.directory)
    }

    /// The first of a diff's paths whose text no view would hold and no commit has: a `.env` file, or one that only
    /// this branch has stopped ignoring.
    pub fn first_private<'p>(&self, paths: &'p [String]) -> Option<&'p String> {
        if paths.is_empty() {
            return None;
        }
        let gaps = self.listing().map(|listing| listing.gaps).unwrap_or_default();
        let is_private = |file: &PathBuf| {
            let inside = file.strip_prefix(self.root()).unwrap_or(file);
            gaps.has(Gap::IgnoredOnTheDefaultBranch, inside)
                || (is_a_dot_env(inside) && self.differs_from_its_commit(file))
        };
        paths.iter().find(|path| self.places_of(path).iter().any(is_private))
    }

    pub(super) fn differs_from_its_commit(&self, file: &Path) -> bool {
        let Ok(inside) = file.strip_prefix(self.root()) else { return false };
        let Some(found) = file.symlink_metadata().ok().filter(|found| found.is_file()) else { return false };
        let object = [OsStr::new("HEAD:"), inside.as_os_str()].join(OsStr::new(""));
        let committed = self.tree.is_checkout().then(|| git::blob(&self.environment, self.root(), &object));
        let Some(Ok(committed)) = committed.filter(|_| found.len() <= LARGEST_TEXT as u64) else {
            return true;
        };
        !std::fs::read(file).is_ok_and(|content| git::is_same_text(&committed, &content))
    }
}

pub(super) fn is_a_dot_env(path: &Path) -> bool {
    let has_ending = |ending: &&str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending));
    Private::of(path) == Some(Private::DotEnv) && !TEMPLATE_ENDINGS.iter().any(has_ending)
}
