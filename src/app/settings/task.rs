//! Where the task comes from, and the guard against paying to plan a placeholder.

use std::io::IsTerminal;
use std::path::Path;

use super::file::Layer;
use crate::diagnostic::refusal::Refusal;
use crate::repository::Repository;
use crate::runtime::job::LARGEST_TEXT;
use crate::text;

/// Words or `--file` first, then the config, then stdin. Empty if there is none.
pub fn find(
    words: &[String],
    file: Option<&Path>,
    layer: &Layer,
    repository: &Repository,
) -> Result<String, Refusal> {
    let read = |path: &Path| {
        text::read_file(path, LARGEST_TEXT)
            .map_err(|error| format!("cannot read the task from {}: {error}", path.display()))
    };
    let configured = layer.config.task.is_some() || layer.config.task_file.is_some();
    let task = match file {
        Some(_) if !words.is_empty() => return Err("give the task as words or with --file, not both".into()),
        Some(path) if path == Path::new("-") => piped()?,
        Some(path) => read(path)?,
        None if !words.is_empty() => text::unix_lines(&words.join(" ")),
        None => match (piped()?, &layer.config.task_file) {
            (piped, _) if configured && !piped.trim().is_empty() => {
                return Err("a task came on stdin while the config has one too; \
                 pass --no-config, or `--file -` to use stdin"
                    .into());
            }
            (_, Some(path)) => read(&layer.path("taskFile", path, |path| repository.readable(path))?)?,
            (piped, None) => layer.config.task.clone().unwrap_or(piped),
        },
    };
    Ok(task.trim().into())
}

fn piped() -> Result<String, String> {
    let stdin = std::io::stdin();
    if stdin.is_terminal() {
        return Ok(String::new());
    }
    text::read(stdin.lock(), LARGEST_TEXT)
        .map_err(|error| format!("cannot read the task from stdin: {error}"))
}

/// Only the whole text is compared, so a brief that quotes a placeholder is fine.
pub fn check(task: &str, required: bool, allow_any: bool) -> Result<(), String> {
    if task.trim().is_empty() {
        return if required {
            Err("there is no task; give it as words, with --file, or on stdin".into())
        } else {
            Ok(())
        };
    }
    let bare = task.trim().trim_end_matches(['.', '!', ':', '…']).trim().to_lowercase();
    let is_slot = [("<", ">"), ("{{", "}}"), ("[", "]")].iter().any(|(open, close)| {
        bare.strip_prefix(open)
            .and_then(|rest| rest.strip_suffix(close))
            .is_some_and(|inside| !inside.contains(close) && !inside.contains('\n'))
    });
    match !allow_any
        && (is_slot || matches!(bare.as_str(), "todo" | "tbd") || !task.contains(char::is_alphabetic))
    {
        true => Err(format!(
            "the task `{}` looks like a placeholder; pass --allow-any-task to plan it anyway",
            text::one_line(task, 60)
        )),
        false => Ok(()),
    }
}
