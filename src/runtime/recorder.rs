//! Keeps a run's record, tells its watcher, and gathers what has to be written.

use std::collections::HashMap;

use super::halt::Halt;
use super::job::Job;
use crate::engine::{LARGEST_RUN, Note};
use crate::record::encoder::{Encoder, write_line};
use crate::record::entry::{Entry, Received, Started};
use crate::record::folder::{Batch, Urgency};
use crate::record::header::Header;
use crate::record::journal::Journal;
use crate::record::saves::saves_of;
use crate::record::{RunRecord, Update};
use crate::repository::Fingerprint;
use crate::text::Text;

/// Is told each thing that happens, with the time on the run's clock.
pub type Watcher = Box<dyn FnMut(u64, Update) + Send>;

pub struct Recorder {
    pub record: RunRecord,
    pub watcher: Watcher,
    encoder: Encoder,
    /// None if the run has no folder.
    batch: Option<Batch>,
    /// The bytes of the journal and the saved files.
    size: usize,
    size_by_path: HashMap<String, usize>,
    /// Something was left out for its size, so the run cannot go on.
    pub is_full: bool,
    /// By call, the answers that are not known to be on disk.
    pub unwritten_answers: Vec<(String, Text)>,
}

fn saves_in(entry: &Entry) -> impl Iterator<Item = (&String, &Text)> {
    let notes = if let Entry::Step { notes, .. } = entry { &notes[..] } else { &[] };
    notes
        .iter()
        .filter_map(|note| if let Note::Saved { path, text } = note { Some((path, text)) } else { None })
}

impl Recorder {
    pub fn new(header: Header, has_folder: bool, watcher: Watcher) -> Self {
        Self {
            record: RunRecord::new(header),
            watcher,
            encoder: Encoder::default(),
            batch: has_folder.then(Batch::default),
            size: 0,
            is_full: false,
            size_by_path: HashMap::new(),
            unwritten_answers: Vec::new(),
        }
    }

    /// With no folder, and nobody watching.
    pub fn in_memory(job: &Job) -> Self {
        Self::new((*job.header).clone(), false, Box::new(|_, _| {}))
    }

    /// Goes on from a journal. Its saved files are written again; its story is not told again.
    pub fn continuing(journal: &Journal, watcher: Watcher) -> Self {
        let mut recorder = Self::new(journal.header.clone(), true, watcher);
        for mut entry in journal.entries.iter().cloned() {
            recorder.encoder.new_texts(&mut entry);
            recorder.record.apply(entry, &mut |_, _| {});
        }
        recorder.size = journal.length as usize;
        for (path, text) in saves_of(&recorder.record) {
            if recorder.size + text.len() <= LARGEST_RUN {
                recorder.save(&path, &text);
            }
        }
        recorder
    }

    /// Opens the record of a new run.
    pub fn begin(&mut self, job: &Job) {
        self.tell(Update::Began(&job.header));
        if self.has_folder() {
            self.add(Entry::outline(&job.setup));
        }
    }

    /// Records what the engine made of its input number `after`.
    pub fn add_step(&mut self, job: &Job, at: u64, after: usize, notes: Vec<Note>) {
        self.add_paths(job);
        if !notes.is_empty() && !self.is_full {
            self.add_if_it_fits(Entry::Step { at, after, notes });
        }
    }

    /// Records the paths that `missing_paths` has looked up since the last time.
    pub fn add_paths(&mut self, job: &Job) {
        if let Some(paths) = job.paths.news() {
            self.add(paths);
        }
    }

    /// Records that a call is about to be made. If that does not fit, it must not be made.
    pub fn start(&mut self, started: Started) -> Result<(), Halt> {
        self.add_if_it_fits(Entry::Started(started));
        if self.is_full { Err(Halt::too_large()) } else { Ok(()) }
    }

    pub fn has_folder(&self) -> bool {
        self.batch.is_some()
    }

    pub fn tell(&mut self, update: Update) {
        (self.watcher)(self.record.now, update);
    }

    pub fn warn(&mut self, at: u64, text: String) {
        self.add(Entry::Warning { at, text });
    }

    /// Records a warning that the watcher has had already, or will get in another way.
    pub fn add_untold_warning(&mut self, text: String) {
        let watcher = std::mem::replace(&mut self.watcher, Box::new(|_, _| {}));
        self.warn(self.record.now, text);
        self.watcher = watcher;
    }

    /// For what must be kept even past the size limit, such as an answer that was paid for.
    pub fn add(&mut self, entry: Entry) {
        let line = self.line(&entry);
        self.add_with_line(entry, line);
    }

    fn add_if_it_fits(&mut self, mut entry: Entry) {
        let line = self.line(&entry);
        let saved: usize = saves_in(&entry).map(|(_, text)| text.len()).sum();
        let fits = self.size + line.len() + saved + self.encoder.size_of_new_texts(&mut entry) <= LARGEST_RUN;
        if fits {
            self.add_with_line(entry, line);
        } else {
            self.is_full = true;
        }
    }

    pub fn add_fingerprint(&mut self, id: &str, fingerprint: &Fingerprint) {
        if !self.record.fingerprints.has(id) {
            self.add(self.record.fingerprints.entry_for(id, fingerprint));
        }
    }

    fn line(&self, entry: &Entry) -> Vec<u8> {
        let mut line = Vec::new();
        if self.has_folder() {
            write_line(entry, &mut line);
        }
        line
    }

    fn add_with_line(&mut self, mut entry: Entry, line: Vec<u8>) {
        self.size += line.len() + self.encoder.size_of_new_texts(&mut entry);
        let texts = self.encoder.new_texts(&mut entry);
        for (path, text) in saves_in(&entry) {
            self.save(path, text);
        }
        if let Some(batch) = &mut self.batch {
            for text in &texts {
                write_line(text, &mut batch.lines);
            }
            batch.lines.extend(line);
            batch.sync = batch.sync.max(urgency(&entry));
            if let Entry::Outcome { call, outcome: answer @ Received::Answer { text, .. }, .. } = &entry {
                let texts = std::iter::once(text).chain(answer.patch());
                self.unwritten_answers.extend(texts.map(|text| (call.clone(), text.clone())));
            }
        }
        self.record.apply(entry, &mut self.watcher);
    }

    fn save(&mut self, path: &str, text: &Text) {
        self.size += text.len();
        self.size -= self.size_by_path.insert(path.into(), text.len()).unwrap_or(0);
        if let Some(batch) = &mut self.batch {
            batch.saves.push((path.into(), text.clone()));
        }
    }

    pub fn take_batch(&mut self) -> Batch {
        self.batch.as_mut().map(std::mem::take).unwrap_or_default()
    }
}

/// What cost something must survive a power cut, and a program must never run twice unasked.
fn urgency(entry: &Entry) -> Urgency {
    match entry {
        Entry::Started(started) if started.sent.is_unconfined_exec() => Urgency::Now,
        Entry::Outcome { outcome, .. } => match outcome {
            Received::Answer { .. } | Received::Verdict { .. } | Received::Decision { .. } => Urgency::Now,
            // It then shares one sync with the start of the next program.
            Received::Exit { .. } => Urgency::WithTheNextBatch,
            _ => Urgency::Never,
        },
        _ => Urgency::Never,
    }
}
