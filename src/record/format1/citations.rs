//! What the release of format 1 took for a cited path. This must never change.

use indexmap::IndexSet;

use crate::record::paths::PathMemo;
use crate::template::citations::PathIndex;

const MOST_CITED: usize = 500;

const EXTENSIONS: &str = "\
    astro bat c cc cfg cjs clj cmake conf cpp cs css csv dart ex exs erl go gradle graphql h hpp hs htm \
    html ini ipynb java js json jsonc jsonl jsx kdl kt kts less lock lua md mdx mjs ml mts php proto ps1 \
    py pyi rb rs rst sass scala scss sh sql svelte svg swift tf toml ts tsx txt vue xml yaml yml zig";
/// Products whose names look like files.
const PRODUCTS: &str = "\
    node next nuxt vue react express three chart d3 nest angular ember alpine socket moment day llama";

pub struct OldPaths(pub PathMemo);

impl PathIndex for OldPaths {
    fn lacks(&self, path: &str) -> Option<Vec<String>> {
        self.0.lacks(path)
    }

    fn cited_in(&self, text: &str) -> IndexSet<String> {
        cited(text).into_iter().map(str::to_owned).collect()
    }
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
