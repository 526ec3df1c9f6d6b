//! The minijinja environment, with the guards that strict source calls.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::{LazyLock, OnceLock};

use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior};

use super::{Names, Value, filters, value};
use crate::text::suggest;

/// Stops a runaway loop within seconds, and is far more than any prompt needs.
const FUEL: u64 = 20_000_000;

/// minijinja's names for each ordering test.
pub const ORDER_TESTS: [(&str, &[&str]); 4] = [
    ("<", &["<", "lt", "lessthan"]),
    ("<=", &["<=", "le"]),
    (">", &[">", "gt", "greaterthan"]),
    (">=", &[">=", "ge"]),
];

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut env = Environment::new();
    env.set_undefined_behavior(UndefinedBehavior::Strict);
    env.set_auto_escape_callback(|_| AutoEscape::None);
    env.set_debug(false);
    env.set_fuel(Some(FUEL));
    env.set_recursion_limit(100);
    env.set_formatter(|out, _, value| match value.as_str() {
        Some(text) => Ok(out.write_str(text)?),
        None => Ok(out.write_str(&value::text(&value::settle(value).map_err(fault)?))?),
    });
    env.add_filter("_get", get);
    env.add_filter("_try", |of: &Value, key: &Value| of.get_item(key).unwrap_or_default());
    env.add_filter("_there", there);
    env.add_filter("_having", having);
    env.add_filter("_order", order);
    env.add_filter("_small", small);
    for (symbol, names) in ORDER_TESTS {
        for name in names {
            env.add_test(*name, move |left: &Value, right: &Value| order(left, symbol, right));
        }
    }
    filters::register(&mut env);
    env
});

pub fn fault(reason: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, reason)
}

fn context(used: &BTreeSet<String>, names: Names) -> Value {
    Value::from_pairs(used.iter().filter_map(|name| Some((name.as_str(), names(name)?))))
}

fn reason(error: Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => "this template does too much work".into(),
        (ErrorKind::WriteFailure, _) => value::TOO_LARGE.into(),
        (ErrorKind::InvalidOperation, Some(detail)) => detail.into(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}

/// A bug in minijinja must fail the stage, and not take the run down with the calls in flight.
fn without_panic<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, String> {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(reason),
        Err(_) => Err("the template engine broke down on this template".into()),
    }
}

pub fn evaluate(source: &str, used: &BTreeSet<String>, names: Names) -> Result<Value, String> {
    let expression = ENVIRONMENT.compile_expression(source).map_err(reason)?;
    value::settle(&without_panic(|| expression.eval(context(used, names)))?)
}

/// A long template, compiled on its first use. Short ones are many, and quick to compile again.
pub type Compiled = OnceLock<Result<Box<Environment<'static>>, String>>;

fn holding(source: &str) -> Result<Box<Environment<'static>>, String> {
    let mut env = ENVIRONMENT.clone();
    env.add_template_owned("", source.to_owned()).map_err(reason)?;
    Ok(env.into())
}

pub fn render(
    source: &str,
    compiled: &Compiled,
    used: &BTreeSet<String>,
    names: Names,
) -> Result<String, String> {
    struct Bounded(Vec<u8>);
    impl std::io::Write for Bounded {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            if self.0.len() + bytes.len() > value::LARGEST {
                return Err(std::io::ErrorKind::OutOfMemory.into());
            }
            self.0.write(bytes)
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut out = Bounded(Vec::new());
    let template = match source.len() > 400 {
        true => compiled.get_or_init(|| holding(source)).as_ref()?.get_template(""),
        false => ENVIRONMENT.template_from_str(source),
    };
    without_panic(|| template?.render_captured_to(context(used, names), &mut out).map(drop))?;
    String::from_utf8(out.0).map_err(|error| error.to_string())
}

pub fn get(of: &Value, key: &Value) -> Result<Value, Error> {
    match of.get_item(key) {
        Ok(found) if !found.is_undefined() => Ok(found),
        _ if of.kind() == ValueKind::Map => {
            let keys = value::items(of).unwrap_or_default();
            Err(fault(format!(
                "there is no `{key}` here; {}",
                suggest(&key.to_string(), keys.iter().map(value::text))
            )))
        }
        _ => Err(fault(format!("{} has no `{key}`", value::brief(of)))),
    }
}

/// The value at a dotted path, as attribute arguments are written.
pub fn get_path(of: &Value, path: &str) -> Result<Value, Error> {
    path.split('.')
        .try_fold(of.clone(), |of, part| get(&of, &part.parse::<usize>().map_or(part.into(), Value::from)))
}

fn there(value: &Value, filter: &str) -> Result<Value, Error> {
    match value.is_undefined() {
        true => Err(fault(format!("`{filter}` found nothing, as the list is empty; add `| default(…)`"))),
        false => Ok(value.clone()),
    }
}

fn small(argument: &Value) -> Result<Value, Error> {
    const LARGEST: f64 = 10_000.0;
    match value::number(argument).is_some_and(|number| number > LARGEST) {
        true => Err(fault(format!("{argument} is too large for this filter, which takes {LARGEST} at most"))),
        false => Ok(argument.clone()),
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
    let ordering = value::compare(left, right).map_err(fault)?;
    Ok(match ordering {
        Ordering::Less => symbol.starts_with('<'),
        Ordering::Equal => symbol.ends_with('='),
        Ordering::Greater => symbol.starts_with('>'),
    })
}
