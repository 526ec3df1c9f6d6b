//! One file of a diff.

use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet};

use super::content::Content;
use super::hunk::{Hunk, text};
use super::notices::Notice;
use super::sections::{Section, damaged};

pub const STATUSES: [&str; 5] = ["added", "deleted", "modified", "renamed", "copied"];

pub struct ChangedFile {
    pub path: String,
    /// The earlier path of a file that was renamed or copied.
    pub old_path: Option<String>,
    pub status: &'static str,
    /// What it has become, if that is not a plain file as before.
    pub mode: Option<&'static str>,
    pub content: Content,
    pub hunks: Vec<Hunk>,
    pub blobs: Option<Blobs>,
}

/// How git's ids of a file's old and new content start.
pub struct Blobs {
    pub old: String,
    pub new: String,
}

impl Blobs {
    /// From a line such as `index 1a2b..3c4d 100644`.
    fn in_header_of(section: &str) -> Option<Self> {
        let mut header = section.lines().take_while(|line| !line.starts_with("@@"));
        let ids = header.find_map(|line| line.strip_prefix("index "))?.split(' ').next()?;
        let (old, new) = ids.split_once("..")?;
        Some(Self { old: old.into(), new: new.into() })
    }

    pub fn lead_to(&self, next: &Self) -> bool {
        self.new.starts_with(&next.old) || next.old.starts_with(&self.new)
    }
}

/// As bytes, since a quoted name need not be UTF-8.
fn parse(section: &str) -> Result<FilePatch<'_, [u8]>, String> {
    let options =
        if section.starts_with("diff --git ") { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
    let parsed = PatchSet::parse_bytes(section.as_bytes(), options).next().ok_or("it names no file")?;
    parsed.map_err(|error| error.to_string())
}

/// The path that two names share after their prefixes, whatever those are.
fn without_prefix(old: &str, new: &str) -> String {
    let same = old.chars().rev().zip(new.chars().rev()).take_while(|(old, new)| old == new);
    let shared = &new[new.len() - same.map(|(c, _)| c.len_utf8()).sum::<usize>()..];
    match shared.split_once(['/', ':']) {
        _ if old == new => new,
        Some((_, path)) => path,
        None => new.strip_prefix("b/").filter(|_| old.starts_with("a/")).unwrap_or(new),
    }
    .into()
}

/// The library needs a slash after each prefix to tell apart the names in git's first line.
fn with_usual_prefixes(section: &str) -> Option<String> {
    let (names, rest) = section.strip_prefix("diff --git ")?.split_once('\n')?;
    let mut halves = names.match_indices(' ').map(|(at, _)| (&names[..at], &names[at + 1..]));
    let (prefix, path) = halves.find_map(|(old, new)| {
        let (old, new) = old.split_once(':').zip(new.split_once(':'))?;
        (old.1 == new.1 && old.0 != new.0 && !old.0.contains('/')).then_some(old)
    })?;
    let quote = if prefix.starts_with('"') { "\"" } else { "" };
    Some(format!("diff --git {quote}a/{path} {quote}b/{path}\n{rest}"))
}

/// A new or deleted file has only one name below, but both in git's first line.
fn only_path(section: &str, name: &str) -> String {
    let first_line = section.split_inclusive('\n').next().filter(|line| line.starts_with("diff --git "));
    match first_line.and_then(|line| parse(line).ok()).as_ref().map(FilePatch::operation) {
        Some(FileOperation::Modify { original, modified }) => {
            without_prefix(&text(original), &text(modified))
        }
        _ => name.strip_prefix("a/").or(name.strip_prefix("b/")).unwrap_or(name).into(),
    }
}

/// For what `git diff --text` makes of an image. A stray control character does not hide source code.
fn looks_binary(section: &str) -> bool {
    let controls = section.bytes().filter(|byte| *byte < b' ' && !b"\t\n\r\x0c\x1b".contains(byte)).count();
    controls >= 8 && controls * 50 > section.chars().count()
}

impl From<&Notice> for ChangedFile {
    fn from(notice: &Notice) -> Self {
        Self::mentioned(notice.path.clone(), notice.content)
    }
}

impl ChangedFile {
    fn mentioned(path: String, content: Content) -> Self {
        Self { path, old_path: None, status: "modified", mode: None, content, hunks: Vec::new(), blobs: None }
    }

    pub fn read(Section { line, text: section, .. }: &Section) -> Result<Self, String> {
        if let Some(names) =
            section.strip_prefix("Binary files ").and_then(|rest| rest.trim_end().strip_suffix(" differ"))
        {
            // Both names end alike, so an "and" inside them stands on both sides of the one between them.
            let joints: Vec<_> = names.match_indices(" and ").map(|(at, _)| at).collect();
            let middle = joints.get(joints.len() / 2);
            let (old, new) =
                middle.map_or((names, names), |at| (&names[..*at], &names[at + " and ".len()..]));
            return Ok(Self::mentioned(without_prefix(old, new), Content::Binary));
        }
        let mended = with_usual_prefixes(section);
        let section = mended.as_ref().unwrap_or(section);
        let patch = parse(section).map_err(|why| damaged(*line, why))?;
        let (status, path, old_path) = match patch.operation() {
            FileOperation::Create(name) => ("added", only_path(section, &text(name)), None),
            FileOperation::Delete(name) => ("deleted", only_path(section, &text(name)), None),
            FileOperation::Modify { original, modified } => {
                ("modified", without_prefix(&text(original), &text(modified)), None)
            }
            FileOperation::Rename { from, to } => ("renamed", text(to), Some(text(from))),
            FileOperation::Copy { from, to } => ("copied", text(to), Some(text(from))),
        };
        let mode = patch.new_mode().and_then(|mode| match mode {
            FileMode::Regular => patch.old_mode().map(|_| "no longer executable"),
            FileMode::Executable => Some("executable"),
            FileMode::Symlink => Some("a symbolic link"),
            FileMode::Gitlink => Some("a submodule"),
        });
        let readable = patch.patch().as_text().filter(|_| !looks_binary(section));
        let mut hunks: Vec<_> = readable.iter().flat_map(|patch| patch.hunks()).map(Hunk::from).collect();
        let content = if readable.is_some() { Content::of(&hunks) } else { Content::Binary };
        if !content.is_shown() {
            hunks.clear();
        }
        Ok(Self { path, old_path, status, mode, content, hunks, blobs: Blobs::in_header_of(section) })
    }
}
