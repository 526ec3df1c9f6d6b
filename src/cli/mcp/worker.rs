//! The process of one run. It reads its order on stdin, and answers with one line: its folder, or a refusal.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::app::Host;
use crate::app::detached::{self, Order};
use crate::cli::{Exit, attempt};
use crate::platform::Environment;

type Announcement = Result<PathBuf, String>;

fn answer(answer: Announcement) {
    // The server may be gone already.
    let _ = writeln!(io::stdout(), "{}", serde_json::to_string(&answer).unwrap_or_default());
}

pub fn main() -> Exit {
    // A host that exits signals its whole process group.
    rustix::process::setsid().map_err(|error| format!("cannot leave the host's session: {error}"))?;
    let order = io::read_to_string(io::stdin()).and_then(|order| Ok(serde_json::from_str(&order)?));
    let order = order.map_err(|error| format!("cannot read the order: {error}"))?;
    let (environment, announce) = (Environment::of_this_process(), |folder: &Path| answer(Ok(folder.into())));
    let run = |host: Host| detached::run(order, &environment, host.cancel, announce);
    let attempted = attempt::see_through(Host::new(Box::new(|_, _| {})), run);
    attempted.map(|_| 0).inspect_err(|refusal| answer(Err(refusal.render(false))))
}

pub fn start(order: &Order) -> Announcement {
    hand_over(order).unwrap_or_else(|error| Err(format!("the run's process did not start: {error}")))
}

fn hand_over(order: &Order) -> io::Result<Announcement> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["mcp", "--worker"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut worker = command.spawn()?;
    let (mut stdin, stdout) = worker.stdin.take().zip(worker.stdout.take()).expect("both are piped");
    // Or it would stay a zombie once its run has ended.
    std::thread::spawn(move || worker.wait());
    stdin.write_all(&serde_json::to_vec(order)?)?;
    drop(stdin);
    let mut line = String::new();
    BufReader::new(stdout).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}
