//! What is different about a call that works in a copy of its own.

use std::sync::Arc;

use serde_json::json;

use crate::engine::{Call, Invocation, Outcome, Patch};
use crate::platform::Deadline;
use crate::platform::output::Output;
use crate::platform::paths::shown;
use crate::platform::sandbox::Confined;
use crate::providers::call::{CallContext, PATCH_SO_FAR};
use crate::repository::{Baseline, CopyChanges, WorkingCopy};
use crate::text::{Text, last_words};

/// A shell exits with these if it cannot run a program, or cannot find it.
const NOT_STARTED: [i32; 2] = [126, 127];
/// Takes a folder, variables, `--` and a command. Both are set inside the sandbox, so neither can affect its making.
const SET_UP: &str =
    r#"cd "$1" || exit 126; shift; until [ "$1" = -- ]; do export "$1"; shift; done; shift; exec "$@""#;

/// Gives the call its copy, if it is to have one.
pub async fn enter(
    call: &Call,
    baseline: Option<Arc<Baseline>>,
    context: &mut CallContext,
) -> Result<(), String> {
    let Some(patch) = call.starts_on() else { return Ok(()) };
    let baseline = baseline.ok_or("no sandbox was set up for it")?;
    let allowed = context.deadline.remaining();
    let patch = context.patch_so_far().unwrap_or(patch);
    let copy = baseline.copy(call.agent().unwrap_or("exec").into(), patch, context.launcher.clone()).await?;
    // Copying is no part of the call's own time.
    context.deadline = Deadline::after(allowed);
    context.directory = copy.directory();
    context.copy = Some(copy);
    Ok(())
}

/// Adds an agent's changes to its answer. Those of a call that failed are kept for a resume to go on from.
pub async fn take_the_patch(call: &Call, mut outcome: Outcome, context: &CallContext) -> Outcome {
    let writes = call.prompt().is_some_and(|prompt| prompt.writes);
    let Some(copy) = context.copy.as_ref().filter(|_| writes) else { return outcome };
    match &mut outcome {
        Outcome::Answer(reply) => match copy.changes().await {
            Ok(CopyChanges { patch, mut refused }) => {
                for sentence in &mut refused {
                    context.clean(sentence);
                }
                Arc::make_mut(reply).patch = Some(Patch { text: Text::new(patch), refused });
            }
            Err(reason) => {
                let kept = copy.keep().map(|folder| format!("; its files are left in {}", shown(&folder)));
                return Outcome::failed(format!(
                    "its patch cannot be taken: {reason}{}",
                    kept.unwrap_or_default()
                ));
            }
        },
        Outcome::Failed(_) => {
            // A CLI that timed out may still be writing.
            context.launcher.settle().await;
            if let Some(changes) = copy.changes().await.ok().filter(|changes| !changes.patch.is_empty()) {
                context.end_round(json!({PATCH_SO_FAR: changes.patch}));
            }
        }
        _ => {}
    }
    outcome
}

/// Gives the program's exit code.
pub async fn exec(
    invocation: &Invocation,
    copy: &WorkingCopy,
    output: &Output,
    context: &CallContext,
) -> Result<i32, String> {
    let Invocation { program, args, cwd, env, .. } = invocation;
    let folder = format!("./{}", cwd.as_deref().unwrap_or_default());
    let variables: Vec<_> = env.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let words =
        ["/bin/sh", "-c", SET_UP, "sh", &folder].into_iter().chain(variables.iter().map(String::as_str));
    let words = words.chain(["--", program]).chain(args.iter().map(String::as_str));
    let confined =
        Confined { on_line: &|line| context.activity(line), ..Confined::new(words, &invocation.stdin) };
    let code = copy.run(confined, output).await.map_err(|error| error.to_string())?;
    if NOT_STARTED.contains(&code) {
        let secrets = &context.launcher.secrets;
        let said = last_words(&(output.stdout(secrets) + &output.stderr(secrets)));
        return Err(format!(
            "it could not start in the sandbox: {said}; `sandbox.read` in your own config makes more folders readable"
        ));
    }
    Ok(code)
}
