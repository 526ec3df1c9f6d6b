//! What changed from one version of a text to the next, and from the drafts to the final plan.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use super::LONGEST_TEXT;
use super::marking::marked;
use crate::engine::Note;
use crate::record::RunRecord;
use crate::record::entry::Received;
use crate::text::compare::{Change, by_words};
use crate::text::head;

const MOST_CHANGES: usize = 100;
/// Two texts that keep this share of their words are versions of one, whatever they are called.
const ALIKE: f64 = 0.4;

#[derive(Clone, Copy)]
struct TextVersion<'a> {
    /// A file's name, or whose answer it is.
    name: &'a str,
    /// Its round or stage.
    place: &'a str,
    text: &'a str,
}

struct Pair<'a> {
    old: TextVersion<'a>,
    new: TextVersion<'a>,
    /// Otherwise they are shown only if they are alike.
    is_related: bool,
}

pub fn of(record: &RunRecord) -> Vec<Json> {
    let saved = saved(record);
    let mut pairs = successive(saved.iter().map(|version| (*version, ())));
    let mut sources = if saved.is_empty() {
        let answers = answers(record);
        pairs = successive(answers.iter().cloned());
        first_of_their_kind(answers.into_iter().map(|(version, _)| version))
    } else {
        let drafts = first_of_their_kind(saved.iter().copied());
        // What a merge was given are the drafts' last versions.
        let last_version =
            |draft: &TextVersion| saved.iter().rfind(|version| version.name == draft.name).copied();
        let mut last_versions: Vec<_> = drafts.iter().filter_map(last_version).collect();
        last_versions.retain(|version| drafts.iter().all(|draft| draft.place != version.place));
        [last_versions, drafts].concat()
    };
    let mut to_the_end = reworked_params(record);
    if let Some(output) = record.conclusion.as_ref().map(|conclusion| &*conclusion.output) {
        let is_related = record.text_result("plan") == Some(output);
        let new = TextVersion {
            name: "",
            place: if is_related { "the final plan" } else { "the output" },
            text: output,
        };
        // One that is saved as the output is no draft of it.
        if matches!(&sources[..], [only] if only.text.ends_with(output.trim_end())) {
            sources.clear();
        }
        to_the_end.extend(sources.into_iter().map(|old| Pair { old, new, is_related }));
    }
    to_the_end.iter().chain(&pairs).take(MOST_CHANGES).filter_map(compare).collect()
}

/// Each text that the run was given as a param, with its result of the same name.
fn reworked_params(record: &RunRecord) -> Vec<Pair<'_>> {
    let pairs = record.header.settings.iter().filter_map(|(name, given)| {
        let result = record.text_result(name).filter(|result| result.contains('\n'))?;
        let old = TextVersion { name, place: "as it was given", text: given };
        Some(Pair { old, new: TextVersion { name, place: "the result", text: result }, is_related: true })
    });
    pairs.collect()
}

fn saved(record: &RunRecord) -> Vec<TextVersion<'_>> {
    let saved = record.notes().filter_map(|note| {
        let Note::Saved { path, text } = note else { return None };
        path.split_once('/').map(|(place, name)| TextVersion { name, place, text })
    });
    saved.filter(|version| !version.name.ends_with(".json")).collect()
}

/// What an answer is about: the stages around its call, and its item.
type Subject<'a> = (&'a [String], Option<&'a str>);

fn answers(record: &RunRecord) -> Vec<(TextVersion<'_>, Subject<'_>)> {
    let answers =
        record.calls.iter().filter(|call| call.has_answer() && !call.is_verdict).filter_map(|call| {
            let Some(Received::Answer { text, .. }) = &call.outcome else { return None };
            let subject = (&call.started.stages[..], call.started.item.as_deref());
            Some((TextVersion { name: &call.who, place: call.stage(), text }, subject))
        });
    answers.collect()
}

/// Each version with the one before it of that name. They are related if they have the same subject.
fn successive<'a, S: PartialEq + Copy>(
    versions: impl Iterator<Item = (TextVersion<'a>, S)>,
) -> Vec<Pair<'a>> {
    let mut latest = HashMap::new();
    let pairs = versions.filter_map(|(new, subject)| {
        let (old, earlier_subject) = latest.insert(new.name, (new, subject))?;
        Some(Pair { old, new, is_related: subject == earlier_subject })
    });
    pairs.collect()
}

/// Those of the first round or stage.
fn first_of_their_kind<'a>(versions: impl Iterator<Item = TextVersion<'a>>) -> Vec<TextVersion<'a>> {
    let mut versions = versions.peekable();
    let first = versions.peek().map(|version| version.place);
    versions.take_while(|version| Some(version.place) == first).collect()
}

fn compare(Pair { old, new, is_related }: &Pair) -> Option<Json> {
    let [old_text, new_text] = [old, new].map(|version| head(version.text.trim_end(), LONGEST_TEXT / 4));
    let mut runs = Vec::<(Change, String)>::new();
    let mut added = 0;
    let mut removed = 0;
    let mut kept = 0;
    for (change, word) in by_words(old_text, new_text) {
        let count = match change {
            Change::Added => &mut added,
            Change::Removed => &mut removed,
            Change::Kept => &mut kept,
        };
        *count += u32::from(!word.trim().is_empty());
        match runs.last_mut() {
            Some((last, run)) if *last == change => *run += word,
            _ => runs.push((change, word.into())),
        }
    }
    let is_alike = f64::from(kept) >= ALIKE * f64::from(kept + added.max(removed)) && old.place != new.place;
    let extent = match added + removed {
        0 if old_text == new_text => "unchanged".into(),
        0 => "only its spacing".into(),
        _ => format!("+{added} −{removed} words"),
    };
    let partial = old_text.len() < old.text.trim_end().len() || new_text.len() < new.text.trim_end().len();
    (*is_related || is_alike).then(|| {
        json!({"name": old.name, "from": old.place, "to": new.place, "extent": extent, "partial": partial, "html": marked(runs)})
    })
}
