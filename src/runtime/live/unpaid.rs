//! The outcomes that need no call: preset answers, files, and the answers of earlier runs.

use std::sync::Arc;

use super::Driver;
use crate::engine::{Call, CallKind, Outcome, Request};
use crate::platform::unblocked;
use crate::record::entry::{Entry, Started};
use crate::runtime::halt::Halt;
use crate::runtime::preview::continues_a_borrowed_conversation;
use crate::runtime::reuse::Reusable;
use crate::workflow::HumanOption;

impl Driver<'_> {
    pub(super) async fn answer_for_free(&mut self, waiting: &[Arc<Call>]) -> Result<bool, Halt> {
        let preset = waiting.iter().filter(|call| call.kind() == CallKind::Human).find_map(|call| {
            Some((call, self.known.preset.iter().position(|answer| answer.stage == call.stage())?))
        });
        let read = waiting.iter().find_map(|call| match &call.request {
            Request::Read(request) => Some((call, request.clone())),
            _ => None,
        });
        let in_flight: Vec<_> =
            self.running.keys().filter_map(|id| self.session.pending_call(id)).cloned().collect();
        let (call, outcome) = if let Some((call, place)) = preset {
            self.session.recorder.start(self.started(call))?;
            let mut decision = self.known.preset.remove(place).decision;
            if let Request::Human(inquiry) = &call.request
                && let Some(option) = HumanOption::meant_by(&decision.choice, &inquiry.options)
            {
                decision.choice.clone_from(&option.name);
            }
            (call.clone(), Outcome::Decision(decision))
        } else if let Some((call, request)) = read {
            self.session.recorder.start(self.started(call))?;
            let files = self.services.files.clone();
            (call.clone(), unblocked(move || files.read(&request)).await)
        } else if let Some(found) = self.known.earlier.next(waiting, &in_flight, self.keeper.files.as_deref())
        {
            (found.call.clone(), self.reuse(&found)?)
        } else if let Some(call) = waiting.iter().find(|call| self.cannot_continue(call)) {
            (call.clone(), Outcome::Abandoned)
        } else {
            return Ok(false);
        };
        self.deliver(&call, outcome).await;
        Ok(true)
    }

    /// A call that was cut short may have left half a turn in its conversation.
    fn cannot_continue(&self, call: &Call) -> bool {
        let continues = call.prompt().is_some_and(|prompt| !prompt.history.is_empty());
        continues_a_borrowed_conversation(call)
            || (continues
                && self.session.record().latest(call.id.as_str()).is_some()
                && !self.can_go_on(call))
    }

    /// The answer keeps the fingerprint that it was made on, so that the next rerun compares with that.
    fn reuse(&mut self, Reusable { call, earlier, changes }: &Reusable) -> Result<Outcome, Halt> {
        let reuse = &self.known.earlier;
        let started = self.started(call);
        let recorder = &mut self.session.recorder;
        if let Some((id, fingerprint)) =
            reuse.made_on(*earlier).filter(|(id, _)| !recorder.record.fingerprints.has(id))
        {
            recorder.add_fingerprint(id, &fingerprint().unwrap_or_default());
        }
        let then = reuse.call(*earlier);
        self.session.recorder.start(Started {
            files: then.started.files.clone(),
            reused: Some(then.took()),
            ..started
        })?;
        if !changes.altered.is_empty() && then.has_answer() {
            let new_files = changes.altered.difference(&self.session.record().stale_files).cloned().collect();
            self.session.recorder.add(Entry::Stale { calls: vec![call.id.to_string()], files: new_files });
        }
        Ok(then.outcome.as_ref().map_or(Outcome::Abandoned, |outcome| outcome.to_outcome(true)))
    }
}
