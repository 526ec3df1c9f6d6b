//! Starting a new run.

use std::path::PathBuf;
use std::sync::Arc;

use super::handover::Handover;
use super::needs::{self, Purpose};
use super::{Attempted, Host};
use crate::diagnostic::refusal::Refusal;
use crate::platform::unblocked;
use crate::record::entry::Entry;
use crate::record::folder::RunFolder;
use crate::record::header::{Header, RerunOptions};
use crate::record::location::Destination;
use crate::record::paths::PathMemo;
use crate::repository::{FileIndex, Repository, Writable};
use crate::runtime::archive::Archive;
use crate::runtime::budget::{Budget, Purse};
use crate::runtime::job::Job;
use crate::runtime::live::{Allowance, LiveRun};
use crate::runtime::recorder::Recorder;
use crate::runtime::reuse::Reuse;
use crate::runtime::scenario::Scenario;
use crate::runtime::scripted;
use crate::runtime::services::Services;
use crate::runtime::session::Session;
use crate::runtime::workplace::Workplace;
use crate::settings::context::TaskContext;
use crate::settings::selection::Selection;
use crate::settings::task::{self, Task};
use crate::settings::{RunSettings, Workspace, change, rehearsal};
use crate::workflow::TaskKind;
use crate::workflow::budget::DEFAULT_MAX_CALLS;
use crate::workflow::forecast::Forecast;

/// All that a new run is given.
pub struct NewRun {
    pub workspace: Arc<Workspace>,
    pub selection: Selection,
    pub task: Task,
    pub settings: RunSettings,
}

/// Where a run's answers come from, beside its agents.
pub enum RunOrigin {
    Fresh,
    Scripted,
    Rerun(RerunOptions),
    /// One of an evaluation's runs, which has been rehearsed already and is never resumed.
    Evaluation(Arc<Purse>),
}

/// A run that has passed every check of its settings.
pub struct Vetted {
    pub job: Job,
    pub forecast: Forecast,
    pub handover: Handover,
    destination: Destination,
    context: TaskContext,
    /// Its sources and its output.
    files: Vec<PathBuf>,
    warnings: Vec<String>,
    purse: Option<Arc<Purse>>,
}

pub async fn start(new: NewRun, mut host: Host) -> Result<Attempted, Refusal> {
    let purpose = Purpose::NewRun { may_suggest_agents: !new.settings.has_own_agents };
    let vetted = unblocked(move || new.vet(RunOrigin::Fresh)).await?;
    let (services, workplace) = vetted.equip(purpose, &mut host).await?;
    vetted.run(services, workplace, Reuse::default(), purpose, host).await
}

/// Takes every answer from the scenario, and calls nobody.
pub fn start_scripted(new: NewRun, scenario: &Scenario, mut host: Host) -> Result<Attempted, Refusal> {
    let budget = new.settings.max_calls(&new.workspace).map(|max_calls| Budget { max_calls });
    let Vetted { job, handover, destination, warnings, .. } = new.vet(RunOrigin::Scripted)?;
    warnings.into_iter().for_each(|warning| host.warn(warning));
    job.paths.set_index(FileIndex::of_paths(scenario.files.keys().cloned()));
    let mut archive = create_archive(&destination, &job.header, &handover.workspace.repository)?;
    let recorder = Recorder::new((*job.header).clone(), archive.path.is_some(), host.watcher);
    let mut session = Session::begin(job, recorder);
    scripted::play(&mut session, scenario, budget);
    archive.write_now(&mut session.recorder);
    Ok(handover.of_session(session, archive))
}

impl NewRun {
    pub fn vet(self, origin: RunOrigin) -> Result<Vetted, Refusal> {
        let Self { workspace, selection, task, settings } = &self;
        let Workspace { layer, repository, .. } = &**workspace;
        let allow_any = settings.allow_any_task.or(layer.config.allow_any_task) == Some(true);
        let kind = selection.program.root.task;
        let text = task.text_for(kind)?;
        task::check(&text, kind != TaskKind::Optional, allow_any)?;
        settings.attempt.check_answers(&selection.program)?;
        let destination = settings.destination(workspace)?;
        let output = settings.attempt.output_file(repository, || {
            let configured = layer.config.output.as_ref().filter(|_| selection.takes_configured_output);
            let door = |by: &_, path: &_| repository.output(by, path);
            configured.map(|path| layer.path("output", path, door)).transpose()
        })?;
        let has_default_budget = settings.max_calls(workspace).is_none();
        let must_fit_budget = has_default_budget && matches!(origin, RunOrigin::Fresh);
        let needs_rehearsal = matches!(origin, RunOrigin::Fresh | RunOrigin::Rerun(_));
        let purse = if let RunOrigin::Evaluation(purse) = &origin { Some(purse.clone()) } else { None };
        let context = TaskContext::gather(layer, &settings.attempt.context, task.is_recorded, repository)?;
        if matches!(origin, RunOrigin::Fresh | RunOrigin::Rerun(_)) {
            change::check(&self, &text, &context)?;
        }
        let header = self.header(origin, &text, output.as_ref().map(Writable::path), &context)?;
        let job = Job::new(selection.program.clone(), header, PathMemo::default())?;
        let (forecast, budget) = (job.vet()?, Budget { max_calls: job.header.options.max_calls });
        if must_fit_budget {
            budget.check_reach(&forecast.cost)?;
        }

        let mut warnings = selection.warnings.clone();
        if let Some(unopenable) = context.unopenable(&job.needed_agents(&forecast), &workspace.registry) {
            // An earlier run's context cannot be taken back, and that run's result may be all that is needed.
            if !task.is_recorded || !settings.attempt.context.is_empty() {
                return Err(unopenable.into());
            }
            warnings.push(unopenable);
        }
        if needs_rehearsal {
            warnings.extend(rehearsal::before_a_run(&job, &forecast)?);
        }
        if has_default_budget && layer.config.max_calls.is_some() {
            warnings.push(format!(
                "only --max-calls or --config can raise the budget, so it stays at {DEFAULT_MAX_CALLS} calls"
            ));
        }
        let mut files: Vec<_> =
            selection.files.iter().chain(&task.files).chain(workspace.settings_files()).cloned().collect();
        files.extend(output.as_ref().map(|file| file.path().to_owned()));
        let json = job.header.options.json;
        let handover = Handover {
            workspace: workspace.clone(),
            settings: settings.attempt.clone(),
            json,
            output,
            updates: settings.updates.clone(),
            budget,
        };
        Ok(Vetted { job, forecast, handover, destination, context, files, warnings, purse })
    }
}

fn create_archive(
    destination: &Destination,
    header: &Header,
    repository: &Repository,
) -> Result<Archive, Refusal> {
    let folder = destination.create(repository)?.map(|path| RunFolder::create(&path, header)).transpose()?;
    Ok(Archive::new(folder, &header.token))
}

impl Vetted {
    /// Connects the agents, and makes their view meanwhile. Nothing is paid for.
    pub async fn equip(&self, purpose: Purpose, host: &mut Host) -> Result<(Services, Workplace), Refusal> {
        let Handover { workspace, settings, .. } = &self.handover;
        self.warnings.iter().for_each(|warning| host.warn(warning.clone()));
        let own = host.own_files(&self.files, &workspace.repository);
        let mut workplace = Workplace::new(workspace.repository.clone(), own, host.cancel.clone());
        workplace.attachments = self.context.attachments.clone();
        let needs = needs::find(&self.job, &self.forecast, workspace, settings, purpose, host).await?;
        let has_viewers = needs.has_viewers();
        let view = async {
            if has_viewers {
                workplace.make_view(purpose != Purpose::Offline, &mut host.watcher).await?;
                if let Some(line) = workplace.view.as_ref().and_then(|view| view.lacks()) {
                    host.warn(line);
                }
            }
            if self.job.setup.program.cites_paths() {
                workplace.update_index(&self.job.paths).await;
            }
            Ok(())
        };
        Ok((needs.connect_beside(view).await?, workplace))
    }

    pub async fn run(
        self,
        services: Services,
        mut workplace: Workplace,
        reuse: Reuse,
        purpose: Purpose,
        mut host: Host,
    ) -> Result<Attempted, Refusal> {
        let Self { job, handover, destination, purse, .. } = self;
        if let Some(judge) = &job.setup.roster.judge {
            host.remark(&format!("{} judges in place of Jev; each verdict is an agent call", judge.label));
        }
        let (header, repository) = (job.header.clone(), workplace.repository.clone());
        let archive = unblocked(move || create_archive(&destination, &header, &repository)).await?;
        if let Some(folder) = archive.path.as_ref().filter(|_| purse.is_none()) {
            workplace.keep_view_for(&job.header.token, folder);
        }
        let allowance = Allowance {
            budget: handover.budget,
            purse,
            timeout: job.header.options.timeout,
            offline: purpose == Purpose::Offline,
            reuse,
            answers: handover.settings.answers.clone(),
            cancel: host.cancel,
        };
        let mut recorder = Recorder::new((*job.header).clone(), archive.path.is_some(), host.watcher);
        recorder.add(Entry::Own { paths: workplace.own.aside.clone() });
        workplace.record_view(&mut recorder);
        for warning in host.early_warnings {
            recorder.add_untold_warning(warning);
        }
        let mut run = LiveRun { session: Session::begin(job, recorder), archive, workplace };
        run.drive(services, allowance).await;
        Ok(handover.of_live_run(run).await)
    }
}
