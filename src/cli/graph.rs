//! `graph`

use super::{Exit, console};
use crate::app::settings::selection::{WorkflowFlags, WorkspaceFlags};
use crate::display::graph::{GraphFormat, draw};

#[derive(clap::Args)]
pub struct Args {
    /// The same as --workflow
    #[arg(value_name = "FILE|NAME", conflicts_with_all = ["workflow", "mode"])]
    name: Option<String>,
    #[arg(long, default_value = "mermaid", ignore_case = true)]
    format: GraphFormat,
    #[command(flatten)]
    flags: WorkflowFlags,
    #[command(flatten)]
    place: WorkspaceFlags,
}

pub fn main(mut args: Args) -> Exit {
    args.flags.workflow = args.flags.workflow.or(args.name);
    console::print(&draw(&args.flags.select(&args.place.open()?)?.program.root, args.format))
}
