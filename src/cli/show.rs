//! `show`

use std::path::PathBuf;

use super::{Exit, console};
use crate::display::progress::note;
use crate::launch::printed;
use crate::platform::Environment;
use crate::settings::WorkspaceChoices;
use crate::settings::locate::{self, Latest};
use crate::upkeep::runs;

#[derive(clap::Args)]
pub struct Args {
    /// A run folder, or its name [default: this branch's latest that finished]
    run: Option<PathBuf>,
    /// Give the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    workspace: WorkspaceChoices,
}

pub fn main(Args { run, json, workspace }: Args) -> Exit {
    let located = locate::run(run.as_deref(), Latest::Finished, &workspace, &Environment::of_this_process())?;
    let result = runs::result(&located.folder)?;
    if result.scripted {
        note("this run was scripted");
    }
    console::print(&printed(&result, json))
}
