//! The library's front end. Like the command line, it turns a request into one call of the layers beneath.

mod cast;
mod error;
mod planner;
mod workflow;

pub use error::Error;
pub use planner::Planner;
pub use workflow::Workflow;
