//! Holding the names in a prompts folder against the prompts that they are to replace.

use std::path::Path;

use crate::platform::paths::shown;
use crate::workflow::{Program, builtin};

/// A misnamed replacement would leave the old prompt in place for a whole paid run.
pub(super) fn check_replacements(folder: &Path, program: &Program) -> Result<Vec<String>, String> {
    let paths = builtin::paths();
    let known = program
        .files
        .texts
        .keys()
        .chain(&paths)
        .filter(|path| ![".kdl", ".yaml", ".json"].iter().any(|ending| path.ends_with(ending)));
    let known: Vec<_> = known.filter_map(|path| path.rsplit('/').next()).collect();
    let entries =
        std::fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    let mut warnings = Vec::new();
    for name in names.iter().filter(|name| !known.contains(&name.as_str())) {
        let (lower, path) = (name.to_lowercase(), shown(&folder.join(name)));
        let stem = stem(&lower);
        let is_text =
            [".md", ".markdown", ".txt"].iter().any(|ending| lower.ends_with(ending)) && stem != "readme";
        let namesake = known.iter().find(|known| self::stem(known) == stem && !lower.ends_with(".kdl"));
        match namesake.or_else(|| crate::text::nearest(&lower, &known).filter(|_| is_text)) {
            // An editor's backup.
            Some(meant) if !is_text && names.iter().any(|name| name == meant) => {}
            Some(meant) => return Err(format!("{path} replaces no prompt; did you mean `{meant}`?")),
            None if is_text => warnings.push(format!("{path} replaces no prompt of this workflow")),
            None => {}
        }
    }
    Ok(warnings)
}

fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name).trim()
}
