//! Driving the engine, live or from a script, and recording what happens.

mod agenda;
pub mod archive;
pub mod budget;
pub mod driver;
pub mod file_reader;
mod grace;
mod halt;
mod in_a_copy;
pub mod job;
pub mod live;
pub mod preview;
pub mod recorder;
pub mod rehearsal;
pub mod replay;
pub mod reuse;
pub mod scenario;
pub mod scripted;
pub mod services;
pub mod session;
pub mod shared_calls;
pub mod view_keeper;
