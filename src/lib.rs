//! Several AI agents draft and review an implementation plan, and a typed judge decides what happens next.
//!
//! Load a [`Workflow`], give a [`Planner`] its agents and judge, and run it:
//!
//! ```no_run
//! use jev_planner::{Planner, Progress, Workflow};
//!
//! # async fn plan() -> Result<(), jev_planner::Error> {
//! let result = Planner::new(Workflow::load("ultra")?)
//!     .provider("codex", None)
//!     .provider("claude", None)
//!     .set("review_rounds", 1)
//!     .on_progress(|progress| {
//!         if let Progress::Round { title, .. } = progress {
//!             eprintln!("{title}");
//!         }
//!     })
//!     .run("Add rate limiting")
//!     .await?;
//! println!("{}", result.output);
//! # Ok(())
//! # }
//! ```
//!
//! Implement [`Agent`] or [`Judge`] to bring your own; `examples/own_agents.rs` does both.

#![warn(missing_docs)]
#![forbid(unsafe_code)]
// Much of the crate serves only the front ends. The default build finds what is really dead.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(not(unix))]
compile_error!("jev-planner stops agents through Unix process groups; on Windows, use it under WSL");

mod authoring;
#[cfg(feature = "cli")]
mod cli;
mod diagnostic;
mod display;
mod editor;
mod engine;
mod eval;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzzing;
mod launch;
mod library;
#[cfg(feature = "cli")]
mod lsp;
#[cfg(feature = "cli")]
mod mcp;
mod platform;
#[cfg(test)]
mod properties;
mod providers;
mod record;
mod repository;
mod runtime;
mod settings;
mod syntax;
mod template;
mod text;
mod upkeep;
mod workflow;

pub use authoring::test::TestedScenario;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;
pub use display::events::{Progress, Reading};
pub use engine::{
    Ballot, Decision, Inquiry, Judgment, Prompt, Question, Reply, RoundTiming, Timings, Turn, Usage, Verdict,
};
pub use library::{Diagnostic, Error, Explanation, Jev, Planner, Provider, TestReport, Workflow, test};
pub use platform::CancelHandle;
pub use providers::call::{Agent, CallContext, CallError, Judge, Pending};
pub use record::result::{Cost, RunResult};
pub use workflow::HumanOption;
pub use workflow::forecast::{Bounds, CostRange};

/// No lock here guards anything that a panic could leave half done.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
