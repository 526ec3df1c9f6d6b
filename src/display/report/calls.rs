//! Each call's bar on the timeline, and its texts.

use std::collections::{HashMap, HashSet};

use serde_json::{Value as Json, json};

use super::{LONGEST_TEXT, MOST_CALLS, clip};
use crate::engine::CallKind;
use crate::record::entry::{Received, Sent};
use crate::record::spending::{Charge, Total};
use crate::record::{CallRecord, RunRecord};
use crate::template::{Value, value};
use crate::text::duration;

/// The most characters shown of all prompts and answers together.
const ALL_TEXTS: usize = 10_000_000;

/// The calls that the run's length comes from: the last to end, the one that it had to wait for, and so on.
fn critical_path(record: &RunRecord) -> HashSet<usize> {
    let calls = || record.calls.iter().enumerate();
    let by_input: HashMap<_, _> =
        calls().filter(|(_, call)| call.outcome.is_some()).map(|(place, call)| (call.input, place)).collect();
    let was_awaited = |call: &CallRecord| call.outcome.is_some() || record.conclusion.is_none();
    let last = calls().filter(|(_, call)| was_awaited(call)).max_by_key(|(_, call)| (call.ended, call.input));
    // An input with no call of its own, such as an abandoned conversation, took no time.
    let before = |place: &usize| {
        (1..=record.calls[*place].follows).rev().find_map(|input| by_input.get(&input).copied())
    };
    std::iter::successors(last.map(|(place, _)| place), before).collect()
}

/// Enough to tell it from the calls beside it.
pub fn label(call: &CallRecord) -> String {
    let stages = &call.started.stages;
    let item = call.started.item.as_ref().map(|item| format!(" ({item})")).unwrap_or_default();
    let repair = if call.started.repair { ", repair" } else { "" };
    format!("{}{repair}{item}", stages[stages.len().saturating_sub(2)..].join(" › "))
}

pub fn rows(record: &RunRecord) -> Vec<Value> {
    let is_shown = |(_, call): &(usize, &CallRecord)| match call.kind() {
        CallKind::Read => false,
        CallKind::Timer => call.duration() > 0,
        _ => true,
    };
    let shown: Vec<_> = record.calls.iter().enumerate().filter(is_shown).take(MOST_CALLS).collect();
    let critical = critical_path(record);
    let limit = LONGEST_TEXT.min(ALL_TEXTS / (2 * shown.len().max(1)));
    let share = |ms: u64| format!("{:.2}", ms as f64 * 100.0 / record.now.max(1) as f64);
    let row = |(place, call): &(usize, &CallRecord)| {
        let took = call.duration();
        let is_grace = call.kind() == CallKind::Timer;
        let is_open_question = call.kind() == CallKind::Human && call.outcome.is_none();
        let known = |part| Some(call.total(part)).filter(|total| total.known > 0.0);
        let messages =
            if let Some(Received::Answer { messages, .. }) = &call.outcome { &messages[..] } else { &[] };
        let messages: Vec<&str> = messages.iter().map(|message| &**message).collect();
        json!({
            "id": call.id(), "label": label(call), "who": if is_grace { "Grace" } else { &call.who },
            "kind": if call.is_verdict { "judge" } else { call.kind().name() },
            "how": if is_open_question { "unanswered" } else { call.end().name() },
            "kept": record.has_kept(call),
            "stale": record.stale_calls.contains(call.id()),
            "left": share(call.started.at), "width": share(took), "took": duration(took),
            "critical": critical.contains(place),
            "continues": matches!(call.started.sent, Sent::Ask { continues: Some(_), .. }),
            "tokens_in": known(Charge::tokens_in).map(Total::as_tokens),
            "tokens_out": known(Charge::tokens_out).map(Total::as_tokens),
            "cost": known(Charge::dollars).map(Total::as_dollars),
            "sent": clip(&sent_text(&call.started.sent), limit),
            "received": call.outcome.as_ref().map(|outcome| clip(&received_text(outcome), limit)),
            "messages": clip(&messages.join("\n\n⁂\n\n"), limit),
            "is_markdown": matches!(call.outcome, Some(Received::Answer { .. })),
        })
    };
    // One at a time, since thousands of rows as JSON take megabytes.
    shown.iter().map(row).map(value::from).collect()
}

fn sent_text(sent: &Sent) -> String {
    match sent {
        Sent::Ask { prompt: text, .. } | Sent::Human { text, .. } => text.to_string(),
        Sent::Judge { ballot, .. } => {
            format!("{:#}", serde_json::from_str::<Json>(ballot).unwrap_or_default())
        }
        Sent::Exec { stdin, .. } => format!("{}\n\n{}", json!(sent.command()), &**stdin),
        Sent::Read { .. } | Sent::ReadMatching(_) | Sent::Timer { .. } => String::new(),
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
