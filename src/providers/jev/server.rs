//! Where a System One judge is: TypeSafe's, or one that an entry declares.

use std::sync::Arc;

use crate::platform::Environment;
use crate::providers::price::Pricing;
use crate::record::entry::Answerer;
use crate::workflow::JEV;

pub const KEY_VARIABLE: &str = "TYPESAFE_API_KEY";
const ADDRESS_VARIABLE: &str = "TYPESAFE_BASE_URL";

#[derive(Clone)]
pub struct JudgeServer {
    pub name: String,
    pub label: String,
    pub url: String,
    pub key_env: Option<String>,
    pub model: String,
    pub pricing: Arc<Pricing>,
}

/// How messages name what a user may have to mend.
pub(super) struct Words<'a> {
    pub owner: &'a str,
    pub address: &'a str,
    pub key: &'a str,
    pub model: &'a str,
}

pub fn default_model(environment: &Environment) -> String {
    environment.variable("TYPESAFE_DEFAULT_MODEL").unwrap_or("jev-latest").into()
}

impl JudgeServer {
    pub fn jev(model: &str, environment: &Environment) -> Self {
        Self {
            name: JEV.into(),
            label: "Jev".into(),
            url: environment.variable(ADDRESS_VARIABLE).unwrap_or("https://api.typesafe.ai").into(),
            key_env: Some(KEY_VARIABLE.into()),
            model: model.into(),
            pricing: Pricing::listed("typesafe").into(),
        }
    }

    pub fn key<'e>(&self, environment: &'e Environment) -> Result<Option<&'e str>, String> {
        let Some(variable) = &self.key_env else { return Ok(None) };
        environment.variable(variable).map(Some).ok_or_else(|| match self.name.as_str() {
            JEV => format!("{variable} is not set; get a key at https://console.typesafe.ai/keys"),
            _ => format!("{variable} is not set, which the judge {} needs", self.label),
        })
    }

    pub fn answerer(&self) -> Answerer {
        let address = crate::providers::digest(&self.url.trim_end_matches('/').into());
        Answerer { name: self.model.clone(), resolved: Some(address), may_write: false }
    }

    pub(super) fn words(&self) -> Words<'_> {
        let key = self.key_env.as_deref().unwrap_or("whether it needs `key-env`");
        match self.name.as_str() {
            JEV => Words { owner: "TypeSafe", address: ADDRESS_VARIABLE, key, model: "--judge-model" },
            _ => Words { owner: &self.label, address: "its `url`", key, model: "its `model`" },
        }
    }
}
