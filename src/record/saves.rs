//! The files that a run saves beside its journal.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;

use super::RunRecord;
use crate::engine::{LARGEST_RUN, Note, RUN_TOO_LARGE};
use crate::repository::{JOURNAL_NAME, keep};
use crate::text::Text;

#[derive(Debug)]
pub struct SaveError {
    pub path: String,
    pub error: io::Error,
}

impl std::fmt::Display for SaveError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "cannot save {}: {}", crate::text::one_line(&self.path, 200), self.error)
    }
}

/// The last text that was saved under each path.
pub fn saves_of(record: &RunRecord) -> IndexMap<String, Text> {
    let saved = |note: &Note| {
        if let Note::Saved { path, text } = note { Some((path.clone(), text.clone())) } else { None }
    };
    record.notes().filter_map(saved).collect()
}

/// Writes a run's saved files again.
pub fn restore_saves(folder: &Path, record: &RunRecord) -> Result<(), SaveError> {
    let mut room = LARGEST_RUN;
    let mut first_error = None;
    for (path, text) in saves_of(record) {
        let too_large = || SaveError { path: path.clone(), error: io::Error::other(RUN_TOO_LARGE) };
        room = room.checked_sub(text.len()).ok_or_else(too_large)?;
        first_error = first_error.or(save_over_others(folder, &path, &text).err());
    }
    first_error.map_or(Ok(()), Err)
}

/// Whether a file lies there that is not this saved text. A kill or a full disk may have cut that short.
pub(super) fn holds_other_text(file: &Path, text: &str) -> io::Result<bool> {
    let Some(found) = file.symlink_metadata().ok().filter(|found| found.is_file()) else { return Ok(false) };
    let ours = format!("{}\n", crate::text::printable(text));
    Ok(found.len() > ours.len() as u64 || !ours.as_bytes().starts_with(&fs::read(file)?))
}

/// For a path that this process has not written yet. Any other text there may be someone's own, and is kept first.
pub(super) fn save_over_others(folder: &Path, path: &str, text: &str) -> Result<(), SaveError> {
    let keep = || {
        let file = place(folder, path)?;
        if holds_other_text(&file, text)? { keep::in_run_folder(&file, folder).map(drop) } else { Ok(()) }
    };
    keep().map_err(|error| SaveError { path: path.into(), error })?;
    save_text(folder, path, text)
}

pub(super) fn save_text(folder: &Path, path: &str, text: &str) -> Result<(), SaveError> {
    save(folder, path, &format!("{text}\n"))
}

/// Where `name` or `round/name` lies. The path and the folder may have come with a clone, so nothing leads out of it.
pub(super) fn place(folder: &Path, path: &str) -> io::Result<PathBuf> {
    let is_plain = |part: &Component| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
    let parts: Vec<_> = Path::new(path).components().collect();
    if !(1..=2).contains(&parts.len())
        || !parts.iter().all(is_plain)
        || path.eq_ignore_ascii_case(JOURNAL_NAME)
    {
        return Err(io::Error::other("a saved file cannot have that name"));
    }
    if matches!(parts[..], [round, _] if folder.join(round).is_symlink()) {
        return Err(io::Error::other("its folder is a link"));
    }
    Ok(folder.join(path))
}

pub fn save(folder: &Path, path: &str, text: &str) -> Result<(), SaveError> {
    let write = || {
        let file = place(folder, path)?;
        fs::create_dir_all(file.with_file_name(""))?;
        create_anew(&file)?.write_all(crate::text::printable(text).as_bytes())
    };
    write().map_err(|error| SaveError { path: path.into(), error })
}

pub(super) fn create_anew(path: &Path) -> io::Result<File> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => File::create_new(path),
    }
}
