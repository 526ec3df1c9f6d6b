//! `revise` and `verify`

use std::path::{Path, PathBuf};

use super::run::RunFlags;
use super::{Exit, attempt, ending, stdin};
use crate::diagnostic::refusal::Refusal;
use crate::display::progress::{Verbosity, note};
use crate::launch::{Host, Planned};
use crate::platform::Environment;
use crate::settings::locate::{self, Latest, Located};
use crate::settings::task::Task;
use crate::text::compare::unified;
use crate::workflow::TaskKind;

#[derive(clap::Args)]
#[command(override_usage = "jev-planner revise [OPTIONS] [RUN] <WISH>...")]
pub struct ReviseArgs {
    /// What is to change. A run may come first [default: the latest with a plan]
    #[arg(value_name = "WISH")]
    words: Vec<String>,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(clap::Args)]
pub struct VerifyArgs {
    /// A run folder, or its name [default: the latest with a plan]
    run: Option<PathBuf>,
    #[command(flatten)]
    flags: RunFlags,
}

/// The run, a host, and the text that was typed, named or piped in.
fn prepare(run: Option<&Path>, words: &[String], flags: &RunFlags) -> Result<(Located, Host, Task), Refusal> {
    if flags.workflow.mode.is_some() {
        return Err("--mode does not apply to a finished plan; `rerun --mode` plans it again".into());
    }
    let located =
        locate::run(run, Latest::Planned, &flags.common.workspace, &Environment::of_this_process())?;
    let host = flags.common.attempt.host(&located.workspace)?;
    let text = if words.is_empty() && flags.file.is_empty() {
        stdin::read()?
    } else {
        flags.task(words, &located.workspace, &host.cancel)?
    };
    Ok((located, host, text))
}

/// A mistyped run must not be paid for as a wish.
fn is_meant_as_a_run(word: &str, flags: &RunFlags) -> bool {
    let is_stamp = word.len() >= 8 && word.chars().all(|c| c.is_ascii_digit() || c == '-');
    let is_found = || {
        locate::run(
            Some(word.as_ref()),
            Latest::Real,
            &flags.common.workspace,
            &Environment::of_this_process(),
        )
        .is_ok()
    };
    !word.contains(' ') && (is_stamp || word.contains(".jev-planner/") || is_found())
}

pub fn revise(ReviseArgs { mut words, flags }: ReviseArgs) -> Exit {
    let names_a_run = words.first().is_some_and(|word| is_meant_as_a_run(word, &flags));
    let run = names_a_run.then(|| PathBuf::from(words.remove(0)));
    let (located, host, wish) = prepare(run.as_deref(), &words, &flags)?;
    let wish = wish.text_for(TaskKind::Required)?;
    let verbosity = flags.common.attempt.verbosity(&located.workspace);
    let settings = flags.settings()?;
    let planned = Planned::open(located)?;
    let before = planned.plan.clone();
    let attempted = attempt::see_through(host, |host| planned.revise(&wish, flags.workflow, settings, host))?;
    if let Some(after) = attempted.record.text_result("plan").filter(|_| verbosity > Verbosity::Quiet) {
        note(&changes(&before, after));
    }
    ending::print(attempted, verbosity)
}

fn changes(before: &str, after: &str) -> String {
    if before == after {
        return "the plan is unchanged".into();
    }
    let lines = unified(&format!("{before}\n"), &format!("{after}\n"), 1);
    format!("what changed:\n{}", lines.trim_end())
}

pub fn verify(VerifyArgs { run, flags }: VerifyArgs) -> Exit {
    let (located, host, change) = prepare(run.as_deref(), &[], &flags)?;
    let change = change.text_for(TaskKind::Diff)?;
    let verbosity = flags.common.attempt.verbosity(&located.workspace);
    let settings = flags.settings()?;
    let planned = Planned::open(located)?;
    attempt::drive(host, verbosity, |host| planned.verify(&change, flags.workflow, settings, host))
}
