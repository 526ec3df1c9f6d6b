//! Where the task comes from, and the guard against paying to plan a placeholder.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::Workspace;
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::shown;
use crate::repository::Readable;
use crate::template::diff;
use crate::text::{self, LARGEST_TEXT, Lossy};
use crate::workflow::TaskKind;

#[derive(Default)]
pub struct Task {
    /// Empty if there is none.
    pub text: String,
    pub files: Vec<PathBuf>,
    /// It is an earlier run's, with the texts of that run's context in it.
    pub is_recorded: bool,
    /// Why it will do only as a diff.
    flaw: Option<String>,
}

/// Reads all of stdin, or nothing if that is a terminal.
pub type ReadStdin<'a> = &'a dyn Fn() -> Result<Task, String>;

impl Task {
    pub fn new(text: &str) -> Self {
        Self { text: text.trim().into(), ..Self::default() }
    }

    pub fn recorded(text: &str) -> Self {
        Self { is_recorded: true, ..Self::new(text) }
    }

    /// `name` is for messages.
    pub fn read_from(source: io::Result<impl Read>, name: &str) -> Result<Self, String> {
        let unreadable = |why: &dyn std::fmt::Display| format!("cannot read the task from {name}: {why}");
        let read = source.and_then(|source| text::read_lossily(source, LARGEST_TEXT));
        let Lossy { text, is_text } = read.map_err(|error| unreadable(&error))?;
        Ok(Self {
            flaw: (!is_text).then(|| unreadable(&text::NOT_TEXT)),
            ..Self::new(&text.replace("\r\n", "\n"))
        })
    }

    fn read(file: &Readable) -> Result<Self, String> {
        let task = Self::read_from(file.open(), &shown(file.path()))?;
        Ok(Self { files: vec![file.path().into()], ..task })
    }

    /// A new diff with no words of its own keeps those that said what the earlier one was for.
    pub fn with_intent_of(mut self, earlier: &str) -> Self {
        let is_bare = diff::prose(&self.text).is_ok_and(|words| words.is_empty());
        if let Some(intent) = diff::prose(earlier).ok().filter(|intent| is_bare && !intent.is_empty()) {
            // Before the diff, one that the words quote would be taken for a part of it.
            self.text = format!("{}\n\n{intent}", self.text);
        }
        self
    }

    /// A diff may hold any bytes, and a lone carriage return ends none of its lines.
    pub fn text_for(&self, kind: TaskKind) -> Result<String, String> {
        match &self.flaw {
            _ if kind == TaskKind::Diff || self.is_recorded => Ok(self.text.clone()),
            Some(flaw) => Err(flaw.clone()),
            None => Ok(text::unix_lines(&self.text)),
        }
    }
}

/// The words and then each file, as paragraphs. `-` is stdin.
pub fn typed(
    words: &[String],
    files: &[PathBuf],
    stdin: ReadStdin,
    workspace: &Workspace,
) -> Result<Task, Refusal> {
    let mut parts = vec![Task::new(&text::unix_lines(&words.join(" ")))];
    for path in files {
        let part = if is_stdin(path) { stdin()? } else { Task::read(&workspace.typed_file(path)?)? };
        // An empty diff beside the words would leave nothing to review, and nobody would notice.
        if part.text.is_empty() && (files.len() > 1 || !words.is_empty()) {
            return Err(format!("`--file {}` is empty", path.display()).into());
        }
        parts.push(part);
    }
    let texts: Vec<_> = parts.iter().map(|part| part.text.as_str()).collect();
    let text = texts.join("\n\n");
    if text.len() > LARGEST_TEXT + 2 {
        return Err("the parts of the task are together larger than the limit of 16 MiB".into());
    }
    let flaw = parts.iter().find_map(|part| part.flaw.clone());
    Ok(Task { flaw, files: parts.into_iter().flat_map(|part| part.files).collect(), ..Task::new(&text) })
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// With no words and no file: the config's, and else stdin's.
pub fn untyped(stdin: ReadStdin, workspace: &Workspace) -> Result<Task, Refusal> {
    let Workspace { layer, repository, .. } = workspace;
    let is_configured = layer.config.task.is_some() || layer.config.task_file.is_some();
    Ok(match (stdin()?, &layer.config.task_file) {
        (piped, _) if is_configured && !piped.text.is_empty() => {
            return Err("a task came on stdin while the config has one too; pass --no-config, or `--file -` to use stdin".into());
        }
        (_, Some(path)) => {
            Task::read(&layer.path("taskFile", path, |by, path| repository.readable(by, path))?)?
        }
        (piped, None) => layer.config.task.as_deref().map_or(piped, Task::new),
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
    let is_an_address = ["http://", "https://"]
        .iter()
        .any(|scheme| text::head(task.trim(), 8).to_lowercase().starts_with(scheme));
    if is_an_address && !task.trim().contains(char::is_whitespace) && !allow_any {
        return Err(format!(
            "agents cannot open an address, so give them its text, as in:\n    \
             gh issue view {} --json title,body --jq '.title, .body' | jev-planner",
            text::shell_word(&text::one_line(task, 200))
        ));
    }
    let bare = task.trim().trim_end_matches(['.', '!', ':', '…']).trim().to_lowercase();
    let is_slot = [("<", ">"), ("{{", "}}"), ("[", "]")].iter().any(|(open, close)| {
        bare.strip_prefix(open)
            .and_then(|rest| rest.strip_suffix(close))
            .is_some_and(|inside| !inside.contains(close) && !inside.contains('\n'))
    });
    if !allow_any
        && (is_slot || matches!(bare.as_str(), "todo" | "tbd") || !task.contains(char::is_alphabetic))
    {
        Err(format!(
            "the task `{}` looks like a placeholder; pass --allow-any-task to plan it anyway",
            text::one_line(task, 60)
        ))
    } else {
        Ok(())
    }
}
