//! Which files a repository has, and what else lies among them.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::git::{self, KnownPath};
use super::{Repository, ViewError};

pub const RUNS_FOLDER: &str = ".jev-planner";
pub const JOURNAL_NAME: &str = "journal.jsonl";
pub const MOST_FILES: usize = 2_000_000;

/// Paths are from the repository's root, and pass through no link.
#[derive(Default)]
pub struct Listing {
    pub(super) files: Vec<KnownPath>,
    /// What is on disk and is no part of the repository: ignored and private files, and whole such folders.
    pub(super) others: Vec<PathBuf>,
}

impl Listing {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|known| known.path.as_path())
    }

    pub fn of(repository: &Repository) -> Result<Self, ViewError> {
        let mut listing = Self::default();
        if repository.is_git {
            listing.add_checkout(repository, Path::new(""))?;
        } else {
            let mut files = walk(&repository.root, !repository.is_export)?;
            files.iter_mut().for_each(|known| known.is_tracked = repository.is_export);
            listing.add(repository, Path::new(""), files)?;
        }
        Ok(listing)
    }

    fn add_checkout(&mut self, repository: &Repository, checkout: &Path) -> Result<(), ViewError> {
        let known =
            git::files(&repository.environment, &repository.root.join(checkout)).map_err(ViewError::Git)?;
        self.add(repository, checkout, known)
    }

    /// Goes down through real folders only, since an index can name any path.
    fn add(&mut self, repository: &Repository, top: &Path, known: Vec<KnownPath>) -> Result<(), ViewError> {
        let mut tree = Tree::new(known);
        let mut waiting = vec![PathBuf::new()];
        while let Some(inner) = waiting.pop() {
            let (folder, contents) = (top.join(&inner), tree.0.remove(&inner).unwrap_or_default());
            let real = repository.root.join(&folder);
            let is_ours =
                contents.files.contains_key(std::ffi::OsStr::new(JOURNAL_NAME)) && is_run_folder(&real);
            if (is_ours && real != repository.root)
                || Some(&real) == repository.environment.cache_folder.as_ref()
            {
                self.others.push(folder);
                continue;
            }
            let mut submodules = HashSet::new();
            for entry in fs::read_dir(&real).into_iter().flatten().flatten() {
                let (name, is_folder) =
                    (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
                if is_folder && contents.files.get(&name) == Some(&true) && git::is_checkout(&entry.path()) {
                    self.add_checkout(repository, &folder.join(&name))?;
                    submodules.insert(name);
                } else if !contents.files.contains_key(&name) && !contents.folders.contains(&name) {
                    self.others.push(folder.join(name));
                }
            }
            let is_real =
                |name: &&OsString| real.join(name).symlink_metadata().is_ok_and(|found| found.is_dir());
            waiting.extend(contents.folders.iter().filter(is_real).map(|name| inner.join(name)));
            let files = contents.files.into_iter().filter(|(name, _)| !submodules.contains(name));
            self.files
                .extend(files.map(|(name, is_tracked)| KnownPath { path: folder.join(name), is_tracked }));
        }
        if self.files.len() > MOST_FILES { Err(ViewError::TooManyFiles) } else { Ok(()) }
    }

    /// The ignored folders of installed packages.
    pub(super) fn dependencies(&self, root: &Path) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for other in &self.others {
            if other.ends_with("node_modules") || other.ends_with("vendor") {
                found.push(other.clone());
            } else if root.join(other).join("pyvenv.cfg").is_file() {
                let pythons = fs::read_dir(root.join(other).join("lib")).into_iter().flatten().flatten();
                found.extend(
                    pythons.map(|python| other.join("lib").join(python.file_name()).join("site-packages")),
                );
            }
        }
        let is_real_folder =
            |real: PathBuf| real.is_dir() && real.canonicalize().is_ok_and(|found| found == real);
        found.retain(|path| is_real_folder(root.join(path)));
        found.sort();
        found
    }
}

/// By folder.
struct Tree(HashMap<PathBuf, Contents>);

#[derive(Default)]
struct Contents {
    /// By name, whether it is tracked. A conflicted path is listed several times, and counts once.
    files: HashMap<OsString, bool>,
    folders: HashSet<OsString>,
}

impl Tree {
    fn new(known: Vec<KnownPath>) -> Self {
        let mut tree = HashMap::<PathBuf, Contents>::new();
        for KnownPath { path, is_tracked } in known.into_iter().filter(|known| is_public(&known.path)) {
            let mut steps = path.ancestors().filter_map(|step| Some((step.parent()?, step.file_name()?)));
            let Some((folder, name)) = steps.next() else { continue };
            let is_new = !tree.contains_key(folder);
            tree.entry(folder.into()).or_default().files.insert(name.into(), is_tracked);
            for (above, name) in steps.filter(|_| is_new) {
                tree.entry(above.into()).or_default().folders.insert(name.into());
            }
        }
        Self(tree)
    }
}

/// Git lists another checkout as `name/`.
pub(super) fn is_public(path: &Path) -> bool {
    let is_private = |name: &[u8]| {
        name.eq_ignore_ascii_case(b".git")
            || name == RUNS_FOLDER.as_bytes()
            || name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b".env"))
    };
    let is_plain = |part: Component| matches!(part, Component::Normal(name) if !is_private(name.as_bytes()));
    !path.as_os_str().as_bytes().ends_with(b"/") && path.components().all(is_plain)
}

fn is_run_folder(real: &Path) -> bool {
    let (journal, mut start) = (real.join(JOURNAL_NAME), [0; 10]);
    let mut read = || fs::File::open(&journal)?.read_exact(&mut start);
    journal.is_file() && read().is_ok() && &start == b"{\"format\":"
}

/// The files and links under a folder.
pub(super) fn walk(root: &Path, obey_gitignore: bool) -> Result<Vec<KnownPath>, ViewError> {
    let mut walker = ignore::WalkBuilder::new(root);
    walker.standard_filters(false).git_ignore(obey_gitignore).git_exclude(obey_gitignore).require_git(false);
    walker.filter_entry(|entry| entry.depth() == 0 || is_public(entry.file_name().as_ref()));
    let entries =
        walker.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let paths = entries.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned()));
    let files: Vec<_> =
        paths.take(MOST_FILES + 1).map(|path| KnownPath { path, is_tracked: false }).collect();
    if files.len() > MOST_FILES { Err(ViewError::TooManyFiles) } else { Ok(files) }
}
