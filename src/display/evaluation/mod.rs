//! An evaluation's table, and its page.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::page::{self, clip};
use crate::record::evaluation::{
    CaseResult, Evaluation, Graded, Interval, Matchup, Score, Standing, Summary,
};
use crate::record::spending::Dollars;
use crate::template::value;
use crate::text::{is_git_patch, one_line, plural};

const FILE_NAME: &str = "eval.html";
const LONGEST_OUTPUT: usize = 50_000;

fn title(score: Score) -> &'static str {
    match score {
        Score::Resolved => "resolved",
        Score::TestsFixed => "tests fixed",
        Score::TestsBroken => "tests broken",
        Score::FindingRecall => "finding recall",
        Score::FindingPrecision => "finding precision",
        Score::Comments => "comments",
        Score::FileRecall => "file recall",
        Score::FilePrecision => "file precision",
        Score::InventedPaths => "invented paths",
        Score::Coverage => "coverage",
        Score::Expected => "as expected",
        Score::Words => "words",
        Score::AgentCalls => "agent calls",
        Score::Tokens => "tokens",
        Score::Usd => "dollars",
        Score::Seconds => "seconds",
    }
}

fn meaning(score: Score) -> &'static str {
    match score {
        Score::Resolved => "the share of cases in which its patch passes the real commit's tests",
        Score::TestsFixed => "of the tests that the real change turned green, the share that its patch does",
        Score::TestsBroken => "tests that pass before and after the real change, and not with its patch",
        Score::FindingRecall => "of the real findings, the share that its comments report",
        Score::FindingPrecision => "of the listed findings that its comments report, the share that are real",
        Score::Comments => "how many a reader is shown",
        Score::FileRecall => "of the files that the real change touched, the share that the output names",
        Score::FilePrecision => "of the files that the output names, the share that the real change touched",
        Score::InventedPaths => "paths that it names and that exist neither before nor after the real change",
        Score::Coverage => "how much of the real change the output calls for, in the judge's view",
        Score::Expected => "the share of cases that ended as their `expect` says",
        Score::Words => "the output's length",
        Score::AgentCalls => "the calls that the variant would make by itself, with its builder's",
        Score::Tokens => "what those calls read and wrote",
        Score::Usd => "what they cost, as reported or by a price list",
        Score::Seconds => "the time from the start to the result",
    }
}

fn evidence(evaluation: &Evaluation) -> &'static str {
    evaluation.evidence().map_or("", |evidence| evidence.words())
}

/// A sentence on how each variant stands against the first.
fn conclusion(evaluation: &Evaluation) -> String {
    let Some(baseline) = evaluation.variants.keys().next() else { return String::new() };
    let clause = |(name, summary): (&String, &Summary)| {
        let Matchup { wins, ties, losses, verdict, cases_needed } = &summary.overall.as_ref()?.matchup;
        let standing = match verdict {
            Standing::Better => "is better than",
            Standing::Worse => "is worse than",
            Standing::Level => "is level with",
            Standing::Undecided => "cannot be told from",
        };
        let more = cases_needed
            .map(|cases| format!(", and about {cases} cases would settle it"))
            .unwrap_or_default();
        Some(format!("{name} {standing} {baseline}: it won {wins}, tied {ties} and lost {losses}{more}"))
    };
    let clauses: Vec<_> = evaluation.variants.iter().filter_map(clause).collect();
    let cases = plural(evaluation.cases.len(), "case");
    if clauses.is_empty() {
        return format!("On {cases}, no two variants were compared, so there are only scores.");
    }
    format!("On {cases}, by {}, {}.", evidence(evaluation), clauses.join("; "))
}

fn number(score: Score, value: f64) -> String {
    match score {
        _ if score.is_a_share() => format!("{:.0}%", value * 100.0),
        Score::Usd => Dollars(value).to_string().replace('$', ""),
        Score::InventedPaths | Score::AgentCalls | Score::TestsBroken | Score::Comments => {
            format!("{value:.1}").trim_end_matches(".0").into()
        }
        _ => format!("{value:.0}"),
    }
}

fn with_interval(score: Score, Interval { mean, low, high }: Interval) -> String {
    match low.zip(high).map(|ends| <[_; 2]>::from(ends).map(|end| number(score, end))) {
        Some([low, high]) if low != high => {
            format!("{} ({}–{high})", number(score, mean), low.trim_end_matches('%'))
        }
        _ => number(score, mean),
    }
}

fn standing(comparison: &Matchup) -> String {
    match (comparison.verdict, comparison.cases_needed) {
        (Standing::Better, _) => "better".into(),
        (Standing::Worse, _) => "worse".into(),
        (Standing::Level, _) => "level".into(),
        (_, Some(cases)) => format!("undecided; needs about {cases} cases"),
        (_, None) => "undecided".into(),
    }
}

/// With how it stands against the baseline's, once that is known.
fn cell(score: Score, summary: &Summary) -> Option<String> {
    let against = match summary.comparisons.get(&score).map(|matchup| matchup.verdict) {
        Some(Standing::Better) if score.is_a_share() => ", better",
        Some(Standing::Worse) if score.is_a_share() => ", worse",
        Some(Standing::Better) => ", lower",
        Some(Standing::Worse) => ", higher",
        Some(Standing::Level) => ", level",
        Some(Standing::Undecided) | None => "",
    };
    Some(with_interval(score, summary.scores[&score]?) + against)
}

/// A column for each variant, and a row for each score that any of them has.
pub fn table(evaluation: &Evaluation) -> Vec<Vec<String>> {
    let row = |title: &str, cell: &dyn Fn(&Summary) -> Option<String>| {
        let cells: Vec<_> = evaluation.variants.values().map(cell).collect();
        let texts = cells.iter().map(|cell| cell.clone().unwrap_or("–".into()));
        cells.iter().any(Option::is_some).then(|| [title.to_owned()].into_iter().chain(texts).collect())
    };
    let head =
        [plural(evaluation.cases.len(), "case")].into_iter().chain(evaluation.variants.keys().cloned());
    let mut rows =
        vec![Some(head.collect()), row("failed runs", &|summary| Some(summary.failed.to_string()))];
    rows.extend(Score::ALL.map(|score| row(title(score), &|summary| cell(score, summary))));
    let tally = |Matchup { wins, ties, losses, .. }: &Matchup| format!("{wins} / {ties} / {losses}");
    rows.push(row("the judge's wins / ties / losses", &|summary| {
        summary.against_baseline.as_ref().map(tally)
    }));
    let by = format!("wins / ties / losses by {}", evidence(evaluation));
    rows.push(row(&by, &|summary| summary.overall.as_ref().map(|overall| tally(&overall.matchup))));
    rows.push(row("against the baseline", &|summary| {
        summary.overall.as_ref().map(|overall| standing(&overall.matchup))
    }));
    rows.into_iter().flatten().collect()
}

/// One run's main scores.
pub fn brief(run: &Graded) -> String {
    if let Some(reason) = &run.failure {
        return format!("failed: {}", one_line(reason, 200));
    }
    let main = [
        Score::Resolved,
        Score::TestsFixed,
        Score::FindingRecall,
        Score::Comments,
        Score::FileRecall,
        Score::Coverage,
        Score::Expected,
        Score::Words,
        Score::AgentCalls,
    ];
    let scores = main
        .iter()
        .filter_map(|score| Some(format!("{} {}", title(*score), number(*score, *run.scores.get(score)?))));
    let result = run.against_baseline.map(|result| {
        format!("judged {} the baseline", ["worse than", "equal to", "better than"][(result + 1) as usize])
    });
    scores.chain(result).collect::<Vec<_>>().join(", ")
}

/// Quality against cost, by the first score of each kind that every variant has. Places are shares of the axes.
fn plot(evaluation: &Evaluation) -> Option<Json> {
    let summaries = || evaluation.variants.values();
    let is_common = |score: &Score| summaries().all(|summary| summary.scores[score].is_some());
    let quality =
        [Score::Resolved, Score::FindingRecall, Score::Coverage, Score::FileRecall, Score::Expected]
            .into_iter()
            .find(is_common)?;
    let cost = [Score::Usd, Score::Tokens, Score::AgentCalls].into_iter().find(is_common)?;
    let dearest = summaries()
        .filter_map(|summary| summary.scores[&cost])
        .map(|cost| cost.high.unwrap_or(cost.mean))
        .fold(0.01, f64::max);
    let magnitude = 10_f64.powf((dearest / 4.0).log10().floor());
    let step =
        [1.0, 2.0, 5.0, 10.0].map(|step| step * magnitude).into_iter().find(|step| step * 4.0 >= dearest)?;
    let places =
        |of: Interval, top: f64| [of.low, Some(of.mean), of.high].map(|value| value.unwrap_or(of.mean) / top);
    let point = |(name, summary): (&String, &Summary)| {
        Some(
            json!({"name": name, "x": places(summary.scores[&cost]?, step * 4.0), "y": places(summary.scores[&quality]?, 1.0)}),
        )
    };
    Some(json!({
        "quality": title(quality), "cost": title(cost),
        "ticks": (0..=4).map(|tick| number(cost, step * f64::from(tick))).collect::<Json>(),
        "points": evaluation.variants.iter().filter_map(point).collect::<Json>(),
    }))
}

fn case(CaseResult { name, task, runs }: &CaseResult, folder: &Path) -> Json {
    let run = |name: &String, run: &Graded| {
        let report =
            |run: &Path| run.strip_prefix(folder).ok().map(|path| path.join(super::report::FILE_NAME));
        json!({
            "variant": name, "brief": brief(run), "output": clip(&run.output, LONGEST_OUTPUT),
            "report": report(&run.folder), "result": run.against_baseline, "is_a_patch": is_git_patch(&run.output),
            "built": run.built.as_deref().and_then(report), "tested": run.tested.as_deref().and_then(report),
            "resolved": run.scores.get(&Score::Resolved).map(|share| *share == 1.0),
        })
    };
    let repeats = runs.values().map(Vec::len).max().unwrap_or(0);
    let draw = |draw: usize| runs.iter().map(|(name, repeats)| run(name, &repeats[draw])).collect::<Json>();
    json!({"name": name, "task": clip(task, LONGEST_OUTPUT), "draws": (0..repeats).map(draw).collect::<Json>()})
}

pub fn write_page(folder: &Path, name: &str, evaluation: &Evaluation) -> Result<PathBuf, String> {
    let is_scored =
        |score: &Score| evaluation.variants.values().any(|summary| summary.scores[score].is_some());
    let meanings = Score::ALL.into_iter().filter(is_scored).map(|score| [title(score), meaning(score)]);
    let values = json!({
        "name": name, "scripted": evaluation.scripted, "unfinished": evaluation.unfinished,
        "conclusion": conclusion(evaluation), "table": table(evaluation), "meanings": meanings.collect::<Vec<_>>(),
        "plot": plot(evaluation), "recommendation": evaluation.recommendation, "left_out": evaluation.left_out,
        "cases": evaluation.cases.iter().map(|result| case(result, folder)).collect::<Json>(),
    });
    page::write(folder, FILE_NAME, include_str!("eval.html"), value::from(values))?;
    Ok(folder.join(FILE_NAME))
}
