//! `run`, and the flags of any new run.

use std::path::{Path, PathBuf};

use super::flags::CommonFlags;
use super::{Exit, attempt, block_on, ending, misspelt, open, stdin};
use crate::authoring::scenario::{self, Staged};
use crate::diagnostic::refusal::Refusal;
use crate::display::progress::{Verbosity, note};
use crate::launch;
use crate::platform::{CancelHandle, Environment};
use crate::settings::selection::select;
use crate::settings::task::{self, Task};
use crate::settings::{AnswerSource, RunRequest, RunSettings, WorkflowChoices, Workspace, switch};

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
    /// Read the task from this file, or with `-` from stdin; repeatable, and joined to any words
    #[arg(short, long, value_name = "FILE")]
    pub file: Vec<PathBuf>,
    /// Accept a task that looks like a placeholder
    #[arg(long, overrides_with = "no_allow_any_task")]
    allow_any_task: bool,
    #[arg(long, hide = true)]
    no_allow_any_task: bool,
    #[command(flatten)]
    pub workflow: WorkflowChoices,
    #[command(flatten)]
    pub common: CommonFlags,
}

/// `insists` on the task, even if that is one word.
pub fn main(Args { task: words, scenario, flags }: Args, insists: bool) -> Exit {
    if let Some(path) = &scenario {
        return scripted_run(path, &words, &flags);
    }
    let workspace = open(&flags.common.workspace)?;
    let allows_any = flags.settings()?.allow_any_task.or(workspace.layer.config.allow_any_task) == Some(true);
    if !insists && !allows_any && flags.file.is_empty() {
        misspelt::check_bare_words(&words)?;
    }
    let selection = select(&flags.workflow, &workspace)?;
    let host = flags.common.attempt.host(&workspace)?;
    let verbosity = flags.common.attempt.verbosity(&workspace);
    let task = flags.task(&words, &workspace, &host.cancel)?;
    let request = RunRequest {
        workspace: workspace.into(),
        selection,
        task,
        settings: flags.settings()?,
        answers: AnswerSource::Agents,
    };
    attempt::drive(host, verbosity, |host| launch::start(request, host))
}

fn scripted_run(path: &Path, words: &[String], flags: &RunFlags) -> Exit {
    let Staged { workspace, selection, scenario } = scenario::stage(
        path,
        flags.workflow.clone(),
        &flags.common.workspace,
        &Environment::of_this_process(),
    )?;
    let host = flags.common.attempt.host(&workspace)?;
    let verbosity = flags.common.attempt.verbosity(&workspace);
    let task = match (&scenario.task, words.is_empty() && flags.file.is_empty()) {
        (Some(task), true) => Task::new(task),
        _ => flags.task(words, &workspace, &host.cancel)?,
    };
    if verbosity > Verbosity::Quiet {
        note(&format!(
            "scripted run: every answer, verdict and time comes from {}, and nobody is called",
            path.display()
        ));
    }
    let answers = AnswerSource::Scenario(scenario.into());
    let request =
        RunRequest { workspace: workspace.into(), selection, task, settings: flags.settings()?, answers };
    ending::print(block_on(launch::start(request, host))?, verbosity)
}

impl RunFlags {
    pub fn task(
        &self,
        words: &[String],
        workspace: &Workspace,
        cancel: &CancelHandle,
    ) -> Result<Task, Refusal> {
        if words.is_empty() && self.file.is_empty() {
            return task::untyped(&stdin::read, workspace);
        }
        stdin::typed_task(words, &self.file, workspace, cancel)
    }

    pub fn settings(&self) -> Result<RunSettings, String> {
        let allow_any_task = switch(self.allow_any_task, self.no_allow_any_task);
        Ok(RunSettings { allow_any_task, ..self.common.settings(&self.workflow.agents)? })
    }
}
