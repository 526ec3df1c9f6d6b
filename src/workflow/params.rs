//! Giving params their values.

use indexmap::IndexMap;
use minijinja::value::ValueKind;

use super::{Assertion, Name, Param, Roster, TaskKind, Workflow};
use crate::template::{Names, Value, diff, value};
use crate::text::{quoted, suggest};

/// What a run is given.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub roster: &'a Roster,
    /// The params that are set, as typed.
    pub settings: &'a IndexMap<String, String>,
    /// None where there is no run, and so no task.
    pub task: Option<&'a str>,
    pub max_calls: u64,
}

pub type Values = IndexMap<String, Value>;

impl Param {
    /// Checks a value against the param's bounds.
    pub fn admit(&self, given: &Value) -> Result<(), String> {
        let number = value::number(given);
        let wanted = match (self.min, self.max) {
            _ if !self.one_of.is_empty()
                && !self.one_of.iter().any(|word| Some(word.as_str()) == given.as_str()) =>
            {
                format!("one of {}", quoted(&self.one_of))
            }
            (None, None) => return Ok(()),
            (min, max)
                if number
                    .is_some_and(|n| min.is_none_or(|min| n >= min) && max.is_none_or(|max| n <= max)) =>
            {
                return Ok(());
            }
            (Some(min), Some(max)) => format!("a number from {min} to {max}"),
            (Some(min), None) => format!("a number, {min} or more"),
            (None, Some(max)) => format!("a number, {max} or less"),
        };
        Err(self.must_be(&wanted, &value::brief(given)))
    }

    fn must_be(&self, wanted: &str, found: &str) -> String {
        format!("`{}` must be {wanted}, not {found}", self.name.text)
    }

    /// Reads what was typed as the type of the param's default.
    fn convert(&self, typed: &str, default: Option<&Value>) -> Result<Value, String> {
        let word = typed.trim();
        let bounded = self.min.or(self.max).is_some();
        let (wanted, converted) = match default.map(Value::kind) {
            Some(ValueKind::Bool) => (
                "true or false",
                word.trim_start_matches('#').to_lowercase().parse::<bool>().ok().map(Value::from),
            ),
            Some(ValueKind::Number) if default.is_some_and(Value::is_integer) => {
                ("a whole number", word.parse::<i64>().ok().map(Value::from))
            }
            kind if bounded
                && kind != Some(ValueKind::Number)
                && let Ok(whole) = word.parse::<i64>() =>
            {
                ("", Some(whole.into()))
            }
            kind if kind == Some(ValueKind::Number) || bounded => {
                ("a number", word.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from))
            }
            Some(ValueKind::Seq) if !word.starts_with('[') => (
                "",
                Some(
                    word.split(',')
                        .map(str::trim)
                        .filter(|item| !item.is_empty())
                        .map(Value::from)
                        .collect::<Vec<_>>()
                        .into(),
                ),
            ),
            Some(kind @ (ValueKind::Seq | ValueKind::Map)) => {
                let parsed = serde_json::from_str::<serde_json::Value>(word).ok().map(value::from);
                ("JSON like its default", parsed.filter(|parsed| parsed.kind() == kind))
            }
            _ => {
                let listed = self.one_of.iter().find(|option| option.eq_ignore_ascii_case(word));
                ("", Some(listed.map_or(typed, String::as_str).into()))
            }
        };
        converted.ok_or_else(|| self.must_be(wanted, &format!("`{typed}`")))
    }
}

impl Workflow {
    /// The params that `--set` names, as values of their types.
    pub fn given(&self, settings: &IndexMap<String, String>, built_in: Names) -> Result<Values, String> {
        if let Some(name) = settings.keys().find(|name| self.param(name).is_none()) {
            let hint =
                if self.params.is_empty() { "it has none".into() } else { suggest(name, self.param_names()) };
            return Err(format!("the workflow `{}` has no param `{name}`; {hint}", self.name.text));
        }
        let mut values = Values::new();
        for param in &self.params {
            let names = |name: &str| values.get(name).cloned().or_else(|| built_in(name));
            let default = param.default.as_ref().and_then(|default| default.eval(&names).ok());
            let typed = settings
                .get(&param.name.text)
                .map(|typed| param.convert(typed, default.as_ref()))
                .transpose()?;
            values.extend(typed.or(default).map(|value| (param.name.text.clone(), value)));
        }
        values.retain(|name, _| settings.contains_key(name));
        Ok(values)
    }

    pub fn check_task(&self, task: Option<Value>) -> Result<(), String> {
        let Some(task) = task.filter(|_| self.task == TaskKind::Diff) else { return Ok(()) };
        diff::check(task.as_str().unwrap_or_default())
            .map_err(|why| format!("the workflow `{}` needs a diff as its task, but {why}", self.name.text))
    }

    /// Every param's value, from those given and the defaults, once the `require`s hold.
    pub fn bind(&self, given: &Values, built_in: Names) -> Result<Values, String> {
        self.check_task(built_in("task"))?;
        let mut values = Values::new();
        for param in &self.params {
            let name = &param.name.text;
            let value = match (given.get(name), &param.default) {
                (Some(value), _) => value.clone(),
                (_, Some(default)) => {
                    default.eval(&|name| values.get(name).cloned().or_else(|| built_in(name)))?
                }
                _ => {
                    return Err(format!(
                        "the workflow `{}` needs a value for `{name}`: pass --set {name}=…",
                        self.name.text
                    ));
                }
            };
            param.admit(&value)?;
            values.insert(name.clone(), value);
        }
        self.check_requires(values.clone(), built_in)?;
        Ok(values)
    }

    fn check_requires(&self, mut values: Values, built_in: Names) -> Result<(), String> {
        let mut vars = &self.vars[..];
        for Assertion { condition, message } in &self.requires {
            // Only those up to the last that it reads, since an earlier `require` may guard the others.
            let is_read =
                |name: &Name| condition.names.contains(&name.text) || message.names.contains(&name.text);
            let needed = vars.iter().rposition(|(name, _)| is_read(name)).map_or(0, |last| last + 1);
            for (name, term) in vars.split_off(..needed).unwrap_or_default() {
                let value = term.eval(&|name| values.get(name).cloned().or_else(|| built_in(name)))?;
                values.insert(name.text.clone(), value);
            }
            let names = |name: &str| values.get(name).cloned().or_else(|| built_in(name));
            if !condition.holds(&names)? {
                return Err(message.render(&names)?);
            }
        }
        Ok(())
    }
}
