//! The library's way to run a workflow.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use super::cast::{Cast, Seat};
use super::error::{Error, refused};
use super::workflow::Workflow;
use crate::diagnostic::refusal::Refusal;
use crate::display::events::Progress;
use crate::engine::Decision;
use crate::launch::{self, Attempted, Host};
use crate::platform::{CancelHandle, Environment, unblocked};
use crate::providers::call::{Agent, Judge};
use crate::record::entry::State;
use crate::record::result::RunResult;
use crate::runtime::live::PresetAnswer;
use crate::settings::locate::{self, Latest};
use crate::settings::task::Task;
use crate::settings::{AnswerSource, RunRequest, RunSettings, Workspace, WorkspaceChoices, provider_of};

/// Sets up one run. It reads no `jev-planner.json`, prints nothing, and keeps no folder unless asked.
#[must_use]
pub struct Planner {
    cast: Cast,
    directory: Option<PathBuf>,
    settings: RunSettings,
    host: Host,
}

impl Planner {
    /// A run in the current folder, with no agents yet and with Jev as the judge.
    pub fn new(workflow: Workflow) -> Self {
        Self {
            cast: Cast { workflow, seats: Vec::new(), judging_agent: None, params: IndexMap::new() },
            directory: None,
            settings: RunSettings { rounds: Some(false), has_own_agents: true, ..RunSettings::default() },
            host: Host::new(Box::new(|_, _| {})),
        }
    }

    /// Adds an agent of a built-in or user-declared provider: `codex`, or `codex:sol` to name it.
    pub fn provider(mut self, spec: &str, model: Option<&str>) -> Self {
        self.settings.attempt.chosen_providers.push(provider_of(spec));
        self.cast.seats.push(Seat::Provider { spec: spec.into(), model: model.map(str::to_owned) });
        self
    }

    /// Adds an agent of your own. `reads_repo` tells workflows whether it can open the repository's files.
    /// If it can, [`CallContext::directory`](crate::CallContext::directory) is a private copy for it to work in.
    pub fn agent(mut self, name: &str, reads_repo: bool, agent: impl Agent + 'static) -> Self {
        self.cast.seats.push(Seat::Own { name: name.into(), reads_repo });
        self.host.agents.insert(name.into(), Arc::new(agent));
        self
    }

    /// Uses a judge of your own in place of Jev.
    pub fn judge(mut self, judge: impl Judge + 'static) -> Self {
        self.settings.own_judge = Some(judge.name().into());
        self.host.judge = Some(Arc::new(judge));
        self.cast.judging_agent = None;
        self
    }

    /// Has one of the agents judge in place of Jev, as `--judge` does.
    pub fn judged_by(mut self, agent: &str) -> Self {
        (self.host.judge, self.cast.judging_agent) = (None, Some(agent.into()));
        self
    }

    /// Sets a param, as `--set` does.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.cast.params.insert(name.into(), value.to_string());
        self
    }

    /// The repository to work in.
    pub fn directory(self, directory: impl Into<PathBuf>) -> Self {
        Self { directory: Some(directory.into()), ..self }
    }

    /// Keeps the journal, the rounds and the report in this new or empty folder.
    pub fn keep_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.rounds_dir = Some(folder.into());
        self
    }

    /// The time allowed for each call; ten minutes by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.attempt.timeout = Some(timeout.as_secs_f64());
        self
    }

    /// The most agent calls to make; 100 by default.
    pub fn max_calls(mut self, calls: u64) -> Self {
        self.settings.attempt.max_calls = Some(calls);
        self
    }

    /// Lets `exec` stages run programs.
    pub fn allow_exec(mut self) -> Self {
        self.settings.attempt.allow_exec = true;
        self
    }

    /// Lets [`Planner::resume`] run a program again that did not finish, as `--repeat-exec` does.
    pub fn repeat_exec(mut self) -> Self {
        self.settings.attempt.repeat_exec = true;
        self
    }

    /// Lets [`Planner::resume`] go on with files that have changed, as `--allow-stale` does.
    pub fn allow_stale(mut self) -> Self {
        self.settings.attempt.allow_stale = true;
        self
    }

    /// Accepts a task that looks like a placeholder.
    pub fn allow_any_task(mut self) -> Self {
        self.settings.allow_any_task = Some(true);
        self
    }

    /// Answers a `human` stage once, as `--answer` does.
    pub fn answer(mut self, stage: &str, option: &str, comment: &str) -> Self {
        let decision = Decision { choice: option.into(), comment: comment.into() };
        self.settings.attempt.answers.push(PresetAnswer { stage: stage.into(), decision });
        self
    }

    /// Is called with each round, call, verdict, gate and saved file as it happens.
    pub fn on_progress(mut self, mut watch: impl FnMut(&Progress) + Send + 'static) -> Self {
        self.host.watcher = Box::new(move |_, update| Progress::of(update).iter().for_each(&mut watch));
        self
    }

    /// Lets this handle stop the run, which then gives [`Error::Cancelled`] and can be resumed.
    pub fn cancelled_by(mut self, handle: &CancelHandle) -> Self {
        self.host.cancel = handle.clone();
        self
    }

    /// Runs the workflow, on a tokio runtime. Dropping the future stops the agents.
    pub async fn run(self, task: &str) -> Result<RunResult, Error> {
        let Self { cast, directory, mut settings, host } = self;
        let (environment, task) = (Environment::of_this_process(), Task::new(task));
        settings.rounds_dir = settings.rounds_dir.map(|folder| environment.typed(folder));
        let request = unblocked(move || {
            let workspace = Workspace::open(&without_config(directory), &environment)?;
            let selection = cast.select(&workspace)?;
            Ok::<_, Refusal>(RunRequest {
                workspace: workspace.into(),
                selection,
                task,
                settings,
                answers: AnswerSource::Agents,
            })
        });
        conclude(launch::start(request.await.map_err(refused)?, host).await)
    }

    /// Goes on with the run that is kept in this folder, making only the calls that have no recorded answer.
    ///
    /// The workflow, task, params and providers are the run's own. Your own agents and judge, the limits and
    /// the permissions are this planner's.
    pub async fn resume(self, folder: impl AsRef<Path>) -> Result<RunResult, Error> {
        let Self { directory, settings, host, .. } = self;
        let (environment, folder) = (Environment::of_this_process(), folder.as_ref().to_owned());
        let located = unblocked(move || {
            locate::run(Some(&folder), Latest::Real, &without_config(directory), &environment)
        });
        conclude(launch::resume(located.await.map_err(refused)?, settings.attempt, host).await)
    }
}

fn without_config(cwd: Option<PathBuf>) -> WorkspaceChoices {
    WorkspaceChoices { cwd, no_config: true, ..WorkspaceChoices::default() }
}

fn conclude(attempted: Result<Attempted, Refusal>) -> Result<RunResult, Error> {
    let attempted = attempted.map_err(refused)?;
    let unrecorded = attempted.unrecorded();
    let Attempted { record, folder, delivery, .. } = attempted;
    match delivery {
        Some(delivery) => Ok(delivery.result),
        None if record.state == Some(State::Interrupted) => Err(Error::Cancelled { folder }),
        None => {
            let reason = format!("{}\n\n{unrecorded}", record.reason.unwrap_or_default()).trim_end().into();
            Err(Error::Failed { reason, folder })
        }
    }
}
