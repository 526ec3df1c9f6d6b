//! The limits of a confined command.
//!
//! Its processes are watched from outside. The kernel's own limits count each process by itself, do not bind
//! root, and stop runtimes that reserve more memory than they use.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::platform::{Deadline, unblocked};
use crate::text::duration;

const MOST_PROCESSES: usize = 1000;
const TIME_BETWEEN_LOOKS: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub enum Exceeded {
    Time(Duration),
    Memory { bytes: u64 },
    Processes,
}

impl fmt::Display for Exceeded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(time) => write!(f, "it had not ended after {}", duration(time.as_millis() as u64)),
            Self::Memory { bytes } => {
                write!(
                    f,
                    "it took more than {} MiB of memory (`sandbox.memoryMib` in your own config)",
                    bytes >> 20
                )
            }
            Self::Processes => write!(f, "it had more than {MOST_PROCESSES} processes"),
        }
    }
}

/// Half of the machine's.
pub fn usual_memory() -> u64 {
    let Ok(mut system) = System::new() else { return 4 << 30 };
    system.refresh_memory();
    (system.total_memory() / 2).max(1 << 30)
}

/// Ends when the process, with all its descendants, is past a limit.
pub async fn watch(process: Option<u32>, memory: u64, time: Option<Duration>) -> Exceeded {
    let deadline = time.map(|time| (Deadline::after(time), time));
    loop {
        Deadline::after(TIME_BETWEEN_LOOKS).passed().await;
        if let Some((_, time)) = deadline.as_ref().filter(|(deadline, _)| deadline.remaining().is_zero()) {
            return Exceeded::Time(*time);
        }
        let sizes = unblocked(move || process.map(Pid::from_u32).map(sizes_under).unwrap_or_default()).await;
        if sizes.len() > MOST_PROCESSES {
            return Exceeded::Processes;
        }
        if sizes.iter().sum::<u64>() > memory {
            return Exceeded::Memory { bytes: memory };
        }
    }
}

/// The memory that each descendant holds.
fn sizes_under(root: Pid) -> Vec<u64> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, only_memory);
    let mut children = HashMap::<_, Vec<_>>::new();
    for process in system.processes().values() {
        children.entry(process.parent()).or_default().push(process);
    }
    let mut sizes = Vec::new();
    let mut waiting = vec![root];
    while let Some(parent) = waiting.pop() {
        for child in children.remove(&Some(parent)).unwrap_or_default() {
            sizes.push(child.memory());
            waiting.push(child.pid());
        }
    }
    sizes
}
