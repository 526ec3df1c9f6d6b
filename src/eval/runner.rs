//! The runs of one case. Each draws on those before it, so that equal requests are paid for once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;

use super::suite::{Case, Variant};
use super::{Evaluator, outage};
use crate::diagnostic::refusal::Refusal;
use crate::engine::Note;
use crate::launch::{self, Host};
use crate::locked;
use crate::platform::unblocked;
use crate::providers::jev;
use crate::record::entry::State;
use crate::record::{RunRecord, Update, journal, location};
use crate::repository::{Export, Repository};
use crate::runtime::scenario::Scenario;
use crate::runtime::shared_calls::SharedCalls;
use crate::settings::selection::Selection;
use crate::settings::task::Task;
use crate::settings::{
    AgentChoices, AnswerSource, AttemptSettings, RunRequest, RunSettings, configured_providers,
    typed_providers,
};
use crate::text::sha256;
use crate::workflow::Action;

/// A run that came to an end of its own.
pub struct Ran {
    pub folder: PathBuf,
    pub record: RunRecord,
}

/// When a run that was made before is made again.
#[derive(Clone, Copy)]
pub enum Again {
    Never,
    IfItFailed,
    UnlessItPassed,
}

impl Ran {
    /// One of the results of a part, whose failure leaves the case unfinished.
    pub fn result(&self, key: &str) -> Result<&serde_json::Value, Refusal> {
        let conclusion =
            self.record.conclusion.as_ref().ok_or_else(|| self.record.reason.clone().unwrap_or_default())?;
        Ok(conclusion.results.get(key).unwrap_or(&serde_json::Value::Null))
    }
}

pub struct Runner<'a> {
    evaluator: &'a Evaluator<'a>,
    pub case: &'a Case,
    folder: PathBuf,
    /// For the runs that cannot write to it.
    export: OnceCell<Export>,
    calls: Arc<SharedCalls>,
    /// By a run's key, so that two variants which come to the same run make it once.
    turns: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

/// A name that any file system takes.
pub fn folder_name(name: &str) -> String {
    name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect()
}

impl<'a> Runner<'a> {
    pub fn new(evaluator: &'a Evaluator<'a>, case: &'a Case, draw: usize) -> Result<Self, Refusal> {
        let id = sha256([&case.name, case.at.as_deref().unwrap_or_default()]);
        let inside =
            format!("{}/{}-{}/{draw}", folder_name(&evaluator.suite.name), folder_name(&case.name), &id[..8]);
        let folder = location::evaluation_folder(&evaluator.workspace.repository, inside.as_ref())?;
        Ok(Self {
            evaluator,
            case,
            folder,
            export: OnceCell::new(),
            calls: Arc::default(),
            turns: Mutex::default(),
        })
    }

    /// All that decides a run, short of its answers.
    fn key(&self, variant: &Variant, selection: &Selection, script: Option<&Scenario>) -> String {
        let Selection { program, settings, roster, .. } = selection;
        let workspace = self.evaluator.workspace;
        let providers = roster.everyone().flat_map(|member| workspace.registry.find(&member.provider));
        let model = variant
            .layer
            .config
            .judge_model
            .clone()
            .unwrap_or_else(|| jev::default_model(&workspace.environment));
        let declared =
            roster.judges.servers().filter_map(|name| workspace.registry.declared_judge(name)).cloned();
        let judges = declared.chain([jev::JudgeServer::jev(&model, &workspace.environment)]);
        let answerers: Vec<_> = providers
            .map(|provider| provider.answerer(&workspace.environment))
            .chain(judges.map(|server| server.answerer()))
            .collect();
        let files = self.case.at.as_ref().unwrap_or(&self.evaluator.working_tree);
        let facts = serde_json::json!([settings, roster, answerers, self.case.task, files, script]);
        sha256(program.files.texts.values().chain([&facts.to_string()]))[..12].into()
    }

    /// The run of this workflow, which is made unless it was before.
    ///
    /// A provider's failure is an error, and the next evaluation makes that call again.
    pub async fn run(
        &self,
        variant: &Variant,
        selection: Selection,
        script: Option<&Scenario>,
        again: Again,
    ) -> Result<Ran, Refusal> {
        let key = self.key(variant, &selection, script);
        let turn = locked(&self.turns).entry(key.clone()).or_default().clone();
        let _turn = turn.lock().await;
        let attempts = (1..).map(|number| self.folder.join(format!("{key}-{number}")));
        let made: Vec<_> = attempts.clone().take_while(|folder| folder.exists()).collect();
        if let Some((folder, record)) =
            made.last().and_then(|folder| Some((folder, RunRecord::read(folder).ok()?)))
        {
            if journal::is_live(folder) {
                return Err("this evaluation is running already".into());
            }
            let has_failed = matches!(record.state, Some(State::Failed | State::Waiting));
            let is_settled = match again {
                Again::Never => record.conclusion.is_some() || has_failed,
                Again::IfItFailed => record.conclusion.is_some(),
                Again::UnlessItPassed => {
                    record.conclusion.as_ref().is_some_and(|conclusion| conclusion.exit == 0)
                }
            };
            if is_settled && outage::of(&record).is_none() {
                return Ok(Ran { folder: folder.clone(), record });
            }
        }
        let _job = self.evaluator.jobs.acquire().await;
        if self.evaluator.cancel.count() > 0 {
            return Err(Refusal::Interrupted);
        }
        let folder = self.folder.join(format!("{key}-{}", made.len() + 1));
        let record = self.make(variant, selection, script, &folder).await?;
        locked(&self.evaluator.dollars).push(record.dollars());
        let budget = &self.evaluator.budget;
        if let Some(who) =
            record.unpriced.as_ref().filter(|_| self.evaluator.settings.max_usd.is_some() && script.is_none())
        {
            budget.close();
            return Err(
                format!("{who} answered without saying what it used, so --max-usd cannot be kept").into()
            );
        }
        let is_cut_short = record.state == Some(State::Interrupted)
            || (record.state == Some(State::Stopped)
                && (budget.calls_left() == 0 || !budget.has_dollars())
                && script.is_none());
        if is_cut_short {
            return Err(self.evaluator.stopped());
        }
        match outage::of(&record) {
            Some(reason) => Err(reason.into()),
            None => Ok(Ran { folder, record }),
        }
    }

    async fn make(
        &self,
        variant: &Variant,
        mut selection: Selection,
        script: Option<&Scenario>,
        folder: &Path,
    ) -> Result<RunRecord, Refusal> {
        let evaluator = self.evaluator;
        let task = self.case.task.as_str();
        if let Some(scenario) = script {
            selection.roster.judges = Default::default();
            let answers = AnswerSource::Scenario(scenario.clone().into());
            let mut request =
                evaluator.request(variant, selection, task, &evaluator.workspace.repository, answers);
            request.settings.rounds_dir = Some(folder.into());
            return Ok(launch::start(request, evaluator.host()).await?.record);
        }
        let may_write = selection
            .program
            .stages()
            .any(|stage| matches!(&stage.action, Action::Exec(exec) if exec.on.is_none()))
            || selection
                .roster
                .everyone()
                .flat_map(|member| evaluator.workspace.registry.find(&member.provider))
                .any(|provider| provider.skips_the_view());
        // No other run must find what this one leaves, however it ends.
        let own_export = OnceCell::new();
        let repository = self.repository(if may_write { &own_export } else { &self.export }).await?;
        let parent = self.folder.clone();
        let earlier = unblocked(move || real_runs_in(parent)).await;
        let answers = AnswerSource::Evaluation {
            earlier,
            beside: self.calls.clone(),
            budget: evaluator.budget.clone(),
        };
        let mut request = evaluator.request(variant, selection, task, &repository, answers);
        request.settings.rounds_dir = Some(folder.into());
        let attempted = launch::start(request, evaluator.host()).await?;
        match &attempted.journal_trouble {
            Some(trouble) => Err(format!("{trouble}\n\n{}", attempted.unrecorded()).trim_end().into()),
            None => Ok(attempted.record),
        }
    }

    async fn repository(&self, export: &OnceCell<Export>) -> Result<Arc<Repository>, Refusal> {
        let real = self.evaluator.workspace.repository.clone();
        let Some(commit) = self.case.at.clone() else { return Ok(real) };
        let make = || {
            let spare = locked(&self.evaluator.spare_exports).pop();
            unblocked(move || real.export(&commit, spare))
        };
        Ok(export.get_or_try_init(make).await?.repository.clone())
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        locked(&self.evaluator.spare_exports).extend(self.export.take());
    }
}

/// The oldest first, so that every variant gets the same answer to the same request.
fn real_runs_in(parent: PathBuf) -> Vec<RunRecord> {
    let mut runs: Vec<_> =
        location::list(&[parent]).iter().flat_map(|folder| RunRecord::read(folder)).collect();
    runs.retain(|run| !run.header.options.scripted);
    runs.sort_by(|a, b| a.header.started.cmp(&b.header.started));
    runs
}

impl Evaluator<'_> {
    pub(super) fn request(
        &self,
        variant: &Variant,
        selection: Selection,
        task: &str,
        repository: &Arc<Repository>,
        answers: AnswerSource,
    ) -> RunRequest {
        let typed = AgentChoices {
            agents: self.settings.agents.clone(),
            judge: self.settings.judge.clone(),
            ..AgentChoices::default()
        };
        let users_own = variant.layer.all().filter(|layer| layer.standing.is_the_users());
        let chosen_providers = users_own
            .flat_map(|layer| configured_providers(&layer.config))
            .chain(typed_providers(&typed))
            .collect();
        let attempt = AttemptSettings {
            timeout: self.settings.timeout,
            max_calls: Some(self.settings.max_calls.max(1)),
            max_usd: self.settings.max_usd.or(Some(f64::INFINITY)),
            allow_exec: self.settings.allow_exec,
            chosen_providers,
            ..AttemptSettings::default()
        };
        let settings = RunSettings {
            attempt,
            // Or only the variant that paid for a draft would remember making it.
            conversations: Some(false),
            rounds: Some(false),
            // The user has named the file that names the workflows.
            allow_confined: true,
            ..RunSettings::default()
        };
        let workspace = self.workspace.with(variant.layer.clone(), repository).into();
        let mut request = RunRequest { workspace, selection, task: Task::new(task), settings, answers };
        if variant.gives_a_patch() {
            request.give_time_to_build();
        }
        request
    }

    fn stopped(&self) -> Refusal {
        match self.cancel.count() {
            0 if !self.budget.has_dollars() => "the dollars are used up; --max-usd raises the limit".into(),
            0 => format!(
                "the budget of {} agent calls is used up; --max-calls raises it",
                self.settings.max_calls
            )
            .into(),
            _ => Refusal::Interrupted,
        }
    }

    /// Its runs are watched as a whole, and not one by one.
    pub(super) fn host(&self) -> Host {
        let variants = self.suite.variants.iter().chain(self.suite.parts());
        let warnings = self.warnings_of_runs.clone();
        let watcher = move |_, update: Update| {
            if let Update::Note(Note::Warning { text }) = update {
                locked(&warnings).insert(text.clone());
            }
        };
        Host {
            cancel: self.cancel.clone(),
            inputs: variants.flat_map(|variant| variant.selection.files.clone()).collect(),
            streams: [&self.suite.own_files[..], &self.settings.streams].concat(),
            ..Host::new(Box::new(watcher))
        }
    }
}
