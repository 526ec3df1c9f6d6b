//! Turning entries into a journal's lines.

use serde::Serialize;

use super::entry::Entry;
use crate::text::TextTable;

/// Gives each long text a line of its own the first time that it comes.
#[derive(Default)]
pub struct Encoder {
    texts: TextTable,
}

impl Encoder {
    /// Shares the entry's texts with the equal ones so far, and gives the lines for the others.
    pub fn new_texts(&mut self, entry: &mut Entry) -> Vec<Entry> {
        let mut lines = Vec::new();
        for text in entry.texts() {
            if let Some((id, text)) = self.texts.unknown(text) {
                self.texts.insert(id.clone(), text.clone());
                lines.push(Entry::Text { id, text });
            }
        }
        lines
    }

    /// The most bytes that those lines would take.
    pub fn size_of_new_texts(&self, entry: &mut Entry) -> usize {
        let escaped = |byte: u8| match byte {
            b'"' | b'\\' | b'\n' | b'\t' => 2,
            ..b' ' => 6,
            _ => 1,
        };
        let unknown = entry.texts().into_iter().filter_map(|text| self.texts.unknown(text));
        unknown.map(|(_, text)| text.bytes().map(escaped).sum::<usize>()).sum()
    }
}

pub fn write_line(line: &impl Serialize, out: &mut Vec<u8>) {
    serde_json::to_writer(&mut *out, line).expect("stored types have text keys, and memory takes any write");
    out.push(b'\n');
}
