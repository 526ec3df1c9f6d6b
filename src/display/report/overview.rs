//! What the report's first screen says of how the run came about and why it stopped.

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::{LONGEST_TEXT, clip};
use crate::engine::{CallKind, Note};
use crate::record::{RunRecord, location};
use crate::text::{as_typed, one_line, plural};

/// A param's text up to this long is shown at once, and a longer one on a click.
const LONGEST_OPEN_PARAM: usize = 600;
const LONGEST_INLINE_PARAM: usize = 80;
const MOST_REASONS: usize = 4;

/// As the workflow's own summary counts them, so that the two agree.
pub fn agent_calls(record: &RunRecord) -> u64 {
    let asked = || record.calls.iter().filter(|call| call.kind() == CallKind::Ask).count() as u64;
    record.conclusion.as_ref().map_or_else(asked, |conclusion| conclusion.agent_calls)
}

/// Sentences on the answers that were not bought in one go.
pub fn history(record: &RunRecord) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some(rerun) = &record.header.options.rerun {
        let origin = one_line(&location::name(rerun.of.as_ref()), 60);
        let paid = record.calls.iter().filter(|call| call.is_paid()).count();
        let reused = plural(record.reused_calls(), "answer");
        sentences.push(format!("A rerun of `{origin}`: it reused {reused}, and paid for {paid}."));
    }
    if record.resumes > 0 {
        let kept = plural(record.calls.iter().filter(|call| record.has_kept(call)).count(), "answer");
        let times = if record.resumes == 1 { "once".into() } else { format!("{} times", record.resumes) };
        sentences
            .push(format!("Resumed {times}: it kept {kept} from before, and paid for none of those again."));
    }
    let reused =
        record.calls.iter().filter(|call| call.kind() == CallKind::Ask && call.started.reused.is_some());
    let beyond = (record.paid_agent_calls + reused.count() as u64).saturating_sub(agent_calls(record));
    if beyond > 0 {
        sentences.push(format!("It also paid for {} that gave no answer.", plural(beyond, "agent call")));
    }
    sentences
}

/// Why each stage that could have run, or run again, did not.
pub fn reasons(record: &RunRecord) -> Vec<String> {
    let mut declined = IndexMap::new();
    let mut visited = Vec::new();
    for note in record.notes() {
        match note {
            Note::Gate(gate) => declined.extend(&gate.declined),
            Note::Stage { name, .. } => {
                declined.shift_remove(name);
                visited.push(name);
            }
            _ => {}
        }
    }
    let sentence = |(stage, why): (&String, &String)| {
        let again = if visited.contains(&stage) { " again" } else { "" };
        format!("The stage `{stage}` did not run{again}: {}.", one_line(why, 300))
    };
    declined.into_iter().take(MOST_REASONS).map(sentence).collect()
}

/// A long text that was set, such as a wish, gets a block of its own.
pub fn params(record: &RunRecord) -> Vec<Json> {
    let param = |(name, value): (&String, &Json)| {
        let text = as_typed(value);
        let is_set = record.header.settings.contains_key(name);
        let is_a_block = is_set && (text.len() > LONGEST_INLINE_PARAM || text.contains('\n'));
        json!({
            "name": name, "is_set": is_set, "is_a_block": is_a_block, "is_open": text.len() <= LONGEST_OPEN_PARAM,
            "value": if is_a_block { clip(&text, LONGEST_TEXT) } else { one_line(&text, LONGEST_INLINE_PARAM) },
        })
    };
    record.params.iter().filter(|(_, value)| *value != "").map(param).collect()
}
