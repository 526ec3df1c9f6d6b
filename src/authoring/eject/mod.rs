//! Copying a built-in workflow for editing, and following the built-in one later.

mod copies;
mod stamp;
mod upgrade;

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::shown;
use crate::workflow::builtin::{self, PREFIX};
use crate::workflow::sources::FrozenSources;
pub use copies::Copies;
pub use stamp::FILE_NAME as STAMP;
use stamp::Stamp;
pub use upgrade::{Merge, Merged, Upgrade};

pub struct Ejected {
    pub entry: PathBuf,
    pub written: Vec<PathBuf>,
}

pub fn eject(name: &str, copies: &Copies) -> Result<Ejected, Refusal> {
    let files = files_of(name)?;
    let mut stamp = Stamp::read(copies)?.unwrap_or_default();
    let mut texts = Vec::new();
    for path in paths_to_copy(&files) {
        let today = builtin::text(&path).unwrap_or_default();
        // A file that is there already may be shared with a workflow ejected earlier.
        if !copies.has(&path) {
            texts.push((path.clone(), today.to_owned()));
        } else if !stamp.has_todays(&path) && copies.read(&path).ok().as_deref() != Some(today) {
            let path = shown(&copies.path(&path));
            return Err(format!(
                "{path} exists and is different, so nothing was written; eject to another folder"
            )
            .into());
        }
        stamp.note(&path);
    }
    let written = texts.iter().map(|(path, _)| copies.path(path)).collect();
    stamp.workflows.insert(short_name(&files));
    texts.push(stamp.as_file());
    copies.write(&texts)?;
    Ok(Ejected { entry: copies.path(files.entry.trim_start_matches(PREFIX)), written })
}

fn files_of(name: &str) -> Result<FrozenSources, Refusal> {
    Ok(builtin::compile(name)?.files)
}

fn short_name(files: &FrozenSources) -> String {
    builtin::short_name(&files.entry).unwrap_or_default()
}

/// The entry, what it names by a relative path, and their tests. What it names as `builtin:` stays so.
fn paths_to_copy(files: &FrozenSources) -> BTreeSet<String> {
    let used = files.reached_from(&files.entry, |reference| !reference.starts_with(PREFIX));
    let paths = used.into_iter().map(|name| name.trim_start_matches(PREFIX));
    paths
        .flat_map(|path| [".kdl", ".test.yaml", ".test.kdl"].map(|ending| path.replace(".kdl", ending)))
        .filter(|path| builtin::text(path).is_some())
        .collect()
}
