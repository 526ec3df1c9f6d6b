//! The start and the end of an output of any length.

use super::secrets::Secrets;

/// So many bytes are searched for the last line.
const LONGEST_LINE: usize = 2000;

pub struct Clipped {
    head: Vec<u8>,
    tail: std::collections::VecDeque<u8>,
    /// The most bytes of each.
    half: usize,
    pub left_out: usize,
}

impl Default for Clipped {
    fn default() -> Self {
        Self::keeping(crate::text::MIB)
    }
}

impl Clipped {
    pub(super) fn keeping(bytes: usize) -> Self {
        Self { head: Vec::new(), tail: Default::default(), half: bytes / 2, left_out: 0 }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(self.half);
        self.tail.drain(..excess);
        self.left_out += excess;
    }

    /// False if it does not start with that byte.
    pub(super) fn remove_first(&mut self, byte: u8) -> bool {
        let is_there = self.head.first() == Some(&byte);
        if is_there {
            self.head.remove(0);
        }
        is_there
    }

    /// None if a part was left out.
    pub(super) fn whole(&self) -> Option<Vec<u8>> {
        (self.left_out == 0).then(|| self.head.iter().chain(&self.tail).copied().collect())
    }

    /// The last whole line that is not blank. Half a line could hold half a secret, which would not be recognised.
    pub(super) fn last_line(&self) -> Option<String> {
        let mut end: Vec<u8> = self.head.iter().chain(&self.tail).rev().take(LONGEST_LINE).copied().collect();
        end.reverse();
        let starts_in_a_line = end.len() == LONGEST_LINE;
        let end = String::from_utf8_lossy(&end);
        let lines = end.split_inclusive(['\n', '\r']).skip(usize::from(starts_in_a_line));
        let whole = lines.filter(|line| line.ends_with(['\n', '\r']) && !line.trim().is_empty());
        whole.last().map(str::to_owned)
    }

    pub fn text(&self, secrets: &Secrets) -> String {
        let (front, back) = self.tail.as_slices();
        if self.left_out == 0 {
            return secrets
                .redact(&String::from_utf8_lossy(&[&self.head, front, back].concat()))
                .into_owned();
        }
        let tail = [front, back].concat();
        let [head, tail] =
            [&self.head, &tail].map(|part| secrets.redact(&String::from_utf8_lossy(part)).into_owned());
        let (head, tail) = secrets.trim_cut(&head, &tail);
        format!("{head}\n[… {} bytes left out …]\n{tail}", self.left_out)
    }
}
