//! The folder that built-in files are copied into. It may have come with a clone, links and all.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::platform::Environment;
use crate::platform::paths::shown;
use crate::repository::{Kept, PathError, Readable, Repository, Standing};
use crate::settings::sources::LARGEST_FILE;

/// Paths are given from the folder.
pub struct Copies {
    /// The folder, as it was typed.
    pub folder: PathBuf,
    repository: Repository,
}

impl Copies {
    pub fn at(folder: &Path, environment: &Arc<Environment>) -> Self {
        Self {
            folder: folder.into(),
            repository: Repository::around(environment.folder.clone(), environment),
        }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.join(path)
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    pub fn open(&self, path: &str) -> Result<Readable, PathError> {
        self.repository.readable(&Standing::User, &self.path(path))
    }

    pub fn read(&self, path: &str) -> Result<String, String> {
        let text = self.open(path).and_then(|file| Ok(file.text(LARGEST_FILE)?));
        text.map_err(|error| format!("cannot read {}: {error}", shown(&self.path(path))))
    }

    /// Writes nothing unless every path passes the door. Gives the texts that were kept first.
    pub fn write(&self, texts: &[(String, String)]) -> Result<Vec<Kept>, String> {
        let unwritable =
            |path: &str, why: PathError| format!("cannot write {}: {why}", shown(&self.path(path)));
        let mut files = Vec::new();
        for (path, _) in texts {
            let file = self.repository.writable(&Standing::User, &self.path(path));
            files.push(file.map_err(|why| format!("{}; nothing was written", unwritable(path, why)))?);
        }
        let mut kept = Vec::new();
        for (file, (path, text)) in files.iter().zip(texts) {
            kept.extend(file.replace(text.as_bytes(), None).map_err(|error| unwritable(path, error.into()))?);
        }
        Ok(kept)
    }
}
