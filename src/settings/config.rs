//! The keys of `jev-planner.json`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// Settings for every run from this folder. Each key stands for the flag of the same name, and flags win.
/// Paths are relative to this file.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    #[serde(rename = "$schema")]
    pub _schema: Option<String>,
    /// The agents, in order, by provider id or by a name that sets `provider`.
    #[serde(default)]
    pub agents: IndexMap<String, AgentConfig>,
    /// A built-in mode.
    pub mode: Option<Mode>,
    /// A workflow file or a built-in workflow, in place of `mode`.
    pub workflow: Option<String>,
    /// The workflow's params.
    #[serde(default)]
    pub set: IndexMap<String, Json>,
    /// By a workflow's name, settings that apply only to it.
    #[serde(default)]
    pub workflows: IndexMap<String, WorkflowConfig>,
    /// A folder of prompts that replace those of the same file name.
    pub prompts: Option<String>,
    /// What the first review is.
    pub review_mode: Option<ReviewMode>,
    /// The most reviews to run.
    #[schemars(range(max = 2))]
    pub review_rounds: Option<u8>,
    /// Have disputed claims about the repository checked.
    pub claim_checks: Option<bool>,
    /// An agent, `auto` or `none`.
    pub finalizer: Option<String>,
    /// Seconds to wait for slow agents; 0 waits for all.
    #[schemars(range(min = 0))]
    pub straggler_grace: Option<f64>,
    /// The shell command that runs the tests, for `build`.
    pub test: Option<String>,
    /// What confined commands get beyond the usual. Only in your own config.
    pub sandbox: Option<SandboxConfig>,
    /// Who judges: `jev`, an agent or a declared judge. Several, with commas between them, are averaged.
    pub judge: Option<String>,
    /// The TypeSafe model.
    pub judge_model: Option<String>,
    /// Seconds allowed for each call.
    pub timeout: Option<f64>,
    /// The most agent calls. A discovered config can only lower the default of 100.
    pub max_calls: Option<u64>,
    /// The most US dollars that a run may spend. Of several configs, the lowest counts.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub max_usd: Option<f64>,
    /// Whether agents continue their conversations.
    pub resume: Option<bool>,
    /// Whether to keep a run folder.
    pub rounds: Option<bool>,
    /// A folder in which each run gets a folder of its own.
    pub runs_dir: Option<String>,
    /// Print the result as JSON.
    pub json: Option<bool>,
    /// Show what the agents do.
    pub verbose: Option<bool>,
    /// Accept a task that looks like a placeholder.
    pub allow_any_task: Option<bool>,
    /// The file for the result of a mode, or of this config's `workflow`.
    pub output: Option<String>,
    /// The task.
    pub task: Option<String>,
    /// The file that holds the task.
    pub task_file: Option<String>,
    /// Files and folders for the agents to read beside the task.
    #[serde(default)]
    pub context: Vec<String>,
    /// The repository. Only in a file passed with `--config`.
    pub cwd: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AgentConfig {
    /// The provider's id, if the key is a name of your own.
    pub provider: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// The effort for reviews and the merge.
    pub review_effort: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SandboxConfig {
    /// More files and folders to read. Each is absolute, starts with `~/`, or starts at the repository's root.
    #[serde(default)]
    pub read: Vec<String>,
    /// More variables: `NAME` passes yours on, and `NAME=VALUE` sets one.
    #[serde(default)]
    pub env: Vec<String>,
    /// The most memory for one command; by default half of the machine's.
    pub memory_mib: Option<std::num::NonZeroU64>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowConfig {
    /// Its params.
    #[serde(default)]
    pub set: IndexMap<String, Json>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Solo,
    Fast,
    Lean,
    Tried,
    Balanced,
    Ultra,
    Debate,
    ClaimChecks,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum ReviewMode {
    Standard,
    Debate,
}

/// The word for a mode, as it is typed.
pub fn word(value: impl Serialize) -> String {
    crate::text::as_typed(&serde_json::json!(value))
}
