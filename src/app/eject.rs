//! Copying a built-in workflow for editing.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::sources::{DiskSources, Trust};
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::shown;
use crate::workflow::Program;
use crate::workflow::builtin::{self, PREFIX};
use crate::workflow::sources::Compiler;

pub struct Ejected {
    pub entry: PathBuf,
    pub written: Vec<PathBuf>,
}

pub fn eject(name: &str, to: &Path) -> Result<Ejected, Refusal> {
    let sources = DiskSources::new(None, None, Default::default());
    let entry = sources.entry(&format!("{PREFIX}{}", name.trim_start_matches(PREFIX)), to, Trust::User)?;
    let copies = used_by(&Compiler::new(&sources).compile(&entry)?);

    // A file that is there already and the same is shared with a workflow ejected earlier.
    let (there, new): (Vec<_>, Vec<_>) =
        copies.iter().partition(|path| to.join(path).symlink_metadata().is_ok());
    let differs =
        |path: &&String| std::fs::read_to_string(to.join(path)).ok().as_deref() != builtin::text(path);
    if let Some(path) = there.into_iter().find(differs) {
        let path = shown(&to.join(path));
        return Err(format!(
            "{path} exists and is different, so nothing was written; eject to another folder"
        )
        .into());
    }
    for path in &new {
        let (target, text) = (to.join(path), builtin::text(path).unwrap_or_default());
        let created = std::fs::create_dir_all(target.with_file_name(""))
            .and_then(|()| std::fs::File::create_new(&target));
        let copied = created.and_then(|mut file| file.write_all(text.as_bytes()));
        copied.map_err(|error| format!("cannot write {}: {error}", shown(&target)))?;
    }
    Ok(Ejected {
        entry: to.join(entry.name.trim_start_matches(PREFIX)),
        written: new.iter().map(|path| to.join(path)).collect(),
    })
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
        .flat_map(|path| [".kdl", ".test.yaml", ".test.kdl"].map(|ending| path.replace(".kdl", ending)))
        .filter(|path| builtin::text(path).is_some())
        .collect();
    paths.sort();
    paths.dedup();
    paths
}
