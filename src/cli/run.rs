//! `run`, and the flags of any new run.

use std::path::{Path, PathBuf};

use super::attempt::{self, AttemptFlags};
use super::{Exit, handover, open, stdin};
use crate::app::scenario::{self, Staged};
use crate::app::settings::selection::select;
use crate::app::settings::task::{self, Task};
use crate::app::settings::{RunSettings, WorkflowChoices, WorkspaceChoices, switch};
use crate::app::{self, NewRun};
use crate::display::progress::{Verbosity, note};
use crate::platform::Environment;

#[derive(clap::Args)]
#[group(id = "run")]
pub struct Args {
    /// The task; or use --file, the config or stdin
    #[arg(value_name = "TASK")]
    pub task: Vec<String>,
    /// Take answers, verdicts and delays from this YAML script, and call nobody
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(Clone, clap::Args)]
pub struct RunFlags {
    /// Read the task from this file
    #[arg(short, long, value_name = "FILE")]
    pub file: Option<PathBuf>,
    /// Accept a task that looks like a placeholder
    #[arg(long, overrides_with = "no_allow_any_task")]
    allow_any_task: bool,
    #[arg(long, hide = true)]
    no_allow_any_task: bool,
    #[command(flatten)]
    pub workflow: WorkflowChoices,
    /// The TypeSafe model [default: jev-latest]
    #[arg(long, value_name = "MODEL", help_heading = "Agents")]
    judge_model: Option<String>,
    /// Start every call afresh, and keep no conversation (--resume undoes a config's choice)
    #[arg(long, help_heading = "Agents")]
    no_resume: bool,
    #[arg(long, hide = true, overrides_with = "no_resume")]
    resume: bool,
    #[command(flatten)]
    pub attempt: AttemptFlags,
    /// Keep the run in this new or empty folder, relative to --cwd
    #[arg(long, value_name = "DIR", help_heading = "Output", conflicts_with = "no_rounds")]
    rounds_dir: Option<PathBuf>,
    /// Keep no run folder (--rounds undoes a config's choice)
    #[arg(long, help_heading = "Output")]
    no_rounds: bool,
    #[arg(long, hide = true, overrides_with = "no_rounds")]
    rounds: bool,
    #[command(flatten)]
    pub workspace: WorkspaceChoices,
}

pub fn main(Args { task: words, scenario, flags }: Args) -> Exit {
    if let Some(path) = &scenario {
        return scripted_run(path, &words, &flags);
    }
    let workspace = open(&flags.workspace)?;
    let selection = select(&flags.workflow, &workspace)?;
    let (host, verbosity) = (flags.attempt.host(&workspace)?, flags.attempt.verbosity(&workspace));
    let task = task::find(&words, flags.file.as_deref(), &stdin::read, &workspace)?;
    let new = NewRun { workspace: workspace.into(), selection, task, settings: flags.settings()? };
    attempt::drive(host, verbosity, |host| app::start(new, host))
}

fn scripted_run(path: &Path, words: &[String], flags: &RunFlags) -> Exit {
    let Staged { workspace, selection, scenario } =
        scenario::stage(path, flags.workflow.clone(), &flags.workspace, &Environment::of_this_process())?;
    let task = match (&scenario.task, words.is_empty() && flags.file.is_none()) {
        (Some(task), true) => Task::new(task),
        _ => task::find(words, flags.file.as_deref(), &stdin::read, &workspace)?,
    };
    let (host, verbosity) = (flags.attempt.host(&workspace)?, flags.attempt.verbosity(&workspace));
    if verbosity > Verbosity::Quiet {
        note(&format!(
            "scripted run: every answer, verdict and time comes from {}, and nobody is called",
            path.display()
        ));
    }
    let new = NewRun { workspace: workspace.into(), selection, task, settings: flags.settings()? };
    handover::print(app::start_scripted(new, &scenario, host)?, verbosity)
}

impl RunFlags {
    pub fn settings(&self) -> Result<RunSettings, String> {
        Ok(RunSettings {
            attempt: self.attempt.settings()?,
            allow_any_task: switch(self.allow_any_task, self.no_allow_any_task),
            judge_model: self.judge_model.clone(),
            conversations: switch(self.resume, self.no_resume),
            rounds_dir: self.rounds_dir.clone(),
            rounds: switch(self.rounds, self.no_rounds),
            has_own_agents: !self.workflow.agents.agents.is_empty(),
        })
    }
}
