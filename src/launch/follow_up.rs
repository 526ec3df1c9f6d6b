//! New runs on top of a finished plan: revising it, and holding a change against it.

use super::delivery::{content_hash, printed, untouched};
use super::{Attempted, Host, start};
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::shown;
use crate::record::RunRecord;
use crate::record::header::StoredOutput;
use crate::repository::JOURNAL_NAME;
use crate::settings::locate::{Located, described};
use crate::settings::recorded::settings_of;
use crate::settings::selection::select;
use crate::settings::task::Task;
use crate::settings::{AnswerSource, RunRequest, RunSettings, WorkflowChoices};

/// A finished run that has a plan.
pub struct Planned {
    located: Located,
    record: RunRecord,
    pub plan: String,
}

impl Planned {
    pub fn open(located: Located) -> Result<Self, Refusal> {
        let record = RunRecord::read(&located.folder)?;
        let run = described(&record.header, &located.folder);
        let plan = match record.text_result("plan") {
            _ if record.header.options.scripted => {
                Err(format!("{run} is scripted, so its plan is not a real one"))
            }
            None if record.conclusion.is_none() => {
                Err(format!("{run} has not finished; `resume` goes on with it"))
            }
            None => Err(format!("{run} has no `plan` among its results")),
            Some(plan) => located.check_home(&record.header).map(|()| plan.to_owned()),
        };
        Ok(Self { plan: plan?, located, record })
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
        host.remark(&format!("revising {}", described(&self.record.header, &self.located.folder)));
        settings.updates = settings.attempt.output.is_none().then(|| self.delivered(&mut host)).flatten();
        let directory = &self.located.workspace.repository.directory;
        host.inputs.extend(settings.updates.iter().map(|output| directory.join(&output.path)));
        let [wishes, author] =
            ["wishes", "finalizer"].map(|key| self.record.text_result(key).unwrap_or_default().to_owned());
        let mut request =
            self.request("revise", choices, settings, &[("wish", wish.trim()), ("earlier_wishes", &wishes)])?;
        if request.selection.roster.find(&author).is_ok()
            && request.selection.program.root.param("author").is_some()
        {
            request.selection.settings.entry("author".into()).or_insert(author);
        }

        start(request, host).await
    }

    pub async fn verify(
        self,
        change: &str,
        choices: WorkflowChoices,
        settings: RunSettings,
        mut host: Host,
    ) -> Result<Attempted, Refusal> {
        if change.trim().is_empty() {
            return Err(
                "there is no change to verify; pipe one in, as in `git diff HEAD | jev-planner verify`"
                    .into(),
            );
        }
        host.remark(&format!("verifying against {}", described(&self.record.header, &self.located.folder)));
        start(self.request("verify", choices, settings, &[("change", change)])?, host).await
    }

    /// The file that has the earlier result, if it may be rewritten.
    fn delivered(&self, host: &mut Host) -> Option<StoredOutput> {
        let file = self.record.output_file.as_ref().or(self.record.header.options.updates.as_ref());
        let (mut output, result) = file.cloned().zip(self.record.result())?;
        output.held = Some(content_hash(&printed(&result, output.json)));
        let Err(reason) = untouched(&output, &self.located.workspace.repository) else { return Some(output) };
        host.warn(format!(
            "{} is not rewritten: {reason}; pass it as --output to replace it",
            shown(output.path.as_ref())
        ));
        None
    }

    /// With the earlier run's task, agents and context, over today's config.
    fn request(
        self,
        workflow: &str,
        mut choices: WorkflowChoices,
        settings: RunSettings,
        params: &[(&str, &str)],
    ) -> Result<RunRequest, Refusal> {
        let Self { located: Located { folder, mut workspace, .. }, record, plan } = self;
        let mut layer = settings_of(&record.header, &folder, &workspace);
        let config = &mut layer.config;
        config.agents.retain(|name, _| record.header.roster.agents.iter().any(|agent| agent.name == *name));
        (config.judge, config.prompts, config.max_calls, config.json) =
            (None, None, None, workspace.layer.config.json);
        config.set.clear();
        layer.beneath = Some(workspace.layer.clone().into());
        workspace.layer = layer;
        choices.workflow.get_or_insert(format!("builtin:lib/{workflow}"));
        let mut selection = select(&choices, &workspace)?;
        let params = params.iter().copied().chain([("plan", plan.as_str())]);
        selection.settings.extend(params.map(|(name, value)| (name.into(), value.into())));
        selection.warnings.clear();
        selection.consulted.push(folder.join(JOURNAL_NAME));
        let settings = RunSettings { allow_any_task: Some(true), has_own_agents: true, ..settings };
        Ok(RunRequest {
            workspace: workspace.into(),
            selection,
            task: Task::recorded(&record.header.task),
            settings,
            answers: AnswerSource::Agents,
        })
    }
}
