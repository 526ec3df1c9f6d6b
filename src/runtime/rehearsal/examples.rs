//! Texts that match a workflow's own globs and regular expressions, so that rehearsal gets behind such gates.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use regex_syntax::hir::{Class, Hir, HirKind};

const LONGEST_REPETITION: usize = 100;
const LONGEST_EXAMPLE: usize = 1000;

/// None for a text that does not look like a glob or a path.
pub fn path_for(glob: &str) -> Option<String> {
    static CHOICES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{([^,}]*)[^}]*\}|\[(\w)[^\]]*\]").expect("the pattern is valid"));
    if !glob.contains(['*', '/', '.']) || glob.contains([' ', '\n', '\\', '(', '^', '$']) {
        return None;
    }
    let first = |found: &Captures| found.get(1).or(found.get(2)).map_or("", |part| part.as_str()).to_owned();
    let path = CHOICES.replace_all(glob, first).replace("**", "*").replace('*', "made-up").replace('?', "x");
    let name = if path.ends_with('/') { "made-up" } else { "" };
    Some(format!("{}{name}", path.trim_start_matches('/')))
}

/// None for a text that matches itself, or is no regular expression.
pub fn text_for(pattern: &str) -> Option<String> {
    if !pattern.contains(['\\', '(', '[', '^', '$', '|', '+']) {
        return None;
    }
    Some(shortest(&regex_syntax::parse(pattern).ok()?)).filter(|text| !text.is_empty())
}

fn shortest(pattern: &Hir) -> String {
    let text = match pattern.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into(),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            let first = class.iter().next().map(|range| range.start());
            "a1 ".chars().find(has).or(first).into_iter().collect()
        }
        HirKind::Repetition(repeated) => {
            shortest(&repeated.sub).repeat(LONGEST_REPETITION.min(repeated.min as usize))
        }
        HirKind::Capture(group) => shortest(&group.sub),
        HirKind::Concat(parts) => parts.iter().map(shortest).collect(),
        HirKind::Alternation(options) => shortest(&options[0]),
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
    };
    crate::text::head(&text, LONGEST_EXAMPLE).into()
}

/// It adds these lines to each of these files.
pub fn diff(paths: &[String], lines: &[String]) -> String {
    let added: String = lines
        .iter()
        .flat_map(|text| text.lines())
        .chain(["made-up"])
        .map(|line| format!("+{line}\n"))
        .collect();
    let count = added.lines().count();
    paths.iter().map(|path| format!("--- a/{path}\n+++ b/{path}\n@@ -0,0 +1,{count} @@\n{added}")).collect()
}
