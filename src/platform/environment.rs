//! The folder and the variables that a front end was started with.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use etcetera::BaseStrategy;
use indexmap::IndexMap;

const OUR_FOLDER: &str = "jev-planner";

/// It stays empty in a program that only uses the library.
static OWN_PROGRAM: OnceLock<PathBuf> = OnceLock::new();

pub struct Environment {
    /// What typed paths are relative to.
    pub folder: PathBuf,
    variables: IndexMap<OsString, OsString>,
    /// The real path of the user's home folder.
    pub home: Option<PathBuf>,
    /// Ours, in the user's config and cache folders.
    pub config_folder: Option<PathBuf>,
    pub cache_folder: Option<PathBuf>,
}

impl Environment {
    pub fn of_this_process() -> Arc<Self> {
        let base = etcetera::choose_base_strategy().ok();
        // A relative HOME would lead into the repository.
        let ours = |folder: PathBuf| folder.is_absolute().then(|| folder.join(OUR_FOLDER));
        Arc::new(Self {
            folder: std::env::current_dir().unwrap_or(".".into()),
            variables: std::env::vars_os().collect(),
            home: base.as_ref().and_then(|base| base.home_dir().canonicalize().ok()),
            config_folder: base.as_ref().and_then(|base| ours(base.config_dir())),
            cache_folder: base.as_ref().and_then(|base| ours(base.cache_dir())),
        })
    }

    pub fn note_that_this_is_our_own_program() {
        if let Ok(program) = std::env::current_exe() {
            OWN_PROGRAM.get_or_init(|| program);
        }
    }

    /// The `jev-planner` binary.
    pub fn own_program(&self) -> Result<PathBuf, String> {
        let found = OWN_PROGRAM.get().cloned().or_else(|| self.find_program(env!("CARGO_PKG_NAME")));
        found.ok_or_else(|| {
            "`jev-planner` is not on PATH, and a CLI gets its tool `run` from that program".into()
        })
    }

    /// Trimmed. Blank means unset.
    pub fn variable(&self, name: &str) -> Option<&str> {
        Some(self.variables.get(OsStr::new(name))?.to_str()?.trim()).filter(|value| !value.is_empty())
    }

    pub fn variables(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.variables.iter()
    }

    /// The variables that are set, and are text.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        let names = self.variables.keys().filter_map(|name| name.to_str());
        names.filter_map(|name| Some((name, self.variable(name)?)))
    }

    /// Codex sets this for the commands that it runs, even those that a rule lets out. So it is only a hint.
    pub fn is_in_codex_sandbox(&self) -> bool {
        self.variable("CODEX_SANDBOX_NETWORK_DISABLED").is_some()
    }

    /// Whether this real folder is the user's home folder, or one above it.
    pub fn is_at_or_above_home(&self, folder: &Path) -> bool {
        folder.parent().is_none() || self.home.as_ref().is_some_and(|home| home.starts_with(folder))
    }

    pub fn typed(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.join(path)
    }

    /// A program on PATH. Relative entries are passed over, since they would search a stranger's repository.
    pub fn find_program(&self, program: impl AsRef<OsStr>) -> Option<PathBuf> {
        let path = self.variables.get(OsStr::new("PATH")).cloned().unwrap_or_default();
        let absolute = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
        which::which_in(program, Some(std::env::join_paths(absolute).ok()?), "/").ok()
    }
}
