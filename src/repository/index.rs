//! Which paths a repository has, and the nearest to one that it lacks.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::Listing;

const MOST_NEAR: usize = 3;

/// It answers from memory, so the engine can ask it.
#[derive(Default)]
pub struct FileIndex {
    /// Files and folders by their lower-case name without its extension.
    by_stem: HashMap<String, Vec<String>>,
    /// The names in each folder.
    by_folder: HashMap<String, Vec<String>>,
    /// What is on disk but not listed, such as build output. Anything may lie under it.
    others: HashSet<String>,
    /// From the root to the `--cwd` folder.
    prefix: String,
    /// With no repository to go by, no path is reported.
    is_known: bool,
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn stem(path: &str) -> String {
    let name = split(path).1;
    name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_lowercase()
}

impl FileIndex {
    /// `attached` are the files that only the agents' view has.
    pub fn of(listing: &Listing, attached: Vec<String>, prefix: &Path) -> Self {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut files: Vec<_> = listing.files.iter().map(|known| text(&known.path)).chain(attached).collect();
        files.sort_unstable();
        let others = listing.others.iter().map(|path| text(path)).collect();
        Self { others, prefix: text(prefix), is_known: true, ..Self::of_paths(files) }
    }

    pub fn of_paths(files: impl IntoIterator<Item = String>) -> Self {
        let mut index = Self::default();
        for file in files {
            let mut path = file.as_str();
            // Up through the folders, until one that is listed already.
            while !path.is_empty() {
                let (folder, name) = split(path);
                index.by_stem.entry(stem(path)).or_default().push(path.into());
                let names = index.by_folder.entry(folder.into()).or_default();
                names.push(name.into());
                path = if names.len() == 1 { folder } else { "" };
            }
        }
        Self { is_known: !index.by_stem.is_empty(), ..index }
    }

    fn may_be_unlisted(&self, path: &str) -> bool {
        let is_other = |step: &Path| step.to_str().is_some_and(|step| self.others.contains(step));
        [Path::new(&self.prefix).join(path), path.into()].iter().any(|path| path.ancestors().any(is_other))
    }

    /// The nearest existing paths, if the repository lacks this one.
    pub fn lacks(&self, path: &str) -> Option<Vec<String>> {
        let path = path.trim_end_matches('/');
        let namesakes = self.by_stem.get(&stem(path)).map_or(&[][..], Vec::as_slice);
        // A plan may shorten `src/api/routes.py` to `routes.py`.
        let ends_in_it = |known: &String| {
            known.strip_suffix(path).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        if !self.is_known || namesakes.iter().any(ends_in_it) || self.may_be_unlisted(path) {
            return None;
        }
        let (folder, name) = split(path);
        let sibling = self.by_folder.get(folder).and_then(|names| crate::text::nearest(name, names));
        let sibling = sibling.map(|name| format!("{folder}/{name}").trim_start_matches('/').to_owned());
        let mut near: Vec<_> = namesakes.iter().take(2000).cloned().chain(sibling).collect();
        near.sort_by_cached_key(|known| (strsim::levenshtein(known, path), known.clone()));
        near.dedup();
        near.truncate(MOST_NEAR);
        Some(near)
    }
}
