//! Printing results and errors.

use std::io::{ErrorKind, Write};

use super::{Exit, FAILED};
use crate::diagnostic::refusal::{Refusal, Workaround};
use crate::display::progress::error;
use crate::text::{printable, shell_word};

/// Prints on stdout. A reader that has gone away, as `head` does, is no error.
pub fn print(text: &str) -> Exit {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(printable(text).as_bytes()).and_then(|()| stdout.flush()) {
        Err(reason) if reason.kind() != ErrorKind::BrokenPipe => {
            error(&format!("cannot write to stdout: {reason}"));
            Ok(FAILED)
        }
        _ => Ok(0),
    }
}

/// Prints what has our own colours in it, and is otherwise printable already.
pub fn print_styled(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}

pub fn refuse(refusal: &Refusal) {
    match refusal {
        Refusal::Lacking { workaround: Some(Workaround { flags, spares_the_judge_key }), .. } => {
            let intro = if *spares_the_judge_key {
                "With an agent as the judge, this needs no key:"
            } else {
                "This works with what you have:"
            };
            error(&format!("{}\n  {intro}\n    {}", refusal.render(false), this_command_with(flags)));
        }
        Refusal::Message(_) | Refusal::Interrupted | Refusal::Lacking { .. } => error(&refusal.render(false)),
        Refusal::Problems(_) => {
            let _ = write!(std::io::stderr(), "{}", refusal.render(console::colors_enabled_stderr()));
        }
    }
}

fn this_command_with(flags: &str) -> String {
    let mut words: Vec<_> =
        std::env::args_os().skip(1).map(|word| shell_word(&word.to_string_lossy())).collect();
    let end_of_options = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.insert(end_of_options, flags.into());
    format!("jev-planner {}", words.join(" "))
}

/// Rows with their columns lined up.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>, indent: &str) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell: &String| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..columns).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: String = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.chars().count())))
            .collect();
        format!("{indent}{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
