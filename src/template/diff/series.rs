//! A series of patches as the one change that they add up to, so that every line has its number in the final file.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;

use super::content::Content;
use super::file::ChangedFile;
use super::hunk::Hunk;
use super::sections::Section;

/// Each patch passes over all that is known of its file, so the work grows with their number.
const MOST_PATCHES_OF_A_FILE: usize = 200;

/// Groups the sections that are about one file, under any of its names. `names` has those of each section.
pub fn families(names: &[Vec<String>]) -> Vec<Vec<usize>> {
    let mut related = UnionFind::new(names.len());
    let mut first_with = HashMap::new();
    for (section, own_names) in names.iter().enumerate() {
        for name in own_names {
            related.union(*first_with.entry(name).or_insert(section), section);
        }
    }
    let mut families = IndexMap::<_, Vec<_>>::new();
    for (section, family) in related.into_labeling().into_iter().enumerate() {
        families.entry(family).or_default().push(section);
    }
    families.into_values().filter(|family| family.len() > 1).collect()
}

/// What a family adds up to. None if that is in doubt, since a wrong sum could hide code.
pub fn net_change(family: &[&Section], is_oldest_first: bool) -> Option<Vec<ChangedFile>> {
    let patches: Vec<_> = family.chunk_by(|one, next| one.patch == next.patch).collect();
    if !(2..=MOST_PATCHES_OF_A_FILE).contains(&patches.len()) {
        return None;
    }
    let as_written = add_up(patches.iter().copied().flatten().copied());
    if is_oldest_first {
        return as_written;
    }
    // `git log` starts with the newest commit, unless it is told otherwise.
    as_written.xor(add_up(patches.iter().rev().copied().flatten().copied()))
}

fn add_up<'s>(sections: impl Iterator<Item = &'s Section>) -> Option<Vec<ChangedFile>> {
    let mut histories = IndexMap::<String, FileHistory>::new();
    let mut renamed_away = HashSet::new();
    for section in sections {
        let file = ChangedFile::read(section).ok()?;
        let source = file.old_path.as_ref().unwrap_or(&file.path);
        let earlier = histories.shift_remove(source);
        let is_gone = earlier.is_none() && renamed_away.contains(source) && file.status != "added";
        // Within one patch a name may go to another file, and a copy would need its source's history too.
        let is_tangled = earlier.as_ref().is_some_and(|earlier| {
            file.status == "copied" || (file.status == "renamed" && earlier.patch == section.patch)
        });
        if is_gone || is_tangled {
            return None;
        }
        if file.status == "renamed" {
            renamed_away.insert(source.clone());
        }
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
    /// Where the file's text came from. None if the series added it.
    first_path: Option<String>,
    is_a_copy: bool,
    rows: Vec<Row>,
}

impl FileHistory {
    fn beginning_with(mut file: ChangedFile, patch: usize) -> Option<Self> {
        let rows = apply(Vec::new(), std::mem::take(&mut file.hunks))?;
        let first_path = (file.status != "added").then(|| file.old_path.clone().unwrap_or(file.path.clone()));
        Some(Self { is_a_copy: file.status == "copied", latest: file, patch, first_path, rows })
    }

    fn followed_by(self, mut file: ChangedFile, patch: usize) -> Option<Self> {
        let has_other_blobs = match (&self.latest.blobs, &file.blobs) {
            (Some(ours), Some(next)) => !ours.lead_to(next),
            _ => false,
        };
        let is_out_of_order = (self.latest.status == "deleted") != (file.status == "added");
        // What one patch does not show, the sum could not show either.
        let is_unseen = !self.latest.content.is_shown() || !file.content.is_shown();
        if has_other_blobs || is_out_of_order || is_unseen {
            return None;
        }
        let rows = apply(self.rows, std::mem::take(&mut file.hunks))?;
        file.mode = file.mode.or(self.latest.mode);
        file.blobs = file.blobs.or(self.latest.blobs);
        Some(Self { latest: file, patch, rows, ..self })
    }

    /// None for a file that came and went, or is as it was.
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
        let is_as_it_was = file.status == "modified"
            && file.mode.is_none()
            && file.content.is_shown()
            && file.hunks.is_empty();
        (!is_as_it_was).then_some(file)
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
    for hunk in &mut hunks {
        hunk.lines = hunk
            .lines
            .chunk_by(|one, next| (one.0 == ' ') == (next.0 == ' '))
            .flat_map(less_what_came_back)
            .collect();
    }
    hunks.retain(|hunk| hunk.lines.iter().any(|(sign, _)| *sign != ' '));
    hunks
}

/// A line that one patch removed and another restored has not changed, if it is at either end of its run.
fn less_what_came_back(run: &[(char, String)]) -> Vec<(char, String)> {
    let without = |sign| run.iter().filter(|line| line.0 != sign).map(|line| &line.1).collect::<Vec<_>>();
    let old = without('+');
    let new = without('-');
    let at_the_start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let ends = old[at_the_start..].iter().rev().zip(new[at_the_start..].iter().rev());
    let at_the_end = ends.take_while(|(old, new)| old == new).count();
    let parts = [
        (' ', &old[..at_the_start]),
        ('-', &old[at_the_start..old.len() - at_the_end]),
        ('+', &new[at_the_start..new.len() - at_the_end]),
        (' ', &old[old.len() - at_the_end..]),
    ];
    parts
        .into_iter()
        .flat_map(|(sign, lines)| lines.iter().map(move |line| (sign, (*line).clone())))
        .collect()
}
