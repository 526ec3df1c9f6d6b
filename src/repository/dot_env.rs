//! The `.env` files in a diff. No view holds them, and a diff must not send them by another way.

use std::ffi::OsStr;
use std::path::Path;

use super::names::Private;
use super::{Repository, git};
use crate::text::LARGEST_TEXT;

/// Such a file shows which variables there are, and is meant to be committed.
const TEMPLATE_ENDINGS: [&str; 4] = ["example", "sample", "template", "dist"];

impl Repository {
    /// Whether a path of a diff is a `.env` file that holds, on this disk, what no commit does.
    pub fn is_an_uncommitted_dot_env(&self, path: &Path) -> bool {
        let has_ending = |ending: &&str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending));
        if Private::of(path) != Some(Private::DotEnv) || TEMPLATE_ENDINGS.iter().any(has_ending) {
            return false;
        }
        [self.root(), &self.directory].iter().any(|base| self.differs_from_its_commit(&base.join(path)))
    }

    fn differs_from_its_commit(&self, file: &Path) -> bool {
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
