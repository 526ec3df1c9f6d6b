//! Which files a tree has, and what else lies among them. The view and the door in both go by this.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::default_branch::DefaultBranch;
use super::gaps::{Gap, Gaps};
use super::git::{self, KnownPath};
use super::names::{JOURNAL_NAME, is_public};
use super::view_error::MOST_FILES;
use super::{Tree, TreeKind, ViewError, packages};
use crate::platform::Environment;

/// Paths are from the tree's root, and pass through no link.
#[derive(Default)]
pub struct Listing {
    pub(super) files: Vec<KnownPath>,
    /// What is on disk and is no part of the tree: ignored and private files, and whole such folders.
    pub(super) others: Vec<PathBuf>,
    pub(super) gaps: Gaps,
}

struct Lister<'a> {
    root: &'a Path,
    /// The one folder whose files are wanted, if not all are.
    only: Option<&'a Path>,
    environment: &'a Environment,
    listing: Listing,
}

impl Lister<'_> {
    fn list(tree: &Tree, only: Option<&Path>, environment: &Environment) -> Result<Listing, ViewError> {
        if environment.is_at_or_above_home(&tree.root) {
            return Err(ViewError::Home(tree.root.clone()));
        }
        let mut lister = Lister { root: &tree.root, only, environment, listing: Listing::default() };
        let top = Path::new("");
        match tree.kind {
            TreeKind::Checkout => lister.add_checkout(top)?,
            TreeKind::Plain | TreeKind::Export => lister.add(top, walk(tree, only)?)?,
        }
        Ok(lister.listing)
    }

    fn add_checkout(&mut self, checkout: &Path) -> Result<(), ViewError> {
        // A submodule beside the way to the wanted folder is not looked into.
        let Ok(only) = self.only.map(|only| only.strip_prefix(checkout)).transpose() else { return Ok(()) };
        let real = self.root.join(checkout);
        let git::Files { mut known, new, sparse, nested_clones } = git::files(self.environment, &real, only)?;
        let private = DefaultBranch { checkout: &real, environment: self.environment }.ignored_among(&new)?;
        known.retain(|known| !private.contains(&known.path));

        let gaps = &mut self.listing.gaps;
        for path in private {
            gaps.add(Gap::IgnoredOnTheDefaultBranch, checkout.join(path));
        }
        for path in nested_clones {
            gaps.add(Gap::NestedClone, checkout.join(path));
        }
        for path in outermost_missing(&sparse, &real) {
            gaps.add(Gap::Sparse, checkout.join(path));
        }
        self.add(checkout, known)
    }

    /// Goes down through real folders only, since an index can name any path.
    fn add(&mut self, top: &Path, known: Vec<KnownPath>) -> Result<(), ViewError> {
        let mut by_folder = by_folder(known);
        let mut waiting = vec![PathBuf::new()];
        let mut run_folder: Option<PathBuf> = None;
        while let Some(inner) = waiting.pop() {
            let folder = top.join(&inner);
            let real = self.root.join(&folder);
            if Some(&real) == self.environment.cache_folder.as_ref() {
                self.listing.others.push(folder);
                continue;
            }
            let mut contents = by_folder.remove(&inner).unwrap_or_default();
            // All that lies under a folder is visited right after it.
            run_folder = run_folder.filter(|run| folder.starts_with(run));
            if run_folder.is_none() && real != self.root && is_run_folder(&real) {
                run_folder = Some(folder.clone());
            }
            // Agents would find other agents' answers there. What git tracks is the repository's, wherever it lies.
            if let Some(run) = &run_folder
                && contents.files.extract_if(|_, is_tracked| !*is_tracked).count() > 0
            {
                self.listing.gaps.add(Gap::RunFolder, run.clone());
            }
            for name in &contents.folders {
                if real.join(name).symlink_metadata().is_ok_and(|found| found.is_dir()) {
                    waiting.push(inner.join(name));
                }
            }
            self.add_folder(&folder, contents)?;
        }
        if self.listing.files.len() > MOST_FILES { Err(ViewError::TooManyFiles) } else { Ok(()) }
    }

    /// Sorts what lies right in a folder into files, submodules and others.
    fn add_folder(&mut self, folder: &Path, mut contents: Contents) -> Result<(), ViewError> {
        let entries = fs::read_dir(self.root.join(folder));
        if entries.is_err() {
            self.listing.gaps.add(Gap::Unreadable, folder.into());
        }
        for entry in entries.into_iter().flatten().flatten() {
            let name = entry.file_name();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let is_tracked = contents.files.get(&name) == Some(&true);
            if is_folder && is_tracked && git::is_checkout(&entry.path()) {
                contents.files.remove(&name);
                self.add_checkout(&folder.join(name))?;
            } else if is_folder && is_tracked && !contents.folders.contains(&name) {
                self.listing.gaps.add(Gap::EmptySubmodule, folder.join(name));
            } else if !contents.files.contains_key(&name) && !contents.folders.contains(&name) {
                self.listing.others.push(folder.join(name));
            }
        }
        for (name, is_tracked) in contents.files {
            self.listing.files.push(KnownPath { path: folder.join(name), is_tracked });
        }
        Ok(())
    }
}

impl Listing {
    pub fn of(tree: &Tree, environment: &Environment) -> Result<Self, ViewError> {
        Lister::list(tree, None, environment)
    }

    /// It has the files that the whole listing has right in this folder, and takes less time.
    pub(super) fn of_folder(
        tree: &Tree,
        folder: &Path,
        environment: &Environment,
    ) -> Result<Self, ViewError> {
        Lister::list(tree, Some(folder), environment)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|known| known.path.as_path())
    }

    /// The ignored folders of installed packages.
    pub(super) fn dependencies(&self, root: &Path) -> Vec<PathBuf> {
        let real = self.others.iter().flat_map(|other| packages::at(&root.join(other)));
        let mut found: Vec<_> =
            real.filter_map(|real| Some(real.strip_prefix(root).ok()?.to_owned())).collect();
        found.sort();
        found
    }
}

#[derive(Default)]
struct Contents {
    /// By name, whether it is tracked. A conflicted path is listed several times, and counts once.
    files: HashMap<OsString, bool>,
    folders: HashSet<OsString>,
}

fn by_folder(known: Vec<KnownPath>) -> HashMap<PathBuf, Contents> {
    let mut by_folder = HashMap::<PathBuf, Contents>::new();
    for KnownPath { path, is_tracked } in known {
        let mut steps = path.ancestors().filter_map(|step| Some((step.parent()?, step.file_name()?)));
        let Some((folder, name)) = steps.next() else { continue };
        if !by_folder.contains_key(folder) {
            for (above, name) in steps {
                by_folder.entry(above.into()).or_default().folders.insert(name.into());
            }
        }
        by_folder.entry(folder.into()).or_default().files.insert(name.into(), is_tracked);
    }
    by_folder
}

/// For each path, the outermost part of it that is not on disk. Git lists those of one folder together.
fn outermost_missing<'p>(paths: &'p [PathBuf], root: &Path) -> Vec<&'p Path> {
    let mut missing: Vec<&Path> = Vec::new();
    for path in paths {
        if !missing.last().is_some_and(|last| path.starts_with(last)) {
            missing.extend(path.ancestors().take_while(|part| !root.join(part).exists()).last());
        }
    }
    missing
}

/// By the way that every release has begun a journal, since other programs use the name too.
pub(super) fn is_run_folder(real: &Path) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\{"format":[0-9]+,"version":"[^"]*","token":""#).expect("the pattern is valid")
    });
    let journal = real.join(JOURNAL_NAME);
    let mut start = Vec::new();
    let mut read = || fs::File::open(&journal)?.take(100).read_to_end(&mut start);
    journal.is_file() && read().is_ok() && START.is_match(&start)
}

/// The files and links of a tree without git. With `only`, just those right in that folder.
pub(super) fn walk(tree: &Tree, only: Option<&Path>) -> Result<Vec<KnownPath>, ViewError> {
    let is_export = tree.kind == TreeKind::Export;
    let only = only.map(|folder| tree.root.join(folder));
    let mut walker = ignore::WalkBuilder::new(&tree.root);
    walker.standard_filters(false).require_git(false);
    // The folder may be a part of a download, whose rules lie above it.
    walker.git_ignore(!is_export).git_exclude(!is_export).parents(!is_export);
    walker.filter_entry(move |entry| {
        let is_wanted = only.as_ref().is_none_or(|only| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            if is_folder { only.starts_with(entry.path()) } else { entry.path().parent() == Some(only) }
        });
        entry.depth() == 0 || (is_wanted && is_public(entry.file_name().as_ref()))
    });
    let entries =
        walker.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let paths = entries.filter_map(|entry| Some(entry.path().strip_prefix(&tree.root).ok()?.to_owned()));
    let files: Vec<_> =
        paths.take(MOST_FILES + 1).map(|path| KnownPath { path, is_tracked: is_export }).collect();
    if files.len() > MOST_FILES { Err(ViewError::TooManyFiles) } else { Ok(files) }
}
