//! Reading a task from stdin, which may be a terminal, a file, a slow pipe or one that nobody ever writes to.

use std::io::{BufRead, IsTerminal};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use crate::diagnostic::refusal::Refusal;
use crate::platform::CancelHandle;
use crate::settings::Workspace;
use crate::settings::task::{self, Task};

const UNUSED: &str = "something is piped in, but a task is given too; \
    pass `-f -` to add it to the task, or `</dev/null` to leave it out";
const TIME_TO_BEGIN: Duration = Duration::from_secs(1);

/// Empty for a terminal.
pub fn read() -> Result<Task, String> {
    let stdin = std::io::stdin();
    if stdin.is_terminal() { Ok(Task::default()) } else { Task::read_from(Ok(stdin.lock()), "stdin") }
}

/// The task that words and files give. Nothing that is piped in beside them is dropped in silence.
pub fn typed_task(
    words: &[String],
    files: &[PathBuf],
    workspace: &Workspace,
    cancel: &CancelHandle,
) -> Result<Task, Refusal> {
    let task = task::typed(words, files, &read, workspace)?;
    let reads_stdin = files.iter().any(|path| task::is_stdin(path));
    if !reads_stdin && has_data(cancel, UNUSED) { Err(UNUSED.into()) } else { Ok(task) }
}

/// Waits a moment to see whether something is piped in. If that comes only later, the run is stopped with
/// `too_late`, since its result would pass for one about what was piped.
pub fn has_data(cancel: &CancelHandle, too_late: &'static str) -> bool {
    if std::io::stdin().is_terminal() {
        return false;
    }
    let (send, seen) = mpsc::sync_channel(0);
    let cancel = cancel.clone();
    std::thread::spawn(move || {
        let has_data = skip_blanks(&mut std::io::stdin().lock());
        if send.send(has_data).is_err() && has_data {
            cancel.fail(too_late.into());
        }
    });
    seen.recv_timeout(TIME_TO_BEGIN).unwrap_or(false)
}

/// False if nothing else comes.
fn skip_blanks(input: &mut impl BufRead) -> bool {
    loop {
        match input.fill_buf() {
            Ok([]) | Err(_) => return false,
            Ok(bytes) if bytes.trim_ascii().is_empty() => {
                let length = bytes.len();
                input.consume(length);
            }
            Ok(_) => return true,
        }
    }
}
