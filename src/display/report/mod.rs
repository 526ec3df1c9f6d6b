//! `report.html`: one file that fetches nothing, for any workflow.

mod changes;
pub(super) mod markdown;
mod tables;

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::graph::{self, Walked};
use crate::engine::CallKind;
use crate::record::entry::{Received, Sent, Spent, State};
use crate::record::note::{Note, StoredReading};
use crate::record::{CallEnd, CallRecord, RunRecord, folder};
use crate::template::value;
use crate::text::{duration, head, one_line, plural, some_of};

pub const FILE_NAME: &str = "report.html";
/// Of one prompt or answer, and of all of them; the journal has the rest.
const LONGEST_TEXT: usize = 200_000;
const ALL_TEXTS: usize = 10_000_000;
const MOST_CALLS: usize = 2000;

pub fn write(run_folder: &Path, record: &RunRecord) -> Result<(), String> {
    let mut env = minijinja::Environment::new();
    env.add_filter("markdown", |text: &str| minijinja::Value::from_safe_string(markdown::html(text)));
    let html = env.render_named_str(FILE_NAME, include_str!("report.html"), value::from(page(record)));
    let html = html.map_err(|error| format!("cannot write {FILE_NAME}: {error}"))?;
    folder::save(run_folder, FILE_NAME, &html).map_err(|error| error.to_string())
}

pub(super) fn clip(text: &str, limit: usize) -> String {
    let kept = head(text, limit);
    if kept.len() == text.len() {
        text.into()
    } else {
        format!("{kept}\n\n[… {} more bytes are not shown here]", text.len() - kept.len())
    }
}

fn page(record: &RunRecord) -> Json {
    let (header, ending, usages) = (&record.header, record.conclusion.as_ref(), record.usages());
    let hosted_judge =
        if record.calls.iter().any(|call| call.kind() == CallKind::Judge) { "Jev" } else { "nobody" };
    let warnings =
        record.notes().filter_map(|note| if let Note::Warning { text } = note { Some(text) } else { None });
    let (state, reason) = match (ending, record.state) {
        (Some(_), _) => (State::Finished, None),
        (_, Some(state)) => (state, record.reason.as_deref()),
        _ => (State::Interrupted, Some("the run was killed, or is still going")),
    };
    let stale = (!record.stale_calls.is_empty())
        .then(|| json!({"answers": plural(record.stale_calls.len(), "answer"), "files": some_of(&record.stale_files)}));
    json!({
        "style": include_str!("report.css"),
        "title": one_line(&header.task, 120),
        "task": clip(&header.task, LONGEST_TEXT),
        "workflow": header.workflow,
        "started": header.started.replace('T', " ").replace('Z', " UTC"),
        "scripted": header.options.scripted,
        "state": state.name(),
        "reason": reason,
        "stale": stale,
        "outcome": ending.map(|ending| format!("{}, exit {}", ending.outcome, ending.exit)),
        "summary": ending.and_then(|ending| ending.summary.as_ref()),
        "output": ending.map(|ending| clip(&ending.output, 10 * LONGEST_TEXT)),
        "missing": record.missing.iter().map(|(path, near)| json!({"path": path, "near": near})).collect::<Json>(),
        "warnings": warnings.take(100).collect::<Vec<_>>(),
        "facts": [
            ["Time", duration(record.now)],
            ["Agent calls", record.paid_agent_calls],
            ["Judged by", header.roster.judge.as_ref().map_or(hosted_judge, |judge| &judge.label)],
            ["Reused calls", record.reused_calls()],
            ["Tokens in", total(&usages, |usage| usage.input_tokens.map(|n| n as f64), |sum| sum.to_string())],
            ["Tokens out", total(&usages, |usage| usage.output_tokens.map(|n| n as f64), |sum| sum.to_string())],
            ["Cost", total(&usages, |usage| usage.usd, dollars)],
        ],
        "graphs": graphs(record),
        "calls": calls(record),
        "verdicts": verdicts(record),
        "changes": changes::between_rounds(record),
        "structured": structured(record),
        "results": ending.map(|ending| tables::joined(&ending.results)).unwrap_or_default(),
    })
}

fn dollars(usd: f64) -> String {
    format!("${usd:.4}")
}

/// Unknown is never zero: a sum over some of the calls says so.
fn total(usages: &[Spent], part: impl Fn(&Spent) -> Option<f64>, show: impl Fn(f64) -> String) -> String {
    let known: Vec<_> = usages.iter().filter_map(part).collect();
    match (known.len(), usages.len()) {
        (_, 0) => "none".into(),
        (0, _) => "unknown".into(),
        (some, all) if some < all => {
            format!("{} in {some} of {}", show(known.iter().sum()), plural(all, "call"))
        }
        _ => show(known.iter().sum()),
    }
}

fn graphs(record: &RunRecord) -> Vec<Json> {
    let mut walked = IndexMap::<&str, Walked>::new();
    for note in record.notes() {
        match note {
            Note::Stage { name, workflow, .. } => {
                *walked.entry(workflow).or_default().visits.entry(name.clone()).or_default() += 1
            }
            Note::Edge { workflow, index } => {
                walked.entry(workflow).or_default().edges.insert(*index);
            }
            _ => {}
        }
    }
    let drawn = walked.iter().filter_map(|(file, walked)| {
        let graph = record.graphs.iter().find(|graph| graph.file == *file)?;
        Some(json!({"name": graph.name, "svg": graph::svg(graph, Some(walked))}))
    });
    drawn.collect()
}

fn calls(record: &RunRecord) -> Vec<Json> {
    let is_shown = |call: &&CallRecord| !matches!(call.kind(), CallKind::Timer | CallKind::Read);
    let shown: Vec<_> = record.calls.iter().filter(is_shown).take(MOST_CALLS).collect();
    let end = |call: &CallRecord| call.ended.unwrap_or(call.started.at);
    // By stage visit: how many calls it made, and when the last of them ended.
    let mut visits = HashMap::<&str, (usize, u64)>::new();
    for call in &shown {
        let (count, last) = visits.entry(&call.started.visit).or_default();
        (*count, *last) = (*count + 1, end(call).max(*last));
    }
    let limit = LONGEST_TEXT.min(ALL_TEXTS / (2 * shown.len().max(1)));
    let share = |ms: u64| format!("{:.2}", ms as f64 * 100.0 / record.now.max(1) as f64);
    let row = |call: &&CallRecord| {
        let ((count, last), took) = (visits[&*call.started.visit], call.duration());
        let usage =
            call.outcome.as_ref().and_then(Received::usage).filter(|_| call.is_paid()).unwrap_or_default();
        let messages =
            if let Some(Received::Answer { messages, .. }) = &call.outcome { &messages[..] } else { &[] };
        let messages: Vec<&str> = messages.iter().map(|message| &**message).collect();
        json!({
            "id": call.id(), "stage": call.stage(), "who": call.who,
            "kind": call.kind().name(), "how": call.end().name(), "stale": record.stale_calls.contains(call.id()),
            "left": share(call.started.at), "width": share(took), "took": duration(took),
            "awaited": count > 1 && took > 0 && end(call) == last && call.end() == CallEnd::Answered,
            "continues": matches!(call.started.sent, Sent::Ask { continues: Some(_), .. }),
            "tokens_in": usage.input_tokens, "tokens_out": usage.output_tokens, "cost": usage.usd.map(dollars),
            "sent": clip(&sent_text(&call.started.sent), limit),
            "received": call.outcome.as_ref().map(|outcome| clip(&received_text(outcome), limit)),
            "messages": clip(&messages.join("\n\n⁂\n\n"), limit),
            "is_markdown": matches!(call.outcome, Some(Received::Answer { .. })),
        })
    };
    shown.iter().map(row).collect()
}

fn sent_text(sent: &Sent) -> String {
    match sent {
        Sent::Ask { prompt: text, .. } | Sent::Human { text, .. } => text.to_string(),
        Sent::Judge { ballot, .. } => {
            format!("{:#}", serde_json::from_str::<Json>(ballot).unwrap_or_default())
        }
        Sent::Exec { program, args, stdin } => {
            let words: Vec<&str> = std::iter::once(&**program).chain(args.iter().map(|arg| &**arg)).collect();
            format!("{}\n\n{}", json!(words), &**stdin)
        }
        Sent::Read { .. } | Sent::Timer { .. } => String::new(),
    }
}

fn received_text(outcome: &Received) -> String {
    match outcome {
        Received::Answer { text, .. } | Received::File(text) => text.to_string(),
        Received::Exit { code, stdout, stderr, .. } => {
            format!("exit code {code}\n\n{}\n{}", &**stdout, &**stderr)
        }
        other => other.reason().map_or_else(|| format!("{:#}", json!(other)), str::to_owned),
    }
}

/// Each verdict, with the gates that were decided before the next one.
fn verdicts(record: &RunRecord) -> Vec<Json> {
    let mut found = Vec::<Judged>::new();
    for note in record.notes() {
        match (note, found.last_mut()) {
            (Note::Verdict { visit: stage, answers }, _) => {
                found.push(Judged { stage, answers, readings: Vec::new(), gates: Vec::new() })
            }
            (Note::Gate(gate), Some(judged)) if gate.because.as_deref() != Some("") => {
                judged.readings.extend(&gate.readings);
                judged.gates.push(json!({"reason": gate.reason(), "to": gate.to}));
            }
            (Note::Sifted { readings }, Some(judged)) => judged.readings.extend(readings),
            _ => {}
        }
    }
    let verdict = |Judged { stage, answers, readings, gates }: &Judged| {
        let questions =
            answers.as_object().into_iter().flatten().map(|(id, asked)| question(id, asked, readings));
        json!({"stage": stage, "questions": questions.collect::<Json>(), "gates": gates})
    };
    found.iter().take(MOST_CALLS).map(verdict).collect()
}

struct Judged<'a> {
    stage: &'a str,
    answers: &'a Json,
    readings: Vec<&'a StoredReading>,
    gates: Vec<Json>,
}

fn question(id: &str, asked: &Json, readings: &[&StoredReading]) -> Json {
    let (question, answer) = (&asked["question"], &asked["answer"]);
    let top = question["criteria"].as_array().map_or(1.0, |levels| levels.len() as f64 - 1.0);
    let percent = |number: &Json| {
        number.as_f64().map(|number| format!("{:.1}", (number / top * 100.0).clamp(0.0, 100.0)))
    };
    let bar = |label: String, number: &Json, chosen: bool| {
        let read_it = |reading: &&&StoredReading| {
            reading.value == *number
                && (reading.name == id
                    || id.rsplit_once('_').is_some_and(|(name, _)| name == reading.name)
                    || reading.name.contains(&format!(".{id}.")))
        };
        let marks = readings
            .iter()
            .filter(read_it)
            .filter_map(|reading| Some(json!({"at": percent(&reading.bar)?, "bar": reading.bar})));
        let (marks, percent) = (marks.collect::<Json>(), percent(number));
        json!({"label": label, "value": number, "percent": percent, "chosen": chosen, "marks": marks})
    };
    let bars: Vec<_> = match answer["probabilities"].as_object() {
        Some(options) => options
            .iter()
            .map(|(option, probability)| bar(option.clone(), probability, answer["choice"] == *option))
            .collect(),
        None if answer["noul"].is_number() => vec![bar("yes".into(), &answer["noul"], true)],
        None => vec![bar(format!("0 to {top}"), &answer["score"], true)],
    };
    json!({"id": id, "text": clip(question["instructions"].as_str().unwrap_or_default(), 4000), "bars": bars})
}

fn structured(record: &RunRecord) -> Vec<Json> {
    let answers = record.notes().filter_map(|note| {
        let Note::Structured { call, fields } = note else { return None };
        let call = record.latest(call)?;
        Some(json!({"stage": call.stage(), "who": call.who, "html": tables::html(fields)}))
    });
    answers.take(MOST_CALLS).collect()
}
