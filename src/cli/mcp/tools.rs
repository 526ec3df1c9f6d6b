//! `start`, `wait` and `cancel`.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use schemars::{JsonSchema, Schema, schema_for};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::reply;
use super::worker::{self, LastWords, Worker};
use crate::app::detached::{self, Order};
use crate::app::settings::WorkspaceChoices;
use crate::cli::open;
use crate::diagnostic::refusal::Refusal;
use crate::locked;
use crate::record::entry::State;
use crate::record::folder::ask_to_stop;
use crate::record::{RunRecord, journal, location};

/// Codex gives up on a call after 300 s.
const LONGEST_WAIT: Duration = Duration::from_secs(240);
const TIME_TO_STOP: Duration = Duration::from_secs(20);
const TIME_BETWEEN_LOOKS: Duration = Duration::from_millis(100);

pub const INSTRUCTIONS: &str = "Several AI agents draft and review an implementation plan for this repository. \
    A run takes minutes and costs money, so start one only if the user asks. Call `start` once, and then `wait` \
    until it gives the result.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WhichRun {
    /// The name that `start` gave. By default the last run started here.
    run: Option<String>,
}

#[derive(Default)]
pub struct RunTools {
    /// The latest is the last.
    started: Mutex<Vec<Worker>>,
}

pub fn definitions() -> [Json; 3] {
    let tool = |name: &str, description: &str, mut input: Schema| {
        // They are about our types, and not for a model.
        input.remove("title");
        input.remove("description");
        let annotations = json!({"readOnlyHint": name == "wait", "destructiveHint": false});
        json!({"name": name, "description": description, "inputSchema": input, "annotations": annotations})
    };
    [
        tool(
            "start",
            "Start planning a task, or revising a plan. It costs money, and returns at once.",
            schema_for!(Order),
        ),
        tool(
            "wait",
            "Get a run's result, or its progress after four minutes; then call it again.",
            schema_for!(WhichRun),
        ),
        tool("cancel", "Stop a run. The answers so far are kept.", schema_for!(WhichRun)),
    ]
}

fn read<T: serde::de::DeserializeOwned>(arguments: Json) -> Result<T, String> {
    serde_json::from_value(arguments).map_err(|error| format!("wrong arguments: {error}"))
}

impl RunTools {
    fn worker(&self, folder: &Path) -> Option<Worker> {
        locked(&self.started).iter().find(|worker| worker.folder == folder).cloned()
    }

    /// Gives what the run's process said that its journal lacks.
    fn wait_for_the_end(
        &self,
        folder: &Path,
        patience: Duration,
        is_awaited: &dyn Fn() -> bool,
    ) -> Option<LastWords> {
        let worker = self.worker(folder);
        let goes_on = || {
            journal::is_live(folder)
                || worker.as_ref().is_some_and(|worker| worker.last_words.get().is_none())
        };
        let began = Instant::now();
        while goes_on() && began.elapsed() < patience && is_awaited() {
            std::thread::sleep(TIME_BETWEEN_LOOKS);
        }
        let last_words = worker?.last_words.get()?.clone()?;
        // A `resume` may have gone on with the run since.
        let is_outdated = RunRecord::read(folder).is_ok_and(|record| record.state == Some(State::Finished));
        (!is_outdated).then_some(last_words)
    }

    /// A call that is no longer awaited stops waiting, and leaves its run alone.
    pub fn call(
        &self,
        tool: &str,
        arguments: Json,
        is_awaited: &dyn Fn() -> bool,
    ) -> Result<String, Refusal> {
        match tool {
            "start" => {
                let worker = worker::start(&read(arguments)?)?;
                let name = location::name(&worker.folder);
                locked(&self.started).push(worker);
                Ok(format!("The run {name} has started. Call `wait` for its result."))
            }
            "wait" => {
                let folder = self.folder(read(arguments)?)?;
                match self.wait_for_the_end(&folder, LONGEST_WAIT, is_awaited) {
                    Some(last_words) => Ok(last_words?),
                    None => reply::about(&folder),
                }
            }
            "cancel" => {
                let folder = self.folder(read(arguments)?)?;
                if journal::is_live(&folder) {
                    ask_to_stop(&folder);
                }
                match self.wait_for_the_end(&folder, TIME_TO_STOP, is_awaited) {
                    Some(last_words) => Ok(last_words?),
                    None => reply::after_cancel(&folder),
                }
            }
            _ => Err(format!("there is no tool `{tool}`").into()),
        }
    }

    fn folder(&self, WhichRun { run }: WhichRun) -> Result<PathBuf, Refusal> {
        match run {
            Some(name) => detached::find(&open(&WorkspaceChoices::default())?, &name),
            None => {
                let latest = locked(&self.started).last().map(|worker| worker.folder.clone());
                Ok(latest.ok_or("no run was started here; name one in `run`")?)
            }
        }
    }
}
