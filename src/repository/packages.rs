//! The folders in which a project's dependencies are installed.

use std::fs;
use std::path::{Path, PathBuf};

use super::Repository;
use super::names::is_hidden;

const MOST_NAMED: usize = 5;
/// So many folders are looked into, beside those above.
const MOST_SEARCHED: usize = 50;

/// The real folders of packages that this folder is or has, if it is of that kind.
pub(super) fn at(real: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    if real.ends_with("node_modules") || real.ends_with("vendor") {
        found.push(real.into());
    } else if real.join("pyvenv.cfg").is_file() {
        let pythons = fs::read_dir(real.join("lib")).into_iter().flatten().flatten();
        found.extend(pythons.map(|python| python.path().join("site-packages")));
    }
    found.retain(|folder| folder.is_dir() && folder.canonicalize().is_ok_and(|real| real == *folder));
    found
}

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut paths: Vec<_> = folders.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

impl Repository {
    /// Those near the folder where agents start, as paths from there. It takes no listing, which may be slow.
    pub fn installed_packages(&self) -> Vec<String> {
        let mut named = Vec::new();
        let around = self.directory.ancestors().take_while(|folder| folder.starts_with(self.root()));
        for (depth, folder) in around.enumerate() {
            let mut candidates = folders_in(folder);
            if depth == 0 {
                let is_a_project = |inner: &&PathBuf| {
                    at(inner).is_empty() && !inner.file_name().is_some_and(|name| is_hidden(name.as_ref()))
                };
                let deeper: Vec<_> = candidates
                    .iter()
                    .filter(is_a_project)
                    .take(MOST_SEARCHED)
                    .flat_map(|inner| folders_in(inner))
                    .collect();
                candidates.extend(deeper);
            }
            for packages in candidates.iter().flat_map(|candidate| at(candidate)) {
                let inside = packages.strip_prefix(folder).unwrap_or(&packages);
                named.push(format!("{}{}", "../".repeat(depth), inside.display()));
            }
        }
        // The names go into a prompt as they are.
        named.retain(|name| name.chars().all(|c| c.is_alphanumeric() || "/._-@".contains(c)));
        named.truncate(MOST_NAMED);
        named
    }
}
