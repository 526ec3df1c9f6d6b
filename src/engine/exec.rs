//! `exec`: running a program, and reading its JSON.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::expected::first_problem;
use super::frame::Scope;
use super::machine::Machine;
use super::shape::{Shape, same_word};
use super::{Failure, Invocation, Outcome, ProgramExit, Request};
use crate::template::{Value, value};
use crate::text::last_words;
use crate::workflow::Exec;

impl Machine {
    pub async fn exec(&self, exec: &Exec, scope: &Scope<'_>) -> Result<Value, Failure> {
        let id = scope.visit.id.call("exec");
        let invocation = invocation(exec, scope)?;
        let program = invocation.program.clone();
        let shape = invocation.shape.clone();
        let exit = match self.call(&id, Request::Exec(invocation)).await {
            Outcome::Exit(exit) => exit,
            other => return Err(self.unanswered(scope.visit, &id, &format!("`{program}`"), other)),
        };
        let unusable = |why: String| self.unusable(scope.visit, &id, format!("`{program}` {why}"));
        let must_succeed = self.setup.rules.unread_code_fails
            && scope.frame.workflow.unread_codes.contains(&scope.visit.stage);
        // A program that failed and printed no JSON has not found "nothing".
        if exit.code != 0 && (must_succeed || (shape.is_some() && exit.stdout.trim().is_empty())) {
            let said = if exit.stderr.trim().is_empty() { &exit.stdout } else { &exit.stderr };
            return Err(unusable(format!("exited with {}: {}", exit.code, last_words(said))));
        }
        let declared =
            shape.map(|shape| shape.read(&printed_json(&exit, &shape)?, &self.setup.roster)).transpose();
        let declared =
            declared.map_err(|why| unusable(format!("did not print what `returns` declares: {why}")))?;
        let always = [Value::from(exit.code), exit.stdout.into(), exit.stderr.into(), exit.truncated.into()];
        let always = Exec::FIELDS.map(Value::from).into_iter().zip(always);
        let record = Value::from_pairs(declared.iter().flat_map(value::pairs).chain(always));
        let checks = exec.returns.as_ref().map_or(&[][..], |returns| &returns.checks);
        first_problem(checks.iter().chain(&exec.checks), &record, scope)?
            .map_or(Ok(record), |why| Err(unusable(format!("failed a check: {why}"))))
    }
}

fn invocation(exec: &Exec, scope: &Scope) -> Result<Invocation, Failure> {
    let program = scope.text(&exec.program)?;
    let mut args = Vec::new();
    for term in &exec.args {
        args.extend(value::arguments(&scope.eval(term)?));
    }
    let mut env = Vec::new();
    for (name, term) in &exec.env {
        env.push((name.text.clone(), scope.text(term)?));
    }
    Ok(Invocation {
        program,
        args,
        cwd: exec.cwd.as_ref().map(|cwd| scope.text(cwd)).transpose()?,
        env,
        stdin: exec.stdin.as_ref().map(|stdin| scope.text(stdin)).transpose()?.unwrap_or_default(),
        keys: exec.keys.clone(),
        on: scope.patch(exec.on.as_ref())?,
        timeout: scope.timeout(exec.timeout.as_ref())?,
        shape: exec
            .returns
            .as_ref()
            .map(|returns| Shape::record(&returns.fields, scope).map(Arc::new))
            .transpose()?,
    })
}

/// An object. Where one list is all that is declared, an array or JSON lines may stand for that list.
fn printed_json(exit: &ProgramExit, shape: &Shape) -> Result<Json, String> {
    if exit.truncated {
        return Err("its output is too long, and was cut".into());
    }
    let values = serde_json::Deserializer::from_str(exit.stdout.trim_start_matches('\u{feff}')).into_iter();
    let mut values: Vec<Json> =
        values.collect::<Result<_, _>>().map_err(|error| format!("it is no JSON: {error}"))?;
    let only_list = match shape.fields() {
        [field] if matches!(field.shape, Shape::List(_)) => Some(&field.name),
        _ => None,
    };
    match (&mut values[..], only_list) {
        ([Json::Object(fields)], Some(name)) if !fields.keys().any(|key| same_word(key, name)) => {
            Ok(json!({name: values}))
        }
        ([object @ Json::Object(_)], _) => Ok(object.take()),
        ([array @ Json::Array(_)], Some(name)) => Ok(json!({name: array})),
        (_, Some(name)) => Ok(json!({name: values})),
        _ => Err("it is not one JSON object".into()),
    }
}
