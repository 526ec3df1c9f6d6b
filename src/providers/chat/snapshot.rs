//! What a chat agent is first told of the repository. Only tracked files go in, if there are any.

use std::path::Path;

use serde_json::json;

use crate::repository::View;
use crate::template::Term;
use crate::text::head;

const MOST_PATHS: usize = 2000;
const CHARACTERS_PER_FILE: usize = 16_000;
const CHARACTERS_IN_ALL: usize = 80_000;

/// Top-level guidance first, then manifests.
const TELLING_FILES: &str = "\
    AGENTS.md CLAUDE.md README.md README README.rst README.txt CONTRIBUTING.md ARCHITECTURE.md \
    package.json pnpm-workspace.yaml tsconfig.json deno.json Cargo.toml pyproject.toml requirements.txt \
    go.mod pom.xml build.gradle build.gradle.kts Gemfile composer.json mix.exs Package.swift \
    CMakeLists.txt Makefile";

pub fn take(view: &View, has_tools: bool) -> Result<String, String> {
    let tracks_nothing = !view.paths().any(|path| path.starts_with(&view.prefix) && view.is_tracked(path));
    let belongs = |path: &Path| tracks_nothing || view.is_tracked(path);
    let tracked = view.paths().filter(|path| belongs(path));
    let mut paths: Vec<_> = tracked
        .filter_map(|path| Some(path.strip_prefix(&view.prefix).ok()?.to_string_lossy().into_owned()))
        .collect();
    paths.sort();
    let total = paths.len();
    let mut room = CHARACTERS_IN_ALL;
    let mut files = Vec::new();
    let top_level: Vec<_> = paths.iter().filter(|path| !path.contains('/')).collect();
    for path in TELLING_FILES
        .split_whitespace()
        .filter_map(|name| top_level.iter().find(|path| path.eq_ignore_ascii_case(name)))
    {
        let Some(text) = start_of(view, path, belongs).filter(|_| room > 0) else { continue };
        let kept = head(&text, CHARACTERS_PER_FILE.min(room));
        room -= kept.chars().count();
        files.push(json!({"path": path, "text": kept, "cut": kept.len() < text.len()}));
    }
    if total > MOST_PATHS {
        // The upper levels show a large repository's shape; the first paths in order would show one corner.
        paths.sort_by_cached_key(|path| path.matches('/').count());
        paths.truncate(MOST_PATHS);
        paths.sort();
    }
    Term::render_built_in(
        include_str!("../../../prompts/system/snapshot.md"),
        &json!({"paths": paths, "total": total, "files": files, "has_tools": has_tools}),
    )
}

fn start_of(view: &View, path: &str, belongs: impl Fn(&Path) -> bool) -> Option<String> {
    let file = view.resolve(path.as_ref())?;
    if !belongs(file.path().strip_prefix(&view.root).ok()?) {
        return None;
    }
    let bytes = file.start(4 * CHARACTERS_PER_FILE + 8).ok()?;
    Some(crate::text::unix_lines(&encoding_rs::UTF_8.decode(&bytes).0))
}
