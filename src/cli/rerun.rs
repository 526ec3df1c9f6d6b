//! `rerun`

use std::path::PathBuf;

use super::run::RunFlags;
use super::{Exit, attempt, stdin};
use crate::display::progress::{Verbosity, note};
use crate::launch::{self, RerunSettings, RerunWorkflow};
use crate::platform::Environment;
use crate::settings::locate::{self, Latest};

const TOO_LATE: &str =
    "a task came on stdin only after the rerun had begun with the earlier one; pass `-f -` to wait for it";

#[derive(clap::Args)]
pub struct Args {
    /// A run folder, or its name [default: the latest]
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
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(Args { run, from, offline, allow_stale, flags }: Args) -> Exit {
    let located =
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
    let mut settings = RerunSettings {
        run: flags.settings()?,
        workflow: RerunWorkflow::Chosen(flags.workflow.into()),
        task,
        from,
        offline,
    };
    settings.run.attempt.allow_stale = allow_stale;
    attempt::drive(host, verbosity, |host| launch::rerun(located, settings, host))
}
