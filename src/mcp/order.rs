//! A run that a coding agent asks for, and that goes on in a process of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diagnostic::refusal::Refusal;
use crate::launch::{Attempted, BUILD, Host, Planned, start};
use crate::platform::{CancelHandle, Environment};
use crate::record::folder::take_request_to_stop;
use crate::record::{RunRecord, Update, location};
use crate::settings::locate;
use crate::settings::plan::WhichPlan;
use crate::settings::selection::select;
use crate::settings::task::Task;
use crate::settings::{
    AnswerSource, NamedWorkflow, RunRequest, RunSettings, WorkflowChoices, Workspace, WorkspaceChoices,
};

const TIME_BETWEEN_LOOKS: Duration = Duration::from_millis(200);

/// It comes from a model that has read the repository, so it has the standing of a discovered config.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Order {
    /// What to plan, in full: the agents do not see this conversation. With `revise`, what is to change.
    /// With `build`, anything that the builders should know beside the plan.
    #[serde(default)]
    task: String,
    /// A mode (solo, fast, lean, tried, balanced, ultra, debate), `build` to build the task with no plan, or a workflow file in
    /// the repository. By default the config's.
    workflow: Option<String>,
    /// The run whose plan is to be revised.
    revise: Option<String>,
    /// The run whose plan is to be built into a tested patch. No file of the repository is changed.
    build: Option<String>,
    /// For a build, the shell command that runs the tests. By default the config's.
    test: Option<String>,
}

/// By name only, so that it is one of this repository's.
pub fn find(workspace: &Workspace, name: &str) -> Result<PathBuf, Refusal> {
    let found =
        location::list(&locate::parents(workspace)?).into_iter().find(|run| location::name(run) == name);
    Ok(found.ok_or_else(|| format!("this repository has no run `{name}`"))?)
}

async fn stop_when_asked(folder: PathBuf, cancel: CancelHandle) {
    while !take_request_to_stop(&folder) {
        tokio::time::sleep(TIME_BETWEEN_LOOKS).await;
    }
    cancel.cancel();
}

/// `announce` is given the run's folder, once there is one.
pub async fn run(
    Order { task, workflow, revise, build, test }: Order,
    allow_exec: bool,
    environment: &Arc<Environment>,
    cancel: CancelHandle,
    announce: fn(&Path),
) -> Result<Attempted, Refusal> {
    let workspace = Workspace::open(&WorkspaceChoices::default(), environment)?;
    let parents = locate::parents(&workspace)?;
    let stopper = cancel.clone();
    let watcher = move |_, update: Update| {
        let Update::Began(header) = update else { return };
        let is_ours =
            |run: &PathBuf| RunRecord::read(run).is_ok_and(|record| record.header.token == header.token);
        if let Some(folder) = location::list(&parents).into_iter().rfind(is_ours) {
            announce(&folder);
            tokio::spawn(stop_when_asked(folder, stopper.clone()));
        }
    };
    let host = Host { cancel, ..Host::new(Box::new(watcher)) };
    // The flag goes no further than the sandbox, since it holds for every repository that the server is started in.
    let settings = RunSettings { rounds: Some(true), allow_confined: allow_exec, ..RunSettings::default() };
    let repository = &workspace.repository;
    let named = |name: String| NamedWorkflow {
        name,
        base: repository.directory.clone(),
        named_by: repository.standing(),
    };
    let choices = WorkflowChoices { test, ..WorkflowChoices::default() };
    match (revise, build, workflow) {
        (Some(name), None, None) => {
            let which = WhichPlan::OfRun(find(&workspace, &name)?);
            Planned::open(which, workspace)?.revise(&task, choices, settings, host).await
        }
        (None, Some(name), None) => {
            let which = WhichPlan::OfRun(find(&workspace, &name)?);
            let choices = WorkflowChoices { named_elsewhere: Some(named(BUILD.into())), ..choices };
            Planned::open(which, workspace)?.build(&task, choices, settings, host).await
        }
        (None, None, workflow) => {
            let choices = WorkflowChoices { named_elsewhere: workflow.map(named), ..choices };
            let selection = select(&choices, &workspace)?;
            let task = Task::new(&task);
            start(
                RunRequest {
                    workspace: workspace.into(),
                    selection,
                    task,
                    settings,
                    answers: AnswerSource::Agents,
                },
                host,
            )
            .await
        }
        _ => Err("give only one of `workflow`, `revise` and `build`".into()),
    }
}
