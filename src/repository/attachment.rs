//! A folder or an image that agents find in their view, beside the repository's files.

use std::path::{Path, PathBuf};

use super::git::KnownPath;
use super::names::is_public;
use super::{Folder, Listing, Readable, Repository, Tree};

/// In the folder where agents start.
pub const CONTEXT_FOLDER: &str = ".jev-context";

pub struct Attachment {
    /// Its path from where agents start.
    pub known_as: PathBuf,
    pub is_picture: bool,
    /// None if the view has it anyway.
    pub(super) copy: Option<Copy>,
}

pub(super) struct Copy {
    pub repository: Repository,
    pub listing: Listing,
    /// Stands for that repository's root, from where agents start.
    pub place: PathBuf,
}

const NOTHING_TO_SEE: &str = "it has no file that agents may see; what git ignores stays hidden";

impl Attachment {
    /// Whether an agent that works in the real repository lacks it.
    pub fn is_only_in_the_view(&self) -> bool {
        self.copy.is_some()
    }

    /// `earlier` are those whose names are taken.
    pub fn of_picture(file: &Readable, main: &Repository, earlier: &[Self]) -> Result<Self, String> {
        let real = file.path();
        let folder = real.with_file_name("");
        let name =
            real.file_name().map(PathBuf::from).filter(|name| is_public(name)).ok_or(NOTHING_TO_SEE)?;
        let place = free_place(real, earlier);
        let known_as = place.join(&name);
        let files = vec![KnownPath { path: name, is_tracked: false }];
        let copy = Copy {
            repository: Repository::new(folder.clone(), Tree::plain(&folder), &main.environment),
            listing: Listing { files, ..Listing::default() },
            place,
        };
        Ok(Self { known_as, is_picture: true, copy: Some(copy) })
    }

    pub fn of_folder(folder: &Folder, main: &Repository, earlier: &[Self]) -> Result<Self, String> {
        let real = folder.path();
        let tree = main.tree_around(real).unwrap_or_else(|| Tree::plain(real));
        let repository = Repository::new(real.into(), tree, &main.environment);
        let mut files = repository.listing().map_err(|error| error.to_string())?.files;
        files.retain(|known| known.path.starts_with(repository.prefix()));
        if files.is_empty() {
            return Err(NOTHING_TO_SEE.into());
        }
        if repository.tree == main.tree
            && let Ok(inside) = real.strip_prefix(&main.directory)
        {
            return Ok(Self { known_as: Path::new(".").join(inside), is_picture: false, copy: None });
        }
        let place = free_place(repository.root(), earlier);
        let known_as = place.iter().chain(repository.prefix()).collect();
        let copy = Copy { repository, listing: Listing { files, ..Listing::default() }, place };
        Ok(Self { known_as, is_picture: false, copy: Some(copy) })
    }
}

fn free_place(named_after: &Path, earlier: &[Attachment]) -> PathBuf {
    let name = named_after.file_stem().unwrap_or("files".as_ref()).to_string_lossy();
    let place = Path::new(CONTEXT_FOLDER).join(name.trim_start_matches('.'));
    if earlier.iter().any(|other| other.known_as.starts_with(&place)) {
        format!("{}-{}", place.display(), earlier.len() + 1).into()
    } else {
        place
    }
}
