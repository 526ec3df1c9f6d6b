//! `revise` and `verify`

use std::path::{Path, PathBuf};

use super::flags::{CommonFlags, OwnWorkflowFlags};
use super::{Exit, attempt, ending, open, stdin};
use crate::diagnostic::refusal::Refusal;
use crate::display::progress::{Verbosity, note};
use crate::launch::{Planned, change_of_the_branch};
use crate::platform::CancelHandle;
use crate::settings::locate::{self, Latest};
use crate::settings::plan::WhichPlan;
use crate::settings::task::Task;
use crate::settings::{WorkflowChoices, Workspace, WorkspaceChoices};
use crate::text::compare::unified;
use crate::workflow::TaskKind;

/// A first word with such an ending is a plan's file, and no part of a wish.
const PLAN_ENDINGS: [&str; 6] = ["md", "markdown", "txt", "rst", "adoc", "json"];

#[derive(clap::Args)]
#[command(
    override_usage = "jev-planner revise [OPTIONS] [FILE|RUN] <WISH>...",
    after_help = "The plan's file is rewritten, and the new plan is printed.",
    mut_arg("output", |arg| arg.help("Write the new plan to this file, and leave the plan's own as it is")),
    mut_arg("agents", |arg| arg.help("Who revises it [default: the plan's author]"))
)]
pub struct ReviseArgs {
    /// What is to change. The plan's file or run may come first
    #[arg(value_name = "WISH")]
    words: Vec<String>,
    /// The plan's file [default: that of this branch's latest plan]
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Read the wish from this file, or with `-` from stdin; repeatable
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,
    #[command(flatten)]
    workflow: OwnWorkflowFlags,
    #[command(flatten)]
    common: CommonFlags,
}

#[derive(clap::Args)]
#[command(
    after_help = "With nothing piped in, the change is this branch with its uncommitted work.\n\
        Exit codes: 0 no step is missing, 3 a step is missing.",
    mut_arg("agents", |arg| arg.help("Who compares them [default: the first agent of the plan's run]"))
)]
pub struct VerifyArgs {
    /// The plan's file, or its run [default: this branch's latest plan]
    #[arg(value_name = "FILE|RUN")]
    named: Option<String>,
    /// The plan's file
    #[arg(long, value_name = "FILE", conflicts_with = "named")]
    plan: Option<PathBuf>,
    /// The branch or commit that the change began from [default: the default branch]
    #[arg(long, value_name = "BASE", conflicts_with = "file")]
    base: Option<String>,
    /// Read the diff from this file, or with `-` from stdin; repeatable
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,
    #[command(flatten)]
    workflow: OwnWorkflowFlags,
    #[command(flatten)]
    common: CommonFlags,
}

pub fn revise(ReviseArgs { mut words, plan, file, workflow, common }: ReviseArgs) -> Exit {
    let workspace = open(&common.workspace)?;
    let which = plan_named_by(plan, &mut words, &workspace)?.unwrap_or(WhichPlan::Latest);
    let choices = WorkflowChoices::from(workflow);
    let host = common.attempt.host(&workspace)?;
    let verbosity = common.attempt.verbosity(&workspace);
    let settings = common.settings(&choices.agents)?;
    let wish = given(&words, &file, &workspace, &host.cancel)?.text_for(TaskKind::Required)?;

    let planned = Planned::open(which, workspace)?;
    let before = planned.plan.text.clone();
    let attempted = attempt::see_through(host, |host| planned.revise(&wish, choices, settings, host))?;
    if let Some(after) = attempted.record.text_result("plan").filter(|_| verbosity > Verbosity::Quiet) {
        note(&changes(&before, after));
    }
    ending::print(attempted, verbosity)
}

pub fn verify(VerifyArgs { named, plan, base, file, workflow, common }: VerifyArgs) -> Exit {
    let workspace = open(&common.workspace)?;
    let which = match (plan, named) {
        (Some(path), _) => WhichPlan::File(path),
        (None, Some(word)) => named_by(&word, &workspace)?,
        (None, None) => WhichPlan::Latest,
    };
    let choices = WorkflowChoices::from(workflow);
    let mut host = common.attempt.host(&workspace)?;
    let verbosity = common.attempt.verbosity(&workspace);
    let settings = common.settings(&choices.agents)?;
    let mut change = given(&[], &file, &workspace, &host.cancel)?.text_for(TaskKind::Diff)?;
    if base.is_some() && !change.is_empty() {
        return Err("--base does not apply to a diff that is piped in".into());
    }

    let planned = Planned::open(which, workspace)?;
    if change.is_empty() && file.is_empty() {
        let own_files = planned.plan.file.iter().map(|plan| plan.file.path().to_owned()).collect();
        change = change_of_the_branch(base.as_deref(), own_files, &planned.workspace, &mut host)?;
    }
    attempt::drive(host, verbosity, |host| planned.verify(&change, choices, settings, host))
}

/// The plan of `--plan`, or else the one that the first word names. That word is then taken out.
pub fn plan_named_by(
    flag: Option<PathBuf>,
    words: &mut Vec<String>,
    workspace: &Workspace,
) -> Result<Option<WhichPlan>, Refusal> {
    Ok(match (flag, words.first()) {
        (Some(path), _) => Some(WhichPlan::File(path)),
        (None, Some(first)) if names_a_plan(first, workspace) => Some(named_by(&words.remove(0), workspace)?),
        (None, _) => None,
    })
}

/// The text that was typed, named or piped in.
pub fn given(
    words: &[String],
    files: &[PathBuf],
    workspace: &Workspace,
    cancel: &CancelHandle,
) -> Result<Task, Refusal> {
    if words.is_empty() && files.is_empty() {
        Ok(stdin::read()?)
    } else {
        stdin::typed_task(words, files, workspace, cancel)
    }
}

fn has_a_plans_ending(word: &str) -> bool {
    Path::new(word)
        .extension()
        .is_some_and(|own| PLAN_ENDINGS.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
}

/// A mistyped file or run must not be paid for as a wish.
fn names_a_plan(word: &str, workspace: &Workspace) -> bool {
    if word.contains(' ') {
        return has_a_plans_ending(word)
            && workspace.typed_file(word.as_ref()).is_ok_and(|file| file.path().is_file());
    }
    let is_a_stamp = word.len() >= 8 && word.chars().all(|c| c.is_ascii_digit() || c == '-');
    has_a_plans_ending(word)
        || is_a_stamp
        || word.contains(".jev-planner/")
        || find_run(word, workspace).is_ok()
}

fn named_by(word: &str, workspace: &Workspace) -> Result<WhichPlan, Refusal> {
    let is_a_file = || workspace.typed_file(word.as_ref()).is_ok_and(|file| file.path().is_file());
    match find_run(word, workspace) {
        Ok(folder) => Ok(WhichPlan::OfRun(folder)),
        Err(_) if has_a_plans_ending(word) || is_a_file() => Ok(WhichPlan::File(word.into())),
        Err(refusal) => Err(refusal),
    }
}

fn find_run(word: &str, workspace: &Workspace) -> Result<PathBuf, Refusal> {
    let folder_of = |choices| {
        locate::run(Some(word.as_ref()), Latest::Real, choices, &workspace.environment).map(|run| run.folder)
    };
    let at_the_root =
        WorkspaceChoices { cwd: Some(workspace.repository.root().into()), ..workspace.choices.clone() };
    folder_of(&workspace.choices).or_else(|refusal| folder_of(&at_the_root).map_err(|_| refusal))
}

fn changes(before: &str, after: &str) -> String {
    if before == after {
        return "the plan is unchanged".into();
    }
    let lines = unified(&format!("{before}\n"), &format!("{after}\n"), 1);
    format!("what changed:\n{}", lines.trim_end())
}
