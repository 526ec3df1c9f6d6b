//! Removing old runs, and the views that no run will come back to.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use super::runs::{ListedRun, describe};
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::{resolve, shown};
use crate::record::folder::RunFolder;
use crate::record::{RunRecord, location};
use crate::repository::{JOURNAL_NAME, LeftView};
use crate::settings::Workspace;
use crate::settings::locate::parents;

pub struct Pruning {
    pub runs: Vec<(PathBuf, ListedRun)>,
    pub views: Vec<LeftView>,
}

impl Pruning {
    /// A run that cannot be read may be a later release's, and stays.
    pub fn find(workspace: &Workspace, days: u32, keep: usize) -> Result<Self, Refusal> {
        let mut folders = location::list(&parents(workspace)?);
        folders.truncate(folders.len().saturating_sub(keep));
        let age = SignedDuration::from_hours(i64::from(days) * 24);
        let is_old = |run: &ListedRun| {
            let started = run.summary.as_ref().and_then(|summary| summary.started.parse::<Timestamp>().ok());
            run.state != "running"
                && started.is_some_and(|started| Timestamp::now().duration_since(started) >= age)
        };
        let runs = folders.iter().filter_map(|folder| Some((resolve(folder).ok()?, describe(folder))));
        let runs: Vec<_> = runs.filter(|(_, run)| is_old(run)).collect();
        let may_resume = |owner: &Path| {
            owner.join(JOURNAL_NAME).exists()
                && !runs.iter().any(|(folder, _)| folder == owner)
                && !RunRecord::read(owner).is_ok_and(|record| record.conclusion.is_some())
        };
        let mut views = LeftView::all(&workspace.environment);
        views.retain(|view| !view.owner.as_deref().is_some_and(may_resume));
        Ok(Self { runs, views })
    }

    pub fn carry_out(self) -> Pruned {
        let mut pruned = Pruned::default();
        for (folder, _) in self.runs {
            match remove(&folder) {
                Ok(true) => {}
                Ok(false) => pruned.with_other_files.push(folder),
                Err(fault) => pruned.faults.push(fault),
            }
        }
        pruned.faults.extend(self.views.into_iter().filter_map(|view| view.remove().err()));
        pruned
    }
}

#[derive(Default)]
pub struct Pruned {
    /// The folders that stay for the files that their runs did not write.
    pub with_other_files: Vec<PathBuf>,
    /// What could not be removed, and why.
    pub faults: Vec<String>,
}

fn remove(path: &Path) -> Result<bool, String> {
    // It is locked first, since it may have been resumed since it was listed.
    let (folder, journal) = RunFolder::reopen(path).map_err(|error| error.to_string())?;
    let record = RunRecord::of(journal.header, journal.entries);
    folder.remove(&record).map_err(|error| format!("cannot remove {}: {error}", shown(path)))
}
