//! Reading `journal.jsonl`: a header, and then one entry a line.

use std::fmt;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::entry::Entry;
use super::header::{FORMAT, Header};
use super::{RunRecord, format1};
use crate::diagnostic::refusal::Refusal;
use crate::engine::LARGEST_RUN;
use crate::platform::paths::shown;
use crate::repository::JOURNAL_NAME;
use crate::text::{TextTable, one_line};

/// A journal in today's format, with its texts resolved.
pub struct Journal {
    pub header: Header,
    pub entries: Vec<Entry>,
    /// Up to the end of the last whole line.
    pub length: u64,
    /// The file has an older format, and must be written anew before anything is added.
    pub is_migrated: bool,
}

#[derive(Debug)]
pub struct JournalError {
    pub folder: PathBuf,
    pub kind: JournalErrorKind,
}

#[derive(Debug)]
pub enum JournalErrorKind {
    Unreadable(io::Error),
    Unwritable(io::Error),
    Empty,
    LineTooLong,
    Damaged { line: usize, reason: String },
    Newer { format: u64 },
    Unmigratable { reason: String },
    StillRunning,
}

impl JournalErrorKind {
    pub fn at(self, folder: &Path) -> JournalError {
        JournalError { folder: folder.into(), kind: self }
    }
}

impl fmt::Display for JournalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use JournalErrorKind::*;
        let name = shown(&self.folder.join(JOURNAL_NAME));
        match &self.kind {
            Unreadable(error) => write!(f, "cannot read {name}: {error}"),
            Unwritable(error) => write!(f, "cannot write {name}: {error}"),
            Empty => write!(f, "{name} is empty: the run ended before it made a call; start it again"),
            LineTooLong => write!(f, "{name} has a line of more than 512 MiB"),
            Damaged { line, reason } => {
                write!(f, "{name} is damaged at line {line}: {}", one_line(reason, 200))
            }
            Newer { format } => {
                write!(
                    f,
                    "{name} has format {format}, and this jev-planner reads up to format {FORMAT}; upgrade it"
                )
            }
            Unmigratable { reason } => {
                write!(f, "{name} is not as jev-planner 0.1 wrote it: {}", one_line(reason, 400))
            }
            StillRunning => {
                write!(f, "the run {} is still running; wait for it, or stop it first", shown(&self.folder))
            }
        }
    }
}

impl From<JournalError> for Refusal {
    fn from(error: JournalError) -> Self {
        Self::Message(error.to_string())
    }
}

/// The folder may have come with a clone, so a link is not followed.
pub(super) fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    let file = options.read(true).mode(0o600).custom_flags(flags).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a file")) }
}

/// Whether some process is running this run now.
pub fn is_live(folder: &Path) -> bool {
    open(&folder.join(JOURNAL_NAME), &mut OpenOptions::new())
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

impl RunRecord {
    pub fn read(folder: &Path) -> Result<Self, JournalError> {
        let Journal { header, entries, .. } = Journal::read(folder)?;
        Ok(Self::of(header, entries))
    }
}

struct LineReader<'a> {
    reader: BufReader<&'a File>,
    length: u64,
    number: usize,
}

impl LineReader<'_> {
    /// A last line with no end was torn by a crash, before anything relied on it.
    fn next(&mut self) -> Result<Option<Vec<u8>>, JournalErrorKind> {
        let mut line = Vec::new();
        let read = self.reader.by_ref().take(LARGEST_RUN as u64).read_until(b'\n', &mut line);
        match read.map_err(JournalErrorKind::Unreadable)? {
            read if line.ends_with(b"\n") => {
                (self.length, self.number) = (self.length + read as u64, self.number + 1);
                Ok(Some(line))
            }
            LARGEST_RUN => Err(JournalErrorKind::LineTooLong),
            _ => Ok(None),
        }
    }

    fn damaged(&self, reason: impl ToString) -> JournalErrorKind {
        JournalErrorKind::Damaged { line: self.number, reason: reason.to_string() }
    }

    fn parse<T: DeserializeOwned>(&self, line: &[u8]) -> Result<T, JournalErrorKind> {
        let line = str::from_utf8(line).map_err(|error| self.damaged(error))?;
        serde_json::from_str(line).map_err(|error| self.damaged(error))
    }

    fn entry<T: DeserializeOwned>(&mut self) -> Result<Option<T>, JournalErrorKind> {
        self.next()?.map(|line| self.parse(&line)).transpose()
    }

    fn current_entries(&mut self) -> Result<Vec<Entry>, JournalErrorKind> {
        let mut entries = Vec::new();
        let mut texts = TextTable::default();
        while let Some(mut entry) = self.entry()? {
            if let Entry::Text { id, text } = entry {
                texts.insert(id, text);
            } else if entry.texts().into_iter().all(|text| texts.resolve(text)) {
                entries.push(entry);
            } else {
                return Err(self.damaged("it refers to a text that the journal lacks"));
            }
        }
        Ok(entries)
    }
}

impl Journal {
    pub fn read(folder: &Path) -> Result<Self, JournalError> {
        let file =
            open(&folder.join(JOURNAL_NAME), &mut OpenOptions::new()).map_err(JournalErrorKind::Unreadable);
        file.and_then(|file| Self::parse(&file)).map_err(|kind| kind.at(folder))
    }

    pub(super) fn parse(file: &File) -> Result<Self, JournalErrorKind> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        let mut lines = LineReader { reader: BufReader::new(file), length: 0, number: 0 };
        let first = lines.next()?.ok_or(JournalErrorKind::Empty)?;
        let Versioned { format } = lines.parse(&first)?;
        if format > FORMAT {
            return Err(JournalErrorKind::Newer { format });
        }
        let header = Header { format: FORMAT, ..lines.parse(&first)? };
        let entries = if format == FORMAT {
            lines.current_entries()?
        } else {
            let old = std::iter::from_fn(|| lines.entry().transpose()).collect::<Result<Vec<_>, _>>()?;
            crate::syntax::on_large_stack(|| format1::migrate(&header, &old))
                .map_err(|reason| JournalErrorKind::Unmigratable { reason })?
        };
        Ok(Self { header, entries, length: lines.length, is_migrated: format != FORMAT })
    }
}
