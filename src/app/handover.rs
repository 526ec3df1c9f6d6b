//! How an attempt is handed back: its output file, its report, and how to go on.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::settings::AttemptSettings;
use super::{NextStep, Workspace};
use crate::display::report;
use crate::platform::unblocked;
use crate::record::entry::Entry;
use crate::record::header::StoredOutput;
use crate::record::note::Note;
use crate::record::result::RunResult;
use crate::record::{RunRecord, Text, Update};
use crate::repository::Repository;
use crate::runtime::archive::Archive;
use crate::runtime::budget::Budget;
use crate::runtime::live::LiveRun;
use crate::runtime::recorder::Recorder;
use crate::runtime::session::Session;
use crate::text::{printable, sha256};

/// What an attempt came to.
pub struct Attempted {
    pub record: RunRecord,
    pub folder: Option<PathBuf>,
    /// None if the run did not finish.
    pub delivery: Option<Delivery>,
    pub next_step: Option<NextStep>,
    pub json: bool,
    /// By call, the answers that a full disk kept out of the journal.
    pub unwritten_answers: Vec<(String, Text)>,
}

pub struct Delivery {
    pub result: RunResult,
    /// As it is printed.
    pub text: String,
    /// The output file, and whether it could be written.
    pub file: Option<(PathBuf, io::Result<()>)>,
    /// The same for an earlier run's file, which a revision keeps up to date.
    pub updated: Option<(PathBuf, io::Result<()>)>,
}

pub fn printed(result: &RunResult, json: bool) -> String {
    match json {
        // The same JSON, in which a CI runner finds no command.
        true => format!("{:#}\n", serde_json::json!(result)).replace("##[", "##\\u005b"),
        false if result.output.is_empty() => String::new(),
        false => format!("{}\n", result.output.trim_end_matches('\n')),
    }
}

fn write_output(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    std::fs::write(path, printable(text).as_bytes())
}

/// Of a text as it is written to an output file.
pub(super) fn content_hash(text: &str) -> String {
    sha256([printable(text).as_bytes()])
}

/// The real path of an earlier run's output file, if that is still as the run left it.
pub(super) fn untouched(output: &StoredOutput, repository: &Repository) -> Result<PathBuf, String> {
    // A journal may send a result only where a discovered config could.
    let path = repository.writable(output.path.as_ref()).map_err(|why| why.to_string())?;
    let content = Some(&path).filter(|path| path.is_file()).and_then(|path| std::fs::read(path).ok());
    match content.is_some_and(|content| output.held == Some(sha256([content]))) {
        true => Ok(path),
        false => Err("it is no longer as the run left it".into()),
    }
}

pub(super) struct Handover {
    pub workspace: Arc<Workspace>,
    pub settings: AttemptSettings,
    pub json: bool,
    pub output: Option<PathBuf>,
    /// An earlier run's output file, which gets the result too.
    pub updates: Option<StoredOutput>,
    pub budget: Budget,
}

impl Handover {
    pub fn output_entry(&self) -> Entry {
        let path = self.output.as_ref().map(|path| self.workspace.repository.portable(path));
        Entry::Output { path, json: self.json }
    }

    pub async fn of_live_run(self, LiveRun { session, archive, workplace }: LiveRun) -> Attempted {
        let attempted = unblocked(move || self.of_session(session, archive)).await;
        workplace.leave(matches!(attempted.next_step, Some(NextStep::Resume(_)))).await;
        attempted
    }

    pub fn of_session(&self, session: Session, archive: Archive) -> Attempted {
        let is_unfinished = session.record().conclusion.is_none() && !session.job.header.options.scripted;
        let next_step =
            archive.path.as_ref().filter(|_| is_unfinished).map(|folder| self.next_step(&session, folder));
        Attempted {
            next_step,
            ..self.of_record(session.recorder, archive.path.clone(), archive.trouble.clone())
        }
    }

    /// `trouble` is why the journal could not be written.
    pub fn of_record(
        &self,
        mut recorder: Recorder,
        folder: Option<PathBuf>,
        trouble: Option<String>,
    ) -> Attempted {
        let delivery = recorder.record.result().map(|result| self.deliver(result));
        let unwritten_report =
            folder.as_ref().and_then(|folder| report::write(folder, &recorder.record).err());
        for text in trouble.filter(|_| delivery.is_some()).into_iter().chain(unwritten_report) {
            recorder.tell(Update::Note(&Note::Warning { text }));
        }
        Attempted {
            record: recorder.record,
            folder,
            delivery,
            next_step: None,
            json: self.json,
            unwritten_answers: recorder.unwritten_answers,
        }
    }

    fn deliver(&self, result: RunResult) -> Delivery {
        let text = printed(&result, self.json);
        let update = |output: &StoredOutput| {
            let repository = &self.workspace.repository;
            let path = untouched(output, repository).map_err(io::Error::other);
            let written = path.and_then(|path| write_output(&path, &printed(&result, output.json)));
            (repository.directory.join(&output.path), written)
        };
        Delivery {
            file: self.output.as_ref().map(|path| (path.clone(), write_output(path, &text))),
            updated: self.updates.as_ref().map(update),
            result,
            text,
        }
    }
}
