//! `report.html`: one file that fetches nothing, for any workflow.

mod calls;
mod changes;
mod ending;
mod marking;
mod overview;
mod patches;
mod path;
mod tables;
mod verdicts;

use std::path::Path;

use serde_json::{Value as Json, json};

use super::page::{self, clip};
use crate::engine::{CallKind, Note};
use crate::record::RunRecord;
use crate::record::spending::Charge;
use crate::template::value;
use crate::text::{duration, is_git_patch, plural, some_of};

pub use crate::record::folder::REPORT_NAME as FILE_NAME;
/// The most characters shown of one prompt or answer. The journal has the rest.
const LONGEST_TEXT: usize = 200_000;
const MOST_CALLS: usize = 2000;

pub fn write(run_folder: &Path, record: &RunRecord) -> Result<(), String> {
    // A large diff's title takes memory, which the rows can then have.
    let facts = value::from(facts(record, run_folder));
    let values = minijinja::context! { calls => calls::rows(record), ..facts };
    page::write(run_folder, FILE_NAME, include_str!("report.html"), values)
}

fn facts(record: &RunRecord, run_folder: &Path) -> Json {
    let header = &record.header;
    let ending = record.conclusion.as_ref();
    let has_a_judge = !header.roster.judges.is_jev_alone()
        || record.calls.iter().any(|call| call.kind() == CallKind::Judge);
    let stale = (!record.stale_calls.is_empty())
        .then(|| json!({"answers": plural(record.stale_calls.len(), "answer"), "files": some_of(&record.stale_files)}));
    json!({
        "title": header.title(120),
        "task": clip(&header.task, LONGEST_TEXT),
        "workflow": header.workflow,
        "started": header.started.replace('T', " ").replace('Z', " UTC"),
        "scripted": header.options.scripted,
        "ending": ending::of(record, run_folder),
        "stale": stale,
        "params": overview::params(record),
        "history": overview::history(record),
        "reasons": overview::reasons(record),
        "missing": record.missing.iter().map(|(path, near)| json!({"path": path, "near": near})).collect::<Json>(),
        "warnings": record.warnings().into_iter().take(100).collect::<Vec<_>>(),
        "facts": [
            ["Time", duration(record.now)],
            ["Agent calls", overview::agent_calls(record)],
            ["Judged by", if has_a_judge { header.judge_name() } else { "nobody".into() }],
            ["Tokens in", record.total(Charge::tokens_in).as_tokens()],
            ["Tokens out", record.total(Charge::tokens_out).as_tokens()],
            ["Cost", record.dollars().as_dollars()],
        ],
        "graphs": path::graphs(record),
        "verdicts": verdicts::of(record),
        "patches": patches::of(record),
        "output_is_a_patch": ending.is_some_and(|ending| is_git_patch(&ending.output)),
        "changes": changes::of(record),
        "structured": structured(record),
        "results": ending.map(|ending| tables::joined(&ending.results, &header.roster)).unwrap_or_default(),
    })
}

fn structured(record: &RunRecord) -> Vec<Json> {
    let answers = record.notes().filter_map(|note| {
        let Note::Structured { call, fields } = note else { return None };
        let call = record.latest(call).filter(|call| !call.is_verdict)?;
        Some(json!({"label": calls::label(call), "who": call.who, "html": tables::html(fields, &record.header.roster)}))
    });
    answers.take(MOST_CALLS).collect()
}
