//! `--context`: texts join the task, and folders and images join the view.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layer::Layer;
use crate::app::sources::Trust;
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::{resolve, shown};
use crate::repository::{Attachment, Repository};
use crate::template::markdown::fenced;
use crate::text::{self, LARGEST_TEXT, one_line};

const PICTURES: [&str; 6] = ["png", "jpg", "jpeg", "gif", "webp", "pdf"];

#[derive(Default)]
pub struct TaskContext {
    /// Real paths.
    pub paths: Vec<PathBuf>,
    pub attachments: Arc<[Attachment]>,
    sections: Vec<String>,
}

fn is_for_the_view(path: &Path) -> bool {
    path.is_dir()
        || PICTURES.iter().any(|kind| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(kind)))
}

impl TaskContext {
    /// The configs' and then the typed. If the task `has_texts` already, the configs' texts are not read.
    pub fn gather(
        layer: &Layer,
        typed: &[PathBuf],
        has_texts: bool,
        repository: &Repository,
    ) -> Result<Self, Refusal> {
        let real = |path: PathBuf| resolve(&path).unwrap_or(path);
        let typed: Vec<_> = typed.iter().map(|path| real(repository.environment.typed(path))).collect();
        let admit =
            |path: &Path| if path.is_dir() { repository.confine(path) } else { repository.readable(path) };
        let mut named = indexmap::IndexMap::new();
        for layer in layer.all() {
            for written in &layer.config.context {
                let path = real(layer.base.join(written));
                if typed.contains(&path) {
                    named.entry(path).or_insert(Trust::User);
                } else if is_for_the_view(&path) || !has_texts {
                    layer.path("context", written, admit)?;
                    named.entry(path).or_insert(layer.trust);
                }
            }
        }
        named.extend(typed.into_iter().map(|path| (path, Trust::User)));

        let (mut attachments, mut sections) = (Vec::new(), Vec::new());
        for (path, trust) in &named {
            let unusable =
                |why: &dyn std::fmt::Display| format!("cannot use {} as context: {why}", shown(path));
            let size = path.metadata().map_err(|error| unusable(&error))?.len();
            if !is_for_the_view(path) {
                let text = text::read_file(path, LARGEST_TEXT).map_err(|error| unusable(&error))?;
                let name = path.strip_prefix(&repository.directory).ok().or(path.file_name().map(Path::new));
                sections.push(format!(
                    "Context, from {}:\n\n{}",
                    label(name.unwrap_or(path)),
                    fenced(&text, "")
                ));
                continue;
            }
            if path.is_file() && size > LARGEST_TEXT as u64 {
                return Err(unusable(&"it is larger than the limit of 16 MiB").into());
            }
            let attachment = Attachment::new(path, repository, &attachments).map_err(|why| unusable(&why))?;
            if *trust == Trust::Repository && !attachment.is_part {
                return Err(unusable(&"it is another repository, which only --context can name").into());
            }
            let what = if path.is_dir() { "the folder" } else { "the image or document" };
            sections.push(format!(
                "Context: look at {what} {}. It is for reference.",
                label(&attachment.known_as)
            ));
            attachments.push(attachment);
        }
        Ok(Self { paths: named.into_keys().collect(), attachments: attachments.into(), sections })
    }

    /// A repeated task has some of it already.
    pub fn join(&self, task: &str) -> Result<String, String> {
        let new = self.sections.iter().map(String::as_str).filter(|section| !task.contains(section));
        let joined = [task].into_iter().chain(new).collect::<Vec<_>>().join("\n\n");
        match joined.len() > LARGEST_TEXT && !self.sections.is_empty() {
            true => Err("the task and its context are together larger than the limit of 16 MiB".into()),
            false => Ok(joined),
        }
    }
}

fn label(path: &Path) -> String {
    format!("`{}`", one_line(&path.to_string_lossy(), 500))
}
