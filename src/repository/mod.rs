//! The repository being planned, which may be a stranger's, and the doors to its files.

mod address;
mod apply;
mod attachment;
mod base;
mod branch_diff;
mod change;
mod copies;
mod default_branch;
mod door_in;
mod door_out;
mod export;
mod fetched;
mod fingerprint;
mod gaps;
mod git;
mod history;
mod index;
pub mod keep;
mod ledger;
mod listing;
mod names;
mod packages;
mod path_error;
pub mod rescue;
mod standing;
mod tree;
mod view;
mod view_error;
mod view_folder;
pub mod walk;

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::platform::Environment;
use crate::platform::paths::resolve;
pub use address::Address;
pub use apply::Applied;
pub use attachment::{Attachment, CONTEXT_FOLDER};
pub use base::{Base, BaseFiles};
pub use branch_diff::BranchDiff;
pub use copies::{Baseline, CopyChanges, WorkingCopy, Workshop};
pub use door_in::{Folder, Readable};
pub use door_out::{Kept, Writable};
pub use export::Export;
pub use fetched::FetchedFlows;
pub use fingerprint::{Changes, Fingerprint};
pub use git::GitError;
pub use history::Commit;
pub use index::FileIndex;
pub use listing::Listing;
pub use names::{JOURNAL_NAME, RUNS_FOLDER};
pub use path_error::PathError;
use standing::Findings;
pub use standing::Standing;
pub use tree::{Tree, TreeKind};
pub use view::{CopyProgress, View, ViewMaker, make_paths_relative};
pub use view_error::ViewError;
pub use view_folder::{LeftView, ViewFolder};

pub struct Repository {
    /// The `--cwd` folder.
    pub directory: PathBuf,
    /// The checkout around `directory`, or else that folder itself.
    pub tree: Tree,
    pub environment: Arc<Environment>,
    base_files: Option<Arc<BaseFiles>>,
    /// For an export, the root of the checkout that it came from.
    origin: Option<PathBuf>,
    findings: Mutex<Findings>,
}

impl Repository {
    pub fn open(directory: &Path, environment: &Arc<Environment>) -> Result<Self, String> {
        let unusable =
            |reason: &dyn fmt::Display| format!("cannot work in {}: {reason}", directory.display());
        // Only a checkout's links are doubted here. Without git, no tree is known before this one is.
        let nowhere = Self::new("/".into(), Tree::plain("/".as_ref()), environment);
        let folder = nowhere
            .folder(&Standing::User, &environment.typed(directory))
            .map_err(|error| unusable(&error))?;
        let real = folder.path().canonicalize().map_err(|error| unusable(&error))?;
        if !real.is_dir() {
            return Err(unusable(&"it is not a folder"));
        }
        Ok(Self::around(real, environment))
    }

    /// `directory` is a real path.
    pub fn around(directory: PathBuf, environment: &Arc<Environment>) -> Self {
        let tree = Tree::checkout_around(&directory, environment).unwrap_or_else(|| Tree::plain(&directory));
        Self::new(directory, tree, environment)
    }

    fn new(directory: PathBuf, tree: Tree, environment: &Arc<Environment>) -> Self {
        Self {
            directory,
            tree,
            environment: environment.clone(),
            base_files: None,
            origin: None,
            findings: Mutex::default(),
        }
    }

    /// The same tree, as if `--cwd` named its root.
    pub fn at_its_root(&self) -> Self {
        Self {
            base_files: self.base_files.clone(),
            origin: self.origin.clone(),
            ..Self::new(self.tree.root.clone(), self.tree.clone(), &self.environment)
        }
    }

    pub fn root(&self) -> &Path {
        &self.tree.root
    }

    /// The root at which its packages were installed. An export has none of its own.
    pub fn installed_root(&self) -> &Path {
        self.origin.as_deref().unwrap_or(self.root())
    }

    /// Whether it is the home folder or one above it, of which no view is made.
    pub fn is_home(&self) -> bool {
        self.environment.is_at_or_above_home(self.root())
    }

    pub fn listing(&self) -> Result<Listing, ViewError> {
        Listing::of(&self.tree, &self.environment)
    }

    /// Tells this folder from others, without naming it.
    pub fn identity(directory: &Path) -> String {
        crate::text::sha256([directory.as_os_str().as_bytes()])[..16].into()
    }

    /// A path as a run records it: relative where it can be, so that the repository may move.
    pub fn portable(&self, path: &Path) -> String {
        let mut real = resolve(path).unwrap_or(path.into());
        if let Some(address) = self.address_of(&real) {
            return address.to_string();
        }
        // The base's files are gone after the run.
        if let Some(inside) = self.base_files.as_ref().and_then(|files| files.inside(&real)) {
            real = self.root().join(inside);
        }
        real.strip_prefix(&self.directory).unwrap_or(&real).to_string_lossy().into_owned()
    }

    /// That of a file which was fetched from another repository.
    pub fn address_of(&self, real: &Path) -> Option<Address> {
        FetchedFlows::of(&self.environment)?.address_of(real)
    }

    /// From the root to `directory`.
    pub fn prefix(&self) -> &Path {
        self.directory.strip_prefix(self.root()).unwrap_or(Path::new(""))
    }
}
