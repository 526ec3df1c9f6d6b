//! Driving the engine: live, from a script or from a journal, and keeping what happens.

pub mod job;
pub mod keeper;
pub mod live;
mod paths;
pub mod reuse;
pub mod scenario;
pub mod scripted;
mod services;
pub mod session;

pub use services::{Person, Services};
