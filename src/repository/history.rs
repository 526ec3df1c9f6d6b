//! The repository's commits, and what each holds and changes.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::git::TreeEntry;
use super::names::is_public;
use super::{GitError, Repository, git};

/// Or git would run what the repository's config names.
const PLAIN_DIFF: [&str; 7] = [
    "diff-tree",
    "-r",
    "--ignore-submodules",
    "--no-commit-id",
    "--no-renames",
    "--no-ext-diff",
    "--no-textconv",
];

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

    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.git(&["merge-base", one, other]).ok().map(|id| text(id.trim_ascii()))
    }

    /// Less the private ones.
    pub fn changed_files(&self, from: &str, to: &str) -> Result<Vec<String>, GitError> {
        let names = self.git(&[&PLAIN_DIFF[..], &["--name-only", "-z", from, to, "--"]].concat())?;
        Ok(git::fields(&names)
            .filter(|path| is_public(path.as_ref()))
            .map(|path| text(path.as_bytes()))
            .collect())
    }

    /// `flags` say which form it has, such as `--patch` or `--binary`.
    pub fn diff(&self, from: &str, to: &str, files: &[String], flags: &[&str]) -> Result<String, GitError> {
        let mut diff = String::new();
        for some in files.chunks(git::PATHS_AT_ONCE) {
            let mut command = git::command(&self.environment, self.root())?;
            command.arg("--literal-pathspecs").args(PLAIN_DIFF).args(flags).args([from, to, "--"]);
            diff += &text(&git::output(command.args(some))?);
        }
        Ok(diff)
    }

    /// For each line of the file that `commit` changed or removed, the commit that wrote it, and the file's path then.
    pub fn origins_of_changed_lines(
        &self,
        commit: &str,
        file: &str,
    ) -> Result<Vec<(String, String)>, GitError> {
        let parent = format!("{commit}^");
        let diff = self.diff(&parent, commit, &[file.into()], &["--patch", "--unified=0"])?;
        let old_lines = |line: &str| {
            let range = line.strip_prefix("@@ -")?.split(' ').next()?;
            let (start, count) = range.split_once(',').unwrap_or((range, "1"));
            (count != "0").then(|| format!("-L{start},+{count}"))
        };
        let ranges: Vec<_> = diff.lines().filter_map(old_lines).collect();
        if ranges.is_empty() {
            return Ok(Vec::new());
        }
        let mut command = git::command(&self.environment, self.root())?;
        command.args([
            "-c",
            "core.quotePath=false",
            "blame",
            "--no-textconv",
            "--ignore-revs-file=",
            "--line-porcelain",
            "-w",
        ]);
        let blamed = text(&git::output(command.args(ranges).args([&parent, "--", file]))?);
        // Each line's record starts with its commit, and ends with its text after a tab.
        let mut origins = Vec::new();
        let mut record = Vec::new();
        for line in blamed.split('\n') {
            if !line.starts_with('\t') {
                record.push(line);
                continue;
            }
            let id = record.first().and_then(|first| first.split(' ').next());
            let path = record.iter().find_map(|line| line.strip_prefix("filename "));
            origins.extend(id.zip(path).map(|(id, path)| (id.into(), path.into())));
            record.clear();
        }
        Ok(origins)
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
