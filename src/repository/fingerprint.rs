//! The hashes of a view's files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// By [`Fingerprint::name`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fingerprint(pub BTreeMap<String, u64>);

/// How a later fingerprint differs from an earlier one.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Changed or gone.
    pub altered: BTreeSet<String>,
    pub added: BTreeSet<String>,
}

impl Fingerprint {
    /// A path from the repository's root, on one line.
    pub fn name(path: &Path) -> String {
        match path.to_str() {
            Some(name) if !name.contains(char::is_control) => name.into(),
            _ => path.as_os_str().as_encoded_bytes().escape_ascii().to_string(),
        }
    }

    /// Equal for equal fingerprints.
    pub fn id(&self) -> String {
        let parts = self.0.iter().map(|(name, hash)| [name.as_bytes(), &hash.to_be_bytes()].concat());
        crate::text::sha256(parts)[..16].into()
    }

    /// What is in `aside` does not count.
    pub fn changes_since(&self, earlier: &Self, aside: &BTreeSet<String>) -> Changes {
        let altered = earlier.0.iter().filter(|(name, hash)| self.0.get(*name) != Some(hash));
        let added = self.0.keys().filter(|name| !earlier.0.contains_key(*name));
        Changes {
            altered: altered.map(|(name, _)| name).filter(|name| !aside.contains(*name)).cloned().collect(),
            added: added.filter(|name| !aside.contains(*name)).cloned().collect(),
        }
    }
}
