//! Going on with a run. A finished one is only read, and an unfinished one gets a [`RunSpec`] from its journal.

use std::path::Path;
use std::sync::Arc;

use super::delivery::{self, Attempted};
use super::host::Host;
use super::{launch, replay, view};
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::shown;
use crate::platform::process::Launcher;
use crate::platform::unblocked;
use crate::record::entry::{Entry, State};
use crate::record::folder::RunFolder;
use crate::record::header::{RunOptions, StoredOutput};
use crate::record::paths::PathMemo;
use crate::record::saves::restore_saves;
use crate::record::{RunRecord, Update};
use crate::repository::Repository;
use crate::runtime::archive::Archive;
use crate::runtime::budget::Budget;
use crate::runtime::job::Job;
use crate::runtime::recorder::Recorder;
use crate::settings::lineage::Lineage;
use crate::settings::locate::{Located, described};
use crate::settings::plan::PlanFile;
use crate::settings::{
    AnswerSource, Attempt, AttemptSettings, Reopened, RunSpec, Start, Workspace, check_timeout,
};
use crate::workflow::Program;

pub async fn resume(located: Located, settings: AttemptSettings, host: Host) -> Result<Attempted, Refusal> {
    let (run, attempt, mut host) = unblocked(move || reopen(located, settings, host)).await?;
    if !is_delivered(&run.record) {
        stop_leftovers(&run, &attempt.workspace, &mut host).await;
    }
    if run.record.conclusion.is_some() {
        return unblocked(move || deliver(run, &attempt, host)).await;
    }
    let spec = unblocked(move || spec_of(run, attempt)).await?;
    launch(spec, host).await
}

fn is_delivered(record: &RunRecord) -> bool {
    record.state == Some(State::Finished)
}

fn reopen(
    located: Located,
    settings: AttemptSettings,
    mut host: Host,
) -> Result<(Reopened, Attempt, Host), Refusal> {
    let (folder, journal) = RunFolder::reopen(&located.folder)?;
    let record = RunRecord::of(journal.header.clone(), journal.entries.iter().cloned());
    check_context_is_recorded(&settings, &record.header.options, &located.workspace.repository)?;
    if !is_delivered(&record) || settings.apply {
        located.check_home(&record.header)?;
    }
    let attempt = attempt_at(&record, located.workspace, settings, &mut host)?;
    Ok((Reopened { folder, journal: Arc::new(journal), record }, attempt, host))
}

fn check_context_is_recorded(
    settings: &AttemptSettings,
    options: &RunOptions,
    repository: &Repository,
) -> Result<(), String> {
    for path in &settings.context {
        if !options.context.contains(&repository.portable(&repository.environment.typed(path))) {
            return Err(format!("the run did not have {} as context; `rerun` can add it", path.display()));
        }
    }
    Ok(())
}

/// What was typed, over what the journal remembers.
fn attempt_at(
    record: &RunRecord,
    workspace: Workspace,
    settings: AttemptSettings,
    host: &mut Host,
) -> Result<Attempt, Refusal> {
    let options = &record.header.options;
    let repository = &workspace.repository;
    // Once delivered, a file may have been edited, so it is not written again unasked.
    let remembered = if is_delivered(record) { None } else { options.output.as_ref() };
    let output = settings.output_file(repository, || {
        let Some(path) = remembered else { return Ok(None) };
        let allowed = repository.output(&repository.standing(), path.as_ref());
        if let Err(why) = &allowed {
            host.warn(format!("the result goes to stdout, not to {path}: {why}; pass --output"));
        }
        Ok(allowed.ok())
    })?;
    let may_update = !is_delivered(record) && output.is_none();
    let to_update = options.updates.clone().filter(|stored| may_update && stored.held.is_some());
    let updates = to_update.and_then(|stored| plan_file(stored, repository, host));
    let remembered = Budget::remembered_by(options);
    Ok(Attempt {
        budget: Budget {
            max_calls: settings.max_calls.unwrap_or(remembered.max_calls),
            max_usd: settings.max_usd(&workspace, remembered.max_usd)?,
        },
        workspace: Arc::new(workspace),
        has_default_budget: false,
        timeout: settings.timeout.unwrap_or(options.timeout),
        json: settings.json.unwrap_or(options.json),
        updates,
        output,
        settings,
    })
}

fn plan_file(stored: StoredOutput, repository: &Repository, host: &mut Host) -> Option<PlanFile> {
    let path = Path::new(&stored.path);
    let file = repository.writable(&repository.standing(), path).ok();
    let Some(file) = file.filter(|_| repository.may_be_a_runs_result(path)) else {
        host.warn(format!(
            "{} is not rewritten, since a run's record cannot name that file; pass --output",
            shown(path)
        ));
        return None;
    };
    Some(PlanFile { file, stored })
}

async fn stop_leftovers(run: &Reopened, workspace: &Workspace, host: &mut Host) {
    let marks = run.folder.marks(&run.record.header.token);
    let launcher = Launcher::new(marks, workspace.environment.clone(), workspace.secrets.clone());
    match launcher.kill_all().await {
        0 => {}
        1 => host.warn("stopped 1 process that the run had left behind".into()),
        count => host.warn(format!("stopped {count} processes that the run had left behind")),
    }
}

/// Hands back the result of a run that has one.
fn deliver(run: Reopened, attempt: &Attempt, mut host: Host) -> Result<Attempted, Refusal> {
    view::remove_the_kept_one(&run, &attempt.workspace.repository);
    let Reopened { mut folder, journal, record } = run;
    if is_delivered(&record) {
        host.remark(&format!("{} has finished already", described(&record.header, &folder.path)));
        if let Err(error) = restore_saves(&folder.path, &record) {
            host.warn(error.to_string());
        }
        let mut recorder = Recorder::continuing(&journal, host.watcher);
        recorder.tell(Update::Ended { state: State::Finished, reason: None });
        return Ok(delivery::of_record(attempt, recorder, Archive::closed(folder.path.clone())));
    }
    // It was killed between its last step and saying so.
    folder.prepare(&journal)?;
    let mut recorder = Recorder::continuing(&journal, host.watcher);
    recorder.add(delivery::output_entry(attempt));
    recorder.add(Entry::Ended { at: record.now, state: State::Finished, reason: None });
    let mut archive = Archive::new(Some(folder), &record.header.token);
    archive.write_now(&mut recorder);
    Ok(delivery::of_record(attempt, recorder, archive))
}

fn spec_of(run: Reopened, attempt: Attempt) -> Result<RunSpec, Refusal> {
    let header = &run.record.header;
    if header.options.scripted {
        return Err(
            "this run is scripted, and real answers must not be mixed into it; run the scenario again".into(),
        );
    }
    let job = rebuild_job(&run.record).map_err(|refusal| {
        replay::cannot_go_on(
            &run,
            &attempt,
            &format!("its workflow no longer builds\n{}", refusal.render(false)),
        )
    })?;
    check_timeout(attempt.timeout)?;
    // The journal has what was read, even if the file is gone.
    let mut forecast = job.forecast();
    forecast.forget_files();

    let mut answers = AnswerSource::Agents;
    let mut warnings = Vec::new();
    if let Some(options) = &header.options.rerun {
        let lineage = Lineage::behind(header, &run.folder.path, &attempt.workspace.repository);
        answers = AnswerSource::Rerun { options: options.clone(), earlier: lineage.runs, is_offline: false };
        warnings = lineage.warnings;
    }
    // No repository can put a view in the user's cache, so this user has let the run begin.
    let may_confine = view::kept_by(&run, &attempt.workspace.repository).is_some();
    let start = Start::Resumed(run.into());
    Ok(RunSpec { job, forecast, attempt, answers, start, sources: Vec::new(), warnings, may_confine })
}

fn rebuild_job(record: &RunRecord) -> Result<Job, Refusal> {
    let program = Program::rebuild(&record.header.files)?;
    let program = program.retired_filters().or(program)?;
    Job::new(program.into(), record.header.clone(), PathMemo::recorded(record.paths.clone()))
}
