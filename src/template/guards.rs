//! What strict source calls in place of the operations that minijinja lets go wrong in silence.

use std::cmp::Ordering;

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, State};

use super::fault::fault;
use super::{FaultKind, Value, value};
use crate::text::suggest;

/// Where this name has a value, unlike values may be equated and zero may divide. No expression can spell it.
pub const UNGUARDED: &str = "<unguarded>";

/// minijinja's names for each ordering test.
pub const ORDER_TESTS: [(&str, &[&str]); 4] = [
    ("<", &["<", "lt", "lessthan"]),
    ("<=", &["<=", "le"]),
    (">", &[">", "gt", "greaterthan"]),
    (">=", &[">=", "ge"]),
];

pub fn register(env: &mut Environment) {
    env.add_filter("_get", get);
    env.add_filter("_try", |of: &Value, key: &Value| of.get_item(key).unwrap_or_default());
    env.add_filter("_there", there);
    env.add_filter("_having", having);
    env.add_filter("_order", order);
    env.add_filter("_orderable", orderable);
    env.add_filter("_small", small);
    env.add_filter("_divisor", divisor);
    for (symbol, names) in ORDER_TESTS {
        for name in names {
            env.add_test(*name, move |left: &Value, right: &Value| order(left, symbol, right));
        }
    }
    for name in ["eq", "equalto", "=="] {
        env.add_test(name, equals);
    }
    for name in ["ne", "!="] {
        env.add_test(name, |state: &State, left: &Value, right: &Value| {
            equals(state, left, right).map(|is| !is)
        });
    }
    env.add_test("in", is_in);
}

fn get(of: &Value, key: &Value) -> Result<Value, Error> {
    let reason = match of.get_item(key) {
        Ok(found) if !found.is_undefined() => return Ok(found),
        _ if of.kind() == ValueKind::Map => {
            let keys = value::items(of).unwrap_or_default();
            format!("there is no `{key}` here; {}", suggest(&key.to_string(), keys.iter().map(value::text)))
        }
        _ if of.kind() == ValueKind::Seq && of.len() == Some(0) => {
            return Err(FaultKind::EmptyList.error(format!("this list is empty, so it has no item {key}")));
        }
        _ => format!("{} has no `{key}`", value::brief(of)),
    };
    Err(FaultKind::NoSuchKey.error(reason))
}

/// The value at a dotted path, as attribute arguments are written.
pub fn get_path(of: &Value, path: &str) -> Result<Value, Error> {
    path.split('.')
        .try_fold(of.clone(), |of, part| get(&of, &part.parse::<usize>().map_or(part.into(), Value::from)))
}

fn there(value: &Value, filter: &str) -> Result<Value, Error> {
    if value.is_undefined() {
        Err(FaultKind::EmptyList.error(format!("`{filter}` found nothing, as the list is empty")))
    } else {
        Ok(value.clone())
    }
}

fn small(argument: &Value) -> Result<Value, Error> {
    const LARGEST: f64 = 10_000.0;
    if value::number(argument).is_some_and(|number| number > LARGEST) {
        Err(fault(format!("{argument} is too large for this filter, which takes {LARGEST} at most")))
    } else {
        Ok(argument.clone())
    }
}

fn having(items: &Value, paths: &str) -> Result<Value, Error> {
    let items: Vec<_> = items.try_iter()?.collect();
    for item in &items {
        paths.split(',').try_for_each(|path| get_path(item, path.trim()).map(drop))?;
    }
    Ok(items.into())
}

fn order(left: &Value, symbol: &str, right: &Value) -> Result<bool, Error> {
    Ok(match value::compare(left, right).map_err(|reason| FaultKind::UnlikeValues.error(reason))? {
        Ordering::Less => symbol.starts_with('<'),
        Ordering::Equal => symbol.ends_with('='),
        Ordering::Greater => symbol.starts_with('>'),
    })
}

fn is_guarded(state: &State) -> bool {
    state.lookup(UNGUARDED).is_none_or(|flag| flag.is_undefined())
}

/// For `min` and `max`. `path` is their `attribute`.
fn orderable(state: &State, items: &Value, path: Option<&str>) -> Result<Value, Error> {
    let items: Vec<_> = items.try_iter()?.collect();
    let keys = items.iter().map(|item| path.map_or(Ok(item.clone()), |path| get_path(item, path)));
    for pair in keys.collect::<Result<Vec<_>, _>>()?.windows(2).filter(|_| is_guarded(state)) {
        order(&pair[0], "<", &pair[1])?;
    }
    Ok(items.into())
}

fn divisor(state: &State, number: &Value) -> Result<Value, Error> {
    if value::number(number) == Some(0.0) && is_guarded(state) {
        Err(FaultKind::DivisionByZero.error("this divides by zero".into()))
    } else {
        Ok(number.clone())
    }
}

/// None may be compared with anything.
fn are_alike(left: &Value, right: &Value) -> bool {
    let kind =
        |value: &Value| if value.kind() == ValueKind::Iterable { ValueKind::Seq } else { value.kind() };
    left.is_none() || right.is_none() || kind(left) == kind(right)
}

fn equals(state: &State, left: &Value, right: &Value) -> Result<bool, Error> {
    if !are_alike(left, right) && is_guarded(state) {
        let reason = format!("{} cannot be compared with {}", value::brief(left), value::brief(right));
        return Err(FaultKind::UnlikeValues.error(reason));
    }
    Ok(left == right)
}

fn is_in(state: &State, member: &Value, collection: &Value) -> Result<bool, Error> {
    let is_found = minijinja::tests::is_in(state, member, collection)?;
    let could_be = match collection.kind() {
        ValueKind::String => member.kind() == ValueKind::String,
        ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => {
            let mut items = collection.try_iter()?.peekable();
            items.peek().is_none() || items.any(|item| are_alike(member, &item))
        }
        _ => false,
    };
    if !could_be && is_guarded(state) {
        let reason = format!("{} cannot be looked for in {}", value::brief(member), value::brief(collection));
        return Err(FaultKind::UnlikeValues.error(reason));
    }
    Ok(is_found)
}
