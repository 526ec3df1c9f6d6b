//! Unified diffs, as git and `diff -u` write them.

mod content;
mod file;
mod notices;
mod parts;
mod place;
mod sections;

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;
use minijinja::Error;

use super::environment::fault;
use super::types::{Type, Words};
use super::{Value, value};
use content::Content;
use file::ChangedFile;
pub use place::{place, place_type};

/// What rehearsal and scenarios review when they are given no task.
pub const SAMPLE: &str = "diff --git a/src/limits.py b/src/limits.py\n--- a/src/limits.py\n+++ b/src/limits.py\n\
    @@ -1,2 +1,2 @@\n import time\n-LIMIT = 1\n+LIMIT = 2";

/// A part must have room for a path, a hunk's header and some code.
const SMALLEST_PART: usize = 1000;

/// `git diff --color` starts lines with an escape, which no line of a plain diff can.
fn without_colour(text: &str) -> Cow<'_, str> {
    let is_coloured = text.starts_with('\u{1b}') || text.contains("\n\u{1b}[");
    if !is_coloured {
        return text.into();
    }
    let mut pieces = text.split("\u{1b}[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m') {
            Some(rest) => plain += rest,
            None => plain.extend(["\u{1b}[", piece]),
        }
    }
    plain.into()
}

fn read(text: &str) -> Result<Vec<ChangedFile>, String> {
    changed_files(sections::split(&without_colour(text))?)
}

fn changed_files(found: sections::Sections) -> Result<Vec<ChangedFile>, String> {
    let mut files = found.files.iter().map(ChangedFile::read).collect::<Result<Vec<_>, _>>()?;
    // With `--submodule=diff`, a submodule's files follow its notice.
    let folders: HashSet<_> =
        files.iter().flat_map(|file| Path::new(&file.path).ancestors().skip(1)).collect();
    let mut mentioned = IndexMap::new();
    for notice in found.notices {
        if notice.content != Content::Submodule || !folders.contains(Path::new(&notice.path)) {
            mentioned.entry(notice.path.clone()).or_insert(notice);
        }
    }
    files.extend(mentioned.into_values().map(ChangedFile::from));
    Ok(files)
}

/// Why this text cannot be reviewed as a diff.
pub fn check(text: &str) -> Result<(), String> {
    match read(text)?.is_empty() {
        true => Err("this holds none; pipe one in, as in `git diff main | jev-planner …`".into()),
        false => Ok(()),
    }
}

/// With `part_size`, a file whose text is longer comes as several records.
pub fn files(text: &str, part_size: Option<usize>) -> Result<Vec<Value>, Error> {
    let size = part_size.unwrap_or(usize::MAX);
    if size < SMALLEST_PART {
        return Err(fault(format!("a part needs at least {SMALLEST_PART} bytes, not {size}")));
    }
    let files = read(text).map_err(fault)?;
    Ok(files.iter().flat_map(|file| parts::of(file, size)).map(value::from).collect())
}

/// Every path that a text's diff mentions, old names too. A fenced diff counts only if `may_be_fenced`.
pub fn paths(text: &str, may_be_fenced: bool) -> Vec<String> {
    let text = without_colour(text);
    let sections = if may_be_fenced { sections::split(&text) } else { sections::split_bare(&text) };
    // A commit's message can damage a diff, and that must not hide its paths.
    let from_headers = |_| sections::git_headers(&text).iter().flat_map(ChangedFile::read).collect();
    let files = sections.and_then(changed_files).unwrap_or_else(from_headers).into_iter();
    files.flat_map(|file| file.old_path.into_iter().chain([file.path])).collect()
}

/// What stands around the diff, such as a commit's message.
pub fn prose(text: &str) -> Result<String, Error> {
    Ok(sections::split(&without_colour(text)).map_err(fault)?.prose.trim().into())
}

/// The words before the diff, or else the files that it changes. None if it is no diff.
pub fn title(text: &str) -> Option<String> {
    let text = Some(text)
        .filter(|text| text.contains("diff --git ") || text.contains("@@ -"))
        .map(without_colour)?;
    let found = sections::split(&text).ok()?;
    let first = found.files.first()?;
    let is_from_git = ["commit ", "From ", "diff ", "Index: "].iter().any(|start| text.starts_with(start));
    if first.line > 1 && !is_from_git {
        return text.lines().next().map(Into::into);
    }
    let path = ChangedFile::read(first).ok()?.path;
    Some(match found.files.len() - 1 {
        0 => format!("A change to {path}"),
        others => format!("A change to {path} and {}", crate::text::plural(others, "other file")),
    })
}

pub fn file_type() -> Type {
    let status = Words { listed: file::STATUSES.map(String::from).into(), ..Words::none() }.declared();
    let content = Words { listed: Content::ALL.map(|content| content.name().into()).into(), ..Words::none() };
    let hunk = [
        ("start", Type::WHOLE),
        ("end", Type::WHOLE),
        ("old_start", Type::WHOLE),
        ("added", Type::WHOLE.list()),
    ];
    Type::record([
        ("path", Type::text()),
        ("old_path", Type::text().optional()),
        ("status", Type::Text(status)),
        ("content", Type::Text(content.declared())),
        ("binary", Type::Bool),
        ("hunks", Type::record(hunk).list()),
        ("text", Type::text()),
        ("part", Type::WHOLE),
        ("parts", Type::WHOLE),
    ])
}
