//! What a panel of agents costs, and who may have answered after it.

use super::estimate::Estimate;
use super::stage::{WayOut, asks};
use super::{Bounds, CostRange, Forecaster, Knowledge};
use crate::template::value;
use crate::workflow::*;

impl Forecaster<'_> {
    pub(super) fn panel(
        &mut self,
        stage: &Stage,
        ask: &Ask,
        panel: &Panel,
        mut state: Knowledge,
        may_accept: bool,
    ) -> Vec<WayOut> {
        let agents = match &panel.agents {
            Some(agents) => self.foresee(agents, &state),
            None => self.find("agents", &state),
        };
        let (asked, least) = agents.names().unwrap_or((self.roster.names(), 0));
        self.involve(ask, &asked, panel.agents.as_ref().unwrap_or(&ask.prompt));
        let calls = Bounds::new(least as u64, asked.len() as u64);
        let cost = asks(calls, calls.map(|count| count.min(1)), ask.may_repair());

        let earlier = stage.into.as_ref().and_then(|into| state.known.get(&into.text)).map(Estimate::names);
        let earlier = earlier.unwrap_or(Some((Vec::new(), 0)));
        let (answered, kept) = self.fewest_answers(panel.quorum.as_ref(), least, &state);
        let drops_failures = panel.quorum.as_ref().is_some_and(|quorum| quorum.drop_failures);
        let map = |least_answered: usize, least_kept: usize| match &earlier {
            Some((had, least_had)) => {
                let may_fail = if drops_failures { asked.len() } else { 0 };
                self.answers(
                    had,
                    &asked,
                    least_had.saturating_sub(may_fail).max(least_answered).max(least_kept),
                )
            }
            None => Estimate::Unknown,
        };
        let all = map(answered, kept);
        let so_far = map(1, 0);
        let mut on_accept = state.clone();
        if let Some(into) = &stage.into {
            self.write(&mut state, &into.text, all.clone());
        }
        let Some(accept) = panel.accept.as_ref().filter(|_| may_accept && calls.max > 0) else {
            return vec![WayOut { state, cost, accepted: false }];
        };

        if let Some(into) = &stage.into {
            self.write(&mut on_accept, &into.text, so_far.clone());
        }
        let mut inside = on_accept.clone();
        let mut one_try = CostRange::default();
        for name in &["agent", "answer"] {
            self.write(&mut inside, name, Estimate::Unknown);
        }
        for stage in &accept.body {
            let (after, cost) = self.any_way(stage, inside);
            inside = after;
            one_try = one_try.then(cost);
        }
        for stage in &accept.body {
            self.copy_writes(stage, &inside, &mut on_accept);
        }
        if let Some(into) = &accept.into {
            self.write(&mut on_accept, &into.text, Estimate::Unknown);
        }
        let tries = |least: usize| cost.then(one_try.times(Bounds::new(least as u64, calls.max)));
        let holds = self.estimate(&accept.when, &inside).truth();
        let passed =
            (holds != Some(false)).then(|| WayOut { state: on_accept, cost: tries(1), accepted: true });
        let refused = (holds != Some(true) || answered == 0).then(|| WayOut {
            state,
            cost: tries(answered),
            accepted: false,
        });
        passed.into_iter().chain(refused).collect()
    }

    /// How few of `asked` agents may answer, and how few entries the map may then hold.
    fn fewest_answers(&self, quorum: Option<&Quorum>, asked: usize, state: &Knowledge) -> (usize, usize) {
        let Some(quorum) = quorum else { return (asked, 0) };
        let keep = self.count(&quorum.keep, state).unwrap_or(0) as usize;
        let waits_for_all =
            self.estimate(&quorum.grace, state).known().as_ref().and_then(value::number) == Some(0.0);
        match (quorum.drop_failures, waits_for_all) {
            (true, _) => (0, keep),
            (false, true) => (asked, 0),
            (false, false) => (asked.div_ceil(2), keep.min(asked)),
        }
    }

    /// A map of answers from at least `least` of those who had answered or were asked.
    fn answers(&self, had: &[String], asked: &[String], least: usize) -> Estimate {
        if had.iter().any(|name| self.roster.find(name).is_err()) {
            return Estimate::Unknown;
        }
        let of: Vec<_> = self
            .roster
            .names()
            .into_iter()
            .filter(|name| had.contains(name) || asked.contains(name))
            .collect();
        if least >= of.len() {
            Estimate::Fields(of.into_iter().map(|name| (name, Estimate::Unknown)).collect())
        } else {
            Estimate::Some { of, least }
        }
    }
}
