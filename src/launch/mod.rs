//! The one way from a run's settings to its result.
//!
//! Nothing here prints, reads stdin or looks at the process's own folder and variables. Those come in through
//! a workspace and a [`Host`].

mod follow_up;
mod handover;
mod host;
pub mod needs;
mod next_step;
mod rerun;
mod resume;
pub mod start;

pub use follow_up::Planned;
pub use handover::{Attempted, Delivery, printed};
pub use host::Host;
pub use next_step::NextStep;
pub use rerun::{RerunSettings, rerun};
pub use resume::resume;
pub use start::{NewRun, start, start_scripted};

/// Exit codes, which scenarios can expect too.
pub const FAILED: u8 = 1;
pub const REFUSED: u8 = 2;
