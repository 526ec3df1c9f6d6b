//! How an attempt is handed back: its output file, its report, and how to go on.

use std::io;
use std::path::{Path, PathBuf};

use super::next_step::NextStep;
use crate::display::report;
use crate::engine::Note;
use crate::platform::paths::shown;
use crate::platform::unblocked;
use crate::record::entry::Entry;
use crate::record::result::RunResult;
use crate::record::{RunRecord, Update};
use crate::repository::{Applied, Kept, Repository};
use crate::runtime::archive::Archive;
use crate::runtime::live::LiveRun;
use crate::runtime::recorder::Recorder;
use crate::runtime::session::Session;
use crate::settings::plan::PlanFile;
use crate::settings::{Attempt, RunSpec};
use crate::text::{Text, printable, terminated};

/// The result that `--apply` takes.
const PATCH: &str = "patch";

/// What an attempt came to.
pub struct Attempted {
    pub record: RunRecord,
    pub folder: Option<PathBuf>,
    /// None if the run did not finish.
    pub delivery: Option<Delivery>,
    pub next_step: Option<NextStep>,
    pub json: bool,
    /// By call, the answers that a full disk kept out of the journal.
    unwritten_answers: Vec<(String, Text)>,
    /// Why the journal lacks the end of the attempt, if it does.
    pub journal_trouble: Option<String>,
}

impl Attempted {
    /// The answers that are in no journal, each under a line that says so. Empty if there are none.
    pub fn unrecorded(&self) -> String {
        let section = |(call, answer): &(String, Text)| {
            format!("the answer of {call} could not be recorded, so here it is:\n{}", &**answer)
        };
        self.unwritten_answers.iter().map(section).collect::<Vec<_>>().join("\n\n")
    }
}

pub struct Delivery {
    pub result: RunResult,
    /// The result as it is printed.
    pub text: String,
    /// The output file, and whether it could be written.
    pub file: Option<(PathBuf, io::Result<()>)>,
    /// The file that a revision took its plan from, and whether it could be brought up to date.
    pub updated: Option<(PathBuf, io::Result<()>)>,
    /// With `--apply`, the files that were changed, or why none was.
    pub applied: Option<Result<Applied, String>>,
}

pub fn printed(result: &RunResult, json: bool) -> String {
    match json {
        // The same JSON, in which a CI runner finds no command.
        true => format!("{:#}\n", serde_json::json!(result)).replace("##[", "##\\u005b"),
        false if result.output.is_empty() => String::new(),
        false => terminated(&result.output),
    }
}

/// Tells the user where the text is that was replaced.
fn tell_of(kept: Option<Kept>, recorder: &mut Recorder) {
    if let Some(kept) = kept {
        recorder.warn(recorder.record.now, kept.to_string());
    }
}

/// The journal's line on where the result goes.
pub(super) fn output_entry(attempt: &Attempt) -> Entry {
    let path = attempt.output.as_ref().map(|file| attempt.workspace.repository.portable(file.path()));
    Entry::Output { path, json: attempt.json }
}

pub(super) async fn of_live_run(
    attempt: Attempt,
    LiveRun { session, archive, keeper }: LiveRun,
) -> Attempted {
    let attempted = unblocked(move || of_session(&attempt, session, archive)).await;
    keeper.leave(matches!(attempted.next_step, Some(NextStep::Resume(_)))).await;
    attempted
}

pub(super) fn of_session(attempt: &Attempt, session: Session, archive: Archive) -> Attempted {
    let is_unfinished = session.record().conclusion.is_none() && !session.job.header.options.scripted;
    let next_step = archive
        .path
        .as_ref()
        .filter(|_| is_unfinished)
        .map(|folder| NextStep::after(attempt, &session, folder));
    Attempted { next_step, ..of_record(attempt, session.recorder, archive) }
}

pub(super) fn of_record(attempt: &Attempt, mut recorder: Recorder, mut archive: Archive) -> Attempted {
    let folder = archive.path.clone();
    let mut warnings = Vec::new();
    let delivery =
        recorder.record.result().map(|result| deliver(attempt, result, folder.as_deref(), &mut recorder));
    if delivery.is_some() {
        archive.write_now(&mut recorder);
        warnings.extend(archive.trouble.clone());
    }
    warnings.extend(folder.as_ref().and_then(|folder| report::write(folder, &recorder.record).err()));
    for text in warnings {
        recorder.tell(Update::Note(&Note::Warning { text }));
    }
    Attempted {
        record: recorder.record,
        folder,
        delivery,
        next_step: None,
        json: attempt.json,
        unwritten_answers: recorder.unwritten_answers,
        journal_trouble: archive.trouble,
    }
}

/// What goes wrong is recorded, for those who learn of the run from its journal.
fn deliver(attempt: &Attempt, result: RunResult, folder: Option<&Path>, recorder: &mut Recorder) -> Delivery {
    let text = printed(&result, attempt.json);
    let mut delivery = Delivery { result, text, file: None, updated: None, applied: None };
    if let Some(file) = &attempt.output {
        let written =
            file.replace(printable(&delivery.text).as_bytes(), folder).map(|kept| tell_of(kept, recorder));
        if let Err(reason) = &written {
            recorder.add(Entry::Output { path: None, json: attempt.json });
            recorder.add_untold_warning(format!("cannot write {}: {reason}", shown(file.path())));
        }
        delivery.file = Some((file.path().into(), written));
    }
    if let Some(PlanFile { file, stored }) = &attempt.updates {
        let written = if file.hash().is_some_and(|hash| Some(hash) == stored.held) {
            file.rewrite(&printable(&printed(&delivery.result, stored.json)), folder)
                .map(|kept| tell_of(kept, recorder))
        } else {
            Err(io::Error::other("the file was edited while the run was going"))
        };
        if let Err(reason) = &written {
            recorder.add_untold_warning(format!("{} is not rewritten: {reason}", shown(file.path())));
        }
        delivery.updated = Some((file.path().into(), written));
    }
    if attempt.settings.apply {
        delivery.applied = Some(apply(&delivery.result, &recorder.record, &attempt.workspace.repository));
    }
    delivery
}

/// Refuses `--apply` before a run that could give it nothing.
pub(super) fn check_can_apply(spec: &RunSpec) -> Result<(), String> {
    let workflow = &spec.job.setup.program.root;
    if spec.attempt.settings.apply && !workflow.result_names.iter().any(|name| name == PATCH) {
        return Err(format!(
            "--apply takes the result `{PATCH}`, which the workflow `{}` may not give",
            workflow.name.text
        ));
    }
    Ok(())
}

fn apply(result: &RunResult, record: &RunRecord, repository: &Repository) -> Result<Applied, String> {
    if result.exit != 0 || result.scripted {
        return Err("only a real run that exits with 0 has its patch applied".into());
    }
    let patch = record.text_result(PATCH).filter(|patch| !patch.is_empty()).ok_or("the run has no patch")?;
    repository.apply(patch, &record.last_fingerprint().ok_or("the run recorded no hashes of the files")?)
}
