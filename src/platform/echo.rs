//! Keeping the terminal from printing `^C`, which moves the cursor and so leaves a spinner behind.

use rustix::termios::{self, LocalModes, OptionalActions};

/// The echo comes back when this is dropped.
pub struct SilentControlKeys(());

impl SilentControlKeys {
    pub fn new() -> Option<Self> {
        switch_echo(false).map(Self)
    }
}

impl Drop for SilentControlKeys {
    fn drop(&mut self) {
        switch_echo(true);
    }
}

/// None if nothing was changed. A background job that changed the terminal would be stopped.
fn switch_echo(on: bool) -> Option<()> {
    let terminal = std::io::stderr();
    let is_in_front = termios::tcgetpgrp(&terminal).ok()? == rustix::process::getpgrp();
    let mut modes = termios::tcgetattr(&terminal).ok()?;
    if !is_in_front || modes.local_modes.contains(LocalModes::ECHOCTL) == on {
        return None;
    }
    modes.local_modes.set(LocalModes::ECHOCTL, on);
    termios::tcsetattr(&terminal, OptionalActions::Now, &modes).ok()
}
