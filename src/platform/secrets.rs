//! API keys: kept from subprocesses, and out of everything printed or stored.

use std::borrow::Cow;

/// Shorter values are stand-ins such as `ollama`, which may well occur in a plan.
const SHORTEST_SECRET: usize = 12;

#[derive(Clone, Default)]
pub struct Keys {
    pub variables: Vec<String>,
    secrets: Vec<(String, String)>,
}

/// An environment variable, trimmed. Blank means unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Keys {
    pub fn new(variables: Vec<String>) -> Self {
        let secret = |name: &String| {
            Some((variable(name).filter(|value| value.len() >= SHORTEST_SECRET)?, format!("[{name}]")))
        };
        Self { secrets: variables.iter().filter_map(secret).collect(), variables }
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let hide = |text: Cow<'a, str>, (secret, name): &(String, String)| {
            if text.contains(secret) { text.replace(secret, name).into() } else { text }
        };
        self.secrets.iter().fold(text.into(), hide)
    }

    /// Redacts every text inside a value.
    pub fn redact_all<T: serde::Serialize + serde::de::DeserializeOwned>(&self, value: T) -> T {
        match self.redact(&serde_json::to_string(&value).unwrap_or_default()) {
            Cow::Owned(redacted) => serde_json::from_str(&redacted).unwrap_or(value),
            Cow::Borrowed(_) => value,
        }
    }
}
