//! A folder or an image that agents find in their view, beside the repository's files.

use std::path::{Path, PathBuf};

use super::git::KnownPath;
use super::listing::is_public;
use super::{Listing, Repository};

/// In the folder where agents start.
pub const CONTEXT_FOLDER: &str = ".jev-context";

pub struct Attachment {
    /// Its path from where agents start.
    pub known_as: PathBuf,
    /// It is among the files of the repository being planned.
    pub is_part: bool,
    /// None if the view has it anyway.
    pub(super) copy: Option<Copy>,
}

pub(super) struct Copy {
    pub repository: Repository,
    pub listing: Listing,
    /// Stands for that repository's root, from where agents start.
    pub place: PathBuf,
}

impl Attachment {
    /// `earlier` are those whose names are taken.
    pub fn new(real: &Path, main: &Repository, earlier: &[Self]) -> Result<Self, String> {
        let is_folder = real.is_dir();
        let opened = Repository::open(
            if is_folder { real } else { real.parent().unwrap_or(real) },
            &main.environment,
        )?;
        let is_part = real.starts_with(&main.root) && (opened.root == main.root || !opened.is_git);
        let repository = match (is_folder, is_part) {
            (false, _) => Repository { root: opened.directory.clone(), ..opened },
            (true, true) => Repository { root: main.root.clone(), is_export: main.is_export, ..opened },
            (true, false) => opened,
        };
        let inside = real.strip_prefix(&repository.root).unwrap_or(real).to_owned();
        let mut files = match is_folder {
            true => Listing::of(&repository).map_err(|error| error.to_string())?.files,
            false => vec![KnownPath { path: inside.clone(), is_tracked: false }],
        };
        files.retain(|known| known.path.starts_with(&inside) && is_public(&known.path));
        if files.is_empty() {
            return Err("it has no file that agents may see; what git ignores stays hidden".into());
        }
        if let (true, Ok(known_as)) = (is_folder && is_part, real.strip_prefix(&main.directory)) {
            return Ok(Self { known_as: Path::new(".").join(known_as), is_part, copy: None });
        }
        let place = free_place(if is_folder { &repository.root } else { real }, earlier);
        let (known_as, listing) =
            (place.iter().chain(&inside).collect(), Listing { files, others: Vec::new() });
        Ok(Self { known_as, is_part, copy: Some(Copy { repository, listing, place }) })
    }
}

fn free_place(named_after: &Path, earlier: &[Attachment]) -> PathBuf {
    let name = named_after.file_stem().unwrap_or("files".as_ref()).to_string_lossy();
    let place = Path::new(CONTEXT_FOLDER).join(name.trim_start_matches('.'));
    match earlier.iter().any(|other| other.known_as.starts_with(&place)) {
        true => format!("{}-{}", place.display(), earlier.len() + 1).into(),
        false => place,
    }
}
