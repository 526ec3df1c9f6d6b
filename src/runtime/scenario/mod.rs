//! Scenarios: scripted answers, verdicts, failures and delays, and what to expect of them.

mod file;

use std::fmt;
use std::marker::PhantomData;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value as Json, json};

pub use file::{ScenarioFile, mistake};

/// A scripted run. Sections are keyed by stage: the one that makes the call, or a `call` around it.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Scenario {
    /// Shown by `jev-planner test`.
    pub name: Option<String>,
    /// A file, relative to this one, or a built-in workflow. By default `NAME.kdl` beside `NAME.test.yaml`.
    pub workflow: Option<String>,
    pub task: Option<String>,
    /// As for `--agents`. By default `codex` and `claude`.
    pub agents: Vec<String>,
    /// Params, as for `--set`.
    pub set: IndexMap<String, Json>,
    /// The repository's files, for `read` and `missing_paths`.
    pub files: IndexMap<String, String>,
    /// By stage, then by agent or `*`.
    pub answers: IndexMap<String, IndexMap<String, Steps<Answer>>>,
    pub verdicts: IndexMap<String, Steps<Ruling>>,
    pub programs: IndexMap<String, Steps<ProgramRun>>,
    pub decisions: IndexMap<String, Steps<Pick>>,
    #[serde(skip_serializing)]
    pub expect: Expect,
    /// Makes up what is not scripted, at the high or the low end of its range.
    #[serde(skip)]
    pub improvise: Option<bool>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Answer {
    pub text: Option<String>,
    /// Added to the text as a fenced block.
    pub json: Option<Json>,
    /// Seconds on the virtual clock.
    pub after: f64,
    /// The call fails for this reason.
    pub fail: Option<String>,
    /// The agent has lost the conversation.
    pub lost: bool,
    /// The text is held against the `check`s of its `ask`. Otherwise it stands for one that passes them.
    pub checked: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ruling {
    pub after: f64,
    pub fail: Option<String>,
    /// By question: a number; for a choice an option, or each option's probability; for a score also
    /// `score` with `confidence`.
    #[serde(flatten)]
    pub answers: IndexMap<String, Json>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ProgramRun {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub after: f64,
    pub fail: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Decision")]
pub struct Pick {
    pub choice: String,
    #[serde(default)]
    pub comment: String,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Expect {
    /// The workflow's own stages, in the order they run.
    pub path: Option<Vec<String>>,
    pub agent_calls: Option<u64>,
    pub judge_calls: Option<u64>,
    pub prompts: Vec<ExpectedPrompt>,
    /// The whole output.
    pub output: Option<String>,
    pub output_has: Vec<String>,
    /// A part of the `--json` result.
    pub result: Option<Json>,
    /// By default 0, or 1 if `error` is given.
    pub exit: Option<u8>,
    /// A part of the reason why the run fails or is refused.
    pub error: Option<String>,
}

/// Holds for every prompt of the stage, unless `agent` or `call` narrows that down.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectedPrompt {
    pub stage: String,
    pub agent: Option<String>,
    /// Which of the matching prompts, from 1.
    pub call: Option<usize>,
    #[serde(default)]
    pub has: Vec<String>,
    #[serde(default)]
    pub lacks: Vec<String>,
}

/// One step, or a list with a step for each call, whose last repeats.
#[derive(Debug, Serialize)]
pub struct Steps<T>(Vec<T>);

impl<T> Default for Steps<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Steps<T> {
    pub fn nth(&self, index: usize) -> Option<&T> {
        self.0.get(index).or(self.0.last())
    }

    pub fn add(&mut self, step: T) -> &T {
        self.0.push_mut(step)
    }
}

pub trait Step: DeserializeOwned + JsonSchema {
    /// The field that a plain string stands for.
    const SHORT_FOR: Option<&'static str> = None;
}

impl Step for Ruling {}

impl Step for Answer {
    const SHORT_FOR: Option<&'static str> = Some("text");
}

impl Step for ProgramRun {
    const SHORT_FOR: Option<&'static str> = Some("stdout");
}

impl Step for Pick {
    const SHORT_FOR: Option<&'static str> = Some("choice");
}

// By hand, since an untagged enum would lose the place and the wording of a mistake.
impl<'de, T: Step> Deserialize<'de> for Steps<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms<T>(PhantomData<T>);
        impl<'de, T: Step> Visitor<'de> for Forms<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(if T::SHORT_FOR.is_some() {
                    "a quoted text, a map, or a list of those"
                } else {
                    "a map, or a list of maps"
                })
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                let field = T::SHORT_FOR.ok_or_else(|| E::invalid_type(de::Unexpected::Str(text), &self))?;
                Ok(vec![serde_json::from_value(json!({field: text})).map_err(E::custom)?])
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
                Ok(vec![T::deserialize(MapAccessDeserializer::new(map))?])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
                Ok(Vec::<Steps<T>>::deserialize(SeqAccessDeserializer::new(list))?
                    .into_iter()
                    .flat_map(|steps| steps.0)
                    .collect())
            }
        }
        deserializer.deserialize_any(Forms(PhantomData)).map(Steps)
    }
}

impl<T: Step> JsonSchema for Steps<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("{}Steps", T::schema_name()).into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let short = T::SHORT_FOR.map(|field| format!("Short for `{field}`."));
        let short = short.map(|about| schemars::json_schema!({"type": "string", "description": about}));
        let forms: Vec<_> = short.into_iter().chain([generator.subschema_for::<T>()]).collect();
        schemars::json_schema!({"anyOf": [{"anyOf": forms}, {"type": "array", "items": {"anyOf": forms}}]})
    }
}

impl Scenario {
    /// As a document of a scenario file, without the keys that have their defaults.
    pub fn to_yaml(&self) -> String {
        fn trim(object: &mut Json, keeps: &dyn Fn(&str) -> bool) {
            let is_default =
                |value: &Json| [json!(null), json!(false), json!(0), json!(0.0), json!("")].contains(value);
            object
                .as_object_mut()
                .into_iter()
                .for_each(|fields| fields.retain(|key, value| keeps(key) || !is_default(value)));
        }
        fn values(json: &mut Json) -> Vec<&mut Json> {
            match json {
                Json::Object(fields) => fields.values_mut().collect(),
                Json::Array(items) => items.iter_mut().collect(),
                _ => Vec::new(),
            }
        }
        let mut json = json!(self);
        values(&mut json["answers"])
            .into_iter()
            .flat_map(values)
            .flat_map(values)
            .for_each(|step| trim(step, &|_| false));
        for section in ["verdicts", "programs", "decisions"] {
            let is_answer = |key: &str| section == "verdicts" && !["after", "fail"].contains(&key);
            values(&mut json[section]).into_iter().flat_map(values).for_each(|step| trim(step, &is_answer));
        }
        json.as_object_mut()
            .into_iter()
            .for_each(|sections| sections.retain(|_, section| !section.is_null() && *section != json!({})));
        serde_saphyr::to_string(&json).unwrap_or_else(|_| format!("{json}\n"))
    }
}

/// `real` for `real_2`.
pub fn unnumbered(id: &str) -> &str {
    id.rsplit_once('_').filter(|(_, number)| number.parse::<usize>().is_ok()).map_or(id, |(name, _)| name)
}
