//! Workflows that lie outside the repository: those at an address, and the user's own.

use std::path::PathBuf;
use std::sync::Arc;

use crate::platform::Environment;
use crate::platform::paths::resolve;
use crate::repository::walk::visible_kdl_files;
use crate::repository::{Address, FetchedFlows};
use crate::text::shell_word;
use crate::workflow::sources::Unreadable;

/// What git says if it has reached the server.
const NO_SUCH_REV: &str = "couldn't find remote ref";

/// Who names an address, and so whether a server may be asked for it.
#[derive(Clone, Copy, PartialEq)]
pub enum Namer {
    /// The command line, or the user's own config.
    User,
    /// Any other file, while the user runs `fetch`.
    FileToFetch,
    File,
}

pub struct Found {
    pub pinned: Address,
    pub path: PathBuf,
    /// What a branch or a tag stands for.
    pub remark: Option<String>,
}

pub fn find(name: &str, namer: Namer, environment: &Arc<Environment>) -> Result<Found, Unreadable> {
    let refused = |reason: &str, help: &str| Unreadable { reason: reason.into(), help: help.into() };
    let address = Address::parse(name).map_err(|why| refused(why, "write git+URL@REV#PATH"))?;
    if namer != Namer::User && !address.is_pinned() {
        let help = "`jev-planner fetch ADDRESS` shows the commit of a branch or a tag";
        return Err(refused("a file must name a full commit, so that the flow cannot change unseen", help));
    }
    let flows =
        FetchedFlows::of(environment).ok_or_else(|| refused("there is no cache folder", "set HOME"))?;
    if let Some(path) = flows.path_of(&address).filter(|_| address.is_pinned()) {
        return Ok(Found { pinned: address, path, remark: None });
    }
    if namer == Namer::File {
        let help = format!("`jev-planner fetch {}` gets it, and says what it can do", shell_word(name));
        return Err(refused("it has not been fetched", &help));
    }
    let rev = &address.rev;
    let (pinned, remark) = match (flows.fetch(&address), flows.last_pinned(&address)) {
        (Ok(pinned), _) => (pinned, format!("`{rev}` can change; today it is")),
        (Err(why), Some(pinned)) if !why.contains(NO_SUCH_REV) => {
            (pinned, format!("`{rev}` cannot be fetched ({why}); last time it was"))
        }
        (Err(why), _) => {
            return Err(refused(
                &why,
                "name a repository that git can read, and a branch, a tag or a full commit",
            ));
        }
    };
    let path = flows.path_of(&pinned).ok_or_else(|| refused("the cache has lost it", "try again"))?;
    Ok(Found { remark: (!address.is_pinned()).then(|| format!("{remark} {pinned}")), pinned, path })
}

fn users_folder(environment: &Environment) -> Option<PathBuf> {
    resolve(&environment.config_folder.as_ref()?.join("workflows")).ok()
}

/// A file right in the user's `workflows` folder, by its name or by the path that a run recorded.
pub fn users_own(name: &str, environment: &Environment) -> Option<PathBuf> {
    let folder = users_folder(environment)?;
    let path = folder.join(format!("{}.kdl", name.trim_end_matches(".kdl")));
    (path.parent() == Some(&folder) && path.is_file()).then_some(path)
}

pub fn users_own_names(environment: &Environment) -> Vec<String> {
    let files =
        users_folder(environment).map(|folder| visible_kdl_files(&folder, Some(1))).unwrap_or_default();
    let mut names: Vec<_> =
        files.iter().filter_map(|file| Some(file.file_stem()?.to_str()?.to_owned())).collect();
    names.sort();
    names
}
