//! Unified diffs, as git and `diff -u` write them.

mod cited;
mod content;
mod file;
mod hunk;
mod locate;
mod notices;
mod parts;
mod place;
mod sections;
mod series;
mod shown;

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use minijinja::Error;

use super::fault::fault;
use super::types::{Type, Words};
use super::{Value, value};
use content::Content;
use file::ChangedFile;
pub use locate::{locate, location_type};
pub use place::{place, place_type};
use sections::Sections;

/// What rehearsal and scenarios review when they are given no task.
pub const SAMPLE: &str = "diff --git a/src/limits.py b/src/limits.py\n--- a/src/limits.py\n+++ b/src/limits.py\n\
    @@ -1,2 +1,2 @@\n import time\n-LIMIT = 1\n+LIMIT = 2";

/// Stands for a diff of no file. An empty text may be a failed command's, so that is refused.
pub const NO_CHANGE: &str = "No file differs from the base.";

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

/// Hands on one file at a time, since a whole diff takes several times its size once it is read.
fn read(found: &Sections, mut take: impl FnMut(ChangedFile)) -> Result<(), String> {
    let mut folders = HashSet::new();
    for section in &found.files {
        let file = ChangedFile::read(section)?;
        folders.extend(Path::new(&file.path).ancestors().skip(1).map(Path::to_owned));
        take(file);
    }
    let mut mentioned = HashSet::new();
    for notice in &found.notices {
        // With `--submodule=diff`, a submodule's files follow its notice.
        let is_shown = notice.content == Content::Submodule && folders.contains(Path::new(&notice.path));
        if !is_shown && mentioned.insert(&notice.path) {
            take(notice.into());
        }
    }
    Ok(())
}

/// Why this text cannot be reviewed as a diff.
pub fn check(text: &str) -> Result<(), String> {
    let mut has_a_file = false;
    read(&sections::split(&without_colour(text))?, |_| has_a_file = true)?;
    if !has_a_file && !text.starts_with(NO_CHANGE) {
        return Err("this holds none; pipe one in, as in `git diff main | jev-planner …`".into());
    }
    Ok(())
}

/// With `part_size`, a file whose text is longer comes as several records.
pub fn files(text: &str, part_size: Option<usize>) -> Result<Vec<Value>, Error> {
    let size = part_size.unwrap_or(usize::MAX);
    if size < SMALLEST_PART {
        return Err(fault(format!("a part needs at least {SMALLEST_PART} bytes, not {size}")));
    }
    let found = sections::split(&without_colour(text)).map_err(fault)?;
    let records_of =
        |file: ChangedFile| parts::of(&file, size).into_iter().map(value::from).collect::<Vec<_>>();
    let mut records = Vec::new();
    let mut names = Vec::new();
    read(&found, |file| {
        names.push(file.old_path.iter().chain([&file.path]).cloned().collect());
        records.push(records_of(file));
    })
    .map_err(fault)?;

    // The files that are only mentioned come after those that have a section.
    names.truncate(found.files.len());
    let mut added_up = records.clone();
    let is_oldest_first = found.is_oldest_first();
    for family in series::families(&names) {
        let sections: Vec<_> = family.iter().map(|index| &found.files[*index]).collect();
        let Some(net_change) = series::net_change(&sections, is_oldest_first) else { continue };
        for index in &family {
            added_up[*index].clear();
        }
        added_up[family[0]] = net_change.into_iter().flat_map(records_of).collect();
    }
    // A diff always has a file, even if its patches cancel out.
    let cancels_out = added_up.iter().all(Vec::is_empty);
    Ok(if cancels_out { records } else { added_up }.concat())
}

/// Every path that a text's diff mentions, old names too. A fenced diff counts only if `may_be_fenced`.
pub fn paths(text: &str, may_be_fenced: bool) -> Vec<String> {
    let text = without_colour(text);
    let sections = if may_be_fenced { sections::split(&text) } else { sections::split_bare(&text) };
    let mut paths = Vec::new();
    let mut add = |file: ChangedFile| paths.extend(file.old_path.into_iter().chain([file.path]));
    if sections.and_then(|found| read(&found, &mut add)).is_err() {
        // A commit's message can damage a diff, and that must not hide its paths.
        for file in sections::git_headers(&text).iter().flat_map(ChangedFile::read) {
            add(file);
        }
    }
    paths
}

/// Whether a text has a diff that is not only quoted.
pub fn is_in(text: &str) -> bool {
    text.starts_with(NO_CHANGE) || !paths(text, false).is_empty()
}

/// Whether a copy can start on this text. A blank one changes nothing.
pub fn is_a_patch(text: &str) -> bool {
    text.trim().is_empty() || crate::text::is_git_patch(text) || !paths(text, false).is_empty()
}

/// A git patch that leaves these files as they were.
pub fn without(patch: &str, left_out: Vec<String>) -> Result<String, Error> {
    if !patch.trim().is_empty() && !crate::text::is_git_patch(patch) {
        return Err(fault("`diff_without` needs a patch as git writes it, with nothing before it".into()));
    }
    let left_out: HashSet<_> = left_out.into_iter().collect();
    let sections = crate::text::git_patch_sections(patch.as_bytes()).map(String::from_utf8_lossy);
    Ok(sections.filter(|section| !paths(section, false).iter().any(|path| left_out.contains(path))).collect())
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
