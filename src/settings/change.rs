//! What a diff that a run is given may not hold. Any workflow is held to this, since the change may have picked it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::context::TaskContext;
use super::selection::Selection;
use crate::platform::paths::Route;
use crate::repository::Repository;
use crate::template::diff;
use crate::text::{one_line, shell_word, some_of};
use crate::workflow::TaskKind;

pub fn check(
    task: &str,
    context: &TaskContext,
    selection: &Selection,
    workspace: &Workspace,
) -> Result<(), String> {
    let mut changed = diff::paths(task, selection.program.root.task == TaskKind::Diff);
    // `verify` is given its change as a param.
    for value in selection.settings.values() {
        changed.extend(diff::paths(value, false));
    }
    let repository = &workspace.repository;
    check_holds_nothing_private(&[&changed[..], &context.changed].concat(), repository)?;
    let consulted = [&workspace.consulted()[..], &selection.consulted, &context.configured_texts].concat();
    check_is_not_its_own_review(&changed, &consulted, repository)
}

fn check_holds_nothing_private(changed: &[String], repository: &Repository) -> Result<(), String> {
    let Some(path) = repository.first_private(changed) else { return Ok(()) };
    Err(format!(
        "this diff has the uncommitted text of {}, which may hold secrets; \
         leave it out, as in `git diff HEAD -- {}`, or commit it if it holds none",
        one_line(path, 200),
        shell_word(&format!(":!{path}"))
    ))
}

/// `consulted` are the paths from which the run took its settings, or would have.
fn check_is_not_its_own_review(
    changed: &[String],
    consulted: &[PathBuf],
    repository: &Repository,
) -> Result<(), String> {
    if changed.is_empty() {
        return Ok(());
    }
    let consulted: BTreeSet<_> =
        consulted.iter().flat_map(|path| with_its_links(path)).map(|path| folded(&path)).collect();
    // A submodule or a link stands for all that lies under it.
    let holds_a_setting = |place: &PathBuf| {
        let place = folded(place);
        consulted.range(place.clone()..).next().is_some_and(|path| path.starts_with(&place))
    };
    let is_a_setting = |name: &&String| repository.places_of(name).iter().any(holds_a_setting);
    let touched: BTreeSet<_> = changed.iter().filter(is_a_setting).map(|name| one_line(name, 200)).collect();
    if touched.is_empty() {
        return Ok(());
    }
    Err(format!(
        "this change touches the settings of its own review: {}\n  \
         to use none of the repository's, pass --no-config, and name a built-in workflow without `.kdl`\n  \
         to use the base's, run `git worktree add --detach ../base main`, \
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
