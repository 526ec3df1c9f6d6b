//! The one door out. Outside a run's folder, code above this layer writes a file only as a [`Writable`].

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ledger::Ledger;
use super::names::{RUNS_FOLDER, is_hidden};
use super::standing::Access;
use super::{PathError, Repository, Standing, Tree, git, keep};
use crate::platform::Environment;
use crate::platform::paths::{is_stream, resolve, shown};
use crate::text::{LARGEST_TEXT, encode_like, sha256};

const DOCUMENTS: [&str; 8] = ["md", "markdown", "txt", "rst", "adoc", "html", "json", "sarif"];
const LONGEST_NAME: usize = 255;

/// A path at which whoever named it may have us write.
#[derive(Clone)]
pub struct Writable {
    real: PathBuf,
    /// The tree that it lies in.
    tree: Option<Tree>,
    environment: Arc<Environment>,
}

/// A copy of a text that was about to be replaced.
pub struct Kept {
    pub original: PathBuf,
    pub copy: PathBuf,
}

/// What git has of a file.
#[derive(PartialEq)]
enum InGit {
    Nothing,
    ThisText,
    AnotherText,
}

impl std::fmt::Display for Kept {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} had text that git lacks, which is kept as {}", shown(&self.original), shown(&self.copy))
    }
}

impl Repository {
    /// A relative path starts where agents do.
    pub fn writable(&self, named_by: &Standing, path: &Path) -> Result<Writable, PathError> {
        let real = self.route(named_by, path, Access::Write)?.real;
        let tree = self.tree_around(real.parent().unwrap_or(&real));
        Ok(Writable { real, tree, environment: self.environment.clone() })
    }

    /// Where a result goes. A file of the repository may name only a document, and none that someone works on.
    pub fn output(&self, named_by: &Standing, path: &Path) -> Result<Writable, PathError> {
        let file = self.writable(named_by, path)?;
        if !named_by.is_the_users() {
            file.check_holds_no_work()?;
        }
        Ok(file)
    }

    /// Whether a journal may have us read this file as a result, and write a revision back.
    ///
    /// It is a document that agents could see, or a file of this repository that a run has written on this machine.
    pub fn may_be_a_runs_result(&self, path: &Path) -> bool {
        let Ok(file) = self.writable(&self.standing(), path) else { return false };
        let is_a_document = matches!(file.check_holds_no_work(), Ok(()) | Err(PathError::ReplacesChanges));
        file.ledger().knows_the_path() || (is_a_document && self.readable(&self.standing(), path).is_ok())
    }
}

impl Writable {
    pub fn path(&self) -> &Path {
        &self.real
    }

    /// The hash of what it holds now, if it is a file.
    pub fn hash(&self) -> Option<String> {
        let content = self.real.is_file().then(|| self.content())?;
        content.ok()?.map(|content| sha256([content]))
    }

    /// Finds out now, and not after the last paid call, that the file cannot be written.
    pub fn probe(&self) -> io::Result<()> {
        if self.real.is_dir() {
            return Err(io::Error::other("it is a folder"));
        }
        if self.real.iter().any(|name| name.len() > LONGEST_NAME) {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        if self.real.exists() {
            rustix::fs::access(&self.real, rustix::fs::Access::WRITE_OK)?;
        }
        if !self.is_a_stream() {
            let nearest = self.real.ancestors().skip(1).find(|folder| folder.exists());
            tempfile::tempfile_in(nearest.unwrap_or(&self.real))?;
        }
        Ok(())
    }

    /// Gives the file this content, whole or not at all.
    ///
    /// Text that we did not write and git does not have is kept first: in the run's folder, or else in the cache.
    pub fn replace(&self, content: &[u8], run_folder: Option<&Path>) -> io::Result<Option<Kept>> {
        if self.is_a_stream() {
            return self.open_stream()?.write_all(content).map(|()| None);
        }
        let folder = self.make_its_folder()?;
        // The umask takes from this what it would for any new file.
        let mut draft =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        if let Ok(old) = self.real.metadata() {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(content)?;
        draft.as_file().sync_data()?;
        let is_safe = |old: &[u8]| old == content || self.ledger().has_written(old);
        let kept = self.keep_unless(is_safe, run_folder)?;
        draft.persist(&self.real)?;
        self.ledger().note_text(content);
        Ok(kept)
    }

    /// As [`Writable::replace`], in the encoding and with the line ends that the file has.
    pub fn rewrite(&self, text: &str, run_folder: Option<&Path>) -> io::Result<Option<Kept>> {
        self.replace(&encode_like(&self.content()?.unwrap_or_default(), text), run_folder)
    }

    /// Makes a new file that is only there to be looked at.
    pub fn create_read_only(&self, content: &[u8]) -> io::Result<()> {
        self.make_its_folder()?;
        File::options().write(true).create_new(true).mode(0o444).open(&self.real)?.write_all(content)
    }

    /// Empties the file for a log that is written line by line. Unless it held only such lines, its text is kept as
    /// by [`Writable::replace`].
    pub fn begin_log(&self, is_a_log_line: fn(&[u8]) -> bool) -> io::Result<(File, Option<Kept>)> {
        if self.is_a_stream() {
            return Ok((self.open_stream()?, None));
        }
        let is_a_log = |old: &[u8]| old.split_inclusive(|byte| *byte == b'\n').all(is_a_log_line);
        let kept = self.keep_unless(is_a_log, None)?;
        Ok((File::create(&self.real)?, kept))
    }

    /// A device or a pipe has no text to lose, and cannot be replaced.
    fn is_a_stream(&self) -> bool {
        is_stream(&self.real) || self.real.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
    }

    fn open_stream(&self) -> io::Result<File> {
        File::options().append(true).open(&self.real)
    }

    fn make_its_folder(&self) -> io::Result<&Path> {
        // Minutes have passed since the door, and a checkout may have brought a link meanwhile.
        if resolve(&self.real)? != self.real {
            return Err(io::Error::other("a link has appeared on the way to it"));
        }
        let folder = self.real.parent().unwrap_or(&self.real);
        fs::create_dir_all(folder)?;
        Ok(folder)
    }

    fn keep_unless(
        &self,
        is_safe: impl Fn(&[u8]) -> bool,
        run_folder: Option<&Path>,
    ) -> io::Result<Option<Kept>> {
        if !self.real.exists() {
            return Ok(None);
        }
        if let Some(old) = self.content()?
            && (old.is_empty() || is_safe(&old) || self.in_git(&old) == InGit::ThisText)
        {
            return Ok(None);
        }
        let copy = match run_folder {
            Some(folder) => keep::in_run_folder(&self.real, folder),
            None => keep::in_the_cache(&self.real, &self.environment),
        };
        let copy =
            copy.map_err(|error| io::Error::other(format!("its text cannot be kept first: {error}")))?;
        Ok(Some(Kept { original: self.real.clone(), copy }))
    }

    fn check_holds_no_work(&self) -> Result<(), PathError> {
        let old = if self.real.is_file() {
            Some(self.content()?.ok_or(PathError::ReplacesOtherFile)?)
        } else {
            None
        };
        let ledger = self.ledger();
        if old.as_ref().is_some_and(|old| ledger.has_written(old)) {
            return Ok(());
        }
        let ending = self.real.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let inside = self.tree.as_ref().and_then(|tree| self.real.strip_prefix(&tree.root).ok());
        let is_hidden =
            inside.is_none_or(|inside| is_hidden(inside.strip_prefix(RUNS_FOLDER).unwrap_or(inside)));
        // Editors and agents take commands from hidden JSON files.
        if !DOCUMENTS.contains(&ending.as_str()) || (is_hidden && ending != "md") {
            return Err(PathError::NoDocument);
        }
        match old {
            // It is a result that was edited by hand, and the edits will be kept.
            Some(_) if ledger.knows_the_path() => Ok(()),
            Some(_) if is_hidden => Err(PathError::ReplacesOtherFile),
            Some(old) if self.in_git(&old) == InGit::AnotherText => Err(PathError::ReplacesChanges),
            _ => Ok(()),
        }
    }

    /// None if it is too large to be compared.
    fn content(&self) -> io::Result<Option<Vec<u8>>> {
        let is_too_large = self.real.metadata()?.len() > LARGEST_TEXT as u64;
        if is_too_large { Ok(None) } else { fs::read(&self.real).map(Some) }
    }

    fn in_git(&self, content: &[u8]) -> InGit {
        let Some(tree) = self.tree.as_ref().filter(|tree| tree.is_checkout()) else { return InGit::Nothing };
        let inside = self.real.strip_prefix(&tree.root).unwrap_or(&self.real);
        let Ok(staged) = git::staged(&self.environment, &tree.root, inside) else { return InGit::Nothing };
        if git::is_same_text(&staged, content) { InGit::ThisText } else { InGit::AnotherText }
    }

    fn ledger(&self) -> Ledger {
        Ledger::of(&self.real, &self.environment)
    }
}
