//! The fingerprints in a journal. Each is stored as its difference from the one before.

use indexmap::IndexMap;

use super::entry::Entry;
use crate::repository::Fingerprint;
use crate::text::Text;

const GONE: &str = "-";

#[derive(Default)]
pub struct Fingerprints {
    by_id: IndexMap<String, Difference>,
}

struct Difference {
    /// An earlier one's place.
    base: Option<usize>,
    lines: Text,
}

impl Fingerprints {
    pub(super) fn insert(&mut self, id: String, base: Option<&str>, lines: Text) {
        let base = base.and_then(|base| self.by_id.get_index_of(base));
        self.by_id.entry(id).or_insert(Difference { base, lines });
    }

    pub fn get(&self, id: &str) -> Option<Fingerprint> {
        let bases = std::iter::successors(Some(self.by_id.get(id)?), |later| Some(&self.by_id[later.base?]));
        let mut fingerprint = Fingerprint::default();
        for difference in bases.collect::<Vec<_>>().into_iter().rev() {
            for (hash, name) in difference.lines.lines().filter_map(|line| line.split_once(' ')) {
                match u64::from_str_radix(hash, 16) {
                    Ok(hash) => fingerprint.0.insert(name.into(), hash),
                    Err(_) => fingerprint.0.remove(name),
                };
            }
        }
        Some(fingerprint)
    }

    pub fn has(&self, id: &str) -> bool {
        self.by_id.contains_key(id)
    }

    /// The line that adds a fingerprint with this id.
    pub fn entry_for(&self, id: &str, fingerprint: &Fingerprint) -> Entry {
        let base = self.by_id.last().map(|(id, _)| id.clone());
        let earlier = base.as_ref().and_then(|id| self.get(id)).unwrap_or_default();
        let differing = fingerprint.0.iter().filter(|(name, hash)| earlier.0.get(*name) != Some(hash));
        let gone = earlier.0.keys().filter(|name| !fingerprint.0.contains_key(*name));
        let lines = differing.map(|(name, hash)| format!("{hash:016x} {name}\n"));
        let lines: String = lines.chain(gone.map(|name| format!("{GONE} {name}\n"))).collect();
        Entry::Files { id: id.into(), base, lines: Text::new(lines) }
    }
}
