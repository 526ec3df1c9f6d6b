//! Scenario files: scripted answers, verdicts, failures and delays, and what to expect of them.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value as Json, json};

use crate::diagnostic::refusal::{Refusal, read_source};
use crate::diagnostic::{Code, Problem, Problems, Source, Span};
use crate::text;
use crate::workflow::{Action, ActionKind, Program, Roster};

const SEE_THE_MANUAL: &str = "docs/testing.md describes scenarios";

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

/// The scenarios of one file, separated by `---`.
pub struct ScenarioFile {
    pub source: Arc<Source>,
    pub scenarios: Vec<Scenario>,
}

impl ScenarioFile {
    pub fn read(path: &Path) -> Result<Self, Refusal> {
        let source = read_source(path)?;
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let scenarios: Vec<_> = serde_saphyr::from_str_multiple_with_options(&source.text, options)
            .map_err(|error| mistake(&source, &error, SEE_THE_MANUAL))?;
        if scenarios.is_empty() {
            return Err(source
                .span(0..0)
                .problem(Code::Scenario, "this file holds no scenario", "start with `task: …`")
                .into());
        }
        Ok(Self { source, scenarios })
    }

    pub fn find(&self, word: &str) -> Span {
        let text = &self.source.text;
        let stands_alone = |at: &usize| {
            !text[..*at].ends_with(is_word_part) && !text[at + word.len()..].starts_with(is_word_part)
        };
        let at = text
            .match_indices(&format!("{word}:"))
            .chain(text.match_indices(word))
            .map(|(at, _)| at)
            .find(stands_alone);
        self.source.span(at.map_or(0..0, |at| at..at + word.len()))
    }

    /// A misspelt name would otherwise script nothing, and the scenario could pass for the wrong reason.
    pub fn check(&self, scenario: &Scenario, program: &Program, roster: &Roster) -> Result<(), Problems> {
        let mut problems = Problems::default();
        let mut known = |what: &str, word: &String, names: &[String]| {
            if !names.contains(word) {
                problems.unknown(
                    &self.find(word),
                    Code::Scenario,
                    format!("there is no {what} `{word}`"),
                    word,
                    names,
                );
            }
        };
        let stages = |kind: ActionKind| -> Vec<_> {
            let can_hold = |stage: &&crate::workflow::Stage| {
                [kind, ActionKind::Call].contains(&stage.kind()) || !stage.body().is_empty()
            };
            program.stages().filter(can_hold).map(|stage| stage.name.text.clone()).collect()
        };
        let params: Vec<_> = program.root.param_names().map(str::to_owned).collect();
        scenario.set.keys().for_each(|name| known("param", name, &params));
        let prompts = &scenario.expect.prompts;
        scenario
            .answers
            .keys()
            .chain(prompts.iter().map(|prompt| &prompt.stage))
            .for_each(|stage| known("`ask` stage", stage, &stages(ActionKind::Ask)));
        scenario.verdicts.keys().for_each(|stage| known("`judge` stage", stage, &stages(ActionKind::Judge)));
        scenario.programs.keys().for_each(|stage| known("`exec` stage", stage, &stages(ActionKind::Exec)));
        scenario.decisions.keys().for_each(|stage| known("`human` stage", stage, &stages(ActionKind::Human)));
        let named = scenario
            .answers
            .values()
            .flat_map(IndexMap::keys)
            .chain(prompts.iter().filter_map(|prompt| prompt.agent.as_ref()));
        named.filter(|agent| *agent != "*").for_each(|agent| known("agent", agent, &roster.names()));

        let judges = program
            .stages()
            .filter_map(|stage| if let Action::Judge(judge) = &stage.action { Some(judge) } else { None });
        let questions: Vec<_> =
            judges.flat_map(|judge| &judge.questions).map(|question| question.name.text.clone()).collect();
        for id in
            scenario.verdicts.values().flat_map(|steps| &steps.0).flat_map(|ruling| ruling.answers.keys())
        {
            if !questions.iter().any(|name| name == unnumbered(id)) {
                known("question", id, &questions);
            }
        }
        problems.or(()).map_err(|problems| odd_space(&self.source).map_or(problems, Problems::from))
    }
}

pub fn mistake(source: &Arc<Source>, error: &serde_saphyr::Error, help: &str) -> Problem {
    let at = error
        .location()
        .map_or(source.span(0..0), |at| source.span_at(at.line() as usize, at.column() as usize));
    let (message, rest) = (error.to_string(), &source.text[at.range.start..]);
    let is_quoted = rest
        .strip_prefix(['"', '\''])
        .and_then(|rest| rest.split(['"', '\'']).next())
        .is_some_and(text::is_literal);
    match odd_space(source) {
        Some(problem) => problem,
        None if is_quoted && message.starts_with("invalid") => {
            at.problem(Code::Scenario, "this is quoted, which makes it text", "write it without quotes")
        }
        None => at.problem(Code::Scenario, message.split(" at line ").next().unwrap_or_default(), help),
    }
}

/// The first one that stands where YAML needs a plain space.
fn odd_space(source: &Arc<Source>) -> Option<Problem> {
    let is_structural =
        |at: &usize| source.text[..*at].trim_end_matches(' ').ends_with(['\n', ':', '-', ',', '{', '[']);
    let at = source.text.match_indices(text::is_odd_space).map(|(at, _)| at).find(is_structural)?;
    Some(source.span(at..at + 1).problem(
        Code::Scenario,
        "YAML does not take this for a space",
        text::ODD_SPACE,
    ))
}

fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// `real` for `real_2`.
pub fn unnumbered(id: &str) -> &str {
    id.rsplit_once('_').filter(|(_, number)| number.parse::<usize>().is_ok()).map_or(id, |(name, _)| name)
}
