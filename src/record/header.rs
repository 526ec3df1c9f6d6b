//! A journal's first line: all that a run was given.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::template::diff;
use crate::text::one_line;
use crate::workflow::sources::FrozenSources;
use crate::workflow::{Inputs, Roster};

pub const FORMAT: u64 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: u64,
    pub version: String,
    /// Tells this run from all others.
    pub token: String,
    pub started: String,
    pub workflow: String,
    pub task: Arc<str>,
    /// The params that were set, as typed.
    pub settings: IndexMap<String, String>,
    pub roster: Roster,
    pub options: RunOptions,
    pub files: FrozenSources,
}

/// Paths are relative to the repository where they can be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunOptions {
    /// `Repository::identity` of the folder that it ran in.
    pub repository: String,
    pub workflow_file: String,
    pub prompts: Option<String>,
    pub conversations: bool,
    pub timeout: f64,
    pub judge_model: String,
    #[serde(default)]
    pub has_default_judge_model: bool,
    /// The name of a judge that the library's user brought.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_judge: Option<String>,
    pub max_calls: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_usd: Option<f64>,
    pub json: bool,
    pub output: Option<String>,
    pub scripted: bool,
    pub rerun: Option<RerunOptions>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<String>,
    /// The folders of installed packages, from where agents start.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<String>,
    /// The branch that was checked out, if one was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The commit at which the branch began, if that was named. Otherwise the default branch tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// Agents start at the repository's root, where the paths of the run's diff do.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub starts_at_root: bool,
    /// The file that a revision took its plan from, which gets the result too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub updates: Option<StoredOutput>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredOutput {
    pub path: String,
    pub json: bool,
    /// A hash of what it held when the run began. The file is rewritten only while it holds that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RerunOptions {
    pub of: String,
    pub from: Vec<String>,
    #[serde(default)]
    pub allow_stale: bool,
}

impl Header {
    /// The task in one line of at most `limit` characters.
    pub fn title(&self, limit: usize) -> String {
        one_line(diff::title(&self.task).as_deref().unwrap_or(&self.task), limit)
    }

    /// The name of whoever judges in place of Jev.
    pub fn judge_label(&self) -> Option<String> {
        self.roster.judges.label().or(self.options.own_judge.clone())
    }

    pub fn judge_name(&self) -> String {
        self.judge_label().unwrap_or("Jev".into())
    }

    /// The label of the server that a ballot goes to.
    pub fn server_label(&self, server: Option<&str>) -> &str {
        match self.roster.judges.all().iter().find(|juror| Some(juror.name()) == server) {
            Some(juror) => juror.label(),
            None => self.options.own_judge.as_deref().unwrap_or("Jev"),
        }
    }

    pub fn inputs(&self) -> Inputs<'_> {
        Inputs {
            roster: &self.roster,
            settings: &self.settings,
            task: Some(&self.task),
            max_calls: self.options.max_calls,
        }
    }
}

impl StoredOutput {
    pub fn at(path: Option<String>, json: bool) -> Option<Self> {
        path.map(|path| Self { path, json, held: None })
    }
}
