//! Running scenario files, as `jev-planner test` does.

use std::path::Path;

use super::diagnostic::Diagnostic;
use super::error::{Error, refused};
use super::{open, without_config};
use crate::authoring::test::TestedScenario;
use crate::diagnostic::refusal::Refusal;

/// What [`test`](fn@test) finds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TestReport {
    /// Each scenario that was found.
    pub scenarios: Vec<TestedScenario>,
    /// The mistakes for which a workflow or a scenario could not be run.
    pub diagnostics: Vec<Diagnostic>,
    /// Other reasons for that, such as a file that cannot be read.
    pub refusals: Vec<String>,
}

impl TestReport {
    /// Whether every scenario ran, and came out as it expects.
    pub fn passed(&self) -> bool {
        self.diagnostics.is_empty()
            && self.refusals.is_empty()
            && self.scenarios.iter().all(|scenario| scenario.faults.is_empty())
    }
}

/// Runs the scenarios in a file, or in every `*.test.yaml` under a folder. Nobody is called.
///
/// ```
/// let report = jev_planner::test("workflows")?;
/// assert!(report.passed(), "{report:#?}");
/// # Ok::<_, jev_planner::Error>(())
/// ```
pub fn test(path: impl AsRef<Path>) -> Result<TestReport, Error> {
    let workspace = open(&without_config(None)).map_err(refused)?;
    let tested = crate::authoring::test::test(&[path.as_ref().into()], None, &workspace).map_err(refused)?;
    let mut report =
        TestReport { scenarios: tested.scenarios, diagnostics: Vec::new(), refusals: Vec::new() };
    for refusal in tested.refusals {
        match refusal {
            Refusal::Problems(problems) => report.diagnostics.extend(Diagnostic::all_of(&problems)),
            other => report.refusals.push(other.render(false)),
        }
    }
    Ok(report)
}
