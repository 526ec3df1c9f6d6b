//! How many calls and dollars a run may spend.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::halt::Halt;
use crate::engine::{Call, CallKind};
use crate::locked;
use crate::record::RunRecord;
use crate::record::header::RunOptions;
use crate::record::spending::Dollars;
use crate::text::plural;
use crate::workflow::budget::DEFAULT_MAX_CALLS;
use crate::workflow::forecast::CostRange;

#[derive(Clone, Copy)]
pub struct Budget {
    pub max_calls: u64,
    pub max_usd: Option<f64>,
}

/// What several runs may still spend between them.
pub struct SharedBudget {
    calls: AtomicU64,
    usd: Mutex<f64>,
}

impl SharedBudget {
    pub fn new(calls: u64, usd: Option<f64>) -> Self {
        Self { calls: calls.into(), usd: usd.unwrap_or(f64::INFINITY).into() }
    }

    pub fn calls_left(&self) -> u64 {
        self.calls.load(Relaxed)
    }

    pub fn has_dollars(&self) -> bool {
        *locked(&self.usd) > 0.0
    }

    /// Nothing more is paid for.
    pub fn close(&self) {
        *locked(&self.usd) = 0.0;
    }

    pub fn spend(&self, usd: f64) {
        *locked(&self.usd) -= usd;
    }

    pub fn pay_for(&self, call: &Call) -> Result<(), Halt> {
        let is_paid = call.kind() != CallKind::Ask
            || self.calls.try_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
        if is_paid { Ok(()) } else { Err(Self::used_up()) }
    }

    pub(super) fn used_up() -> Halt {
        Halt::stopped("the evaluation's budget is used up".into())
    }
}

/// As `--max-usd` takes it. It is infinite for no limit.
pub const NO_LIMIT: &str = "none";

/// None for no limit.
pub fn check_dollars(usd: f64) -> Result<Option<f64>, String> {
    if usd > 0.0 {
        Ok(usd.is_finite().then_some(usd))
    } else {
        Err(format!("a limit on dollars must be above 0, not {usd}"))
    }
}

impl Budget {
    /// A journal can lower the default budget, but not raise it.
    pub fn remembered_by(options: &RunOptions) -> Self {
        Self { max_calls: options.max_calls.min(DEFAULT_MAX_CALLS), max_usd: options.max_usd }
    }

    /// Whether another request may be sent.
    pub(super) fn admit_dollars(self, record: &RunRecord) -> Result<(), Halt> {
        Err(Halt::stopped(match (self.max_usd, &record.unpriced) {
            (Some(_), Some(who)) => {
                format!("{who} answered without saying what it used, so --max-usd cannot be kept")
            }
            (Some(limit), _) if record.known_usd >= limit => {
                format!("the budget of {} is used up; --max-usd raises it", Dollars(limit))
            }
            _ => return Ok(()),
        }))
    }

    /// The value of `--max-usd` with which a run that has stopped at this limit can go on.
    pub fn dollars_raised_for(self, record: &RunRecord) -> Option<String> {
        self.admit_dollars(record).err()?;
        let cents = (record.known_usd * 100.0).ceil();
        Some(if record.unpriced.is_some() { NO_LIMIT.into() } else { (2.0 * cents / 100.0).to_string() })
    }

    /// Jev's calls are cheap, but a stranger's workflow must not make them without end.
    fn max_verdicts(self) -> u64 {
        self.max_calls.max(DEFAULT_MAX_CALLS)
    }

    pub fn admit(self, call: &Call, record: &RunRecord) -> Result<(), Halt> {
        Err(Halt::stopped(match call.kind() {
            CallKind::Ask if record.paid_agent_calls >= self.max_calls => format!(
                "the budget of {} is used up before the stage `{}` is done; --max-calls raises it",
                plural(self.max_calls, "agent call"),
                call.stage()
            ),
            CallKind::Judge if record.paid_verdicts >= self.max_verdicts() => {
                format!("the limit of {} judge calls is reached; --max-calls raises it", self.max_verdicts())
            }
            _ => return Ok(()),
        }))
    }

    /// Refuses a run that cannot finish, however its gates go.
    pub fn check_reach(self, cost: &CostRange) -> Result<(), String> {
        let (least, what, most) = match (cost.agent_calls.min, cost.judge_calls.min) {
            (least, _) if least > self.max_calls => (least, "agent call", self.max_calls),
            (_, least) if least > self.max_verdicts() => (least, "judge call", self.max_verdicts()),
            _ => return Ok(()),
        };
        Err(format!(
            "this run takes at least {}, and the budget is {most}; `jev-planner explain` shows its cost, \
             and --max-calls {least} or more allows it",
            plural(least, what)
        ))
    }

    /// A budget with room to go on, if this one is used up.
    pub fn raised_for(self, record: &RunRecord) -> Option<u64> {
        let agents = Some(record.paid_agent_calls).filter(|paid| *paid >= self.max_calls);
        let verdicts = Some(record.paid_verdicts).filter(|paid| *paid >= self.max_verdicts());
        agents.max(verdicts).map(|spent| spent * 2 + 2)
    }
}
