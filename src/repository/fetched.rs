//! Other repositories' files in the cache, in a folder for each URL and commit.
//!
//! Each such folder is a tree of its own, so its files can name nothing outside it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::address::{Address, SCHEMES};
use super::{Repository, Tree, TreeKind, git};
use crate::platform::Environment;
use crate::platform::paths::resolve;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
/// How the names of the variables start that git needs to reach a server and to log in.
const FOR_THE_NETWORK: [&str; 14] = [
    "SSH_",
    "GIT_SSH",
    "GIT_SSL",
    "GIT_ASKPASS",
    "GIT_TERMINAL_PROMPT",
    "SSL_CERT",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "GH_",
    "GITHUB_TOKEN",
    "DBUS_",
    "XDG_",
];

pub struct FetchedFlows {
    folder: PathBuf,
    environment: Arc<Environment>,
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

impl FetchedFlows {
    /// None if there is no cache folder.
    pub fn of(environment: &Arc<Environment>) -> Option<Self> {
        let folder = resolve(&environment.cache_folder.as_ref()?.join("flows")).ok()?;
        Some(Self { folder, environment: environment.clone() })
    }

    fn root_of(&self, pinned: &Address) -> PathBuf {
        self.folder.join(escaped(&pinned.url)).join(&pinned.rev)
    }

    /// None if its commit has not been fetched.
    pub fn path_of(&self, pinned: &Address) -> Option<PathBuf> {
        let root = self.root_of(pinned);
        root.is_dir().then(|| root.join(&pinned.path))
    }

    /// That of a real path, if it lies here.
    pub fn address_of(&self, real: &Path) -> Option<Address> {
        let mut parts = real.strip_prefix(&self.folder).ok()?.iter();
        let url = percent_decode_str(parts.next()?.to_str()?).decode_utf8().ok()?.into();
        Some(Address { url, rev: parts.next()?.to_str()?.into(), path: parts.as_path().to_str()?.into() })
    }

    pub fn tree_around(&self, real: &Path) -> Option<Tree> {
        Some(Tree { root: self.root_of(&self.address_of(real)?), kind: TreeKind::Export })
    }

    fn note_of(&self, address: &Address) -> PathBuf {
        self.folder.join(escaped(&address.url)).join(format!("@{}", escaped(&address.rev)))
    }

    /// What a branch or a tag was when it was last fetched.
    pub fn last_pinned(&self, address: &Address) -> Option<Address> {
        let rev = fs::read_to_string(self.note_of(address)).ok()?;
        Some(Address { rev, ..address.clone() }).filter(Address::is_pinned)
    }

    /// Gives it pinned. Nothing is checked out, so no filter or hook runs.
    pub fn fetch(&self, address: &Address) -> Result<Address, String> {
        let unwritable = |error: std::io::Error| format!("the cache cannot be written: {error}");
        let parent = self.folder.join(escaped(&address.url));
        fs::create_dir_all(&parent).map_err(unwritable)?;
        let scratch = tempfile::tempdir_in(&parent).map_err(unwritable)?;
        self.fetch_into(scratch.path(), address).map_err(|error| error.to_string())?;

        let clone = Repository::around(scratch.path().into(), &self.environment);
        let rev = clone.commit_id("FETCH_HEAD").ok_or("that is no commit")?;
        let pinned = Address { rev, ..address.clone() };
        if address.is_pinned() && pinned != *address {
            return Err(format!("that id names a tag; pin its commit, {}", pinned.rev));
        }
        let root = self.root_of(&pinned);
        if !root.is_dir() {
            let files = scratch.path().join("files");
            clone.write_commit(&pinned.rev, &files).map_err(|error| error.to_string())?;
            // Another process may have been first.
            fs::rename(files, &root)
                .or_else(|error| if root.is_dir() { Ok(()) } else { Err(unwritable(error)) })?;
        }
        if !address.is_pinned() {
            fs::write(self.note_of(address), &pinned.rev).map_err(unwritable)?;
        }
        Ok(pinned)
    }

    fn fetch_into(&self, folder: &Path, Address { url, rev, .. }: &Address) -> Result<(), git::GitError> {
        let mut init = git::command(&self.environment, folder)?;
        init.env("GIT_DIR", folder.join(".git")).args(["init", "--quiet", "--template="]);
        git::output(init.args((rev.len() == 64).then_some("--object-format=sha256")))?;

        let is_needed =
            |name: &str| FOR_THE_NETWORK.iter().any(|start| name.to_uppercase().starts_with(start));
        let mut fetch = git::command(&self.environment, folder)?;
        fetch.envs(self.environment.texts().filter(|(name, _)| is_needed(name)));
        fetch.env("GIT_ALLOW_PROTOCOL", SCHEMES.join(":")).args(["-c", "fetch.fsckObjects=true"]);
        fetch.args([
            "fetch",
            "--quiet",
            "--depth=1",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-auto-gc",
            "--",
            url,
            rev,
        ]);
        git::output(&mut fetch).map(drop)
    }
}
