//! For whom a file speaks, and so which paths it may name. Both doors ask here.
//!
//! Only the command line, the environment and the user's config folder speak for the user. Any other file has
//! the standing of where it lies, however it was named. A link is such a file too.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::names::{Private, RUNS_FOLDER, is_hidden, is_public};
use super::{FetchedFlows, Listing, PathError, Repository, Tree};
use crate::locked;
use crate::platform::paths::{Link, Route, is_stream, resolve};

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// It may name any path.
    User,
    /// It may name what this tree's view would hold.
    Tree(Tree),
    /// It lies in a folder that its tree ignores, such as a package or a scratch folder. It may name what the
    /// view would hold, and what lies in that folder.
    Ignored { tree: Tree, folder: PathBuf },
    /// It lies in no tree, but may still be a part of a download. Of any tree it may name what the view would hold.
    /// Beside that, it may name what is not hidden under `top`, the outermost folder around it that is
    /// not the home folder or above.
    Loose { folder: PathBuf, top: PathBuf },
}

/// What a path is wanted for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    ReadFile,
    /// Each file in it is asked for in its turn.
    ListFolder,
    Write,
}

/// What listings have shown so far, since each one starts git.
#[derive(Default)]
pub(super) struct Findings {
    /// By tree and folder, the paths that the view would hold there.
    held: HashMap<(Tree, PathBuf), HashSet<PathBuf>>,
    ignored_folders: Vec<(Tree, PathBuf)>,
}

impl Standing {
    pub fn is_the_users(&self) -> bool {
        *self == Self::User
    }
}

impl Repository {
    /// That of what came with this repository: a discovered config, a journal, or a `read` stage's path.
    pub fn standing(&self) -> Standing {
        Standing::Tree(self.tree.clone())
    }

    /// That of the file at this real path.
    pub fn standing_of(&self, real: &Path) -> Result<Standing, PathError> {
        if self.is_in_the_config_folder(real) {
            return Ok(Standing::User);
        }
        let folder = real.parent().unwrap_or(real);
        let Some(tree) = self.tree_around(folder) else {
            let below_home =
                folder.ancestors().take_while(|above| !self.environment.is_at_or_above_home(above));
            return Ok(Standing::Loose {
                folder: folder.into(),
                top: below_home.last().unwrap_or(folder).into(),
            });
        };
        Ok(match self.ignored_folder_around(&tree, real)? {
            Some(folder) => Standing::Ignored { tree, folder },
            None => Standing::Tree(tree),
        })
    }

    /// The innermost of the checkouts around a real folder, this repository's own tree, that of its base and a fetched one.
    pub(super) fn tree_around(&self, folder: &Path) -> Option<Tree> {
        let is_in_own_tree = folder.starts_with(self.root()) && !self.is_home();
        let own = is_in_own_tree.then(|| self.tree.clone());
        let base = self.base_files.iter().filter(|files| files.inside(folder).is_some());
        let base = base.map(|files| files.export.repository.tree.clone());
        let trees = Tree::checkout_around(folder, &self.environment).into_iter().chain(own).chain(base);
        let fetched = FetchedFlows::of(&self.environment).and_then(|flows| flows.tree_around(folder));
        trees.chain(fetched).max_by_key(|tree| tree.root.as_os_str().len())
    }

    /// Where `path` leads, if `named_by` and every link on the way may lead there.
    pub(super) fn route(&self, named_by: &Standing, path: &Path, access: Access) -> Result<Route, PathError> {
        let path = self.directory.join(path);
        if named_by.is_the_users() && is_stream(&path) {
            return Ok(Route { real: path, links: Vec::new() });
        }
        let route = Route::of(&path)?;
        self.admit(named_by, &route.real, access)?;
        for Link { at, leads_to } in &route.links {
            let standing = self.standing_of(at)?;
            // Systems have such links to folders, as `/tmp` is on macOS.
            if matches!(standing, Standing::Loose { .. }) && leads_to.is_dir() {
                continue;
            }
            self.admit(&standing, &route.real, access).map_err(|why| PathError::Link {
                at: at.clone(),
                leads_to: leads_to.clone(),
                why: why.into(),
            })?;
        }
        Ok(route)
    }

    fn admit(&self, standing: &Standing, real: &Path, access: Access) -> Result<(), PathError> {
        match standing {
            Standing::User => Ok(()),
            Standing::Ignored { folder, .. } if real.strip_prefix(folder).is_ok_and(is_public) => Ok(()),
            Standing::Tree(tree) | Standing::Ignored { tree, .. } => self.admit_to_tree(tree, real, access),
            Standing::Loose { folder, top } => match self.tree_around(real.parent().unwrap_or(real)) {
                Some(tree) => self.admit_to_tree(&tree, real, access),
                None => match real.strip_prefix(top) {
                    Ok(_) if is_hidden(beyond_shared_folders(real, folder)) => Err(PathError::Hidden),
                    Ok(_) => Ok(()),
                    Err(_) => Err(PathError::OutsideOf(top.clone())),
                },
            },
        }
    }

    fn admit_to_tree(&self, tree: &Tree, real: &Path, access: Access) -> Result<(), PathError> {
        if self.environment.is_at_or_above_home(&tree.root) {
            return Err(PathError::Home);
        }
        let inside = real.strip_prefix(&tree.root).map_err(|_| PathError::Outside)?;
        // A config may put its runs or its output beside the other runs.
        let bars_access = |private: &Private| *private != Private::Runs || access != Access::Write;
        if let Some(private) = inside.iter().filter_map(Private::of_name).find(bars_access) {
            return Err(PathError::Private(private));
        }
        match access {
            Access::ReadFile => self.admit_file(tree, inside),
            // Another checkout inside this one has rules of its own.
            Access::ListFolder
                if self
                    .tree_around(real)
                    .is_some_and(|own| own.root.starts_with(&tree.root) && own != *tree) =>
            {
                self.admit_inner_checkout(tree, inside)
            }
            Access::ListFolder | Access::Write => Ok(()),
        }
    }

    /// Only a submodule is a part of the tree around it.
    fn admit_inner_checkout(&self, tree: &Tree, inside: &Path) -> Result<(), PathError> {
        let listing = Listing::of(tree, &self.environment)?;
        let is_part = listing.paths().any(|path| path.starts_with(inside));
        if is_part { Ok(()) } else { Err(PathError::Ignored) }
    }

    fn admit_file(&self, tree: &Tree, inside: &Path) -> Result<(), PathError> {
        if !tree.root.join(inside).metadata()?.is_file() {
            return Err(PathError::NotAFile);
        }
        if self.view_would_hold(tree, inside)? { Ok(()) } else { Err(PathError::Ignored) }
    }

    /// It asks the listing that a view is made from, so the two cannot differ.
    fn view_would_hold(&self, tree: &Tree, inside: &Path) -> Result<bool, PathError> {
        let folder = inside.parent().unwrap_or(inside);
        let key = (tree.clone(), folder.to_owned());
        // A miss is looked up again, since a program may have written the file meanwhile.
        if locked(&self.findings).held.get(&key).is_some_and(|paths| paths.contains(inside)) {
            return Ok(true);
        }
        let listing = Listing::of_folder(tree, folder, &self.environment)?;
        let paths: HashSet<_> = listing.paths().map(Path::to_owned).collect();
        let is_held = paths.contains(inside);
        locked(&self.findings).held.insert(key, paths);
        Ok(is_held)
    }

    /// The outermost folder around a file of which the view would hold nothing.
    fn ignored_folder_around(&self, tree: &Tree, real: &Path) -> Result<Option<PathBuf>, PathError> {
        let is_around_it = |(own, folder): &&(Tree, PathBuf)| own == tree && real.starts_with(folder);
        if let Some((_, folder)) = locked(&self.findings).ignored_folders.iter().find(is_around_it) {
            return Ok(Some(folder.clone()));
        }
        let inside = real.strip_prefix(&tree.root).map_err(|_| PathError::Outside)?;
        // Git ignores all of the runs' folder, but what lies in one folder there has no business with the next.
        if inside.starts_with(RUNS_FOLDER) && inside.iter().count() > 2 {
            return Ok(Some(tree.root.join(inside.iter().take(2).collect::<PathBuf>())));
        }
        if !is_public(inside) || !real.exists() || self.view_would_hold(tree, inside)? {
            return Ok(None);
        }
        let listing = Listing::of(tree, &self.environment)?;
        let Some(outermost) =
            listing.others.iter().find(|other| inside.starts_with(other) && *other != inside)
        else {
            return Ok(None);
        };
        let folder = tree.root.join(outermost);
        locked(&self.findings).ignored_folders.push((tree.clone(), folder.clone()));
        Ok(Some(folder))
    }

    fn is_in_the_config_folder(&self, real: &Path) -> bool {
        let folder = self.environment.config_folder.as_deref().and_then(|folder| resolve(folder).ok());
        folder.is_some_and(|folder| real.starts_with(folder))
    }
}

/// The end of `path`, from where it parts from `other`.
fn beyond_shared_folders<'p>(path: &'p Path, other: &Path) -> &'p Path {
    other.ancestors().find_map(|shared| path.strip_prefix(shared).ok()).unwrap_or(path)
}
