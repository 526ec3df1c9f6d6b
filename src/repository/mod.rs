//! The repository being planned, which may be a stranger's.

mod paths;

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

pub use paths::FileIndex;

pub struct Repository {
    /// Where agents and programs run.
    pub directory: PathBuf,
    /// The top of the git work tree, or else `directory`.
    pub root: PathBuf,
    pub is_git: bool,
    /// By folder, the files that git does not ignore.
    visible: Mutex<HashMap<PathBuf, HashSet<OsString>>>,
}

impl Repository {
    pub fn open(directory: &Path) -> Result<Self, String> {
        let unusable =
            |reason: &dyn std::fmt::Display| format!("cannot work in {}: {reason}", directory.display());
        let directory = directory.canonicalize().map_err(|error| unusable(&error))?;
        if !directory.is_dir() {
            return Err(unusable(&"it is not a folder"));
        }
        let top = directory.ancestors().find(|folder| folder.join(".git").exists());
        let root = top.unwrap_or(&directory).to_owned();
        Ok(Self { is_git: top.is_some(), root, directory, visible: Mutex::default() })
    }

    /// Where `path` really leads, if an untrusted file may have us write there.
    pub fn confine(&self, path: &Path) -> Result<PathBuf, String> {
        let real = resolve(&self.directory.join(path)).map_err(|error| error.to_string())?;
        let inside = real.strip_prefix(&self.root).map_err(|_| "it is outside the repository")?;
        if inside.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            return Err("it is inside .git".into());
        }
        if real.file_name().is_some_and(|name| name == ".env" || name.as_bytes().starts_with(b".env.")) {
            return Err("it is a .env file".into());
        }
        Ok(real)
    }

    /// Where `path` really leads, if an untrusted file may have us read it.
    pub fn readable(&self, path: &Path) -> Result<PathBuf, String> {
        let real = self.confine(path)?;
        if !real.metadata().map_err(|error| error.to_string())?.is_file() {
            return Err("it is not a file".into());
        }
        if self.ignores(&real)? { Err("git ignores it".into()) } else { Ok(real) }
    }

    /// Where `path` really leads, if an untrusted file may have us put a result there.
    pub fn writable(&self, path: &Path) -> Result<PathBuf, String> {
        let real = self.confine(path)?;
        // Git cannot bring an ignored file back, so only what could be an earlier result is replaced.
        let is_hidden = |inside: &Path| inside.iter().any(|part| part.as_bytes().starts_with(b"."));
        let like_a_result =
            real.extension().is_some_and(|kind| kind == "md" || kind == "json" || kind == "txt")
                && !real.strip_prefix(&self.root).is_ok_and(is_hidden);
        match !like_a_result && real.is_file() && self.ignores(&real)? {
            true => Err("it would replace a file that git ignores".into()),
            false => Ok(real),
        }
    }

    /// Tells this folder from others, without naming it.
    pub fn identity(directory: &Path) -> String {
        crate::text::sha256([directory.as_os_str().as_bytes()])[..16].into()
    }

    pub fn read(&self, path: &Path, limit: usize) -> Result<String, String> {
        crate::text::read_file(&self.readable(path)?, limit).map_err(|error| error.to_string())
    }

    /// Whether a clone could have brought this file, as opposed to the user having put it there.
    pub fn holds(&self, real: &Path) -> bool {
        self.is_git && real.starts_with(&self.root) && self.ignores(real) != Ok(true)
    }

    fn ignores(&self, real: &Path) -> Result<bool, String> {
        let (true, Some(folder), Some(name)) = (self.is_git, real.parent(), real.file_name()) else {
            return Ok(false);
        };
        // Another checkout inside this one has rules of its own. Only a submodule is part of ours.
        let nested = folder
            .ancestors()
            .take_while(|inner| *inner != self.root)
            .filter(|inner| inner.join(".git").exists());
        if nested.last().is_some_and(|checkout| !self.is_tracked(checkout)) {
            return Ok(true);
        }
        // A miss is looked up again, since a program may have written the file meanwhile.
        if crate::locked(&self.visible).get(folder).is_some_and(|names| names.contains(name)) {
            return Ok(false);
        }
        let listing = git(folder, &["ls-files", "-z", "-co", "--exclude-standard", "--", ":(glob)*"])?;
        let names: HashSet<_> = entries(&listing).map(|name| OsStr::from_bytes(name).to_owned()).collect();
        let is_ignored = !names.contains(name);
        crate::locked(&self.visible).insert(folder.into(), names);
        Ok(is_ignored)
    }

    /// The tracked files under `directory`, relative to it.
    pub fn tracked(&self) -> Result<Vec<String>, String> {
        self.list(&self.directory, &["ls-files", "-z"])
    }

    fn list(&self, folder: &Path, args: &[&str]) -> Result<Vec<String>, String> {
        let listing = if self.is_git { git(folder, args)? } else { Vec::new() };
        Ok(entries(&listing).map(|path| String::from_utf8_lossy(path).into_owned()).collect())
    }

    pub fn is_tracked(&self, real: &Path) -> bool {
        let Some(path) = real.strip_prefix(&self.root).ok().and_then(Path::to_str) else { return false };
        self.list(&self.root, &["--literal-pathspecs", "ls-files", "-z", "--", path])
            .is_ok_and(|found| found == [path])
    }

    /// Changes with the commit and with every edit outside `except`.
    pub fn fingerprint(&self, except: &[PathBuf]) -> Option<String> {
        let status = self.list(&self.root, &["status", "--porcelain", "-z", "--no-renames", "-uall"]).ok()?;
        let head = self.list(&self.root, &["rev-parse", "HEAD"]).unwrap_or_default();
        let edits = status.iter().filter_map(|line| {
            let path = self.root.join(line.get(3..)?);
            let stamp =
                path.symlink_metadata().ok().map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
            (!except.iter().any(|ours| path.starts_with(ours))).then(|| format!("{line} {stamp:?}"))
        });
        self.is_git.then(|| crate::text::sha256(head.into_iter().chain(edits)))
    }

    /// A path as a run records it: relative where it can be, so that the repository may move.
    pub fn portable(&self, path: &Path) -> String {
        let real = resolve(path).unwrap_or(path.into());
        real.strip_prefix(&self.directory).unwrap_or(&real).to_string_lossy().into_owned()
    }
}

/// An absolute path with every link followed, whose last parts need not exist yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
        if real.is_symlink() {
            real = real.canonicalize().map_err(|_| io::Error::other("it is a link that leads nowhere"))?;
        }
    }
    Ok(real)
}

/// A path for messages: relative to where the command was typed, if it is under there.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let relative = path
        .strip_prefix(here)
        .or(path.strip_prefix("."))
        .ok()
        .filter(|relative| !relative.as_os_str().is_empty());
    relative.unwrap_or(path).to_string_lossy().into_owned()
}

fn entries(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0).filter(|entry| !entry.is_empty())
}

fn git(folder: &Path, args: &[&str]) -> Result<Vec<u8>, String> {
    let mut command = Command::new(crate::platform::process::find("git").ok_or("git is not on PATH")?);
    // A repository's own config can name a file monitor, which is a program. Git needs no keys, and
    // the GIT_* variables of a hook would point it at another index.
    command
        .args(["--no-optional-locks", "-c", "core.fsmonitor=false"])
        .args(args)
        .current_dir(folder)
        .env_clear();
    let kept =
        |name: &str| matches!(name, "PATH" | "HOME" | "XDG_CONFIG_HOME") || name.starts_with("GIT_CONFIG");
    command.envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(kept)));
    let output =
        command.stdin(Stdio::null()).output().map_err(|error| format!("git cannot be run: {error}"))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(format!(
            "git failed: {}",
            crate::text::one_line(&String::from_utf8_lossy(&output.stderr), 300)
        )),
    }
}
