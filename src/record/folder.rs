//! A run folder that this process writes to.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;

use super::encoder::{Encoder, write_line};
use super::header::Header;
use super::journal::{self, Journal, JournalError, JournalErrorKind};
use super::saves::{SaveError, create_anew, holds_other_text, place, save_over_others, save_text, saves_of};
use super::{RunRecord, location};
use crate::repository::JOURNAL_NAME;
use crate::text::Text;

/// What a migrated journal was, for the release that wrote it.
const FORMAT_1_NAME: &str = "journal.format-1.jsonl";

pub const REPORT_NAME: &str = "report.html";
/// It asks the run to stop. A recorded process id could be anybody's by then.
const STOP_FILE: &str = "stop";

pub fn ask_to_stop(folder: &Path) {
    // It fails if someone has asked already.
    let _ = File::create_new(folder.join(STOP_FILE));
}

/// True once for each time that the run was asked.
pub fn take_request_to_stop(folder: &Path) -> bool {
    fs::remove_file(folder.join(STOP_FILE)).is_ok()
}

/// Its journal is locked for as long as this lives.
pub struct RunFolder {
    pub path: PathBuf,
    file: File,
    length: u64,
    /// Lines that could not be written yet.
    backlog: Vec<u8>,
    /// By path, to write them again if the folder is removed.
    saved: IndexMap<String, Text>,
    hides_itself: bool,
    owes_a_sync: bool,
}

/// What a run has to write.
#[derive(Default)]
pub struct Batch {
    pub lines: Vec<u8>,
    pub saves: Vec<(String, Text)>,
    pub sync: Urgency,
}

/// When lines must be safe from a power cut. A kill cannot lose them once they are written.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    #[default]
    Never,
    WithTheNextBatch,
    Now,
}

#[derive(Default)]
pub struct WriteReport {
    pub journal_error: Option<io::Error>,
    pub save_error: Option<SaveError>,
    pub was_rebuilt: bool,
}

fn lock(file: File) -> Result<File, JournalErrorKind> {
    // `runs`, or a child of a killed run that has not reached exec yet, may hold the lock for a moment.
    for _ in 0..25 {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
            // Some network file systems have no locks, and a run there must still work.
            _ => return Ok(file),
        }
    }
    Err(JournalErrorKind::StillRunning)
}

/// Puts a new, locked journal in place, whole or not at all.
fn replace_journal(folder: &Path, mut content: impl Read) -> io::Result<File> {
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    let _ = draft.as_file().try_lock();
    io::copy(&mut content, &mut draft)?;
    draft.as_file().sync_data()?;
    let file = draft.persist(folder.join(JOURNAL_NAME))?;
    File::open(folder)?.sync_all()?;
    Ok(file)
}

impl RunFolder {
    fn new(path: &Path, file: File, length: u64) -> Self {
        let hides_itself = location::is_hidden_from_git(path);
        Self {
            path: path.into(),
            file,
            length,
            backlog: Vec::new(),
            saved: IndexMap::new(),
            hides_itself,
            owes_a_sync: false,
        }
    }

    pub fn create(path: &Path, header: &Header) -> Result<Self, JournalError> {
        let unwritable = |error| JournalErrorKind::Unwritable(error).at(path);
        let file = journal::open(&path.join(JOURNAL_NAME), OpenOptions::new().write(true).create_new(true));
        let mut folder = Self::new(path, lock(file.map_err(unwritable)?).map_err(|kind| kind.at(path))?, 0);
        write_line(header, &mut folder.backlog);
        folder.append(true).and_then(|()| File::open(path)?.sync_all()).map_err(unwritable)?;
        Ok(folder)
    }

    /// Locks a run and reads it. Nothing is changed until [`RunFolder::prepare`].
    pub fn reopen(path: &Path) -> Result<(Self, Journal), JournalError> {
        let open = || {
            let file = journal::open(&path.join(JOURNAL_NAME), OpenOptions::new().write(true));
            let file = lock(file.map_err(JournalErrorKind::Unwritable)?)?;
            let journal = Journal::parse(&file)?;
            Ok((Self::new(path, file, journal.length), journal))
        };
        open().map_err(|kind: JournalErrorKind| kind.at(path))
    }

    /// Makes the file ready for more lines: cuts off a torn end, and writes an older format anew.
    pub fn prepare(&mut self, journal: &Journal) -> Result<(), JournalError> {
        let prepared =
            if journal.is_migrated { self.rewrite(journal) } else { self.file.set_len(self.length) };
        prepared.map_err(|error| JournalErrorKind::Unwritable(error).at(&self.path))
    }

    fn rewrite(&mut self, journal: &Journal) -> io::Result<()> {
        let mut lines = Vec::new();
        let mut encoder = Encoder::default();
        write_line(&journal.header, &mut lines);
        for mut entry in journal.entries.iter().cloned() {
            let texts = encoder.new_texts(&mut entry);
            for line in texts.iter().chain([&entry]) {
                write_line(line, &mut lines);
            }
        }
        self.file.rewind()?;
        io::copy(&mut self.file, &mut create_anew(&self.path.join(FORMAT_1_NAME))?)?;
        self.file = replace_journal(&self.path, &lines[..])?;
        self.length = lines.len() as u64;
        Ok(())
    }

    /// Removes the files that the run wrote. False if others lie there, which stay in their folder.
    pub fn remove(self, record: &RunRecord) -> io::Result<bool> {
        let mut files: Vec<_> =
            [REPORT_NAME, FORMAT_1_NAME, STOP_FILE].map(|name| self.path.join(name)).into();
        for (path, text) in saves_of(record) {
            if let Ok(file) = place(&self.path, &path)
                && !holds_other_text(&file, &text)?
            {
                files.push(file);
            }
        }
        for file in files {
            match fs::remove_file(&file) {
                Err(error) if file.is_file() => return Err(error),
                // Only an empty round goes, and the run's own folder still has its journal.
                _ => _ = fs::remove_dir(file.with_file_name("")),
            }
        }
        fs::remove_file(self.path.join(JOURNAL_NAME))?;
        let has_others = fs::read_dir(&self.path)?.flatten().any(|entry| entry.file_name() != ".gitignore");
        if !has_others {
            fs::remove_dir_all(&self.path)?;
        }
        Ok(!has_others)
    }

    /// Marks for the run's processes, which no copy of the folder has. One survives a move of the folder,
    /// and the other its being written again.
    pub fn marks(&self, token: &str) -> Vec<String> {
        let inode = self.file.metadata().map_or(0, |file| file.ino());
        let place = crate::text::sha256([token.as_bytes(), self.path.as_os_str().as_encoded_bytes()]);
        vec![format!("{token}-{inode}"), place]
    }

    /// After an error the lines are kept, and go out before the next ones.
    pub fn write(&mut self, batch: Batch) -> WriteReport {
        let was_rebuilt = self.is_gone();
        self.backlog.extend(batch.lines);
        let rebuilt = if was_rebuilt { self.rebuild() } else { Ok(()) };
        let sync = self.owes_a_sync || batch.sync == Urgency::Now;
        let journal_error = rebuilt.and_then(|()| self.append(sync)).err();
        self.owes_a_sync =
            if sync { journal_error.is_some() } else { batch.sync == Urgency::WithTheNextBatch };
        let mut saves = batch.saves;
        if was_rebuilt {
            saves.splice(..0, self.saved.drain(..));
        }
        let mut save_error = None;
        for (path, text) in saves {
            let save = if self.saved.contains_key(&path) { save_text } else { save_over_others };
            save_error = save_error.or(save(&self.path, &path, &text).err());
            self.saved.insert(path, text);
        }
        WriteReport { journal_error, save_error, was_rebuilt }
    }

    /// As after `git clean`. A folder that was moved still has its journal.
    fn is_gone(&self) -> bool {
        self.file.metadata().is_ok_and(|file| file.nlink() == 0)
    }

    fn rebuild(&mut self) -> io::Result<()> {
        location::make(&self.path)?;
        if self.hides_itself {
            location::hide_from_git(&self.path)?;
        }
        self.file.rewind()?;
        self.file = replace_journal(&self.path, (&self.file).take(self.length))?;
        Ok(())
    }

    fn append(&mut self, sync: bool) -> io::Result<()> {
        self.file.write_all_at(&self.backlog, self.length)?;
        if sync {
            self.file.sync_data()?;
        }
        self.length += std::mem::take(&mut self.backlog).len() as u64;
        Ok(())
    }
}
