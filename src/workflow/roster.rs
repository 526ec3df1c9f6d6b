//! The agents of a run, as workflows see them.

use serde::{Deserialize, Serialize};

use crate::template::types::Type;
use crate::template::{Value, value};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub label: String,
    pub provider: String,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub review_effort: Option<String>,
    pub reads_repo: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Roster {
    pub agents: Vec<Member>,
    /// The agent that stands in for the judge. It need not be one of `agents`.
    pub judge: Option<Member>,
}

impl Roster {
    pub fn names(&self) -> Vec<String> {
        self.agents.iter().map(|member| member.name.clone()).collect()
    }

    /// The agent of that name, or a hint.
    pub fn find(&self, name: &str) -> Result<&Member, String> {
        let found = self.agents.iter().find(|member| member.name == name);
        found.ok_or_else(|| {
            format!("this run's agents are {}; --agents picks others", crate::text::quoted(self.names()))
        })
    }

    pub fn everyone(&self) -> impl Iterator<Item = &Member> {
        self.agents.iter().chain(&self.judge)
    }

    pub fn label<'a>(&'a self, name: &'a str) -> &'a str {
        self.everyone().find(|member| member.name == name).map_or(name, |member| &member.label)
    }

    /// The value of `agents` or `roster`.
    pub fn value_of(&self, name: &str) -> Option<Value> {
        let described = |member: &Member| {
            let Member { label, provider, model, reads_repo, .. } = member;
            value::from(
                serde_json::json!({"label": label, "provider": provider, "model": model, "reads_repo": reads_repo}),
            )
        };
        match name {
            "agents" => Some(self.names().into()),
            "roster" => {
                Some(Value::from_pairs(self.agents.iter().map(|member| (&member.name, described(member)))))
            }
            _ => None,
        }
    }

    pub fn type_of(name: &str) -> Option<Type> {
        let texts = [("label", Type::text()), ("provider", Type::text()), ("model", Type::text().optional())];
        match name {
            "agents" => Some(Type::agent().list()),
            "roster" => Some(Type::record(texts.into_iter().chain([("reads_repo", Type::Bool)])).by_agent()),
            _ => None,
        }
    }
}
