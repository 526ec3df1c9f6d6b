//! A workflow's params, from the configs and the flags.

use indexmap::IndexMap;

use super::config::word;
use super::layer::Layer;
use super::{WorkflowChoices, switch};
use crate::diagnostic::refusal::Refusal;
use crate::text::{as_typed, suggest};
use crate::workflow::{Program, Workflow, builtin};

pub fn merge(
    choices: &WorkflowChoices,
    layer: &Layer,
    program: &Program,
) -> Result<IndexMap<String, String>, Refusal> {
    let config = &layer.config;
    let workflow = &program.root;
    let shorthand = [
        (
            "review_rounds",
            config.review_rounds.map(|rounds| rounds.to_string()),
            choices.review_rounds.clone(),
        ),
        ("test", config.test.clone(), choices.test.clone()),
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
    let mut settings = IndexMap::new();
    for beneath in layer.all().skip(1).collect::<Vec<_>>().into_iter().rev() {
        settings.extend(beneath.config.set.iter().map(|(name, value)| (name.clone(), as_typed(value))));
        settings.extend(for_this_workflow(beneath, workflow)?);
    }
    settings.extend(shorthand.iter().filter_map(|(name, value, _)| Some((name.to_string(), value.clone()?))));
    settings.retain(|name, _| workflow.param(name).is_some());
    for (name, value) in &config.set {
        match workflow.param(name) {
            Some(_) => {
                settings.insert(name.clone(), as_typed(value));
            }
            None if choices.names_a_workflow() || !layer.is_written() => {}
            None => return Err(layer.refuse("set", &no_such_param(name, workflow))),
        }
    }
    settings.extend(for_this_workflow(layer, workflow)?);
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
    settings.extend(choices.params.clone());
    for typed in &choices.set {
        let (name, value) =
            typed.split_once('=').ok_or_else(|| format!("--set takes NAME=VALUE, not `{typed}`"))?;
        settings.insert(name.trim().into(), value.into());
    }
    Ok(settings)
}

fn no_such_param(name: &str, workflow: &Workflow) -> String {
    let hint = suggest(name, workflow.param_names());
    format!("names `{name}`, which the workflow `{}` lacks; {hint}", workflow.name.text)
}

/// What a config's `workflows` sets for this one. It goes by the declared name, so that an ejected copy counts.
fn for_this_workflow(layer: &Layer, workflow: &Workflow) -> Result<IndexMap<String, String>, Refusal> {
    let own_name = workflow.name.text.replace('_', "-");
    let mut settings = IndexMap::new();
    for (key, config) in &layer.config.workflows {
        let named = key.trim().trim_end_matches(".kdl").to_lowercase().replace('_', "-");
        if named != own_name {
            // A team's own workflows may have names as alike as `gate-1` and `gate-2`.
            let is_near_a_built_in =
                builtin::workflow(&own_name).is_some() && strsim::osa_distance(&named, &own_name) == 1;
            if is_near_a_built_in && !named.starts_with(&own_name) {
                return Err(layer.refuse("workflows", &format!("names `{key}`; did you mean `{own_name}`?")));
            }
            continue;
        }
        for (name, value) in &config.set {
            if workflow.param(name).is_none() {
                return Err(layer.refuse("workflows", &no_such_param(name, workflow)));
            }
            settings.insert(name.clone(), as_typed(value));
        }
    }
    Ok(settings)
}
