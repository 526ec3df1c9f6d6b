//! Keeping a copy of a file that is about to be replaced.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::platform::Environment;
use crate::platform::paths::private_folder;

/// No `save` can name a hidden folder, so none can replace a copy.
const IN_A_RUN: &str = ".replaced";

pub fn in_run_folder(file: &Path, run_folder: &Path) -> io::Result<PathBuf> {
    copy_into(&run_folder.join(IN_A_RUN), file)
}

/// In the temporary folder, if there is no cache to write in.
pub fn in_the_cache(file: &Path, environment: &Environment) -> io::Result<PathBuf> {
    let cached =
        environment.cache_folder.as_ref().and_then(|cache| copy_into(&cache.join("replaced"), file).ok());
    match cached {
        Some(copy) => Ok(copy),
        None => copy_into(
            &tempfile::Builder::new().prefix("jev-planner-").tempdir()?.keep().join("replaced"),
            file,
        ),
    }
}

/// Under the file's own name, or else with a number before that.
fn copy_into(folder: &Path, file: &Path) -> io::Result<PathBuf> {
    if folder.is_symlink() {
        return Err(io::Error::other("the folder for it is a link"));
    }
    private_folder().recursive(true).create(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut File::open(file)?, &mut draft)?;
    draft.as_file().sync_data()?;
    for number in 1.. {
        let mut name = OsString::from(if number == 1 { String::new() } else { format!("{number}-") });
        name.push(file.file_name().unwrap_or_default());
        let copy = folder.join(name);
        match draft.persist_noclobber(&copy) {
            Ok(_) => return Ok(copy),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => draft = taken.file,
            Err(other) => return Err(other.error),
        }
    }
    unreachable!("some number is free")
}
