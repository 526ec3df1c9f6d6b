//! `report.html`: one file that fetches nothing, for any workflow.

mod changes;
mod markdown;
mod tables;

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::graph::{self, Walked};
use crate::engine::{Outcome, Progress, Reading, Request, Usage};
use crate::record::folder;
use crate::runtime::keeper::{Halt, Keeper};
use crate::runtime::session::{Attempt, Session};
use crate::template::{citations, value};
use crate::text::{duration, head, one_line, plural};

pub const FILE_NAME: &str = "report.html";
/// Of one prompt or answer, and of all of them; the journal has the rest.
const LONGEST_TEXT: usize = 200_000;
const ALL_TEXTS: usize = 10_000_000;
const MOST_CALLS: usize = 2000;

/// Writes the report into the run's folder, if it has one. `halt` is why the run has no result.
pub fn write(keeper: &Keeper, halt: Option<&Halt>) -> Result<(), String> {
    let Some(run_folder) = &keeper.folder else { return Ok(()) };
    let mut env = minijinja::Environment::new();
    env.add_filter("markdown", |text: &str| minijinja::Value::from_safe_string(markdown::html(text)));
    let html = env.render_named_str(FILE_NAME, include_str!("report.html"), value::from(page(keeper, halt)));
    let written = html
        .map_err(|error| error.to_string())
        .and_then(|html| folder::save(run_folder, FILE_NAME, &html).map_err(|error| error.to_string()));
    written.map_err(|reason| format!("cannot write {FILE_NAME}: {reason}"))
}

fn clip(text: &str, limit: usize) -> String {
    let kept = head(text, limit);
    if kept.len() == text.len() {
        text.into()
    } else {
        format!("{kept}\n\n[… {} more bytes are not shown here]", text.len() - kept.len())
    }
}

fn page(keeper: &Keeper, halt: Option<&Halt>) -> Json {
    let (session, header) = (&keeper.session, &keeper.job.header);
    let ending = session.ended.as_ref().and_then(|ended| ended.as_ref().ok());
    let missing = ending.iter().flat_map(|ending| citations::missing(&ending.output, &*keeper.job.paths));
    let usages = session.usages();
    let hosted_judge =
        if session.attempts.iter().any(|attempt| attempt.call.kind() == "judge") { "Jev" } else { "nobody" };
    let warnings = session.story.iter().filter_map(|(_, progress)| {
        if let Progress::Warning { text } = progress { Some(text) } else { None }
    });
    json!({
        "style": include_str!("report.css"),
        "title": one_line(&header.task, 120),
        "task": clip(&header.task, LONGEST_TEXT),
        "workflow": header.workflow,
        "started": header.started.replace('T', " ").replace('Z', " UTC"),
        "scripted": header.options.scripted,
        "state": halt.map_or("finished".into(), |halt| halt.state.name()),
        "reason": halt.map(|halt| &halt.reason),
        "outcome": ending.map(|ending| format!("{}, exit {}", ending.outcome, ending.exit)),
        "summary": ending.and_then(|ending| ending.summary.as_ref()),
        "output": ending.map(|ending| clip(&ending.output, 10 * LONGEST_TEXT)),
        "missing": missing.map(|missing| json!({"path": missing.path, "near": missing.near})).collect::<Json>(),
        "warnings": warnings.take(100).collect::<Vec<_>>(),
        "facts": [
            ["Time", duration(session.now)],
            ["Agent calls", session.paid_calls],
            ["Judged by", header.roster.judge.as_ref().map_or(hosted_judge, |judge| &judge.label)],
            ["Reused calls", session.reused_calls()],
            ["Tokens in", total(&usages, |usage| usage.input_tokens.map(|n| n as f64), |sum| sum.to_string())],
            ["Tokens out", total(&usages, |usage| usage.output_tokens.map(|n| n as f64), |sum| sum.to_string())],
            ["Cost", total(&usages, |usage| usage.usd, dollars)],
        ],
        "graphs": graphs(keeper),
        "calls": calls(session),
        "verdicts": verdicts(session),
        "changes": changes::between_rounds(session),
        "structured": structured(session),
        "results": ending.map(|ending| tables::joined(&ending.results)).unwrap_or_default(),
    })
}

fn dollars(usd: f64) -> String {
    format!("${usd:.4}")
}

/// Unknown is never zero: a sum over some of the calls says so.
fn total(usages: &[Usage], part: impl Fn(&Usage) -> Option<f64>, show: impl Fn(f64) -> String) -> String {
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

fn graphs(keeper: &Keeper) -> Vec<Json> {
    let mut walked = IndexMap::<&str, Walked>::new();
    for (_, progress) in &keeper.session.story {
        match progress {
            Progress::Stage { name, workflow, .. } => {
                *walked.entry(workflow).or_default().visits.entry(name.clone()).or_default() += 1
            }
            Progress::Edge { workflow, index } => {
                walked.entry(workflow).or_default().edges.insert(*index);
            }
            _ => {}
        }
    }
    let drawn = walked.iter().filter_map(|(file, walked)| {
        let workflow = keeper.job.setup.program.workflows.iter().find(|workflow| workflow.file() == *file)?;
        Some(json!({"name": workflow.name.text, "svg": graph::svg(workflow, Some(walked))}))
    });
    drawn.collect()
}

fn calls(session: &Session) -> Vec<Json> {
    let shown: Vec<_> = session
        .attempts
        .iter()
        .filter(|attempt| !matches!(attempt.call.request, Request::Timer { .. }))
        .take(MOST_CALLS)
        .collect();
    let visit = |attempt: &Attempt| attempt.call.id.rsplit_once('/').unwrap_or_default().0.to_owned();
    let end = |attempt: &Attempt| attempt.ended.unwrap_or(attempt.started.at);
    // By stage visit: how many calls it made, and when the last of them ended.
    let mut visits = HashMap::<_, (usize, u64)>::new();
    for attempt in &shown {
        let (count, last) = visits.entry(visit(attempt)).or_default();
        (*count, *last) = (*count + 1, end(attempt).max(*last));
    }
    let limit = LONGEST_TEXT.min(ALL_TEXTS / (2 * shown.len().max(1)));
    let share = |ms: u64| format!("{:.2}", ms as f64 * 100.0 / session.now.max(1) as f64);
    let row = |attempt: &&Attempt| {
        let (count, last) = visits[&visit(attempt)];
        let took = end(attempt).saturating_sub(attempt.started.at);
        let usage = attempt
            .outcome
            .as_ref()
            .and_then(Outcome::usage)
            .filter(|_| attempt.is_paid())
            .unwrap_or_default();
        let (sent, received) = texts(attempt);
        json!({
            "id": attempt.call.id, "stage": attempt.call.stage, "who": attempt.who,
            "kind": attempt.call.kind(), "how": attempt.how(),
            "left": share(attempt.started.at), "width": share(took), "took": duration(took),
            "awaited": count > 1 && took > 0 && end(attempt) == last && attempt.how() == "answered",
            "continues": attempt.call.prompt().is_some_and(|prompt| !prompt.history.is_empty()),
            "tokens_in": usage.input_tokens, "tokens_out": usage.output_tokens, "cost": usage.usd.map(dollars),
            "sent": clip(&sent, limit), "received": received.map(|text| clip(&text, limit)),
            "is_markdown": matches!(attempt.outcome, Some(Outcome::Answer(_))),
        })
    };
    shown.iter().map(row).collect()
}

fn texts(attempt: &Attempt) -> (String, Option<String>) {
    let sent = match &attempt.call.request {
        Request::Ask(prompt) => prompt.text.to_string(),
        Request::Judge(ballot) => {
            format!("{:#}", json!({"state": ballot.state, "questions": ballot.questions}))
        }
        Request::Exec { program, args, stdin, .. } => {
            format!("{}\n\n{stdin}", json!([std::slice::from_ref(program), &args[..]].concat()))
        }
        Request::Human { text, .. } | Request::Read { path: text } => text.clone(),
        Request::Timer { .. } => String::new(),
    };
    let received = attempt.outcome.as_ref().map(|outcome| match outcome {
        Outcome::Answer(reply) => reply.text.clone(),
        Outcome::Failed(text) | Outcome::File(text) => text.clone(),
        Outcome::Exit { code, stdout, stderr, .. } => format!("exit code {code}\n\n{stdout}\n{stderr}"),
        other => format!("{:#}", json!(other)),
    });
    (sent, received)
}

/// Each verdict, with the gates that were decided before the next one.
fn verdicts(session: &Session) -> Vec<Json> {
    let mut found = Vec::<Judged>::new();
    for (_, progress) in &session.story {
        match (progress, found.last_mut()) {
            (Progress::Verdict { stage, answers }, _) => {
                found.push(Judged { stage, answers, readings: Vec::new(), gates: Vec::new() })
            }
            (Progress::Gate { readings, to, .. }, Some(judged)) => {
                judged.readings.extend(readings);
                let readings: Vec<_> = readings.iter().map(ToString::to_string).collect();
                judged.gates.push(json!({"readings": readings, "to": to}));
            }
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
    readings: Vec<&'a Reading>,
    gates: Vec<Json>,
}

fn question(id: &str, asked: &Json, readings: &[&Reading]) -> Json {
    let (question, answer) = (&asked["question"], &asked["answer"]);
    let top = question["criteria"].as_array().map_or(1.0, |levels| levels.len() as f64 - 1.0);
    let percent = |number: &Json| {
        number.as_f64().map(|number| format!("{:.1}", (number / top * 100.0).clamp(0.0, 100.0)))
    };
    let bar = |label: String, number: &Json, chosen: bool| {
        let read_it = |reading: &&&Reading| {
            reading.value == *number && (reading.name == id || reading.name.contains(&format!(".{id}.")))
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

fn structured(session: &Session) -> Vec<Json> {
    let attempts: HashMap<_, _> =
        session.attempts.iter().map(|attempt| (&attempt.call.id, attempt)).collect();
    let answers = session.story.iter().filter_map(|(_, progress)| {
        let Progress::Structured { call, fields } = progress else { return None };
        let attempt = attempts.get(call)?;
        Some(json!({"stage": attempt.call.stage, "who": attempt.who, "html": tables::html(fields)}))
    });
    answers.take(MOST_CALLS).collect()
}
