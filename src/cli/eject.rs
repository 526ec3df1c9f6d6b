//! `eject`

use std::path::PathBuf;

use super::{Exit, console};
use crate::app::eject::{Ejected, eject};
use crate::display::progress::note;
use crate::text::{plural, shell_word};

#[derive(clap::Args)]
pub struct Args {
    /// A built-in workflow
    name: String,
    /// The folder to copy into
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
}

pub fn main(args: Args) -> Exit {
    let Ejected { entry, written } = eject(&args.name, &args.to)?;
    let exit =
        console::print(&written.iter().map(|path| format!("{}\n", path.display())).collect::<String>());
    let copy = shell_word(&entry.to_string_lossy());
    note(&format!(
        "wrote {}; run it with: jev-planner run --workflow {copy} TASK",
        plural(written.len(), "file")
    ));
    exit
}
