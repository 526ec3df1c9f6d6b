//! The flags that the commands which start a new run share.

use std::path::PathBuf;

use super::attempt::AttemptFlags;
use crate::settings::{
    AgentChoices, AttemptSettings, RunSettings, WorkflowChoices, WorkspaceChoices, switch, typed_providers,
};

/// Those of any new run.
#[derive(Clone, clap::Args)]
pub struct CommonFlags {
    /// The TypeSafe model [default: jev-latest]
    #[arg(long, value_name = "MODEL", help_heading = "Agents")]
    judge_model: Option<String>,
    /// Start every call afresh, and keep no conversation (--resume undoes a config's choice)
    #[arg(long, help_heading = "Agents")]
    no_resume: bool,
    #[arg(long, hide = true, overrides_with = "no_resume")]
    resume: bool,
    #[command(flatten)]
    pub attempt: AttemptFlags,
    /// Keep the run in this new or empty folder, relative to --cwd
    #[arg(long, value_name = "DIR", help_heading = "Output", conflicts_with = "no_rounds")]
    rounds_dir: Option<PathBuf>,
    /// Keep no run folder (--rounds undoes a config's choice)
    #[arg(long, help_heading = "Output")]
    no_rounds: bool,
    #[arg(long, hide = true, overrides_with = "no_rounds")]
    rounds: bool,
    #[command(flatten)]
    pub workspace: WorkspaceChoices,
}

/// Those that tune the workflow of a command which has one of its own, and so no mode.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Workflow")]
pub struct OwnWorkflowFlags {
    /// A workflow in place of this command's own
    #[arg(short, long, value_name = "FILE|NAME")]
    workflow: Option<String>,
    /// A param of the workflow; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// A folder of prompts that replace those of the same file name
    #[arg(long, value_name = "DIR")]
    prompts: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Agents")]
    agents: AgentChoices,
}

impl CommonFlags {
    pub fn settings(&self, agents: &AgentChoices) -> Result<RunSettings, String> {
        Ok(RunSettings {
            attempt: AttemptSettings {
                chosen_providers: typed_providers(agents),
                ..self.attempt.settings()?
            },
            judge_model: self.judge_model.clone(),
            conversations: switch(self.resume, self.no_resume),
            rounds_dir: self.rounds_dir.clone(),
            rounds: switch(self.rounds, self.no_rounds),
            has_own_agents: !agents.agents.is_empty(),
            ..RunSettings::default()
        })
    }
}

impl From<OwnWorkflowFlags> for WorkflowChoices {
    fn from(OwnWorkflowFlags { workflow, set, prompts, agents }: OwnWorkflowFlags) -> Self {
        Self { workflow, set, prompts, agents, ..Self::default() }
    }
}
