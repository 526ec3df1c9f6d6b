//! The workflows and prompts that are compiled into the binary.

use std::sync::Arc;

use include_dir::{Dir, include_dir};

use super::Program;
use super::sources::{Compiler, Sources, Unreadable, Wanted};
use crate::diagnostic::Source;
use crate::diagnostic::refusal::Refusal;
use crate::text::suggest;

pub const PREFIX: &str = "builtin:";

static WORKFLOWS: Dir = include_dir!("$CARGO_MANIFEST_DIR/workflows");
static PROMPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/prompts");

/// By its path from the project's root.
pub fn text(path: &str) -> Option<&'static str> {
    let file = match path.split_once('/')? {
        ("workflows", rest) => WORKFLOWS.get_file(rest),
        ("prompts", rest) => PROMPTS.get_file(rest),
        _ => None,
    };
    file?.contents_utf8()
}

pub fn paths() -> Vec<String> {
    fn walk(top: &str, folder: &Dir) -> Vec<String> {
        let files = folder.files().map(|file| format!("{top}/{}", file.path().display()));
        files.chain(folder.dirs().flat_map(|inner| walk(top, inner))).collect()
    }
    [walk("workflows", &WORKFLOWS), walk("prompts", &PROMPTS)].concat()
}

/// The path of a workflow such as `ultra`, `ultra.kdl`, `pr-review` or `lib/assess`.
pub fn workflow(name: &str) -> Option<String> {
    // `./ultra` is a path.
    let name = Some(name.strip_suffix(".kdl").unwrap_or(name)).filter(|name| !name.starts_with('.'))?;
    ["workflows", "workflows/examples"]
        .map(|folder| format!("{folder}/{name}.kdl"))
        .into_iter()
        .find(|path| text(path).is_some())
}

/// A built-in workflow's file as users write it, such as `builtin:ultra.kdl`.
pub fn short_name(file: &str) -> Option<String> {
    Some(format!("{PREFIX}{}", file.strip_prefix(PREFIX)?.strip_prefix("workflows/")?))
}

/// The modes, then the examples.
pub fn workflow_names() -> Vec<String> {
    let files = WORKFLOWS.files().chain(WORKFLOWS.get_dir("examples").into_iter().flat_map(Dir::files));
    files
        .filter_map(|file| Some(file.path().file_name()?.to_str()?.strip_suffix(".kdl")?.to_owned()))
        .collect()
}

/// The path that `reference` leads to from the built-in file `holder`.
fn beside(holder: &str, reference: &str) -> String {
    let mut parts: Vec<_> = holder.split('/').collect();
    parts.pop();
    for part in reference.split('/') {
        match part {
            ".." => {
                parts.pop();
            }
            "." => {}
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

pub fn source(path: &str) -> Result<Arc<Source>, Unreadable> {
    text(path).map(|text| Source::new(format!("{PREFIX}{path}"), text)).ok_or_else(|| {
        let paths = paths();
        let (top, name) = path.split_once('/').unwrap_or_default();
        let known = paths.iter().filter_map(|known| known.strip_prefix(top)?.strip_prefix('/'));
        let known =
            known.filter(|known| !known.ends_with(".yaml")).map(|known| known.trim_end_matches(".kdl"));
        let name = name.trim_end_matches(".kdl");
        Unreadable { reason: "no such file is built in".into(), help: suggest(name, known) }
    })
}

/// Compiles a built-in workflow such as `ultra`, with no look at any disk.
pub fn compile(name: &str) -> Result<Program, Refusal> {
    let path = workflow(name.trim_start_matches(PREFIX)).ok_or_else(|| {
        format!("there is no built-in workflow `{name}`; {}", suggest(name, workflow_names()))
    })?;
    Ok(Compiler::new(&BuiltIn).compile(&source(&path)?)?)
}

/// The built-in files, as one of them or a `builtin:` reference names them.
pub struct BuiltIn;

impl Sources for BuiltIn {
    fn open(&self, holder: &str, reference: &str, wanted: Wanted) -> Result<Arc<Source>, Unreadable> {
        source(&match (reference.strip_prefix(PREFIX), wanted) {
            (Some(name), Wanted::Workflow) => workflow(name).unwrap_or(format!("workflows/{name}")),
            (Some(name), Wanted::Prompt) => format!("prompts/{name}"),
            (None, _) => beside(holder.trim_start_matches(PREFIX), reference),
        })
    }
}
