//! Measuring variants of a run on the same cases.

mod case;
mod files;
mod findings;
mod format;
mod grading;
pub mod init;
mod junit;
mod outage;
mod recommendation;
mod runner;
pub(crate) mod statistics;
mod suite;
pub(crate) mod summary;
mod testing;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use indexmap::{IndexMap, IndexSet};
use tokio::sync::Semaphore;

use crate::diagnostic::refusal::Refusal;
use crate::display::evaluation as display;
use crate::launch::{needs, try_the_sandbox};
use crate::locked;
use crate::platform::CancelHandle;
use crate::record::evaluation::{Evaluation, Graded, LeftOut};
use crate::record::location;
use crate::record::spending::Total;
use crate::repository::Export;
use crate::runtime::budget::SharedBudget;
use crate::runtime::view_keeper::ViewKeeper;
use crate::settings::selection::Selection;
use crate::settings::{AnswerSource, RunSpec, Workspace, rehearsal};
use crate::workflow::TaskKind;
use crate::workflow::forecast::Bounds;
use case::{grader_for, selection_for};
pub use format::EvaluationFile;
use suite::{Case, Suite, Variant};

#[derive(Default)]
pub struct EvalSettings {
    pub file: PathBuf,
    /// Each `NAME=A,B,…`.
    pub sweeps: Vec<String>,
    pub repeats: usize,
    pub jobs: usize,
    /// For all the runs that this call makes.
    pub max_calls: u64,
    pub max_usd: Option<f64>,
    pub timeout: Option<f64>,
    /// For the variants that name none.
    pub agents: Vec<String>,
    pub judge: Option<String>,
    pub skips_the_judge: bool,
    pub retries_failures: bool,
    pub allow_exec: bool,
    /// Files that the front end writes meanwhile.
    pub streams: Vec<PathBuf>,
}

/// What a variant can cost over all the cases, before anything is shared.
#[derive(Default)]
pub struct Price {
    pub name: String,
    pub agent_calls: Bounds,
    pub judge_calls: Bounds,
}

pub struct Evaluated {
    pub evaluation: Evaluation,
    pub page: PathBuf,
    pub paid_calls: u64,
    pub dollars: Total,
    /// Those of the runs that it made, each once.
    pub warnings: IndexSet<String>,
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
    budget: Arc<SharedBudget>,
    /// Of each run that it has made.
    dollars: Mutex<Vec<Total>>,
    /// The id of its fingerprint, if some case runs on it.
    working_tree: String,
    warnings_of_runs: Arc<Mutex<IndexSet<String>>>,
    /// Those of finished cases, for later ones to take over.
    spare_exports: Mutex<Vec<Export>>,
    /// A permit for each run that may be under way.
    jobs: Semaphore,
    /// By the case's name, where its tests write JUnit's XML.
    expectations: HashMap<String, junit::Expectations>,
    left_out: Vec<LeftOut>,
    is_scripted: bool,
    pub prices: Vec<Price>,
    pub warnings: Vec<String>,
}

/// One of the workflows that may cost something, as a typical run of it.
struct Sample<'a> {
    variant: &'a Variant,
    selection: Selection,
    case: &'a Case,
    /// How many such runs one repeat makes.
    runs: usize,
    is_the_judges: bool,
}

impl<'a> Evaluator<'a> {
    /// Finds the mistakes in the file and in its workflows. It needs no key.
    pub fn new(
        settings: &'a EvalSettings,
        workspace: &'a Workspace,
        cancel: CancelHandle,
    ) -> Result<Self, Refusal> {
        let mut evaluator = Self::of(Suite::read(settings, workspace)?, settings, workspace, cancel);
        let mut prices = IndexMap::new();
        let mut warnings = IndexSet::new();
        for sample in evaluator.samples() {
            let spec = evaluator.spec_of(&sample)?;
            let name = &sample.variant.name;
            if !prices.contains_key(name) {
                warnings.extend(rehearsal::before_a_run(&spec.job, &spec.forecast)?);
            }
            let cost = spec.forecast.cost;
            let times = |calls: Bounds| {
                calls.map(|count| count.saturating_mul((sample.runs * settings.repeats) as u64))
            };
            let price = prices
                .entry(name.clone())
                .or_insert_with(|| Price { name: name.clone(), ..Price::default() });
            price.agent_calls = price.agent_calls.plus(times(cost.agent_calls));
            price.judge_calls = price.judge_calls.plus(times(cost.judge_calls));
        }
        evaluator.prices = prices.into_values().collect();
        evaluator.warnings = warnings.into_iter().collect();
        Ok(evaluator)
    }

    fn of(suite: Suite, settings: &'a EvalSettings, workspace: &'a Workspace, cancel: CancelHandle) -> Self {
        Self {
            settings,
            workspace,
            is_scripted: suite.is_scripted(),
            suite,
            cancel,
            budget: SharedBudget::new(settings.max_calls, settings.max_usd).into(),
            dollars: Mutex::default(),
            working_tree: String::new(),
            warnings_of_runs: Arc::default(),
            spare_exports: Mutex::default(),
            jobs: Semaphore::new(settings.jobs),
            expectations: HashMap::new(),
            left_out: Vec::new(),
            prices: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn samples(&self) -> Vec<Sample<'_>> {
        let Suite { variants, grader, matcher, test_parts, cases, .. } = &self.suite;
        let tested: Vec<_> = cases.iter().filter(|case| case.tests.is_some()).collect();
        let case = tested.first().copied().unwrap_or(&cases[0]);
        let sample = |variant, runs| Sample {
            variant,
            selection: selection_for(variant, case),
            case,
            runs,
            is_the_judges: false,
        };
        let mut samples = Vec::new();
        for variant in variants {
            // What a review costs, and whether it can run at all, goes by its diff.
            if variant.selection.program.root.task == TaskKind::Diff {
                samples.extend(cases.iter().map(|case| Sample { case, ..sample(variant, 1) }));
            } else {
                samples.push(sample(variant, cases.len()));
            }
        }
        let planners = variants.iter().filter(|variant| !variant.gives_a_patch()).count();
        if let Some(parts) = test_parts.as_ref().filter(|_| planners > 0) {
            samples.push(sample(&parts.builder, tested.len() * planners));
        }
        if let Some(grader) = grader {
            let selection = grader_for(grader, ["a plan", "a diff", "another plan"]);
            // With no reference, the baseline has nothing to be held against.
            let runs = cases.iter().map(|case| variants.len() - usize::from(case.diff.is_empty())).sum();
            samples.push(Sample { selection, is_the_judges: true, ..sample(grader, runs) });
        }
        if let Some(matcher) = matcher {
            let reviews = cases.iter().filter(|case| !case.findings.is_empty()).count();
            let one = r#"[{"file": "a", "text": "A remark"}]"#;
            let selection = matcher.with([("known", one), ("comments", one)]);
            samples.push(Sample {
                selection,
                is_the_judges: true,
                ..sample(matcher, reviews * variants.len())
            });
        }
        samples
    }

    pub fn runs(&self) -> usize {
        self.suite.cases.len() * self.settings.repeats * self.suite.variants.len()
    }

    /// What was decided for the user.
    pub fn remarks(&self) -> &[String] {
        &self.suite.remarks
    }

    pub fn has_tests(&self) -> bool {
        self.suite.test_parts.is_some()
    }

    pub fn has_rivals(&self) -> bool {
        self.suite.variants.len() > 1
    }

    pub fn is_scripted(&self) -> bool {
        self.is_scripted
    }

    fn spec_of(&self, Sample { variant, selection, case, .. }: &Sample) -> Result<RunSpec, Refusal> {
        let answers = AnswerSource::Evaluation {
            earlier: Vec::new(),
            beside: Arc::default(),
            budget: self.budget.clone(),
        };
        self.request(variant, selection.clone(), &case.task, &self.workspace.repository, answers)
            .resolve()
            .map_err(|refusal| refusal.about(&format!("the variant `{}` on `{}`", variant.name, case.name)))
    }

    /// Every variant's programs and keys are looked for before the first is paid for.
    async fn check_needs(&self) -> Result<(), Refusal> {
        let mut samples = self.samples();
        samples.dedup_by(|one, other| std::ptr::eq(one.variant, other.variant));
        for sample in samples.iter().filter(|sample| sample.runs > 0 && !self.is_scripted()) {
            let mut spec = self.spec_of(sample)?;
            // Each case has files of its own.
            spec.forecast.forget_files();
            let subject = if sample.is_the_judges {
                "the judge's part, which --judge AGENT hands to an agent and --no-judge leaves out".into()
            } else {
                format!("the variant `{}`", sample.variant.name)
            };
            let connected = async {
                if spec.forecast.confines {
                    try_the_sandbox(&spec.attempt.workspace).await?;
                }
                let mut services = needs::find(&spec, &mut self.host()).await?;
                needs::connect_beside(async { Ok(()) }, &spec, &mut services, &self.cancel).await
            };
            connected.await.map_err(|refusal| refusal.about(&subject))?;
        }
        Ok(())
    }

    /// All that comes before the first paid call.
    pub async fn prepare(&mut self, on_left_out: &dyn Fn(&LeftOut)) -> Result<(), Refusal> {
        self.check_needs().await?;
        self.check_the_tests(on_left_out).await?;
        if self.suite.cases.is_empty() {
            return Err("every case is left out, so nothing can be measured".into());
        }
        Ok(())
    }

    pub async fn run(mut self, watch: Watch<'_>) -> Result<Evaluated, Refusal> {
        let repository = &self.workspace.repository;
        if self.suite.cases.iter().any(|case| case.at.is_none()) && !self.is_scripted() {
            let mut host = self.host();
            let mut keeper =
                ViewKeeper::new(repository.clone(), host.own_files([], repository), self.cancel.clone());
            self.working_tree = keeper.measure(&mut host.watcher).await?.id;
        }
        let folder = location::evaluation_folder(repository, runner::folder_name(&self.suite.name).as_ref())?;
        let cases = futures_util::stream::iter(self.suite.cases.iter().enumerate());
        let this = &self;
        let running = cases.map(|(place, case)| async move { (place, this.case(case, watch).await) });
        let mut results: Vec<_> = running.buffer_unordered(self.settings.jobs).collect().await;
        results.sort_by_key(|(place, _)| *place);

        let mut cases = Vec::new();
        let mut trouble = None;
        for (_, result) in results {
            match result {
                Ok(case) => cases.push(case),
                Err(why) => trouble = trouble.or(Some(why)),
            }
        }
        let names: Vec<_> = self.suite.variants.iter().map(|variant| variant.name.as_str()).collect();
        let mut evaluation = Evaluation {
            scripted: self.is_scripted(),
            variants: summary::of_variants(&names, &cases),
            unfinished: self.suite.cases.len() - cases.len(),
            cases,
            left_out: std::mem::take(&mut self.left_out),
            recommendation: None,
        };
        // The cases that finished first are no fair sample.
        evaluation.recommendation = recommendation::of(&evaluation).filter(|_| evaluation.unfinished == 0);
        let page = display::write_page(&folder, &self.suite.name, &evaluation)?;
        let paid_calls = self.settings.max_calls - self.budget.calls_left();
        let dollars = locked(&self.dollars).drain(..).sum();
        let warnings = std::mem::take(&mut *locked(&self.warnings_of_runs));
        Ok(Evaluated { evaluation, page, paid_calls, dollars, warnings, trouble })
    }
}
