//! Bringing a resumed run's engine to where it stopped, and refusing what cannot go on from there.

use super::next_step::{program_cut_short, rerun_command};
use crate::diagnostic::refusal::Refusal;
use crate::platform::unblocked;
use crate::runtime::replay::Replayed;
use crate::runtime::view_keeper::ViewKeeper;
use crate::settings::{Attempt, Reopened, RunSpec};
use crate::syntax::on_large_stack;
use crate::text::one_line;

/// None for a new run.
pub(super) async fn up_to_where_it_stopped(
    spec: &RunSpec,
    keeper: &mut ViewKeeper,
) -> Result<Option<Replayed>, Refusal> {
    let Some(run) = spec.resumed() else { return Ok(None) };
    let RunSpec { job, attempt, .. } = spec;
    if job.setup.program.cites_paths() {
        keeper.update_index(&job.paths).await;
    }
    let replay = {
        let job = job.clone();
        let journal = run.journal.clone();
        move || on_large_stack(|| Replayed::new(&job, &journal.entries))
    };
    let replayed = unblocked(replay).await.map_err(|divergence| {
        let why = format!("its workflow would now send a different request for {}", divergence.call);
        cannot_go_on(run, attempt, &why)
    })?;
    attempt.settings.check_answers(&job.setup.program)?;
    if !attempt.settings.repeat_exec && !replayed.has_ended() {
        check_no_program_was_cut_short(run, &replayed)?;
    }
    Ok(Some(replayed))
}

fn check_no_program_was_cut_short(run: &Reopened, replayed: &Replayed) -> Result<(), String> {
    let mut pending = replayed.pending();
    match pending.find_map(|call| Some((call, program_cut_short(call, &run.record)?))) {
        Some((call, program)) => Err(format!(
            "`{program}` (stage `{}`) did not finish, and may have done part of its work; pass --repeat-exec to run it again",
            call.stage()
        )),
        None => Ok(()),
    }
}

/// This release cannot go on with the run, but a rerun can take its answers.
pub(super) fn cannot_go_on(run: &Reopened, attempt: &Attempt, why: &str) -> Refusal {
    let command = rerun_command(
        attempt,
        &run.record.header,
        &run.folder.path,
        run.record.calls.iter().any(|call| call.started.sent.starts_on().is_some()),
    );
    let written_by = one_line(&run.record.header.version, 20);
    format!(
        "this run, begun by jev-planner {written_by}, cannot be continued: {why}\n  \
         nothing was paid for; this reuses every answer whose request is unchanged:\n    {command}"
    )
    .into()
}
