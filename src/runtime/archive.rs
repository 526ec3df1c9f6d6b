//! Writing what a recorder has gathered into the run's folder.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::recorder::Recorder;
use crate::engine::Note;
use crate::locked;
use crate::platform::paths::shown;
use crate::platform::unblocked;
use crate::record::Update;
use crate::record::folder::{RunFolder, WriteReport};

/// The default is for a run with no folder.
#[derive(Default)]
pub struct Archive {
    folder: Option<Arc<Mutex<RunFolder>>>,
    pub path: Option<PathBuf>,
    /// What the run's processes carry in their environment, so that strays can be found.
    pub marks: Vec<String>,
    /// Why the journal cannot be written, while it cannot.
    pub trouble: Option<String>,
    saving_failed: bool,
}

impl Archive {
    pub fn new(folder: Option<RunFolder>, token: &str) -> Self {
        Self {
            path: folder.as_ref().map(|folder| folder.path.clone()),
            marks: folder.as_ref().map_or(vec![token.into()], |folder| folder.marks(token)),
            folder: folder.map(|folder| Mutex::new(folder).into()),
            ..Self::default()
        }
    }

    /// For a finished run, whose journal is not added to.
    pub fn closed(path: PathBuf) -> Self {
        Self { path: Some(path), ..Self::default() }
    }

    pub async fn write(&mut self, recorder: &mut Recorder) {
        let (Some(folder), batch) = (self.folder.clone(), recorder.take_batch()) else { return };
        if !batch.lines.is_empty() || !batch.saves.is_empty() {
            let report = unblocked(move || locked(&folder).write(batch)).await;
            self.digest(report, recorder);
        }
    }

    /// As `write`, but it blocks the caller.
    pub fn write_now(&mut self, recorder: &mut Recorder) {
        let Some(folder) = self.folder.clone() else { return };
        let report = locked(&folder).write(recorder.take_batch());
        self.digest(report, recorder);
    }

    fn digest(&mut self, report: WriteReport, recorder: &mut Recorder) {
        self.trouble = report.journal_error.map(|error| format!("the journal cannot be written: {error}"));
        if self.trouble.is_none() {
            recorder.unwritten_answers.clear();
        }
        let mut warn = |text| recorder.tell(Update::Note(&Note::Warning { text }));
        if let Some(path) = self.path.as_ref().filter(|_| report.was_rebuilt && self.trouble.is_none()) {
            warn(format!("{} was removed during the run, and is written again", shown(path)));
        }
        if let Some(error) = report.save_error.filter(|_| !std::mem::replace(&mut self.saving_failed, true)) {
            warn(format!("{error}; `jev-planner report` writes the run's files again"));
        }
    }
}
