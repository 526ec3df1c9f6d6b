//! Checking a provider without paying for a call.

use std::sync::Arc;
use std::time::Duration;

use super::chat::Chat;
use super::launch::Cli;
use super::{Provider, Transport};
use crate::platform::process::Launcher;
use crate::platform::{Environment, http};
use crate::text::one_line;

/// What was found, or what is wrong and how to mend it.
pub type Health = Result<String, String>;

impl Provider {
    pub async fn health(&self, launcher: &Arc<Launcher>) -> Health {
        match &self.transport {
            Transport::Cli(cli) => cli_health(cli, launcher).await,
            Transport::Chat(chat) => chat_health(chat, &launcher.environment).await,
        }
    }
}

async fn cli_health(cli: &Arc<Cli>, launcher: &Arc<Launcher>) -> Health {
    // Outside the repository, whose own settings could pass for a login.
    let elsewhere =
        tempfile::tempdir().map_err(|error| format!("no temporary folder can be made: {error}"))?;
    let installed = cli.inspect(launcher, elsewhere.path()).await?;
    let found = match &installed.version {
        Some(version) => version.clone(),
        None if cli.version.is_empty() => installed.program.display().to_string(),
        None => cli.ask_version(&installed, launcher, elsewhere.path()).await?,
    };
    if let Some(key) = installed.keys.iter().find(|key| launcher.environment.variable(key).is_some()) {
        return Ok(format!("{found}; uses {key}, which overrides any subscription login"));
    }
    if cli.login.is_empty() {
        return Ok(format!("{found}; it declares no login check"));
    }
    let said = cli.look_up(&cli.login, &installed, launcher, elsewhere.path()).await?;
    if !said.success {
        return Err(format!(
            "{found}; not logged in; {}",
            cli.login_fix.as_ref().map_or("log in".into(), |fix| format!("run `{fix}`"))
        ));
    }
    let method = serde_json::from_str::<serde_json::Value>(&said.stdout).ok();
    let method = method
        .as_ref()
        .and_then(|status| status["authMethod"].as_str())
        .map(|method| format!("logged in with {method}"));
    let printed = said
        .stderr
        .lines()
        .chain(said.stdout.lines())
        .rfind(|line| !line.trim().is_empty())
        .unwrap_or("logged in");
    // Codex follows this with a part of the key.
    let printed = printed.split(" - ").next().unwrap_or(printed);
    Ok(format!("{found}; {}", one_line(method.as_deref().unwrap_or(printed), 100)))
}

async fn chat_health(chat: &Chat, environment: &Environment) -> Health {
    let endpoint = chat.endpoint(environment)?;
    if let Some(key) = &chat.key_env {
        return Ok(format!("{key} is set"));
    }
    let response = endpoint
        .request(reqwest::Method::GET, chat.wire.models_path())
        .timeout(Duration::from_secs(10))
        .send()
        .await;
    match response
        .map_err(|error| format!("its server does not answer: {}; start it", http::cause(error)))?
        .status()
    {
        status if status.is_success() => Ok("its server answers".into()),
        status => Err(format!(
            "its server answers HTTP {}; check its address, and whether it needs `key-env`",
            status.as_u16()
        )),
    }
}
