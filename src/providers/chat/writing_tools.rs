//! `edit_file`, `write_file` and `run`, in a call's own copy.

use serde_json::Value as Json;

use super::tools::{arguments_of, needed};
use crate::providers::call::CallContext;
use crate::providers::run_tool::{self, RunTool, WRITING_TOOLS};
use crate::repository::WorkingCopy;

pub fn has(name: &str) -> bool {
    WRITING_TOOLS.iter().any(|tool| tool["name"] == name)
}

pub async fn call(
    name: &str,
    arguments: &str,
    copy: &WorkingCopy,
    context: &CallContext,
) -> Result<String, String> {
    let arguments = arguments_of(arguments)?;
    if name == run_tool::NAME {
        return Ok(run(needed(&arguments, "command")?, copy, context).await);
    }
    let path = needed(&arguments, "path")?;
    context.activity(&format!("{name} {path}"));
    edit(name, path, &arguments, copy).await.map(|()| "Done.".into())
}

async fn edit(name: &str, path: &str, arguments: &Json, copy: &WorkingCopy) -> Result<(), String> {
    match name {
        "write_file" => copy.write(path, needed(arguments, "content")?).await,
        _ => copy.replace(path, needed(arguments, "find")?, needed(arguments, "replace")?).await,
    }
}

async fn run(command: &str, copy: &WorkingCopy, context: &CallContext) -> String {
    let shown = format!("$ {}", context.one_line(command, 100));
    context.activity(&shown);
    copy.forget_its_files();
    let on_line = |line: &str| context.activity(&format!("{shown} · {line}"));
    RunTool::in_a_copy(copy, context).run(command, &context.launcher, &on_line).await
}
