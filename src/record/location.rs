//! Where runs are kept: making a run's folder, and finding it again.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;

use crate::platform::paths::{private_folder, shown};
use crate::repository::{JOURNAL_NAME, RUNS_FOLDER, Repository, Writable};

const IGNORE_ALL: &[u8] = b"*\n";
const STAMP_FORMAT: &str = "%Y%m%d-%H%M%S";
const STAMP_LENGTH: usize = "20260921-230512".len();

/// Where a new run is kept.
#[derive(Clone)]
pub enum Destination {
    Nowhere,
    Default,
    /// In a folder of its own under this one.
    Under(Writable),
    Exactly(Writable),
}

fn stamp() -> String {
    jiff::Timestamp::now().strftime(STAMP_FORMAT).to_string()
}

pub fn default_parent(repository: &Repository) -> Result<PathBuf, String> {
    let parent = repository.directory.join(RUNS_FOLDER);
    if parent.is_symlink() {
        Err(format!("{RUNS_FOLDER} is a link, which could lead anywhere; remove it, or pass --rounds-dir"))
    } else {
        Ok(parent)
    }
}

fn is_new_or_empty(folder: &Path) -> bool {
    !folder.exists() || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none())
}

impl Destination {
    /// Refuses what it can without making anything.
    pub fn check(&self, repository: &Repository) -> Result<(), String> {
        match self {
            Self::Default => default_parent(repository).map(drop),
            Self::Exactly(folder) if !is_new_or_empty(folder.path()) => Err(format!(
                "--rounds-dir {} must be a new or empty folder, so that two runs never mix",
                shown(folder.path())
            )),
            _ => Ok(()),
        }
    }

    /// The real path of the new folder.
    pub fn create(&self, repository: &Repository) -> Result<Option<PathBuf>, String> {
        self.check(repository)?;
        let (place, made) = match self {
            Self::Nowhere => return Ok(None),
            Self::Exactly(folder) => {
                (folder.path().into(), make(folder.path()).map(|()| folder.path().into()))
            }
            // Its parent may hold the user's files too.
            Self::Under(parent) => (
                parent.path().into(),
                stamped(parent.path()).and_then(|run| hide_from_git(&run).map(|()| run)),
            ),
            Self::Default => {
                let parent = default_parent(repository)?;
                let run = hide_from_git(&parent).and_then(|()| stamped(&parent));
                (parent, run.and_then(|run| hide_unless_its_parent_does(&run).map(|()| run)))
            }
        };
        made.and_then(|folder| folder.canonicalize()).map(Some).map_err(|error| {
            format!(
                "cannot make a run folder in {}: {error}; pass --rounds-dir or --no-rounds",
                shown(&place)
            )
        })
    }
}

/// Makes a folder under `.jev-planner/evals`, where no default picks a run. No link is followed on the way.
pub fn evaluation_folder(repository: &Repository, inside: &Path) -> Result<PathBuf, String> {
    let mut folder = default_parent(repository)?;
    hide_from_git(&folder).map_err(|error| format!("cannot make {}: {error}", shown(&folder)))?;
    for name in &Path::new("evals").join(inside) {
        folder.push(name);
        let made = private_folder().create(&folder);
        if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            let reason = made
                .err()
                .filter(|_| !folder.is_symlink())
                .map_or("it is a link".into(), |error| error.to_string());
            return Err(format!("cannot keep runs in {}: {reason}", shown(&folder)));
        }
    }
    Ok(folder)
}

/// Makes a run's folder, or makes it again.
pub(super) fn make(folder: &Path) -> io::Result<()> {
    if home(folder).is_some() {
        hide_from_git(&folder.with_file_name(""))?;
    }
    fs::create_dir_all(folder)?;
    // A folder that the user made beforehand may not be ours to change.
    let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
    Ok(())
}

pub(super) fn is_hidden_from_git(folder: &Path) -> bool {
    folder.join(".gitignore").is_file()
}

/// Writes the folder's `.gitignore` whole or not at all, unless it has one that says something.
pub(super) fn hide_from_git(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let path = folder.join(".gitignore");
    if path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
        return Ok(());
    }
    let mut draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(folder)?;
    draft.write_all(IGNORE_ALL)?;
    draft.persist(path)?;
    Ok(())
}

/// A clone may have brought other rules for the folder around a run. Then the run's own folder gets ours.
fn hide_unless_its_parent_does(run: &Path) -> io::Result<()> {
    let parents_rules = fs::read(run.with_file_name(".gitignore"));
    if parents_rules.is_ok_and(|rules| rules == IGNORE_ALL) { Ok(()) } else { hide_from_git(run) }
}

fn stamped(parent: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let stamp = stamp();
    for count in 1.. {
        let folder = parent.join(if count == 1 { stamp.clone() } else { format!("{stamp}-{count}") });
        match private_folder().create(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map(|()| folder),
        }
    }
    unreachable!("some suffix is free")
}

/// A config may put its runs among the user's own folders. There, only the names that we give count.
fn may_be_a_run(folder: &Path) -> bool {
    let name = name(folder);
    let starts_with_a_stamp =
        name.get(..STAMP_LENGTH).is_some_and(|start| DateTime::strptime(STAMP_FORMAT, start).is_ok());
    starts_with_a_stamp || folder.iter().any(|part| part == RUNS_FOLDER)
}

/// The runs of all evaluations. Each lies under its suite, its case and its draw.
pub fn list_evaluations(repository: &Repository) -> Result<Vec<PathBuf>, String> {
    let mut parents = vec![default_parent(repository)?.join("evals")];
    for _ in 0..3 {
        let entries = parents.iter().flat_map(fs::read_dir).flatten().flatten();
        parents = entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .map(|entry| entry.path())
            .collect();
    }
    Ok(list(&parents))
}

/// The runs under these folders, oldest first.
pub fn list(parents: &[PathBuf]) -> Vec<PathBuf> {
    let entries = parents.iter().flat_map(fs::read_dir).flatten().flatten();
    let folders =
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path());
    let mut runs: Vec<_> =
        folders.filter(|folder| may_be_a_run(folder) && folder.join(JOURNAL_NAME).is_file()).collect();
    runs.sort_by_cached_key(|folder| {
        let name = name(folder);
        let (stamp, count) = name.split_at_checked(STAMP_LENGTH).unwrap_or((&name, ""));
        // A name from the future must not pass for the latest run for ever.
        (*stamp <= *self::stamp(), stamp.to_owned(), count.trim_start_matches('-').parse().unwrap_or(1u64))
    });
    runs.dedup();
    runs
}

pub fn name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The repository that a run in the default place belongs to.
pub fn home(folder: &Path) -> Option<&Path> {
    folder.parent().filter(|parent| parent.ends_with(RUNS_FOLDER))?.parent()
}
