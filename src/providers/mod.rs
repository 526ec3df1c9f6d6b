//! Who answers: providers, the two ways of talking to one (a CLI and a model API), and Jev.

pub mod call;
mod chat;
mod cli;
mod declaration;
mod dialect;
mod health;
mod inspect;
pub mod jev;
mod launch;
mod messages;
mod meter;
pub mod price;
mod registry;
mod retry;
pub mod run_tool;

use std::path::Path;
use std::sync::Arc;

use crate::platform::Environment;
use crate::platform::process::Launcher;
use crate::record::entry::Answerer;
use crate::repository::Attachment;
use call::Agent;
pub use health::Health;
use price::Pricing;
pub use registry::Registry;

pub struct Provider {
    pub id: String,
    pub label: String,
    pub transport: Transport,
    pub pricing: Arc<Pricing>,
}

pub enum Transport {
    Cli(Arc<launch::Cli>),
    Chat(Arc<chat::Chat>),
}

impl Provider {
    pub fn key_variables(&self) -> &[String] {
        match &self.transport {
            Transport::Cli(cli) => &cli.own_keys,
            Transport::Chat(chat) => chat.key_env.as_slice(),
        }
    }

    pub fn takes_effort(&self) -> bool {
        match &self.transport {
            Transport::Cli(cli) => cli.effort.is_some(),
            Transport::Chat(chat) => chat.effort("high").is_some(),
        }
    }

    pub fn default_model(&self) -> Option<&str> {
        if let Transport::Chat(chat) = &self.transport { chat.model.as_deref() } else { None }
    }

    /// Whether its agents can open the repository's files.
    pub fn reads_repo(&self) -> bool {
        match &self.transport {
            Transport::Cli(_) => true,
            Transport::Chat(chat) => chat.has_tools,
        }
    }

    /// Whether it works in the real folder, and not in the view.
    pub fn skips_the_view(&self) -> bool {
        matches!(&self.transport, Transport::Cli(cli) if cli.in_real_folder)
    }

    /// Why its agents cannot work in a call's own copy, if so.
    pub fn unfit_for_a_copy(&self, writes: bool) -> Option<&'static str> {
        match &self.transport {
            Transport::Cli(cli) if cli.in_real_folder => Some("it has `folder=real`"),
            Transport::Cli(cli) if writes && !cli.can_write() => {
                Some("its entry has no `args … writes=#true`")
            }
            Transport::Chat(chat) if !chat.has_tools => Some("it has `tools=#false`"),
            _ => None,
        }
    }

    /// Whether its agents can look at this part of a task's context.
    pub fn can_open(&self, attachment: &Attachment) -> bool {
        match &self.transport {
            Transport::Cli(cli) => !(cli.in_real_folder && attachment.is_only_in_the_view()),
            Transport::Chat(chat) => {
                if attachment.is_picture {
                    chat.sees_pictures
                } else {
                    chat.has_tools
                }
            }
        }
    }

    /// What it is and needs, for `--help`.
    pub fn summary(&self) -> String {
        match &self.transport {
            Transport::Cli(cli) => format!("{}: the `{}` CLI, logged in", self.label, cli.program),
            Transport::Chat(chat) => {
                format!("{}: API, {}", self.label, chat.key_env.as_deref().unwrap_or("no key"))
            }
        }
    }

    /// What is missing before this provider can be called, and how to mend it. It starts nothing.
    pub fn lacks(&self, environment: &Environment) -> Option<String> {
        match &self.transport {
            Transport::Cli(cli) => cli.locate(environment).err(),
            Transport::Chat(chat) => chat.key(environment).err(),
        }
    }

    /// Why the cost of this model's answers would not be known, if so.
    pub fn lacks_a_price(&self, model: Option<&str>, environment: &Environment) -> Option<String> {
        let configured = match &self.transport {
            Transport::Cli(cli) => cli.configured_model(&cli.load(environment).unwrap_or_default()),
            Transport::Chat(_) => String::new(),
        };
        self.pricing.lacks(model.unwrap_or(&configured))
    }

    /// It needs neither the program nor a key, so that `--offline` can compare it.
    pub fn answerer(&self, environment: &Environment) -> Answerer {
        let resolved = match &self.transport {
            Transport::Cli(cli) => cli.identity(environment),
            Transport::Chat(chat) => chat.identity(environment),
        };
        Answerer {
            name: self.id.clone(),
            resolved: Some(digest(&resolved)),
            may_write: self.skips_the_view(),
        }
    }

    /// Gets it ready to be asked. A CLI is tried in `directory`, and nothing is paid for.
    pub async fn connect(
        &self,
        launcher: &Arc<Launcher>,
        directory: &Path,
    ) -> Result<Arc<dyn Agent>, String> {
        Ok(match &self.transport {
            Transport::Cli(cli) => Arc::new(
                cli::CliAgent::connect(cli.clone(), self.pricing.clone(), launcher, directory).await?,
            ),
            Transport::Chat(chat) => {
                Arc::new(chat::ChatAgent::connect(chat.clone(), self.pricing.clone(), &launcher.environment)?)
            }
        })
    }
}

/// Only a hash is kept of an address or an argument, which may hold a password.
fn digest(identity: &serde_json::Value) -> String {
    crate::text::sha256([identity.to_string()])[..16].into()
}
