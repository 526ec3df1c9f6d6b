//! The signals that ask a run to stop.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use tokio::signal::unix::{SignalKind, signal};

use super::CancelHandle;

/// Ctrl-C, SIGTERM, and a hang-up unless we were started to outlive one. Call this inside the runtime.
pub async fn cancel_on_signals(cancel: &CancelHandle) {
    let hangup = (!super::unblocked(is_hangup_ignored).await).then(SignalKind::hangup);
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
    for mut signals in kinds.flat_map(signal) {
        let cancel = cancel.clone();
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                cancel.cancel();
            }
        });
    }
}

/// As under `nohup`. Safe Rust cannot ask, but a child inherits it and can try.
fn is_hangup_ignored() -> bool {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "kill -HUP $$"]).env_clear().stdin(Stdio::null());
    shell.output().is_ok_and(|ended| ended.status.signal().is_none())
}
