//! The process of one run. It reads its order on stdin, and answers with one line: its folder, or a refusal.
//!
//! The server learns all else from the journal. If a full disk keeps the run's end out of that, a second line has it.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::order::{self, Order};
use super::reply::{self, LastWords};
use crate::diagnostic::refusal::Refusal;
use crate::platform::signals::cancel_on_signals;
use crate::platform::{CancelHandle, Environment};
use crate::repository::rescue;

type Announcement = Result<PathBuf, String>;

/// A run that this server started.
#[derive(Clone)]
pub struct Worker {
    pub folder: PathBuf,
    /// It is set once the process has ended.
    pub last_words: Arc<OnceLock<Option<LastWords>>>,
}

fn tell_the_server(message: &impl Serialize) {
    // The server may be gone already.
    let _ = writeln!(io::stdout(), "{}", serde_json::to_string(message).unwrap_or_default());
}

/// Makes this process that of one run.
pub async fn work(allow_exec: bool) -> Result<(), Refusal> {
    // A host that exits signals its whole process group.
    rustix::process::setsid().map_err(|error| format!("cannot leave the host's session: {error}"))?;
    let order = io::read_to_string(io::stdin()).and_then(|order| Ok(serde_json::from_str(&order)?));
    let order = order.map_err(|error| format!("cannot read the order: {error}"))?;
    let environment = Environment::of_this_process();
    let announce = |folder: &Path| tell_the_server(&Announcement::Ok(folder.into()));
    let cancel = CancelHandle::default();
    cancel_on_signals(&cancel).await;
    let attempted = order::run(order, allow_exec, &environment, cancel, announce)
        .await
        .inspect_err(|refusal| tell_the_server(&Announcement::Err(refusal.render(false))))?;
    if let Some(folder) = &attempted.folder
        && let Some(last_words) = reply::beyond_the_journal(&attempted, folder)
    {
        let (Ok(text) | Err(text)) = &last_words;
        rescue::leave(folder, text, &environment);
        tell_the_server(&last_words);
    }
    Ok(())
}

pub fn start(order: &Order, allow_exec: bool) -> Result<Worker, String> {
    hand_over(order, allow_exec)
        .unwrap_or_else(|error| Err(format!("the run's process did not start: {error}")))
}

fn hand_over(order: &Order, allow_exec: bool) -> io::Result<Result<Worker, String>> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["mcp", "--worker"]).args(allow_exec.then_some("--allow-exec"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut process = command.spawn()?;
    let (mut stdin, stdout) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
    // Or it would stay a zombie once its run has ended.
    std::thread::spawn(move || process.wait());
    stdin.write_all(&serde_json::to_vec(order)?)?;
    drop(stdin);
    let mut lines = BufReader::new(stdout).lines();
    let announcement: Announcement = serde_json::from_str(&lines.next().transpose()?.unwrap_or_default())?;
    let last_words = Arc::new(OnceLock::new());
    let heard = last_words.clone();
    std::thread::spawn(move || {
        heard.set(lines.next().and_then(|line| serde_json::from_str(&line.ok()?).ok()))
    });
    Ok(announcement.map(|folder| Worker { folder, last_words }))
}
