//! What a workflow's author does without paying: check, explain, test, render, eject and fetch.

pub mod check;
pub mod eject;
pub mod explain;
pub mod fetch;
mod other_settings;
mod rehearsals;
mod rehearse;
pub mod render;
pub mod scenario;
pub mod test;
