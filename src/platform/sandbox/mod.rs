//! The one way to run a command that an agent or a stranger's repository chose.
//!
//! It has no network, sees only [`Sandbox::shared`] and its copy, and can change only the copy.

mod bubblewrap;
mod limits;
mod seatbelt;
mod shared;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::Environment;
use super::output::{OnLine, Output};
use super::process::Launcher;
use crate::locked;
use crate::text::last_words;
pub use limits::Exceeded;
pub use shared::Shared;

const IS_MACOS: bool = cfg!(target_os = "macos");

/// The line break tells a sandbox that started from one that failed. A shell may have left files open for its
/// children. The subshell keeps this script from being replaced, since as process 1 it must outlast the command.
const FIRST_PROCESS: &str = r#"echo >&2; exec 3<&- 4<&- 5<&- 6<&- 7<&- 8<&- 9<&-; (exec "$@"); exit $?"#;

/// What the user's own config adds.
#[derive(Clone, Default)]
pub struct Additions {
    /// Absolute.
    pub readable: Vec<PathBuf>,
    /// `NAME`, to pass it on, or `NAME=VALUE`.
    pub variables: Vec<String>,
    pub memory_mib: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sandbox {
    program: PathBuf,
    /// Without overlays, what is shared takes no writes at all.
    pub has_overlays: bool,
    home: PathBuf,
    pub shared: Vec<Shared>,
    pub variables: BTreeMap<String, String>,
    /// In bytes, for all the processes of one command.
    memory: u64,
}

/// One copy in its sandbox.
#[derive(Clone, Serialize, Deserialize)]
pub struct Place {
    pub sandbox: Sandbox,
    pub copy: PathBuf,
    /// The real repository's root. The copy appears there, so that editable installs load its code.
    pub repository: PathBuf,
    /// From the root to where commands start.
    pub prefix: PathBuf,
    /// The copy's git folder, which lies outside it.
    pub git: PathBuf,
    pub may_write_git: bool,
}

/// A program with its arguments and input.
pub struct Confined<'a> {
    pub words: Vec<&'a str>,
    pub input: &'a str,
    /// None if the caller keeps the time.
    pub time: Option<Duration>,
    pub on_line: OnLine<'a>,
}

/// Why a confined command has no exit code.
#[derive(Debug)]
pub enum SandboxError {
    NotStarted(String),
    Exceeded(Exceeded),
    Killed,
}

impl fmt::Display for SandboxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotStarted(reason) => write!(f, "the sandbox did not start: {reason}"),
            Self::Exceeded(limit) => write!(f, "it was stopped, since {limit}"),
            Self::Killed => f.write_str("it was killed"),
        }
    }
}

impl<'a> Confined<'a> {
    pub fn new(words: impl IntoIterator<Item = &'a str>, input: &'a str) -> Self {
        Self { words: words.into_iter().collect(), input, time: None, on_line: &|_| {} }
    }
}

impl Sandbox {
    /// It has not been tried yet.
    pub fn of_this_machine(environment: &Environment, additions: &Additions) -> Result<Self, String> {
        let program = if IS_MACOS {
            seatbelt::PROGRAM.into()
        } else {
            environment.find_program(bubblewrap::PROGRAM).ok_or(bubblewrap::MISSING)?
        };
        let home = environment.variable("HOME").map(Path::new).filter(|home| home.is_absolute());
        let home = home.filter(|home| home.parent().is_some()).unwrap_or("/home/nobody".as_ref());
        Ok(Self {
            program,
            has_overlays: !IS_MACOS,
            shared: shared::folders(environment, home, &additions.readable),
            variables: shared::variables(environment, &additions.variables),
            home: home.into(),
            memory: additions.memory_mib.map_or_else(limits::usual_memory, |mib| mib.saturating_mul(1 << 20)),
        })
    }

    /// What to do about a sandbox that said this, and did not start.
    pub fn remedy(said: &str) -> &'static str {
        if IS_MACOS { seatbelt::REMEDY } else { bubblewrap::remedy(said) }
    }
}

impl Place {
    /// Where commands find the copy.
    pub fn root_inside(&self) -> &Path {
        if IS_MACOS { &self.copy } else { &self.repository }
    }

    /// Where they find its git folder. On Linux nothing is there outside, so git cannot run on the copy unconfined.
    pub fn git_inside(&self) -> &Path {
        if IS_MACOS { &self.git } else { bubblewrap::GIT_FOLDER.as_ref() }
    }

    /// What is shared from the real repository, by its path from the root.
    pub fn shared_inside(&self) -> impl Iterator<Item = (&Path, &Shared)> {
        self.sandbox
            .shared
            .iter()
            .filter_map(|shared| Some((shared.path.strip_prefix(&self.repository).ok()?, shared)))
    }

    /// Gives the exit code, which for a signal is 128 and its number. Dropping the future stops the command.
    ///
    /// It must not be polled on a blocking thread: bubblewrap ends with the thread that started it.
    pub async fn run(
        &self,
        launcher: &Arc<Launcher>,
        confined: Confined<'_>,
        output: &Output,
    ) -> Result<i32, SandboxError> {
        let not_started = |error: std::io::Error| SandboxError::NotStarted(error.to_string());
        let mut command = Command::new(&self.sandbox.program);
        command.env_clear().envs(&self.sandbox.variables).current_dir("/");
        let _scratch = if IS_MACOS {
            Some(seatbelt::prepare(self, &mut command).map_err(not_started)?)
        } else {
            bubblewrap::prepare(self, &mut command);
            None
        };
        command.args(["/bin/sh", "-c", FIRST_PROCESS, "sh"]).args(&confined.words);

        let mut running = launcher.spawn(command).map_err(not_started)?;
        let watch = limits::watch(running.id(), self.sandbox.memory, confined.time);
        let ended = tokio::select! {
            status = output.follow(running.capture(confined.input, output), confined.on_line) => Ok(status),
            limit = watch => Err(limit),
        };
        running.kill().await;
        let has_started = locked(&output.stderr).remove_first(b'\n');
        let status = ended.map_err(SandboxError::Exceeded)?.map_err(not_started)?;
        if !has_started {
            return Err(SandboxError::NotStarted(last_words(&output.stderr(&launcher.secrets))));
        }
        status.code().ok_or(SandboxError::Killed)
    }
}
