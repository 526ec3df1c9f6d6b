//! Opening the session in which an attempt is recorded: in a new journal, or at the end of an old one.

use std::sync::Arc;

use super::delivery::{self, Attempted};
use super::host::Host;
use crate::diagnostic::refusal::Refusal;
use crate::engine::CallKind;
use crate::platform::unblocked;
use crate::record::entry::Entry;
use crate::record::folder::RunFolder;
use crate::record::header::Header;
use crate::record::location::Destination;
use crate::record::spending::Dollars;
use crate::repository::{FileIndex, Repository};
use crate::runtime::archive::Archive;
use crate::runtime::live::LiveRun;
use crate::runtime::recorder::Recorder;
use crate::runtime::replay::Replayed;
use crate::runtime::scenario::Scenario;
use crate::runtime::scripted;
use crate::runtime::session::Session;
use crate::runtime::view_keeper::ViewKeeper;
use crate::settings::locate::described;
use crate::settings::{AnswerSource, Reopened, RunSpec, Start};
use crate::text::plural;
use crate::workflow::Juror;

/// Takes every answer from the scenario, and calls nobody.
pub(super) fn play(spec: &RunSpec, scenario: &Scenario, host: Host) -> Result<Attempted, Refusal> {
    let RunSpec { job, attempt, .. } = spec;
    let Start::New { destination, .. } = &spec.start else {
        unreachable!("a scripted run is refused before it is resumed");
    };
    job.paths.set_index(FileIndex::of_paths(scenario.files.keys().cloned()));
    let mut archive = create_archive(destination, &job.header, &attempt.workspace.repository)?;
    let recorder = Recorder::new((*job.header).clone(), archive.path.is_some(), host.watcher);
    let budget = if attempt.has_default_budget { None } else { Some(attempt.budget) };
    let mut session = scripted::play(job, recorder, scenario, budget);
    archive.write_now(&mut session.recorder);
    Ok(delivery::of_session(attempt, session, archive))
}

/// From here on the run's folder is written to. `stale` marks the answers that a new view has made stale.
pub(super) async fn open(
    spec: RunSpec,
    replayed: Option<Replayed>,
    stale: Option<Entry>,
    mut keeper: ViewKeeper,
    mut host: Host,
) -> Result<LiveRun, Refusal> {
    announce(&spec, replayed.as_ref(), &mut host);
    let RunSpec { job, attempt, answers, start, .. } = spec;
    let (archive, mut recorder) = match start {
        Start::New { destination, .. } => {
            let header = job.header.clone();
            let repository = attempt.workspace.repository.clone();
            let archive = unblocked(move || create_archive(&destination, &header, &repository)).await?;
            let recorder = Recorder::new((*job.header).clone(), archive.path.is_some(), host.watcher);
            (archive, recorder)
        }
        Start::Resumed(run) => {
            let Reopened { mut folder, journal, .. } = *run;
            let so_far = Arc::clone(&journal);
            let folder = unblocked(move || folder.prepare(&so_far).map(|()| folder)).await?;
            let mut recorder = Recorder::continuing(&journal, host.watcher);
            recorder.add(delivery::output_entry(&attempt));
            (Archive::new(Some(folder), &job.header.token), recorder)
        }
    };

    recorder.add(Entry::Own { paths: keeper.own.aside.clone() });
    if replayed.is_none() || keeper.has_new_view() {
        keeper.record_view(&mut recorder);
    }
    if let Some(entry) = stale {
        recorder.add(entry);
    }
    for warning in host.early_warnings {
        recorder.add_untold_warning(warning);
    }
    let may_be_resumed = !matches!(answers, AnswerSource::Evaluation { .. });
    if may_be_resumed && let Some(folder) = &archive.path {
        keeper.keep_view_for(&job.header.token, folder);
    }

    let session = match replayed {
        Some(replayed) => replayed.into_session(job, recorder),
        None => Session::begin(job, recorder),
    };
    Ok(LiveRun { session, archive, keeper })
}

fn announce(spec: &RunSpec, replayed: Option<&Replayed>, host: &mut Host) {
    if let Some(limit) = spec.attempt.budget.max_usd {
        host.remark(&format!(
            "nothing new starts after {}; calls under way can exceed that, by one API request or one CLI answer each",
            Dollars(limit)
        ));
    }
    match spec.resumed() {
        None => {
            if spec.job.header.options.starts_at_root {
                host.remark("the diff's paths start at the repository's root, so the agents work there");
            }
            match spec.job.setup.roster.judges.all() {
                [Juror::Server { .. }] => {}
                [Juror::Agent(agent)] => {
                    host.remark(&format!(
                        "{} judges in place of Jev; each verdict is an agent call",
                        agent.label
                    ));
                }
                _ => host.remark(&format!("each verdict is the average of {}", spec.job.header.judge_name())),
            }
        }
        Some(_) if replayed.is_some_and(Replayed::has_ended) => {}
        Some(Reopened { folder, record, .. }) => {
            let answers =
                record.calls.iter().filter(|call| call.has_answer() && call.kind() != CallKind::Timer);
            let answers = plural(answers.count(), "recorded answer");
            host.remark(&format!("resuming {} from {answers}", described(&record.header, &folder.path)));
        }
    }
}

fn create_archive(
    destination: &Destination,
    header: &Header,
    repository: &Repository,
) -> Result<Archive, Refusal> {
    let folder = match destination.create(repository)? {
        Some(path) => Some(RunFolder::create(&path, header)?),
        None => None,
    };
    Ok(Archive::new(folder, &header.token))
}
