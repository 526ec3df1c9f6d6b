//! Taking one case through every variant, and having the judge grade the results.

use std::path::Path;

use indexmap::IndexMap;

use super::files::CaseFiles;
use super::format::Script;
use super::runner::Runner;
use super::suite::{Case, Variant};
use super::{Evaluator, Watch, grading};
use crate::diagnostic::refusal::Refusal;
use crate::platform::unblocked;
use crate::record::evaluation::{CaseResult, Graded, Score};
use crate::repository::ViewError;
use crate::runtime::scenario::Scenario;
use crate::settings::selection::Selection;

impl Evaluator<'_> {
    fn stopped(&self) -> Refusal {
        match self.cancel.count() {
            0 if !self.budget.has_dollars() => "the dollars are used up; --max-usd raises the limit".into(),
            0 => format!(
                "the budget of {} agent calls is used up; --max-calls raises it",
                self.settings.max_calls
            )
            .into(),
            _ => Refusal::Interrupted,
        }
    }

    async fn files_of(&self, case: &Case) -> Result<CaseFiles, ViewError> {
        let repository = self.workspace.repository.clone();
        let at = case.at.clone();
        let changed = case.changed.clone();
        let listed = |path: &Path| path.to_string_lossy().into_owned();
        unblocked(move || match at {
            Some(commit) => {
                Ok(CaseFiles::new(repository.files_at(&commit).map_err(ViewError::Git)?, &changed))
            }
            None => Ok(CaseFiles::new(repository.listing()?.paths().map(listed).collect(), &changed)),
        })
        .await
    }

    pub(super) async fn case(&self, case: &Case, watch: Watch<'_>) -> Result<CaseResult, Refusal> {
        let files = self.files_of(case).await?;
        let unscripted = Script::default();
        let mut runs = IndexMap::<_, Vec<Graded>>::new();
        for draw in 1..=self.settings.repeats {
            let mut runner = Runner::new(self, case, draw)?;
            for variant in &self.suite.variants {
                let script = Some(case.script.get(&variant.name).unwrap_or(&unscripted))
                    .filter(|_| self.is_scripted());
                let ran = runner.run(
                    variant,
                    variant.selection.clone(),
                    script.map(|script| &script.run),
                    self.settings.retries_failures,
                );
                let ran = ran
                    .await
                    .map_err(|refusal| refusal.about(&format!("`{}` on `{}`", variant.name, case.name)))?;
                let mut graded = grading::measure(&ran.ok_or_else(|| self.stopped())?, case, &files);
                let baseline = runs.first().and_then(|(_, repeats)| repeats.get(draw - 1));
                self.judge(&mut runner, case, &mut graded, baseline, script.map(|script| &script.grade))
                    .await?;
                watch(&case.name, &variant.name, &graded);
                runs.entry(variant.name.clone()).or_default().push(graded);
            }
        }
        Ok(CaseResult { name: case.name.clone(), task: case.task.clone(), runs })
    }

    /// Adds the judge's scores. A failed run gets the worst, and a failed judge leaves the case unfinished.
    async fn judge(
        &self,
        runner: &mut Runner<'_>,
        case: &Case,
        graded: &mut Graded,
        baseline: Option<&Graded>,
        script: Option<&Scenario>,
    ) -> Result<(), Refusal> {
        let Some(grader) = &self.suite.grader else { return Ok(()) };
        let is_there = |run: &Graded| run.failure.is_none() && !run.output.is_empty();
        graded.against_baseline =
            baseline.map(|baseline| i8::from(is_there(graded)) - i8::from(is_there(baseline)));
        let rival = baseline.filter(|baseline| is_there(baseline));
        if !is_there(graded) || (case.diff.is_empty() && rival.is_none()) {
            if !case.diff.is_empty() {
                graded.scores.insert(Score::Coverage, 0.0);
            }
            return Ok(());
        }
        let nameless = |run: &Graded| grading::without_names(&run.output, &self.suite.variants, &case.task);
        let selection =
            grader_for(grader, [&nameless(graded), &case.diff, &rival.map(nameless).unwrap_or_default()]);
        let ran = runner.run(grader, selection, script, true).await;
        let ran = ran.map_err(|refusal| refusal.about(&format!("the judge's part on `{}`", case.name)))?;
        let record = ran.ok_or_else(|| self.stopped())?.record;
        let Some(conclusion) = record.conclusion else {
            return Err(format!(
                "the judge's part failed on `{}`: {}",
                case.name,
                record.reason.unwrap_or_default()
            )
            .into());
        };
        let result = |key: &str| conclusion.results.get(key).cloned().unwrap_or_default();
        graded.scores.extend(result("coverage").as_f64().map(|share| (Score::Coverage, share)));
        if rival.is_some() {
            graded.against_baseline = Some(match result("better").as_str() {
                Some("plan") => 1,
                Some("tie") => 0,
                Some("baseline") => -1,
                _ => return Err("the grader's result `better` must be `plan`, `baseline` or `tie`".into()),
            });
        }
        Ok(())
    }
}

pub(super) fn grader_for(grader: &Variant, texts: [&str; 3]) -> Selection {
    let mut selection = grader.selection.clone();
    selection
        .settings
        .extend(["plan", "diff", "baseline"].map(String::from).into_iter().zip(texts.map(String::from)));
    selection
}
