//! The one door in. Code above this layer reads a file only as a [`Readable`].

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::standing::Access;
use super::{PathError, Repository, Standing};
use crate::platform::Environment;
use crate::platform::paths::{Route, shown};
use crate::text;

/// A file that whoever named it may have us read.
#[derive(Clone, Debug)]
pub struct Readable {
    real: PathBuf,
    /// What messages call it, if not by its path.
    name: Option<String>,
}

/// A folder that whoever named it may have us look into. Each file in it must still pass the door.
#[derive(Clone, Debug)]
pub struct Folder {
    real: PathBuf,
    as_named: PathBuf,
}

impl Repository {
    /// A relative path starts where agents do.
    pub fn readable(&self, named_by: &Standing, path: &Path) -> Result<Readable, PathError> {
        let Route { real, .. } = self.route(named_by, path, Access::ReadFile)?;
        let name = self.name_at_the_base(&real);
        Ok(Readable { real, name })
    }

    pub fn folder(&self, named_by: &Standing, path: &Path) -> Result<Folder, PathError> {
        let Route { real, .. } = self.route(named_by, path, Access::ListFolder)?;
        Ok(Folder { real, as_named: self.directory.join(path) })
    }
}

impl Readable {
    /// A path that was typed before the repository is known.
    pub fn typed(path: &Path, environment: &Arc<Environment>) -> Result<Self, PathError> {
        Repository::around(environment.folder.clone(), environment).readable(&Standing::User, path)
    }

    /// One of the user's settings files: in their config folder, or at a path that their providers file gives.
    pub fn among_the_users_settings(path: &Path) -> Self {
        Self { real: path.into(), name: None }
    }

    /// A view holds only what has passed the door.
    pub(super) fn in_a_view(real: PathBuf) -> Self {
        Self { real, name: None }
    }

    pub fn path(&self) -> &Path {
        &self.real
    }

    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| shown(&self.real))
    }

    pub fn open(&self) -> io::Result<File> {
        File::open(&self.real)
    }

    /// As [`text::read`] gives it.
    pub fn text(&self, limit: usize) -> io::Result<String> {
        text::read(self.open()?, limit)
    }

    /// Its first `limit` bytes.
    pub fn start(&self, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open()?.take(limit as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl Folder {
    pub fn path(&self) -> &Path {
        &self.real
    }

    /// With its links still in it.
    pub fn as_named(&self) -> &Path {
        &self.as_named
    }

    /// The paths right in it, in order. A folder that cannot be opened has none.
    pub fn entries(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(&self.real).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    }
}
