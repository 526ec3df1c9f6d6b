//! `run`, and the start of any new run.

use std::path::PathBuf;

use super::attempt::{AttemptFlags, Delivery, check_writable, interrupts};
use super::needs::{self, Purpose};
use super::{Exit, block_on, scenario};
use crate::app::settings::selection::{
    DEFAULT_MAX_CALLS, Selection, WorkflowFlags, Workspace, WorkspaceFlags, check_timeout, switch,
};
use crate::app::settings::task;
use crate::diagnostic::refusal::Refusal;
use crate::display::progress::{Verbosity, note, warn};
use crate::record::folder::Destination;
use crate::repository::{FileIndex, resolve};
use crate::runtime::job::Job;
use crate::runtime::keeper::Keeper;
use crate::runtime::live::{self, Terms};
use crate::runtime::scripted;
use crate::workflow::files::Trust;

#[derive(clap::Args)]
#[group(id = "run")]
pub struct Args {
    /// The task; or use --file, the config or stdin
    #[arg(value_name = "TASK")]
    pub task: Vec<String>,
    /// Take answers, verdicts and delays from this YAML script, and call nobody
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(Clone, clap::Args)]
pub struct RunFlags {
    /// Read the task from this file
    #[arg(short, long, value_name = "FILE")]
    pub file: Option<PathBuf>,
    /// Accept a task that looks like a placeholder
    #[arg(long, overrides_with = "no_allow_any_task")]
    allow_any_task: bool,
    #[arg(long, hide = true)]
    no_allow_any_task: bool,
    #[command(flatten)]
    pub workflow: WorkflowFlags,
    /// The TypeSafe model [default: jev-latest]
    #[arg(long, value_name = "MODEL", help_heading = "Agents")]
    judge_model: Option<String>,
    /// Start every call afresh, and keep no conversation (--resume undoes a config's choice)
    #[arg(long, help_heading = "Agents")]
    no_resume: bool,
    #[arg(long, hide = true, overrides_with = "no_resume")]
    resume: bool,
    #[command(flatten)]
    pub attempt: AttemptFlags,
    /// Keep the run in this new or empty folder, relative to --cwd
    #[arg(long, value_name = "DIR", help_heading = "Output", conflicts_with = "no_rounds")]
    rounds_dir: Option<PathBuf>,
    /// Keep no run folder (--rounds undoes a config's choice)
    #[arg(long, help_heading = "Output")]
    no_rounds: bool,
    #[arg(long, hide = true, overrides_with = "no_rounds")]
    rounds: bool,
    #[command(flatten)]
    pub place: WorkspaceFlags,
}

pub fn main(args: Args) -> Exit {
    if let Some(path) = &args.scenario {
        return scripted_run(path, &args.task, args.flags);
    }
    let place = args.flags.place.open()?;
    let selection = args.flags.workflow.select(&place)?;
    let task = task::find(&args.task, args.flags.file.as_deref(), &place.layer, &place.repository)?;
    let new = NewRun::prepare(&args.flags, &place, selection, task, FileIndex::of(place.repository.clone()))?;
    new.drive(Terms::default())
}

fn scripted_run(path: &std::path::Path, words: &[String], mut flags: RunFlags) -> Exit {
    let (place, mut selection, scenario) = scenario::select(path, &flags.place, &mut flags.workflow)?;
    selection.options.scripted = true;
    let task = match (&scenario.task, words.is_empty() && flags.file.is_none()) {
        (Some(task), true) => task.trim().into(),
        _ => task::find(words, flags.file.as_deref(), &place.layer, &place.repository)?,
    };
    let new = NewRun::prepare(
        &flags,
        &place,
        selection,
        task,
        FileIndex::scripted(scenario.files.keys().cloned()),
    )?;
    new.job.vet()?;
    if new.delivery.verbosity > Verbosity::Quiet {
        note(&format!(
            "scripted run: every answer, verdict and time comes from {}, and nobody is called",
            path.display()
        ));
    }
    let mut keeper = new.keeper()?;
    let halt = scripted::play(&mut keeper, &scenario);
    new.delivery.deliver(&keeper, halt)
}

/// A run that has passed every check of its flags.
pub struct NewRun<'a> {
    pub job: Job,
    flags: &'a RunFlags,
    place: &'a Workspace,
    destination: Destination,
    delivery: Delivery<'a>,
}

impl RunFlags {
    fn destination(&self, place: &Workspace) -> Result<Destination, Refusal> {
        let Workspace { layer, repository, .. } = place;
        Ok(
            match (
                &self.rounds_dir,
                switch(self.rounds, self.no_rounds).or(layer.config.rounds),
                &layer.config.runs_dir,
            ) {
                (Some(folder), ..) => Destination::Exactly(repository.directory.join(folder)),
                (_, Some(false), _) => Destination::Nowhere,
                (.., Some(parent)) => {
                    Destination::Under(layer.path("runsDir", parent, |path| repository.confine(path))?)
                }
                _ => Destination::Default,
            },
        )
    }

    fn output(&self, place: &Workspace) -> Result<Option<PathBuf>, Refusal> {
        let Workspace { layer, repository, .. } = place;
        let output = match (&self.attempt.output, &layer.config.output) {
            (Some(path), _) if path.as_os_str() == "-" => return Ok(None),
            (Some(path), _) => repository.directory.join(path),
            (_, Some(path)) => layer.path("output", path, |path| repository.writable(path))?,
            _ => return Ok(None),
        };
        check_writable(&output)?;
        Ok(Some(output))
    }

    fn max_calls(&self, place: &Workspace) -> u64 {
        let ceiling = if place.layer.trust == Trust::User { u64::MAX } else { DEFAULT_MAX_CALLS };
        if self.attempt.max_calls.is_none()
            && place.layer.config.max_calls.is_some_and(|configured| configured > ceiling)
        {
            warn(&format!(
                "only --max-calls or --config can raise the budget, so it stays at {DEFAULT_MAX_CALLS} calls"
            ));
        }
        self.attempt
            .max_calls
            .unwrap_or(place.layer.config.max_calls.unwrap_or(DEFAULT_MAX_CALLS).min(ceiling))
    }
}

impl<'a> NewRun<'a> {
    pub fn prepare(
        flags: &'a RunFlags,
        place: &'a Workspace,
        mut selection: Selection,
        task: String,
        index: FileIndex,
    ) -> Result<Self, Refusal> {
        let (config, attempt, repository) = (&place.layer.config, &flags.attempt, &*place.repository);
        let allow_any = switch(flags.allow_any_task, flags.no_allow_any_task).or(config.allow_any_task);
        task::check(&task, selection.program.root.needs_task, allow_any == Some(true))?;
        let (destination, output) = (flags.destination(place)?, flags.output(place)?);
        destination.check(repository)?;

        let options = &mut selection.options;
        options.conversations = switch(flags.resume, flags.no_resume).or(config.resume).unwrap_or(true);
        options.timeout = check_timeout(attempt.timeout.or(config.timeout).unwrap_or(options.timeout))?;
        options.judge_model =
            crate::providers::jev::model(flags.judge_model.as_deref().or(config.judge_model.as_deref()));
        options.max_calls = flags.max_calls(place);
        options.json = attempt.json().or(config.json).unwrap_or(false);
        options.output = output.as_ref().map(|output| repository.portable(output));
        let (json, max_calls, verbosity) =
            (options.json, options.max_calls, attempt.verbosity(config.verbose));

        let header = place.registry.keys().redact_all(selection.header(task));
        let job = Job::new(selection.program.clone(), header, index, &[])?;
        selection.warnings.iter().for_each(|warning| warn(warning));
        let delivery =
            Delivery { json, output, verbosity, max_calls, flags: attempt, place: &flags.place, repository };
        Ok(Self { job, flags, place, destination, delivery })
    }

    fn keeper(&self) -> Result<Keeper, String> {
        let watcher = self.flags.attempt.watcher(&self.job, self.delivery.verbosity)?;
        Keeper::start(self.job.clone(), &self.destination, &self.place.repository, watcher)
    }

    /// `terms` bring what a rerun adds.
    pub fn drive(self, mut terms: Terms) -> Exit {
        let Self { job, flags, place, delivery, .. } = &self;
        terms.decisions = flags.attempt.decisions(&job.setup.program)?;
        (terms.max_calls, terms.timeout) = (delivery.max_calls, job.header.options.timeout);
        let agents_typed = !flags.workflow.agents.agents.is_empty();
        let purpose = if terms.offline { Purpose::Offline } else { Purpose::NewRun { agents_typed } };
        let (keeper, halt) = block_on(async {
            let services = needs::services(job, place, &flags.attempt, purpose).await?;
            if let Some(judge) =
                job.setup.roster.judge.as_ref().filter(|_| delivery.verbosity > Verbosity::Quiet)
            {
                note(&format!("{} judges in place of Jev; each verdict is an agent call", judge.label));
            }
            let mut interrupts = interrupts();
            let mut keeper = self.keeper()?;
            terms.own_paths =
                keeper.folder.as_ref().map(|folder| own_paths(folder, delivery.output.as_ref()));
            let halt = live::drive(&mut keeper, services, terms, &mut interrupts).await;
            Ok::<_, Refusal>((keeper, halt))
        })??;
        delivery.deliver(&keeper, halt)
    }
}

/// What runs write: this one's output, its folder, and the runs beside it.
pub fn own_paths(folder: &std::path::Path, output: Option<&PathBuf>) -> Vec<PathBuf> {
    let parent = folder.parent().filter(|_| crate::record::folder::home(folder).is_none()).map(PathBuf::from);
    let runs = crate::record::folder::list(parent.as_slice());
    runs.iter().chain(output).flat_map(|path| resolve(path)).collect()
}
