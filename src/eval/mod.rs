//! Measuring variants of a run on the same cases.

mod case;
mod files;
mod format;
mod grading;
pub mod init;
mod outage;
mod runner;
pub(crate) mod statistics;
mod suite;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use indexmap::IndexSet;

use crate::diagnostic::refusal::Refusal;
use crate::display::evaluation as display;
use crate::launch::needs;
use crate::locked;
use crate::platform::CancelHandle;
use crate::record::evaluation::{Evaluation, Graded};
use crate::record::location;
use crate::record::spending::Total;
use crate::repository::Export;
use crate::runtime::budget::SharedBudget;
use crate::runtime::view_keeper::ViewKeeper;
use crate::settings::{AnswerSource, RunSpec, Workspace, rehearsal};
use crate::workflow::forecast::Bounds;
use case::grader_for;
pub use format::EvaluationFile;
use suite::{Suite, Variant};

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
        let suite = Suite::read(settings, workspace)?;
        let budget = SharedBudget::new(settings.max_calls, settings.max_usd).into();
        let (working_tree, warnings_of_runs, prices, warnings) = Default::default();
        let mut evaluator = Self {
            settings,
            workspace,
            suite,
            cancel,
            budget,
            dollars: Mutex::default(),
            working_tree,
            warnings_of_runs,
            spare_exports: Mutex::default(),
            prices,
            warnings,
        };
        let mut prices = Vec::new();
        let mut warnings = Vec::new();
        for (variant, is_grader) in evaluator.all_variants() {
            let spec = evaluator.spec_of(variant, is_grader)?;
            warnings.extend(rehearsal::before_a_run(&spec.job, &spec.forecast)?);
            let cost = spec.forecast.cost;
            let graded = if is_grader { evaluator.suite.variants.len() } else { 1 };
            let times =
                |calls: Bounds| calls.map(|count| count.saturating_mul((evaluator.draws() * graded) as u64));
            prices.push(Price {
                name: variant.name.clone(),
                agent_calls: times(cost.agent_calls),
                judge_calls: times(cost.judge_calls),
            });
        }
        evaluator.prices = prices;
        evaluator.warnings = warnings;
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

    pub fn has_rivals(&self) -> bool {
        self.suite.variants.len() > 1
    }

    pub fn is_scripted(&self) -> bool {
        self.suite.is_scripted()
    }

    fn spec_of(&self, variant: &Variant, is_grader: bool) -> Result<RunSpec, Refusal> {
        let selection = if is_grader {
            grader_for(variant, ["a plan", "a diff", "another plan"])
        } else {
            variant.selection.clone()
        };
        let answers = AnswerSource::Evaluation { earlier: Vec::new(), budget: self.budget.clone() };
        self.request(variant, selection, &self.suite.cases[0].task, &self.workspace.repository, answers)
            .resolve()
            .map_err(|refusal| refusal.about(&format!("the variant `{}`", variant.name)))
    }

    /// Every variant's programs and keys are looked for before the first is paid for.
    async fn check_needs(&self) -> Result<(), Refusal> {
        for (variant, is_grader) in self.all_variants().filter(|_| !self.is_scripted()) {
            let mut spec = self.spec_of(variant, is_grader)?;
            // Each case has files of its own.
            spec.forecast.forget_files();
            let subject = if is_grader {
                "the judge's part, which --judge AGENT hands to an agent and --no-judge leaves out".into()
            } else {
                format!("the variant `{}`", variant.name)
            };
            let connected = async {
                let mut services = needs::find(&spec, &mut self.host()).await?;
                needs::connect_beside(async { Ok(()) }, &spec, &mut services, &self.cancel).await
            };
            connected.await.map_err(|refusal| refusal.about(&subject))?;
        }
        Ok(())
    }

    pub async fn run(mut self, watch: Watch<'_>) -> Result<Evaluated, Refusal> {
        self.check_needs().await?;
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
        let rivals = self.suite.variants.len() - 1;
        let summary =
            |Variant { name, .. }: &Variant| (name.clone(), grading::summarise(name, &cases, rivals));
        let variants = self.suite.variants.iter().map(summary).collect();
        let unfinished = self.suite.cases.len() - cases.len();
        let evaluation = Evaluation { scripted: self.is_scripted(), variants, cases, unfinished };
        let page = display::write_page(&folder, &self.suite.name, &evaluation)?;
        let paid_calls = self.settings.max_calls - self.budget.calls_left();
        let dollars = locked(&self.dollars).drain(..).sum();
        let warnings = std::mem::take(&mut *locked(&self.warnings_of_runs));
        Ok(Evaluated { evaluation, page, paid_calls, dollars, warnings, trouble })
    }
}
