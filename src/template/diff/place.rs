//! Holding the place that a reviewer names against the diff.

use minijinja::Error;
use serde::Serialize;

use crate::template::fault::fault;
use crate::template::guards::get_path;
use crate::template::types::Type;
use crate::template::{Value, value};

#[derive(Serialize)]
struct Place {
    file: String,
    line: usize,
    /// The reviewer named this very file and line. Otherwise it is the nearest that the diff has.
    exact: bool,
}

pub fn place_type() -> Type {
    Type::record([("file", Type::text()), ("line", Type::WHOLE), ("exact", Type::Bool)])
}

fn is_path_part(c: char) -> bool {
    c.is_alphanumeric() || "_-.".contains(c)
}

/// Where `path` stands in the words as a whole name, and what follows it.
fn mention<'a>(words: &'a str, path: &str) -> Option<(usize, &'a str)> {
    words.match_indices(path).map(|(at, _)| (at, &words[at + path.len()..])).find(|(at, after)| {
        !words[..*at].ends_with(is_path_part)
            && !after.trim_start_matches('.').starts_with(|c| is_path_part(c) || c == '/')
    })
}

/// The file that is named first, by its whole path or else by a name that only it has.
fn named<'a>(words: &'a str, paths: &'a [String]) -> Option<(&'a str, &'a str)> {
    let whole = paths.iter().filter_map(|path| Some((mention(words, path)?, path.as_str())));
    let first = whole.min_by_key(|((at, _), _)| *at).map(|((_, after), path)| (path, after));
    first.or_else(|| {
        let by_name = |path: &'a String| {
            let (at, after) = mention(words, path.rsplit('/').next()?)?;
            let cited = words[..words.len() - after.len()]
                .split_at(words[..at].trim_end_matches(|c| is_path_part(c) || c == '/').len())
                .1;
            path.ends_with(&format!("/{cited}")).then_some((path.as_str(), after))
        };
        let mut found = paths.iter().filter_map(by_name);
        found.next().filter(|(first, _)| found.all(|(other, _)| other == *first))
    })
}

/// As in `:12`, `#L12` and `, line 12`; but not the 8 of `utf8`.
fn line_number(words: &str) -> Option<usize> {
    let mut words = words.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.find_map(|word| word.strip_prefix('L').unwrap_or(word).parse().ok())
}

/// `files` are records of `diff_files`. The place is always one at which a comment can be anchored.
pub fn place(words: &str, files: Vec<Value>) -> Result<Value, Error> {
    let words = words.replace('\\', "/");
    let paths = files.iter().map(|file| Ok(value::text(&get_path(file, "path")?)));
    let paths = paths.collect::<Result<Vec<_>, Error>>()?;
    let first = paths.first().ok_or_else(|| fault("`diff_place` needs at least one file".into()))?;
    let named = named(&words, &paths);
    let (path, wanted) = named.map_or((first.as_str(), None), |(path, after)| (path, line_number(after)));
    let mut lines = Vec::new();
    for (file, _) in files.iter().zip(&paths).filter(|(_, own)| *own == path) {
        for hunk in get_path(file, "hunks")?.try_iter()? {
            let number = |field| get_path(&hunk, field).ok().as_ref().and_then(value::count);
            let start = number("start").unwrap_or(1);
            let end = number("end").unwrap_or(0);
            let line = wanted.or(number("added.0")).unwrap_or(start);
            if start <= end {
                lines.push(line.clamp(start, end));
            }
        }
    }
    let line = lines.into_iter().min_by_key(|line| wanted.map_or(0, |wanted| wanted.abs_diff(*line)));
    Ok(value::from(Place {
        file: path.into(),
        line: line.unwrap_or(1).max(1),
        exact: line.is_some() && line == wanted,
    }))
}
