//! `prune`

use std::io::IsTerminal;

use super::{Exit, FAILED, console, open, runs};
use crate::display::progress::{error, note};
use crate::platform::paths::shown;
use crate::settings::WorkspaceChoices;
use crate::text::plural;
use crate::upkeep::prune::{Pruned, Pruning};

#[derive(clap::Args)]
pub struct Args {
    /// Remove only runs at least this old
    #[arg(long, value_name = "DAYS", default_value_t = 30)]
    older_than: u32,
    /// Keep this many of the latest runs, however old
    #[arg(long, value_name = "N", default_value_t = 10)]
    keep: usize,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    workspace: WorkspaceChoices,
}

pub fn main(args: Args) -> Exit {
    let pruning = Pruning::find(&open(&args.workspace)?, args.older_than, args.keep)?;
    if pruning.runs.is_empty() && pruning.views.is_empty() {
        return console::print("There is nothing to remove.\n");
    }
    console::print(&console::table(pruning.runs.iter().map(|(_, run)| runs::row(run)), ""))?;
    let what = format!(
        "{} and {}",
        plural(pruning.runs.len(), "run"),
        plural(pruning.views.len(), "left-over view")
    );
    if !args.yes && !is_confirmed(&what)? {
        return console::print("Nothing was removed.\n");
    }
    let Pruned { with_other_files, faults } = pruning.carry_out();
    for folder in with_other_files {
        note(&format!("{} is kept, since it holds files that the run did not write", shown(&folder)));
    }
    for fault in &faults {
        error(fault);
    }
    if faults.is_empty() { console::print(&format!("Removed {what}.\n")) } else { Ok(FAILED) }
}

fn is_confirmed(what: &str) -> Result<bool, String> {
    if !std::io::stdin().is_terminal() {
        return Err(format!("this would remove {what}, and there is nobody to ask; pass --yes"));
    }
    note(&format!("remove {what}? [y/N]"));
    let typed = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    Ok(matches!(typed.trim().to_lowercase().as_str(), "y" | "yes"))
}
