//! Scoring a review by the known findings that its comments report.

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::Evaluator;
use super::runner::{Again, Ran, Runner};
use crate::diagnostic::refusal::Refusal;
use crate::engine::Conclusion;
use crate::record::evaluation::{Graded, Score};
use crate::runtime::scenario::Scenario;
use crate::text::{as_typed, head};

const LONGEST_COMMENT: usize = 2000;

#[derive(Serialize)]
struct Comment {
    /// Empty if it may be about any.
    file: String,
    text: String,
}

/// Those that a reader is shown of the results `findings` and `older`. With neither, the output is one comment.
fn comments_of(conclusion: &Conclusion) -> Vec<Comment> {
    let lists: Vec<_> =
        ["findings", "older"].iter().filter_map(|key| conclusion.results.get(*key)?.as_array()).collect();
    if lists.is_empty() {
        let whole = Comment { file: String::new(), text: conclusion.output.to_string() };
        return Some(whole).filter(|whole| !whole.text.trim().is_empty()).into_iter().collect();
    }
    let comment = |finding: &Json| {
        let text = match finding["title"].as_str().zip(finding["evidence"].as_str()) {
            Some((title, evidence)) => format!("{title}\n{evidence}"),
            None => as_typed(finding),
        };
        let file = finding["file"].as_str().unwrap_or_default().trim_start_matches("./");
        Comment { file: file.into(), text: head(&text, LONGEST_COMMENT).into() }
    };
    lists.into_iter().flatten().filter(|finding| finding["shown"] != false).map(comment).collect()
}

impl Evaluator<'_> {
    pub(super) async fn match_findings(
        &self,
        runner: &Runner<'_>,
        ran: &Ran,
        graded: &mut Graded,
        script: Option<&Scenario>,
    ) -> Result<(), Refusal> {
        let known = &runner.case.findings;
        if known.is_empty() {
            return Ok(());
        }
        let comments = ran.record.conclusion.as_ref().map(comments_of);
        graded.scores.extend(comments.as_ref().map(|comments| (Score::Comments, comments.len() as f64)));
        let Some(matcher) = &self.suite.matcher else { return Ok(()) };

        // The judge is not told which are real.
        let described: Json =
            known.iter().map(|finding| json!({"file": finding.file, "text": finding.description})).collect();
        let comments = json!(comments.unwrap_or_default()).to_string();
        let selection = matcher.with([("known", &*described.to_string()), ("comments", &comments)]);
        let matched = runner.run(matcher, selection, script, Again::IfItFailed).await?;
        let places = matched.result("reported")?.as_array().into_iter().flatten().filter_map(Json::as_u64);
        let reported: Vec<_> = places.filter_map(|place| known.get(place as usize)).collect();

        let found = reported.iter().filter(|finding| finding.real).count() as f64;
        let real = known.iter().filter(|finding| finding.real).count();
        if real > 0 {
            graded.scores.insert(Score::FindingRecall, found / real as f64);
        }
        // With no false finding to match, every review would be flawless.
        if real < known.len() && !reported.is_empty() {
            graded.scores.insert(Score::FindingPrecision, found / reported.len() as f64);
        }
        Ok(())
    }
}
