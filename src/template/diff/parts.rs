//! A changed file as a reviewer reads it: with line numbers, and in parts if it is long.

use serde::Serialize;

use super::file::ChangedFile;
use super::hunk::Hunk;
use crate::text::{head, one_line};

/// For "(part 10 of 12)", a hunk's header and a line's number.
const OVERHEAD: usize = 450;

#[derive(Serialize)]
pub struct FilePart<'a> {
    path: &'a str,
    old_path: Option<&'a str>,
    status: &'a str,
    content: &'a str,
    binary: bool,
    hunks: Vec<HunkLines>,
    text: String,
    part: usize,
    parts: usize,
}

/// What a part has of a hunk. `start` and `end` are lines of the new file; `end` is below `start` if it has none.
#[derive(Serialize)]
struct HunkLines {
    start: usize,
    end: usize,
    old_start: usize,
    added: Vec<usize>,
}

#[derive(Default)]
struct PartBody {
    hunks: Vec<HunkLines>,
    text: String,
}

struct Cutter {
    /// A deleted file has no new lines, so its old numbers cannot be taken for those.
    is_deleted: bool,
    room: usize,
    full: Vec<PartBody>,
    body: PartBody,
}

pub fn of(file: &ChangedFile, size: usize) -> Vec<FilePart<'_>> {
    let heading = heading(file, size / 8);
    let room = size.saturating_sub(heading.len() + OVERHEAD);
    let is_deleted = file.status == "deleted";
    let mut cutter = Cutter { is_deleted, room, full: Vec::new(), body: PartBody::default() };
    for hunk in &file.hunks {
        cutter.hunk(hunk);
    }
    cutter.full.push(cutter.body);
    let parts = cutter.full.len();
    let part = |(PartBody { hunks, text }, part): (PartBody, usize)| FilePart {
        path: &file.path,
        old_path: file.old_path.as_deref(),
        status: file.status,
        content: file.content.name(),
        binary: !file.content.is_shown(),
        hunks,
        text: match parts {
            1 => format!("{heading})\n{text}"),
            _ => format!("{heading}, part {part} of {parts})\n{text}"),
        },
        part,
        parts,
    };
    cutter.full.into_iter().zip(1..).map(part).collect()
}

/// It lacks its closing bracket.
fn heading(file: &ChangedFile, longest_name: usize) -> String {
    let name = |path: &str| {
        let path = visible(path);
        let start = path.ceil_char_boundary(path.len().saturating_sub(longest_name));
        format!("{}{}", if start > 0 { "…" } else { "" }, &path[start..])
    };
    let from = file.old_path.as_ref().map(|old| format!(" from {}", name(old))).unwrap_or_default();
    let remarks = file
        .mode
        .into_iter()
        .chain((!file.content.is_shown()).then_some(file.content.name()))
        .map(|remark| format!(", {remark}"));
    format!("=== {} ({}{from}{}", name(&file.path), file.status, remarks.collect::<String>())
}

/// A lone carriage return could make code look like another line, or hide it.
pub fn visible(text: &str) -> String {
    let picture =
        |c: char| if c < ' ' && c != '\t' { char::from_u32(0x2400 + c as u32).unwrap_or(c) } else { c };
    text.chars().map(picture).collect()
}

impl Cutter {
    fn hunk(&mut self, hunk: &Hunk) {
        let mut old = hunk.old_start;
        let mut new = hunk.new_start;
        let mut is_open = false;
        for (sign, line) in &hunk.lines {
            let number = match sign {
                '-' if self.is_deleted => old.to_string(),
                '-' => String::new(),
                _ => new.to_string(),
            };
            let line = visible(line);
            let mut rest = line.as_str();
            loop {
                let piece = rest.split_at(rest.floor_char_boundary(self.room));
                if self.body.text.len() + piece.0.len() > self.room && !self.body.text.is_empty() {
                    self.full.push(std::mem::take(&mut self.body));
                    is_open = false;
                }
                if !std::mem::replace(&mut is_open, true) {
                    self.body.text +=
                        &format!("{}\n", format!("@@ {}", head(&one_line(&hunk.heading, 80), 80)).trim_end());
                    self.body.hunks.push(HunkLines {
                        start: new,
                        end: new.saturating_sub(1),
                        old_start: old,
                        added: Vec::new(),
                    });
                }
                self.body.text += &format!("{number:>4} {sign}{}\n", piece.0);
                if let Some(lines) = self.body.hunks.last_mut().filter(|_| *sign != '-') {
                    lines.end = new;
                    if *sign == '+' {
                        lines.added.push(new);
                    }
                }
                rest = piece.1;
                if rest.is_empty() {
                    break;
                }
            }
            old += usize::from(*sign != '+');
            new += usize::from(*sign != '-');
        }
    }
}
