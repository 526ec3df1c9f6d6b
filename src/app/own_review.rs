//! A change does not configure its own review.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::platform::paths::Route;
use crate::repository::Repository;
use crate::text::{one_line, some_of};

/// Refuses a change that touches a path from which the run took its settings, or would have.
///
/// `changed` are the paths as the diff gives them.
pub(super) fn check<'p>(
    changed: &[String],
    consulted: impl Iterator<Item = &'p PathBuf>,
    repository: &Repository,
) -> Result<(), String> {
    if changed.is_empty() {
        return Ok(());
    }
    let consulted: BTreeSet<_> =
        consulted.flat_map(|path| with_its_links(path)).map(|path| folded(&path)).collect();
    // Git's paths start at the root. Other tools' start where the command was typed.
    let bases = repository.directory.ancestors().take_while(|folder| folder.starts_with(repository.root()));
    let bases: Vec<_> = bases.chain([&*repository.environment.folder]).collect();
    let is_consulted = |name: &&String| {
        let mut places = bases.iter().map(|base| folded(&base.join(name)));
        // A submodule or a link stands for all that lies under it.
        places
            .any(|place| consulted.range(place.clone()..).next().is_some_and(|path| path.starts_with(&place)))
    };
    let touched: BTreeSet<_> = changed.iter().filter(is_consulted).map(|name| one_line(name, 200)).collect();
    if touched.is_empty() {
        return Ok(());
    }
    Err(format!(
        "this change touches the settings of its own review: {}\n  \
         use settings that it cannot reach: pass --no-config, and give --workflow a built-in name such as `pr-review`\n  \
         for your team's own, check out the base, as in `git worktree add ../base main`, \
         and pass --config, --workflow or --prompts from there",
        some_of(touched)
    ))
}

/// Where a path leads, and each link on the way.
fn with_its_links(path: &Path) -> Vec<PathBuf> {
    match Route::of(path) {
        Ok(Route { real, links }) => links.into_iter().map(|link| link.at).chain([real]).collect(),
        Err(_) => vec![path.into()],
    }
}

/// As a case-insensitive disk would compare it.
fn folded(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}
