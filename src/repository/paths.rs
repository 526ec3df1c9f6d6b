//! Which paths a repository has, and the nearest to one that it lacks.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::Repository;
use crate::template::citations::PathIndex;

const MOST_NEAR: usize = 3;

pub struct FileIndex {
    repository: Option<Arc<Repository>>,
    /// Listed on first use, since most workflows never ask.
    listing: OnceLock<Listing>,
}

#[derive(Default)]
struct Listing {
    /// Files and folders by their lower-case name without its extension.
    by_stem: HashMap<String, Vec<String>>,
    /// The names in each folder.
    by_folder: HashMap<String, Vec<String>>,
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn stem(path: &str) -> String {
    let name = split(path).1;
    name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_lowercase()
}

impl Listing {
    fn new(files: impl IntoIterator<Item = String>) -> Self {
        let mut listing = Self::default();
        for file in files {
            let mut path = file.as_str();
            // Up through the folders, until one that is listed already.
            while !path.is_empty() {
                let (folder, name) = split(path);
                listing.by_stem.entry(stem(path)).or_default().push(path.into());
                let names = listing.by_folder.entry(folder.into()).or_default();
                names.push(name.into());
                path = if names.len() == 1 { folder } else { "" };
            }
        }
        listing
    }
}

impl FileIndex {
    pub fn of(repository: Arc<Repository>) -> Self {
        Self { repository: Some(repository), listing: OnceLock::new() }
    }

    pub fn scripted(files: impl IntoIterator<Item = String>) -> Self {
        Self { repository: None, listing: Listing::new(files).into() }
    }

    /// Reads the listing now, so that the first question does not wait for it.
    pub fn warm(&self) {
        self.listing();
    }

    fn listing(&self) -> &Listing {
        self.listing.get_or_init(|| {
            let list = |repository: &Arc<Repository>| {
                repository.list(&repository.root, &["ls-files", "-z", "-co", "--exclude-standard"]).ok()
            };
            Listing::new(self.repository.as_ref().and_then(list).unwrap_or_default())
        })
    }
}

impl PathIndex for FileIndex {
    fn lacks(&self, path: &str) -> Option<Vec<String>> {
        let path = path.trim_end_matches('/');
        let on_disk =
            |repository: &Arc<Repository>| repository.directory.join(path).symlink_metadata().is_ok();
        if self.repository.as_ref().is_some_and(on_disk) {
            return None;
        }
        let listing = self.listing();
        let namesakes = listing.by_stem.get(&stem(path)).map_or(&[][..], Vec::as_slice);
        // A plan may shorten `src/api/routes.py` to `routes.py`.
        let ends_in_it = |known: &String| {
            known.strip_suffix(path).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        let nothing_known = self.repository.is_none() && listing.by_stem.is_empty();
        if nothing_known || namesakes.iter().any(ends_in_it) {
            return None;
        }
        let (folder, name) = split(path);
        let sibling = listing.by_folder.get(folder).and_then(|names| crate::text::nearest(name, names));
        let sibling = sibling.map(|name| format!("{folder}/{name}").trim_start_matches('/').to_owned());
        let mut near: Vec<_> = namesakes.iter().take(2000).cloned().chain(sibling).collect();
        near.sort_by_cached_key(|known| (strsim::levenshtein(known, path), known.clone()));
        near.dedup();
        near.truncate(MOST_NEAR);
        Some(near)
    }
}
