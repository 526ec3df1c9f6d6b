//! Looking after an installation: whether its agents are ready, and the runs that it has kept.

pub mod doctor;
pub mod prune;
pub mod runs;
pub mod spending;
