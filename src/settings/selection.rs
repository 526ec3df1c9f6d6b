//! Choosing a workflow, its params and its agents.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;

use super::config::{Mode, word};
use super::replacements::check_replacements;
use super::{WorkflowChoices, Workspace, params, roster};
use crate::diagnostic::refusal::Refusal;
use crate::repository::Standing;
use crate::workflow::sources::Compiler;
use crate::workflow::{Inputs, Program, Roster, builtin};

/// A compiled workflow with its params and agents.
#[derive(Clone)]
pub struct Selection {
    pub program: Arc<Program>,
    pub settings: IndexMap<String, String>,
    pub roster: Roster,
    /// None for a built-in workflow.
    pub entry_file: Option<PathBuf>,
    pub prompts: Option<PathBuf>,
    /// Every file that it was compiled from.
    pub files: Vec<PathBuf>,
    /// Those, and the paths at which a file would have changed it.
    pub consulted: Vec<PathBuf>,
    pub warnings: Vec<String>,
    /// The config's `output` is meant for this workflow, so that a review does not replace a plan.
    pub takes_configured_output: bool,
    /// No flag or config has picked the workflow, or set any of its params.
    pub is_unchosen: bool,
    /// The user picked the workflow, and no discovered config, journal or MCP client did.
    pub is_the_users_pick: bool,
}

impl Selection {
    /// One that came from no file.
    pub fn new(program: Arc<Program>, settings: IndexMap<String, String>, roster: Roster) -> Self {
        Self {
            program,
            settings,
            roster,
            entry_file: None,
            prompts: None,
            files: Vec::new(),
            consulted: Vec::new(),
            warnings: Vec::new(),
            takes_configured_output: false,
            is_unchosen: false,
            is_the_users_pick: true,
        }
    }

    pub fn inputs(&self, max_calls: u64) -> Inputs<'_> {
        Inputs { roster: &self.roster, settings: &self.settings, task: None, max_calls }
    }
}

pub fn select(choices: &WorkflowChoices, workspace: &Workspace) -> Result<Selection, Refusal> {
    let Workspace { layer, registry, environment, .. } = workspace;
    let roster = match &choices.roster {
        Some(roster) => roster.clone(),
        None => roster(&choices.agents, &layer.config, registry)?,
    };
    let prompts = workspace.prompts(choices.prompts.as_ref())?;
    let sources = workspace.sources(prompts.clone());
    let typed = |name: &str| sources.entry(name, &environment.folder, &Standing::User);
    // A mode is always the built-in one, whatever files the repository has.
    let built_in = |mode: Mode| typed(&format!("{}{}", builtin::PREFIX, word(mode)));
    let picker = layer.that_sets(|config| config.mode.is_some() || config.workflow.is_some());
    let entry = match (choices.mode, &choices.workflow, &picker.config.workflow) {
        (Some(mode), ..) => built_in(mode)?,
        (_, Some(name), _) => typed(name)?,
        _ if let Some(named) = &choices.named_elsewhere => {
            sources.entry(&named.name, &named.base, &named.named_by)?
        }
        (.., Some(name)) => sources
            .entry(name, &picker.base, &picker.standing)
            .map_err(|why| picker.refuse("workflow", &format!("is unusable: {why}")))?,
        _ => built_in(picker.config.mode.unwrap_or(Mode::Balanced))?,
    };
    let program = Arc::new(Compiler::new(&sources).compile(&entry)?);
    let prompts = prompts.map(|prompts| prompts.folder);
    let mut warnings =
        prompts.as_ref().map_or(Ok(Vec::new()), |folder| check_replacements(folder, &program))?;
    warnings.extend(twins(&roster));
    warnings.extend(sources.remarks());
    let is_the_configs_workflow = || {
        let configured = layer.config.workflow.as_ref();
        let configured = configured
            .and_then(|name| workspace.sources(None).entry(name, &layer.base, &layer.standing).ok());
        configured.is_some_and(|configured| configured.name == entry.name)
    };
    let settings = params::merge(choices, layer, &program)?;
    let is_picked = choices.mode.or(picker.config.mode).is_some()
        || choices.workflow.as_ref().or(picker.config.workflow.as_ref()).is_some()
        || choices.named_elsewhere.is_some();
    let picked_by = choices.named_elsewhere.as_ref().map_or(&picker.standing, |named| &named.named_by);
    Ok(Selection {
        is_the_users_pick: choices.mode.is_some() || choices.workflow.is_some() || picked_by.is_the_users(),
        is_unchosen: !is_picked && settings.is_empty() && prompts.is_none(),
        takes_configured_output: layer.config.output.is_some()
            && (is_a_mode(&program) || is_the_configs_workflow()),
        settings,
        entry_file: sources.real_path(&entry.name),
        files: sources.leads().into_iter().map(|lead| lead.to).collect(),
        consulted: sources.consulted(),
        program,
        roster,
        prompts: prompts.map(|folder| folder.path().into()),
        warnings,
    })
}

/// By the name that it declares, so that an ejected copy counts.
fn is_a_mode(program: &Program) -> bool {
    serde_json::from_value::<Mode>(program.root.name.text.replace('_', "-").into()).is_ok()
}

fn twins(roster: &Roster) -> Option<String> {
    roster.agents.iter().enumerate().find_map(|(index, a)| {
        let b = roster.agents[index + 1..]
            .iter()
            .find(|b| (&a.provider, &a.model, &a.effort) == (&b.provider, &b.model, &b.effort))?;
        Some(format!(
            "{} and {} have the same model and effort, \
         so their answers may barely differ; --model or --effort varies them",
            a.label, b.label
        ))
    })
}
