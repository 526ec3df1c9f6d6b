//! New runs on top of a plan: revising it, and holding a change against it.

use std::fmt::Display;

use super::{Attempted, Host, launch, review};
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::{resolve, shown};
use crate::platform::unblocked;
use crate::repository::JOURNAL_NAME;
use crate::settings::config::Config;
use crate::settings::locate::Located;
use crate::settings::plan::{Plan, PlanFile, PlanningRun, WhichPlan};
use crate::settings::recorded::settings_of;
use crate::settings::selection::select;
use crate::settings::task::Task;
use crate::settings::{AnswerSource, RunRequest, RunSettings, WorkflowChoices, Workspace, unused_flags};
use crate::template::diff;

/// The workflow of `build`.
pub const BUILD: &str = "builtin:build";

/// A plan, and the repository in which agents will look at it.
pub struct Planned {
    pub workspace: Workspace,
    pub plan: Plan,
}

impl Planned {
    pub fn open(which: WhichPlan, workspace: Workspace) -> Result<Self, Refusal> {
        Ok(Self { plan: Plan::find(which, &workspace)?, workspace })
    }

    /// In that run's own repository.
    pub fn of_run(located: Located) -> Result<Self, Refusal> {
        let plan = Plan::find(WhichPlan::OfRun(located.folder.clone()), &located.workspace)?;
        if let Some(run) = &plan.run {
            located.check_home(&run.record.header)?;
        }
        Ok(Self { plan, workspace: located.workspace })
    }

    pub async fn revise(
        self,
        wish: &str,
        choices: WorkflowChoices,
        mut settings: RunSettings,
        mut host: Host,
    ) -> Result<Attempted, Refusal> {
        if wish.trim().is_empty() {
            return Err("say what is to change, as in `jev-planner revise \"Do not use Redis\"`".into());
        }
        host.remark(&format!("revising {}", self.plan.described()));
        settings.updates = self.plan.file.clone().filter(|_| settings.attempt.output.is_none());
        if let Some(PlanFile { file, .. }) = &settings.updates {
            let refuse =
                |why: &dyn Display| format!("cannot rewrite {}: {why}; pass --output", shown(file.path()));
            file.probe().map_err(|why| refuse(&why))?;
            if self.workspace.secrets.redact(&self.plan.text) != self.plan.text {
                return Err(
                    refuse(&"it holds a secret of your environment, which would come back masked").into()
                );
            }
        }
        let author = self
            .plan
            .run
            .as_ref()
            .and_then(|run| run.record.text_result("finalizer"))
            .unwrap_or_default()
            .to_owned();
        let params = [("wish", wish.trim().to_owned()), ("earlier_wishes", self.plan.wishes().to_owned())];

        let mut request = self.request("builtin:lib/revise", &choices, settings, &params, &mut host)?;
        let selection = &mut request.selection;
        if selection.roster.find(&author).is_ok() && selection.program.root.param("author").is_some() {
            selection.settings.entry("author".into()).or_insert(author);
        }
        start(request, choices, host).await
    }

    pub async fn verify(
        self,
        change: &str,
        choices: WorkflowChoices,
        settings: RunSettings,
        mut host: Host,
    ) -> Result<Attempted, Refusal> {
        diff::check(change).map_err(|why| format!("`verify` needs a diff, but {why}"))?;
        let output = settings.attempt.output_file(&self.workspace.repository, || Ok(None))?;
        if let Some((output, plan)) = output.zip(self.plan.file.as_ref())
            && resolve(output.path()).is_ok_and(|real| real == plan.file.path())
        {
            return Err(format!(
                "--output would replace {}, the plan that is to be verified",
                shown(output.path())
            )
            .into());
        }
        host.remark(&format!("verifying against {}", self.plan.described()));
        let request =
            self.request("builtin:lib/verify", &choices, settings, &[("change", change.into())], &mut host)?;
        start(request, choices, host).await
    }

    /// `remarks` are added to the plan's task.
    pub async fn build(
        self,
        remarks: &str,
        choices: WorkflowChoices,
        settings: RunSettings,
        mut host: Host,
    ) -> Result<Attempted, Refusal> {
        host.remark(&format!("building {}", self.plan.described()));
        let mut request = self.request(BUILD, &choices, settings, &[], &mut host)?;
        request.task.text = format!("{}\n\n{remarks}", request.task.text).trim().into();
        request.give_time_to_build();
        start(request, choices, host).await
    }

    /// With the planning run's task, agents and context, over today's config.
    fn request(
        self,
        workflow: &str,
        choices: &WorkflowChoices,
        settings: RunSettings,
        params: &[(&str, String)],
        host: &mut Host,
    ) -> Result<RunRequest, Refusal> {
        let Self { mut workspace, plan: Plan { text, file, run, warning } } = self;
        if let Some(warning) = warning {
            host.warn(warning);
        }
        host.inputs.extend(file.map(|plan| plan.file.path().to_owned()));
        if let Some(run) = &run {
            let todays = workspace.layer.config.clone();
            take_over_the_settings(run, &mut workspace);
            if workflow == BUILD {
                prefer_todays_builders(todays, run, &mut workspace.layer.config);
            }
        }
        let workflow = choices.workflow.clone().or((!choices.names_a_workflow()).then(|| workflow.into()));
        let mut selection = select(&WorkflowChoices { workflow, ..choices.clone() }, &workspace)?;
        for (name, value) in params.iter().cloned().chain([("plan", text)]) {
            if choices.sets(name) {
                return Err(format!(
                    "`--set {name}=` does not apply, since this command gives that param itself"
                )
                .into());
            }
            selection.settings.insert(name.into(), value);
        }
        // Those about twin agents and unused prompts are for planning.
        selection.warnings.clear();
        if choices.roster.is_none()
            && choices.agents.agents.is_empty()
            && workspace.layer.config.agents.is_empty()
        {
            review::leave_out_the_missing(&mut selection.roster, &workspace, host);
        }
        selection.consulted.extend(run.as_ref().map(|run| run.folder.join(JOURNAL_NAME)));
        let task = run.map_or_else(Task::default, |run| Task::recorded(&run.record.header.task));
        let settings = RunSettings { allow_any_task: Some(true), has_own_agents: true, ..settings };
        Ok(RunRequest {
            workspace: workspace.into(),
            selection,
            task,
            settings,
            answers: AnswerSource::Agents,
        })
    }
}

/// The plan's agents, context and timeout hold for a follow-up too. Its judge, prompts, params and budget were meant
/// for another workflow.
fn take_over_the_settings(run: &PlanningRun, workspace: &mut Workspace) {
    let header = &run.record.header;
    let mut layer = settings_of(header, &run.folder, workspace);
    layer.base.clone_from(&run.home);
    let config = &mut layer.config;
    config.agents.retain(|name, _| header.roster.agents.iter().any(|agent| agent.name == *name));
    config.judge = None;
    config.prompts = None;
    config.max_calls = None;
    config.max_usd = None;
    config.json = workspace.layer.config.json;
    config.set.clear();
    layer.beneath = Some(workspace.layer.clone().into());
    workspace.layer = layer;
}

/// Builders need not be the planners, who are only the fall-back. They take their own time.
fn prefer_todays_builders(todays: Config, run: &PlanningRun, config: &mut Config) {
    let judges = &run.record.header.roster.judges;
    let is_among_the_planners = judges.agents().all(|judge| config.agents.contains_key(&judge.name));
    config.judge =
        todays.judge.or(judges.names().filter(|_| todays.agents.is_empty() && is_among_the_planners));
    if !todays.agents.is_empty() {
        config.agents = todays.agents;
    }
    config.test = todays.test;
    config.timeout = todays.timeout;
}

async fn start(request: RunRequest, choices: WorkflowChoices, host: Host) -> Result<Attempted, Refusal> {
    let names_a_judge_model = request.settings.judge_model.is_some();
    let spec = unblocked(move || request.resolve()).await?;
    unused_flags::check(&choices.agents, names_a_judge_model, &spec)?;
    launch(spec, host).await
}
