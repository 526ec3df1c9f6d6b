//! Checking a provider without paying for a call.

use std::sync::Arc;
use std::time::Duration;

use super::chat::Chat;
use super::cli::{Cli, last_words};
use super::{Provider, Transport};
use crate::platform::process::Launcher;
use crate::platform::secrets::variable;
use crate::text::one_line;

/// What was found, or what is wrong and how to mend it.
pub type Health = Result<String, String>;

impl Provider {
    pub async fn health(&self, launcher: &Arc<Launcher>) -> Health {
        match &self.transport {
            Transport::Cli(cli) => cli_health(cli, launcher).await,
            Transport::Chat(chat) => chat_health(chat).await,
        }
    }
}

async fn cli_health(cli: &Cli, launcher: &Arc<Launcher>) -> Health {
    let mut found = cli.locate()?.display().to_string();
    // Outside the repository, whose own settings could pass for a login.
    let elsewhere =
        tempfile::tempdir().map_err(|error| format!("no temporary folder can be made: {error}"))?;
    if !cli.version.is_empty() {
        let said = cli.look_up(&cli.version, launcher, elsewhere.path()).await?;
        if !said.success {
            return Err(format!(
                "`{}` does not start: {}; install it again",
                cli.program,
                last_words(&said.stderr)
            ));
        }
        found = one_line(&said.stdout, 80);
    }
    if let Some(key) = cli.own_keys.iter().find(|key| variable(key).is_some()) {
        return Ok(format!("{found}; uses {key}, which overrides any subscription login"));
    }
    if cli.login.is_empty() {
        return Ok(format!("{found}; it declares no login check"));
    }
    let said = cli.look_up(&cli.login, launcher, elsewhere.path()).await?;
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

async fn chat_health(chat: &Chat) -> Health {
    let endpoint = chat.endpoint()?;
    if let Some(key) = &chat.key_env {
        return Ok(format!("{key} is set"));
    }
    let response =
        endpoint.request(reqwest::Method::GET, "/models").timeout(Duration::from_secs(10)).send().await;
    match response
        .map_err(|error| {
            format!("its server does not answer: {}; start it", crate::platform::http::cause(error))
        })?
        .status()
    {
        status if status.is_success() => Ok("its server answers".into()),
        status => Err(format!(
            "its server answers HTTP {}; check its address, and whether it needs `key-env`",
            status.as_u16()
        )),
    }
}
