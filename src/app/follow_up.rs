//! New runs on top of a finished plan: revising it, and holding a change against it.

use std::path::PathBuf;

use super::handover::printed;
use super::locate::{Located, described};
use super::rerun::settings_of;
use super::settings::selection::select;
use super::settings::task::Task;
use super::settings::{RunSettings, WorkflowChoices};
use super::{Attempted, Host, NewRun, start};
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::shown;
use crate::record::RunRecord;
use crate::record::header::StoredOutput;
use crate::text::printable;

/// A finished run that has a plan.
pub struct Planned {
    located: Located,
    record: RunRecord,
    pub plan: String,
}

/// The file that has the earlier result, and what it holds.
struct Delivered {
    output: StoredOutput,
    path: PathBuf,
    text: String,
}

impl Delivered {
    fn is_untouched(&self) -> bool {
        self.path.is_file()
            && std::fs::read(&self.path).is_ok_and(|now| now == printable(&self.text).as_bytes())
    }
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
        let delivered = settings.attempt.output.is_none().then(|| self.delivered(&mut host)).flatten();
        settings.updates = delivered.as_ref().map(|delivered| delivered.output.clone());
        host.inputs.extend(delivered.iter().map(|delivered| delivered.path.clone()));
        let [wishes, author] =
            ["wishes", "finalizer"].map(|key| self.record.text_result(key).unwrap_or_default().to_owned());
        let mut new =
            self.new_run("revise", choices, settings, &[("wish", wish.trim()), ("earlier_wishes", &wishes)])?;
        if new.selection.roster.find(&author).is_ok() && new.selection.program.root.param("author").is_some()
        {
            new.selection.settings.entry("author".into()).or_insert(author);
        }

        let mut attempted = start(new, host).await?;
        if let Some((delivered, delivery)) = delivered.zip(attempted.delivery.as_mut()) {
            let text = printed(&delivery.result, delivered.output.json);
            let written = match delivered.is_untouched() {
                true => std::fs::write(&delivered.path, printable(&text).as_bytes()),
                false => Err(std::io::Error::other("it was edited meanwhile")),
            };
            delivery.updated = Some((delivered.path, written));
        }
        Ok(attempted)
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
        start(self.new_run("verify", choices, settings, &[("change", change)])?, host).await
    }

    /// A journal may send a result only where a discovered config could.
    fn delivered(&self, host: &mut Host) -> Option<Delivered> {
        let options = &self.record.header.options;
        let own = options.output.clone().map(|path| StoredOutput { path, json: options.json });
        let (output, result) = own.or(options.updates.clone()).zip(self.record.result())?;
        let (name, text) = (shown(output.path.as_ref()), printed(&result, output.json));
        let reason = match self.located.workspace.repository.writable(output.path.as_ref()) {
            Ok(path) => match (Delivered { output, path, text }) {
                delivered if delivered.is_untouched() => return Some(delivered),
                _ => "it is no longer as the run left it".into(),
            },
            Err(why) => why.to_string(),
        };
        host.warn(format!("{name} is not rewritten: {reason}; --output names it again"));
        None
    }

    /// With the earlier run's task, agents and context, over today's config.
    fn new_run(
        self,
        workflow: &str,
        mut choices: WorkflowChoices,
        settings: RunSettings,
        params: &[(&str, &str)],
    ) -> Result<NewRun, Refusal> {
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
        let settings = RunSettings { allow_any_task: Some(true), has_own_agents: true, ..settings };
        Ok(NewRun {
            workspace: workspace.into(),
            selection,
            task: Task::recorded(&record.header.task),
            settings,
        })
    }
}
