//! From flags, configs, a journal's header or the library's builder to a [`RunSpec`].
//!
//! What was typed is only data. It is merged with the config here, and checked.

mod agents;
pub mod alternatives;
mod attempt;
mod change;
mod choices;
pub mod config;
pub mod context;
mod defaults;
pub mod from_base;
pub mod header;
pub mod layer;
pub mod lineage;
pub mod locate;
mod mistakes;
mod params;
pub mod plan;
pub mod posted;
pub mod recorded;
pub mod rehearsal;
mod replacements;
mod request;
mod sandbox;
pub mod selection;
pub mod shared_flows;
pub mod sources;
mod spec;
pub mod task;
pub mod unused_flags;
pub mod workspace;

pub use agents::{
    OWN_PROVIDER, agent, check_recorded, configured_providers, provider_of, roster, typed_providers,
};
pub use attempt::{AttemptSettings, DEFAULT_TIMEOUT, RunSettings, check_timeout};
pub use choices::{AgentChoices, NamedWorkflow, WorkflowChoices, WorkspaceChoices, switch};
pub use request::RunRequest;
pub use spec::{AnswerSource, Attempt, Reopened, RunSpec, Start};
pub use workspace::Workspace;
