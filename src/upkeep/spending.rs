//! What this repository's runs have cost.

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use super::runs::{self, ListedRun};
use crate::diagnostic::refusal::Refusal;
use crate::record::spending::Total;
use crate::record::{RunRecord, location};
use crate::settings::Workspace;
use crate::settings::locate::parents;
use crate::workflow::Roster;

/// An estimate reads no more runs than this.
const MOST_READ: usize = 50;

/// It serialises as `runs --since --json` prints it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub runs: Vec<ListedRun>,
    pub evaluation_runs: usize,
    pub evaluation_usd: Total,
    /// Of both.
    pub usd: Total,
}

/// What the latest runs of a workflow cost, in dollars.
#[derive(Serialize)]
pub struct Estimate {
    pub runs: usize,
    pub least: f64,
    pub median: f64,
    pub most: f64,
}

/// A run that cannot be read has no known start, and may have cost anything.
pub fn since(start: Timestamp, workspace: &Workspace) -> Result<Account, Refusal> {
    let is_recent = |run: &ListedRun| {
        let started = run.summary.as_ref().and_then(|summary| summary.started.parse::<Timestamp>().ok());
        started.is_none_or(|started| started >= start)
    };
    let dollars = |run: &ListedRun| run.summary.as_ref().map_or(Total::UNKNOWN, |summary| summary.usd);
    let mut runs = runs::list(workspace)?;
    runs.retain(is_recent);
    let folders = location::list_evaluations(&workspace.repository)?;
    let evaluations: Vec<_> =
        folders.par_iter().map(|folder| runs::describe(folder)).filter(is_recent).collect();
    Ok(Account {
        evaluation_runs: evaluations.len(),
        evaluation_usd: evaluations.iter().map(dollars).sum(),
        usd: runs.iter().chain(&evaluations).map(dollars).sum(),
        runs,
    })
}

/// From the finished runs that had the same models and paid for every call themselves.
pub fn estimate(workflow: &str, roster: &Roster, workspace: &Workspace) -> Option<Estimate> {
    let models = |roster: &Roster| {
        let models = roster.everyone().map(|member| (member.provider.clone(), member.model.clone()));
        models.collect::<Vec<_>>()
    };
    let is_alike = |record: &RunRecord| {
        let header = &record.header;
        header.workflow == workflow
            && models(&header.roster) == models(roster)
            && !header.options.scripted
            && record.conclusion.is_some()
            && record.reused_calls() == 0
    };
    let folders = location::list(&parents(workspace).ok()?);
    let latest = folders[folders.len().saturating_sub(MOST_READ)..]
        .par_iter()
        .flat_map(|folder| RunRecord::read(folder));
    let mut costs: Vec<_> = latest.filter(is_alike).filter_map(|record| record.dollars().whole()).collect();
    costs.sort_by(f64::total_cmp);
    let [least, most] = [*costs.first()?, *costs.last()?];
    let median = f64::midpoint(costs[(costs.len() - 1) / 2], costs[costs.len() / 2]);
    Some(Estimate { runs: costs.len(), least, median, most })
}
