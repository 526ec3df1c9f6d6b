//! Remembers what `missing_paths` found, so that a replay sees the repository as the run did.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Mutex;

use indexmap::{IndexMap, IndexSet};

use super::entry::Entry;
use crate::locked;
use crate::repository::FileIndex;
use crate::template::citations::{PathIndex, cited};

type Lookups = IndexMap<String, Option<Vec<String>>>;

#[derive(Default)]
pub struct PathMemo(Mutex<Memory>);

#[derive(Default)]
struct Memory {
    index: FileIndex,
    found: Lookups,
    /// How many of those the journal has.
    journalled: usize,
    /// By a text's hash. Every reviewer's prompt asks about the same plans.
    cited: HashMap<u64, IndexSet<String>>,
}

impl PathMemo {
    /// With what the run's own journal holds.
    pub fn recorded(found: Lookups) -> Self {
        Self(Memory { journalled: found.len(), found, ..Memory::default() }.into())
    }

    /// Takes over what another run found.
    pub fn inherit(&self, found: &Lookups) {
        locked(&self.0).found.extend(found.clone());
    }

    /// For the paths that have not been asked about yet.
    pub fn set_index(&self, index: FileIndex) {
        locked(&self.0).index = index;
    }

    /// What was looked up since this was last called.
    pub fn news(&self) -> Option<Entry> {
        let mut memory = locked(&self.0);
        let news = memory.found[memory.journalled..].iter();
        let found: Lookups = news.map(|(path, near)| (path.clone(), near.clone())).collect();
        memory.journalled = memory.found.len();
        (!found.is_empty()).then_some(Entry::Paths { found })
    }
}

impl PathIndex for PathMemo {
    fn lacks(&self, path: &str) -> Option<Vec<String>> {
        let Memory { index, found, .. } = &mut *locked(&self.0);
        found.entry(path.into()).or_insert_with(|| index.lacks(path)).clone()
    }

    fn cited_in(&self, text: &str) -> IndexSet<String> {
        let hash = locked(&self.0).cited.hasher().hash_one(text);
        let known = locked(&self.0).cited.get(&hash).cloned();
        known.unwrap_or_else(|| {
            let paths = cited(text, &|folder| self.lacks(folder).is_none());
            locked(&self.0).cited.insert(hash, paths.clone());
            paths
        })
    }
}
