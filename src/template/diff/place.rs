//! `diff_place`: the line of a diff that is nearest to the place that a reviewer names.

use minijinja::Error;
use serde::Serialize;

use super::cited::Cited;
use super::shown::{ShownFile, paths_of};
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

/// `files` are records of `diff_files`.
pub fn place(words: &str, files: Vec<Value>) -> Result<Value, Error> {
    let paths = paths_of(&files, "diff_place")?;
    let known: Vec<_> = paths.iter().map(String::as_str).collect();
    let (file, wanted) = match Cited::among(words, &known) {
        Some(cited) => (cited.path, cited.line),
        None => (paths[0].clone(), None),
    };
    let line = ShownFile::of(&file, &files)?.nearest(wanted);
    Ok(value::from(Place { file, line: line.unwrap_or(1).max(1), exact: line.is_some() && line == wanted }))
}
