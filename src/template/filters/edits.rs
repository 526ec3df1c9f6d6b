//! Amending a text by `find` and `replace`.

use std::ops::Range;

use minijinja::Error;

use crate::template::fault::fault;
use crate::template::guards::get_path;
use crate::template::{Value, value};
use crate::text::one_line;

#[derive(Default)]
struct Placed {
    /// In the text's order, each with what replaces it.
    changes: Vec<(Range<usize>, String)>,
    misfits: Vec<String>,
}

/// Every `find` is looked for in the text as it was, so that one edit cannot spoil another.
fn place(text: &str, edits: &[Value]) -> Result<Placed, Error> {
    let mut placed = Placed::default();
    for edit in edits {
        let find = value::text(&get_path(edit, "find")?);
        let replace = value::text(&get_path(edit, "replace")?);
        let misfit = match text.find(&find).zip(text.rfind(&find)) {
            _ if find.is_empty() => "is empty",
            None => "is not in the text",
            Some((first, last)) if first != last => "is in the text more than once",
            Some((start, _)) => {
                let range = start..start + find.len();
                if placed
                    .changes
                    .iter()
                    .all(|(other, _)| other.end <= range.start || range.end <= other.start)
                {
                    placed.changes.push((range, replace));
                    continue;
                }
                "overlaps another"
            }
        };
        placed.misfits.push(format!("the `find` \"{}\" {misfit}", one_line(&find, 80)));
    }
    placed.changes.sort_by_key(|(range, _)| range.start);
    Ok(placed)
}

pub fn misfits(text: &str, edits: Vec<Value>) -> Result<Vec<String>, Error> {
    Ok(place(text, &edits)?.misfits)
}

pub fn edited(text: &str, edits: Vec<Value>) -> Result<String, Error> {
    let Placed { changes, misfits } = place(text, &edits)?;
    if let Some(misfit) = misfits.first() {
        return Err(fault(format!("{misfit}; test with `misfits` first")));
    }
    let mut edited = String::new();
    let mut copied = 0;
    for (range, replace) in changes {
        edited.extend([&text[copied..range.start], &replace]);
        copied = range.end;
    }
    Ok(edited + &text[copied..])
}
