//! The repository's commits, and a commit's files as a repository of their own.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::git::TreeEntry;
use super::listing::MOST_FILES;
use super::names::is_public;
use super::view::{self, LARGEST_FILE, LARGEST_VIEW};
use super::{GitError, Repository, Tree, TreeKind, ViewError, ViewFolder, git};

/// Or git would run what the repository's config names.
const PLAIN_DIFF: [&str; 6] =
    ["diff-tree", "-r", "--no-commit-id", "--no-renames", "--no-ext-diff", "--no-textconv"];

pub struct Commit {
    pub id: String,
    /// With the address.
    pub author: String,
    pub message: String,
}

struct Blob {
    entry: TreeEntry,
    size: u64,
}

/// A commit's files with no history. They are removed when this is dropped.
pub struct Export {
    pub repository: std::sync::Arc<Repository>,
    _folder: ViewFolder,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Repository {
    fn git(&self, args: &[&str]) -> Result<Vec<u8>, GitError> {
        git::output(git::command(&self.environment, self.root())?.args(args))
    }

    /// The full id of the commit that a name stands for.
    pub fn commit_id(&self, name: &str) -> Option<String> {
        let id = self.git(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ]);
        id.ok().filter(|_| self.tree.is_checkout()).map(|id| text(id.trim_ascii()))
    }

    /// Whether `git stash` made this commit of untracked files, which may be ignored ones.
    pub fn is_a_stash_of_untracked_files(&self, commit: &str) -> bool {
        let parents = self.git(&["rev-list", "--walk-reflogs", "--format=%P", "refs/stash", "--"]);
        parents.is_ok_and(|lines| text(&lines).lines().any(|line| line.split(' ').nth(2) == Some(commit)))
    }

    /// The newest first, and only those with exactly one parent.
    pub fn commits(&self, most: usize) -> Result<Vec<Commit>, GitError> {
        let (count, format) = (format!("--max-count={most}"), "--format=%x00%H%n%an <%ae>%n%B%x00");
        let log =
            self.git(&["rev-list", "--min-parents=1", "--max-parents=1", &count, format, "HEAD", "--"])?;
        let commit = |entry: &[u8]| {
            let entry = text(entry);
            let mut lines = entry.splitn(3, '\n').map(str::to_owned);
            Some(Commit { id: lines.next()?, author: lines.next()?, message: lines.next()? })
        };
        Ok(log.split(|byte| *byte == 0).skip(1).step_by(2).filter_map(commit).collect())
    }

    /// Against its first parent.
    pub fn changed_files(&self, commit: &str) -> Result<Vec<String>, GitError> {
        let names =
            self.git(&[&PLAIN_DIFF[..], &["--name-only", "-z", &format!("{commit}^"), commit]].concat())?;
        Ok(git::fields(&names)
            .filter(|path| is_public(path.as_ref()))
            .map(|path| text(path.as_bytes()))
            .collect())
    }

    pub fn diff(&self, commit: &str, files: &[String]) -> Result<String, GitError> {
        let mut command = git::command(&self.environment, self.root())?;
        command.arg("--literal-pathspecs").args(PLAIN_DIFF).args(["-p", &format!("{commit}^"), commit, "--"]);
        git::output(command.args(files)).map(|diff| text(&diff))
    }

    pub fn files_at(&self, commit: &str) -> Result<Vec<String>, GitError> {
        Ok(self.blobs(commit)?.iter().map(|blob| text(blob.entry.path.as_os_str().as_bytes())).collect())
    }

    /// Fails if a partial clone lacks any of them.
    fn blobs(&self, commit: &str) -> Result<Vec<Blob>, GitError> {
        let listed = self.git(&["ls-tree", "-r", "-l", "-z", "--full-tree", commit])?;
        let entries = git::fields(&listed).filter_map(TreeEntry::parse);
        let blobs = entries.filter(|entry| (entry.is_file() || entry.is_link()) && is_public(&entry.path));
        let blob = |entry: TreeEntry| match entry.size {
            Some(size) => Ok(Blob { entry, size }),
            None => Err(GitError::Lacks { path: entry.path }),
        };
        blobs.map(blob).collect()
    }

    /// The files come straight from git's objects, through no filter.
    pub fn export(&self, commit: &str) -> Result<Export, ViewError> {
        let mut blobs = self.blobs(commit).map_err(ViewError::Git)?;
        if blobs.len() > MOST_FILES {
            return Err(ViewError::TooManyFiles);
        }
        if blobs.iter().map(|blob| blob.size).filter(|size| *size <= LARGEST_FILE).sum::<u64>() > LARGEST_VIEW
        {
            return Err(ViewError::TooLarge);
        }
        // Links come last, so that nothing is written through one.
        blobs.sort_by_key(|blob| blob.entry.is_link());
        let folder = ViewFolder::create(self).map_err(ViewError::Write)?;
        let (root, mut command) =
            (folder.root(), git::command(&self.environment, self.root()).map_err(ViewError::Git)?);
        let directory: PathBuf = root.join(self.prefix()).components().collect();
        command
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut git = command.spawn().map_err(|error| ViewError::Git(GitError::CannotStart(error)))?;
        let (ask, answers) =
            (git.stdin.take().expect("it is piped"), git.stdout.take().expect("it is piped"));
        let written = fs::create_dir_all(&directory)
            .and_then(|()| write_all(&blobs, &root, ask, BufReader::new(answers)));
        git.wait().and(written).map_err(ViewError::Write)?;
        let repository = Self::new(directory, Tree { root, kind: TreeKind::Export }, &self.environment);
        Ok(Export { repository: repository.into(), _folder: folder })
    }
}

fn write_all(blobs: &[Blob], root: &Path, mut ask: impl Write, mut answers: impl BufRead) -> io::Result<()> {
    let folders: std::collections::HashSet<_> =
        blobs.iter().filter_map(|blob| blob.entry.path.parent()).collect();
    folders.into_iter().try_for_each(|folder| fs::create_dir_all(root.join(folder)))?;
    for blob in blobs {
        let mut content = view::too_large(blob.size);
        if blob.size <= LARGEST_FILE {
            ask.write_all(format!("{}\n", blob.entry.id).as_bytes())?;
            let mut head = String::new();
            answers.read_line(&mut head)?;
            if !head.ends_with(&format!(" blob {}\n", blob.size)) {
                return Err(io::Error::other(format!(
                    "git lacks {}; is this a partial clone?",
                    blob.entry.path.display()
                )));
            }
            content.clear();
            answers.by_ref().take(blob.size + 1).read_to_end(&mut content)?;
            content.pop();
        }
        match blob.entry.is_link() {
            // One that cannot be made is left out, as a view leaves out many.
            true => drop(symlink(OsStr::from_bytes(&content), root.join(&blob.entry.path))),
            false => view::write(&root.join(&blob.entry.path), &content, blob.entry.mode)?,
        }
    }
    Ok(())
}
