//! A recorded run's settings, for a new run that builds on it.

use std::path::Path;

use super::config::{AgentConfig, Config};
use super::layer::{Layer, Origin};
use super::locate::{self, Located};
use super::selection::{Selection, select};
use super::{WorkflowChoices, Workspace};
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::resolve;
use crate::record::header::Header;
use crate::workflow::Member;

/// A run's own settings as a config. They have the standing of a discovered one.
pub fn settings_of(header: &Header, folder: &Path, workspace: &Workspace) -> Layer {
    let Header { options, roster, .. } = header;
    let Workspace { layer, repository, .. } = workspace;
    let agent = |agent: &Member| {
        let Member { name, provider, model, effort, review_effort, .. } = agent.clone();
        let model = model.filter(|_| !agent.has_default_model);
        (name, AgentConfig { provider: Some(provider), model, effort, review_effort })
    };
    let is_in_runs_dir = locate::parents(workspace).is_ok_and(|parents| {
        parents.len() > 1 && resolve(&parents[0]).is_ok_and(|parent| folder.starts_with(parent))
    });
    let runs_dir = folder
        .parent()
        .filter(|parent| is_in_runs_dir && repository.writable(&repository.standing(), parent).is_ok());
    let config = Config {
        agents: roster.everyone().map(agent).collect(),
        judge: roster.judges.names(),
        workflow: Some(options.workflow_file.clone()),
        prompts: options.prompts.clone(),
        set: header.settings.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect(),
        judge_model: Some(options.judge_model.clone()).filter(|_| !options.has_default_judge_model),
        timeout: Some(options.timeout),
        max_calls: Some(options.max_calls.min(layer.config.max_calls.unwrap_or(u64::MAX))),
        max_usd: options
            .max_usd
            .into_iter()
            .chain(layer.all().filter_map(|layer| layer.config.max_usd))
            .reduce(f64::min),
        resume: Some(options.conversations),
        json: Some(options.json),
        context: options.context.clone(),
        runs_dir: runs_dir.map(|parent| repository.portable(parent)),
        ..Config::default()
    };
    let mut adopted = Layer::new(config, &repository.directory, repository.standing(), Origin::Run);
    adopted.file.clone_from(&layer.file);
    adopted
}

/// Today's workflow and prompts, under a run's own settings and then these choices.
pub fn select_again(
    header: &Header,
    mut choices: WorkflowChoices,
    located: &mut Located,
) -> Result<Selection, Refusal> {
    located.workspace.layer = settings_of(header, &located.folder, &located.workspace);
    if choices.agents.agents.is_empty() {
        // An agent that only judged is not one of them.
        choices.agents.agents =
            header.roster.agents.iter().map(|agent| format!("{}:{}", agent.provider, agent.name)).collect();
    }
    select(&choices, &located.workspace)
}
