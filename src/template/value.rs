//! Conversions of the values that templates work on.

use std::cmp::Ordering;

use minijinja::value::{Serde, ValueKind};
use serde_json::Value as Json;

use super::Value;

pub const LARGEST: usize = 128 * crate::text::MIB;
pub const TOO_LARGE: &str = "this value is larger than the limit of 128 MiB, or nested more than 64 deep";

pub fn from(value: impl serde::Serialize) -> Value {
    Serde(value).into()
}

/// Without the fields that are none.
pub fn json(value: &Value) -> Json {
    match value.kind() {
        ValueKind::Map => pairs(value)
            .iter()
            .filter(|(_, v)| !v.is_none())
            .map(|(key, value)| (text(key), json(value)))
            .collect(),
        ValueKind::Seq | ValueKind::Iterable => items(value).unwrap_or_default().iter().map(json).collect(),
        _ => serde_json::to_value(value).unwrap_or_default(),
    }
}

/// As `{{ value }}` shows it: text as it is, none as nothing, and the rest as JSON.
pub fn text(value: &Value) -> String {
    match value.as_str() {
        Some(text) => text.into(),
        None if value.is_none() => String::new(),
        None => json(value).to_string(),
    }
}

/// A value in a few words, for a message.
pub fn brief(value: &Value) -> String {
    if value.is_none() { "none".into() } else { crate::text::one_line(&json(value).to_string(), 60) }
}

pub fn boolean(value: &Value) -> Option<bool> {
    (value.kind() == ValueKind::Bool).then(|| value.is_true())
}

pub fn number(value: &Value) -> Option<f64> {
    value.is_number().then(|| f64::try_from(value.clone()).ok())?.filter(|number| number.is_finite())
}

pub fn count(value: &Value) -> Option<usize> {
    value.as_usize().filter(|_| value.is_number())
}

/// A list's items or a map's keys.
pub fn items(value: &Value) -> Option<Vec<Value>> {
    let collection = matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable | ValueKind::Map);
    Some(value.try_iter().ok().filter(|_| collection)?.collect())
}

pub fn words(value: &Value) -> Option<Vec<String>> {
    items(value)?.iter().map(|item| item.as_str().map(str::to_owned)).collect()
}

/// For a command line: a list's items, or else the one value.
pub fn arguments(value: &Value) -> Vec<String> {
    let each = items(value).filter(|_| value.kind() == ValueKind::Seq);
    each.unwrap_or(vec![value.clone()]).iter().map(text).collect()
}

/// A map's entries; nothing for any other value.
pub fn pairs(value: &Value) -> Vec<(Value, Value)> {
    let keys = items(value).filter(|_| value.kind() == ValueKind::Map).unwrap_or_default();
    keys.into_iter().map(|key| (key.clone(), value.get_item(&key).unwrap_or_default())).collect()
}

pub fn field(record: &Value, name: &str) -> Option<Value> {
    record.get_attr(name).ok().filter(|value| !value.is_undefined() && !value.is_none())
}

/// Orders like with like, and nothing else.
pub fn compare(left: &Value, right: &Value) -> Result<Ordering, String> {
    match (left.kind(), right.kind()) {
        (ValueKind::Seq, ValueKind::Seq) => {
            let pairs = items(left).into_iter().flatten().zip(items(right).into_iter().flatten());
            let difference =
                pairs.map(|(left, right)| compare(&left, &right)).find(|order| *order != Ok(Ordering::Equal));
            difference.unwrap_or(Ok(left.len().cmp(&right.len())))
        }
        (ValueKind::String, ValueKind::String) | (ValueKind::Bool, ValueKind::Bool) => Ok(left.cmp(right)),
        _ if number(left).and(number(right)).is_some() => Ok(left.cmp(right)),
        _ => Err(format!("{} cannot be ordered against {}", brief(left), brief(right))),
    }
}

/// A plain copy with no lazy list and no `undefined` in it.
pub fn settle(value: &Value) -> Result<Value, String> {
    settle_within(value, &mut { LARGEST }, 0)
}

/// As [`settle`], in at most `room` bytes, which it uses up.
pub fn settle_within(value: &Value, room: &mut usize, depth: usize) -> Result<Value, String> {
    let size = size_of::<Value>() + value.as_str().map_or(0, str::len);
    *room = room.checked_sub(size).filter(|_| depth < 64).ok_or(TOO_LARGE)?;
    let mut inner = |value: Value| settle_within(&value, room, depth + 1);
    match value.kind() {
        ValueKind::Undefined | ValueKind::Invalid => Err("a value is missing".into()),
        ValueKind::Seq | ValueKind::Iterable => {
            let items = value.try_iter().map_err(|error| error.to_string())?;
            items.map(inner).collect::<Result<Vec<_>, _>>().map(Value::from)
        }
        ValueKind::Map => {
            let pairs = pairs(value).into_iter().map(|(key, value)| Ok((inner(key)?, inner(value)?)));
            pairs.collect::<Result<Vec<_>, String>>().map(Value::from_pairs)
        }
        _ => Ok(value.clone()),
    }
}
