//! Rehearsing a workflow for `check`, which may know neither its task nor its agents.

use std::sync::Arc;

use indexmap::IndexMap;

use super::scenario;
use crate::diagnostic::{Problem, Problems};
use crate::runtime::job::Job;
use crate::runtime::rehearsal::{Finding, Rehearsal, rehearse};
use crate::runtime::scenario::Scenario;
use crate::settings::rehearsal::problem;
use crate::settings::selection::Selection;
use crate::settings::{AgentChoices, Workspace, roster};
use crate::syntax::on_large_stack;
use crate::template::value;
use crate::workflow::{Program, Roster, builtin, check_agent_name};

/// How many agents stand for "as many as it needs".
const MANY_AGENTS: usize = 8;

/// What a rehearsal is given, beside its agents.
#[derive(Clone)]
pub struct Given<'a> {
    pub program: &'a Arc<Program>,
    pub settings: IndexMap<String, String>,
    /// Without one, tasks are made up.
    pub task: Option<&'a str>,
}

/// A rehearsal with the agents and params that it had.
pub struct Rehearsed {
    job: Job,
    pub rehearsal: Rehearsal,
}

impl Rehearsed {
    /// None if the workflow refuses these agents or params.
    pub fn new(
        Given { program, settings, task }: &Given,
        roster: Roster,
        earlier: &[Finding],
    ) -> Option<Self> {
        let selection = Selection::new((*program).clone(), settings.clone(), roster);
        let sample = task.unwrap_or(program.root.task.or_sample("Add a made-up feature"));
        let job = scenario::job(&selection, sample, &Scenario::default()).ok()?;
        Some(Self { rehearsal: on_large_stack(|| rehearse(&job.setup, task.is_some(), earlier)), job })
    }

    /// For when the agents are not known: a fault that more or other agents would avoid is no finding.
    /// `named` are the agents that the workflow mentions.
    pub fn with_any_agents(
        given: &Given,
        (usual, named): (&Roster, &[String]),
        workspace: &Workspace,
    ) -> Option<Self> {
        let mut names = usual.names();
        add_names(&mut names, named.iter().cloned());
        let fewest = names.len();
        add_names(&mut names, words_of_params(given.program, &given.settings));
        let numbered = (names.len()..MANY_AGENTS).map(|number| format!("agent{}", number + 1));
        add_names(&mut names, numbered);

        let with = |count: usize, earlier: &[Finding]| {
            Self::new(given, made_up(&names[..count], usual, workspace)?, earlier)
        };
        let mut first = (fewest..=names.len()).chain(1..fewest).find_map(|count| with(count, &[]))?;
        let findings = &mut first.rehearsal.findings;
        if findings.is_empty() {
            return Some(first);
        }
        let larger_counts = first.job.setup.roster.agents.len() + 1..=names.len();
        let Some(wider) = larger_counts.rev().find_map(|count| with(count, findings)) else {
            return Some(first);
        };
        if findings.iter().any(|finding| finding.is_certain) {
            return Some(wider);
        }
        findings.retain(|finding| wider.rehearsal.has(&finding.fault));
        Some(first)
    }

    /// Each with its scenario.
    pub fn problems(self) -> Problems {
        let header = &self.job.header;
        let roster = &self.job.setup.roster;
        let entry = &self.job.setup.program.files.entry;
        let with_scenario = |finding: Finding| {
            let problem = problem(&finding);
            let scenario = Scenario {
                name: Some(problem.message.clone()),
                workflow: Some(builtin::short_name(entry).unwrap_or(entry.clone())),
                agents: roster.agents.iter().map(|member| spec(&member.provider, &member.name)).collect(),
                set: header
                    .settings
                    .iter()
                    .map(|(name, typed)| (name.clone(), typed.as_str().into()))
                    .collect(),
                task: finding.scenario.task.clone().or(Some(header.task.to_string())),
                ..finding.scenario
            };
            Problem { scenario: Some(scenario.to_yaml()), ..problem }
        };
        self.rehearsal.findings.into_iter().map(with_scenario).collect()
    }
}

/// Adds those that can name an agent, and do not yet.
fn add_names(names: &mut Vec<String>, candidates: impl IntoIterator<Item = String>) {
    for name in candidates {
        if check_agent_name(&name).is_ok() && !names.contains(&name) && names.len() < 4 * MANY_AGENTS {
            names.push(name);
        }
    }
}

/// The words in the params' defaults and settings, any of which may be meant as an agent.
fn words_of_params(program: &Program, settings: &IndexMap<String, String>) -> Vec<String> {
    let mut words = Vec::new();
    for param in program.workflows.iter().flat_map(|workflow| &workflow.params) {
        if let Some(default) = &param.default
            && let Ok(default) = default.eval(&|_| None)
        {
            words.extend(value::arguments(&default));
        }
    }
    words.extend(settings.values().cloned());
    words
}

fn spec(provider: &str, name: &str) -> String {
    if provider == name { name.into() } else { format!("{provider}:{name}") }
}

/// A name that is no provider's becomes an agent like the first of the usual ones.
fn made_up(names: &[String], usual: &Roster, workspace: &Workspace) -> Option<Roster> {
    let provider_of = |name: &'_ String| match (usual.member(name), workspace.registry.find(name)) {
        (Some(member), _) => member.provider.clone(),
        (_, Ok(provider)) => provider.id.clone(),
        _ => usual.agents[0].provider.clone(),
    };
    let choices = AgentChoices {
        agents: names.iter().map(|name| spec(&provider_of(name), name)).collect(),
        ..AgentChoices::default()
    };
    roster(&choices, &Default::default(), &workspace.registry).ok()
}
