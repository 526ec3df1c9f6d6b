//! `build`

use std::path::{Path, PathBuf};

use super::flags::{CommonFlags, OwnWorkflowFlags};
use super::follow_up::{given, plan_named_by};
use super::{Exit, attempt, open};
use crate::diagnostic::refusal::{Refusal, cannot_read};
use crate::launch::{self, BUILD, Planned};
use crate::settings::plan::WhichPlan;
use crate::settings::selection::select;
use crate::settings::{AnswerSource, RunRequest, WorkflowChoices, Workspace};
use crate::template::diff;
use crate::text::{LARGEST_TEXT, is_git_patch};
use crate::workflow::TaskKind;

/// The param of the patch that builders go on from.
const START: &str = "start";
const NO_TRIAL: &str = "--on trial takes a plan of `--mode tried` whose trial made a patch; after a `revise`, \
    name the file final/trial.patch in that run's folder";

#[derive(clap::Args)]
#[command(
    override_usage = "jev-planner build [OPTIONS] [FILE|RUN] [TASK]...",
    after_help = "Each agent works in a sandboxed copy. The best patch is printed, and only --apply changes your files.\n\
        Exit codes: 0 it passed, 3 none passed, 4 it passed only by its own changes to tests, or there is no test command.",
    mut_arg("agents", |arg| arg.help("Who builds [default: the config's agents, or else the plan's]")),
    mut_arg("timeout", |arg| arg.help("Seconds allowed for each agent call [default: 1800]"))
)]
pub struct Args {
    /// A plan's file or run, a task in words, or both [default: this branch's latest plan]
    #[arg(value_name = "TASK")]
    words: Vec<String>,
    /// The plan's file
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Read the task from this file, or with `-` from stdin; repeatable
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// The shell command that runs the tests [default: the config's `test`]
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    /// A patch for the builders to go on from: a file, or `trial` for the one of a plan that was tried
    #[arg(long, value_name = "FILE|trial")]
    on: Option<PathBuf>,
    /// Apply the patch to the working tree, if it passed and its files are unchanged
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    workflow: OwnWorkflowFlags,
    #[command(flatten)]
    common: CommonFlags,
}

pub fn main(Args { mut words, plan, file, test, on, apply, workflow, common }: Args) -> Exit {
    let workspace = open(&common.workspace)?;
    let which = plan_named_by(plan, &mut words, &workspace)?;
    let mut choices = WorkflowChoices { test, ..workflow.into() };
    let host = common.attempt.host(&workspace)?;
    let verbosity = common.attempt.verbosity(&workspace);
    let mut settings = common.settings(&choices.agents)?;
    settings.attempt.apply = apply;
    let task = given(&words, &file, &workspace, &host.cancel)?;
    let wants_the_trial = on.as_ref().is_some_and(|on| on.as_os_str() == "trial");
    if let Some(path) = on.filter(|_| !wants_the_trial) {
        choices.params.insert(START.into(), patch_in(&path, &workspace)?);
    }

    if let Some(which) = which.or(task.text.is_empty().then_some(WhichPlan::Latest)) {
        let remarks = task.text_for(TaskKind::Optional)?;
        let planned = Planned::open(which, workspace)?;
        if wants_the_trial {
            choices.params.insert(START.into(), planned.plan.trial_patch().ok_or(NO_TRIAL)?.into());
        }
        return attempt::drive(host, verbosity, |host| planned.build(&remarks, choices, settings, host));
    }
    if wants_the_trial {
        return Err(NO_TRIAL.into());
    }
    choices.workflow.get_or_insert(BUILD.into());
    let selection = select(&choices, &workspace)?;
    let mut request =
        RunRequest { workspace: workspace.into(), selection, task, settings, answers: AnswerSource::Agents };
    request.give_time_to_build();
    attempt::drive(host, verbosity, |host| launch::start(request, host))
}

fn patch_in(path: &Path, workspace: &Workspace) -> Result<String, Refusal> {
    let file = workspace.typed_file(path)?;
    let text = file.text(LARGEST_TEXT).map_err(|why| cannot_read(path, why))?;
    if text.trim().is_empty() || !diff::is_a_patch(&text) {
        return Err(format!("{} is no patch; --on takes what `git diff` prints", path.display()).into());
    }
    // Git ends its own lines in LF, so a CRLF after such a line is the changed file's, and must stay.
    let exact = file.start(LARGEST_TEXT).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let is_as_git_wrote_it = |exact: &String| {
        is_git_patch(exact) && !exact.split('\n').next().is_some_and(|line| line.ends_with('\r'))
    };
    Ok(exact.filter(is_as_git_wrote_it).unwrap_or(text))
}
