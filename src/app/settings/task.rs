//! Where the task comes from, and the guard against paying to plan a placeholder.

use std::path::{Path, PathBuf};

use super::workspace::Workspace;
use crate::diagnostic::refusal::Refusal;
use crate::text::{self, LARGEST_TEXT};

#[derive(Default)]
pub struct Task {
    /// Empty if there is none.
    pub text: String,
    pub files: Vec<PathBuf>,
}

/// Reads all of stdin, or nothing if that is a terminal.
pub type ReadStdin<'a> = &'a dyn Fn() -> Result<String, String>;

impl Task {
    pub fn new(text: &str) -> Self {
        Self { text: text.trim().into(), files: Vec::new() }
    }

    fn read(path: &Path) -> Result<Self, String> {
        let text = text::read_file(path, LARGEST_TEXT).map_err(|error| {
            format!("cannot read the task from {}: {error}", crate::platform::paths::shown(path))
        })?;
        Ok(Self { files: vec![path.into()], ..Self::new(&text) })
    }
}

/// Words or `--file` first, then the config, then stdin.
pub fn find(
    words: &[String],
    file: Option<&Path>,
    stdin: ReadStdin,
    workspace: &Workspace,
) -> Result<Task, Refusal> {
    let Workspace { layer, repository, environment, .. } = workspace;
    let is_configured = layer.config.task.is_some() || layer.config.task_file.is_some();
    Ok(match file {
        Some(_) if !words.is_empty() => return Err("give the task as words or with --file, not both".into()),
        Some(path) if path == Path::new("-") => Task::new(&stdin()?),
        Some(path) => Task::read(&environment.typed(path))?,
        None if !words.is_empty() => Task::new(&text::unix_lines(&words.join(" "))),
        None => match (stdin()?, &layer.config.task_file) {
            (piped, _) if is_configured && !piped.trim().is_empty() => {
                return Err("a task came on stdin while the config has one too; pass --no-config, or `--file -` to use stdin".into());
            }
            (_, Some(path)) => Task::read(&layer.path("taskFile", path, |path| repository.readable(path))?)?,
            (piped, None) => Task::new(layer.config.task.as_ref().unwrap_or(&piped)),
        },
    })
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
