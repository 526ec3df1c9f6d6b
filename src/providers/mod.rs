//! Providers, and the two ways of talking to one: a CLI and a chat API.

pub mod call;
mod chat;
mod cli;
mod dialect;
mod health;
pub mod jev;
mod registry;
mod snapshot;

use std::collections::HashMap;
use std::sync::Arc;

use crate::platform::process::Launcher;
use crate::providers::call::Agent;
use crate::repository::Repository;
use crate::workflow::Member;
pub use health::Health;
pub use registry::{Provider, Registry, Transport};

/// No plan comes near this.
const LARGEST_ANSWER: usize = 16 * crate::text::MIB;

impl Provider {
    /// What is missing before this provider can be called, and how to mend it. It starts nothing.
    pub fn lacks(&self) -> Option<String> {
        match &self.transport {
            Transport::Cli(cli) => cli.locate().err(),
            Transport::Chat(chat) => chat.key().err(),
        }
    }
}

impl Registry {
    /// Gets these agents ready to be asked, by name. Nothing is paid for.
    pub async fn connect(
        &self,
        members: &[&Member],
        repository: &Repository,
    ) -> Result<HashMap<String, Arc<dyn Agent>>, String> {
        let launcher = Launcher::standalone(self.keys());
        let (mut by_provider, mut agents, mut snapshot) = (HashMap::new(), HashMap::new(), None);
        for member in members {
            let provider = self.find(&member.provider)?;
            let unusable = |reason: String| {
                format!("{} cannot be used: {}", member.label, launcher.keys.redact(&reason))
            };
            if !by_provider.contains_key(&provider.id) {
                let agent: Arc<dyn Agent> = match &provider.transport {
                    Transport::Cli(cli) => Arc::new(
                        cli::CliAgent::connect(cli.clone(), &launcher, repository).await.map_err(unusable)?,
                    ),
                    Transport::Chat(chat) => {
                        let taken = snapshot
                            .take()
                            .map_or_else(|| snapshot::take(repository), Ok)
                            .map_err(unusable)?;
                        snapshot = Some(taken.clone());
                        Arc::new(
                            chat::ChatAgent::connect(chat.clone(), launcher.keys.redact(&taken).into_owned())
                                .map_err(unusable)?,
                        )
                    }
                };
                by_provider.insert(&provider.id, agent);
            }
            agents.insert(member.name.clone(), by_provider[&provider.id].clone());
        }
        Ok(agents)
    }
}
