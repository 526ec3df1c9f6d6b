//! One run of changed lines, with the lines around it.

pub struct Hunk {
    pub old_start: usize,
    pub new_start: usize,
    /// The function that it lies in.
    pub heading: String,
    /// Each with its sign: `+`, `-` or a space.
    pub lines: Vec<(char, String)>,
}

impl From<&diffy::Hunk<'_, [u8]>> for Hunk {
    fn from(hunk: &diffy::Hunk<'_, [u8]>) -> Self {
        let line = |line: &diffy::Line<[u8]>| match line {
            diffy::Line::Context(line) => (' ', text(line)),
            diffy::Line::Delete(line) => ('-', text(line)),
            diffy::Line::Insert(line) => ('+', text(line)),
        };
        Self {
            old_start: hunk.old_range().start(),
            new_start: hunk.new_range().start(),
            heading: hunk.function_context().map(text).unwrap_or_default(),
            lines: hunk.lines().iter().map(line).collect(),
        }
    }
}

/// Without its line break.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into()
}
