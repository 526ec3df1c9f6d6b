//! The minijinja environment in which strict source is evaluated.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, OnceLock};

use minijinja::value::Object;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Expression, Template, UndefinedBehavior};

use super::fault::fault;
use super::{FaultKind, Names, UNGUARDED, Value, filters, guards, value};

/// Stops a runaway loop within seconds, and is far more than any prompt needs.
const FUEL: u64 = 20_000_000;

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
    guards::register(&mut env);
    filters::register(&mut env);
    env
});

/// The few names that one term uses. Searching them is quicker than hashing them.
#[derive(Debug)]
struct UsedNames(Vec<(Value, Value)>);

impl Object for UsedNames {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        self.0.iter().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value.clone())
    }
}

fn context(used: &BTreeSet<String>, names: Names) -> Value {
    let used = used.iter().map(String::as_str).chain([UNGUARDED]);
    Value::from_object(UsedNames(used.filter_map(|name| Some((name.into(), names(name)?))).collect()))
}

#[derive(Clone, Debug)]
pub struct Failed {
    pub kind: FaultKind,
    pub reason: String,
    /// The line of the source, counted from 1.
    pub line: Option<usize>,
}

impl From<String> for Failed {
    fn from(reason: String) -> Self {
        Self { kind: FaultKind::Other, reason, line: None }
    }
}

impl From<Error> for Failed {
    fn from(error: Error) -> Self {
        let ours = std::error::Error::source(&error).and_then(|source| source.downcast_ref()).copied();
        let (kind, reason) = match (error.kind(), error.detail()) {
            (ErrorKind::OutOfFuel, _) => {
                (Some(FaultKind::TooMuchWork), "this template does too much work".into())
            }
            (ErrorKind::WriteFailure, _) => (Some(FaultKind::TooMuchWork), value::TOO_LARGE.into()),
            (ErrorKind::InvalidOperation, Some(detail)) => (ours, detail.into()),
            (kind, Some(detail)) => (None, format!("{kind}: {detail}")),
            (kind, None) => (None, kind.to_string()),
        };
        Self { kind: kind.unwrap_or(FaultKind::Other), reason, line: error.line() }
    }
}

/// A bug in minijinja must fail the stage, and not take the run down with the calls in flight.
fn without_panic<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Failed> {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)) {
        Ok(result) => Ok(result?),
        Err(_) => Err("the template engine broke down on this template".to_owned().into()),
    }
}

thread_local!(static FUEL_SPENT: Cell<u64> = const { Cell::new(0) });

/// The steps that all the templates on this thread have taken. Rehearsal counts them, so that it needs no clock.
pub fn fuel_spent() -> u64 {
    FUEL_SPENT.get()
}

pub fn evaluate(
    source: &str,
    compiled: &Compiled,
    used: &BTreeSet<String>,
    names: Names,
) -> Result<Value, Failed> {
    let expression = compiled.expression(source)?;
    Ok(value::settle(&without_panic(|| expression.eval(context(used, names)))?)?)
}

/// minijinja reserves 13 kB for whatever it compiles, so a shorter template is compiled again at each use.
const SHORTEST_KEPT: usize = 200;
const TEMPLATE_NAME: &str = "template";

/// What one term's source compiles to, from its first use on.
#[derive(Debug, Default)]
pub struct Compiled {
    expression: OnceLock<Result<Box<Expression<'static, 'static>>, Failed>>,
    template: OnceLock<Result<Box<Environment<'static>>, Failed>>,
}

impl Compiled {
    fn expression(&self, source: &str) -> Result<&Expression<'static, 'static>, Failed> {
        let compile = || Ok(Box::new(ENVIRONMENT.compile_expression_owned(source.to_owned())?));
        self.expression.get_or_init(compile).as_deref().map_err(Failed::clone)
    }

    fn template<'c>(&'c self, source: &'c str) -> Result<Template<'c, 'c>, Failed> {
        if source.len() < SHORTEST_KEPT {
            return Ok(ENVIRONMENT.template_from_str(source)?);
        }
        let compiled = self.template.get_or_init(|| {
            let mut environment = Box::new(ENVIRONMENT.clone());
            environment.add_template_owned(TEMPLATE_NAME, source.to_owned())?;
            Ok(environment)
        });
        Ok(compiled.as_ref().map_err(Failed::clone)?.get_template(TEMPLATE_NAME)?)
    }
}

pub fn render(
    source: &str,
    compiled: &Compiled,
    used: &BTreeSet<String>,
    names: Names,
) -> Result<String, Failed> {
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
    let template = compiled.template(source)?;
    let rendered = without_panic(|| template.render_captured_to(context(used, names), &mut out))?;
    if let Some((spent, _)) = rendered.state().fuel_levels() {
        FUEL_SPENT.set(FUEL_SPENT.get() + spent);
    }
    String::from_utf8(out.0).map_err(|error| error.to_string().into())
}
