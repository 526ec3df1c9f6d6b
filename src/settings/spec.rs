//! [`RunSpec`]: all that an attempt at a run is given, in one value.

use std::path::PathBuf;
use std::sync::Arc;

use super::AttemptSettings;
use super::alternatives::MaySuggest;
use super::context::TaskContext;
use super::plan::PlanFile;
use super::workspace::Workspace;
use crate::record::RunRecord;
use crate::record::folder::RunFolder;
use crate::record::header::RerunOptions;
use crate::record::journal::Journal;
use crate::record::location::Destination;
use crate::repository::{Repository, Writable};
use crate::runtime::budget::{Budget, SharedBudget};
use crate::runtime::file_reader::FileReader;
use crate::runtime::job::Job;
use crate::runtime::scenario::Scenario;
use crate::runtime::shared_calls::SharedCalls;
use crate::workflow::forecast::Forecast;

/// A run that has passed every check of its settings. Its agents and keys have not been looked for yet.
pub struct RunSpec {
    pub job: Job,
    pub forecast: Forecast,
    pub attempt: Attempt,
    pub answers: AnswerSource,
    pub start: Start,
    /// The files that its workflow and task were read from. A change to one makes no answer stale.
    pub sources: Vec<PathBuf>,
    pub warnings: Vec<String>,
    /// Its stages may run in the sandbox without `--allow-exec`.
    pub may_confine: bool,
}

/// What one process may spend on a run, and where it sends the result. A journal has no say in this that a
/// discovered config would not have.
#[derive(Clone)]
pub struct Attempt {
    pub workspace: Arc<Workspace>,
    pub settings: AttemptSettings,
    pub budget: Budget,
    /// Nobody chose it, so it does not bind a scripted run, which costs nothing.
    pub has_default_budget: bool,
    /// In seconds, for each call.
    pub timeout: f64,
    pub json: bool,
    /// None if the result goes to the caller.
    pub output: Option<Writable>,
    /// The file that a revision took its plan from, which gets the result too.
    pub updates: Option<PlanFile>,
}

/// Where the answers come from.
pub enum AnswerSource {
    /// Every call is made.
    Agents,
    /// No call is made.
    Scenario(Box<Scenario>),
    /// An earlier run's answers are taken where the request is the same.
    Rerun {
        options: RerunOptions,
        /// The latest first.
        earlier: Vec<RunRecord>,
        /// It stops at the first call that costs money, so it needs no agent or key.
        is_offline: bool,
    },
    /// The answers of the case's other runs are taken. Its workflow has been rehearsed, and it is never resumed.
    Evaluation { earlier: Vec<RunRecord>, beside: Arc<SharedCalls>, budget: Arc<SharedBudget> },
}

/// Where the attempt begins.
pub enum Start {
    New { destination: Destination, context: TaskContext, may_suggest: MaySuggest },
    Resumed(Box<Reopened>),
}

/// A run that this process has locked, and has not changed yet.
pub struct Reopened {
    pub folder: RunFolder,
    pub journal: Arc<Journal>,
    pub record: RunRecord,
}

impl RunSpec {
    pub fn file_reader(&self) -> FileReader {
        let workspace = &self.attempt.workspace;
        FileReader {
            repository: workspace.repository.clone(),
            agents_repository: self.agents_repository(),
            base: self.job.header.options.base.clone(),
            secrets: workspace.secrets.clone(),
        }
    }

    pub fn is_offline(&self) -> bool {
        matches!(self.answers, AnswerSource::Rerun { is_offline: true, .. })
    }

    /// The repository, at the folder where agents start.
    pub fn agents_repository(&self) -> Arc<Repository> {
        self.attempt.workspace.agents_repository(self.job.header.options.starts_at_root)
    }

    pub fn resumed(&self) -> Option<&Reopened> {
        match &self.start {
            Start::New { .. } => None,
            Start::Resumed(run) => Some(run),
        }
    }
}
