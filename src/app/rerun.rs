//! A new run that reuses an earlier one's answers where nothing has changed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::locate::{self, Located};
use super::needs::Purpose;
use super::settings::config::{AgentConfig, Config};
use super::settings::file::Layer;
use super::settings::selection::{Selection, select};
use super::settings::task::Task;
use super::settings::{RunSettings, WorkflowChoices};
use super::sources::Trust;
use super::start::Origin;
use super::{Attempted, Host, NewRun, Workspace};
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::{resolve, shown};
use crate::platform::unblocked;
use crate::record::header::{Header, RerunOptions, StoredAgent};
use crate::record::{RunRecord, journal};
use crate::repository::Repository;
use crate::runtime::preview::Preview;
use crate::runtime::reuse::Reuse;
use crate::runtime::services;
use crate::syntax::on_large_stack;
use crate::text::{some_of, suggest};
use crate::workflow::TaskKind;

const MOST_FOREBEARS: usize = 30;

pub struct RerunSettings {
    pub workflow: WorkflowChoices,
    pub run: RunSettings,
    /// In place of the earlier run's.
    pub task: Option<Task>,
    /// Stages to repeat even if their requests are unchanged.
    pub from: Vec<String>,
    pub offline: bool,
}

/// Earlier runs, the latest first, and what could not be read of them.
#[derive(Default)]
pub(super) struct Lineage {
    pub runs: Vec<RunRecord>,
    pub warnings: Vec<String>,
}

pub async fn rerun(located: Located, settings: RerunSettings, mut host: Host) -> Result<Attempted, Refusal> {
    let (from, folder) = (settings.from.clone(), located.folder.clone());
    let allow_stale = settings.run.attempt.allow_stale || settings.offline;
    let purpose = match settings.offline {
        true => Purpose::Offline,
        false => Purpose::NewRun { may_suggest_agents: false },
    };
    let (vetted, lineage) = unblocked(move || {
        let of = located.workspace.repository.portable(&located.folder);
        let options = RerunOptions { of, from: settings.from.clone(), allow_stale };
        let (new, lineage) = repeat(located, settings)?;
        Ok::<_, Refusal>((new.vet(Origin::Rerun(options))?, lineage))
    })
    .await?;
    lineage.warnings.into_iter().for_each(|warning| host.warn(warning));
    let original = &lineage.runs[0];
    host.remark(&format!("running {} again", locate::described(&original.header, &folder)));
    if from.is_empty() {
        // A file that the plan has since led to must not change the prompts, and so cost them again.
        vetted.job.paths.inherit(&original.paths);
    }

    let (services, workplace) = vetted.equip(purpose, &mut host).await?;
    let mut reuse = Reuse::new(lineage.runs, &services.answerers, from, &workplace.own.aside);
    reuse.allow_stale = allow_stale;
    let (job, files, workspace) =
        (vetted.job.clone(), workplace.files.clone(), vetted.handover.workspace.clone());
    let (preview, reuse) = unblocked(move || {
        let read = |path: &str| services::read(&workspace.repository, &workspace.secrets, path);
        (on_large_stack(|| reuse.preview(&job, files.as_deref(), read)), reuse)
    })
    .await;
    if let Err(refusal) = weigh(&preview, &reuse, &mut host) {
        workplace.leave(false).await;
        return Err(refusal);
    }
    vetted.run(services, workplace, reuse, purpose, host).await
}

/// Says how the earlier answers stand, and refuses stale ones that were not allowed.
fn weigh(preview: &Preview, reuse: &Reuse, host: &mut Host) -> Result<(), Refusal> {
    if let Some(stage) = &preview.first_stale_stage {
        let changed = format!(
            "files have changed or gone since the earlier answers were made: {}",
            some_of(&preview.altered)
        );
        if !reuse.allow_stale {
            return Err(format!(
                "{changed}\n  --from {stage} buys new answers; --allow-stale reuses these all the same"
            )
            .into());
        }
        host.warn(changed);
    }
    if !preview.added.is_empty() {
        host.warn(format!(
            "files were added since the earlier answers were made: {}",
            some_of(&preview.added)
        ));
    }
    if preview.has_unchecked {
        host.warn(
            "that run recorded no hashes, so changes to the repository or to a provider cannot be seen"
                .into(),
        );
    }
    for who in &reuse.changed_answerers {
        host.remark(&format!(
            "{who} has another address, model or arguments now, so its answers are not reused"
        ));
    }
    Ok(())
}

fn repeat(mut located: Located, settings: RerunSettings) -> Result<(NewRun, Lineage), Refusal> {
    let RerunSettings { workflow, run, task, from, .. } = settings;
    let original = RunRecord::read(&located.folder)?;
    if original.header.options.scripted {
        return Err(
            "that run is scripted, and its answers must not pass for real ones; run the scenario again"
                .into(),
        );
    }
    located.check_home(&original.header)?;
    // A config that is named stands in for the run's settings.
    let selection = match located.workspace.choices.config {
        Some(_) => select(&workflow, &located.workspace)?,
        None => select_again(&original.header, workflow, &mut located)?,
    };
    let stages: Vec<_> = selection.program.stages().map(|stage| &stage.name.text).collect();
    if let Some(unknown) = from.iter().find(|stage| !stages.contains(stage)) {
        return Err(format!("--from names no stage: `{unknown}`; {}", suggest(unknown, stages)).into());
    }
    // The earlier task has been accepted already.
    let allow_any_task = if task.is_some() { run.allow_any_task } else { Some(true) };
    let task = match task {
        None => Task::recorded(&original.header.task),
        Some(new) if selection.program.root.task == TaskKind::Diff => {
            new.with_intent_of(&original.header.task)
        }
        Some(new) => new,
    };
    let mut lineage = Lineage::behind(&original.header, &located.folder, &located.workspace.repository);
    lineage.runs.insert(0, original);
    if journal::is_live(&located.folder) {
        lineage
            .warnings
            .push("that run is still going, so only the answers that it has now are reused".into());
    }
    let settings = RunSettings { allow_any_task, ..run };
    Ok((NewRun { workspace: Arc::new(located.workspace), selection, task, settings }, lineage))
}

impl Lineage {
    /// The runs that this one repeated: going back to an earlier prompt costs nothing either.
    pub fn behind(header: &Header, folder: &Path, repository: &Repository) -> Self {
        let parent = |header: &Header| Some(repository.directory.join(&header.options.rerun.as_ref()?.of));
        let (mut lineage, mut next) = (Self::default(), parent(header));
        let mut seen = HashSet::<PathBuf>::from([folder.into()]);
        while let Some(folder) =
            next.take().filter(|folder| seen.insert(folder.clone()) && seen.len() <= MOST_FOREBEARS)
        {
            match RunRecord::read(&folder) {
                Ok(record) if record.header.options.scripted => {}
                Ok(record) => {
                    next = parent(&record.header);
                    lineage.runs.push(record);
                }
                Err(error) => lineage
                    .warnings
                    .push(format!("nothing is reused from the earlier run {}: {error}", shown(&folder))),
            }
        }
        lineage
    }
}

/// Today's workflow and prompts, under a run's own settings and then these choices.
pub(super) fn select_again(
    header: &Header,
    mut choices: WorkflowChoices,
    located: &mut Located,
) -> Result<Selection, Refusal> {
    located.workspace.layer = settings_of(header, &located.folder, &located.workspace);
    if choices.agents.agents.is_empty() {
        // An agent that only judged is not one of them.
        choices.agents.agents =
            header.roster.agents.iter().map(|agent| format!("{}:{}", agent.provider, agent.name)).collect();
    }
    select(&choices, &located.workspace)
}

/// A run's own settings as a config. They get no more trust than a discovered one.
pub(super) fn settings_of(header: &Header, folder: &Path, workspace: &Workspace) -> Layer {
    let (Header { options, roster, .. }, Workspace { layer, repository, .. }) = (header, workspace);
    let agent = |agent: &StoredAgent| {
        let StoredAgent { name, provider, model, effort, review_effort, .. } = agent.clone();
        let model = model.filter(|_| !agent.has_default_model);
        (name, AgentConfig { provider: Some(provider), model, effort, review_effort })
    };
    let is_in_runs_dir = locate::parents(workspace).is_ok_and(|parents| {
        parents.len() > 1 && resolve(&parents[0]).is_ok_and(|parent| folder.starts_with(parent))
    });
    let runs_dir = folder.parent().filter(|parent| is_in_runs_dir && repository.confine(parent).is_ok());
    let config = Config {
        agents: roster.everyone().map(agent).collect(),
        judge: roster.judge.as_ref().map(|judge| judge.name.clone()),
        workflow: Some(options.workflow_file.clone()),
        prompts: options.prompts.clone(),
        set: header.settings.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect(),
        judge_model: Some(options.judge_model.clone()).filter(|_| !options.has_default_judge_model),
        timeout: Some(options.timeout),
        max_calls: Some(options.max_calls.min(layer.config.max_calls.unwrap_or(u64::MAX))),
        resume: Some(options.conversations),
        json: Some(options.json),
        context: options.context.clone(),
        runs_dir: runs_dir.map(|parent| repository.portable(parent)),
        ..Config::default()
    };
    let mut adopted = Layer::new(config, &repository.directory, Trust::Repository);
    adopted.file.clone_from(&layer.file);
    adopted
}
