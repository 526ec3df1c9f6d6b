//! The files that a resumed run goes on with.

use super::Reopened;
use crate::diagnostic::refusal::Refusal;
use crate::engine::CallKind;
use crate::launch::Host;
use crate::launch::handover::Handover;
use crate::record::entry::Entry;
use crate::repository::{CONTEXT_FOLDER, ViewFolder};
use crate::runtime::workplace::{Files, Workplace};
use crate::settings::context::TaskContext;
use crate::settings::recorded::settings_of;
use crate::text::some_of;

impl Reopened {
    pub(super) fn kept_view(&self) -> Option<ViewFolder> {
        ViewFolder::find(&self.handover.workspace.repository, &self.record.header.token, self.path())
    }

    /// Goes on in the run's own view, or else in a new one. Gives the line for the answers that this makes stale.
    pub(super) async fn restore_view(
        &self,
        workplace: &mut Workplace,
        host: &mut Host,
    ) -> Result<Option<Entry>, Refusal> {
        let record = &self.record;
        let last = record.views.last().and_then(|id| record.fingerprints.get(id));
        if let Some((folder, last)) = self.kept_view().zip(last.clone())
            && workplace.reopen(folder, Files::new(last.clone()), &mut host.watcher).await?
        {
            let changes = workplace
                .measure(&mut host.watcher)
                .await?
                .fingerprint
                .changes_since(&last, &workplace.own.aside);
            let names: Vec<_> =
                changes.altered.union(&changes.added).filter(|name| !name.contains(CONTEXT_FOLDER)).collect();
            if !names.is_empty() && !record.is_view_behind {
                host.warn(format!(
                    "the run goes on with the repository as it was; these files have changed since: {}",
                    some_of(names)
                ));
            }
            return Ok(None);
        }
        self.kept_view().into_iter().for_each(ViewFolder::remove);
        let Handover { workspace, settings, .. } = &self.handover;
        let recorded = settings_of(&record.header, self.path(), workspace);
        workplace.attachments =
            TaskContext::gather(&recorded, &settings.context, true, &workspace.repository)?.attachments;
        workplace.make_view(true, &mut host.watcher).await?;
        let made_on_files =
            record.calls.iter().filter(|call| call.has_answer() && call.kind() == CallKind::Ask);
        let calls: Vec<_> = made_on_files.map(|call| call.id().to_owned()).collect();
        let Some((last, now)) = last.zip(workplace.files.clone()).filter(|_| !calls.is_empty()) else {
            if !calls.is_empty() {
                host.warn(
                    "this run recorded no hashes, so changes to the repository since it began cannot be seen"
                        .into(),
                );
            }
            return Ok(None);
        };
        let changes = now.fingerprint.changes_since(&last, &workplace.own.aside);
        if !changes.added.is_empty() {
            host.warn(format!("files were added since the run began: {}", some_of(&changes.added)));
        }
        if changes.altered.is_empty() {
            return Ok(None);
        }
        let changed = format!(
            "the run's copy of the repository is gone, and these files have changed since: {}",
            some_of(&changes.altered)
        );
        if !self.handover.settings.allow_stale {
            return Err(format!("{changed}\n  --allow-stale goes on with the files as they are now").into());
        }
        host.warn(changed);
        Ok(Some(Entry::Stale { calls, files: changes.altered }))
    }
}
