//! The filters that we add to minijinja's, or make stricter.

use indexmap::IndexMap;
use minijinja::Error;
use minijinja::value::{Rest, ValueKind};

use crate::template::fault::fault;
use crate::template::guards::get_path;
use crate::template::{FaultKind, Value, value};

fn list(value: &Value, filter: &str) -> Result<Vec<Value>, Error> {
    let items = value::items(value).filter(|_| value.kind() != ValueKind::Map);
    items.ok_or_else(|| fault(format!("`{filter}` needs a list, not {}", value::brief(value))))
}

/// Optional fields are none, so `default` and `is defined` take that for missing too.
pub fn is_absent(value: &Value) -> bool {
    value.is_undefined() || value.is_none()
}

pub fn default(value: &Value, fallback: Option<Value>, also_empty: Option<bool>) -> Value {
    let absent = is_absent(value) || (also_empty == Some(true) && !value.is_true());
    if absent { fallback.unwrap_or(().into()) } else { value.clone() }
}

/// Text that is no number must not become a 0 that passes a gate.
pub fn to_number(value: &Value, fallback: Option<f64>) -> Result<f64, Error> {
    let parsed =
        value.as_str().and_then(|text| text.trim().parse().ok()).filter(|number: &f64| number.is_finite());
    let number = value::number(value).or(parsed).or(value::boolean(value).map(f64::from)).or(fallback);
    number.ok_or_else(|| FaultKind::NotANumber.error(format!("{} is not a number", value::brief(value))))
}

pub fn to_whole(value: &Value, fallback: Option<f64>) -> Result<i64, Error> {
    to_number(value, fallback).map(|number| number as i64)
}

pub fn to_text(value: &Value) -> Result<String, Error> {
    value::settle(value).map(|value| value::text(&value)).map_err(fault)
}

/// A short name for a value, which stays the same from one run and release to the next.
pub fn digest(value: &Value) -> Result<String, Error> {
    Ok(crate::text::sha256([to_text(value)?])[..16].into())
}

pub fn merge(first: &Value, others: Rest<Value>) -> Result<Value, Error> {
    let all = || std::iter::once(first).chain(others.iter());
    match all().find(|record| record.kind() != ValueKind::Map) {
        Some(other) => Err(fault(format!("`merge` needs records or maps, not {}", value::brief(other)))),
        None => Ok(Value::from_pairs(all().flat_map(value::pairs))),
    }
}

fn entries(map: &Value, filter: &str) -> Result<(Vec<Value>, Vec<Value>), Error> {
    if map.kind() != ValueKind::Map {
        return Err(fault(format!("`{filter}` needs a record or a map, not {}", value::brief(map))));
    }
    Ok(value::pairs(map).into_iter().unzip())
}

pub fn keys(map: &Value) -> Result<Vec<Value>, Error> {
    Ok(entries(map, "keys")?.0)
}

pub fn values(map: &Value) -> Result<Vec<Value>, Error> {
    Ok(entries(map, "values")?.1)
}

pub fn flatten(lists: &Value) -> Result<Vec<Value>, Error> {
    let lists =
        list(lists, "flatten")?.iter().map(|inner| list(inner, "flatten")).collect::<Result<Vec<_>, _>>()?;
    Ok(lists.concat())
}

fn key(item: &Value, fields: &[String]) -> Result<Vec<Value>, Error> {
    fields.iter().map(|field| get_path(item, field)).collect()
}

pub fn group(items: &Value, fields: Rest<String>) -> Result<Vec<Value>, Error> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for item in list(items, "group")? {
        groups.entry(key(&item, &fields)?).or_default().push(item);
    }
    Ok(groups.into_values().map(Value::from).collect())
}

pub fn number(items: &Value, fields: Rest<String>) -> Result<Vec<Value>, Error> {
    let mut counts = IndexMap::<_, usize>::new();
    let numbered = list(items, "number")?.into_iter().map(|item| {
        let count = counts.entry(key(&item, &fields)?).or_default();
        *count += 1;
        merge(&item, Rest(vec![Value::from_pairs([("number", *count)])]))
    });
    numbered.collect()
}

pub fn fold(text: &str) -> String {
    let lower = text.to_lowercase();
    lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The same failure then gives the same prompt, so that a rerun can reuse its answer.
pub fn excerpt(output: &str, limit: usize) -> String {
    crate::text::excerpt(&crate::text::without_what_varies(&console::strip_ansi_codes(output)), limit)
}

pub fn plural(count: &Value, noun: &str, irregular: Option<&str>) -> String {
    match (value::text(count), irregular) {
        (count, Some(nouns)) if count != "1" => format!("{count} {nouns}"),
        (count, _) => crate::text::plural(count, noun),
    }
}

/// A Markdown fence that the text inside cannot close.
pub fn fenced(value: &Value, language: Option<&str>) -> String {
    crate::template::markdown::fenced(&value::text(value), language.unwrap_or_default())
}
