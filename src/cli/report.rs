//! `report`

use std::path::PathBuf;

use super::{Exit, console};
use crate::display::progress::warn;
use crate::platform::Environment;
use crate::platform::paths::shown;
use crate::settings::WorkspaceChoices;
use crate::settings::locate::{self, Latest};
use crate::upkeep::runs::write_report;

#[derive(clap::Args)]
pub struct Args {
    /// A run folder, or its name [default: the latest]
    run: Option<PathBuf>,
    #[command(flatten)]
    workspace: WorkspaceChoices,
}

pub fn main(args: Args) -> Exit {
    let located =
        locate::run(args.run.as_deref(), Latest::Real, &args.workspace, &Environment::of_this_process())?;
    let (report, unsaved) = write_report(&located.folder)?;
    if let Some(error) = &unsaved {
        warn(&error.to_string());
    }
    console::print(&format!("{}\n", shown(&report)))
}
