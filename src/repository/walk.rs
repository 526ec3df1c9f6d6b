//! Finding workflows and scenarios under a folder.

use std::path::{Path, PathBuf};

/// In order, and without hidden and build folders. `wanted` is given each name in lower case.
pub fn files(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    if !folder.is_dir() {
        return Vec::new();
    }
    let mut walker = ignore::WalkBuilder::new(folder);
    walker.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp);
    walker.filter_entry(|entry| entry.file_name() != "node_modules" && entry.file_name() != "target");
    let entries = walker.build().flatten().filter(|entry| entry.depth() > 0 && !entry.path().is_dir());
    entries
        .filter(|entry| wanted(&entry.file_name().to_string_lossy().to_lowercase()))
        .map(|entry| entry.into_path())
        .collect()
}

pub fn kdl_files(folder: &Path) -> Vec<PathBuf> {
    files(folder, |name| is_kdl(name))
}

/// Those that git does not ignore, hidden ones too, since a review flow often lives in `.github`.
pub fn visible_kdl_files(folder: &Path, deepest: Option<usize>) -> Vec<PathBuf> {
    let mut walker = ignore::WalkBuilder::new(folder);
    walker.hidden(false).require_git(false).max_depth(deepest);
    walker.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules");
    walker.build().flatten().map(|entry| entry.into_path()).filter(|path| is_kdl(path)).collect()
}

pub fn is_kdl(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("kdl"))
}
