//! Copying a built-in workflow for editing, and following the built-in one later.

mod stamp;
mod upgrade;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::sources::LARGEST_FILE;
use crate::diagnostic::refusal::Refusal;
use crate::platform::Environment;
use crate::platform::paths::shown;
use crate::repository::Readable;
use crate::workflow::builtin::{self, PREFIX};
use crate::workflow::sources::Frozen;
pub use stamp::FILE_NAME as STAMP;
use stamp::Stamp;
pub use upgrade::{Merge, Upgrade};

pub struct Ejected {
    pub entry: PathBuf,
    pub written: Vec<PathBuf>,
}

pub fn eject(name: &str, to: &Path) -> Result<Ejected, Refusal> {
    let (files, mut stamp) = (files_of(name)?, Stamp::read(to)?.unwrap_or_default());
    let copies = copies(&files);

    // A file that is there already may be shared with a workflow ejected earlier.
    let (there, new): (Vec<_>, Vec<_>) = copies.iter().partition(|path| exists(&to.join(path)));
    let differs =
        |path: &&String| read_file(&to.join(path), LARGEST_FILE).ok().as_deref() != builtin::text(path);
    if let Some(path) = there.into_iter().filter(|path| !stamp.has_todays(path)).find(differs) {
        let path = shown(&to.join(path));
        return Err(format!(
            "{path} exists and is different, so nothing was written; eject to another folder"
        )
        .into());
    }
    for path in &new {
        create(&to.join(path), builtin::text(path).unwrap_or_default())?;
    }
    stamp.workflows.insert(short_name(&files));
    copies.iter().for_each(|path| stamp.note(path));
    stamp.write(to)?;
    Ok(Ejected {
        entry: to.join(files.entry.trim_start_matches(PREFIX)),
        written: new.iter().map(|path| to.join(path)).collect(),
    })
}

fn files_of(name: &str) -> Result<Frozen, Refusal> {
    Ok(builtin::compile(name)?.files)
}

fn short_name(files: &Frozen) -> String {
    builtin::short_name(&files.entry).unwrap_or_default()
}

/// The entry, what it names by a relative path, and their tests. What it names as `builtin:` stays so.
fn copies(files: &Frozen) -> BTreeSet<String> {
    let used = files.reached_from(&files.entry, |reference| !reference.starts_with(PREFIX));
    let paths = used.into_iter().map(|name| name.trim_start_matches(PREFIX));
    paths
        .flat_map(|path| [".kdl", ".test.yaml", ".test.kdl"].map(|ending| path.replace(".kdl", ending)))
        .filter(|path| builtin::text(path).is_some())
        .collect()
}

fn read_file(path: &Path, limit: usize) -> std::io::Result<String> {
    let file = Readable::typed(path, &Environment::of_this_process());
    file.map_err(|why| std::io::Error::other(why.to_string()))?.text(limit)
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn create(target: &Path, text: &str) -> Result<(), String> {
    let created =
        std::fs::create_dir_all(target.with_file_name("")).and_then(|()| std::fs::File::create_new(target));
    let copied = created.and_then(|mut file| file.write_all(text.as_bytes()));
    copied.map_err(|error| format!("cannot write {}: {error}", shown(target)))
}

/// Renames a new file over the old one, so that no link is followed and no half is left.
fn replace(target: &Path, text: &str) -> Result<(), String> {
    let new = target.with_file_name(format!(".{}", uuid::Uuid::new_v4()));
    create(&new, text)?;
    let kept = target.metadata().map_or(Ok(()), |old| std::fs::set_permissions(&new, old.permissions()));
    kept.and_then(|()| std::fs::rename(new, target))
        .map_err(|error| format!("cannot write {}: {error}", shown(target)))
}
