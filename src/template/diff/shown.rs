//! The lines of one file, read back from the records that `diff_files` gave.

use std::ops::RangeInclusive;

use minijinja::Error;

use crate::template::fault::fault;
use crate::template::guards::get_path;
use crate::template::{Value, value};

/// How many unchanged lines a forge's own diff has around a change.
const FORGE_CONTEXT: usize = 3;

pub struct Row {
    pub sign: char,
    /// Its number in the new file, or if it is removed in the old one.
    pub number: usize,
    /// The number in the new file at which it stands or stood.
    pub position: usize,
    pub text: String,
}

#[derive(Default)]
pub struct ShownFile {
    pub is_deleted: bool,
    pub hunks: Vec<Vec<Row>>,
    /// With more than one, its numbers need not be those of the final file.
    pub patches: usize,
}

/// The paths of such records, of which there must be one.
pub fn paths_of(files: &[Value], filter: &str) -> Result<Vec<String>, Error> {
    if files.is_empty() {
        return Err(fault(format!("`{filter}` needs at least one file")));
    }
    files.iter().map(|file| Ok(value::text(&get_path(file, "path")?))).collect()
}

impl ShownFile {
    /// It has no lines if the records lack this path.
    pub fn of(path: &str, files: &[Value]) -> Result<Self, Error> {
        let mut shown = Self::default();
        for file in files {
            if get_path(file, "path")?.as_str() == Some(path) {
                shown.add_part(file)?;
            }
        }
        Ok(shown)
    }

    fn add_part(&mut self, part: &Value) -> Result<(), Error> {
        self.is_deleted = get_path(part, "status")?.as_str() == Some("deleted");
        self.patches += usize::from(value::count(&get_path(part, "part")?) == Some(1));
        let text = value::text(&get_path(part, "text")?);
        let bodies = text.split("\n@@").skip(1);
        for (hunk, body) in get_path(part, "hunks")?.try_iter()?.zip(bodies) {
            let mut new = value::count(&get_path(&hunk, "start")?).unwrap_or(1);
            let mut old = value::count(&get_path(&hunk, "old_start")?).unwrap_or(1);
            let mut rows = Vec::new();
            for (sign, text) in body.lines().skip(1).filter_map(without_its_number) {
                let number = if sign == '-' { old } else { new };
                rows.push(Row { sign, number, position: new, text: text.into() });
                old += usize::from(sign != '+');
                new += usize::from(sign != '-');
            }
            self.hunks.push(rows);
        }
        Ok(())
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.hunks.iter().flatten()
    }

    /// The line of the new file that the diff has nearest to `wanted`, or else its first new line.
    pub fn nearest(&self, wanted: Option<usize>) -> Option<usize> {
        let kept = || self.rows().filter(|row| row.sign != '-');
        let row = match wanted {
            Some(wanted) => kept().min_by_key(|row| row.number.abs_diff(wanted)),
            None => kept().find(|row| row.sign == '+').or_else(|| kept().next()),
        };
        row.map(|row| row.number)
    }

    /// Whether a forge's diff has these lines of the new file in one hunk. This diff may have more context.
    pub fn can_anchor(&self, lines: &RangeInclusive<usize>) -> bool {
        self.hunks.iter().any(|rows| {
            let is_near_a_change = |at: usize| {
                let around = &rows[at.saturating_sub(FORGE_CONTEXT)..rows.len().min(at + FORGE_CONTEXT + 1)];
                around.iter().any(|row| row.sign != ' ')
            };
            let anchorable = rows
                .iter()
                .enumerate()
                .filter(|(at, row)| row.sign != '-' && lines.contains(&row.number) && is_near_a_change(*at));
            anchorable.count() == lines.clone().count()
        })
    }
}

/// The sign and the text of a line such as `  12 +total = 1`.
pub fn without_its_number(line: &str) -> Option<(char, &str)> {
    let rest = match line.strip_prefix("     ") {
        Some(rest) => rest,
        None => {
            let (number, rest) = line.trim_start().split_once(' ')?;
            number.parse::<usize>().ok()?;
            rest
        }
    };
    let sign = rest.chars().next().filter(|sign| "+- ".contains(*sign))?;
    Some((sign, &rest[1..]))
}
