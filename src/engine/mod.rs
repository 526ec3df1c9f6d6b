//! The interpreter: events in, commands out. It does no I/O and reads no clock.
//!
//! Stages are written as `async` functions, but no runtime runs them. [`Engine::handle`] stores one event
//! and polls them once, so a run is a pure function of its events and their order. That is what lets a
//! live run, a scenario, `resume` and `rerun` share this code. Dropping a future cancels its calls.

mod agent_judge;
mod ask;
mod ballot;
pub mod block;
mod call;
mod exchange;
mod exec;
mod expected;
mod failure;
mod fan_out;
mod flow;
mod frame;
mod gate;
mod history_digest;
mod ids;
mod judge;
mod keyed_futures;
mod lenient_json;
mod machine;
mod note;
mod panel;
mod protocol;
mod read;
mod rules;
mod shape;
mod stages;
mod stray_keys;
pub mod tidy;
mod world;

use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures_util::future::BoxFuture;

use crate::template::citations::PathIndex;
use crate::workflow::params::Values;
use crate::workflow::{Judges, Program, Roster};
pub use ballot::{Ballot, Judgment, Question, Verdict};
pub use block::FoundBlock;
pub use failure::{Failure, FailureKind};
pub use ids::{CallId, VisitId};
pub use judge::unrotated;
use machine::Machine;
pub use note::write_reading;
pub use note::{Comparison, Conclusion, Gate, Note, Relation, RoundTiming, Timings};
pub use protocol::*;
pub use read::{FileMatcher, FileRequest, FileSelection};
pub use rules::Rules;
pub use shape::{Shape, same_word};

/// The most bytes that a run may record and save.
pub const LARGEST_RUN: usize = 512 * crate::text::MIB;
pub const RUN_TOO_LARGE: &str = "the run has reached the limit of 512 MiB for its journal and saved files";

/// All that a run depends on, apart from its events.
#[derive(Clone)]
pub struct Setup {
    pub program: Arc<Program>,
    pub task: Arc<str>,
    pub params: Values,
    pub roster: Roster,
    /// The agent that is prompted for each verdict. With none, the driver is handed a ballot.
    pub judges: Judges,
    /// `run.judge`. None for Jev.
    pub judge_label: Option<String>,
    /// The budget that it began with. The driver keeps to it, and may be given another.
    pub max_calls: u64,
    /// Whether agents continue their conversations.
    pub conversations: bool,
    /// `run.packages`
    pub packages: Vec<String>,
    pub paths: Arc<dyn PathIndex>,
    pub rules: Rules,
}

pub struct Engine {
    machine: Arc<Machine>,
    run: Option<BoxFuture<'static, Result<Conclusion, Failure>>>,
}

impl Engine {
    pub fn start(setup: Setup) -> (Self, Vec<Command>) {
        let machine = Arc::new(Machine::new(setup));
        let running = machine.clone();
        let mut engine = Self { machine, run: Some(Box::pin(async move { running.run().await })) };
        let commands = engine.advance();
        (engine, commands)
    }

    /// An event for a call that is not open is passed over.
    pub fn handle(&mut self, event: Event) -> Vec<Command> {
        self.machine.world().receive(event);
        self.advance()
    }

    fn advance(&mut self) -> Vec<Command> {
        let Some(run) = &mut self.run else { return Vec::new() };
        let polled = run.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        let mut commands = std::mem::take(&mut self.machine.world().commands);
        let Poll::Ready(result) = polled else { return commands };
        self.run = None;
        if let Err(failure) = &result {
            // Calls in flight are paid for, so they are left to finish; nothing new starts.
            let unwound = commands.split_off(failure.commands_before.min(commands.len()));
            commands.extend(unwound.into_iter().filter(|command| !matches!(command, Command::Cancel(_))));
            commands.retain(|command| !matches!(command, Command::Start(_)));
        }
        commands.push(Command::End(result.into()));
        commands
    }
}
