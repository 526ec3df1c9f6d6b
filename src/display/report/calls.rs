//! Each call's bar on the timeline, and its texts.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use super::{LONGEST_TEXT, MOST_CALLS, clip, dollars};
use crate::engine::CallKind;
use crate::record::entry::{Received, Sent};
use crate::record::{CallEnd, CallRecord, RunRecord};
use crate::text::duration;

/// Of all prompts and answers together.
const ALL_TEXTS: usize = 10_000_000;

pub fn rows(record: &RunRecord) -> Vec<Json> {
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
