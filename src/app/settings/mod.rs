//! What was typed, which is only data, and how it is merged with the config into what is ready to use.

mod agents;
mod attempt;
mod choices;
pub mod config;
pub mod context;
mod defaults;
pub mod layer;
mod mistakes;
mod params;
mod replacements;
pub mod selection;
pub mod task;
pub mod workspace;

pub use agents::{check_recorded, configured_providers, provider_of, roster, typed_providers};
pub use attempt::{AttemptSettings, DEFAULT_TIMEOUT, RunSettings, check_timeout};
pub use choices::{AgentChoices, NamedWorkflow, WorkflowChoices, WorkspaceChoices, switch};
