//! A journal's first line: all that a run was given.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::template::diff;
use crate::text::one_line;
use crate::workflow::sources::Frozen;
use crate::workflow::{Inputs, Member, Roster};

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
    pub roster: StoredRoster,
    pub options: RunOptions,
    pub files: StoredSources,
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
    pub max_calls: u64,
    pub json: bool,
    pub output: Option<String>,
    pub scripted: bool,
    pub rerun: Option<RerunOptions>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<String>,
    /// An earlier run's output file, which gets this run's result too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub updates: Option<StoredOutput>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredOutput {
    pub path: String,
    pub json: bool,
    /// A hash of what the earlier run left in it. The file is rewritten only while it holds that.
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoredRoster {
    pub agents: Vec<StoredAgent>,
    pub judge: Option<StoredAgent>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredAgent {
    pub name: String,
    pub label: String,
    pub provider: String,
    pub model: Option<String>,
    #[serde(default)]
    pub has_default_model: bool,
    pub effort: Option<String>,
    pub review_effort: Option<String>,
    pub reads_repo: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoredSources {
    pub entry: String,
    pub texts: BTreeMap<String, String>,
    /// By file, and then by a reference in it, the file that this led to.
    pub links: BTreeMap<String, BTreeMap<String, String>>,
}

impl Header {
    /// The task in one line of at most `limit` characters.
    pub fn title(&self, limit: usize) -> String {
        one_line(diff::title(&self.task).as_deref().unwrap_or(&self.task), limit)
    }

    pub fn inputs<'a>(&'a self, roster: &'a Roster) -> Inputs<'a> {
        Inputs { roster, settings: &self.settings, task: Some(&self.task), max_calls: self.options.max_calls }
    }
}

impl StoredOutput {
    pub fn at(path: Option<String>, json: bool) -> Option<Self> {
        path.map(|path| Self { path, json, held: None })
    }
}

impl StoredRoster {
    pub fn everyone(&self) -> impl Iterator<Item = &StoredAgent> {
        self.agents.iter().chain(&self.judge)
    }

    pub fn label<'a>(&'a self, name: &'a str) -> &'a str {
        self.everyone().find(|agent| agent.name == name).map_or(name, |agent| &agent.label)
    }
}

impl From<&Roster> for StoredRoster {
    fn from(roster: &Roster) -> Self {
        let stored = |member: &Member| {
            let Member { name, label, provider, model, has_default_model, effort, review_effort, reads_repo } =
                member.clone();
            StoredAgent { name, label, provider, model, has_default_model, effort, review_effort, reads_repo }
        };
        Self { agents: roster.agents.iter().map(stored).collect(), judge: roster.judge.as_ref().map(stored) }
    }
}

impl From<&StoredRoster> for Roster {
    fn from(roster: &StoredRoster) -> Self {
        let member = |agent: &StoredAgent| {
            let StoredAgent {
                name,
                label,
                provider,
                model,
                has_default_model,
                effort,
                review_effort,
                reads_repo,
            } = agent.clone();
            Member { name, label, provider, model, has_default_model, effort, review_effort, reads_repo }
        };
        Self { agents: roster.agents.iter().map(member).collect(), judge: roster.judge.as_ref().map(member) }
    }
}

impl From<Frozen> for StoredSources {
    fn from(Frozen { entry, texts, links }: Frozen) -> Self {
        Self { entry, texts, links }
    }
}

impl From<StoredSources> for Frozen {
    fn from(StoredSources { entry, texts, links }: StoredSources) -> Self {
        Self { entry, texts, links }
    }
}
