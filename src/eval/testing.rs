//! Scoring a variant by the tests of the commit that really did the task.

use std::collections::HashMap;

use futures_util::StreamExt;

use super::format::Script;
use super::junit::{Expectations, Results};
use super::runner::{Again, Ran, Runner};
use super::suite::{Case, Variant};
use super::{Evaluator, grading};
use crate::diagnostic::refusal::Refusal;
use crate::record::evaluation::{Graded, LeftOut, Score};

/// What a case's own tests showed.
enum Checked {
    /// With what JUnit says of them, if the command writes that.
    Sound(Option<Expectations>),
    Unsound(String),
}

impl Evaluator<'_> {
    /// Leaves out the cases whose tests do not fail on `at` and pass on the reference. It pays for nothing.
    pub(super) async fn check_the_tests(&mut self, on_left_out: &dyn Fn(&LeftOut)) -> Result<(), Refusal> {
        let cases = std::mem::take(&mut self.suite.cases);
        let this = &*self;
        let checking = futures_util::stream::iter(&cases).map(|case| this.check(case));
        let checked: Vec<_> = checking.buffered(self.settings.jobs).collect().await;
        let mut expectations = HashMap::new();
        for (case, checked) in cases.into_iter().zip(checked) {
            match checked? {
                Checked::Sound(expected) => {
                    expectations.extend(expected.map(|expected| (case.name.clone(), expected)));
                    self.suite.cases.push(case);
                }
                Checked::Unsound(reason) => {
                    on_left_out(self.left_out.push_mut(LeftOut { name: case.name, reason }))
                }
            }
        }
        self.expectations = expectations;
        Ok(())
    }

    async fn check(&self, case: &Case) -> Result<Checked, Refusal> {
        let Some((tests, parts)) = case.tests.as_ref().zip(self.suite.test_parts.as_ref()) else {
            return Ok(Checked::Sound(None));
        };
        let script = case.check_script.as_ref().filter(|_| self.is_scripted());
        if self.is_scripted() && script.is_none() {
            return Ok(Checked::Sound(None));
        }
        let selection = parts.checker.with([("test", &*tests.command), ("reference", &tests.reference)]);
        // What was missing may have been installed since.
        let ran =
            Runner::new(self, case, 1)?.run(&parts.checker, selection, script, Again::UnlessItPassed).await?;
        if let Some(reason) = ran.result("why")?.as_str() {
            return Ok(Checked::Unsound(reason.into()));
        }
        let results = |key| Results::read(ran.record.text_result(key).unwrap_or_default());
        let steady = results("after").zip(results("again")).map(|(after, again)| after.shared_with(&again));
        Ok(Checked::Sound(Expectations::of(results("clean"), results("before"), steady)))
    }

    /// Has the builder build a variant's plan, and runs the reference's tests on the patch.
    pub(super) async fn build_and_test(
        &self,
        runner: &Runner<'_>,
        variant: &Variant,
        ran: &Ran,
        graded: &mut Graded,
        script: Option<&Script>,
    ) -> Result<(), Refusal> {
        let case = runner.case;
        let Some((tests, parts)) = case.tests.as_ref().zip(self.suite.test_parts.as_ref()) else {
            return Ok(());
        };
        let patch_of = |ran: &Ran| ran.record.text_result("patch").unwrap_or_default().to_owned();
        let mut patch = patch_of(ran);
        if !variant.gives_a_patch() && !graded.output.is_empty() {
            let selection = parts.builder.with([("test", &*tests.command), ("plan", &graded.output)]);
            let built = runner
                .run(&parts.builder, selection, script.map(|script| &script.build), self.again())
                .await?;
            grading::add_the_build(graded, &built);
            patch = patch_of(&built);
        }

        let expected = self.expectations.get(&case.name);
        // The check has shown how the tests go with no patch.
        let mut has_passed = false;
        let mut counts = expected.map(|_| Default::default());
        if !patch.is_empty() {
            let selection = parts.resolver.with([
                ("test", &*tests.command),
                ("reference", &tests.reference),
                ("patch", &patch),
            ]);
            let tested = runner
                .run(&parts.resolver, selection, script.map(|script| &script.test), Again::IfItFailed)
                .await?;
            has_passed = tested.result("passed")?.as_bool() == Some(true);
            let results = Results::read(tested.record.text_result("junit").unwrap_or_default());
            counts = expected.zip(results).map(|(expected, results)| expected.count(&results));
            graded.tested = Some(tested.folder);
        }
        // A run that ends early, or skips the tests that matter, can exit with 0 too.
        let is_resolved = has_passed && counts.as_ref().is_none_or(|counts| counts.share_fixed == 1.0);
        graded.scores.insert(Score::Resolved, is_resolved.into());
        if let Some(counts) = counts {
            graded.scores.extend([
                (Score::TestsFixed, counts.share_fixed),
                (Score::TestsBroken, counts.broken as f64),
            ]);
        }
        Ok(())
    }
}
