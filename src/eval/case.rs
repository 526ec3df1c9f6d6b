//! Taking one case through every variant, and having the judge grade the results.

use std::path::Path;

use futures_util::future::join_all;
use indexmap::IndexMap;

use super::files::CaseFiles;
use super::format::Script;
use super::runner::{Again, Runner};
use super::suite::{Case, Variant};
use super::{Evaluator, Watch, grading};
use crate::diagnostic::refusal::Refusal;
use crate::platform::unblocked;
use crate::record::evaluation::{CaseResult, Graded, Score};
use crate::repository::ViewError;
use crate::runtime::scenario::Scenario;
use crate::settings::selection::Selection;
use crate::text::is_git_patch;

/// With the case's test command, for a workflow that takes one and has not been given its own.
pub(super) fn selection_for(variant: &Variant, case: &Case) -> Selection {
    let tests = case.tests.as_ref().filter(|_| !variant.selection.settings.contains_key("test"));
    variant.with(tests.map(|tests| ("test", tests.command.as_str())))
}

impl Evaluator<'_> {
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

    /// All variants are seen to their end even if one cannot go on, since their calls are paid for.
    pub(super) async fn case(&self, case: &Case, watch: Watch<'_>) -> Result<CaseResult, Refusal> {
        let files = self.files_of(case).await?;
        let unscripted = Script::default();
        let script_of = |variant: &Variant| {
            self.is_scripted().then(|| case.script.get(&variant.name).unwrap_or(&unscripted))
        };
        let variants = &self.suite.variants;
        let mut runs = IndexMap::<_, Vec<Graded>>::new();
        for draw in 1..=self.settings.repeats {
            let runner = &Runner::new(self, case, draw)?;
            let measuring = variants.iter().map(async |variant| {
                let measured = self.measure(runner, variant, &files, script_of(variant)).await;
                measured.map_err(|refusal| refusal.about(&format!("`{}` on `{}`", variant.name, case.name)))
            });
            let measured = join_all(measuring).await.into_iter().collect::<Result<Vec<_>, _>>()?;

            let judging = variants.iter().zip(&measured).enumerate().map(async |(place, (variant, run))| {
                let baseline = measured.first().filter(|_| place > 0);
                let judged = self
                    .judge(runner, run.clone(), baseline, script_of(variant).map(|script| &script.grade))
                    .await;
                judged.map_err(|refusal| refusal.about(&format!("the judge's part on `{}`", case.name)))
            });
            for (variant, graded) in variants.iter().zip(join_all(judging).await) {
                let graded = graded?;
                watch(&case.name, &variant.name, &graded);
                runs.entry(variant.name.clone()).or_default().push(graded);
            }
        }
        Ok(CaseResult { name: case.name.clone(), task: case.task.clone(), runs })
    }

    /// Runs a variant, and gives the scores that need no other variant.
    async fn measure(
        &self,
        runner: &Runner<'_>,
        variant: &Variant,
        files: &CaseFiles,
        script: Option<&Script>,
    ) -> Result<Graded, Refusal> {
        let selection = selection_for(variant, runner.case);
        let ran = runner.run(variant, selection, script.map(|script| &script.run), self.again()).await?;
        let mut graded = grading::measure(&ran, runner.case, files);
        self.build_and_test(runner, variant, &ran, &mut graded, script).await?;
        self.match_findings(runner, &ran, &mut graded, script.map(|script| &script.matching)).await?;
        Ok(graded)
    }

    pub(super) fn again(&self) -> Again {
        if self.settings.retries_failures { Again::IfItFailed } else { Again::Never }
    }

    /// Adds the judge's scores. A failed run gets the worst, and a failed judge leaves the case unfinished.
    async fn judge(
        &self,
        runner: &Runner<'_>,
        mut graded: Graded,
        baseline: Option<&Graded>,
        script: Option<&Scenario>,
    ) -> Result<Graded, Refusal> {
        let Some(grader) = &self.suite.grader else { return Ok(graded) };
        let case = runner.case;
        let is_there = |run: &Graded| !run.output.is_empty();
        // A plan and a patch cannot be weighed against each other.
        let baseline =
            baseline.filter(|baseline| is_git_patch(&baseline.output) == is_git_patch(&graded.output));
        graded.against_baseline =
            baseline.map(|baseline| i8::from(is_there(&graded)) - i8::from(is_there(baseline)));
        let rival = baseline.filter(|baseline| is_there(baseline));
        if !is_there(&graded) || (case.diff.is_empty() && rival.is_none()) {
            if !case.diff.is_empty() {
                graded.scores.insert(Score::Coverage, 0.0);
            }
            return Ok(graded);
        }
        let nameless = |run: &Graded| grading::without_names(&run.output, &self.suite.variants, &case.task);
        let selection =
            grader_for(grader, [&nameless(&graded), &case.diff, &rival.map(nameless).unwrap_or_default()]);
        let ran = runner.run(grader, selection, script, Again::IfItFailed).await?;
        graded.scores.extend(ran.result("coverage")?.as_f64().map(|share| (Score::Coverage, share)));
        if rival.is_some() {
            graded.against_baseline = Some(match ran.result("better")?.as_str() {
                Some("plan") => 1,
                Some("tie") => 0,
                Some("baseline") => -1,
                _ => return Err("the grader's result `better` must be `plan`, `baseline` or `tie`".into()),
            });
        }
        Ok(graded)
    }
}

pub(super) fn grader_for(grader: &Variant, texts: [&str; 3]) -> Selection {
    let mut selection = grader.selection.clone();
    selection
        .settings
        .extend(["plan", "diff", "baseline"].map(String::from).into_iter().zip(texts.map(String::from)));
    selection
}
