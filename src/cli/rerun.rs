//! `rerun`

use std::path::{Path, PathBuf};

use super::run::{NewRun, RunFlags, own_paths};
use super::{Exit, locate};
use crate::app::settings::selection::Workspace;
use crate::app::settings::task;
use crate::diagnostic::refusal::Refusal;
use crate::display::progress::{Verbosity, note, warn};
use crate::record::journal::{self, Recorded, Rerun};
use crate::repository::FileIndex;
use crate::runtime::job::Job;
use crate::runtime::live::Terms;
use crate::runtime::reuse::Reuse;
use crate::runtime::session::Session;

const MOST_FOREBEARS: usize = 30;

#[derive(clap::Args)]
pub struct Args {
    /// A run folder, or its name [default: the latest]
    run: Option<PathBuf>,
    /// Repeat this stage even if its requests are unchanged; repeatable
    #[arg(long, value_name = "STAGE")]
    from: Vec<String>,
    /// Stop at the first call that would have to be paid for
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(args: Args) -> Exit {
    let (folder, mut place) = locate::run(args.run.as_deref(), locate::Latest::Paid, &args.flags.place)?;
    if journal::is_live(&folder) {
        warn("that run is still going, so only the answers that it has now are reused");
    }
    let (recorded, original) = open(&folder, &place)?;
    let header = &recorded.header;
    locate::check_home(header, &folder, &place, &args.flags.place)?;
    let mut workflow = args.flags.workflow.clone();
    // A config that is named stands in for the run's settings.
    if args.flags.place.config.is_none() {
        locate::adopt_settings(&mut place, header, &folder);
        if workflow.agents.agents.is_empty() {
            workflow.agents.agents = locate::agent_specs(header);
        }
    }
    let mut selection = workflow.select(&place)?;
    let stages: Vec<_> = selection.program.stages().map(|stage| &stage.name.text).collect();
    if let Some(unknown) = args.from.iter().find(|stage| !stages.contains(stage)) {
        return Err(
            format!("--from names no stage: `{unknown}`; {}", crate::text::suggest(unknown, stages)).into()
        );
    }
    selection.options.rerun = Some(Rerun { of: place.repository.portable(&folder), from: args.from.clone() });
    let task = match &args.flags.file {
        Some(file) => task::find(&[], Some(file), &place.layer, &place.repository)?,
        None => header.task.clone(),
    };

    let output = header.options.output.as_ref().map(|output| place.repository.directory.join(output));
    let now = || place.repository.fingerprint(&own_paths(&folder, output.as_ref()));
    if recorded.fingerprint().is_some_and(|then| now().is_some_and(|now| now != then)) {
        warn(
            "the repository has changed since that run, \
             and reused answers describe it as it was; --from STAGE repeats a stage",
        );
    }
    let new = NewRun::prepare(&args.flags, &place, selection, task, FileIndex::of(place.repository.clone()))?;
    if args.from.is_empty() {
        // A file that the plan has since led to must not change the prompts, and so cost them again.
        new.job.paths.inherit(&recorded.entries);
    }
    if args.flags.attempt.verbosity(None) > Verbosity::Quiet {
        note(&format!("running {} again", locate::described(header, &folder)));
    }
    let reuse = Reuse::new(with_forebears(recorded, original, &place), args.from.clone(), &[]);
    new.drive(Terms { reuse, offline: args.offline, ..Terms::default() })
}

fn open(folder: &Path, place: &Workspace) -> Result<(Recorded, Session), Refusal> {
    let recorded: Recorded = Recorded::read(folder)?;
    if recorded.header.options.scripted {
        return Err("that run is scripted, and its answers must \
         not pass for real ones; run the scenario again"
            .into());
    }
    let session = Session::replay(&Job::recorded(&recorded, &place.repository)?.setup, &recorded.entries);
    Ok((recorded, session))
}

/// A run, and then the runs that it repeated: going back to an earlier prompt costs nothing either.
fn with_forebears(recorded: Recorded, session: Session, place: &Workspace) -> impl Iterator<Item = Session> {
    let parent = |(recorded, _): &(Recorded, Session)| {
        open(&place.repository.directory.join(&recorded.header.options.rerun.as_ref()?.of), place).ok()
    };
    std::iter::successors(Some((recorded, session)), parent).map(|(_, session)| session).take(MOST_FOREBEARS)
}

/// What an interrupted rerun can still reuse.
pub fn continued(rerun: &Rerun, current: &Session, place: &Workspace) -> Reuse {
    let Ok((recorded, original)) = open(&place.repository.directory.join(&rerun.of), place) else {
        warn(&format!("{} cannot be read any more, so nothing more is reused from it", rerun.of));
        return Reuse::default();
    };
    Reuse::new(with_forebears(recorded, original, place), rerun.from.clone(), &current.attempts)
}
