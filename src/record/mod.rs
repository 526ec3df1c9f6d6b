//! What is kept of a run.

pub mod folder;
pub mod journal;
pub mod result;
