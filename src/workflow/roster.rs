//! The agents of a run, as workflows see them.

use serde::{Deserialize, Serialize};

use super::Judges;
use crate::template::types::{Type, is_agent_name_part};
use crate::template::{Value, value};
use crate::text::one_line;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub label: String,
    pub provider: String,
    pub model: Option<String>,
    /// Nobody picked the model: it is the provider's.
    #[serde(default)]
    pub has_default_model: bool,
    pub effort: Option<String>,
    pub review_effort: Option<String>,
    pub reads_repo: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Roster {
    pub agents: Vec<Member>,
    #[serde(default, rename = "judge")]
    pub judges: Judges,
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

    /// These agents, each once and in this order.
    pub fn only(&self, names: &[String]) -> Result<Self, String> {
        let member = |name: &String| {
            let found = self.find(name).cloned();
            found.map_err(|help| format!("no agent is named `{}`; {help}", one_line(name, 60)))
        };
        if names.is_empty() {
            return Err("a called workflow needs at least one agent".into());
        }
        let agents = names.iter().collect::<indexmap::IndexSet<_>>().into_iter().map(member);
        Ok(Self { agents: agents.collect::<Result<_, _>>()?, judges: self.judges.clone() })
    }

    pub fn everyone(&self) -> impl Iterator<Item = &Member> {
        self.agents.iter().chain(self.judges.agents())
    }

    /// An agent or the judge.
    pub fn member(&self, name: &str) -> Option<&Member> {
        self.everyone().find(|member| member.name == name)
    }

    pub fn label<'a>(&'a self, name: &'a str) -> &'a str {
        self.member(name).map_or(name, |member| &member.label)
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

    /// Both of them, by name.
    pub fn values(&self) -> impl Iterator<Item = (&'static str, Value)> {
        ["agents", "roster"].into_iter().filter_map(|name| Some((name, self.value_of(name)?)))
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

/// A name becomes a file name and an option of the judge's.
pub fn check_agent_name(name: &str) -> Result<(), String> {
    let numbered_device = name.len() == 4
        && (name.starts_with("com") || name.starts_with("lpt"))
        && name.ends_with(|c: char| c.is_ascii_digit());
    if !name.starts_with(|c: char| c.is_ascii_lowercase())
        || !name.chars().all(is_agent_name_part)
        || name.len() > 24
    {
        Err(format!(
            "`{}` cannot name an agent: use a letter, then letters, digits or `-`, 24 at most",
            one_line(name, 40)
        ))
    } else if numbered_device || ["auto", "none", "tie", "con", "prn", "aux", "nul"].contains(&name) {
        Err(format!("`{name}` cannot name an agent: the word is reserved"))
    } else {
        Ok(())
    }
}
