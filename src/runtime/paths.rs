//! Remembers what `missing_paths` found, so that a replay sees the repository as the run did.

use std::sync::{Mutex, MutexGuard};

use indexmap::IndexMap;

use crate::record::journal::Entry;
use crate::repository::FileIndex;
use crate::template::citations::PathIndex;

pub struct PathMemo {
    pub index: FileIndex,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    found: IndexMap<String, Option<Vec<String>>>,
    journalled: usize,
}

fn recorded(entries: &[Entry]) -> impl Iterator<Item = (String, Option<Vec<String>>)> {
    entries
        .iter()
        .filter_map(|entry| if let Entry::Paths { found } = entry { Some(found.clone()) } else { None })
        .flatten()
}

impl PathMemo {
    pub fn new(index: FileIndex, entries: &[Entry]) -> Self {
        let found: IndexMap<_, _> = recorded(entries).collect();
        Self { index, memory: Memory { journalled: found.len(), found }.into() }
    }

    /// Takes over what another run found.
    pub fn inherit(&self, entries: &[Entry]) {
        self.memory().found.extend(recorded(entries));
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        crate::locked(&self.memory)
    }

    /// What was looked up since this was last called.
    pub fn news(&self) -> Option<Entry> {
        let mut memory = self.memory();
        let found: IndexMap<_, _> = memory.found[memory.journalled..]
            .iter()
            .map(|(path, near)| (path.clone(), near.clone()))
            .collect();
        memory.journalled = memory.found.len();
        (!found.is_empty()).then_some(Entry::Paths { found })
    }
}

impl PathIndex for PathMemo {
    fn lacks(&self, path: &str) -> Option<Vec<String>> {
        self.memory().found.entry(path.into()).or_insert_with(|| self.index.lacks(path)).clone()
    }
}
