//! The repository's commits, and what each holds and changes.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::git::TreeEntry;
use super::names::is_public;
use super::{GitError, Repository, git};

/// Or git would run what the repository's config names.
const PLAIN_DIFF: [&str; 6] =
    ["diff-tree", "-r", "--no-commit-id", "--no-renames", "--no-ext-diff", "--no-textconv"];

pub struct Commit {
    pub id: String,
    /// The author's name and address.
    pub author: String,
    pub message: String,
}

/// A file or link in a commit.
#[derive(PartialEq)]
pub(super) struct Blob {
    pub entry: TreeEntry,
    pub size: u64,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Repository {
    pub(super) fn git(&self, args: &[&str]) -> Result<Vec<u8>, GitError> {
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
        let count = format!("--max-count={most}");
        let format = "--format=%x00%H%n%an <%ae>%n%B%x00";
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
        Ok(self
            .blobs(commit, &|_| true)?
            .iter()
            .map(|blob| text(blob.entry.path.as_os_str().as_bytes()))
            .collect())
    }

    /// Fails if a partial clone lacks any of those that are wanted.
    pub(super) fn blobs(
        &self,
        commit: &str,
        is_wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<Blob>, GitError> {
        let listed = self.git(&["ls-tree", "-r", "-l", "-z", "--full-tree", commit])?;
        let entries =
            git::fields(&listed).filter_map(TreeEntry::parse).filter(|entry| is_wanted(&entry.path));
        let blobs = entries.filter(|entry| (entry.is_file() || entry.is_link()) && is_public(&entry.path));
        let blob = |entry: TreeEntry| match entry.size {
            Some(size) => Ok(Blob { entry, size }),
            None => Err(GitError::Lacks { path: entry.path }),
        };
        blobs.map(blob).collect()
    }
}
