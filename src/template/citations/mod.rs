//! The `missing_paths` filter: which paths that a text cites does the repository lack?

mod tree;
mod words;

use std::sync::Arc;

use indexmap::IndexSet;
use minijinja::State;
use minijinja::value::Object;

use super::Value;
use super::markdown::{LineKind, fence, placed_lines};
use tree::DrawnTree;

/// The name under which an evaluation finds its [`PathIndex`]. No expression can spell it.
pub const INDEX: &str = "<paths>";
const MOST_CITED: usize = 500;

pub trait PathIndex: Send + Sync {
    /// The nearest existing paths if the repository lacks this one.
    fn lacks(&self, path: &str) -> Option<Vec<String>>;

    /// The paths that a text cites. A migration goes by the rules of its release.
    fn cited_in(&self, text: &str) -> IndexSet<String> {
        cited(text, &|folder| self.lacks(folder).is_none())
    }
}

struct Handle(Arc<dyn PathIndex>);

impl Object for Handle {}

impl std::fmt::Debug for Handle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(INDEX)
    }
}

pub fn handle(index: Arc<dyn PathIndex>) -> Value {
    Value::from_object(Handle(index))
}

pub struct Missing {
    pub path: String,
    pub near: Vec<String>,
}

pub fn missing(text: &str, index: &dyn PathIndex) -> Vec<Missing> {
    index
        .cited_in(text)
        .into_iter()
        .filter_map(|path| Some(Missing { near: index.lacks(&path)?, path }))
        .collect()
}

pub fn cites_any(text: &str) -> bool {
    !cited(text, &|_| true).is_empty()
}

pub(super) fn missing_paths(state: &State, text: &str) -> Result<Vec<Value>, minijinja::Error> {
    let index = state.lookup(INDEX).and_then(|index| index.downcast_object::<Handle>());
    let index =
        index.ok_or_else(|| super::fault::fault("`missing_paths` can be used only in a stage".into()))?;
    let record =
        |Missing { path, near }| Value::from_pairs([("path", Value::from(path)), ("near", near.into())]);
    Ok(missing(text, &*index.0).into_iter().map(record).collect())
}

/// `has_folder` tells a drawn tree's top folder from the project's name.
pub fn cited(text: &str, has_folder: &dyn Fn(&str) -> bool) -> IndexSet<String> {
    let mut paths = IndexSet::new();
    let mut tree = DrawnTree::default();
    let mut before = "";
    for (line, place) in placed_lines(text) {
        match (tree.read(line, before, has_folder), place) {
            (Some(drawn), _) => paths.extend(Some(drawn).filter(|path| words::is_file(path))),
            (None, LineKind::Prose) => {
                paths.extend(words::in_prose(line).take(MOST_CITED).map(str::to_owned));
            }
            (None, LineKind::Code(language)) => {
                let is_first = fence(before).is_some();
                paths.extend(words::in_code(line, language, is_first).take(MOST_CITED).map(str::to_owned));
            }
            (None, LineKind::Fence) => {}
        }
        if paths.len() >= MOST_CITED {
            break;
        }
        before = line;
    }
    paths.truncate(MOST_CITED);
    paths
}
