//! The files that an attempt's agents work on: a new view, or the one that the run has kept.

use super::host::Host;
use crate::diagnostic::refusal::Refusal;
use crate::engine::CallKind;
use crate::record::entry::Entry;
use crate::repository::{CONTEXT_FOLDER, Repository, ViewFolder};
use crate::runtime::view_keeper::{Files, ViewKeeper};
use crate::settings::context::TaskContext;
use crate::settings::recorded::settings_of;
use crate::settings::{Attempt, Reopened, RunSpec, Start};
use crate::text::some_of;

pub(super) fn keeper_for(spec: &RunSpec, host: &Host) -> ViewKeeper {
    let Attempt { workspace, output, .. } = &spec.attempt;
    let mut files = spec.sources.clone();
    files.extend(workspace.settings_files().cloned());
    files.extend(output.as_ref().map(|file| file.path().to_owned()));
    let mut own = host.own_files(&files, &workspace.repository);
    if let Some(run) = spec.resumed() {
        own.aside.extend(run.record.own_paths.iter().cloned());
    }
    ViewKeeper::new(spec.agents_repository(), own, host.cancel.clone())
}

/// Gives the journal's line for the answers that a new view makes stale, if there are any.
pub(super) async fn prepare(
    spec: &RunSpec,
    has_viewers: bool,
    keeper: &mut ViewKeeper,
    host: &mut Host,
) -> Result<Option<Entry>, Refusal> {
    let mut stale = None;
    match &spec.start {
        _ if !has_viewers => {}
        Start::New { context, .. } => {
            keeper.attachments = context.attachments.clone();
            keeper.make_view(!spec.is_offline() || spec.forecast.confines, &mut host.watcher).await?;
            if let Some(line) = keeper.view.as_ref().and_then(|view| view.lacks()) {
                host.warn(line);
            }
        }
        Start::Resumed(run) => {
            if !reopen(run, keeper, host).await? {
                stale = make_again(run, &spec.attempt, keeper, host).await?;
            }
        }
    }
    if spec.job.setup.program.cites_paths() {
        keeper.update_index(&spec.job.paths).await;
    }
    Ok(stale)
}

/// So that it is removed when the attempt ends.
pub(super) fn adopt_the_kept_one(spec: &RunSpec, keeper: &mut ViewKeeper) {
    let kept = spec.resumed().and_then(|run| kept_by(run, &keeper.repository));
    keeper.adopt(kept);
}

pub(super) fn remove_the_kept_one(run: &Reopened, repository: &Repository) {
    if let Some(folder) = kept_by(run, repository) {
        folder.remove();
    }
}

pub(super) fn kept_by(run: &Reopened, repository: &Repository) -> Option<ViewFolder> {
    ViewFolder::find(repository, &run.record.header.token, &run.folder.path)
}

/// False if the run's own view is gone, or is no longer whole.
async fn reopen(run: &Reopened, keeper: &mut ViewKeeper, host: &mut Host) -> Result<bool, Refusal> {
    let (Some(folder), Some(last)) = (kept_by(run, &keeper.repository), run.record.last_fingerprint()) else {
        return Ok(false);
    };
    // A killed attempt leaves them.
    folder.remove_copies();
    if !keeper.reopen(folder, Files::new(last.clone()), &mut host.watcher).await? {
        return Ok(false);
    }
    let now = keeper.measure(&mut host.watcher).await?;
    let changes = now.fingerprint.changes_since(&last, &keeper.own.aside);
    let changed: Vec<_> =
        changes.altered.union(&changes.added).filter(|name| !name.contains(CONTEXT_FOLDER)).collect();
    if !changed.is_empty() && !run.record.is_view_behind {
        host.warn(format!(
            "the run goes on with the repository as it was; these files have changed since: {}",
            some_of(changed)
        ));
    }
    Ok(true)
}

async fn make_again(
    run: &Reopened,
    attempt: &Attempt,
    keeper: &mut ViewKeeper,
    host: &mut Host,
) -> Result<Option<Entry>, Refusal> {
    let Attempt { workspace, settings, .. } = attempt;
    remove_the_kept_one(run, &workspace.repository);
    let recorded = settings_of(&run.record.header, &run.folder.path, workspace);
    keeper.attachments =
        TaskContext::gather(&recorded, &settings.context, true, &keeper.repository)?.attachments;
    keeper.make_view(true, &mut host.watcher).await?;

    let answers = run.record.calls.iter().filter(|call| call.has_answer() && call.kind() == CallKind::Ask);
    let calls: Vec<_> = answers.map(|call| call.id().to_owned()).collect();
    if calls.is_empty() {
        return Ok(None);
    }
    let (Some(last), Some(now)) = (run.record.last_fingerprint(), &keeper.files) else {
        host.warn(
            "this run recorded no hashes, so changes to the repository since it began cannot be seen".into(),
        );
        return Ok(None);
    };
    let changes = now.fingerprint.changes_since(&last, &keeper.own.aside);
    if !changes.added.is_empty() {
        host.warn(format!("files were added since the run began: {}", some_of(&changes.added)));
    }
    if changes.altered.is_empty() {
        return Ok(None);
    }
    let changed = format!(
        "the run's copy of the repository is gone, and these files have changed since: {}",
        some_of(&changes.altered)
    );
    if !settings.allow_stale {
        return Err(format!("{changed}\n  --allow-stale goes on with the files as they are now").into());
    }
    host.warn(changed);
    Ok(Some(Entry::Stale { calls, files: changes.altered }))
}
