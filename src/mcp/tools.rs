//! `start`, `wait` and `cancel`.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;

use super::order::{self, Order};
use super::reply::{self, LastWords};
use super::worker::{self, Worker};
use crate::diagnostic::refusal::Refusal;
use crate::locked;
use crate::platform::{Environment, unblocked};
use crate::record::entry::State;
use crate::record::folder::ask_to_stop;
use crate::record::{RunRecord, journal, location};
use crate::settings::{Workspace, WorkspaceChoices};

/// The TypeScript SDK's client gives up on a call after 60 s, and progress does not extend that by default.
const LONGEST_WAIT: Duration = Duration::from_secs(45);
const TIME_TO_STOP: Duration = Duration::from_secs(20);
const TIME_BETWEEN_LOOKS: Duration = Duration::from_millis(100);

pub const INSTRUCTIONS: &str = "Several AI agents draft and review an implementation plan for this repository, \
    or build one into a tested patch. \
    A run takes minutes and costs money, so start one only if the user asks. Call `start` once, and then `wait` \
    until it gives the result.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WhichRun {
    /// The name that `start` gave. By default the last run started here.
    run: Option<String>,
}

pub struct RunTools {
    allow_exec: bool,
    /// The latest is the last.
    started: Mutex<Vec<Worker>>,
}

pub fn definitions() -> Vec<Tool> {
    let tool = |name: &'static str, description: &'static str| {
        let annotations = ToolAnnotations::new().read_only(name == "wait").destructive(false);
        Tool::new(name, description, JsonObject::new()).annotate(annotations)
    };
    vec![
        tool(
            "start",
            "Start planning a task, or revising or building a plan. It costs money, and returns at once.",
        )
        .with_input_schema::<Order>(),
        tool("wait", "Get a run's result, or its progress after 45 seconds; then call it again.")
            .with_input_schema::<WhichRun>(),
        tool("cancel", "Stop a run. The answers so far are kept.").with_input_schema::<WhichRun>(),
    ]
}

/// Models like to fill in every argument, so an empty one counts as left out.
fn read<T: serde::de::DeserializeOwned>(mut arguments: JsonObject) -> Result<T, String> {
    arguments.retain(|_, value| !value.as_str().is_some_and(|text| text.trim().is_empty()));
    serde_json::from_value(arguments.into()).map_err(|error| format!("wrong arguments: {error}"))
}

impl RunTools {
    pub fn new(allow_exec: bool) -> Self {
        Self { allow_exec, started: Mutex::default() }
    }

    fn worker(&self, folder: &Path) -> Option<Worker> {
        locked(&self.started).iter().find(|worker| worker.folder == folder).cloned()
    }

    /// Gives what the run's process said that its journal lacks.
    async fn wait_for_the_end(&self, folder: &Path, patience: Duration) -> Option<LastWords> {
        let worker = self.worker(folder);
        let goes_on = || {
            journal::is_live(folder)
                || worker.as_ref().is_some_and(|worker| worker.last_words.get().is_none())
        };
        let began = Instant::now();
        while goes_on() && began.elapsed() < patience {
            tokio::time::sleep(TIME_BETWEEN_LOOKS).await;
        }
        let last_words = worker?.last_words.get()?.clone()?;
        // A `resume` may have gone on with the run since.
        let is_outdated = RunRecord::read(folder).is_ok_and(|record| record.state == Some(State::Finished));
        (!is_outdated).then_some(last_words)
    }

    pub async fn call(&self, tool: &str, arguments: JsonObject) -> Result<String, Refusal> {
        match tool {
            "start" => {
                let order = read(arguments)?;
                let allow_exec = self.allow_exec;
                let worker = unblocked(move || worker::start(&order, allow_exec)).await?;
                let name = location::name(&worker.folder);
                locked(&self.started).push(worker);
                Ok(format!("The run {name} has started. Call `wait` for its result."))
            }
            "wait" => {
                let folder = self.folder(read(arguments)?)?;
                match self.wait_for_the_end(&folder, LONGEST_WAIT).await {
                    Some(last_words) => Ok(last_words?),
                    None => reply::about(&folder),
                }
            }
            "cancel" => {
                let folder = self.folder(read(arguments)?)?;
                if journal::is_live(&folder) {
                    ask_to_stop(&folder);
                }
                match self.wait_for_the_end(&folder, TIME_TO_STOP).await {
                    Some(last_words) => Ok(last_words?),
                    None => reply::after_cancel(&folder),
                }
            }
            _ => Err(format!("there is no tool `{tool}`").into()),
        }
    }

    fn folder(&self, WhichRun { run }: WhichRun) -> Result<PathBuf, Refusal> {
        match run {
            Some(name) => {
                let workspace =
                    Workspace::open(&WorkspaceChoices::default(), &Environment::of_this_process())?;
                order::find(&workspace, &name)
            }
            None => {
                let latest = locked(&self.started).last().map(|worker| worker.folder.clone());
                Ok(latest.ok_or("no run was started here; name one in `run`")?)
            }
        }
    }
}
