//! What we last wrote at a path, so that it can be told from someone's own text.
//!
//! It is kept in the user's cache, where no clone can forge it. Without it, every text counts as someone's.

use std::fs;
use std::path::{Path, PathBuf};

use crate::platform::Environment;
use crate::platform::paths::private_folder;
use crate::text::sha256;

/// The ledger's entry for one path.
pub struct Ledger {
    entry: Option<PathBuf>,
}

impl Ledger {
    pub fn of(real: &Path, environment: &Environment) -> Self {
        let name = sha256([real.as_os_str().as_encoded_bytes()]);
        Self { entry: environment.cache_folder.as_ref().map(|cache| cache.join("written").join(name)) }
    }

    pub fn knows_the_path(&self) -> bool {
        self.read().is_some()
    }

    pub fn has_written(&self, content: &[u8]) -> bool {
        self.read().is_some_and(|hash| hash == sha256([content]))
    }

    pub fn note_text(&self, content: &[u8]) {
        let Some(entry) = &self.entry else { return };
        // A missing entry only means that one more copy is kept.
        let _ = private_folder().recursive(true).create(entry.with_file_name(""));
        let _ = fs::write(entry, sha256([content]));
    }

    fn read(&self) -> Option<String> {
        fs::read_to_string(self.entry.as_ref()?).ok()
    }
}
