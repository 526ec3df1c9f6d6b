//! `diff_locate`: where a finding really lies, by its place and its quote, and the code around it.

use minijinja::Error;
use minijinja::value::Kwargs;
use serde::Serialize;

use super::cited::Cited;
use super::parts::visible;
use super::shown::{Row, ShownFile, paths_of, without_its_number};
use crate::template::types::{Type, Words};
use crate::template::{Value, value};
use crate::text::head;

/// On each side of a finding.
const LINES_AROUND: usize = 20;
/// In characters. With them, the code around a finding stays within some 10 kB.
const LONGEST_LINE: usize = 160;
const LONGEST_SOURCE: usize = 8000;
/// A longer quote is not looked for.
const MOST_QUOTED_LINES: usize = 100;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Side {
    #[default]
    New,
    Old,
}

#[derive(Default, Serialize)]
struct Location {
    file: String,
    /// The first path in the place, which may be short for `file`.
    as_written: String,
    line: usize,
    end_line: usize,
    side: Side,
    /// Where removed lines stood in the new file, for a reader that has no old side. Otherwise `line`.
    new_line: usize,
    /// The quote or the place gave these lines. Otherwise they are the nearest that are known.
    exact: bool,
    /// A forge takes a comment on them.
    in_diff: bool,
    /// The quote was found there.
    quoted: bool,
    /// The lines themselves.
    source: String,
    /// They and those around them, with their numbers.
    around: String,
}

pub fn location_type() -> Type {
    let sides = Words { listed: ["new", "old"].map(String::from).into(), ..Words::none() };
    Type::record([
        ("file", Type::text()),
        ("as_written", Type::text()),
        ("line", Type::WHOLE),
        ("end_line", Type::WHOLE),
        ("side", Type::Text(sides.declared())),
        ("new_line", Type::WHOLE),
        ("exact", Type::Bool),
        ("in_diff", Type::Bool),
        ("quoted", Type::Bool),
        ("source", Type::text()),
        ("around", Type::text()),
    ])
}

/// `files` are records of `diff_files`, and `texts` the repository's files by their paths.
pub fn locate(words: &str, files: Vec<Value>, named: Kwargs) -> Result<Value, Error> {
    let quote = named.get::<Option<&str>>("quote")?.unwrap_or_default();
    let texts = named.get::<Option<Value>>("texts")?;
    let paths = paths_of(&files, "diff_locate")?;
    let known: Vec<_> = paths.iter().map(String::as_str).collect();
    let text_of = |path: &str| texts.as_ref()?.get_item(&path.into()).ok()?.to_str();

    // The words `self.handle` and `read/write` look like paths too.
    let may_be_a_file = |cited: &Cited| {
        let has_both_marks = cited.path.contains('/') && cited.path.contains('.');
        cited.is_known || has_both_marks || texts.is_none() || text_of(&cited.path).is_some()
    };
    let written = Cited::first_path(words);
    let as_written = written.as_ref().map(|cited| cited.path.clone()).unwrap_or_default();
    let cited = Cited::anywhere(words, &known).filter(may_be_a_file).or_else(|| Cited::among(words, &known));
    let cited = match (cited, written) {
        // `README.md` is short for `docs/README.md` only if there is no such file itself.
        (Some(cited), Some(written))
            if cited.path.ends_with(&format!("/{}", written.path)) && text_of(&written.path).is_some() =>
        {
            Some(written)
        }
        (cited, _) => cited,
    };
    let (file, wanted) = match cited {
        Some(cited) => (cited.path, cited.line),
        None => (file_that_has(quote, &known, &files)?.into(), None),
    };
    let shown = ShownFile::of(&file, &files)?;
    let text = text_of(&file).filter(|text| !shown.is_deleted && agrees_with(&shown, text));
    let lines = KnownLines::of(&shown, text.as_deref());
    Ok(value::from(Location { as_written, ..lines.location(file, wanted, quote) }))
}

/// For a place that names no file: the first that has the quote, or else the first of all.
fn file_that_has<'p>(quote: &str, paths: &[&'p str], files: &[Value]) -> Result<&'p str, Error> {
    if !quote.trim().is_empty() {
        for (path, part) in paths.iter().zip(files) {
            let shown = ShownFile::of(path, std::slice::from_ref(part))?;
            if KnownLines::of(&shown, None).find(quote, None).is_some() {
                return Ok(path);
            }
        }
    }
    Ok(paths[0])
}

/// A diff may be reviewed in a checkout that does not have it, and old code would make a true finding look false.
fn agrees_with(shown: &ShownFile, text: &str) -> bool {
    let lines: Vec<_> = text.lines().collect();
    let is_in_the_text = |row: &Row| {
        let line = row.number.checked_sub(1).and_then(|index| lines.get(index));
        line.is_some_and(|line| visible(line).trim() == row.text.trim_start_matches('\u{feff}').trim())
    };
    shown.rows().filter(|row| row.sign != '-').all(is_in_the_text)
}

#[derive(Clone, Copy)]
struct Line<'a> {
    side: Side,
    number: usize,
    /// The number by which a reviewer would name it.
    cited_as: usize,
    text: &'a str,
}

/// What is known of a file on each side, in order.
struct KnownLines<'a> {
    shown: &'a ShownFile,
    new: Vec<Line<'a>>,
    removed: Vec<Line<'a>>,
}

impl<'a> KnownLines<'a> {
    fn of(shown: &'a ShownFile, text: Option<&'a str>) -> Self {
        let new_line = |number, text| Line { side: Side::New, number, cited_as: number, text };
        let new = match text {
            Some(text) => (1..).zip(text.lines()).map(|(number, text)| new_line(number, text)).collect(),
            None => shown
                .rows()
                .filter(|row| row.sign != '-')
                .map(|row| new_line(row.number, &row.text))
                .collect(),
        };
        let removed_line = |row: &'a Row| Line {
            side: Side::Old,
            number: row.number,
            cited_as: if shown.is_deleted { row.number } else { row.position },
            text: &row.text,
        };
        Self { shown, new, removed: shown.rows().filter(|row| row.sign == '-').map(removed_line).collect() }
    }

    fn location(&self, file: String, wanted: Option<usize>, quote: &str) -> Location {
        let quoted = self.find(quote, wanted);
        let Some(lines) = quoted.or_else(|| self.at(wanted)) else {
            let line = wanted.unwrap_or(1).max(1);
            let side = if self.shown.is_deleted { Side::Old } else { Side::New };
            return Location { file, line, end_line: line, side, new_line: line, ..Location::default() };
        };
        let source = lines.iter().map(|line| line.text).collect::<Vec<_>>().join("\n");
        let first = lines[0];
        let numbers = first.number..=first.number + lines.len() - 1;
        Location {
            file,
            as_written: String::new(),
            line: first.number,
            end_line: *numbers.end(),
            side: first.side,
            new_line: first.cited_as.min(self.new.last().map_or(usize::MAX, |last| last.number)).max(1),
            exact: quoted.is_some() || Some(first.number) == wanted,
            in_diff: self.shown.patches == 1 && (first.side == Side::Old || self.shown.can_anchor(&numbers)),
            quoted: quoted.is_some(),
            source: head(&source, LONGEST_SOURCE).into(),
            around: self.around(first.cited_as, lines.len().min(LINES_AROUND)),
        }
    }

    /// The line with this number, or else the nearest that the diff has.
    fn at(&self, wanted: Option<usize>) -> Option<&[Line<'a>]> {
        let numbered = |number: Option<usize>| self.new.iter().find(|line| Some(line.number) == number);
        let nearest_removed =
            || self.removed.iter().min_by_key(|line| line.cited_as.abs_diff(wanted.unwrap_or(0)));
        let line = numbered(wanted).or_else(|| numbered(self.shown.nearest(wanted))).or_else(nearest_removed);
        line.map(std::slice::from_ref)
    }

    /// The lines that hold the quote.
    fn find(&self, quote: &str, wanted: Option<usize>) -> Option<&[Line<'a>]> {
        let near = wanted.or(self.shown.nearest(None)).unwrap_or(0);
        let lines: Vec<_> = quote.trim().lines().map(str::trim).collect();
        // A reviewer may copy the numbers or the signs too.
        let unmarked: Vec<_> = lines.iter().map(|line| without_marks(line)).collect();
        let is_removed = lines.iter().all(|line| line.starts_with('-'));
        let both_sides = [&self.new[..], &self.removed];
        best_match(&both_sides, &lines, near)
            .or_else(|| best_match(&both_sides[usize::from(is_removed)..], &unmarked, near))
    }

    fn around(&self, first: usize, count: usize) -> String {
        let numbers = first.saturating_sub(LINES_AROUND)..first + count + LINES_AROUND;
        let lines = if self.shown.is_deleted { &self.removed } else { &self.new };
        let mut around = String::new();
        for line in lines.iter().filter(|line| numbers.contains(&line.number)) {
            let start = head(line.text, LONGEST_LINE);
            let cut = if start.len() < line.text.len() { "…" } else { "" };
            around += &format!("{:>4}  {}{cut}\n", line.number, visible(start));
        }
        around
    }
}

/// The nearest to `near`. Of two as near, it is the one whose whole lines are quoted.
fn best_match<'l, 'a>(sides: &[&'l [Line<'a>]], quoted: &[&str], near: usize) -> Option<&'l [Line<'a>]> {
    if quoted.concat().is_empty() || quoted.len() > MOST_QUOTED_LINES {
        return None;
    }
    let holds_it = |lines: &&[Line]| {
        let is_unbroken = lines[lines.len() - 1].number + 1 == lines[0].number + lines.len();
        is_unbroken && lines.iter().zip(quoted).all(|(line, part)| line.text.contains(part))
    };
    let stretches = sides.iter().flat_map(|lines| lines.windows(quoted.len()));
    stretches
        .filter(holds_it)
        .min_by_key(|lines| (lines[0].cited_as.abs_diff(near), lines[0].text.trim() != quoted[0]))
}

fn without_marks(line: &str) -> &str {
    // Of a blank line, only the number is left.
    let only_a_number = line.parse::<usize>().ok().map(|_| "");
    let unnumbered = without_its_number(line).map(|(_, text)| text).or(only_a_number);
    unnumbered.or(line.strip_prefix(['+', '-'])).unwrap_or(line).trim()
}
