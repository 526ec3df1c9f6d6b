//! What calls report while they run, and the limit on dollars that their charges count towards.

use tokio::sync::mpsc::UnboundedReceiver;

use super::Driver;
use crate::providers::call::News;
use crate::record::Update;
use crate::record::entry::Entry;
use crate::record::spending::Charge;
use crate::runtime::budget::SharedBudget;
use crate::runtime::halt::Halt;

impl Driver<'_> {
    pub(super) fn relay(&mut self, first: Option<News>, incoming: &mut UnboundedReceiver<News>) {
        for news in first.into_iter().chain(std::iter::from_fn(|| incoming.try_recv().ok())) {
            let now = self.now();
            let recorder = &mut self.session.recorder;
            match news {
                News::Warning(text) => recorder.warn(now, text),
                News::Activity { call, agent, text } => {
                    (recorder.watcher)(now, Update::Activity { call: &call, agent: &agent, text: &text });
                }
                News::Charge { call, charge } => self.charge(call, charge),
                News::Round { call, kept } => recorder.add(Entry::Round { call, kept: kept.into() }),
                News::NextRequest { call, permit } => {
                    self.stop_if_out_of_dollars(&call);
                    drop(permit);
                }
            }
        }
    }

    fn charge(&mut self, call: String, charge: Charge) {
        if let Some(shared) = &self.limits.shared_budget {
            shared.spend(charge.dollars().known);
        }
        self.session.recorder.add(Entry::Charged { call, charge });
    }

    pub(super) fn admit_dollars(&self) -> Result<(), Halt> {
        if self.limits.shared_budget.as_ref().is_some_and(|shared| !shared.has_dollars()) {
            return Err(SharedBudget::used_up());
        }
        self.limits.budget.admit_dollars(self.session.record())
    }

    fn stop_if_out_of_dollars(&mut self, call: &str) {
        let Err(halt) = self.admit_dollars() else { return };
        if let Some(task) = self.running.remove(call) {
            task.abort();
            self.halt.get_or_insert(halt);
        }
    }
}
