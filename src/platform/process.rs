//! Child processes that see no foreign key and leave no descendant behind.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::task::JoinSet;

use super::clipped::Clipped;
use super::output::Output;
use super::secrets::Secrets;
use super::{Deadline, Environment, unblocked};

/// Every child carries this variable. It finds descendants that left their process group, and those
/// of a run that was killed, without trusting a recorded process id.
const MARK: &str = "JEV_PLANNER_CALL";
const TIME_TO_STOP: Duration = Duration::from_secs(2);
/// How long a pipe may stay silent and open after its process has exited.
const TIME_TO_CLOSE: Duration = Duration::from_millis(500);

type OnBytes<'a, E> = &'a mut (dyn FnMut(&[u8]) -> Result<(), E> + Send);

/// Starts the children of one run.
pub struct Launcher {
    /// Any one of them tells this run's processes from all others.
    run_marks: Vec<String>,
    pub environment: Arc<Environment>,
    pub secrets: Arc<Secrets>,
    stopping: Mutex<JoinSet<()>>,
}

pub struct ChildExit {
    pub status: ExitStatus,
    pub stderr: Clipped,
}

impl Launcher {
    pub fn new(run_marks: Vec<String>, environment: Arc<Environment>, secrets: Arc<Secrets>) -> Arc<Self> {
        Arc::new(Self { run_marks, environment, secrets, stopping: Mutex::default() })
    }

    /// For short look-ups that belong to no run.
    pub fn standalone(environment: Arc<Environment>, secrets: Arc<Secrets>) -> Arc<Self> {
        Self::new(Vec::new(), environment, secrets)
    }

    /// A command with every key removed from its environment, except those in `own_keys`.
    pub fn command(&self, program: &Path, directory: &Path, own_keys: &[String]) -> Command {
        let mut command = Command::new(program);
        command.current_dir(directory).env_clear().envs(self.environment.variables()).env("PWD", directory);
        for variable in self.secrets.keys.iter().filter(|variable| !own_keys.contains(variable)) {
            command.env_remove(variable);
        }
        command
    }

    /// Dropping the result stops the process tree.
    pub fn spawn(self: &Arc<Self>, mut command: Command) -> io::Result<Running> {
        let mark = uuid::Uuid::new_v4().to_string();
        command
            .env(MARK, [&self.run_marks[..], std::slice::from_ref(&mark)].concat().join("/"))
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let child = command.spawn()?;
        let id = child.id().and_then(|id| Pid::from_raw(id as i32));
        Ok(Running { group: Some(Group { child, id, mark, sweep: true }), launcher: self.clone() })
    }

    /// Runs to the end, handing over stdout as it comes. Dropping the future stops the process tree, as
    /// does an error from `on_output`.
    pub async fn run<E: From<io::Error>>(
        self: &Arc<Self>,
        command: Command,
        input: &str,
        on_output: OnBytes<'_, E>,
    ) -> Result<ChildExit, E> {
        let mut stderr = Clipped::default();
        let mut keep_errors = |bytes: &[u8]| {
            stderr.push(bytes);
            Ok(())
        };
        let status = self.spawn(command)?.finish(input, on_output, &mut keep_errors).await?;
        Ok(ChildExit { status, stderr })
    }

    /// Runs to the end and keeps the output.
    pub async fn capture(
        self: &Arc<Self>,
        command: Command,
        input: &str,
    ) -> io::Result<(ExitStatus, Output)> {
        let output = Output::default();
        Ok((self.spawn(command)?.capture(input, &output).await?, output))
    }

    /// Waits for the processes that are being stopped. Dropping the future kills them at once.
    pub async fn settle(&self) {
        let mut stopping = std::mem::take(&mut *crate::locked(&self.stopping));
        while stopping.join_next().await.is_some() {}
    }

    /// Kills every process of this run, in this attempt or an earlier one, and counts them.
    pub async fn kill_all(&self) -> usize {
        let marks = self.run_marks.clone();
        unblocked(move || kill_marked(&marks)).await
    }
}

/// Reads a pipe. False if something that outlived the process still holds it open.
async fn drain<E: From<io::Error>>(
    pipe: Option<impl AsyncRead + Unpin>,
    has_exited: &tokio::sync::watch::Receiver<bool>,
    on_bytes: OnBytes<'_, E>,
) -> Result<bool, E> {
    let Some(mut pipe) = pipe else { return Ok(true) };
    let mut buffer = Vec::with_capacity(32 * 1024);
    let mut has_exited = has_exited.clone();
    let mut given_up = std::pin::pin!(async {
        drop(has_exited.wait_for(|exited| *exited).await);
        Deadline::after(TIME_TO_CLOSE).passed().await;
    });
    loop {
        buffer.clear();
        tokio::select! {
            biased;
            read = pipe.read_buf(&mut buffer) => if read? == 0 { return Ok(true) } else { on_bytes(&buffer)? },
            () = &mut given_up => return Ok(false),
        }
    }
}

struct Group {
    child: Child,
    id: Option<Pid>,
    mark: String,
    /// Also look for descendants outside the group.
    sweep: bool,
}

impl Group {
    fn signal(&self, signal: Signal) {
        // It fails only if the group is gone already.
        let _ = self.id.map(|id| kill_process_group(id, signal));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.sweep {
            self.signal(Signal::KILL);
            kill_marked(std::slice::from_ref(&self.mark));
        }
    }
}

/// Asks the group to stop when its call is dropped.
pub struct Running {
    /// None once it has ended.
    group: Option<Group>,
    launcher: Arc<Launcher>,
}

impl Running {
    pub fn id(&self) -> Option<u32> {
        self.group.as_ref()?.child.id()
    }

    async fn finish<E: From<io::Error>>(
        &mut self,
        input: &str,
        on_output: OnBytes<'_, E>,
        on_errors: OnBytes<'_, E>,
    ) -> Result<ExitStatus, E> {
        let group = self.group.as_mut().ok_or_else(|| io::Error::other("it has ended already"))?;
        let stdin = group.child.stdin.take();
        let stdout = group.child.stdout.take();
        let stderr = group.child.stderr.take();
        let (exited, has_exited) = tokio::sync::watch::channel(false);
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A program is free not to read its input.
                let _ = stdin.write_all(input.as_bytes()).await;
            }
            std::future::pending().await
        };
        let wait = async {
            let status = tokio::select! { status = group.child.wait() => status?, never = feed => never };
            group.signal(Signal::KILL);
            exited.send_replace(true);
            Ok::<_, E>(status)
        };
        let (status, stdout_closed, stderr_closed) = tokio::try_join!(
            wait,
            drain(stdout, &has_exited, on_output),
            drain(stderr, &has_exited, on_errors)
        )?;
        group.sweep = !(stdout_closed && stderr_closed && status.success());
        if let Some(group) = self.group.take().filter(|group| group.sweep) {
            unblocked(move || drop(group)).await;
        }
        Ok(status)
    }

    /// Runs to the end. `output` can be looked at meanwhile.
    pub async fn capture(&mut self, input: &str, output: &Output) -> io::Result<ExitStatus> {
        let keep = |stream: &Mutex<Clipped>, bytes: &[u8]| {
            crate::locked(stream).push(bytes);
            Ok(())
        };
        self.finish(input, &mut |bytes| keep(&output.stdout, bytes), &mut |bytes| keep(&output.stderr, bytes))
            .await
    }

    /// Kills the process tree, and waits until it is gone.
    pub async fn kill(mut self) {
        let Some(mut group) = self.group.take() else { return };
        group.signal(Signal::KILL);
        drop(group.child.wait().await);
        unblocked(move || drop(group)).await;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let (Some(mut group), Ok(runtime)) = (self.group.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        group.signal(Signal::TERM);
        let stop = async move {
            drop(tokio::time::timeout(TIME_TO_STOP, group.child.wait()).await);
            unblocked(move || drop(group)).await;
        };
        crate::locked(&self.launcher.stopping).spawn_on(stop, &runtime);
    }
}

fn kill_marked(marks: &[String]) -> usize {
    let is_marked = |entry: &std::ffi::OsString| {
        let value = entry.to_str().and_then(|entry| entry.strip_prefix(MARK)?.strip_prefix('='));
        value.is_some_and(|value| value.split('/').any(|carried| marks.iter().any(|mark| mark == carried)))
    };
    let mut killed = std::collections::HashSet::new();
    // Again until none is new, since one may fork while we look.
    loop {
        let Ok(mut system) = System::new() else { return killed.len() };
        let only_environments =
            ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, only_environments);
        let before = killed.len();
        for (id, process) in system.processes() {
            if process.environ().iter().any(is_marked) {
                // If it leads a group, that takes along children which cleared their environment.
                let _ = Pid::from_raw(id.as_u32() as i32).map(|id| kill_process_group(id, Signal::KILL));
                process.kill();
                killed.insert(*id);
            }
        }
        if killed.len() == before {
            return before;
        }
    }
}
