//! What the product does: one function for each use, which every front end calls.
//!
//! Nothing here prints, reads stdin or looks at the process's own folder and variables. Those come in through
//! a [`Workspace`] and a [`Host`].

mod change;
pub mod check;
pub mod detached;
pub mod doctor;
pub mod editor;
pub mod eject;
pub mod eval;
pub mod explain;
mod follow_up;
mod handover;
mod header;
mod host;
mod lineage;
pub mod locate;
mod needs;
mod next_step;
pub mod prune;
mod recorded;
mod rehearse;
pub mod render;
mod rerun;
mod resume;
pub mod runs;
pub mod scenario;
pub mod settings;
pub mod sources;
mod start;
pub mod test;

pub use follow_up::Planned;
pub use handover::{Attempted, Delivery, printed};
pub use host::Host;
pub use needs::OWN_PROVIDER;
pub use next_step::NextStep;
pub use rerun::{RerunSettings, rerun};
pub use resume::resume;
pub use settings::workspace::Workspace;
pub use start::{NewRun, start, start_scripted};

/// Exit codes, which scenarios can expect too.
pub const FAILED: u8 = 1;
pub const REFUSED: u8 = 2;
