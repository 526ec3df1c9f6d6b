//! `eject`

use std::path::{Path, PathBuf};

use super::{Exit, FAILED, console};
use crate::authoring::eject::{Copies, Ejected, Merge, Merged, STAMP, Upgrade, eject};
use crate::display::progress::{error, note};
use crate::platform::Environment;
use crate::text::{plural, shell_word};

#[derive(clap::Args)]
pub struct Args {
    /// A built-in workflow
    #[arg(required_unless_present_any = ["diff", "update"])]
    name: Option<String>,
    /// The folder to copy into
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
    /// Show what the built-in files have changed since they were ejected into DIR
    #[arg(long, conflicts_with = "update")]
    diff: bool,
    /// Merge those changes into all the copies in DIR
    #[arg(long)]
    update: bool,
}

const UP_TO_DATE: &str = "the built-in files have not changed";

pub fn main(Args { name, to, diff, update }: Args) -> Exit {
    let copies = Copies::at(&to, &Environment::of_this_process());
    match name.as_deref() {
        Some(name) if !diff && !update => copy(name, &copies),
        name if diff => show_changes(&Upgrade::of(copies, name)?, &to),
        name => merge(Upgrade::of(copies, name)?),
    }
}

fn copy(name: &str, copies: &Copies) -> Exit {
    let Ejected { entry, written } = eject(name, copies)?;
    let exit =
        console::print(&written.iter().map(|path| format!("{}\n", path.display())).collect::<String>());
    let copy = shell_word(&entry.to_string_lossy());
    note(&format!(
        "wrote {}; run it with: jev-planner run --workflow {copy} TASK",
        plural(written.len(), "file")
    ));
    exit
}

fn show_changes(upgrade: &Upgrade, folder: &Path) -> Exit {
    let diffs = upgrade.diffs();
    let exit = console::print(&diffs.concat());
    let files = plural(diffs.len(), "file");
    let folder = shell_word(&folder.to_string_lossy());
    note(&match diffs.len() {
        0 => UP_TO_DATE.into(),
        _ if upgrade.is_stamped => {
            format!("{files} changed; to merge that: jev-planner eject --update --to {folder}")
        }
        _ => format!(
            "{folder} has no record of what was ejected, so this diff of {files} also reverses your own edits"
        ),
    });
    exit
}

fn merge(upgrade: Upgrade) -> Exit {
    let Merged { files: merges, kept } = upgrade.merge()?;
    for kept in kept {
        note(&kept.to_string());
    }
    let row = |(path, merge): &(PathBuf, Merge)| {
        let word = match merge {
            Merge::Added => "added",
            Merge::Clean => "merged",
            Merge::Conflict => "conflict",
            Merge::Retired => "no longer used",
            Merge::LeftOut => "still removed",
        };
        vec![word.into(), path.display().to_string()]
    };
    let exit = console::print(&console::table(merges.iter().map(row), ""));
    let conflicts = merges.iter().filter(|(_, merge)| matches!(merge, Merge::Conflict)).count();
    if conflicts > 0 {
        error(&format!(
            "{} must be mended by hand, at each `<<<<<<<`; to undo the update, restore {STAMP} too",
            plural(conflicts, "file")
        ));
        return Ok(FAILED);
    }
    note(if merges.is_empty() {
        UP_TO_DATE
    } else {
        "done; `jev-planner check` and `test` will try the result"
    });
    exit
}
