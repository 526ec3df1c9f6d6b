//! Finding what an agent said under a key of its own, in place of an optional field. It would be lost unread.

use serde_json::Value as Json;

use super::shape::{Shape, same_word};

/// `not_reviewed` is this close to `unreviewed`.
const LEAST_LIKENESS: f64 = 0.7;
/// A shorter name turns up inside other words by chance.
const SHORTEST_STEM: usize = 5;

/// Says which key it is, for the repair.
pub fn find(shape: &Shape, json: &Json) -> Option<String> {
    match (shape, json) {
        (Shape::List(item), Json::Array(items)) => items.iter().find_map(|json| find(item, json)),
        (Shape::Record(fields), Json::Object(object)) => {
            let is_stray = |key: &str| !fields.iter().any(|field| same_word(key, &field.name));
            let strays: Vec<_> =
                object.iter().filter(|(key, json)| is_stray(key) && says_something(json)).collect();
            fields.iter().find_map(|field| {
                let given = object.iter().find(|(key, json)| same_word(key, &field.name) && !is_blank(json));
                if let Some((_, json)) = given {
                    return find(&field.shape, json);
                }
                let (key, _) =
                    strays.iter().find(|(key, _)| field.optional && resembles(key, &field.name))?;
                let key = crate::text::one_line(key, 60);
                Some(format!("`{key}` is no field; if it stands for `{}`, use that name", field.name))
            })
        }
        _ => None,
    }
}

fn is_blank(json: &Json) -> bool {
    json.is_null() || json.as_str().is_some_and(|text| text.trim().is_empty())
}

fn says_something(json: &Json) -> bool {
    !is_blank(json) && json.as_array().is_none_or(|items| !items.is_empty())
}

fn resembles(key: &str, field: &str) -> bool {
    let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let has_as_a_word = key.split(|c: char| !c.is_alphanumeric()).any(|word| same_word(word, field));
    let key = letters(key);
    let field = letters(field);
    let holds = |longer: &str, stem: &str| stem.len() >= SHORTEST_STEM && longer.contains(stem);
    has_as_a_word
        || holds(&key, &field)
        || holds(&field, &key)
        || strsim::normalized_damerau_levenshtein(&key, &field) >= LEAST_LIKENESS
}
