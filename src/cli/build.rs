//! `build`

use std::path::PathBuf;

use super::flags::{CommonFlags, OwnWorkflowFlags};
use super::follow_up::{given, plan_named_by};
use super::{Exit, attempt, open};
use crate::launch::{self, BUILD, Planned};
use crate::settings::plan::WhichPlan;
use crate::settings::selection::select;
use crate::settings::{AnswerSource, RunRequest, WorkflowChoices};
use crate::workflow::TaskKind;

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
    /// Apply the patch to the working tree, if it passed and its files are unchanged
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    workflow: OwnWorkflowFlags,
    #[command(flatten)]
    common: CommonFlags,
}

pub fn main(Args { mut words, plan, file, test, apply, workflow, common }: Args) -> Exit {
    let workspace = open(&common.workspace)?;
    let which = plan_named_by(plan, &mut words, &workspace)?;
    let mut choices = WorkflowChoices { test, ..workflow.into() };
    let host = common.attempt.host(&workspace)?;
    let verbosity = common.attempt.verbosity(&workspace);
    let mut settings = common.settings(&choices.agents)?;
    settings.attempt.apply = apply;
    let task = given(&words, &file, &workspace, &host.cancel)?;

    if let Some(which) = which.or(task.text.is_empty().then_some(WhichPlan::Latest)) {
        let remarks = task.text_for(TaskKind::Optional)?;
        let planned = Planned::open(which, workspace)?;
        return attempt::drive(host, verbosity, |host| planned.build(&remarks, choices, settings, host));
    }
    choices.workflow.get_or_insert(BUILD.into());
    let selection = select(&choices, &workspace)?;
    let mut request =
        RunRequest { workspace: workspace.into(), selection, task, settings, answers: AnswerSource::Agents };
    request.give_time_to_build();
    attempt::drive(host, verbosity, |host| launch::start(request, host))
}
