//! A new run that reuses an earlier one's answers where nothing has changed.

use std::sync::Arc;

use super::{Attempted, Host, launch, review};
use crate::diagnostic::refusal::Refusal;
use crate::platform::unblocked;
use crate::record::header::RerunOptions;
use crate::record::{RunRecord, journal};
use crate::repository::JOURNAL_NAME;
use crate::settings::lineage::Lineage;
use crate::settings::locate::{self, Located};
use crate::settings::recorded::{select_again, settings_of};
use crate::settings::selection::{Selection, select};
use crate::settings::task::Task;
use crate::settings::{AnswerSource, RunRequest, RunSettings, WorkflowChoices};
use crate::text::suggest;
use crate::workflow::TaskKind;

pub struct RerunSettings {
    pub workflow: RerunWorkflow,
    pub run: RunSettings,
    /// In place of the earlier run's.
    pub task: Option<Task>,
    /// Stages to repeat even if their requests are unchanged.
    pub from: Vec<String>,
    pub offline: bool,
}

/// What a rerun runs.
pub enum RerunWorkflow {
    /// The run's own workflow, agents and params, under these choices.
    Chosen(Box<WorkflowChoices>),
    /// The front end has put it together itself.
    Selected(Box<Selection>),
}

pub async fn rerun(located: Located, settings: RerunSettings, mut host: Host) -> Result<Attempted, Refusal> {
    let folder = located.folder.clone();
    let spec = unblocked(move || request_to_repeat(located, settings)?.resolve()).await?;
    if let AnswerSource::Rerun { options, earlier, .. } = &spec.answers {
        let original = &earlier[0];
        host.remark(&format!("running {} again", locate::described(&original.header, &folder)));
        if options.from.is_empty() {
            // A file that the plan has since led to must not change the prompts, and so cost them again.
            spec.job.paths.inherit(&original.paths);
        }
    }
    launch(spec, host).await
}

fn request_to_repeat(mut located: Located, settings: RerunSettings) -> Result<RunRequest, Refusal> {
    let RerunSettings { workflow, mut run, task, from, offline } = settings;
    let original = RunRecord::read(&located.folder)?;
    if original.header.options.scripted {
        return Err(
            "that run is scripted, and its answers must not pass for real ones; run the scenario again"
                .into(),
        );
    }
    located.check_home(&original.header)?;
    let mut selection = match workflow {
        // A config that is named stands in for the run's settings.
        RerunWorkflow::Chosen(choices) if located.workspace.choices.config.is_some() => {
            select(&choices, &located.workspace)?
        }
        RerunWorkflow::Chosen(choices) => select_again(&original.header, *choices, &mut located)?,
        RerunWorkflow::Selected(selection) => {
            located.workspace.layer = settings_of(&original.header, &located.folder, &located.workspace);
            *selection
        }
    };
    let stages: Vec<_> = selection.program.stages().map(|stage| &stage.name.text).collect();
    if let Some(unknown) = from.iter().find(|stage| !stages.contains(stage)) {
        return Err(format!("--from names no stage: `{unknown}`; {}", suggest(unknown, stages)).into());
    }
    match task {
        None => {
            run.base.clone_from(&original.header.options.base);
            // The run's settings were its base's, and the branch's config has no part in them.
            located.workspace.choices.no_config |=
                run.base.is_some() && located.workspace.choices.config.is_none();
        }
        Some(_) => review::forget_the_commit_of(&original.header, &mut selection),
    }
    let task = match task {
        None => {
            // The earlier task has been accepted already.
            run.allow_any_task = Some(true);
            Task::recorded(&original.header.task)
        }
        Some(new) if selection.program.root.task == TaskKind::Diff => {
            new.with_intent_of(&original.header.task)
        }
        Some(new) => new,
    };

    let Located { folder, workspace, .. } = located;
    let mut lineage = Lineage::behind(&original.header, &folder, &workspace.repository);
    lineage.runs.insert(0, original);
    for run in lineage.folders.iter().chain([&folder]) {
        selection.consulted.push(run.join(JOURNAL_NAME));
    }
    selection.warnings.extend(lineage.warnings);
    if journal::is_live(&folder) {
        selection
            .warnings
            .push("that run is still going, so only the answers that it has now are reused".into());
    }
    let allow_stale = run.attempt.allow_stale || offline;
    let options = RerunOptions { of: workspace.repository.portable(&folder), from, allow_stale };
    let answers = AnswerSource::Rerun { options, earlier: lineage.runs, is_offline: offline };
    Ok(RunRequest { workspace: Arc::new(workspace), selection, task, settings: run, answers })
}
