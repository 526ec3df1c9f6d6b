//! The journal: one JSON line for everything that a run depends on, written before it is used.
//!
//! Every later release must read what this one writes. Add fields with defaults; any other change
//! needs a new `FORMAT`, a migration and a fixture.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::Event;
use crate::repository::shown;
use crate::workflow::Roster;
use crate::workflow::files::Frozen;

pub const FILE_NAME: &str = "journal.jsonl";
const FORMAT: u64 = 1;
const LONGEST_LINE: u64 = 512 << 20;

/// The first line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: u64,
    pub version: String,
    /// Marks the run's processes.
    pub token: String,
    pub started: String,
    pub workflow: String,
    pub task: String,
    /// The params that were set, as typed.
    pub settings: IndexMap<String, String>,
    pub roster: Roster,
    pub options: RunOptions,
    pub files: Frozen,
}

/// Paths are relative to the repository where they can be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunOptions {
    /// `Repository::identity` of the folder that it ran in.
    pub repository: String,
    pub workflow_file: String,
    pub prompts: Option<String>,
    pub conversations: bool,
    pub timeout: f64,
    pub judge_model: String,
    pub max_calls: u64,
    pub json: bool,
    pub output: Option<String>,
    pub scripted: bool,
    pub rerun: Option<Rerun>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rerun {
    pub of: String,
    pub from: Vec<String>,
}

impl Header {
    pub fn new(
        workflow: String,
        task: String,
        settings: IndexMap<String, String>,
        roster: Roster,
        options: RunOptions,
        files: Frozen,
    ) -> Self {
        let (version, token) = (env!("CARGO_PKG_VERSION").into(), uuid::Uuid::new_v4().to_string());
        Self {
            format: FORMAT,
            version,
            token,
            started: format!("{:.0}", jiff::Timestamp::now()),
            workflow,
            task,
            settings,
            roster,
            options,
            files,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    Started(Started),
    Event(Event),
    /// What `missing_paths` found: for a path that the repository lacks, the nearest that it has.
    Paths {
        found: IndexMap<String, Option<Vec<String>>>,
    },
    Repository {
        fingerprint: String,
    },
    Warning {
        at: u64,
        text: String,
    },
    /// An attempt ended. Another may follow.
    Ended {
        at: u64,
        state: State,
        reason: Option<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Started {
    pub at: u64,
    pub call: String,
    pub kind: String,
    pub hash: String,
    pub reused: bool,
    /// How long a reused answer took when it was paid for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub took: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Finished,
    Failed,
    Interrupted,
    /// At its budget, or at a call that `--offline` would not pay for.
    Stopped,
    /// For a person's answer.
    Waiting,
}

impl State {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// A journal as it was read.
pub struct Recorded<H = Header> {
    pub header: H,
    pub entries: Vec<Entry>,
    /// Up to the end of the last whole line.
    length: u64,
}

/// A journal that this process has locked, and may add to.
pub struct Journal {
    file: File,
    length: u64,
    /// Lines that could not be written yet.
    backlog: Vec<u8>,
}

fn open(folder: &Path, options: &mut OpenOptions) -> Result<File, String> {
    let flags = rustix::fs::OFlags::NOFOLLOW | rustix::fs::OFlags::NONBLOCK;
    let file = options.read(true).custom_flags(flags.bits() as i32).open(folder.join(FILE_NAME));
    let file = file.and_then(|file| {
        if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a file")) }
    });
    file.map_err(|error| format!("cannot open {}: {error}", shown(&folder.join(FILE_NAME))))
}

/// Whether some process is running this run now.
pub fn is_live(folder: &Path) -> bool {
    open(folder, &mut OpenOptions::new())
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

impl<H: DeserializeOwned> Recorded<H> {
    pub fn read(folder: &Path) -> Result<Self, String> {
        Self::parse(&open(folder, &mut OpenOptions::new())?, folder)
    }

    fn parse(file: &File, folder: &Path) -> Result<Self, String> {
        let name = shown(&folder.join(FILE_NAME));
        let (mut reader, mut length) = (BufReader::new(file), 0);
        // A last line with no end was torn by a crash, before anything relied on it.
        let mut lines = std::iter::from_fn(|| {
            let mut line = Vec::new();
            match reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line) {
                Ok(read) if line.ends_with(b"\n") => {
                    length += read as u64;
                    Some(Ok(line))
                }
                Ok(read) if (read as u64) < LONGEST_LINE => None,
                Ok(_) => Some(Err(format!("{name} has a line of more than 512 MiB"))),
                Err(error) => Some(Err(format!("cannot read {name}: {error}"))),
            }
        });
        let damaged = |line: usize, error: serde_json::Error| {
            format!("{name} is damaged at line {line}: {}", crate::text::one_line(&error.to_string(), 200))
        };
        let first = lines.next().ok_or_else(|| {
            format!("{name} is empty: the run ended before it made a call; start it again")
        })??;

        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        let Versioned { format } = serde_json::from_slice(&first).map_err(|error| damaged(1, error))?;
        if format != FORMAT {
            return Err(format!(
                "{name} has format {format}, and this jev-planner reads format {FORMAT}; upgrade it"
            ));
        }
        let header = serde_json::from_slice(&first).map_err(|error| damaged(1, error))?;
        let entries = lines
            .zip(2..)
            .map(|(line, number)| serde_json::from_slice(&line?).map_err(|error| damaged(number, error)));
        let entries = entries.collect::<Result<_, String>>()?;
        Ok(Self { header, entries, length })
    }

    /// How the last attempt ended, if it had the chance to say.
    pub fn ending(&self) -> Option<(State, Option<&str>)> {
        match self
            .entries
            .iter()
            .rfind(|entry| matches!(entry, Entry::Ended { .. } | Entry::Started(_) | Entry::Event(_)))?
        {
            Entry::Ended { state, reason, .. } => Some((*state, reason.as_deref())),
            _ => None,
        }
    }

    pub fn fingerprint(&self) -> Option<&str> {
        self.entries.iter().find_map(|entry| {
            if let Entry::Repository { fingerprint } = entry { Some(fingerprint.as_str()) } else { None }
        })
    }
}

impl Journal {
    pub fn create(folder: &Path, header: &Header) -> Result<Self, String> {
        let mut journal =
            Self::locked(open(folder, OpenOptions::new().write(true).create_new(true))?, folder)?;
        let written = journal.append(header, true).and_then(|()| File::open(folder)?.sync_all());
        written.map_err(|error| format!("cannot write {}: {error}", shown(&folder.join(FILE_NAME))))?;
        Ok(journal)
    }

    pub fn reopen(folder: &Path) -> Result<(Self, Recorded), String> {
        let mut journal = Self::locked(open(folder, OpenOptions::new().write(true))?, folder)?;
        let recorded = Recorded::parse(&journal.file, folder)?;
        journal.length = recorded.length;
        if journal.file.metadata().is_ok_and(|file| file.len() > recorded.length) {
            journal
                .file
                .set_len(recorded.length)
                .map_err(|error| format!("cannot mend the journal's torn end: {error}"))?;
        }
        Ok((journal, recorded))
    }

    fn locked(file: File, folder: &Path) -> Result<Self, String> {
        // `runs`, or a child of a killed run that has not reached exec yet, may hold the lock for a moment.
        for _ in 0..25 {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
                // Some network file systems have no locks, and a run there must still work.
                _ => return Ok(Self { file, length: 0, backlog: Vec::new() }),
            }
        }
        Err(format!("the run {} is still running; wait for it, or stop it first", shown(folder)))
    }

    /// Tells a copy of a run folder from the original.
    pub fn identity(&self) -> u64 {
        self.file.metadata().map_or(0, |file| file.ino())
    }

    /// After an error the line is kept, and goes out before the next one.
    pub fn append(&mut self, line: &impl Serialize, sync: bool) -> io::Result<()> {
        serde_json::to_writer(&mut self.backlog, line)?;
        self.backlog.push(b'\n');
        self.file.write_all_at(&self.backlog, self.length)?;
        if sync {
            self.file.sync_data()?;
        }
        self.length += std::mem::take(&mut self.backlog).len() as u64;
        Ok(())
    }

    pub fn unwritten(&self) -> impl Iterator<Item = Entry> {
        self.backlog.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
    }
}
