//! Rehearsing a job before it is paid for, and wording what a rehearsal finds.

use crate::diagnostic::refusal::Refusal;
use crate::diagnostic::{Code, Problem, Problems};
use crate::runtime::job::Job;
use crate::runtime::rehearsal::{Finding, rehearse};
use crate::syntax::on_large_stack;
use crate::workflow::builtin;
use crate::workflow::forecast::Forecast;

/// Refuses a run that is sure to fault, and gives the warnings for one that may.
pub fn before_a_run(job: &Job, forecast: &Forecast) -> Result<Vec<String>, Refusal> {
    // The project's tests rehearse these.
    if job.setup.program.files.texts.keys().all(|file| file.starts_with(builtin::PREFIX)) {
        return Ok(Vec::new());
    }
    let rehearsal = on_large_stack(|| rehearse(&job.setup, true, &[]));
    let problems = rehearsal.findings.iter().map(problem).collect::<Problems>();
    let doubts = forecast.warnings.iter().filter(|warning| warning.code.endangers_a_run());
    let warnings = doubts.chain(problems.iter()).take(10).map(Problem::line).collect();
    Ok(problems.or(warnings)?)
}

pub fn problem(Finding { fault, is_certain, story, .. }: &Finding) -> Problem {
    let (code, message) = match &story[..] {
        _ if *is_certain => (Code::Fault, fault.reason.clone()),
        [] => (Code::MayFault, format!("with ordinary answers, {}", fault.reason)),
        _ => {
            (Code::MayFault, format!("when {}: {}", story[..story.len().min(4)].join(", and "), fault.reason))
        }
    };
    fault.span.problem(code, message, fault.kind.remedy())
}
