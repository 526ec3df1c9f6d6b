//! Printing how an attempt ended.

use super::{Exit, FAILED, INTERRUPTED, console};
use crate::display::progress::{Verbosity, error, note, warn};
use crate::display::report;
use crate::launch::{Attempted, Delivery, NextStep};
use crate::platform::paths::shown;
use crate::record::RunRecord;
use crate::record::entry::State;
use crate::record::spending::Total;
use crate::repository::Applied;
use crate::text::{duration, plural, some_of};

pub fn print(mut attempted: Attempted, verbosity: Verbosity) -> Exit {
    let Some(Delivery { result, text, file, updated, applied }) = attempted.delivery.take() else {
        return print_question(&attempted).map(|_| explain(&attempted));
    };
    let record = &attempted.record;
    let is_talkative = verbosity > Verbosity::Quiet;
    let mut printed = match file {
        None => console::print(&text)?,
        Some((path, Ok(()))) => {
            if is_talkative {
                note(&format!("wrote {}", shown(&path)));
            }
            0
        }
        Some((path, Err(reason))) => {
            error(&format!("cannot write {}: {reason}; the result is on stdout instead", shown(&path)));
            console::print(&text).map(|_| FAILED)?
        }
    };
    match updated {
        Some((path, Ok(()))) if is_talkative => note(&format!("rewrote {}", shown(&path))),
        Some((path, Err(reason))) => {
            error(&format!("{} is not rewritten: {reason}; the new plan is on stdout", shown(&path)));
            printed = FAILED;
        }
        _ => {}
    }
    match applied {
        Some(Ok(Applied { paths, changed_since })) => {
            if is_talkative {
                note(&format!("applied the patch to {}", some_of(paths.iter().map(|path| path.display()))));
            }
            if !changed_since.is_empty() {
                warn(&format!(
                    "run the tests again, since it was tested before these files changed: {}",
                    some_of(changed_since)
                ));
            }
        }
        Some(Err(reason)) if result.exit == 0 => {
            error(&format!("the patch is not applied: {reason}"));
            printed = FAILED;
        }
        Some(Err(_)) => {
            warn(&format!("the patch is not applied, since the run ends with exit code {}", result.exit))
        }
        None => {}
    }
    if !record.stale_calls.is_empty() {
        let answers = plural(record.stale_calls.len(), "stale answer");
        warn(&format!(
            "the result rests on {answers}, made before these files changed: {}",
            some_of(&record.stale_files)
        ));
    }
    if verbosity == Verbosity::Verbose {
        note(&format!("Total: {}", duration(result.timings.total_ms)));
    }
    if is_talkative {
        note_reuse(record);
        if let Some(folder) = &attempted.folder {
            note(&format!("report: {}", shown(&folder.join(report::FILE_NAME))));
        }
        let agents = plural(result.cost.agent_calls, "agent call");
        let judge = plural(result.cost.judge_calls, "judge call");
        let summary = result
            .summary
            .unwrap_or(format!("{}: {}, {agents}, {judge}", record.header.workflow, result.outcome));
        if let Some(cost) = known_cost(record) {
            note(&format!("cost: {cost}"));
        }
        note(&format!("{}{summary}", if result.scripted { "scripted: " } else { "" }));
    }
    Ok(if printed == 0 { result.exit } else { FAILED })
}

fn known_cost(record: &RunRecord) -> Option<String> {
    Some(record.dollars()).filter(|dollars| dollars.known > 0.0).map(Total::as_dollars)
}

fn note_reuse(record: &RunRecord) {
    if record.header.options.rerun.is_some() {
        let paid = record.calls.iter().filter(|call| call.is_paid()).count();
        note(&format!("reused {}, paid for {paid}", plural(record.reused_calls(), "call")));
    }
}

fn print_question(Attempted { record, json, .. }: &Attempted) -> Exit {
    let Some(question) = record.question() else { return Ok(0) };
    if *json {
        return console::print(&format!(
            "{:#}\n",
            serde_json::json!({"state": "waiting", "question": question})
        ));
    }
    let options = question.options.into_iter().map(|(name, description)| vec![name, description]);
    note(&format!(
        "the question:\n{}\n\n{}",
        question.text.trim_end(),
        console::table(options, "  ").trim_end()
    ));
    Ok(0)
}

/// Says why there is no result, and how to go on.
fn explain(attempted: &Attempted) -> u8 {
    let Attempted { record, next_step, .. } = attempted;
    let unrecorded = attempted.unrecorded();
    if !unrecorded.is_empty() {
        warn(&unrecorded);
    }
    let kept = if unrecorded.is_empty() { "the answers so far" } else { "the other answers" };
    note_reuse(record);
    if let Some(cost) = known_cost(record) {
        note(&format!("so far it has cost {cost}"));
    }
    error(record.reason.as_deref().unwrap_or_default());
    match next_step {
        Some(NextStep::Resume(command)) => note(&format!("{kept} are kept; to go on:\n    {command}")),
        Some(NextStep::Rerun(command)) => note(&format!(
            "mend the workflow or its settings; this then reuses the answers so far:\n    {command}"
        )),
        None if record.header.options.scripted => {}
        None => note("with --no-rounds nothing was kept, so the run cannot be resumed"),
    }
    if record.state == Some(State::Interrupted) { INTERRUPTED } else { FAILED }
}
