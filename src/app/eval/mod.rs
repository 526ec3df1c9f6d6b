//! Measuring variants of a run on the same cases.

mod files;
mod grading;
pub mod init;
mod runner;
pub(crate) mod statistics;
mod suite;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::StreamExt;
use indexmap::IndexMap;

use super::needs;
use super::start::Origin;
use super::{Workspace, rehearse};
use crate::diagnostic::refusal::Refusal;
use crate::display::evaluation as display;
use crate::platform::{CancelHandle, unblocked};
use crate::record::evaluation::{CaseResult, Evaluation, Graded, Score};
use crate::record::location;
use crate::repository::{Listing, ViewError};
use crate::runtime::budget::Purse;
use crate::runtime::scenario::Scenario;
use crate::runtime::workplace::Workplace;
use crate::workflow::forecast::Bounds;
use files::Files;
use runner::Runner;
pub use suite::EvaluationFile;
use suite::{Case, Script, Suite, Variant};

pub struct EvalSettings {
    pub file: PathBuf,
    /// Each `NAME=A,B,…`.
    pub sweeps: Vec<String>,
    pub repeats: usize,
    pub jobs: usize,
    /// For all the runs that this call makes.
    pub max_calls: u64,
    pub timeout: Option<f64>,
    pub judge: Option<String>,
    pub skips_the_judge: bool,
    pub retries_failures: bool,
    pub allow_exec: bool,
    /// Files that the front end writes meanwhile.
    pub streams: Vec<PathBuf>,
}

/// What a variant can cost over all the cases, before anything is shared.
pub struct Price {
    pub name: String,
    pub agent_calls: Bounds,
    pub judge_calls: Bounds,
}

pub struct Evaluated {
    pub evaluation: Evaluation,
    pub page: PathBuf,
    pub paid_calls: u64,
    /// Why some cases are unfinished.
    pub trouble: Option<Refusal>,
}

/// Is told of each variant that has been through a case: their names, and the result.
pub type Watch<'a> = &'a dyn Fn(&str, &str, &Graded);

pub struct Evaluator<'a> {
    settings: &'a EvalSettings,
    workspace: &'a Workspace,
    suite: Suite,
    cancel: CancelHandle,
    purse: Arc<Purse>,
    /// The id of its fingerprint, if some case runs on it.
    working_tree: String,
    pub prices: Vec<Price>,
    pub warnings: Vec<String>,
}

impl<'a> Evaluator<'a> {
    /// Finds the mistakes in the file and in its workflows. It needs no key.
    pub fn new(
        settings: &'a EvalSettings,
        workspace: &'a Workspace,
        cancel: CancelHandle,
    ) -> Result<Self, Refusal> {
        let (suite, purse) = (Suite::read(settings, workspace)?, Purse::new(settings.max_calls).into());
        let (working_tree, prices, warnings) = Default::default();
        let mut evaluator =
            Self { settings, workspace, suite, cancel, purse, working_tree, prices, warnings };
        let (mut prices, mut warnings) = (Vec::new(), Vec::new());
        for (variant, is_grader) in evaluator.all_variants() {
            let vetted = evaluator.vet(variant, is_grader)?;
            warnings.extend(rehearse::before_a_run(&vetted.job, &vetted.forecast)?);
            let (cost, graded) =
                (vetted.forecast.cost, if is_grader { evaluator.suite.variants.len() } else { 1 });
            let times =
                |calls: Bounds| calls.map(|count| count.saturating_mul((evaluator.draws() * graded) as u64));
            prices.push(Price {
                name: variant.name.clone(),
                agent_calls: times(cost.agent_calls),
                judge_calls: times(cost.judge_calls),
            });
        }
        (evaluator.prices, evaluator.warnings) = (prices, warnings);
        Ok(evaluator)
    }

    fn all_variants(&self) -> impl Iterator<Item = (&Variant, bool)> {
        let Suite { variants, grader, .. } = &self.suite;
        variants.iter().map(|variant| (variant, false)).chain(grader.iter().map(|grader| (grader, true)))
    }

    fn draws(&self) -> usize {
        self.suite.cases.len() * self.settings.repeats
    }

    pub fn runs(&self) -> usize {
        self.draws() * self.suite.variants.len()
    }

    pub fn is_scripted(&self) -> bool {
        self.suite.is_scripted()
    }

    fn vet(&self, variant: &Variant, is_grader: bool) -> Result<super::start::Vetted, Refusal> {
        let selection = if is_grader {
            grader_for(variant, ["a plan", "a diff", "another plan"])
        } else {
            variant.selection.clone()
        };
        let new =
            self.new_run(variant, selection, &self.suite.cases[0].task, &self.workspace.repository, None);
        new.vet(Origin::Evaluation(self.purse.clone()))
            .map_err(|refusal| refusal.about(&format!("the variant `{}`", variant.name)))
    }

    /// Every variant's programs and keys are looked for before the first is paid for.
    async fn check_needs(&self) -> Result<(), Refusal> {
        for (variant, is_grader) in self.all_variants().filter(|_| !self.is_scripted()) {
            let mut vetted = self.vet(variant, is_grader)?;
            // Each case has files of its own.
            vetted.forecast.forget_files();
            let (handover, mut host) = (&vetted.handover, self.host());
            let subject = match is_grader {
                true => {
                    "the judge's part, which --judge AGENT hands to an agent and --no-judge leaves out".into()
                }
                false => format!("the variant `{}`", variant.name),
            };
            let needs = needs::find(
                &vetted.job,
                &vetted.forecast,
                &handover.workspace,
                &handover.settings,
                runner::PURPOSE,
                &mut host,
            );
            let connected = async { needs.await?.connect_beside(async { Ok(()) }).await };
            connected.await.map_err(|refusal| refusal.about(&subject))?;
        }
        Ok(())
    }

    pub async fn run(mut self, watch: Watch<'_>) -> Result<Evaluated, Refusal> {
        self.check_needs().await?;
        let repository = &self.workspace.repository;
        if self.suite.cases.iter().any(|case| case.at.is_none()) && !self.is_scripted() {
            let mut host = self.host();
            let mut workplace =
                Workplace::new(repository.clone(), host.own_files([], repository), self.cancel.clone());
            self.working_tree = workplace.measure(&mut host.watcher).await?.id;
        }
        let folder = location::evaluation_folder(repository, runner::folder_name(&self.suite.name).as_ref())?;
        let cases = futures_util::stream::iter(self.suite.cases.iter().enumerate());
        let this = &self;
        let running = cases.map(|(place, case)| async move { (place, this.case(case, watch).await) });
        let mut results: Vec<_> = running.buffer_unordered(self.settings.jobs).collect().await;
        results.sort_by_key(|(place, _)| *place);

        let (mut cases, mut trouble) = (Vec::new(), None);
        for (_, result) in results {
            match result {
                Ok(case) => cases.push(case),
                Err(why) => trouble = trouble.or(Some(why)),
            }
        }
        let rivals = self.suite.variants.len() - 1;
        let summary =
            |Variant { name, .. }: &Variant| (name.clone(), grading::summarise(name, &cases, rivals));
        let (variants, unfinished) =
            (self.suite.variants.iter().map(summary).collect(), self.suite.cases.len() - cases.len());
        let evaluation = Evaluation { scripted: self.is_scripted(), variants, cases, unfinished };
        let page = display::write_page(&folder, &self.suite.name, &evaluation)?;
        Ok(Evaluated { evaluation, page, paid_calls: self.settings.max_calls - self.purse.left(), trouble })
    }

    fn stopped(&self) -> Refusal {
        match self.cancel.count() {
            0 => format!(
                "the budget of {} agent calls is used up; --max-calls raises it",
                self.settings.max_calls
            )
            .into(),
            _ => Refusal::Interrupted,
        }
    }

    async fn files_of(&self, case: &Case) -> Result<Files, ViewError> {
        let (repository, at, changed) =
            (self.workspace.repository.clone(), case.at.clone(), case.changed.clone());
        let listed = |path: &Path| path.to_string_lossy().into_owned();
        unblocked(move || match at {
            Some(commit) => Ok(Files::new(repository.files_at(&commit).map_err(ViewError::Git)?, &changed)),
            None => Ok(Files::new(Listing::of(&repository)?.paths().map(listed).collect(), &changed)),
        })
        .await
    }

    async fn case(&self, case: &Case, watch: Watch<'_>) -> Result<CaseResult, Refusal> {
        let (files, unscripted) = (self.files_of(case).await?, Script::default());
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
            graded.scores.extend((!case.diff.is_empty()).then_some((Score::Coverage, 0.0)));
            return Ok(());
        }
        let nameless = |run: &Graded| grading::without_names(&run.output, &self.suite.variants, &case.task);
        let selection =
            grader_for(grader, [&nameless(graded), &case.diff, &rival.map(nameless).unwrap_or_default()]);
        let record = runner.run(grader, selection, script, true).await?.ok_or_else(|| self.stopped())?.record;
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

fn grader_for(grader: &Variant, texts: [&str; 3]) -> super::settings::selection::Selection {
    let mut selection = grader.selection.clone();
    selection
        .settings
        .extend(["plan", "diff", "baseline"].map(String::from).into_iter().zip(texts.map(String::from)));
    selection
}
