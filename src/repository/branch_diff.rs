//! The diff from where a branch began to the files as they are now.
//!
//! `git diff` would run the filters that the repository configures, and obey the branch's own attributes. So the
//! files are put into a tree with every filter off, and that is compared under the base's attributes. The index and
//! the objects that this takes are temporary, and the repository is not written to.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::base::BaseFiles;
use super::change::is_a_dot_env;
use super::{GitError, Repository, ViewError, git};
use crate::text::{LARGEST_TEXT, one_line};

/// The variable from which git takes the value of each setting that is switched off.
const NOTHING: &str = "JEV_PLANNER_NOTHING";

pub struct BranchDiff {
    /// It is cut just past the limit for a task.
    pub bytes: Vec<u8>,
    /// The branch's latest commit, if the diff has nothing beyond that.
    pub commit: Option<String>,
    /// Files whose uncommitted text may hold secrets, and is left out.
    pub withheld: Vec<PathBuf>,
}

impl Repository {
    /// The untracked files among `left_out`, which are real paths, are no part of the change.
    pub fn branch_diff(&self, base: &BaseFiles, left_out: &[PathBuf]) -> Result<BranchDiff, String> {
        let mut changed = self.untracked().map_err(|error| error.to_string())?;
        changed.retain(|path| !left_out.contains(&self.root().join(path)));
        self.diff_with(base, changed).map_err(|error| format!("cannot take the branch's diff: {error}"))
    }

    fn diff_with(&self, base: &BaseFiles, mut changed: Vec<PathBuf>) -> Result<BranchDiff, GitError> {
        let scratch = Scratch::beside(self)?;
        changed.extend(scratch.unstaged("d")?);
        let mut withheld: Vec<_> = changed.extract_if(.., |path| is_a_dot_env(path)).collect();
        withheld.retain(|path| self.differs_from_its_commit(&self.root().join(path)));
        withheld.extend(scratch.unstage_secrets()?);
        withheld.dedup();
        let filtered = scratch.filtered_among(&changed)?;
        let cannot_be_shown =
            |path: &mut PathBuf| filtered.contains(path) || is_unreadable(&self.root().join(path));
        let unreadable: Vec<_> = changed.extract_if(.., cannot_be_shown).collect();

        scratch.update_index(&["--force-remove"], &scratch.unstaged("D")?)?;
        scratch.update_index(&["--add", "--replace", "--remove"], &changed)?;
        let tree = line(git::output(scratch.git()?.args(["write-tree", "--missing-ok"]))?);
        let mut bytes = scratch.diff(base, &tree)?;
        for path in &unreadable {
            let name = one_line(&path.to_string_lossy(), 1000);
            bytes.extend(format!("Binary files a/{name} and b/{name} differ\n").into_bytes());
        }
        let is_committed = unreadable.is_empty() && line(self.git(&["rev-parse", "HEAD^{tree}"])?) == tree;
        Ok(BranchDiff { bytes, commit: self.commit_id("HEAD").filter(|_| is_committed), withheld })
    }

    /// Those that a view would hold, apart from those of submodules.
    fn untracked(&self) -> Result<Vec<PathBuf>, ViewError> {
        let is_in_a_submodule = |path: &PathBuf| {
            let mut folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
            folders.any(|folder| git::is_checkout(&self.root().join(folder)))
        };
        let untracked = self.listing()?.files.into_iter().filter(|known| !known.is_tracked);
        Ok(untracked.map(|known| known.path).filter(|path| !is_in_a_submodule(path)).collect())
    }
}

/// Such a file is only named, since git would copy all of it or give up.
fn is_unreadable(file: &Path) -> bool {
    let Ok(found) = file.symlink_metadata() else { return false };
    found.is_file() && (found.len() > LARGEST_TEXT as u64 || File::open(file).is_err())
}

fn as_input(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect()
}

fn line(mut output: Vec<u8>) -> OsString {
    output.pop_if(|last| *last == b'\n');
    OsString::from_vec(output)
}

/// A copy of the repository's index, and a place for new objects.
struct Scratch<'r> {
    repository: &'r Repository,
    git_folder: OsString,
    folder: TempDir,
    /// The keys of the settings that make a filter run.
    filter_settings: Vec<OsString>,
}

impl<'r> Scratch<'r> {
    fn beside(repository: &'r Repository) -> Result<Self, GitError> {
        let path_of = |name| {
            Ok::<_, GitError>(repository.root().join(line(repository.git(&[
                "rev-parse",
                "--git-path",
                name,
            ])?)))
        };
        let folder = tempfile::tempdir().map_err(GitError::CannotStart)?;
        borrow_objects(&path_of("objects")?, &folder.path().join("objects"))
            .map_err(GitError::CannotStart)?;
        copy_index(&path_of("index")?, &folder.path().join("index")).map_err(GitError::CannotStart)?;

        let mut config = git::command(&repository.environment, repository.root())?;
        config.args(["config", "-z", "--name-only", "--get-regexp", r"^filter\."]);
        let filter_settings = git::fields(&git::matches(&mut config, b"")?).map(OsStr::to_owned).collect();
        let git_folder = line(repository.git(&["rev-parse", "--absolute-git-dir"])?);
        Ok(Self { repository, git_folder, folder, filter_settings })
    }

    fn git(&self) -> Result<Command, GitError> {
        self.git_in(self.repository.root(), "index")
    }

    fn git_in(&self, work_tree: &Path, index: &str) -> Result<Command, GitError> {
        let mut command = git::command(&self.repository.environment, work_tree)?;
        command.env("GIT_INDEX_FILE", self.folder.path().join(index));
        command.env("GIT_OBJECT_DIRECTORY", self.folder.path().join("objects"));
        command.arg("--git-dir").arg(&self.git_folder);
        // A split index would be written beside the real one.
        command.args([
            "-c",
            "core.splitIndex=false",
            "-c",
            "core.safecrlf=false",
            "-c",
            "core.compression=0",
        ]);
        // Unlike `-c`, this takes a key that has an equals sign.
        for key in &self.filter_settings {
            command
                .arg([OsStr::new("--config-env="), key, "=".as_ref(), NOTHING.as_ref()].join(OsStr::new("")));
        }
        command.env(NOTHING, "");
        Ok(command)
    }

    /// The tracked files that may differ from the index, in the way that git's `--diff-filter` says.
    fn unstaged(&self, kinds: &str) -> Result<Vec<PathBuf>, GitError> {
        let mut command = self.git()?;
        // To find a submodule's own changes, git would run that submodule's filters.
        command.args([
            "diff-files",
            "-z",
            "--name-only",
            "--ignore-submodules=dirty",
            "--diff-filter",
            kinds,
        ]);
        Ok(git::fields(&git::output(&mut command)?).map(PathBuf::from).collect())
    }

    /// Without its filter, such a file would differ from what git has, and an encrypted one would be in plain text.
    fn filtered_among(&self, paths: &[PathBuf]) -> Result<HashSet<PathBuf>, GitError> {
        if self.filter_settings.is_empty() {
            return Ok(HashSet::new());
        }
        let answers =
            git::output_for(self.git()?.args(["check-attr", "-z", "--stdin", "filter"]), &as_input(paths))?;
        let fields: Vec<_> = answers.split(|byte| *byte == 0).collect();
        let is_configured = |filter: &[u8]| {
            let start = [b"filter.", filter, b"."].concat();
            self.filter_settings.iter().any(|key| key.as_bytes().starts_with(&start))
        };
        // Each answer is a path, the attribute's name and its value.
        let filtered = fields.chunks_exact(3).filter(|answer| is_configured(answer[2]));
        Ok(filtered.map(|answer| OsStr::from_bytes(answer[0]).into()).collect())
    }

    /// Gives each `.env` file that is staged its committed text back, and names those.
    fn unstage_secrets(&self) -> Result<Vec<PathBuf>, GitError> {
        let staged = git::output(self.git()?.args([
            "diff-index",
            "--cached",
            "-z",
            "--name-only",
            "--diff-filter=d",
            "HEAD",
            "--",
        ]))?;
        let secrets: Vec<_> =
            git::fields(&staged).map(PathBuf::from).filter(|path| is_a_dot_env(path)).collect();
        if !secrets.is_empty() {
            self.update_index(&["--force-remove"], &secrets)?;
            let committed = git::output(
                self.git()?.args(["--literal-pathspecs", "ls-tree", "-z", "HEAD", "--"]).args(&secrets),
            )?;
            git::output_for(self.git()?.args(["update-index", "-z", "--index-info"]), &committed)?;
        }
        Ok(secrets)
    }

    fn update_index(&self, flags: &[&str], paths: &[PathBuf]) -> Result<(), GitError> {
        git::output_for(self.git()?.arg("update-index").args(flags).args(["-z", "--stdin"]), &as_input(paths))
            .map(drop)
    }

    fn diff(&self, base: &BaseFiles, tree: &OsStr) -> Result<Vec<u8>, GitError> {
        // Git takes attributes from the work tree and then from the index, so it gets the base's and none.
        let mut command = self.git_in(base.export.repository.root(), "no-index")?;
        command.args([
            "diff-tree",
            "-r",
            "-p",
            "-M",
            "--no-ext-diff",
            "--no-textconv",
            "--ignore-submodules=none",
        ]);
        git::start_of_output(command.arg(&base.base.commit).arg(tree), LARGEST_TEXT + 1)
    }
}

fn borrow_objects(real: &Path, scratch: &Path) -> io::Result<()> {
    fs::create_dir_all(scratch.join("info"))?;
    fs::write(scratch.join("info/alternates"), real.as_os_str().as_bytes())
}

/// By the index's own time, git knows which files may have changed without a new time.
fn copy_index(real: &Path, copy: &Path) -> io::Result<()> {
    let written = real.metadata()?.modified()?;
    fs::copy(real, copy)?;
    File::open(copy)?.set_modified(written)
}
