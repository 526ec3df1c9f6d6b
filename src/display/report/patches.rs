//! Each patch by file, with the programs that ran on it.

use std::collections::HashSet;

use serde_json::{Value as Json, json};

use super::{LONGEST_TEXT, calls, clip};
use crate::record::entry::{Received, Sent};
use crate::record::{CallRecord, RunRecord};
use crate::template::diff;
use crate::text::{excerpt, git_patch_sections, one_line, shell_word};

const MOST_PATCHES: usize = 50;
const MOST_FILES: usize = 200;
const LONGEST_LOG: usize = 10_000;

pub fn of(record: &RunRecord) -> Vec<Json> {
    let output = record.conclusion.as_ref().map(|conclusion| &*conclusion.output);
    let made = record.calls.iter().filter_map(|call| Some((call, &**call.outcome.as_ref()?.patch()?)));
    let row = |(call, patch): (&CallRecord, &str)| {
        let sections: Vec<_> = git_patch_sections(patch.as_bytes()).collect();
        let room = LONGEST_TEXT / sections.len().clamp(1, 20);
        json!({
            "who": call.who,
            "label": calls::label(call),
            "is_the_result": output == Some(patch),
            "files": sections.iter().take(MOST_FILES).map(|section| file(section, room)).collect::<Json>(),
            "more_files": sections.len().saturating_sub(MOST_FILES),
            "runs": runs_on(&sections, call, record),
        })
    };
    made.take(MOST_PATCHES).map(row).collect()
}

fn path_of(section: &[u8]) -> String {
    diff::paths(&String::from_utf8_lossy(section), false).pop().unwrap_or_default()
}

fn file(section: &[u8], room: usize) -> Json {
    let text = String::from_utf8_lossy(section);
    let hunks = text.find("\n@@ ").map_or("", |start| &text[start + 1..]);
    let count = |mark: char| hunks.lines().filter(|line| line.starts_with(mark)).count();
    let is_binary = text.contains("\nGIT binary patch\n");
    let shown = clip(if hunks.is_empty() && !is_binary { &text } else { hunks }, room);
    json!({
        "path": path_of(section),
        "extent": if is_binary { "in binary form, which cannot be shown".into() } else { format!("+{} −{}", count('+'), count('-')) },
        "lines": shown.lines().collect::<Vec<_>>(),
    })
}

/// Those on the whole patch, and those of the same item on a part of it.
fn runs_on(sections: &[&[u8]], author: &CallRecord, record: &RunRecord) -> Vec<Json> {
    let run = |call: &CallRecord| {
        let Sent::Exec { on: Some(on), .. } = &call.started.sent else { return None };
        let tested: HashSet<_> = git_patch_sections(on.as_bytes()).collect();
        let (kept, left_out): (Vec<&[u8]>, Vec<&[u8]>) =
            sections.iter().partition(|section| tested.contains(**section));
        let is_on_it = kept.len() == tested.len() && (left_out.is_empty() || follows(call, author, record));
        let words = call.started.sent.command().into_iter().map(shell_word);
        let (ending, log) = match call.outcome.as_ref().filter(|_| is_on_it)? {
            Received::Exit { code, stdout, stderr, .. } => {
                (format!("exit code {code}"), [&**stdout, &**stderr].concat())
            }
            other => ("no exit code".into(), other.reason().unwrap_or_default().into()),
        };
        Some(json!({
            "command": one_line(&words.collect::<Vec<_>>().join(" "), 200),
            "ending": ending,
            "has_passed": matches!(call.outcome, Some(Received::Exit { code: 0, .. })),
            "without": left_out.into_iter().take(MOST_FILES).map(path_of).collect::<Vec<_>>(),
            "log": excerpt(&log, LONGEST_LOG),
        }))
    };
    record.calls.iter().filter_map(run).collect()
}

/// Whether `author` made the last patch of the same item before this call.
fn follows(call: &CallRecord, author: &CallRecord, record: &RunRecord) -> bool {
    let is_an_earlier_patch = |other: &&CallRecord| {
        other.started.item == call.started.item
            && other.input <= call.follows
            && other.outcome.as_ref().is_some_and(|outcome| outcome.patch().is_some())
    };
    record.calls.iter().rfind(is_an_earlier_patch).is_some_and(|last| std::ptr::eq(last, author))
}
