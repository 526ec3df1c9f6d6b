//! The answers of earlier runs that an attempt may take, and what has changed since they were made.

use super::host::Host;
use crate::diagnostic::refusal::Refusal;
use crate::platform::unblocked;
use crate::runtime::preview::Preview;
use crate::runtime::reuse::Reuse;
use crate::runtime::services::Services;
use crate::runtime::view_keeper::ViewKeeper;
use crate::settings::{AnswerSource, RunSpec};
use crate::syntax::on_large_stack;
use crate::text::some_of;

/// Takes the earlier runs out of the spec.
pub(super) async fn gather(
    spec: &mut RunSpec,
    services: &Services,
    keeper: &ViewKeeper,
    host: &mut Host,
) -> Result<Reuse, Refusal> {
    let answerers = &services.answerers;
    let aside = &keeper.own.aside;
    let is_offline = spec.is_offline();
    let (options, earlier) = match &mut spec.answers {
        AnswerSource::Agents | AnswerSource::Scenario(_) => return Ok(Reuse::default()),
        AnswerSource::Evaluation { earlier, .. } => {
            return Ok(Reuse::new(std::mem::take(earlier), answerers, Vec::new(), aside, false));
        }
        AnswerSource::Rerun { options, earlier, .. } => (options, std::mem::take(earlier)),
    };
    let mut reuse = Reuse::new(earlier, answerers, options.from.clone(), aside, is_offline);
    reuse.allow_stale = options.allow_stale || spec.attempt.settings.allow_stale;
    if let Some(run) = spec.resumed() {
        reuse.use_up(&run.record);
        return Ok(reuse);
    }

    let job = spec.job.clone();
    let reader = services.files.clone();
    let files = keeper.files.clone();
    let (preview, reuse) = unblocked(move || {
        let preview = on_large_stack(|| reuse.preview(&job, files.as_deref(), &reader));
        (preview, reuse)
    })
    .await;
    weigh(&preview, &reuse, host)?;
    Ok(reuse)
}

/// Says how the earlier answers stand, and refuses stale ones that were not allowed.
fn weigh(preview: &Preview, reuse: &Reuse, host: &mut Host) -> Result<(), Refusal> {
    if let Some(stage) = &preview.first_stale_stage {
        let changed = format!(
            "files have changed or gone since the earlier answers were made: {}",
            some_of(&preview.altered)
        );
        if !reuse.allow_stale {
            return Err(format!(
                "{changed}\n  --from {stage} buys new answers; --allow-stale reuses these all the same"
            )
            .into());
        }
        host.warn(changed);
    }
    if !preview.added.is_empty() {
        host.warn(format!(
            "files were added since the earlier answers were made: {}",
            some_of(&preview.added)
        ));
    }
    if preview.has_unchecked {
        host.warn(
            "that run recorded no hashes, so changes to the repository or to a provider cannot be seen"
                .into(),
        );
    }
    for who in &reuse.changed_answerers {
        host.remark(&format!(
            "{who} has another address, model or arguments now, so its answers are not reused"
        ));
    }
    Ok(())
}
