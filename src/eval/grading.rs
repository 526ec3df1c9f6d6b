//! From a case's runs to their scores.

use indexmap::IndexMap;

use super::files::CaseFiles;
use super::runner::Ran;
use super::suite::{Case, Variant};
use crate::authoring::test::expect;
use crate::record::RunRecord;
use crate::record::evaluation::{Graded, Score};

const NAMELESS: &str = "[an agent]";

/// The scores that need no judge. A failed run has no output, and so finds no file.
pub fn measure(Ran { folder, record }: &Ran, case: &Case, files: &CaseFiles) -> Graded {
    let output = record.conclusion.as_ref().map(|conclusion| conclusion.output.to_string());
    let failure = output.is_none().then(|| record.reason.clone().unwrap_or_default());
    let output = output.unwrap_or_default();
    let mut scores: IndexMap<_, _> = files.score(&output).into_iter().collect();
    let optional = [
        (
            Score::Expected,
            case.expect.as_ref().map(|expected| expect::of_run(expected, record).is_empty().into()),
        ),
        (Score::Words, failure.is_none().then(|| output.split_whitespace().count() as f64)),
    ];
    scores
        .extend(optional.into_iter().chain(costs(record)).filter_map(|(score, value)| Some((score, value?))));
    Graded {
        folder: folder.clone(),
        built: None,
        tested: None,
        failure,
        output,
        scores,
        against_baseline: None,
    }
}

fn costs(record: &RunRecord) -> [(Score, Option<f64>); 4] {
    [
        (Score::AgentCalls, Some(record.agent_calls_alone().count() as f64)),
        (
            Score::Tokens,
            record.total_alone(|spent| Some(spent.input_tokens? as f64 + spent.output_tokens? as f64)),
        ),
        (Score::Usd, record.total_alone(|spent| spent.usd)),
        (Score::Seconds, Some(record.time_alone() as f64 / 1000.0)),
    ]
}

/// A plan costs what it takes to build it too, or it could not be compared with building alone.
pub fn add_the_build(graded: &mut Graded, Ran { folder, record }: &Ran) {
    for (score, cost) in costs(record) {
        let both = graded.scores.shift_remove(&score).zip(cost);
        graded.scores.extend(both.map(|(planning, building)| (score, planning + building)));
    }
    if record.conclusion.is_none() {
        graded.failure =
            Some(format!("its builder failed: {}", record.reason.as_deref().unwrap_or_default()));
    }
    graded.built = Some(folder.clone());
}

/// A merged plan may say whose proposal it left out. A name that the task has is part of the subject, and stays.
pub fn without_names(output: &str, variants: &[Variant], task: &str) -> String {
    let members = variants.iter().flat_map(|variant| &variant.selection.roster.agents);
    let mut names: Vec<_> = members
        .flat_map(|member| {
            [Some(member.label.clone()), Some(format!("`{}`", member.name)), member.model.clone()]
        })
        .flatten()
        .filter(|name| !task.to_lowercase().contains(&name.trim_matches('`').to_lowercase()))
        .collect();
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    names.iter().fold(output.to_owned(), |text, name| without_word(&text, name))
}

fn without_word(text: &str, word: &str) -> String {
    let is_part = |c: char| c.is_alphanumeric() || "_/".contains(c);
    let mut masked = String::new();
    let mut copied = 0;
    for (at, _) in text.match_indices(word) {
        if !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part) {
            masked.extend([&text[copied..at], NAMELESS]);
            copied = at + word.len();
        }
    }
    masked + &text[copied..]
}
