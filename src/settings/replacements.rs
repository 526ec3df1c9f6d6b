//! Holding the names in a prompts folder against the prompts that they are to replace.

use crate::platform::paths::shown;
use crate::repository::Folder;
use crate::workflow::{Program, builtin};

/// A misnamed replacement would leave the old prompt in place for a whole paid run.
pub(super) fn check_replacements(folder: &Folder, program: &Program) -> Result<Vec<String>, String> {
    let paths = builtin::paths();
    let known = program
        .files
        .texts
        .keys()
        .chain(&paths)
        .filter(|path| ![".kdl", ".yaml", ".json"].iter().any(|ending| path.ends_with(ending)));
    let known: Vec<_> = known.filter_map(|path| path.rsplit('/').next()).collect();
    let files = folder.entries().into_iter().filter(|path| path.is_file());
    let names: Vec<_> =
        files.filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned())).collect();
    let mut warnings = Vec::new();
    for name in names.iter().filter(|name| !known.contains(&name.as_str())) {
        let lower = name.to_lowercase();
        let path = shown(&folder.path().join(name));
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
