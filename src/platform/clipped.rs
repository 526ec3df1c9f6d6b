//! The start and the end of an output of any length.

use super::secrets::Secrets;

#[derive(Default)]
pub struct Clipped {
    head: Vec<u8>,
    tail: std::collections::VecDeque<u8>,
    pub left_out: usize,
}

impl Clipped {
    const HALF: usize = crate::text::MIB / 2;

    pub(super) fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(Self::HALF - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(Self::HALF);
        self.tail.drain(..excess);
        self.left_out += excess;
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
