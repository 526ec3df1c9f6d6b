//! From a case's runs to its scores, and from those to each variant's.

use indexmap::IndexMap;

use super::files::CaseFiles;
use super::runner::Ran;
use super::statistics;
use super::suite::{Case, Variant};
use crate::authoring::test::expect;
use crate::record::evaluation::{CaseResult, Graded, Score, Summary};

const NAMELESS: &str = "[an agent]";

/// The scores that need no judge. A failed run has no output, and so finds no file.
pub fn measure(Ran { folder, record }: &Ran, case: &Case, files: &CaseFiles) -> Graded {
    let output = record.conclusion.as_ref().map(|conclusion| conclusion.output.to_string());
    let failure = output.is_none().then(|| record.reason.clone().unwrap_or_default());
    let output = output.unwrap_or_default();
    let mut scores: IndexMap<_, _> = files.score(&output).into_iter().collect();
    let tokens = record.total_alone(|spent| Some(spent.input_tokens? as f64 + spent.output_tokens? as f64));
    let optional = [
        (
            Score::Expected,
            case.expect.as_ref().map(|expected| expect::of_run(expected, record).is_empty().into()),
        ),
        (Score::Words, failure.is_none().then(|| output.split_whitespace().count() as f64)),
        (Score::AgentCalls, Some(record.agent_calls_alone().count() as f64)),
        (Score::Tokens, tokens),
        (Score::Usd, record.total_alone(|spent| spent.usd)),
        (Score::Seconds, Some(record.time_alone() as f64 / 1000.0)),
    ];
    scores.extend(optional.into_iter().filter_map(|(score, value)| Some((score, value?))));
    Graded { folder: folder.clone(), failure, output, scores, against_baseline: None }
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

/// A case counts once, with the mean of its repeats, since those are not independent.
pub fn summarise(variant: &str, cases: &[CaseResult], rivals: usize) -> Summary {
    let runs = || cases.iter().map(|case| &case.runs[variant]);
    let interval = |score: Score| {
        let mean = |repeats: &Vec<Graded>| {
            let values: Vec<_> = repeats.iter().filter_map(|run| run.scores.get(&score)).collect();
            (!values.is_empty()).then(|| values.iter().copied().sum::<f64>() / values.len() as f64)
        };
        let means: Vec<_> = runs().filter_map(mean).collect();
        (score, statistics::interval(&means, if score.is_a_share() { 1.0 } else { f64::INFINITY }))
    };
    let result = |repeats: &Vec<Graded>| {
        repeats.iter().map(|run| run.against_baseline.map(i64::from)).sum::<Option<i64>>()
    };
    let results: Vec<_> = runs().filter_map(result).collect();
    Summary {
        cases: cases.len(),
        failed: runs().flatten().filter(|run| run.failure.is_some()).count(),
        scores: Score::ALL.map(interval).into(),
        against_baseline: (!results.is_empty()).then(|| statistics::compare(&results, rivals)),
    }
}
