//! Picking the commits whose tests fail before them and pass on them.

use serde_json::json;

use super::{ABOUT_TASKS, Written, candidates, may_be_a_test, yaml};
use crate::diagnostic::Source;
use crate::diagnostic::refusal::Refusal;
use crate::eval::suite::Suite;
use crate::eval::{EvalSettings, Evaluator};
use crate::platform::CancelHandle;
use crate::record::evaluation::LeftOut;
use crate::runtime::scenario::YamlFile;
use crate::settings::Workspace;

const VARIANTS: &str =
    "variants:\n  no-plan: { workflow: build }\n  solo: { workflow: solo }\n  lean: { mode: lean }\n";
/// An evaluation of this name then finds the checks done.
const USUAL_NAME: &str = "evals.yaml";
/// Old commits seldom work with the packages that are installed today.
const MOST_MISSES_IN_A_ROW: usize = 20;

pub async fn tested(
    test: &str,
    count: usize,
    workspace: &Workspace,
    cancel: &CancelHandle,
    on_left_out: &dyn Fn(&LeftOut),
) -> Result<Written, Refusal> {
    let repository = &workspace.repository;
    let head = format!("{VARIANTS}\n{}", yaml(&json!({"test": test}))?);
    let settings = EvalSettings { jobs: 4, skips_the_judge: true, ..EvalSettings::default() };
    let mut untried =
        candidates(repository)?.filter(|candidate| candidate.files.iter().any(|path| may_be_a_test(path)));
    let mut cases = Vec::new();
    let mut misses = 0;
    while cases.len() < count && misses < MOST_MISSES_IN_A_ROW {
        let batch: Vec<_> = untried
            .by_ref()
            .take(settings.jobs.min(count - cases.len()))
            .map(|candidate| candidate.case)
            .collect();
        if batch.is_empty() {
            break;
        }
        let file = YamlFile { source: Source::new(USUAL_NAME, Written::new(&head, "", &batch)?.text) };
        let suite = Suite::parse(
            file,
            &repository.directory.join(USUAL_NAME),
            repository.standing(),
            &settings,
            workspace,
        )?;
        let mut evaluator = Evaluator::of(suite, &settings, workspace, cancel.clone());
        evaluator.check_the_tests(on_left_out).await?;
        for case in batch {
            if evaluator.left_out.iter().any(|left_out| case["name"] == left_out.name) {
                misses += 1;
            } else {
                misses = 0;
                cases.push(case);
            }
        }
    }
    if cases.is_empty() {
        return Err(
            "no commit makes a good case: the command must run in the sandbox, and a commit must change a test, \
             which fails before it and passes on it"
                .into(),
        );
    }
    Written::new(&head, ABOUT_TASKS, &cases)
}
