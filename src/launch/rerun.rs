//! A new run that reuses an earlier one's answers where nothing has changed.

use std::sync::Arc;

use super::needs::Purpose;
use super::start::RunOrigin;
use super::{Attempted, Host, NewRun};
use crate::diagnostic::refusal::Refusal;
use crate::platform::unblocked;
use crate::record::header::RerunOptions;
use crate::record::{RunRecord, journal};
use crate::repository::JOURNAL_NAME;
use crate::runtime::preview::Preview;
use crate::runtime::reuse::Reuse;
use crate::runtime::services;
use crate::settings::lineage::Lineage;
use crate::settings::locate::{self, Located};
use crate::settings::recorded::select_again;
use crate::settings::selection::select;
use crate::settings::task::Task;
use crate::settings::{RunSettings, WorkflowChoices};
use crate::syntax::on_large_stack;
use crate::text::{some_of, suggest};
use crate::workflow::TaskKind;

pub struct RerunSettings {
    pub workflow: WorkflowChoices,
    pub run: RunSettings,
    /// In place of the earlier run's.
    pub task: Option<Task>,
    /// Stages to repeat even if their requests are unchanged.
    pub from: Vec<String>,
    pub offline: bool,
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
        Ok::<_, Refusal>((new.vet(RunOrigin::Rerun(options))?, lineage))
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
    let mut selection = match located.workspace.choices.config {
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
    selection
        .consulted
        .extend(lineage.folders.iter().chain([&located.folder]).map(|run| run.join(JOURNAL_NAME)));
    if journal::is_live(&located.folder) {
        lineage
            .warnings
            .push("that run is still going, so only the answers that it has now are reused".into());
    }
    let settings = RunSettings { allow_any_task, ..run };
    Ok((NewRun { workspace: Arc::new(located.workspace), selection, task, settings }, lineage))
}
