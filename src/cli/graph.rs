//! `graph`

use super::{Exit, console, open};
use crate::app::explain::graph;
use crate::app::settings::{WorkflowChoices, WorkspaceChoices};
use crate::display::graph::{GraphFormat, draw};

#[derive(clap::Args)]
pub struct Args {
    /// The same as --workflow
    #[arg(value_name = "FILE|NAME", conflicts_with_all = ["workflow", "mode"])]
    name: Option<String>,
    #[arg(long, default_value = "mermaid", ignore_case = true)]
    format: GraphFormat,
    #[command(flatten)]
    flags: WorkflowChoices,
    #[command(flatten)]
    workspace: WorkspaceChoices,
}

pub fn main(mut args: Args) -> Exit {
    args.flags.workflow = args.flags.workflow.or(args.name);
    console::print(&draw(&graph(&args.flags, &open(&args.workspace)?)?, args.format))
}
