//! How a run ended, where its output is, and how to go on if it has none.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::{LONGEST_TEXT, clip};
use crate::engine::{Conclusion, Note};
use crate::record::entry::State;
use crate::record::{RunRecord, location};
use crate::runtime::budget::Budget;
use crate::text::{plural, shell_word};
use crate::workflow::ActionKind;

/// As a command names it. The report may be shared, so it holds no path of this machine.
fn run_name(folder: &Path) -> String {
    if location::home(folder).is_some() { shell_word(&location::name(folder)) } else { "THIS_FOLDER".into() }
}

pub fn of(record: &RunRecord, folder: &Path) -> Json {
    match &record.conclusion {
        Some(conclusion) => finished(conclusion, record, folder),
        None => unfinished(record, folder),
    }
}

fn finished(
    Conclusion { outcome, output, exit, summary, .. }: &Conclusion,
    record: &RunRecord,
    folder: &Path,
) -> Json {
    let holds_it = |note: &Note| match note {
        Note::Saved { path, text } if !output.trim().is_empty() && text.ends_with(output.trim_end()) => {
            Some(path.clone())
        }
        _ => None,
    };
    let written_to =
        record.output_file.as_ref().map(|file| &file.path).filter(|path| Path::new(path).is_relative());
    json!({
        "badge": if *exit == 0 { "finished" } else { "flagged" },
        "state": format!("finished: {outcome}, exit {exit}"),
        "summary": summary,
        "output": clip(output, 10 * LONGEST_TEXT),
        "saved_as": record.story.iter().rev().find_map(holds_it),
        "written_to": written_to,
        "command": format!("jev-planner show {}", run_name(folder)),
    })
}

fn unfinished(record: &RunRecord, folder: &Path) -> Json {
    let state = record.state.unwrap_or(State::Interrupted);
    let needs_mending = state == State::Failed && matches!(record.failure(), Some((_, None)));
    let mut command =
        format!("jev-planner {} {}", if needs_mending { "rerun" } else { "resume" }, run_name(folder));
    if let Some(question) = record.question() {
        command += &format!(" --answer {}=OPTION", question.stage);
    }
    let budget =
        Budget { max_calls: record.header.options.max_calls, max_usd: record.header.options.max_usd };
    if let Some(calls) = budget.raised_for(record) {
        command += &format!(" --max-calls {calls}");
    }
    if let Some(usd) = budget.dollars_raised_for(record) {
        command += &format!(" --max-usd {usd}");
    }
    if record.graphs.iter().flat_map(|graph| &graph.stages).any(|stage| stage.kind == ActionKind::Exec) {
        command += " --allow-exec";
    }
    let kept = record.calls.iter().filter(|call| call.has_answer() && call.kind().costs_money());
    json!({
        "badge": state.name(),
        "state": state.name(),
        "reason": record.reason.as_deref().unwrap_or("the run was killed, or is still going"),
        "question": record.question(),
        "kept": plural(kept.count(), "answer"),
        "needs_mending": needs_mending,
        "command": Some(command).filter(|_| !record.header.options.scripted),
    })
}
