//! Reading recorded runs: listing them, and writing one's files again.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use crate::diagnostic::refusal::Refusal;
use crate::display::report;
use crate::platform::paths::shown;
use crate::record::result::{Cost, RunResult};
use crate::record::saves::{SaveError, restore_saves};
use crate::record::spending::Total;
use crate::record::{RunRecord, journal, location};
use crate::settings::Workspace;
use crate::settings::locate::parents;

/// It serialises as `runs --json` prints it.
#[derive(Serialize)]
pub struct ListedRun {
    pub run: String,
    pub folder: String,
    pub state: &'static str,
    #[serde(flatten)]
    pub summary: Option<RunSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    pub workflow: String,
    /// None if no branch was checked out.
    pub branch: Option<String>,
    pub scripted: bool,
    pub started: String,
    pub total_ms: u64,
    pub agent_calls: u64,
    /// Over all its attempts, finished or not.
    pub usd: Total,
    pub task: String,
    /// Both are none until it has finished.
    pub outcome: Option<String>,
    pub cost: Option<Cost>,
}

/// Oldest first.
pub fn list(workspace: &Workspace) -> Result<Vec<ListedRun>, Refusal> {
    Ok(location::list(&parents(workspace)?).par_iter().map(|folder| describe(folder)).collect())
}

pub(super) fn describe(path: &Path) -> ListedRun {
    let run = location::name(path);
    let folder = shown(path);
    let record = match RunRecord::read(path) {
        Ok(record) => record,
        Err(error) => {
            return ListedRun {
                run,
                folder,
                state: "unreadable",
                summary: None,
                error: Some(error.to_string()),
            };
        }
    };
    let state =
        if journal::is_live(path) { "running" } else { record.state.map_or("killed", |state| state.name()) };
    let (outcome, cost) = record.result().map(|result| (result.outcome, result.cost)).unzip();
    let summary = RunSummary {
        outcome,
        cost,
        scripted: record.header.options.scripted,
        total_ms: record.now,
        usd: record.dollars(),
        agent_calls: record.paid_agent_calls,
        task: record.header.title(500),
        workflow: record.header.workflow,
        branch: record.header.options.branch,
        started: record.header.started,
    };
    ListedRun { run, folder, state, summary: Some(summary), error: None }
}

pub fn result(folder: &Path) -> Result<RunResult, Refusal> {
    let unfinished = || format!("{} has not finished; `jev-planner resume` goes on with it", shown(folder));
    Ok(RunRecord::read(folder)?.result().ok_or_else(unfinished)?)
}

/// Writes the report and the saved files. Gives the report's path, and the first file that could not be saved.
pub fn write_report(folder: &Path) -> Result<(PathBuf, Option<SaveError>), Refusal> {
    let record = RunRecord::read(folder)?;
    let unsaved = restore_saves(folder, &record).err();
    report::write(folder, &record)?;
    Ok((folder.join(report::FILE_NAME), unsaved))
}
