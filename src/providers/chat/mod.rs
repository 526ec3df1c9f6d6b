//! Agents behind a model API: one loop of requests and tools, over any of four wires.

mod agent;
mod completion;
mod conversation;
mod cut;
mod errors;
mod pictures;
mod snapshot;
mod so_far;
mod tools;
mod wire;
mod writing_tools;

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use serde_json::{Map, Value as Json, json};

use crate::platform::Environment;
use crate::platform::http::Endpoint;
use crate::template::{Term, Value};
use crate::text::quoted;
pub use agent::ChatAgent;
use wire::Request;
pub use wire::WireKind;

/// What a header's template sees.
pub const HEADER_NAMES: [&str; 2] = ["key", "env"];

/// A `chat` entry of the registry.
pub struct Chat {
    pub wire: WireKind,
    pub url: String,
    pub url_env: Option<String>,
    pub key_env: Option<String>,
    pub model: Option<String>,
    pub effort_field: Option<String>,
    pub replay_reasoning: bool,
    pub detect_truncation: bool,
    pub has_tools: bool,
    pub sees_pictures: bool,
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
        let wire = self.wire.wire();
        if let Some((name, key)) = wire.key_header().zip(key) {
            endpoint.headers.remove(AUTHORIZATION);
            endpoint.headers.insert(name, header_value(name, key.into())?);
        }
        for (name, value) in wire.headers() {
            endpoint.headers.insert(*name, HeaderValue::from_static(value));
        }
        let names = |name: &str| match name {
            "key" => key.map(Value::from),
            "env" => Some(Value::from_pairs(environment.texts())),
            _ => None,
        };
        for (name, template) in &self.headers {
            endpoint.headers.remove(name);
            let Some(template) = template else { continue };
            endpoint.headers.insert(name, header_value(name.as_str(), template.render(&names)?)?);
        }
        Ok(endpoint)
    }

    /// The fields that set the effort, if it takes one.
    pub fn effort(&self, level: &str) -> Option<Json> {
        self.effort_field
            .as_ref()
            .map(|field| json!({field: level}))
            .or_else(|| self.wire.wire().effort(level))
    }

    /// A level that the API would refuse is otherwise found only when its stage is reached.
    pub fn check_effort(&self, level: &str) -> Result<(), String> {
        let known = self.wire.wire().efforts();
        if known.is_empty() || self.effort_field.is_some() || known.contains(&&*level.to_lowercase()) {
            return Ok(());
        }
        Err(format!("its API takes {}", quoted(known)))
    }

    fn body(&self, request: &Request, effort: Option<&str>) -> Json {
        let mut body = self.wire.wire().body(request);
        merge(&mut body, self.body.clone().into());
        if let Some(effort) = effort.and_then(|level| self.effort(level)) {
            merge(&mut body, effort);
        }
        body
    }

    pub fn identity(&self, environment: &Environment) -> Json {
        let headers = self
            .headers
            .iter()
            .map(|(name, value)| json!([name.as_str(), value.as_ref().map(Term::written)]));
        let address = self.address(environment).0.trim_end_matches('/');
        let Self { effort_field, replay_reasoning, has_tools, body, .. } = self;
        let usual =
            json!([address, effort_field, replay_reasoning, has_tools, body, headers.collect::<Json>()]);
        // A plain chat entry keeps the identity under which released journals have its answers.
        if self.wire.is_chat() && !self.sees_pictures {
            usual
        } else {
            json!([usual, self.wire, self.sees_pictures])
        }
    }
}

fn header_value(name: &str, text: String) -> Result<HeaderValue, String> {
    let mut value = HeaderValue::try_from(text)
        .map_err(|_| format!("its header `{name}` has characters that no header can have"))?;
    value.set_sensitive(true);
    Ok(value)
}

/// Objects are joined field by field, and a null removes a field.
fn merge(body: &mut Json, changes: Json) {
    match (body, changes) {
        (Json::Object(fields), Json::Object(changes)) => {
            for (key, change) in changes {
                if change.is_null() {
                    fields.shift_remove(&key);
                } else {
                    merge(fields.entry(key).or_insert(Json::Null), change);
                }
            }
        }
        (body, change) => *body = change,
    }
}
