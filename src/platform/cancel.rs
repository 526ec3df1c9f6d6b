//! Asking a run to stop.

use tokio::sync::watch;

/// Stops a run from another task or thread. Clones stop the same run.
#[derive(Clone, Debug, Default)]
pub struct CancelHandle(watch::Sender<StopRequests>);

#[derive(Debug, Default)]
struct StopRequests {
    count: u32,
    /// Why the run must not go on, if it is not just that somebody asked.
    fault: Option<String>,
}

impl CancelHandle {
    /// A handle that has not been used.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the agents two seconds to stop, and keeps the answers so far. A second call kills them at once.
    pub fn cancel(&self) {
        self.0.send_modify(|requests| requests.count += 1);
    }

    /// Stops the run as a failure.
    pub(crate) fn fail(&self, reason: String) {
        self.0.send_modify(|requests| {
            *requests = StopRequests { count: requests.count + 1, fault: Some(reason) }
        });
    }

    pub(crate) fn fault(&self) -> Option<String> {
        self.0.borrow().fault.clone()
    }

    pub(crate) fn count(&self) -> u32 {
        self.0.borrow().count
    }

    /// Waits until it has been used more often than this.
    pub(crate) async fn used_after(&self, count: u32) {
        drop(self.0.subscribe().wait_for(|requests| requests.count > count).await);
    }
}
