//! Keeps a run's record, tells its watcher, and gathers what has to be written.

use std::collections::HashMap;

use crate::engine::{CallKind, LARGEST_RUN, Note};
use crate::record::encoder::{Encoder, write_line};
use crate::record::entry::{Entry, Received};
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
            size_by_path: HashMap::new(),
            unwritten_answers: Vec::new(),
        }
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

    /// False if the run would pass its size limit.
    #[must_use]
    pub fn try_add(&mut self, mut entry: Entry) -> bool {
        let line = self.line(&entry);
        let saved: usize = saves_in(&entry).map(|(_, text)| text.len()).sum();
        let fits = self.size + line.len() + saved + self.encoder.size_of_new_texts(&mut entry) <= LARGEST_RUN;
        if fits {
            self.add_with_line(entry, line);
        }
        fits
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
        saves_in(&entry).for_each(|(path, text)| self.save(path, text));
        if let Some(batch) = &mut self.batch {
            texts.iter().for_each(|text| write_line(text, &mut batch.lines));
            batch.lines.extend(line);
            batch.sync = batch.sync.max(urgency(&entry));
            if let Entry::Outcome { call, outcome: Received::Answer { text, .. }, .. } = &entry {
                self.unwritten_answers.push((call.clone(), text.clone()));
            }
        }
        self.record.apply(entry, &mut self.watcher);
    }

    fn save(&mut self, path: &str, text: &Text) {
        self.size += text.len();
        self.size -= self.size_by_path.insert(path.into(), text.len()).unwrap_or(0);
        self.batch.iter_mut().for_each(|batch| batch.saves.push((path.into(), text.clone())));
    }

    pub fn take_batch(&mut self) -> Batch {
        self.batch.as_mut().map(std::mem::take).unwrap_or_default()
    }
}

/// What cost something must survive a power cut, and a program must never run twice unasked.
fn urgency(entry: &Entry) -> Urgency {
    match entry {
        Entry::Started(started) if started.sent.kind() == CallKind::Exec => Urgency::Now,
        Entry::Outcome { outcome, .. } => match outcome {
            Received::Answer { .. } | Received::Verdict { .. } | Received::Decision { .. } => Urgency::Now,
            // It then shares one sync with the start of the next program.
            Received::Exit { .. } => Urgency::WithTheNextBatch,
            _ => Urgency::Never,
        },
        _ => Urgency::Never,
    }
}
