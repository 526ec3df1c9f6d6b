//! Holding a run against what its scenario expects.

use serde_json::{Value as Json, json};

use crate::engine::{Gate, Note};
use crate::launch::{FAILED, REFUSED};
use crate::record::RunRecord;
use crate::record::entry::{Sent, State};
use crate::runtime::scenario::{Expect, ExpectedPrompt};
use crate::text::one_line;

pub fn of_refusal(expect: &Expect, reason: &str) -> Vec<String> {
    ending(expect, REFUSED, Some(reason))
}

pub fn of_run(expect: &Expect, record: &RunRecord) -> Vec<String> {
    if record.state == Some(State::Stopped) {
        return record.reason.iter().cloned().collect();
    }
    let result = record.result();
    let mut faults: Vec<_> = expect.path.iter().filter_map(|path| divergence(path, record)).collect();
    faults.extend(ending(
        expect,
        result.as_ref().map_or(FAILED, |result| result.exit),
        record.reason.as_deref(),
    ));
    for (what, expected, made) in [
        ("agent calls", expect.agent_calls, record.paid_agent_calls),
        ("judge calls", expect.judge_calls, record.paid_verdicts),
    ] {
        faults.extend(
            expected
                .filter(|expected| *expected != made)
                .map(|expected| format!("{what}: expected {expected}, made {made}")),
        );
    }
    faults.extend(expect.prompts.iter().flat_map(|expected| prompts(expected, record)));
    faults.extend(expect.commands.iter().filter_map(|(stage, expected)| commands(stage, expected, record)));

    let output = result.as_ref().map_or("", |result| result.output.trim());
    if let Some(expected) = expect.output.as_ref().filter(|expected| expected.trim() != output) {
        let expected = format!("{}\n", expected.trim());
        let output = format!("{output}\n");
        faults.push(format!(
            "--- expected output\n+++ output\n{}",
            crate::text::compare::unified(&expected, &output, 3)
        ));
    }
    let lacking = expect.output_has.iter().filter(|part| !output.contains(*part));
    faults.extend(lacking.map(|part| format!("the output lacks {part:?}; it is: {}", one_line(output, 300))));
    faults.extend(expect.result.iter().filter_map(|expected| difference(expected, &json!(result), "result")));
    faults
}

fn ending(expect: &Expect, exit: u8, reason: Option<&str>) -> Vec<String> {
    let exit_is_right = match (expect.exit, &expect.error) {
        (Some(expected), _) => expected == exit,
        (None, Some(_)) => reason.is_some(),
        (None, None) => exit == 0,
    };
    let actual = reason.map_or(format!("it finished with exit code {exit}"), |reason| {
        format!("it ended with exit code {exit}: {reason}")
    });
    match &expect.error {
        Some(part) if !reason.is_some_and(|reason| reason.contains(part)) => {
            vec![format!("expected an error with {part:?}, but {actual}")]
        }
        _ if !exit_is_right => vec![format!("expected exit code {}, but {actual}", expect.exit.unwrap_or(0))],
        _ => Vec::new(),
    }
}

/// Where the run left the expected path, with the gate that sent it there.
fn divergence(expected: &[String], record: &RunRecord) -> Option<String> {
    let mut path = Vec::new();
    let mut gate = None;
    for note in record.notes() {
        match note {
            Note::Stage { depth: 0, name, .. } => path.push((name.as_str(), gate.take())),
            Note::Gate(Gate { depth: 0, readings, to: Some(_), .. }) => gate = Some(readings),
            _ => {}
        }
    }
    let step = (0..path.len().max(expected.len()))
        .find(|step| path.get(*step).map(|(name, _)| *name) != expected.get(*step).map(String::as_str))?;
    let readings = path
        .get(step)
        .and_then(|(_, gate)| *gate)
        .into_iter()
        .flatten()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(", ");
    let names: Vec<_> = path.iter().map(|(name, _)| *name).collect();
    Some(format!(
        "{} the run went to {}, not {}{}\n  expected: {}\n  taken:    {}",
        step.checked_sub(1)
            .map_or("at the start".into(), |last| format!("after `{}` (step {step})", names[last])),
        names.get(step).map_or("its end".into(), |name| format!("`{name}`")),
        expected.get(step).map_or("its end".into(), |name| format!("`{name}`")),
        if readings.is_empty() { readings } else { format!(", because {readings}") },
        expected.join(" → "),
        names.join(" → "),
    ))
}

fn prompts(expected: &ExpectedPrompt, record: &RunRecord) -> Vec<String> {
    let asks = record.calls.iter().filter(|call| call.is_within(&expected.stage)).filter_map(|call| {
        match &call.started.sent {
            Sent::Ask { agent, prompt, .. }
                if expected.agent.as_ref().is_none_or(|wanted| wanted == agent) =>
            {
                Some((call.id(), prompt))
            }
            _ => None,
        }
    });
    let asks: Vec<_> = asks
        .zip(1..)
        .filter(|(_, number)| expected.call.is_none_or(|call| call == *number))
        .map(|(ask, _)| ask)
        .collect();
    let mut faults: Vec<_> = asks
        .is_empty()
        .then(|| format!("no such prompt was sent in `{}`", expected.stage))
        .into_iter()
        .collect();
    for (id, prompt) in asks {
        faults.extend(
            expected
                .has
                .iter()
                .filter(|part| !prompt.contains(*part))
                .map(|part| format!("the prompt {id} lacks {part:?}")),
        );
        faults.extend(
            expected
                .lacks
                .iter()
                .filter(|part| prompt.contains(*part))
                .map(|part| format!("the prompt {id} has {part:?}")),
        );
    }
    faults
}

fn commands(stage: &str, expected: &[Vec<String>], record: &RunRecord) -> Option<String> {
    let calls = record.calls.iter().filter(|call| call.is_within(stage));
    let run: Vec<_> =
        calls.map(|call| call.started.sent.command()).filter(|words| !words.is_empty()).collect();
    (run != expected).then(|| format!("the commands of `{stage}`: expected {expected:?}, ran {run:?}"))
}

/// The first place where `actual` does not hold `expected`. Objects may have more keys; null means absent.
fn difference(expected: &Json, actual: &Json, path: &str) -> Option<String> {
    match (expected, actual) {
        (Json::Object(fields), Json::Object(_)) => {
            fields.iter().find_map(|(key, field)| difference(field, &actual[key], &format!("{path}.{key}")))
        }
        (Json::Array(wanted), Json::Array(items)) if wanted.len() == items.len() => wanted
            .iter()
            .zip(items)
            .enumerate()
            .find_map(|(index, (wanted, item))| difference(wanted, item, &format!("{path}[{index}]"))),
        _ if expected == actual
            || expected.as_f64().is_some_and(|number| Some(number) == actual.as_f64()) =>
        {
            None
        }
        _ => Some(format!(
            "{path}: expected {}, found {}",
            one_line(&expected.to_string(), 200),
            one_line(&actual.to_string(), 200)
        )),
    }
}
