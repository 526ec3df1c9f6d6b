//! `eject`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Exit, console};
use crate::display::progress::note;
use crate::repository::Repository;
use crate::text::{plural, shell_word};
use crate::workflow::Program;
use crate::workflow::builtin::{self, PREFIX};
use crate::workflow::files::{Files, Trust};

#[derive(clap::Args)]
pub struct Args {
    /// A built-in workflow
    name: String,
    /// The folder to copy into
    #[arg(long, value_name = "DIR")]
    to: PathBuf,
}

pub fn main(args: Args) -> Exit {
    let files = Files::on_disk(Arc::new(Repository::open(Path::new("."))?), None);
    let entry = files.entry(
        &format!("{PREFIX}{}", args.name.trim_start_matches(PREFIX)),
        Path::new(""),
        Trust::User,
    )?;
    let copies = used_by(&Program::compile(&entry, &files, &|_| None)?);

    // A file that is there already and the same is shared with a workflow ejected earlier.
    let is_there = |path: &String| args.to.join(path).symlink_metadata().is_ok();
    let differs = |path: &&String| {
        is_there(path) && std::fs::read_to_string(args.to.join(path)).ok().as_deref() != builtin::text(path)
    };
    if let Some(path) = copies.iter().find(differs) {
        return Err(format!(
            "{} exists and is different, so nothing was written; eject to another folder",
            args.to.join(path).display()
        )
        .into());
    }
    let mut written = Vec::new();
    for path in copies.iter().filter(|path| !is_there(path)) {
        let target = args.to.join(path);
        let created = std::fs::create_dir_all(target.with_file_name(""))
            .and_then(|()| std::fs::File::create_new(&target));
        let copied =
            created.and_then(|mut file| file.write_all(builtin::text(path).unwrap_or_default().as_bytes()));
        copied.map_err(|error| format!("cannot write {}: {error}", target.display()))?;
        written.push(format!("{}\n", target.display()));
    }
    let exit = console::print(&written.concat());
    let copy = shell_word(&args.to.join(entry.name.trim_start_matches(PREFIX)).to_string_lossy());
    note(&format!(
        "wrote {}; run it with: jev-planner run --workflow {copy} TASK",
        plural(written.len(), "file")
    ));
    exit
}

/// The entry, what it names by a relative path, and their scenarios. What it names as `builtin:` stays so.
fn used_by(program: &Program) -> Vec<String> {
    let mut used = indexmap::IndexSet::from([&program.files.entry]);
    let mut next = 0;
    while let Some(holder) = used.get_index(next).copied() {
        let links = program.files.links.get(holder).into_iter().flatten();
        used.extend(links.filter(|(written, _)| !written.starts_with(PREFIX)).map(|(_, file)| file));
        next += 1;
    }
    let paths = used.into_iter().map(|name| name.trim_start_matches(PREFIX));
    let mut paths: Vec<_> = paths
        .flat_map(|path| [path.to_owned(), path.replace(".kdl", ".test.yaml")])
        .filter(|path| builtin::text(path).is_some())
        .collect();
    paths.sort();
    paths.dedup();
    paths
}
