//! What is kept of a run, and all that is read from it.
//!
//! The types of [`header`], [`entry`] and [`graph`], and all that they hold, are journal format 2, which every later
//! release must read. A new field needs a default, and a new kind of entry or note must be one that old runs can lack;
//! any other change needs a new format, a migration and fixtures.

mod alone;
mod call_record;
mod convert;
pub mod encoder;
pub mod entry;
pub mod evaluation;
mod files;
pub mod folder;
mod format1;
pub mod graph;
pub mod header;
pub mod journal;
pub mod location;
pub mod paths;
pub mod result;
mod run_record;
pub mod saves;
pub mod spending;
pub mod transcriber;
mod update;

pub use call_record::{CallEnd, CallRecord};
pub use run_record::RunRecord;
pub use update::Update;
