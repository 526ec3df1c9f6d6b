//! The `missing_paths` filter: which paths that a text cites does the repository lack?

use std::sync::Arc;

use indexmap::IndexSet;
use minijinja::State;
use minijinja::value::Object;

use super::Value;

/// The name under which an evaluation finds its [`PathIndex`]. No expression can spell it.
pub const INDEX: &str = "<paths>";
const MOST_CITED: usize = 500;

const EXTENSIONS: &str = "\
    astro bat c cc cfg cjs clj cmake conf cpp cs css csv dart ex exs erl go gradle graphql h hpp hs htm \
    html ini ipynb java js json jsonc jsonl jsx kdl kt kts less lock lua md mdx mjs ml mts php proto ps1 \
    py pyi rb rs rst sass scala scss sh sql svelte svg swift tf toml ts tsx txt vue xml yaml yml zig";
/// Products whose names look like files.
const PRODUCTS: &str = "\
    node next nuxt vue react express three chart d3 nest angular ember alpine socket moment day llama";

pub trait PathIndex: Send + Sync {
    /// The nearest existing paths if the repository lacks this one.
    fn lacks(&self, path: &str) -> Option<Vec<String>>;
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
    cited(text)
        .into_iter()
        .filter_map(|path| Some(Missing { near: index.lacks(path)?, path: path.into() }))
        .collect()
}

pub fn cites_any(text: &str) -> bool {
    !cited(text).is_empty()
}

pub(super) fn missing_paths(state: &State, text: &str) -> Result<Vec<Value>, minijinja::Error> {
    let index = state.lookup(INDEX).and_then(|index| index.downcast_object::<Handle>());
    let index = index
        .ok_or_else(|| super::environment::fault("`missing_paths` can be used only in a stage".into()))?;
    let record =
        |Missing { path, near }| Value::from_pairs([("path", Value::from(path)), ("near", near.into())]);
    Ok(missing(text, &*index.0).into_iter().map(record).collect())
}

fn cited(text: &str) -> IndexSet<&str> {
    let separates = |c: char| c.is_whitespace() || "`\"',;|=“”‘’—–，。：、（）".contains(c);
    let mut paths = IndexSet::new();
    for path in text.split(separates).flat_map(|word| word.split("](")).filter_map(as_path) {
        if paths.len() < MOST_CITED {
            paths.insert(path);
        }
    }
    paths
}

fn as_path(word: &str) -> Option<&str> {
    let word = word.trim_start_matches(['(', '[']).trim_end_matches([')', ']', '.', ':', '!', '?']);
    let word =
        word.strip_prefix("**").filter(|rest| !rest.starts_with('/')).unwrap_or(word).trim_end_matches('*');
    if word.contains("://") || word.len() > 300 {
        return None;
    }
    // `api.py:12-30`, `api.py#L12`, `api.py::handler`
    let path = word.split([':', '#']).next()?.trim_end_matches(['*', '.']);
    let path = path.strip_prefix("./").unwrap_or(path);
    let allowed = |c: char| c.is_alphanumeric() || "/._-+@[]()$".contains(c);
    let balanced = |open, close| path.matches(open).count() == path.matches(close).count();
    if !path.chars().all(allowed) || !balanced('(', ')') || !balanced('[', ']') {
        return None;
    }
    if path.starts_with(['/', '@', '$', '-']) || path.contains("..") || path.contains("//") {
        return None;
    }
    let is_file = |name: &str| {
        let known = |list: &str, word: &str| list.split(' ').any(|known| known.eq_ignore_ascii_case(word));
        name.rsplit_once('.').is_some_and(|(stem, extension)| {
            let bare = name == path;
            let product = matches!(extension, "js" | "cpp") && known(PRODUCTS, stem);
            let member =
                matches!(stem, "res" | "req" | "response" | "request" | "self" | "this") || stem.len() < 2;
            !stem.is_empty() && known(EXTENSIONS, extension) && !(bare && (product || member))
        })
    };
    let Some((first, _)) = path.split_once('/') else { return is_file(path).then_some(path) };
    // `example.com/a.html` is an address, and `Node.js/Deno` two products.
    let is_host = first.len() > 1 && first.get(1..).is_some_and(|rest| rest.contains('.'));
    let is_folder = path.ends_with('/') && path.matches('/').count() > 1 && !word.contains('*');
    (!is_host && (is_folder || path.rsplit('/').next().is_some_and(is_file))).then_some(path)
}
