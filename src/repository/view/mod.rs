//! The view: a private copy of the repository's files, in which agents work.

mod maker;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{Metadata, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::OFlags;

use super::gaps::{Gap, Gaps};
use super::names::is_public;
use super::{Fingerprint, Readable};
pub use maker::{CopyProgress, ViewMaker};
pub(super) use maker::{folders_of, hash, remove, too_large, write};

/// A file that was written this recently may change again, and keep its times.
const SETTLING: Duration = Duration::from_secs(2);
#[derive(Default)]
pub struct View {
    /// Stands for the repository's root.
    pub root: PathBuf,
    /// From there to where agents start.
    pub prefix: PathBuf,
    /// The real folders of installed packages, to which the view has links.
    pub dependencies: Vec<PathBuf>,
    /// For a call's copy, which has no such links, the root of the real repository.
    real_root: Option<PathBuf>,
    files: BTreeMap<PathBuf, Copied>,
    gaps: Gaps,
}

#[derive(Clone)]
struct Copied {
    hash: u64,
    is_tracked: bool,
    /// None if it must be read again, whatever its times say.
    stamp: Option<FileStamp>,
    /// Why a line stands in for its content.
    gap: Option<Gap>,
}

#[derive(Clone, Copy, PartialEq)]
struct FileStamp {
    inode: u64,
    size: u64,
    changed: Duration,
}

impl FileStamp {
    fn of(file: &Metadata) -> Option<Self> {
        let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
        let has_settled = SystemTime::UNIX_EPOCH.elapsed().ok()? > changed + SETTLING;
        has_settled.then_some(Self { inode: file.ino(), size: file.len(), changed })
    }
}

impl View {
    /// Where agents start.
    pub fn directory(&self) -> PathBuf {
        self.root.join(&self.prefix).components().collect()
    }

    /// One line on what agents do not see, beside the ignored and private files.
    pub fn lacks(&self) -> Option<String> {
        self.gaps.line(&self.prefix)
    }

    /// From the root, in order.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }

    /// What an agent names, if agents may read that.
    pub fn resolve(&self, path: &Path) -> Option<Readable> {
        let real = self.installed(path).or_else(|| self.directory().join(path).canonicalize().ok())?;
        let mut readable =
            std::iter::once(&self.root).chain(&self.dependencies).filter(|top| top.is_absolute());
        readable.any(|top| real.strip_prefix(top).is_ok_and(is_public)).then(|| Readable::in_a_view(real))
    }

    /// Where a path of a call's copy leads, if that is among the installed packages.
    fn installed(&self, path: &Path) -> Option<PathBuf> {
        let real = self.real_root.as_ref()?.join(&self.prefix).join(path).canonicalize().ok()?;
        self.dependencies.iter().any(|packages| real.starts_with(packages)).then_some(real)
    }

    /// As agents see a copy of it, in which files have been added and removed.
    pub(super) fn of_a_copy(
        &self,
        root: &Path,
        real_root: &Path,
        added: &[PathBuf],
        removed: &[PathBuf],
    ) -> Self {
        let mut files = self.files.clone();
        for path in removed {
            files.remove(path);
        }
        let new_file = Copied { hash: 0, is_tracked: false, stamp: None, gap: None };
        files.extend(added.iter().map(|path| (path.clone(), new_file.clone())));
        Self {
            root: root.into(),
            prefix: self.prefix.clone(),
            dependencies: self.dependencies.clone(),
            real_root: Some(real_root.into()),
            files,
            gaps: Gaps::default(),
        }
    }

    /// Whether it has the file at this path from the root. A line may stand in for its content.
    pub(super) fn has(&self, path: &Path) -> bool {
        self.files.contains_key(path)
    }

    pub(super) fn has_only_a_stand_in_for(&self, path: &Path) -> bool {
        self.files.get(path).is_some_and(|file| file.gap.is_some())
    }

    /// Reads the start of one of [`View::files_near`] into `buffer`, to learn whether it is worth resolving. Resolving
    /// takes a system call for each folder on the way, which is most of a search's time. Nothing skimmed may be shown.
    pub fn skim(&self, path: &Path, limit: usize, buffer: &mut Vec<u8>) -> io::Result<()> {
        // An agent may have left a pipe in its place.
        let without_waiting = OFlags::NONBLOCK.bits() as i32;
        let open = |path: PathBuf| OpenOptions::new().read(true).custom_flags(without_waiting).open(path);
        let file = open(self.root.join(&self.prefix).join(path))
            .or_else(|error| open(self.installed(path).ok_or(error)?))?;
        buffer.clear();
        if file.metadata()?.is_file() {
            file.take(limit as u64).read_to_end(buffer)?;
        }
        Ok(())
    }

    /// From where agents start: the files under `folder` if that is among the installed packages, and
    /// otherwise all the others.
    pub fn files_near(&self, folder: &Path) -> Vec<PathBuf> {
        let Some(real) = self.resolve(folder).filter(|real| !real.path().starts_with(&self.root)) else {
            return self
                .paths()
                .flat_map(|path| path.strip_prefix(&self.prefix))
                .map(Path::to_owned)
                .collect();
        };
        let walker =
            ignore::WalkBuilder::new(real.path()).standard_filters(false).sort_by_file_name(Ord::cmp).build();
        let files = walker.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let shown = |file: ignore::DirEntry| {
            let inside = file.path().strip_prefix(real.path()).ok().filter(|inside| is_public(inside))?;
            Some(folder.iter().chain(inside).collect())
        };
        files.filter_map(shown).collect()
    }

    /// Whether git tracks the file at this path from the root.
    pub fn is_tracked(&self, path: &Path) -> bool {
        self.files.get(path).is_some_and(|file| file.is_tracked)
    }

    /// Without the files in `aside`.
    pub fn fingerprint(&self, aside: &BTreeSet<String>) -> Fingerprint {
        let hashes = self.files.iter().map(|(path, file)| (Fingerprint::name(path), file.hash));
        Fingerprint(hashes.filter(|(name, _)| !aside.contains(name)).collect())
    }

    /// Makes the view's paths in a text relative to where agents start.
    pub fn remove_path_from(&self, text: &mut String) {
        make_paths_relative(text, &self.root, &self.prefix);
    }
}

/// Makes the paths under `root` in a text relative to `prefix` under it.
pub fn make_paths_relative(text: &mut String, root: &Path, prefix: &Path) {
    for folder in prefix.ancestors() {
        let written = root.join(folder).components().collect::<PathBuf>().to_string_lossy().into_owned();
        if text.contains(&written) {
            let depth = prefix.iter().count() - folder.iter().count();
            *text = replace_folder(text, &written, &"../".repeat(depth));
        }
    }
}

/// `way_up` is empty, or ends in a slash.
fn replace_folder(text: &str, folder: &str, way_up: &str) -> String {
    let mut parts = text.split(folder);
    let mut result = parts.next().unwrap_or_default().to_owned();
    for rest in parts {
        let is_another_name = rest.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '-');
        result += &match rest.strip_prefix('/') {
            Some(inside) => format!("{way_up}{inside}"),
            None if is_another_name => format!("{folder}{rest}"),
            None => format!("{}{rest}", way_up.strip_suffix('/').unwrap_or(".")),
        };
    }
    result
}
