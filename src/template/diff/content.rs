//! What a diff has of a file's content.

use super::hunk::Hunk;

/// In bytes. People write shorter lines, and even minifiers that wrap theirs write longer ones.
const LONG_LINE: usize = 300;

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Text,
    Minified,
    Binary,
    /// A pointer to a file that Git LFS keeps.
    Lfs,
    /// The ids of a submodule's commits.
    Submodule,
    /// The diff only says that the file differs.
    Absent,
}

impl Content {
    pub const ALL: [Self; 6] =
        [Self::Text, Self::Minified, Self::Binary, Self::Lfs, Self::Submodule, Self::Absent];

    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Minified => "minified",
            Self::Binary => "binary",
            Self::Lfs => "lfs",
            Self::Submodule => "submodule",
            Self::Absent => "absent",
        }
    }

    /// Whether the diff has the lines themselves.
    pub fn is_shown(self) -> bool {
        matches!(self, Self::Text | Self::Minified)
    }

    /// It goes by the lines that come, or for a deletion by those that go.
    pub fn of(hunks: &[Hunk]) -> Self {
        let with_sign = |wanted: char| -> Vec<&str> {
            let lines = hunks.iter().flat_map(|hunk| &hunk.lines);
            lines.filter(|(sign, _)| *sign == wanted).map(|(_, line)| line.as_str()).collect()
        };
        let mut lines = with_sign('+');
        if lines.is_empty() {
            lines = with_sign('-');
        }
        if matches!(lines[..], [only] if is_a_commit_id(only)) {
            Self::Submodule
        } else if is_an_lfs_pointer(&lines) {
            Self::Lfs
        } else if is_minified(&lines) {
            Self::Minified
        } else {
            Self::Text
        }
    }
}

fn is_a_commit_id(line: &str) -> bool {
    line.starts_with("Subproject commit ")
}

/// A change to a pointer may leave its first and last lines as they were.
fn is_an_lfs_pointer(lines: &[&str]) -> bool {
    let starts = ["version https://", "ext-", "oid sha256:", "size "];
    lines.iter().any(|line| line.starts_with("oid sha256:"))
        && lines.iter().all(|line| starts.iter().any(|start| line.starts_with(start)))
}

/// Beside a licence's comment, at most a hundredth of it is in lines that a person could have written.
fn is_minified(lines: &[&str]) -> bool {
    let code = lines.iter().filter(|line| !is_only_a_comment(line)).map(|line| line.len());
    let (long, readable): (Vec<_>, Vec<_>) = code.partition(|length| *length >= LONG_LINE);
    !long.is_empty() && readable.iter().sum::<usize>() * 100 <= long.iter().sum()
}

fn is_only_a_comment(line: &str) -> bool {
    let line = line.trim();
    let has_code_after_it = line.split_once("*/").is_some_and(|(_, rest)| !rest.is_empty());
    line.starts_with("//") || (line.starts_with("/*") || line.starts_with('*')) && !has_code_after_it
}
