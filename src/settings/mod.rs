//! What was typed, which is only data, and how it is merged with the config into what is ready to use.

mod agents;
mod attempt;
pub mod change;
mod choices;
pub mod config;
pub mod context;
mod defaults;
pub mod header;
pub mod layer;
pub mod lineage;
pub mod locate;
mod mistakes;
mod params;
pub mod recorded;
pub mod rehearsal;
mod replacements;
pub mod selection;
pub mod sources;
pub mod task;
pub mod workspace;

pub use agents::{OWN_PROVIDER, check_recorded, configured_providers, provider_of, roster, typed_providers};
pub use attempt::{AttemptSettings, DEFAULT_TIMEOUT, RunSettings, check_timeout};
pub use choices::{AgentChoices, NamedWorkflow, WorkflowChoices, WorkspaceChoices, switch};
pub use workspace::Workspace;
