//! What picks a repository, a workflow and its agents, as it was typed.

use std::path::PathBuf;

use indexmap::IndexMap;

use super::config::{Mode, ReviewMode};
use crate::repository::Standing;
use crate::workflow::Roster;

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[cfg_attr(feature = "cli", command(next_help_heading = "Where"))]
pub struct WorkspaceChoices {
    /// The repository [default: the current folder]
    #[cfg_attr(feature = "cli", arg(short = 'C', long, value_name = "DIR"))]
    pub cwd: Option<PathBuf>,
    /// Read this config in place of the repository's jev-planner.json
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "FILE", overrides_with = "no_config"))]
    pub config: Option<PathBuf>,
    /// Read no config
    #[cfg_attr(feature = "cli", arg(long))]
    pub no_config: bool,
    /// More providers, in the form of the built-in registry
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub providers: Option<PathBuf>,
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[cfg_attr(feature = "cli", command(next_help_heading = "Workflow"))]
pub struct WorkflowChoices {
    /// A built-in mode [default: balanced]
    #[cfg_attr(feature = "cli", arg(long, ignore_case = true, conflicts_with = "workflow"))]
    pub mode: Option<Mode>,
    /// A workflow file, or a built-in workflow's name
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "FILE|NAME"))]
    pub workflow: Option<String>,
    /// In place of those two, a workflow that a scenario or an MCP client names.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub named_elsewhere: Option<NamedWorkflow>,
    /// In place of `agents`, those that the library's user has put together.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub roster: Option<Roster>,
    /// Beside `set`, the params that the library's user has set.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub params: IndexMap<String, String>,
    /// A param of the workflow; repeatable
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME=VALUE"))]
    pub set: Vec<String>,
    /// A folder of prompts that replace those of the same file name
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub prompts: Option<PathBuf>,
    /// The most reviews to run: 0, 1 or 2
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", allow_negative_numbers = true))]
    pub review_rounds: Option<String>,
    /// What the first review is
    #[cfg_attr(feature = "cli", arg(long, value_name = "MODE", ignore_case = true))]
    pub review_mode: Option<ReviewMode>,
    /// Have disputed claims about the repository checked; implies a debate
    #[cfg_attr(feature = "cli", arg(long, overrides_with = "no_claim_checks"))]
    pub claim_checks: bool,
    #[cfg_attr(feature = "cli", arg(long, hide = true))]
    pub no_claim_checks: bool,
    /// Who merges: an agent, `auto`, or `none` to keep the stronger plan
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    pub finalizer: Option<String>,
    /// The shell command that runs the tests, for a workflow that builds
    #[cfg_attr(feature = "cli", arg(long, value_name = "COMMAND"))]
    pub test: Option<String>,
    /// How long a round waits for slow agents; 0 waits for all
    #[cfg_attr(feature = "cli", arg(long, value_name = "SECONDS", allow_negative_numbers = true))]
    pub straggler_grace: Option<String>,
    #[cfg_attr(feature = "cli", command(flatten, next_help_heading = "Agents"))]
    pub agents: AgentChoices,
}

#[derive(Clone, Debug)]
pub struct NamedWorkflow {
    pub name: String,
    /// What the name is relative to.
    pub base: PathBuf,
    pub named_by: Standing,
}

/// Each override is `NAME=VALUE`.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct AgentChoices {
    /// The agents, comma-separated; `codex:sol` runs a provider under a name [default: codex,claude]
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "PROVIDER[:NAME],…", value_delimiter = ','))]
    pub agents: Vec<String>,
    /// An agent's model; repeatable
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "NAME=MODEL"))]
    pub model: Vec<String>,
    /// An agent's reasoning effort; repeatable
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "NAME=LEVEL"))]
    pub effort: Vec<String>,
    /// Its effort for reviews and the merge; repeatable
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME=LEVEL"))]
    pub review_effort: Vec<String>,
    /// Who judges: `jev`, an agent or a declared judge; several are averaged [default: jev]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME,…"))]
    pub judge: Option<String>,
}

/// A flag with a `--no-` form.
pub fn switch(on: bool, off: bool) -> Option<bool> {
    (on || off).then_some(on)
}

impl WorkflowChoices {
    /// Whether `--set` names this param.
    pub fn sets(&self, param: &str) -> bool {
        self.set.iter().any(|typed| typed.split('=').next().is_some_and(|name| name.trim() == param))
    }

    pub fn names_a_workflow(&self) -> bool {
        self.mode.is_some() || self.workflow.is_some() || self.named_elsewhere.is_some()
    }
}
