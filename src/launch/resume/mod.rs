//! Going on with a run. A finished one is only read, and an unfinished one is replayed.

mod view;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::handover::Handover;
use super::needs::{self, Purpose};
use super::{Attempted, Host};
use crate::diagnostic::refusal::Refusal;
use crate::engine::{CallKind, Request};
use crate::platform::process::Launcher;
use crate::platform::unblocked;
use crate::record::entry::{Entry, State};
use crate::record::folder::RunFolder;
use crate::record::header::RunOptions;
use crate::record::journal::Journal;
use crate::record::paths::PathMemo;
use crate::record::saves::restore_saves;
use crate::record::{RunRecord, Update};
use crate::repository::ViewFolder;
use crate::runtime::archive::Archive;
use crate::runtime::budget::Budget;
use crate::runtime::job::{Answerers, Job};
use crate::runtime::live::{Allowance, LiveRun};
use crate::runtime::recorder::Recorder;
use crate::runtime::replay::Replayed;
use crate::runtime::reuse::Reuse;
use crate::runtime::workplace::Workplace;
use crate::settings::lineage::Lineage;
use crate::settings::locate::{Located, described};
use crate::settings::{AttemptSettings, check_recorded, check_timeout};
use crate::syntax::on_large_stack;
use crate::text::plural;
use crate::workflow::Program;
use crate::workflow::budget::DEFAULT_MAX_CALLS;

/// A journal can lower the default budget, but not raise it.
pub(super) fn resumed_max_calls(options: &RunOptions) -> u64 {
    options.max_calls.min(DEFAULT_MAX_CALLS)
}

/// A run that this process has locked, and has not changed yet.
struct Reopened {
    folder: RunFolder,
    journal: Journal,
    record: RunRecord,
    handover: Handover,
}

pub async fn resume(
    located: Located,
    settings: AttemptSettings,
    mut host: Host,
) -> Result<Attempted, Refusal> {
    let (run, warning) = unblocked(move || Reopened::new(located, settings)).await?;
    warning.into_iter().for_each(|warning| host.warn(warning));
    if run.record.state != Some(State::Finished) {
        run.stop_leftovers(&mut host).await;
    }
    match run.record.conclusion {
        Some(_) => unblocked(move || run.deliver(host)).await,
        None => run.go_on(host).await,
    }
}

impl Reopened {
    /// Also gives a warning, if the result cannot go where the run wanted it.
    fn new(located: Located, settings: AttemptSettings) -> Result<(Self, Option<String>), Refusal> {
        let (folder, journal) = RunFolder::reopen(&located.folder)?;
        let record = RunRecord::of(journal.header.clone(), journal.entries.iter().cloned());
        let is_recorded = |path: &&PathBuf| {
            let repository = &located.workspace.repository;
            record.header.options.context.contains(&repository.portable(&repository.environment.typed(path)))
        };
        if let Some(new) = settings.context.iter().find(|path| !is_recorded(path)) {
            return Err(
                format!("the run did not have {} as context; `rerun` can add it", new.display()).into()
            );
        }
        let (options, repository, mut warning) =
            (&record.header.options, &located.workspace.repository, None);
        // Once delivered, the file may have been edited, so it is not written again unasked.
        let is_delivered = record.state == Some(State::Finished);
        if !is_delivered {
            located.check_home(&record.header)?;
        }
        // A journal may send the result only where a discovered config could.
        let output = settings.output_file(repository, || {
            let Some(path) = options.output.as_ref().filter(|_| !is_delivered) else { return Ok(None) };
            let allowed = repository.output(&repository.standing(), path.as_ref());
            warning = allowed
                .as_ref()
                .err()
                .map(|why| format!("the result goes to stdout, not to {path}: {why}; pass --output"));
            Ok(allowed.ok())
        })?;
        let budget = Budget { max_calls: settings.max_calls.unwrap_or(resumed_max_calls(options)) };
        let json = settings.json.unwrap_or(options.json);
        let updates = options
            .updates
            .clone()
            .filter(|earlier| earlier.held.is_some() && !is_delivered && output.is_none());
        let handover =
            Handover { workspace: Arc::new(located.workspace), settings, json, output, updates, budget };
        Ok((Self { folder, journal, record, handover }, warning))
    }

    fn path(&self) -> &Path {
        &self.folder.path
    }

    async fn stop_leftovers(&self, host: &mut Host) {
        let (marks, workspace) = (self.folder.marks(&self.record.header.token), &self.handover.workspace);
        match Launcher::new(marks, workspace.environment.clone(), workspace.secrets.clone()).kill_all().await
        {
            0 => {}
            1 => host.warn("stopped 1 process that the run had left behind".into()),
            count => host.warn(format!("stopped {count} processes that the run had left behind")),
        }
    }

    fn deliver(mut self, mut host: Host) -> Result<Attempted, Refusal> {
        let path: PathBuf = self.path().into();
        self.kept_view().into_iter().for_each(ViewFolder::remove);
        if self.record.state == Some(State::Finished) {
            host.remark(&format!("{} has finished already", described(&self.record.header, &path)));
            restore_saves(&path, &self.record).unwrap_or_else(|error| host.warn(error.to_string()));
            let mut recorder = Recorder::continuing(&self.journal, host.watcher);
            recorder.tell(Update::Ended { state: State::Finished, reason: None });
            return Ok(self.handover.of_record(recorder, Archive::closed(path)));
        }
        // It was killed between its last step and saying so.
        self.folder.prepare(&self.journal)?;
        let mut recorder = Recorder::continuing(&self.journal, host.watcher);
        recorder.add(self.handover.output_entry());
        recorder.add(Entry::Ended { at: self.record.now, state: State::Finished, reason: None });
        let mut archive = Archive::new(Some(self.folder), &self.record.header.token);
        archive.write_now(&mut recorder);
        Ok(self.handover.of_record(recorder, archive))
    }

    /// This release cannot go on with the run, but a rerun can take its answers.
    fn cannot_replay(&self, why: &str) -> Refusal {
        let command = self.handover.rerun_command(&self.record.header, self.path());
        let written_by = crate::text::one_line(&self.record.header.version, 20);
        format!(
            "this run, begun by jev-planner {written_by}, cannot be continued: {why}\n  \
             nothing was paid for; this reuses every answer whose request is unchanged:\n    {command}"
        )
        .into()
    }

    fn job(&self) -> Result<Job, Refusal> {
        let header = &self.record.header;
        if header.options.scripted {
            return Err(
                "this run is scripted, and real answers must not be mixed into it; run the scenario again"
                    .into(),
            );
        }
        let program = Program::rebuild(&header.files.clone().into());
        let program =
            program.and_then(|program| program.retired_filters().or(program)).map_err(Refusal::from);
        let paths = PathMemo::recorded(self.record.paths.clone());
        let job = program.and_then(|program| Job::new(program.into(), header.clone(), paths));
        job.map_err(|refusal| {
            self.cannot_replay(&format!("its workflow no longer builds\n{}", refusal.render(false)))
        })
    }

    fn replay(&self, job: &Job) -> Result<Replayed, Refusal> {
        let replayed = on_large_stack(|| Replayed::new(job, &self.journal.entries)).map_err(|at| {
            self.cannot_replay(&format!("its sources no longer give the request that {} was sent", at.call))
        })?;
        self.handover.settings.check_answers(&job.setup.program)?;
        let may_repeat = self.handover.settings.repeat_exec || replayed.has_ended();
        for call in
            replayed.pending().filter(|call| !may_repeat && self.record.latest(call.id.as_str()).is_some())
        {
            if let Request::Exec(invocation) = &call.request {
                return Err(format!(
                    "`{}` (stage `{}`) did not finish, and may have done part of its work; pass --repeat-exec to run it again",
                    invocation.program,
                    call.stage()
                )
                .into());
            }
        }
        Ok(replayed)
    }

    async fn go_on(self, mut host: Host) -> Result<Attempted, Refusal> {
        let (job, run) = unblocked(move || self.job().map(|job| (job, self))).await?;
        let Handover { workspace, settings, output, .. } = &run.handover;
        let output = output.as_ref().map(|file| file.path().to_owned());
        let mut own = host.own_files(output.iter().chain(workspace.settings_files()), &workspace.repository);
        own.aside.extend(run.record.own_paths.iter().cloned());
        let mut workplace = Workplace::new(workspace.repository.clone(), own, host.cancel.clone());
        let timeout = check_timeout(settings.timeout.unwrap_or(job.header.options.timeout))?;
        if job.setup.program.cites_paths() {
            workplace.update_index(&job.paths).await;
        }
        let (replayed, job, run) =
            unblocked(move || run.replay(&job).map(|replayed| (replayed, job, run))).await?;
        if replayed.has_ended() {
            workplace.adopt(run.kept_view());
            let (mut live, handover) = run.into_live_run(replayed, job, workplace, Vec::new(), host).await?;
            live.session.end(live.session.record().now, None);
            live.archive.write(&mut live.session.recorder).await;
            return Ok(handover.of_live_run(live).await);
        }

        let Handover { workspace, settings, budget, .. } = &run.handover;
        check_recorded(&job.setup.roster, &workspace.registry, |name| host.agents.contains_key(name))?;
        // The journal has what was read, even if the file is gone.
        let mut forecast = job.forecast();
        forecast.forget_files();
        let needs = needs::find(&job, &forecast, workspace, settings, Purpose::Resume, &mut host).await?;
        let (has_viewers, mut stale) = (needs.has_viewers(), Vec::new());
        let view = async {
            if has_viewers {
                stale.extend(run.restore_view(&mut workplace, &mut host).await?);
            }
            Ok(())
        };
        let services = needs.connect_beside(view).await?;
        let reuse = run.reuse(&services.answerers, &workplace, &mut host).await;
        let answers =
            run.record.calls.iter().filter(|call| call.has_answer() && call.kind() != CallKind::Timer);
        let recorded = plural(answers.count(), "recorded answer");
        host.remark(&format!("resuming {} from {recorded}", described(&job.header, run.path())));
        let (answers, cancel) = (settings.answers.clone(), host.cancel.clone());
        let allowance =
            Allowance { budget: *budget, purse: None, timeout, offline: false, reuse, answers, cancel };
        let (mut live, handover) = run.into_live_run(replayed, job, workplace, stale, host).await?;
        live.drive(services, allowance).await;
        Ok(handover.of_live_run(live).await)
    }

    /// What an interrupted rerun can still reuse.
    async fn reuse(&self, answerers: &Answerers, workplace: &Workplace, host: &mut Host) -> Reuse {
        let Some(rerun) = &self.record.header.options.rerun else { return Reuse::default() };
        let (header, folder, repository) =
            (self.record.header.clone(), self.folder.path.clone(), workplace.repository.clone());
        let lineage = unblocked(move || Lineage::behind(&header, &folder, &repository)).await;
        lineage.warnings.into_iter().for_each(|warning| host.warn(warning));
        let mut reuse = Reuse::new(lineage.runs, answerers, rerun.from.clone(), &workplace.own.aside);
        reuse.allow_stale = rerun.allow_stale || self.handover.settings.allow_stale;
        reuse.use_up(&self.record);
        reuse
    }

    /// From here on the journal is added to, starting with `entries`.
    async fn into_live_run(
        self,
        replayed: Replayed,
        job: Job,
        mut workplace: Workplace,
        entries: Vec<Entry>,
        host: Host,
    ) -> Result<(LiveRun, Handover), Refusal> {
        let Self { mut folder, journal, handover, .. } = self;
        let (folder, journal) =
            unblocked(move || folder.prepare(&journal).map(|()| (folder, journal))).await?;
        let is_new_view = workplace.has_new_view();
        workplace.keep_view_for(&job.header.token, &folder.path);
        let mut recorder = Recorder::continuing(&journal, host.watcher);
        recorder.add(Entry::Own { paths: workplace.own.aside.clone() });
        recorder.add(handover.output_entry());
        if is_new_view {
            workplace.record_view(&mut recorder);
        }
        entries.into_iter().for_each(|entry| recorder.add(entry));
        for warning in host.early_warnings {
            recorder.add_untold_warning(warning);
        }
        let archive = Archive::new(Some(folder), &job.header.token);
        Ok((LiveRun { session: replayed.into_session(job, recorder), archive, workplace }, handover))
    }
}
