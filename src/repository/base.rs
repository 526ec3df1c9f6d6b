//! Where the current branch began.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::default_branch::{DefaultBranch, Reference, USUAL_NAMES};
use super::{Export, GitError, Repository};
use crate::text::{one_line, shell_word, suggest};

/// In a fork, `origin` is the user's own copy, and may have the change already.
const REMOTES_BY_RANK: [&str; 2] = ["upstream", "origin"];

#[derive(Clone)]
pub struct Base {
    /// The branch or commit that the current branch is held against.
    pub name: String,
    /// The latest commit that the two share.
    pub commit: String,
}

/// Some or all of the base's files, from which a review takes its settings.
pub struct BaseFiles {
    pub base: Base,
    pub export: Export,
}

impl BaseFiles {
    /// From the root, for the real path of one of them.
    pub(super) fn inside<'p>(&self, real: &'p Path) -> Option<&'p Path> {
        real.strip_prefix(self.export.repository.root()).ok()
    }
}

impl Repository {
    /// The same repository, whose doors know these files as a tree of their own.
    pub fn beside(&self, files: Arc<BaseFiles>) -> Self {
        Self {
            base_files: Some(files),
            ..Self::new(self.directory.clone(), self.tree.clone(), &self.environment)
        }
    }

    /// As git would name the file at this real path, if it is one of the base's.
    pub fn name_at_the_base(&self, real: &Path) -> Option<String> {
        let files = self.base_files.as_ref()?;
        Some(format!("{}:{}", files.base.name, files.inside(real)?.display()))
    }

    /// None if no branch is checked out.
    pub fn branch(&self) -> Option<String> {
        if !self.tree.is_checkout() {
            return None;
        }
        let name = self.git(&["symbolic-ref", "--quiet", "HEAD"]).ok()?;
        Some(String::from_utf8_lossy(&name).trim().strip_prefix("refs/heads/")?.into())
    }

    /// Against the branch or commit that is named, or else against the default branch.
    pub fn base(&self, named: Option<&str>) -> Result<Base, String> {
        if !self.tree.is_checkout() {
            return Err(
                "this folder is in no git repository, so it has no branch; pipe a diff in instead".into()
            );
        }
        let references = DefaultBranch { checkout: self.root(), environment: &self.environment }.references();
        let references = references.map_err(|error| error.to_string())?;
        let remote = main_remote(&references);
        let Some(name) = named.or_else(|| default_branch(&references, remote)) else {
            let why = "the default branch is not known; name the branch to compare with";
            return Err(self.too_shallow(remote).unwrap_or(why.into()));
        };
        let mut tips = match self.exactly(name, &references) {
            Some(commit) => vec![commit],
            None => self.tips(name, &references, remote),
        };
        if tips.is_empty() {
            tips.extend(self.commit_id(name));
        }
        if tips.is_empty() {
            let branches: BTreeSet<_> = references.iter().map(|reference| &reference.branch).collect();
            let hint = suggest(name, branches);
            let why =
                format!("this clone has no branch or commit `{}`; fetch it, or: {hint}", one_line(name, 80));
            return Err(self.too_shallow(remote).unwrap_or(why));
        }
        match self.latest_shared(&tips) {
            Ok(commit) => Ok(Base { name: name.into(), commit }),
            Err(error) => Err(self.too_shallow(remote).unwrap_or(match error {
                GitError::Failed { stderr } if stderr.is_empty() => {
                    format!("this branch shares no commit with `{name}`")
                }
                error => format!("cannot find where this branch left `{name}`: {error}"),
            })),
        }
    }

    fn latest_shared(&self, tips: &[String]) -> Result<String, GitError> {
        let shared_with = |ours: &str| {
            let arguments: Vec<_> =
                ["merge-base", ours].into_iter().chain(tips.iter().map(String::as_str)).collect();
            self.git(&arguments).map(|commit| String::from_utf8_lossy(&commit).trim().to_owned())
        };
        let before_any_merge = shared_with("HEAD")?;
        // In the middle of a merge, the files have the other side's work already.
        let is_merging = self
            .git(&["rev-parse", "--git-path", "MERGE_HEAD"])
            .is_ok_and(|path| self.root().join(String::from_utf8_lossy(&path).trim()).is_file());
        let is_later =
            |commit: &String| self.git(&["merge-base", "--is-ancestor", &before_any_merge, commit]).is_ok();
        let with_the_merge = is_merging.then(|| shared_with("MERGE_HEAD").ok()).flatten().filter(is_later);
        Ok(with_the_merge.unwrap_or(before_any_merge))
    }

    /// What a commit's id or `REMOTE/BRANCH` stands for. Anyone who can push could give a branch such a name.
    fn exactly(&self, name: &str, references: &[Reference]) -> Option<String> {
        if name.len() >= 40 && name.chars().all(|c| c.is_ascii_hexdigit()) {
            return Some(name.into());
        }
        let (remote, branch) = name.split_once('/')?;
        let is_it = |reference: &&Reference| {
            reference.remote.as_deref() == Some(remote) && reference.branch == branch
        };
        references.iter().find(is_it).map(|reference| reference.commit.clone())
    }

    /// A branch's commits here and on the remote, since either may be ahead.
    fn tips(&self, name: &str, references: &[Reference], remote: Option<&str>) -> Vec<String> {
        let tip = |remote: Option<&str>| {
            let is_it =
                |reference: &&Reference| reference.branch == name && reference.remote.as_deref() == remote;
            references.iter().find(is_it).filter(|_| name != "HEAD").map(|reference| reference.commit.clone())
        };
        match remote.and_then(|remote| tip(Some(remote))) {
            // On that very branch, the change is what has not been pushed.
            Some(pushed) if self.branch().as_deref() == Some(name) => vec![pushed],
            pushed => pushed.into_iter().chain(tip(None)).collect(),
        }
    }

    /// How to mend a shallow clone, if this is one.
    fn too_shallow(&self, remote: Option<&str>) -> Option<String> {
        let answer = self.git(&["rev-parse", "--is-shallow-repository"]).ok()?;
        let remote = remote.unwrap_or("origin");
        let branches = shell_word(&format!("+refs/heads/*:refs/remotes/{remote}/*"));
        answer.starts_with(b"true").then(|| {
            format!(
                "this clone is too shallow to show where the branch began; deepen it with:\n    \
                 git fetch --unshallow {} {branches}",
                shell_word(remote)
            )
        })
    }

    /// Of the commits since `base`, the latest few; the oldest of them first.
    pub fn messages_since(&self, base: &Base, most: usize) -> Result<Vec<String>, GitError> {
        let count = format!("--max-count={most}");
        let range = format!("{}..HEAD", base.commit);
        let log =
            self.git(&["rev-list", "--no-merges", "--reverse", &count, "--format=%x00%B%x00", &range, "--"])?;
        let messages = log.split(|byte| *byte == 0).skip(1).step_by(2);
        Ok(messages.map(|message| String::from_utf8_lossy(message).trim().into()).collect())
    }
}

/// Any other may be a contributor's, whose `main` is the change itself.
fn main_remote(references: &[Reference]) -> Option<&str> {
    let remotes: Vec<_> = references.iter().filter_map(|reference| reference.remote.as_deref()).collect();
    let only_one = remotes.first().filter(|first| remotes.iter().all(|remote| remote == *first));
    REMOTES_BY_RANK.into_iter().find(|name| remotes.contains(name)).or(only_one.copied())
}

fn default_branch<'r>(references: &'r [Reference], remote: Option<&str>) -> Option<&'r str> {
    let declared_by = |remote: Option<&str>| {
        let mut of_that_remote = references.iter().filter(|reference| reference.remote.as_deref() == remote);
        of_that_remote.find_map(|reference| reference.leads_to.as_deref())
    };
    let declared = declared_by(remote).or_else(|| declared_by(Some("origin")));
    let is_ours =
        |reference: &&Reference| reference.remote.is_none() || reference.remote.as_deref() == remote;
    let exists = |name: &&str| references.iter().filter(is_ours).any(|reference| reference.branch == *name);
    declared.or_else(|| USUAL_NAMES.into_iter().find(exists))
}
