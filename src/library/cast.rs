//! A planner's workflow, agents and params, and the selection that they make.

use indexmap::IndexMap;

use super::workflow::Workflow;
use crate::providers::Registry;
use crate::settings::selection::Selection;
use crate::settings::sources::check_leads;
use crate::settings::{self, OWN_PROVIDER, WorkflowChoices, Workspace};
use crate::workflow::{Judges, Member, Roster, check_agent_name};

pub(super) enum Seat {
    Provider { spec: String, model: Option<String> },
    Own { name: String, reads_repo: bool },
}

/// What is run, and by whom.
pub(super) struct Cast {
    pub workflow: Workflow,
    pub seats: Vec<Seat>,
    pub judging_agent: Option<String>,
    pub params: IndexMap<String, String>,
}

impl Cast {
    pub fn select(&self, workspace: &Workspace) -> Result<Selection, String> {
        let roster = self.roster(&workspace.registry)?;
        let Workflow { program, entry_file, prompts, leads, consulted } = self.workflow.clone();
        check_leads(&leads, &workspace.repository)?;
        let files = leads.into_iter().map(|lead| lead.to).collect();
        Ok(Selection {
            entry_file,
            prompts,
            files,
            consulted,
            ..Selection::new(program, self.params.clone(), roster)
        })
    }

    /// For a follow-up, whose workflow is a built-in one.
    pub fn choices(&self, workspace: &Workspace) -> Result<WorkflowChoices, String> {
        let roster = Some(self.roster(&workspace.registry)?);
        Ok(WorkflowChoices { roster, params: self.params.clone(), ..WorkflowChoices::default() })
    }

    fn roster(&self, registry: &Registry) -> Result<Roster, String> {
        let mut roster = Roster::default();
        for seat in &self.seats {
            let member = seat.member(registry)?;
            if roster.find(&member.name).is_ok() {
                return Err(format!("two agents are named `{}`", member.name));
            }
            roster.agents.push(member);
        }
        if roster.agents.is_empty() {
            return Err("a run needs an agent; add one with `provider` or `agent`".into());
        }
        let judge = self.judging_agent.as_ref().map(|name| {
            roster.find(name).cloned().map_err(|_| format!("the judge `{name}` is not one of the agents"))
        });
        Ok(Roster { judges: Judges::of_agent(judge.transpose()?), ..roster })
    }
}

impl Seat {
    fn member(&self, registry: &Registry) -> Result<Member, String> {
        match self {
            Self::Provider { spec, model } => settings::agent(spec, model.clone(), registry),
            Self::Own { name, reads_repo } => {
                check_agent_name(name)?;
                let (name, label, provider) = (name.clone(), name.clone(), OWN_PROVIDER.into());
                Ok(Member { name, label, provider, reads_repo: *reads_repo, ..Member::default() })
            }
        }
    }
}
