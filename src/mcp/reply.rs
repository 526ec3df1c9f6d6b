//! What a coding agent is told of a run.

use std::path::Path;

use crate::diagnostic::refusal::Refusal;
use crate::display::report;
use crate::launch::{Attempted, Delivery};
use crate::platform::Environment;
use crate::platform::paths::shown;
use crate::record::result::RunResult;
use crate::record::{RunRecord, journal, location};
use crate::repository::rescue;
use crate::text::{head, is_git_patch, one_line, plural};

/// What `wait` is to say in place of what the journal tells.
pub type LastWords = Result<String, String>;

/// In bytes. Past about 45,000 characters, a host cuts out the middle.
const LONGEST_OUTPUT: usize = 38_000;
const MOST_WARNINGS: usize = 10;

/// A run that ended with no result is an error.
pub fn about(folder: &Path) -> Result<String, Refusal> {
    let is_live = journal::is_live(folder);
    let record = RunRecord::read(folder)?;
    let name = location::name(folder);
    match record.result() {
        // It has yet to write its output.
        Some(_) if is_live => Ok(format!("The run {name} is about to finish. Call `wait` again.")),
        Some(result) => Ok(finished(&result, &record, folder)),
        None if is_live => {
            let answered = plural(record.calls.iter().filter(|call| call.has_answer()).count(), "answer");
            let open = record.calls.iter().filter(|call| call.ended.is_none());
            let working: Vec<_> = open.map(|call| format!("{} in `{}`", call.who, call.stage())).collect();
            Ok(format!(
                "The run {name} goes on, with {answered} so far. At work: {}. Call `wait` again.\n{}",
                working.join(", "),
                warnings(&record)
            ))
        }
        None => {
            let question = record
                .question()
                .map(|question| format!("\n\nIts question:\n{}", head(&question.text, LONGEST_OUTPUT)));
            let reason = record.reason.as_deref().unwrap_or("it was killed");
            Err(format!(
                "The run {name} has no result: {reason}. {}\n{}{}",
                how_to_go_on(folder),
                warnings(&record),
                question.unwrap_or_default()
            )
            .into())
        }
    }
}

pub fn after_cancel(folder: &Path) -> Result<String, Refusal> {
    let name = location::name(folder);
    match RunRecord::read(folder)?.conclusion {
        Some(_) => Ok(format!("The run {name} had finished already; `wait` gives its result.")),
        None if journal::is_live(folder) => {
            Err(format!("The run {name} goes on. One from the command line has to be stopped there.").into())
        }
        None => Ok(format!("The run {name} has stopped. {}", how_to_go_on(folder))),
    }
}

/// A line for each. The last ones are kept, since an output that could not be written comes last.
fn warnings(record: &RunRecord) -> String {
    let all = record.warnings();
    let left_out = all.len().saturating_sub(MOST_WARNINGS);
    let mut lines: String =
        all.iter().skip(left_out).map(|text| format!("Warning: {}\n", one_line(text, 500))).collect();
    if left_out > 0 {
        lines += &format!("The report has {} more.\n", plural(left_out, "warning"));
    }
    lines
}

fn how_to_go_on(folder: &Path) -> String {
    let rescued = rescue::find(folder, &Environment::of_this_process());
    let rescued = rescued.map(|path| format!(" What it could not record is in {}.", shown(&path)));
    format!(
        "The answers that it recorded are kept.{} The user can go on with `jev-planner resume {}`.",
        rescued.unwrap_or_default(),
        shown(folder)
    )
}

/// All that there is to say of an attempt whose journal could not be written.
pub fn beyond_the_journal(attempted: &Attempted, folder: &Path) -> Option<LastWords> {
    let trouble = attempted.journal_trouble.as_ref()?;
    let name = location::name(folder);
    Some(match &attempted.delivery {
        Some(Delivery { result, .. }) => Ok(format!(
            "The run {name} finished as `{}`, with exit code {}, but {trouble}. Save this result.\n{}\n{}",
            result.outcome,
            result.exit,
            warnings(&attempted.record),
            result.output
        )),
        None => Err(format!(
            "The run {name} has no result: {trouble}. {}\n\n{}",
            how_to_go_on(folder),
            attempted.unrecorded()
        )),
    })
}

fn finished(result: &RunResult, record: &RunRecord, folder: &Path) -> String {
    let name = location::name(folder);
    let report = shown(&folder.join(report::FILE_NAME));
    let mut text = format!(
        "The run {name} finished as `{}`, with exit code {}. Report: {report}\n",
        result.outcome, result.exit
    );
    if result.scripted {
        text += "It was scripted, so this is no real result.\n";
    }
    if is_git_patch(&result.output) {
        text += &format!(
            "{}. `jev-planner resume {name} --apply` applies a patch that passed.\n",
            one_line(result.summary.as_deref().unwrap_or("Its output is a patch"), 500)
        );
    }
    if let Some(file) = &record.output_file {
        text += &format!("Output file: {}\n", file.path);
    }
    text += &warnings(record);
    let start = &result.output[..result.output.floor_char_boundary(LONGEST_OUTPUT)];
    if start.len() < result.output.len() {
        text += &format!(
            "This is only the start. The report has the whole, and `jev-planner show {name}` prints it.\n"
        );
    }
    format!("{text}\n{start}")
}
