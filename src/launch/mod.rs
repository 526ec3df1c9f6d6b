//! The one way from a [`RunSpec`] to a result, for a new run, a resume, a rerun, a follow-up and an evaluation.
//!
//! Nothing here prints, reads stdin or looks at the process's own folder and variables. Those come in through
//! the spec's workspace and a [`Host`].

mod confinement;
mod delivery;
mod earlier_answers;
mod follow_up;
mod host;
pub mod needs;
mod next_step;
mod replay;
mod rerun;
mod resume;
mod review;
mod session;
mod view;

use crate::diagnostic::refusal::Refusal;
use crate::platform::unblocked;
use crate::runtime::live::{KnownAnswers, Limits};
use crate::runtime::replay::Replayed;
use crate::settings::{AnswerSource, RunRequest, RunSpec};
use crate::workflow::forecast::Forecast;
pub use confinement::try_the_sandbox;
pub use delivery::{Attempted, Delivery, printed};
pub use follow_up::{BUILD, Planned};
pub use host::Host;
pub use next_step::NextStep;
pub use rerun::{RerunSettings, RerunWorkflow, rerun};
pub use resume::resume;
pub use review::{ReviewRequest, change_of_the_branch, review};

/// Exit codes, which scenarios can expect too.
pub const FAILED: u8 = 1;
pub const REFUSED: u8 = 2;

/// Checks a new run's settings, and launches it.
pub async fn start(request: RunRequest, host: Host) -> Result<Attempted, Refusal> {
    let spec = unblocked(move || request.resolve()).await?;
    launch(spec, host).await
}

/// Makes one attempt at a run. A refusal means that nothing was paid for.
pub async fn launch(mut spec: RunSpec, mut host: Host) -> Result<Attempted, Refusal> {
    for warning in std::mem::take(&mut spec.warnings) {
        host.warn(warning);
    }
    delivery::check_can_apply(&spec)?;
    if let AnswerSource::Scenario(scenario) = &spec.answers {
        return session::play(&spec, scenario, host);
    }

    let mut keeper = view::keeper_for(&spec, &host);
    let replayed = replay::up_to_where_it_stopped(&spec, &mut keeper).await?;
    let has_calls_left = !replayed.as_ref().is_some_and(Replayed::has_ended);
    if !has_calls_left {
        // It only has to record how it ended, which takes no agent or key.
        spec.forecast = Forecast::default();
    }

    let mut services = needs::find(&spec, &mut host).await?;
    let has_viewers = !services.viewers.is_empty() || spec.forecast.confines;
    let cancel = host.cancel.clone();
    let view = view::prepare(&spec, has_viewers, &mut keeper, &mut host);
    let stale = needs::connect_beside(view, &spec, &mut services, &cancel).await?;
    confinement::probe(&spec, &mut keeper, &mut host).await?;
    if !has_calls_left {
        view::adopt_the_kept_one(&spec, &mut keeper);
    }
    let known = KnownAnswers {
        earlier: earlier_answers::gather(&mut spec, &services, &keeper, &mut host).await?,
        beside: if let AnswerSource::Evaluation { beside, .. } = &spec.answers {
            Some(beside.clone())
        } else {
            None
        },
        preset: spec.attempt.settings.answers.clone(),
    };

    let attempt = spec.attempt.clone();
    let limits = limits_of(&spec);
    let mut run = session::open(spec, replayed, stale, keeper, host).await?;
    run.drive(services, limits, known).await;
    Ok(delivery::of_live_run(attempt, run).await)
}

fn limits_of(spec: &RunSpec) -> Limits {
    let shared_budget = match &spec.answers {
        AnswerSource::Evaluation { budget, .. } => Some(budget.clone()),
        _ => None,
    };
    Limits {
        budget: spec.attempt.budget,
        shared_budget,
        timeout: spec.attempt.timeout,
        is_offline: spec.is_offline(),
    }
}
