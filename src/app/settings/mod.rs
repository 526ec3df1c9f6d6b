//! What was typed and what the config file says, merged into what is ready to use.

mod agents;
pub mod file;
pub mod selection;
pub mod task;

pub use agents::{AgentChoices, check_agent_name, check_recorded};

/// A JSON or YAML value as it would be typed after `--set NAME=`.
pub fn typed(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
