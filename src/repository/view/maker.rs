//! Copying the files into a view, and bringing it up to date.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use rustix::fs::OFlags;
use sha2::{Digest, Sha256};

use super::{Copied, FileStamp, View};
use crate::platform::CancelHandle;
use crate::repository::gaps::Gap;
use crate::repository::git::KnownPath;
use crate::repository::names::is_hidden;
use crate::repository::view_error::{LARGEST_FILE, LARGEST_VIEW};
use crate::repository::{
    Attachment, CONTEXT_FOLDER, Fingerprint, Listing, Repository, Tree, TreeKind, ViewError, listing,
};

/// What a view of a subfolder takes from the folders above, by lower-case name up to the first dot.
const GUIDANCE: [&str; 5] = ["agents", "claude", "readme", "contributing", "architecture"];

#[derive(Default)]
pub struct CopyProgress {
    pub done: AtomicUsize,
    pub total: AtomicUsize,
}

pub struct ViewMaker<'a> {
    pub repository: &'a Repository,
    pub listing: &'a Listing,
    /// What the run is writing, by [`Fingerprint::name`]. An agent would find the others' answers there.
    pub hidden: &'a BTreeSet<String>,
    pub attachments: &'a [Attachment],
    pub progress: &'a CopyProgress,
    pub cancel: &'a CancelHandle,
}

/// A file or link that belongs in the view.
struct ListedFile<'a> {
    known: &'a KnownPath,
    metadata: Metadata,
}

/// Where files are read, and where they go. With no target they are only hashed.
#[derive(Clone, Copy)]
struct Transfer<'a> {
    source: &'a Path,
    target: Option<&'a Path>,
}

impl ViewMaker<'_> {
    /// Makes a view in an empty folder.
    pub fn make(&self, root: &Path) -> Result<View, ViewError> {
        let transfer = Transfer { source: self.repository.root(), target: Some(root) };
        let view = self.transfer(transfer, &self.listing.files, &View::default())?;
        self.check_shows_something(&view)?;
        self.attach(View { root: root.into(), ..view }, Some(root))
    }

    /// Brings a view up to date, copying only what has changed.
    pub fn update(&self, earlier: &View) -> Result<View, ViewError> {
        let transfer = Transfer { source: self.repository.root(), target: Some(&earlier.root) };
        let mut view = self.transfer(transfer, &self.listing.files, earlier)?;
        // Attachments are copied once: a later attempt may have no right to read them.
        let attached = earlier.files.iter().filter(|(path, _)| self.is_attached(path));
        view.files.extend(attached.map(|(path, file)| (path.clone(), file.clone())));
        Ok(view)
    }

    /// A new project may have nothing yet but dotfiles, installed packages and what its runs write.
    fn check_shows_something(&self, view: &View) -> Result<(), ViewError> {
        let is_worth_seeing = |path: &Path| path.starts_with(&view.prefix) && !path.ends_with(".gitignore");
        if view.paths().any(is_worth_seeing) {
            return Ok(());
        }
        let is_expected = |real: &Path| {
            let path = real.strip_prefix(self.repository.root()).unwrap_or(real);
            let is_installed = view.dependencies.iter().any(|packages| packages.starts_with(real));
            is_installed || listing::is_run_folder(real) || self.hidden.contains(&Fingerprint::name(path))
        };
        match first_file_under(&self.repository.directory, &is_expected) {
            Some(example) => Err(ViewError::Blind(example)),
            None => Ok(()),
        }
    }

    /// What a view would hold, with nothing copied.
    pub fn measure(&self) -> Result<View, ViewError> {
        let transfer = Transfer { source: self.repository.root(), target: None };
        self.attach(self.transfer(transfer, &self.listing.files, &View::default())?, None)
    }

    fn is_attached(&self, path: &Path) -> bool {
        path.strip_prefix(self.repository.prefix()).is_ok_and(|inside| inside.starts_with(CONTEXT_FOLDER))
    }

    fn attach(&self, mut view: View, root: Option<&Path>) -> Result<View, ViewError> {
        for copy in self.attachments.iter().flat_map(|attachment| &attachment.copy) {
            let place = self.repository.prefix().join(&copy.place);
            let target = root.map(|root| root.join(&place));
            let mut folders = target.iter().flat_map(|target| [target.with_file_name(""), target.clone()]);
            folders
                .try_for_each(|folder| make_folder(folder.components().as_path()))
                .map_err(ViewError::Write)?;
            let repository = &copy.repository;
            let listing = &copy.listing;
            let maker = ViewMaker { repository, listing, hidden: &BTreeSet::new(), ..*self };
            let transfer = Transfer { source: repository.root(), target: target.as_deref() };
            let files = maker.transfer(transfer, &listing.files, &View::default())?.files;
            view.files.extend(files.into_iter().map(|(path, file)| (place.join(path), file)));
        }
        Ok(view)
    }

    /// Takes stock of a view that an earlier attempt left.
    pub fn reopen(&self, root: &Path) -> Result<View, ViewError> {
        let tracked: HashSet<_> =
            self.listing.files.iter().filter(|known| known.is_tracked).map(|known| &known.path).collect();
        let mut files = listing::walk(&Tree { root: root.into(), kind: TreeKind::Export }, None)?;
        for known in &mut files {
            known.is_tracked = tracked.contains(&known.path);
        }
        let view = self.transfer(Transfer { source: root, target: None }, &files, &View::default())?;
        Ok(View { root: root.into(), ..view })
    }

    fn transfer(&self, transfer: Transfer, known: &[KnownPath], earlier: &View) -> Result<View, ViewError> {
        let (links, files): (Vec<_>, Vec<_>) =
            self.find(transfer, known).partition(|found| found.metadata.is_symlink());
        let sizes = files.iter().map(|found| found.metadata.len()).filter(|size| *size <= LARGEST_FILE);
        if sizes.sum::<u64>() > LARGEST_VIEW {
            return Err(ViewError::TooLarge);
        }
        let mut dependencies = self.listing.dependencies(self.repository.root());
        dependencies.retain(|path| self.is_in_reach(path));
        let paths: HashSet<&Path> = files.iter().map(|found| &*found.known.path).collect();
        let folders = folders_of(paths.iter().copied().chain([&*self.repository.prefix().join("_")]));
        if let Some(target) = transfer.target {
            let gone = earlier
                .files
                .keys()
                .filter(|path| !paths.contains(path.as_path()) && !self.is_attached(path));
            let old_links =
                earlier.dependencies.iter().flat_map(|real| real.strip_prefix(self.repository.root()));
            for path in gone.map(PathBuf::as_path).chain(old_links) {
                // An agent may have put a folder in its place.
                let _ = remove(target, path);
            }
            folders
                .iter()
                .try_for_each(|folder| make_folder(&target.join(folder)))
                .map_err(ViewError::Write)?;
        }

        self.progress.total.store(files.len(), Relaxed);
        let copied = files
            .par_iter()
            .map(|found| Ok((found.known.path.clone(), self.copy(transfer, found, earlier)?)));
        let mut files: BTreeMap<_, _> = copied.collect::<Result<_, ViewError>>()?;
        let mut gaps = self.listing.gaps.clone();
        for (path, file) in &files {
            if let Some(gap) = file.gap {
                gaps.add(gap, path.clone());
            }
        }
        let holds = |path: &Path| paths.contains(path) || folders.contains(path);
        for ListedFile { known, .. } in links {
            let Some(leads_to) = inner_target(transfer.source, &known.path).filter(|path| holds(path)) else {
                gaps.add(Gap::Link, known.path.clone());
                continue;
            };
            let relative = up_from(known.path.parent().unwrap_or(&known.path)).join(leads_to);
            link(transfer.target, &known.path, &relative).map_err(ViewError::Write)?;
            let hash = hash(relative.as_os_str().as_encoded_bytes());
            files.insert(
                known.path.clone(),
                Copied { hash, is_tracked: known.is_tracked, stamp: None, gap: None },
            );
        }
        for path in &mut dependencies {
            let real = self.repository.root().join(&path);
            link(transfer.target, path, &real).map_err(ViewError::Write)?;
            *path = real;
        }
        Ok(View {
            root: earlier.root.clone(),
            prefix: self.repository.prefix().into(),
            dependencies,
            real_root: None,
            files,
            gaps,
        })
    }

    /// Whether it is under the `--cwd` folder, or right in a folder above that.
    fn is_in_reach(&self, path: &Path) -> bool {
        let prefix = self.repository.prefix();
        let home = path.ancestors().nth(if path.ends_with("site-packages") { 4 } else { 1 });
        path.starts_with(prefix) || home.is_some_and(|home| prefix.starts_with(home))
    }

    fn find<'k>(&self, transfer: Transfer, known: &'k [KnownPath]) -> impl Iterator<Item = ListedFile<'k>> {
        let is_guidance = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            GUIDANCE.contains(&name.split('.').next().unwrap_or_default()) && self.is_in_reach(path)
        };
        let belongs = |known: &&KnownPath| {
            (known.path.starts_with(self.repository.prefix()) || is_guidance(&known.path))
                && (self.hidden.is_empty() || !self.hidden.contains(&Fingerprint::name(&known.path)))
        };
        let look_up = |known: &'k KnownPath| {
            let metadata = transfer.source.join(&known.path).symlink_metadata().ok()?;
            (metadata.is_file() || metadata.is_symlink()).then_some(ListedFile { known, metadata })
        };
        known.par_iter().filter(belongs).filter_map(look_up).collect::<Vec<_>>().into_iter()
    }

    fn copy(&self, transfer: Transfer, found: &ListedFile, earlier: &View) -> Result<Copied, ViewError> {
        if self.cancel.count() > 0 {
            return Err(ViewError::Cancelled);
        }
        self.progress.done.fetch_add(1, Relaxed);
        let KnownPath { path, is_tracked } = found.known;
        let stamp = FileStamp::of(&found.metadata);
        let before = earlier.files.get(path);
        if let Some(before) = before.filter(|before| stamp.is_some() && before.stamp == stamp) {
            return Ok(Copied { is_tracked: *is_tracked, ..before.clone() });
        }
        let (content, gap) = match read(&transfer.source.join(path), found.metadata.len()) {
            Ok(content) => (content, None),
            Err((gap, line)) => (line, Some(gap)),
        };
        let hash = hash(&content);
        if let Some(target) = transfer.target.filter(|_| before.is_none_or(|before| before.hash != hash)) {
            write(&target.join(path), &content, found.metadata.mode()).map_err(ViewError::Write)?;
        }
        Ok(Copied { hash, is_tracked: *is_tracked, stamp, gap })
    }
}

/// Passing over hidden names, and what `is_expected`.
fn first_file_under(folder: &Path, is_expected: &dyn Fn(&Path) -> bool) -> Option<PathBuf> {
    fs::read_dir(folder).ok()?.flatten().find_map(|entry| {
        let path = entry.path();
        if is_hidden(entry.file_name().as_ref()) || is_expected(&path) {
            return None;
        }
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_folder { first_file_under(&path, is_expected) } else { Some(path) }
    })
}

/// Each folder comes after the one that holds it.
pub fn folders_of<'p>(files: impl Iterator<Item = &'p Path>) -> BTreeSet<PathBuf> {
    let parents: HashSet<_> = files.filter_map(Path::parent).collect();
    parents.into_iter().flat_map(Path::ancestors).map(Path::to_owned).collect()
}

fn up_from(folder: &Path) -> PathBuf {
    std::iter::once(".").chain(folder.iter().map(|_| "..")).collect()
}

/// Where a link leads, from the root, if that is under the root.
fn inner_target(root: &Path, link: &Path) -> Option<PathBuf> {
    Some(root.join(link).canonicalize().ok()?.strip_prefix(root).ok()?.into())
}

pub fn hash(content: &[u8]) -> u64 {
    Sha256::digest(content).iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}

/// A file's bytes, or a line that says why the view does not have them.
fn read(path: &Path, size: u64) -> Result<Vec<u8>, (Gap, Vec<u8>)> {
    if size > LARGEST_FILE {
        return Err((Gap::TooLarge, too_large(size)));
    }
    // It may have become a link or a pipe since it was listed.
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    let mut content = Vec::with_capacity(size as usize + 1);
    let opened = OpenOptions::new().read(true).custom_flags(flags).open(path);
    match opened.and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut content)) {
        Ok(_) => Ok(content),
        Err(error) => Err((Gap::Unreadable, format!("[This file cannot be read: {error}.]\n").into())),
    }
}

pub fn too_large(size: u64) -> Vec<u8> {
    format!("[This file has {size} bytes, and is too large to be shown.]\n").into()
}

pub fn write(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let create = || OpenOptions::new().write(true).create_new(true).mode(0o600 | (mode & 0o100)).open(path);
    create().or_else(|_| clear(path).and_then(|()| create()))?.write_all(content)
}

fn link(root: Option<&Path>, path: &Path, leads_to: &Path) -> io::Result<()> {
    let Some(root) = root else { return Ok(()) };
    folders_of([path].into_iter()).iter().try_for_each(|folder| make_folder(&root.join(folder)))?;
    let path = root.join(path);
    symlink(leads_to, &path).or_else(|_| clear(&path).and_then(|()| symlink(leads_to, &path)))
}

/// A link in its place would lead our writes into the real repository.
fn make_folder(path: &Path) -> io::Result<()> {
    match fs::create_dir(path) {
        Err(_) if path.symlink_metadata().is_ok_and(|found| found.is_dir()) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            clear(path).and_then(|()| fs::create_dir(path))
        }
        made => made,
    }
}

fn clear(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// Removes a file or link, and the folders that this leaves empty.
pub fn remove(root: &Path, path: &Path) -> io::Result<()> {
    match fs::remove_file(root.join(path)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        removed => removed?,
    }
    for folder in path.ancestors().skip(1) {
        if folder == Path::new("") || fs::remove_dir(root.join(folder)).is_err() {
            break;
        }
    }
    Ok(())
}
