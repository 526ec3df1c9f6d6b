//! The default branch's ignore rules. A branch that drops a rule must not have the user's private files sent.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::ViewError;
use super::git::{self, GitError};
use crate::platform::Environment;

/// For a repository in which no remote says which branch it is.
pub(super) const USUAL_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];
const MOST_COMMITS: usize = 10;

pub struct DefaultBranch<'a> {
    pub checkout: &'a Path,
    pub environment: &'a Environment,
}

pub struct Reference {
    pub commit: String,
    /// None for a local branch.
    pub remote: Option<String>,
    /// Without `refs/heads/`, or without its remote.
    pub branch: String,
    /// For a remote's `HEAD`, the branch that it stands for.
    pub leads_to: Option<String>,
}

fn remote_of(reference: &str) -> Option<String> {
    Some(reference.strip_prefix("refs/remotes/")?.split_once('/')?.0.into())
}

/// `refs/heads/main` and `refs/remotes/origin/main` are both `main`.
fn branch_of(reference: &str) -> Option<String> {
    let remote_branch = || Some(reference.strip_prefix("refs/remotes/")?.split_once('/')?.1);
    reference.strip_prefix("refs/heads/").or_else(remote_branch).map(str::to_owned)
}

impl DefaultBranch<'_> {
    /// Those of these untracked paths that its rules, with the user's own, would ignore.
    pub fn ignored_among(&self, paths: &[PathBuf]) -> Result<HashSet<PathBuf>, ViewError> {
        let mut ignored = HashSet::new();
        if paths.is_empty() {
            return Ok(ignored);
        }
        let folders: BTreeSet<_> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        let rule_files: Vec<_> = folders.into_iter().map(|folder| folder.join(".gitignore")).collect();
        for commit in self.commits()? {
            // Git does the matching itself, in a work tree that has nothing but that commit's rules.
            let rules = tempfile::tempdir().map_err(ViewError::Write)?;
            for some in rule_files.chunks(git::PATHS_AT_ONCE) {
                self.copy_rules(&commit, some, rules.path())?;
            }
            ignored.extend(self.ignored_under(rules.path(), paths)?);
        }
        Ok(ignored)
    }

    /// Its local and its remote tips, since either may have a rule that the other lacks.
    fn commits(&self) -> Result<Vec<String>, GitError> {
        let references = self.references()?;
        let declared: Vec<_> =
            references.iter().filter_map(|reference| reference.leads_to.as_deref()).collect();
        let tips_of = |names: &[&str]| -> BTreeSet<_> {
            let named = references.iter().filter(|reference| names.contains(&reference.branch.as_str()));
            named.map(|reference| reference.commit.clone()).collect()
        };
        let mut tips = tips_of(&declared);
        if tips.is_empty() {
            tips = tips_of(&USUAL_NAMES);
        }
        // Any branch could be the default one, then.
        if tips.is_empty() {
            tips = references.iter().map(|reference| reference.commit.clone()).collect();
        }
        Ok(tips.into_iter().take(MOST_COMMITS).collect())
    }

    pub fn references(&self) -> Result<Vec<Reference>, GitError> {
        let mut command = git::command(self.environment, self.checkout)?;
        command.args([
            "for-each-ref",
            "--format=%(objectname) %(refname) %(symref)",
            "refs/heads",
            "refs/remotes",
        ]);
        let reference = |line: &str| {
            let mut words = line.split(' ');
            let commit = words.next()?.into();
            let name = words.next()?;
            Some(Reference {
                commit,
                remote: remote_of(name),
                branch: branch_of(name)?,
                leads_to: words.next().and_then(branch_of),
            })
        };
        Ok(String::from_utf8_lossy(&git::output(&mut command)?).lines().filter_map(reference).collect())
    }

    /// Writes those of these files that the commit has.
    fn copy_rules(&self, commit: &str, rule_files: &[PathBuf], target: &Path) -> Result<(), ViewError> {
        let mut command = git::command(self.environment, self.checkout)?;
        command.args(["--literal-pathspecs", "ls-tree", "-z", commit, "--"]).args(rule_files);
        let listed = git::output(&mut command)?;
        // Git reads no rules through a link.
        let is_a_plain_file = |entry: &git::TreeEntry| entry.is_file() && rule_files.contains(&entry.path);
        for entry in git::fields(&listed).filter_map(git::TreeEntry::parse).filter(is_a_plain_file) {
            // A partial clone may lack the rules, and then any file could be private.
            let rules = git::blob(self.environment, self.checkout, entry.id.as_ref()).unwrap_or(b"*".into());
            let path = target.join(&entry.path);
            fs::create_dir_all(path.with_file_name(""))
                .and_then(|()| fs::write(path, rules))
                .map_err(ViewError::Write)?;
        }
        Ok(())
    }

    fn ignored_under(&self, rules: &Path, paths: &[PathBuf]) -> Result<Vec<PathBuf>, GitError> {
        let mut command = git::command(self.environment, self.checkout)?;
        command.arg("--work-tree").arg(rules);
        git::ignored(command, paths)
    }
}
