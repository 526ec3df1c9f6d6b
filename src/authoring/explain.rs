//! A workflow's stages and params, and what a run of it can cost.

use serde_json::Value as Json;

use crate::diagnostic::refusal::Refusal;
use crate::record::graph::Graph;
use crate::settings::selection::{Selection, select};
use crate::settings::{RunSettings, WorkflowChoices, Workspace};
use crate::template::value;
use crate::workflow::budget::DEFAULT_MAX_CALLS;
use crate::workflow::forecast::Forecast;
use crate::workflow::{Param, Roster};

pub struct Explanation {
    pub graph: Graph,
    /// By stage, its `max-visits` as it is written.
    pub caps: Vec<Option<String>>,
    pub description: String,
    pub params: Vec<ExplainedParam>,
    pub roster: Roster,
    pub forecast: Forecast,
}

pub struct ExplainedParam {
    pub name: String,
    /// Its value, or its default as written. None if it is required.
    pub value: Option<Json>,
    pub help: String,
    pub is_ignored: bool,
}

pub fn explain(
    choices: &WorkflowChoices,
    settings: &RunSettings,
    workspace: &Workspace,
) -> Result<Explanation, Refusal> {
    explain_selection(&select(choices, workspace)?, settings, workspace)
}

pub fn explain_selection(
    selection: &Selection,
    settings: &RunSettings,
    workspace: &Workspace,
) -> Result<Explanation, Refusal> {
    let program = &selection.program;
    let workflow = &selection.program.root;
    let inputs = selection.inputs(settings.max_calls(workspace).unwrap_or(DEFAULT_MAX_CALLS));
    let binding = program.binding(inputs)?;
    let forecast = program.vet(inputs, binding.values())?;
    let explained = |param: &Param| {
        let default = param
            .default
            .as_ref()
            .map(|default| default.constant().map_or(default.written().into(), value::json));
        let value = binding.values().get(&param.name.text).map(value::json).or(default);
        ExplainedParam {
            name: param.name.text.clone(),
            value,
            help: param.help.clone(),
            is_ignored: param.ignored,
        }
    };
    Ok(Explanation {
        graph: Graph::of(workflow),
        caps: workflow.stages().map(|stage| stage.max_visits.as_ref().map(|cap| cap.written())).collect(),
        description: workflow.description.clone(),
        params: workflow.params.iter().map(explained).collect(),
        roster: selection.roster.clone(),
        forecast,
    })
}

pub fn graph(choices: &WorkflowChoices, workspace: &Workspace) -> Result<Graph, Refusal> {
    Ok(Graph::of(&select(choices, workspace)?.program.root))
}
