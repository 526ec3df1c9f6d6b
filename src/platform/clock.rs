//! Time limits that stand still while the process is suspended.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

const TICK: Duration = Duration::from_millis(200);
/// A tick that comes this much too late shows that we were not running.
const SUSPENSION: Duration = Duration::from_millis(500);
/// What is left at least after a suspension, to read the answers that came meanwhile.
const TIME_TO_CATCH_UP: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Deadline(Arc<Mutex<Instant>>);

impl Deadline {
    pub fn after(allowed: Duration) -> Self {
        Self(Arc::new(Mutex::new(Instant::now() + allowed)))
    }

    pub fn remaining(&self) -> Duration {
        crate::locked(&self.0).saturating_duration_since(Instant::now())
    }

    pub async fn passed(&self) {
        loop {
            let began = Instant::now();
            let left = self.remaining();
            if left.is_zero() {
                return;
            }
            tokio::time::sleep(left.min(TICK)).await;
            if began.elapsed() > left.min(TICK) + SUSPENSION {
                *crate::locked(&self.0) = Instant::now() + left.max(TIME_TO_CATCH_UP);
            }
        }
    }

    /// None if the time runs out first.
    pub async fn limit<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            value = work => Some(value),
            () = self.passed() => None,
        }
    }
}
