//! A commit's files as a repository of their own, with no history.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use super::history::Blob;
use super::view_error::{LARGEST_FILE, LARGEST_VIEW, MOST_FILES};
use super::{GitError, Repository, Tree, TreeKind, ViewError, ViewFolder, git, view};
use crate::platform::paths::resolve;

/// The files are removed when this is dropped.
pub struct Export {
    pub repository: Arc<Repository>,
    folder: ViewFolder,
    /// What the folder holds.
    blobs: Vec<Blob>,
}

impl Repository {
    /// The files come straight from git's objects, through no filter.
    ///
    /// `spare` is an export that nothing has written to. Its folder is taken over, with the files that both commits have.
    pub fn export(&self, commit: &str, spare: Option<Export>) -> Result<Export, ViewError> {
        self.export_blobs(self.blobs(commit, &|_| true)?, spare)
    }

    /// Only the files whose paths from the root are wanted, and those that links among them lead to.
    pub fn export_some(&self, commit: &str, is_wanted: &dyn Fn(&Path) -> bool) -> Result<Export, ViewError> {
        let export = self.export_blobs(self.blobs(commit, is_wanted)?, None)?;
        let root = export.folder.root();
        let target_of = |link: &Blob| {
            let link = root.join(&link.entry.path);
            let target = resolve(&link.with_file_name("").join(link.read_link().ok()?)).ok()?;
            Some(target.strip_prefix(&root).ok()?.to_owned())
        };
        let targets: HashSet<_> =
            export.blobs.iter().filter(|blob| blob.entry.is_link()).filter_map(target_of).collect();
        if targets.is_empty() {
            return Ok(export);
        }
        self.export_blobs(
            self.blobs(commit, &|path| is_wanted(path) || targets.contains(path))?,
            Some(export),
        )
    }

    /// Writes all of a commit's files into a new folder.
    pub(super) fn write_commit(&self, commit: &str, root: &Path) -> Result<(), ViewError> {
        let mut blobs = self.blobs(commit, &|_| true)?;
        check_size(&blobs)?;
        blobs.sort_by_key(|blob| blob.entry.is_link());
        fs::create_dir(root).map_err(ViewError::Write)?;
        self.write_blobs(&blobs.iter().collect::<Vec<_>>(), root)
    }

    fn export_blobs(&self, mut blobs: Vec<Blob>, spare: Option<Export>) -> Result<Export, ViewError> {
        check_size(&blobs)?;
        // The starting folder takes the place of whatever an old commit had in its way.
        blobs.retain(|blob| !self.prefix().starts_with(&blob.entry.path));
        // Links come last, so that nothing is written through one.
        blobs.sort_by_key(|blob| blob.entry.is_link());

        let (folder, earlier_blobs) = match spare {
            Some(spare) => (spare.folder, spare.blobs),
            None => (ViewFolder::create(self).map_err(ViewError::Write)?, Vec::new()),
        };
        let root = folder.root();
        for blob in those_not_in(&earlier_blobs, &blobs) {
            view::remove(&root, &blob.entry.path).map_err(ViewError::Write)?;
        }
        let directory: PathBuf = root.join(self.prefix()).components().collect();
        fs::create_dir_all(&directory).map_err(ViewError::Write)?;
        self.write_blobs(&those_not_in(&blobs, &earlier_blobs), &root)?;

        let repository = Self {
            origin: Some(self.root().into()),
            ..Self::new(directory, Tree { root, kind: TreeKind::Export }, &self.environment)
        };
        Ok(Export { repository: repository.into(), folder, blobs })
    }

    fn write_blobs(&self, blobs: &[&Blob], root: &Path) -> Result<(), ViewError> {
        let mut command = git::command(&self.environment, self.root())?;
        command
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut git = command.spawn().map_err(GitError::CannotStart)?;
        let requests = git.stdin.take().expect("it is piped");
        let answers = git.stdout.take().expect("it is piped");
        let written = write_all(blobs, root, requests, BufReader::new(answers));
        git.wait().and(written).map_err(ViewError::Write)
    }
}

fn check_size(blobs: &[Blob]) -> Result<(), ViewError> {
    if blobs.len() > MOST_FILES {
        return Err(ViewError::TooManyFiles);
    }
    let size: u64 = blobs.iter().map(|blob| blob.size).filter(|size| *size <= LARGEST_FILE).sum();
    if size > LARGEST_VIEW {
        return Err(ViewError::TooLarge);
    }
    Ok(())
}

/// A link never counts as shared: all are removed before any file is written, and made again afterwards.
fn those_not_in<'b>(blobs: &'b [Blob], others: &[Blob]) -> Vec<&'b Blob> {
    let others: HashMap<_, _> = others.iter().map(|blob| (blob.entry.path.as_os_str(), blob)).collect();
    let is_shared =
        |blob: &Blob| !blob.entry.is_link() && others.get(blob.entry.path.as_os_str()) == Some(&blob);
    blobs.iter().filter(|blob| !is_shared(blob)).collect()
}

fn write_all(
    blobs: &[&Blob],
    root: &Path,
    mut requests: impl Write,
    mut answers: impl BufRead,
) -> io::Result<()> {
    let folders: HashSet<_> = blobs.iter().filter_map(|blob| blob.entry.path.parent()).collect();
    for folder in folders {
        fs::create_dir_all(root.join(folder))?;
    }
    for blob in blobs {
        let content = read_blob(blob, &mut requests, &mut answers)?;
        let path = root.join(&blob.entry.path);
        if blob.entry.is_link() {
            // One that cannot be made is left out, as a view leaves out many.
            let _ = symlink(OsStr::from_bytes(&content), path);
        } else {
            view::write(&path, &content, blob.entry.mode)?;
        }
    }
    Ok(())
}

/// Asks `git cat-file --batch`, which answers with a line about the blob, its bytes, and a line break.
fn read_blob(blob: &Blob, requests: &mut impl Write, answers: &mut impl BufRead) -> io::Result<Vec<u8>> {
    if blob.size > LARGEST_FILE {
        return Ok(view::too_large(blob.size));
    }
    requests.write_all(format!("{}\n", blob.entry.id).as_bytes())?;
    let mut heading = String::new();
    answers.read_line(&mut heading)?;
    if !heading.ends_with(&format!(" blob {}\n", blob.size)) {
        let path = blob.entry.path.display();
        return Err(io::Error::other(format!("git lacks {path}; is this a partial clone?")));
    }
    let mut content = Vec::with_capacity(blob.size as usize + 1);
    answers.take(blob.size + 1).read_to_end(&mut content)?;
    content.pop();
    Ok(content)
}
