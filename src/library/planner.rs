//! Setting up a run, and making it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use super::cast::{Cast, Seat};
use super::error::{Error, refused};
use super::explanation::Explanation;
use super::workflow::Workflow;
use super::{open, without_config};
use crate::authoring::explain::explain_selection;
use crate::diagnostic::refusal::Refusal;
use crate::display::events::Progress;
use crate::engine::{Decision, Inquiry};
use crate::launch::{self, Attempted, Host, Planned, RerunSettings, RerunWorkflow};
use crate::platform::{CancelHandle, Environment, unblocked};
use crate::providers::call::{Agent, Judge};
use crate::record::entry::State;
use crate::record::result::RunResult;
use crate::runtime::live::PresetAnswer;
use crate::settings::locate::{self, Latest, Located};
use crate::settings::task::Task;
use crate::settings::{
    AnswerSource, RunRequest, RunSettings, WorkflowChoices, WorkspaceChoices, provider_of,
};
use crate::syntax::on_large_stack;

/// Sets up one run. It reads no `jev-planner.json`, prints nothing, and keeps no folder unless asked.
#[must_use]
pub struct Planner {
    cast: Cast,
    place: WorkspaceChoices,
    /// Only a rerun heeds this and the next.
    stages_to_repeat: Vec<String>,
    is_offline: bool,
    settings: RunSettings,
    host: Host,
}

impl Planner {
    /// A run in the current folder, with no agents yet and with Jev as the judge.
    pub fn new(workflow: Workflow) -> Self {
        Self {
            cast: Cast { workflow, seats: Vec::new(), judging_agent: None, params: IndexMap::new() },
            place: without_config(None),
            stages_to_repeat: Vec::new(),
            is_offline: false,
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
        self.host.judge = None;
        self.settings.own_judge = None;
        self.cast.judging_agent = Some(agent.into());
        self
    }

    /// Sets a param, as `--set` does.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.cast.params.insert(name.into(), value.to_string());
        self
    }

    /// The repository to work in.
    pub fn directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.place.cwd = Some(directory.into());
        self
    }

    /// Reads more providers from this file, as `--providers` does.
    pub fn providers_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.place.providers = Some(file.into());
        self
    }

    /// The TypeSafe model, as `--judge-model` sets it.
    pub fn judge_model(mut self, model: &str) -> Self {
        self.settings.judge_model = Some(model.into());
        self
    }

    /// Adds a text to the task, or a folder or an image for the agents to look at, as `--context` does.
    pub fn context(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.attempt.context.push(path.into());
        self
    }

    /// Keeps the journal, the rounds and the report in this new or empty folder.
    pub fn keep_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.rounds_dir = Some(Environment::of_this_process().typed(folder.into()));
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

    /// Stops the run once it has spent this many US dollars. Your own agents and judge must then give
    /// [`Usage::usd`](crate::Usage::usd).
    pub fn max_usd(mut self, usd: f64) -> Self {
        self.settings.attempt.max_usd = Some(usd);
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

    /// Lets [`Planner::resume`] and [`Planner::rerun`] go on with files that have changed, as `--allow-stale` does.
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

    /// Is asked each question of a `human` stage that [`Planner::answer`] has not answered. It has a thread of its
    /// own, so it may block. If it gives no decision, the run ends with [`Error::Failed`], and can be resumed.
    ///
    /// ```
    /// use jev_planner::{Decision, Planner, Workflow};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), jev_planner::Error> {
    /// let workflow = Workflow::from_text(
    ///     r#"workflow approve {
    ///         human sign text="Go on with {{ task }}?" into=decision { option approve; option reject }
    ///         finish done output="{{ decision.choice }}"
    ///     }"#,
    /// )?;
    /// let result = Planner::new(workflow)
    ///     .provider("claude", None)
    ///     .on_question(|inquiry| Some(Decision { choice: inquiry.options[0].name.clone(), comment: String::new() }))
    ///     .run("the release")
    ///     .await?;
    /// assert_eq!(result.output, "approve");
    /// # Ok(())
    /// # }
    /// ```
    pub fn on_question(
        mut self,
        decide: impl Fn(&Inquiry) -> Option<Decision> + Send + Sync + 'static,
    ) -> Self {
        self.host.person = Some(Arc::new(decide));
        self
    }

    /// Has [`Planner::rerun`] repeat this stage even if its requests are unchanged, as `--from` does.
    pub fn repeat_stage(mut self, stage: &str) -> Self {
        self.stages_to_repeat.push(stage.into());
        self
    }

    /// Has [`Planner::rerun`] stop at the first call that would have to be paid for, as `--offline` does.
    pub fn offline(mut self) -> Self {
        self.is_offline = true;
        self
    }

    /// Is called with each round, call, verdict, gate and saved file as it happens.
    pub fn on_progress(mut self, mut watch: impl FnMut(&Progress) + Send + 'static) -> Self {
        self.host.watcher = Box::new(move |_, update| {
            if let Some(progress) = Progress::of(update) {
                watch(&progress);
            }
        });
        self
    }

    /// Lets this handle stop the run, which then gives [`Error::Cancelled`] and can be resumed.
    pub fn cancelled_by(mut self, handle: &CancelHandle) -> Self {
        self.host.cancel = handle.clone();
        self
    }

    /// What a run with these agents and params can cost, as `jev-planner explain` says. Nobody is called.
    ///
    /// ```
    /// use jev_planner::{Planner, Workflow};
    ///
    /// let planner = Planner::new(Workflow::load("ultra")?).provider("codex", None).provider("claude", None);
    /// assert!(planner.explain()?.cost.agent_calls.max < 20);
    /// # Ok::<_, jev_planner::Error>(())
    /// ```
    pub fn explain(&self) -> Result<Explanation, Error> {
        let workspace = open(&self.place).map_err(refused)?;
        let selection = self.cast.select(&workspace).map_err(refused)?;
        let settings = &self.settings;
        let found = on_large_stack(|| explain_selection(&selection, settings, &workspace));
        found.map(Explanation::of).map_err(refused)
    }

    /// Runs the workflow, on a tokio runtime. Dropping the future stops the agents.
    pub async fn run(self, task: &str) -> Result<RunResult, Error> {
        self.check_is_no_rerun()?;
        let Self { cast, place, settings, host, .. } = self;
        let task = Task::new(task);
        let request = unblocked(move || {
            let workspace = open(&place)?;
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
        self.check_is_no_rerun()?;
        let located = find_run(self.place, folder.as_ref().into(), Latest::Real).await?;
        conclude(launch::resume(located, self.settings.attempt, self.host).await)
    }

    /// Runs this planner's workflow, agents and params on the task of the run in this folder. An answer of that
    /// run is taken wherever the request is the same.
    ///
    /// An agent or a judge of your own counts as the same while its name is, so use [`Planner::repeat_stage`] after
    /// changing one.
    pub async fn rerun(self, folder: impl AsRef<Path>) -> Result<RunResult, Error> {
        let located = find_run(self.place, folder.as_ref().into(), Latest::Paid).await?;
        let selection = self.cast.select(&located.workspace).map_err(refused)?;
        let settings = RerunSettings {
            workflow: RerunWorkflow::Selected(selection.into()),
            run: self.settings,
            task: None,
            from: self.stages_to_repeat,
            offline: self.is_offline,
        };
        conclude(launch::rerun(located, settings, self.host).await)
    }

    /// Changes the plan of the finished run in this folder, as `jev-planner revise` does. The agents and the judge
    /// are this planner's, and its workflow is not used.
    pub async fn revise(self, folder: impl AsRef<Path>, wish: &str) -> Result<RunResult, Error> {
        self.check_is_no_rerun()?;
        let (planned, choices) = find_plan(self.place, self.cast, folder.as_ref().into()).await?;
        conclude(planned.revise(wish, choices, self.settings, self.host).await)
    }

    /// Says which steps of that plan a diff has done, as `jev-planner verify` does. The agents and the judge are
    /// this planner's, and its workflow is not used.
    pub async fn verify(self, folder: impl AsRef<Path>, diff: &str) -> Result<RunResult, Error> {
        self.check_is_no_rerun()?;
        let (planned, choices) = find_plan(self.place, self.cast, folder.as_ref().into()).await?;
        conclude(planned.verify(diff, choices, self.settings, self.host).await)
    }

    /// Someone who asked for `offline` must not be made to pay.
    fn check_is_no_rerun(&self) -> Result<(), Error> {
        if self.is_offline || !self.stages_to_repeat.is_empty() {
            return Err(refused("`offline` and `repeat_stage` apply only to `rerun`"));
        }
        Ok(())
    }
}

async fn find_run(place: WorkspaceChoices, folder: PathBuf, kind: Latest) -> Result<Located, Error> {
    let located =
        unblocked(move || locate::run(Some(&folder), kind, &place, &Environment::of_this_process()));
    located.await.map_err(refused)
}

async fn find_plan(
    place: WorkspaceChoices,
    cast: Cast,
    folder: PathBuf,
) -> Result<(Planned, WorkflowChoices), Error> {
    let located = find_run(place, folder, Latest::Real).await?;
    let choices = cast.choices(&located.workspace).map_err(refused)?;
    let planned = unblocked(move || Planned::of_run(located)).await.map_err(refused)?;
    Ok((planned, choices))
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
