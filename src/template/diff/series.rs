//! A series of patches as the one change that they add up to, so that every line has its number in the final file.

use indexmap::IndexMap;

use super::content::Content;
use super::file::ChangedFile;
use super::hunk::Hunk;
use super::sections::{Section, Sections};

/// Each patch passes over all that is known of its file, so the work grows with their number.
const MOST_PATCHES_OF_A_FILE: usize = 1000;

/// None if the patches do not follow from each other, as those of two branches may not.
pub fn net_change(found: &Sections) -> Option<Vec<ChangedFile>> {
    let patches: Vec<_> = found.files.chunk_by(|one, next| one.patch == next.patch).collect();
    let as_written = || add_up(patches.iter().copied());
    let reversed = || add_up(patches.iter().rev().copied());
    // `git log` starts with the newest commit.
    let is_a_log = found.prose.lines().any(|line| line.starts_with("commit "));
    if is_a_log { reversed().or_else(as_written) } else { as_written().or_else(reversed) }
}

fn add_up<'s>(patches: impl Iterator<Item = &'s [Section]>) -> Option<Vec<ChangedFile>> {
    let mut histories = IndexMap::<String, FileHistory>::new();
    for section in patches.flatten() {
        let file = ChangedFile::read(section).ok()?;
        let earlier = match (file.status, &file.old_path) {
            ("renamed", Some(old_path)) => {
                // Within one patch, the old name may have gone to another file.
                let is_the_same_file = histories.get(old_path).is_some_and(|old| old.patch != section.patch);
                if is_the_same_file { histories.swap_remove(old_path) } else { None }
            }
            ("copied", _) => None,
            _ => histories.swap_remove(&file.path),
        };
        let path = file.path.clone();
        let history = match earlier {
            Some(history) => history.followed_by(file, section.patch)?,
            None => FileHistory::beginning_with(file, section.patch)?,
        };
        // It has taken the place of another file that the series changed.
        if histories.insert(path, history).is_some() {
            return None;
        }
    }
    histories.sort_keys();
    Some(histories.into_values().filter_map(FileHistory::net_change).collect())
}

/// What the patches so far have shown of a file.
enum Row {
    /// So many lines that no patch has shown.
    Unseen(usize),
    /// With its sign against the first version: `+`, `-` or a space.
    Line(char, String),
}

struct FileHistory {
    /// The latest patch, without its hunks.
    latest: ChangedFile,
    patch: usize,
    patches: usize,
    /// Where the file's text came from. None if the series added it.
    first_path: Option<String>,
    is_a_copy: bool,
    rows: Vec<Row>,
}

impl FileHistory {
    fn beginning_with(mut file: ChangedFile, patch: usize) -> Option<Self> {
        let rows = apply(Vec::new(), std::mem::take(&mut file.hunks))?;
        let first_path = (file.status != "added").then(|| file.old_path.clone().unwrap_or(file.path.clone()));
        Some(Self { is_a_copy: file.status == "copied", latest: file, patch, patches: 1, first_path, rows })
    }

    fn followed_by(self, mut file: ChangedFile, patch: usize) -> Option<Self> {
        let has_other_blobs = match (&self.latest.blobs, &file.blobs) {
            (Some(ours), Some(next)) => !ours.lead_to(next),
            _ => false,
        };
        let is_out_of_order = (self.latest.status == "deleted") != (file.status == "added");
        if has_other_blobs || is_out_of_order || self.patches == MOST_PATCHES_OF_A_FILE {
            return None;
        }
        let rows = apply(self.rows, std::mem::take(&mut file.hunks))?;
        // What one patch does not show, the sum cannot show either.
        if file.content.is_shown() {
            file.content = self.latest.content;
        }
        file.mode = file.mode.or(self.latest.mode);
        file.blobs = file.blobs.or(self.latest.blobs);
        Some(Self { latest: file, patch, patches: self.patches + 1, rows, ..self })
    }

    /// None for a file that came and went.
    fn net_change(self) -> Option<ChangedFile> {
        let mut file = self.latest;
        let is_deleted = file.status == "deleted";
        file.old_path = None;
        match self.first_path {
            None if is_deleted => return None,
            None => file.status = "added",
            Some(_) if is_deleted && self.is_a_copy => return None,
            Some(first_path) if is_deleted => file.path = first_path,
            Some(first_path) if first_path == file.path => file.status = "modified",
            Some(first_path) => {
                file.status = if self.is_a_copy { "copied" } else { "renamed" };
                file.old_path = Some(first_path);
            }
        }
        if file.content.is_shown() {
            let hunks = hunks_of(self.rows);
            file.content = Content::of(&hunks);
            if file.content.is_shown() {
                file.hunks = hunks;
            }
        }
        Some(file)
    }
}

/// Moves through the rows by the lines of the file as it now is. Past the last row, all is unseen.
struct Cursor {
    behind: Vec<Row>,
    /// The next is the last.
    ahead: Vec<Row>,
    lines_behind: usize,
}

impl Cursor {
    /// Takes out the next row that the file now has, with at most so many lines.
    fn take(&mut self, most: usize) -> Row {
        while let Some(removed) = self.ahead.pop_if(|row| matches!(row, Row::Line('-', _))) {
            self.behind.push(removed);
        }
        let row = match self.ahead.pop() {
            Some(Row::Unseen(count)) if count > most => {
                self.ahead.push(Row::Unseen(count - most));
                Row::Unseen(most)
            }
            Some(row) => row,
            None => Row::Unseen(most),
        };
        self.lines_behind += if let Row::Unseen(count) = row { count } else { 1 };
        row
    }
}

/// None if a hunk does not fit what is known.
fn apply(mut rows: Vec<Row>, hunks: Vec<Hunk>) -> Option<Vec<Row>> {
    rows.reverse();
    let mut cursor = Cursor { behind: Vec::new(), ahead: rows, lines_behind: 0 };
    for hunk in hunks {
        // A hunk with no old line names the line before it.
        let has_old_lines = hunk.lines.iter().any(|(sign, _)| *sign != '+');
        let lines_before = hunk.old_start.checked_sub(usize::from(has_old_lines))?;
        while let left @ 1.. = lines_before.checked_sub(cursor.lines_behind)? {
            let row = cursor.take(left);
            cursor.behind.push(row);
        }
        for (sign, text) in hunk.lines {
            if sign == '+' {
                cursor.behind.push(Row::Line(sign, text));
                continue;
            }
            match cursor.take(1) {
                Row::Line(_, known) if known.trim_end() != text.trim_end() => return None,
                Row::Line('+', _) if sign == '-' => {}
                Row::Line('+', _) => cursor.behind.push(Row::Line('+', text)),
                _ => cursor.behind.push(Row::Line(sign, text)),
            }
        }
    }
    cursor.behind.extend(cursor.ahead.into_iter().rev());
    Some(cursor.behind)
}

fn hunks_of(rows: Vec<Row>) -> Vec<Hunk> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let mut old_lines = 0;
    let mut new_lines = 0;
    let mut is_open = false;
    for row in rows {
        match row {
            Row::Unseen(count) => {
                old_lines += count;
                new_lines += count;
                is_open = false;
            }
            Row::Line(sign, text) => {
                let line = (sign, text);
                match hunks.last_mut() {
                    Some(hunk) if is_open => hunk.lines.push(line),
                    _ => hunks.push(Hunk {
                        old_start: old_lines + 1,
                        new_start: new_lines + 1,
                        heading: String::new(),
                        lines: vec![line],
                    }),
                }
                is_open = true;
                old_lines += usize::from(sign != '+');
                new_lines += usize::from(sign != '-');
            }
        }
    }
    hunks.retain(|hunk| hunk.lines.iter().any(|(sign, _)| *sign != ' '));
    hunks
}
