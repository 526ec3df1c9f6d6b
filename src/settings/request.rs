//! A request for a new run, and the checks that make it a [`RunSpec`].

use std::path::PathBuf;
use std::sync::Arc;

use super::alternatives::MaySuggest;
use super::context::TaskContext;
use super::header::plain_header;
use super::selection::Selection;
use super::spec::{AnswerSource, Attempt, RunSpec, Start};
use super::task::{self, Task};
use super::workspace::Workspace;
use super::{DEFAULT_TIMEOUT, RunSettings, change, check_timeout, rehearsal};
use crate::diagnostic::refusal::Refusal;
use crate::providers::jev;
use crate::record::header::{Header, RunOptions};
use crate::record::paths::PathMemo;
use crate::repository::{Repository, Writable};
use crate::runtime::budget::Budget;
use crate::runtime::job::Job;
use crate::template::diff;
use crate::workflow::TaskKind;
use crate::workflow::budget::DEFAULT_MAX_CALLS;
use crate::workflow::forecast::Forecast;

/// In seconds.
const TIME_TO_BUILD: f64 = 1800.0;

/// What a front end asks for.
pub struct RunRequest {
    pub workspace: Arc<Workspace>,
    pub selection: Selection,
    pub task: Task,
    pub settings: RunSettings,
    pub answers: AnswerSource,
}

impl RunRequest {
    /// Refuses all that is sure to go wrong, and can be known without an agent.
    pub fn resolve(self) -> Result<RunSpec, Refusal> {
        let Self { workspace, selection, settings, .. } = &self;
        // A scenario costs nothing, and an evaluation checks each of its workflows once.
        let stands_alone = matches!(self.answers, AnswerSource::Agents | AnswerSource::Rerun { .. });
        let pays_for_everything = matches!(self.answers, AnswerSource::Agents);

        let task = self.checked_task()?;
        settings.attempt.check_answers(&selection.program)?;
        let destination = settings.destination(workspace)?;
        let output = settings.attempt.output_file(&workspace.repository, || self.configured_output())?;
        let starts_at_root = self.names_paths_from_the_root(&task);
        let context = TaskContext::gather(
            &workspace.layer,
            &settings.attempt.context,
            self.task.is_recorded,
            &workspace.agents_repository(starts_at_root),
        )?;
        if stands_alone {
            change::check(&task, &context, selection, workspace)?;
        }

        let attempt = self.attempt(output)?;
        let header = self.header(&task, &context, &attempt, starts_at_root)?;
        let job = Job::new(selection.program.clone(), header, PathMemo::default())?;
        let forecast = job.vet()?;
        if attempt.has_default_budget && pays_for_everything {
            attempt.budget.check_reach(&forecast.cost)?;
        }

        let mut warnings = selection.warnings.clone();
        warnings.extend(self.check_context(&context, &job, &forecast)?);
        if stands_alone {
            warnings.extend(rehearsal::before_a_run(&job, &forecast)?);
        }
        if attempt.has_default_budget && workspace.layer.config.max_calls.is_some() {
            warnings.push(format!(
                "only --max-calls or --config can raise the budget, so it stays at {DEFAULT_MAX_CALLS} calls"
            ));
        }

        let may_suggest = MaySuggest {
            agents: pays_for_everything && !settings.has_own_agents,
            a_mode: selection.is_unchosen,
        };
        let start = Start::New { destination, context, may_suggest };
        let sources = [&selection.files[..], &self.task.files].concat();
        let may_confine = selection.is_the_users_pick || settings.allow_confined;
        Ok(RunSpec { job, forecast, attempt, answers: self.answers, start, sources, warnings, may_confine })
    }

    /// Sets the longer timeout of `build`, unless somebody has chosen one.
    pub fn give_time_to_build(&mut self) {
        let timeout = &mut self.settings.attempt.timeout;
        *timeout = timeout.or(self.workspace.layer.config.timeout).or(Some(TIME_TO_BUILD));
    }

    fn checked_task(&self) -> Result<String, Refusal> {
        let kind = self.selection.program.root.task;
        let text = self.task.text_for(kind)?;
        let allows_any = self.settings.allow_any_task.or(self.workspace.layer.config.allow_any_task);
        task::check(&text, kind != TaskKind::Optional, allows_any == Some(true))?;
        Ok(text)
    }

    /// Reviewers who started in a subfolder could not open the files of such a diff.
    fn names_paths_from_the_root(&self, task: &str) -> bool {
        let repository = &self.workspace.repository;
        let is_from_git = self.settings.base.is_some();
        self.selection.program.root.task == TaskKind::Diff
            && repository.directory != repository.root()
            && (is_from_git || repository.start_at_the_root(&diff::paths(task, true)))
    }

    fn configured_output(&self) -> Result<Option<Writable>, Refusal> {
        let Workspace { layer, repository, .. } = &*self.workspace;
        match &layer.config.output {
            Some(path) if self.selection.takes_configured_output => {
                Ok(Some(layer.path("output", path, |named_by, path| repository.output(named_by, path))?))
            }
            _ => Ok(None),
        }
    }

    fn attempt(&self, output: Option<Writable>) -> Result<Attempt, String> {
        let config = &self.workspace.layer.config;
        let settings = &self.settings.attempt;
        let max_calls = self.settings.max_calls(&self.workspace);
        Ok(Attempt {
            has_default_budget: max_calls.is_none(),
            workspace: self.workspace.clone(),
            settings: settings.clone(),
            budget: Budget {
                max_calls: max_calls.unwrap_or(DEFAULT_MAX_CALLS),
                max_usd: settings.max_usd(&self.workspace, None)?,
            },
            timeout: check_timeout(settings.timeout.or(config.timeout).unwrap_or(DEFAULT_TIMEOUT))?,
            json: settings.json.or(config.json).unwrap_or(false),
            output,
            updates: self.settings.updates.clone(),
        })
    }

    /// Refuses context that no agent can open. An earlier run's context draws only a warning, since it cannot
    /// be taken back, and that run's result may be all that is needed.
    fn check_context(
        &self,
        context: &TaskContext,
        job: &Job,
        forecast: &Forecast,
    ) -> Result<Option<String>, String> {
        let is_inherited = self.task.is_recorded && self.settings.attempt.context.is_empty();
        match context.unopenable(&job.needed_agents(forecast), &self.workspace.registry) {
            Some(reason) if !is_inherited => Err(reason),
            warning => Ok(warning),
        }
    }

    /// The first line of the run's journal.
    fn header(
        &self,
        task: &str,
        context: &TaskContext,
        attempt: &Attempt,
        starts_at_root: bool,
    ) -> Result<Header, String> {
        let Self { workspace, selection, settings, .. } = self;
        let Workspace { layer, repository, secrets, environment, .. } = &**workspace;
        let mut header = plain_header(selection, &secrets.redact(&context.join(task)?));
        for value in header.settings.values_mut() {
            secrets.scrub(value);
        }
        let judge_model = settings.judge_model.clone().or(layer.config.judge_model.clone());
        let portable = |path: &PathBuf| repository.portable(path);
        let options = RunOptions {
            repository: Repository::identity(&repository.directory),
            workflow_file: selection
                .entry_file
                .as_ref()
                .map_or(header.options.workflow_file.clone(), portable),
            prompts: selection.prompts.as_ref().map(portable),
            conversations: settings.conversations.or(layer.config.resume).unwrap_or(true),
            timeout: attempt.timeout,
            has_default_judge_model: judge_model.is_none(),
            judge_model: judge_model.unwrap_or_else(|| jev::default_model(environment)),
            own_judge: settings.own_judge.clone(),
            max_calls: attempt.budget.max_calls,
            max_usd: attempt.budget.max_usd,
            json: attempt.json,
            output: attempt.output.as_ref().map(|file| repository.portable(file.path())),
            scripted: matches!(self.answers, AnswerSource::Scenario(_)),
            rerun: match &self.answers {
                AnswerSource::Rerun { options, .. } => Some(options.clone()),
                _ => None,
            },
            context: context.paths.iter().map(portable).collect(),
            base: settings.base.clone(),
            updates: attempt.updates.as_ref().map(|plan| plan.stored.clone()),
            starts_at_root,
            branch: repository.branch(),
            packages: match &self.answers {
                AnswerSource::Agents => workspace.agents_repository(starts_at_root).installed_packages(),
                // A package installed since must not change the prompts, and so cost them again.
                AnswerSource::Rerun { earlier, .. } => earlier[0].header.options.packages.clone(),
                AnswerSource::Scenario(_) | AnswerSource::Evaluation { .. } => Vec::new(),
            },
        };
        Ok(Header { options, files: selection.program.files.clone(), ..header })
    }
}
