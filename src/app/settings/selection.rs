//! Choosing a workflow, its params and its agents.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::config::{Mode, word};
use super::file::Layer;
use super::workspace::Workspace;
use super::{WorkflowChoices, roster, switch};
use crate::app::sources::Trust;
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::shown;
use crate::text::as_typed;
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
    pub warnings: Vec<String>,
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
            warnings: Vec::new(),
        }
    }

    pub fn inputs(&self, max_calls: u64) -> Inputs<'_> {
        Inputs { roster: &self.roster, settings: &self.settings, task: None, max_calls }
    }
}

pub fn select(choices: &WorkflowChoices, workspace: &Workspace) -> Result<Selection, Refusal> {
    let Workspace { layer, registry, environment, .. } = workspace;
    let roster = roster(&choices.agents, &layer.config, registry)?;
    let prompts = workspace.prompts(choices.prompts.as_ref())?;
    let sources = workspace.sources(prompts.clone());
    let typed = |name: &str| sources.entry(name, &environment.folder, Trust::User);
    // A mode is always the built-in one, whatever files the repository has.
    let built_in = |mode: Mode| typed(&format!("{}{}", builtin::PREFIX, word(mode)));
    let picker = layer.that_sets(|config| config.mode.is_some() || config.workflow.is_some());
    let entry = match (choices.mode, &choices.workflow, &picker.config.workflow) {
        (Some(mode), ..) => built_in(mode)?,
        (_, Some(name), _) => typed(name)?,
        (.., Some(name)) => sources
            .entry(name, &picker.base, picker.trust)
            .map_err(|why| picker.refuse("workflow", &format!("is unusable: {why}")))?,
        _ => built_in(picker.config.mode.unwrap_or(Mode::Balanced))?,
    };
    let program = Arc::new(Compiler::new(&sources).compile(&entry)?);
    let prompts = prompts.map(|folder| folder.path);
    let mut warnings =
        prompts.as_ref().map_or(Ok(Vec::new()), |folder| check_replacements(folder, &program))?;
    warnings.extend(twins(&roster));
    Ok(Selection {
        settings: settings(choices, layer, &program)?,
        entry_file: sources.real_path(&entry.name),
        files: sources.leads().into_iter().map(|lead| lead.to).collect(),
        program,
        roster,
        prompts,
        warnings,
    })
}

fn settings(
    choices: &WorkflowChoices,
    layer: &Layer,
    program: &Program,
) -> Result<IndexMap<String, String>, Refusal> {
    let (config, workflow) = (&layer.config, &program.root);
    let shorthand = [
        (
            "review_rounds",
            config.review_rounds.map(|rounds| rounds.to_string()),
            choices.review_rounds.clone(),
        ),
        ("review_mode", config.review_mode.map(word), choices.review_mode.map(word)),
        (
            "claim_checks",
            config.claim_checks.map(|on| on.to_string()),
            switch(choices.claim_checks, choices.no_claim_checks).map(|on| on.to_string()),
        ),
        (
            "finalizer",
            config.finalizer.as_deref().map(|name| name.trim().to_lowercase()),
            choices.finalizer.as_deref().map(str::to_lowercase),
        ),
        (
            "straggler_grace",
            config.straggler_grace.map(|seconds| seconds.to_string()),
            choices.straggler_grace.clone(),
        ),
    ];
    // A config serves every mode, so what this one lacks is passed over.
    // So is its `set`, if that is for another workflow.
    let defaults = layer.beneath.iter().flat_map(|beneath| &beneath.config.set);
    let mut settings: IndexMap<_, _> =
        defaults.map(|(name, value)| (name.clone(), as_typed(value))).collect();
    settings.extend(shorthand.iter().filter_map(|(name, value, _)| Some((name.to_string(), value.clone()?))));
    settings.retain(|name, _| workflow.param(name).is_some());
    for (name, value) in &config.set {
        match workflow.param(name) {
            Some(_) => {
                settings.insert(name.clone(), as_typed(value));
            }
            None if choices.names_a_workflow() || !layer.is_written() => {}
            None => {
                let hint = crate::text::suggest(name, workflow.param_names());
                return Err(layer.refuse(
                    "set",
                    &format!("names `{name}`, which the workflow `{}` lacks; {hint}", workflow.name.text),
                ));
            }
        }
    }
    for (name, value) in shorthand.into_iter().filter_map(|(name, _, typed)| Some((name, typed?))) {
        if workflow.param(name).is_none() {
            return Err(format!(
                "--{} does not apply: the workflow `{}` has no param `{name}`",
                name.replace('_', "-"),
                workflow.name.text
            )
            .into());
        }
        settings.insert(name.into(), value);
    }
    for typed in &choices.set {
        let (name, value) =
            typed.split_once('=').ok_or_else(|| format!("--set takes NAME=VALUE, not `{typed}`"))?;
        settings.insert(name.trim().into(), value.into());
    }
    Ok(settings)
}

/// A misnamed replacement would leave the old prompt in place for a whole paid run.
fn check_replacements(folder: &Path, program: &Program) -> Result<Vec<String>, String> {
    let paths = builtin::paths();
    let known = program
        .files
        .texts
        .keys()
        .chain(&paths)
        .filter(|path| ![".kdl", ".yaml", ".json"].iter().any(|ending| path.ends_with(ending)));
    let known: Vec<_> = known.filter_map(|path| path.rsplit('/').next()).collect();
    let entries =
        std::fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    let mut warnings = Vec::new();
    for name in names.iter().filter(|name| !known.contains(&name.as_str())) {
        let (lower, path) = (name.to_lowercase(), shown(&folder.join(name)));
        let stem = stem(&lower);
        let is_text =
            [".md", ".markdown", ".txt"].iter().any(|ending| lower.ends_with(ending)) && stem != "readme";
        let namesake = known.iter().find(|known| self::stem(known) == stem && !lower.ends_with(".kdl"));
        match namesake.or_else(|| crate::text::nearest(&lower, &known).filter(|_| is_text)) {
            // An editor's backup.
            Some(meant) if !is_text && names.iter().any(|name| name == meant) => {}
            Some(meant) => return Err(format!("{path} replaces no prompt; did you mean `{meant}`?")),
            None if is_text => warnings.push(format!("{path} replaces no prompt of this workflow")),
            None => {}
        }
    }
    Ok(warnings)
}

fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name).trim()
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
