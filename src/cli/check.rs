//! `check`

use std::path::PathBuf;

use super::{Exit, REFUSED, console, open};
use crate::authoring::check::{CheckSettings, Checked, check};
use crate::diagnostic::Format;
use crate::diagnostic::refusal::{Refusal, read_source};
use crate::display::progress::note;
use crate::settings::{AgentChoices, WorkspaceChoices};
use crate::text::plural;

#[derive(clap::Args)]
pub struct Args {
    /// Workflow files, folders of them, or built-in names [default: the workflows under the current folder]
    #[arg(value_name = "FILE|DIR|NAME")]
    targets: Vec<String>,
    /// One more of those, named as a run would name it
    #[arg(short, long, visible_alias = "mode", value_name = "X")]
    workflow: Vec<String>,
    #[arg(long, default_value = "human", ignore_case = true)]
    format: Format,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Fail a workflow that could make more agent calls than this, repairs included
    #[arg(long, value_name = "N")]
    max_calls: Option<u64>,
    /// A param, for the workflows that have it; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// A sample task to rehearse, beside the made-up ones
    #[arg(short, long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// A folder of prompts that replace those of the same file name
    #[arg(long, value_name = "DIR")]
    prompts: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Agents")]
    agents: AgentChoices,
    #[command(flatten)]
    workspace: WorkspaceChoices,
}

pub fn main(args: Args) -> Exit {
    let Args {
        mut targets,
        workflow,
        format,
        deny_warnings,
        max_calls,
        set,
        file,
        prompts,
        agents,
        workspace,
    } = args;
    targets.extend(workflow);
    let workspace = open(&workspace)?;
    let read =
        |path: PathBuf| Ok::<_, Refusal>(read_source(&workspace.typed_file(&path)?)?.text.trim().to_owned());
    let task = file.map(read).transpose()?;
    let Checked { files, problems, gaps } =
        check(&CheckSettings { targets, max_calls, set, task, prompts, agents }, &workspace)?;
    console::print_styled(&problems.render(format, ::console::colors_enabled()));
    for gap in &gaps {
        note(gap);
    }
    if format == Format::Human && problems.iter().any(|problem| problem.scenario.is_some()) {
        note("--format scenario prints the answers that lead to a fault, to keep as a test");
    }
    let errors = problems.errors();
    let warnings = problems.warnings();
    note(&format!(
        "{} checked: {}, {}",
        plural(files, "file"),
        plural(errors, "error"),
        plural(warnings, "warning")
    ));
    Ok(if errors > 0 || (deny_warnings && warnings > 0) { REFUSED } else { 0 })
}
