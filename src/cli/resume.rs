//! `resume`

use std::path::PathBuf;

use super::Exit;
use super::attempt::{self, AttemptFlags};
use crate::launch;
use crate::platform::Environment;
use crate::settings::locate::{self, Latest};
use crate::settings::{AttemptSettings, WorkspaceChoices};

#[derive(clap::Args)]
pub struct Args {
    /// A run folder, or its name [default: the latest]
    run: Option<PathBuf>,
    /// Run a program again that was interrupted or failed, and may have done part of its work
    #[arg(long)]
    repeat_exec: bool,
    /// Go on even if the run's copy of the repository is gone and the files have changed
    #[arg(long)]
    allow_stale: bool,
    /// Apply a build's patch to the working tree, if it passed and its files are unchanged
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    attempt: AttemptFlags,
    #[command(flatten)]
    workspace: WorkspaceChoices,
}

pub fn main(Args { run, repeat_exec, allow_stale, apply, attempt, workspace }: Args) -> Exit {
    let located = locate::run(run.as_deref(), Latest::Real, &workspace, &Environment::of_this_process())?;
    let host = attempt.host(&located.workspace)?;
    let verbosity = attempt.verbosity(&located.workspace);
    let settings = AttemptSettings { repeat_exec, allow_stale, apply, ..attempt.settings()? };
    attempt::drive(host, verbosity, |host| launch::resume(located, settings, host))
}
