//! `--context`: texts join the task, and folders and images join the view.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::layer::Layer;
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::{resolve, shown};
use crate::providers::Registry;
use crate::repository::{Attachment, Folder, PathError, Readable, Repository, Standing};
use crate::template::diff;
use crate::template::markdown::fenced;
use crate::text::{LARGEST_TEXT, one_line};
use crate::workflow::Member;

const PICTURES: [&str; 6] = ["png", "jpg", "jpeg", "gif", "webp", "pdf"];

#[derive(Default)]
pub struct TaskContext {
    /// Real paths.
    pub paths: Vec<PathBuf>,
    pub attachments: Arc<[Attachment]>,
    /// The text files that a config names, as it names them. They are among the run's settings.
    pub configured_texts: Vec<PathBuf>,
    /// The paths of the diffs among its texts.
    pub changed: Vec<String>,
    sections: Vec<String>,
}

/// One path of the context, once it has passed the door.
enum Piece {
    Text(Readable),
    Picture(Readable),
    Folder(Folder),
}

fn is_a_picture(path: &Path) -> bool {
    PICTURES.iter().any(|kind| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(kind)))
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> String {
    format!("cannot use {} as context: {why}", shown(path))
}

impl Piece {
    fn open(repository: &Repository, named_by: &Standing, path: &Path) -> Result<Self, PathError> {
        if path.is_dir() {
            return repository.folder(named_by, path).map(Self::Folder);
        }
        let file = repository.readable(named_by, path)?;
        Ok(if is_a_picture(file.path()) { Self::Picture(file) } else { Self::Text(file) })
    }

    fn path(&self) -> &Path {
        match self {
            Self::Text(file) | Self::Picture(file) => file.path(),
            Self::Folder(folder) => folder.path(),
        }
    }
}

/// What is being gathered.
#[derive(Default)]
struct Gathered {
    attachments: Vec<Attachment>,
    changed: Vec<String>,
    sections: Vec<String>,
}

impl Gathered {
    fn add(&mut self, piece: &Piece, repository: &Repository) -> Result<(), String> {
        match piece {
            Piece::Text(file) => {
                let text = file.text(LARGEST_TEXT).map_err(|error| error.to_string())?;
                let path = file.path();
                let name = path.strip_prefix(&repository.directory).ok().or(path.file_name().map(Path::new));
                self.changed.extend(diff::paths(&text, false));
                self.sections.push(format!(
                    "Context, from {}:\n\n{}",
                    label(name.unwrap_or(path)),
                    fenced(&text, "")
                ));
            }
            Piece::Picture(file) => {
                if file.path().metadata().map_err(|error| error.to_string())?.len() > LARGEST_TEXT as u64 {
                    return Err("it is larger than the limit of 16 MiB".into());
                }
                self.attach(
                    "the image or document",
                    Attachment::of_picture(file, repository, &self.attachments)?,
                );
            }
            Piece::Folder(folder) => {
                self.attach("the folder", Attachment::of_folder(folder, repository, &self.attachments)?);
            }
        }
        Ok(())
    }

    fn attach(&mut self, what: &str, attachment: Attachment) {
        self.sections
            .push(format!("Context: look at {what} {}. It is for reference.", label(&attachment.known_as)));
        self.attachments.push(attachment);
    }
}

/// The configs' and then the typed, each once. If the task `has_texts` already, the configs' texts are left out.
fn pieces(
    layer: &Layer,
    typed: &[PathBuf],
    has_texts: bool,
    repository: &Repository,
) -> Result<IndexMap<PathBuf, Piece>, Refusal> {
    let mut typed_pieces = IndexMap::new();
    for path in typed {
        let piece = Piece::open(repository, &Standing::User, &repository.environment.typed(path))
            .map_err(|why| unusable(path, why))?;
        typed_pieces.insert(piece.path().to_owned(), piece);
    }
    let mut pieces = IndexMap::new();
    for layer in layer.all() {
        for written in &layer.config.context {
            let named = layer.base.join(written);
            let real = resolve(&named).unwrap_or(named);
            let is_in_the_task = has_texts && !real.is_dir() && !is_a_picture(&real);
            if let Some(piece) = typed_pieces.shift_remove(&real) {
                pieces.insert(real, piece);
            } else if !is_in_the_task && !pieces.contains_key(&real) {
                let piece = layer.path("context", written, |by, path| Piece::open(repository, by, path))?;
                pieces.insert(real, piece);
            }
        }
    }
    pieces.extend(typed_pieces);
    Ok(pieces)
}

impl TaskContext {
    /// If the task `has_texts` already, the configs' texts are not read.
    pub fn gather(
        layer: &Layer,
        typed: &[PathBuf],
        has_texts: bool,
        repository: &Repository,
    ) -> Result<Self, Refusal> {
        let pieces = pieces(layer, typed, has_texts, repository)?;
        let mut gathered = Gathered::default();
        for (path, piece) in &pieces {
            gathered.add(piece, repository).map_err(|why| unusable(path, why))?;
        }
        let is_a_text = |named: &PathBuf| {
            resolve(named).is_ok_and(|real| matches!(pieces.get(&real), Some(Piece::Text(_))))
        };
        let configured = layer
            .all()
            .filter(|layer| layer.is_written())
            .flat_map(|layer| layer.config.context.iter().map(|path| layer.base.join(path)));
        Ok(Self {
            configured_texts: configured.filter(is_a_text).collect(),
            paths: pieces.into_keys().collect(),
            attachments: gathered.attachments.into(),
            changed: gathered.changed,
            sections: gathered.sections,
        })
    }

    /// Says what none of these agents could look at, if there is such a thing.
    pub fn unopenable(&self, agents: &[&Member], registry: &Registry) -> Option<String> {
        let can_open = |member: &Member, attachment: &Attachment| match registry.find(&member.provider) {
            Ok(provider) => provider.can_open(attachment),
            // The library's user brought it.
            Err(_) => member.reads_repo,
        };
        let is_closed_to_all = |attachment: &&Attachment| {
            !agents.is_empty() && !agents.iter().any(|member| can_open(member, attachment))
        };
        let attachment = self.attachments.iter().find(is_closed_to_all)?;
        let remedy = if attachment.is_picture {
            "an image or a PDF needs an agent CLI, or an API that takes images, such as `anthropic`, `gemini` or `openai`"
        } else {
            "add an agent that reads the repository, or name the files in it that matter"
        };
        Some(format!("no agent of this run can open the context {}; {remedy}", label(&attachment.known_as)))
    }

    /// A repeated task has some of it already.
    pub fn join(&self, task: &str) -> Result<String, String> {
        let new = self.sections.iter().map(String::as_str).filter(|section| !task.contains(section));
        let joined = [task].into_iter().chain(new).collect::<Vec<_>>().join("\n\n");
        if joined.len() > LARGEST_TEXT && !self.sections.is_empty() {
            Err("the task and its context are together larger than the limit of 16 MiB".into())
        } else {
            Ok(joined)
        }
    }
}

fn label(path: &Path) -> String {
    format!("`{}`", one_line(&path.to_string_lossy(), 500))
}
