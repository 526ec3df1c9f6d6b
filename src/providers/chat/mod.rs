//! Agents behind an OpenAI-compatible chat API.

mod agent;
mod completion;
mod conversation;
mod cut;
mod errors;
mod snapshot;
mod tools;

use reqwest::header::{HeaderName, HeaderValue};
use serde_json::{Map, Value as Json, json};

use crate::platform::Environment;
use crate::platform::http::Endpoint;
use crate::template::{Term, Value};
pub use agent::ChatAgent;

/// What a header's template sees.
pub const HEADER_NAMES: [&str; 2] = ["key", "env"];

/// A `chat` entry of the registry.
pub struct Chat {
    pub url: String,
    pub url_env: Option<String>,
    pub key_env: Option<String>,
    pub model: Option<String>,
    pub effort_field: Option<String>,
    pub replay_reasoning: bool,
    pub detect_truncation: bool,
    pub has_tools: bool,
    /// Error codes and types that look transient and are not.
    pub final_errors: Vec<String>,
    /// Fields that are added to each request. A null removes one.
    pub body: Map<String, Json>,
    /// None removes a header.
    pub headers: Vec<(HeaderName, Option<Term>)>,
}

impl Chat {
    pub fn key<'e>(&self, environment: &'e Environment) -> Result<Option<&'e str>, String> {
        let Some(name) = &self.key_env else { return Ok(None) };
        environment
            .variable(name)
            .map(Some)
            .ok_or_else(|| format!("{name} is not set; export your API key as {name}"))
    }

    /// The base address, and where the user set it.
    fn address<'a>(&'a self, environment: &'a Environment) -> (&'a str, &'a str) {
        let overridden = self.url_env.as_deref().and_then(|name| Some((environment.variable(name)?, name)));
        overridden.unwrap_or((&self.url, "its `url`"))
    }

    pub fn endpoint(&self, environment: &Environment) -> Result<Endpoint, String> {
        let (url, named_by) = self.address(environment);
        let key = self.key(environment)?;
        let mut endpoint = Endpoint::new(url, named_by, key)?;
        let names = |name: &str| match name {
            "key" => key.map(Value::from),
            "env" => Some(Value::from_pairs(environment.texts())),
            _ => None,
        };
        for (name, template) in &self.headers {
            endpoint.headers.remove(name);
            let Some(template) = template else { continue };
            let mut value = HeaderValue::try_from(template.render(&names)?)
                .map_err(|_| format!("its header `{name}` has characters that no header can have"))?;
            value.set_sensitive(true);
            endpoint.headers.insert(name, value);
        }
        Ok(endpoint)
    }

    pub fn identity(&self, environment: &Environment) -> Json {
        let headers = self
            .headers
            .iter()
            .map(|(name, value)| json!([name.as_str(), value.as_ref().map(Term::written)]));
        let address = self.address(environment).0.trim_end_matches('/');
        json!([
            address,
            self.effort_field,
            self.replay_reasoning,
            self.has_tools,
            self.body,
            headers.collect::<Json>()
        ])
    }
}
