//! `rerun`

use std::path::{Path, PathBuf};

use super::run::RunFlags;
use super::{Exit, attempt, stdin};
use crate::display::progress::{Verbosity, note};
use crate::launch::{self, RerunSettings, RerunWorkflow};
use crate::platform::Environment;
use crate::record::RunRecord;
use crate::settings::WorkflowChoices;
use crate::settings::locate::{self, Latest};
use crate::settings::plan::builds_on_a_plan;
use crate::settings::task::Task;
use crate::template::diff;

const TOO_LATE: &str =
    "a task came on stdin only after the rerun had begun with the earlier one; pass `-f -` to wait for it";

#[derive(clap::Args)]
pub struct Args {
    /// A run folder, or its name [default: this branch's latest planning run]
    run: Option<PathBuf>,
    /// Repeat this stage even if its requests are unchanged; repeatable
    #[arg(long, value_name = "STAGE")]
    from: Vec<String>,
    /// Stop at the first call that would have to be paid for
    #[arg(long)]
    offline: bool,
    /// Reuse answers even if files that they were made on have changed
    #[arg(long)]
    allow_stale: bool,
    /// Apply a build's patch to the working tree, if it passed and its files are unchanged
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(Args { run, from, offline, allow_stale, apply, flags }: Args) -> Exit {
    let mut located =
        locate::run(run.as_deref(), Latest::Paid, &flags.common.workspace, &Environment::of_this_process())?;
    let host = flags.common.attempt.host(&located.workspace)?;
    let verbosity = flags.common.attempt.verbosity(&located.workspace);
    let task = match flags.file.is_empty() {
        false => Some(flags.task(&[], &located.workspace, &host.cancel)?),
        true if stdin::has_data(&host.cancel, TOO_LATE) => {
            Some(stdin::read()?).filter(|task| !task.text.is_empty())
        }
        true => None,
    };
    if task.is_some() && flags.file.is_empty() && verbosity > Verbosity::Quiet {
        note("the task on stdin takes the place of the earlier run's");
    }
    if run.is_none() {
        located.prefer(Latest::Paid, &|record| is_meant(record, task.as_ref(), &flags.workflow))?;
    }
    let mut settings = RerunSettings {
        run: flags.settings()?,
        workflow: RerunWorkflow::Chosen(flags.workflow.into()),
        task,
        from,
        offline,
    };
    settings.run.attempt.allow_stale = allow_stale;
    settings.run.attempt.apply = apply;
    attempt::drive(host, verbosity, |host| launch::rerun(located, settings, host))
}

/// A planning run is meant, unless the new task or the flags are a review's.
fn is_meant(record: &RunRecord, task: Option<&Task>, choices: &WorkflowChoices) -> bool {
    let is_a_review = diff::is_in(&record.header.task);
    if let Some(task) = task {
        return is_a_review == diff::is_in(&task.text) && !builds_on_a_plan(&record.header);
    }
    let has_param =
        |typed: &String| record.params.contains_key(typed.split('=').next().unwrap_or(typed).trim());
    let is_named = choices.workflow.as_ref().is_some_and(|name| {
        Path::new(name).file_stem() == Path::new(&record.header.options.workflow_file).file_stem()
    });
    let is_asked_for = is_named || (!choices.set.is_empty() && choices.set.iter().all(has_param));
    is_asked_for || (!is_a_review && !builds_on_a_plan(&record.header))
}
