//! `graph`

use super::{Exit, console, open};
use crate::authoring::explain::graph;
use crate::display::graph::{GraphFormat, draw};
use crate::settings::{WorkflowChoices, WorkspaceChoices};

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
