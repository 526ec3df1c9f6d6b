//! Running git. We use only plumbing that needs no filter, hook or remote.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io::{Read, Seek, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::names::is_public;
use crate::platform::Environment;

/// What a repository's own config could otherwise have git start.
const NO_PROGRAMS: [&str; 3] = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "protocol.allow=never"];

/// So that no command line is too long.
pub const PATHS_AT_ONCE: usize = 500;

/// How the id of an empty file starts, with SHA-1 and with SHA-256.
const EMPTY_BLOBS: [&[u8]; 2] = [b"e69de29bb2d1d643", b"473a0f4c3be8a936"];

#[derive(Debug)]
pub enum GitError {
    NotInstalled,
    CannotStart(std::io::Error),
    Failed {
        stderr: String,
    },
    /// A commit has this file, and the clone has not fetched it.
    Lacks {
        path: PathBuf,
    },
}

impl fmt::Display for GitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotInstalled => f.write_str("git is not on PATH"),
            Self::CannotStart(error) => write!(f, "git cannot be run: {error}"),
            Self::Lacks { path } => write!(
                f,
                "this is a partial clone, which lacks {}; `git fetch --refetch --no-filter` gets the rest",
                path.display()
            ),
            Self::Failed { stderr } if stderr.contains("promisor") => f.write_str(
                "this is a partial clone, which lacks a file; `git fetch --refetch --no-filter` gets the rest",
            ),
            Self::Failed { stderr } => write!(f, "git failed: {}", crate::text::one_line(stderr, 400)),
        }
    }
}

pub struct KnownPath {
    pub path: PathBuf,
    pub is_tracked: bool,
}

/// What git says of a checkout, less the private names.
#[derive(Default)]
pub struct Files {
    pub known: Vec<KnownPath>,
    /// Those of them whose text git has never had: untracked, or added with `git add -N`.
    pub new: Vec<PathBuf>,
    /// Tracked, and left out by a sparse checkout.
    pub sparse: Vec<PathBuf>,
    pub nested_clones: Vec<PathBuf>,
}

/// By git's own test, so that an empty `.git` is passed over.
pub fn is_checkout(folder: &Path) -> bool {
    let git = folder.join(".git");
    git.is_file() || (git.join("objects").is_dir() && git.join("HEAD").symlink_metadata().is_ok())
}

/// The tracked paths of a checkout, and the untracked ones that are not ignored.
///
/// With `only`, just those right in that folder, or else the checkout inside this one that holds the folder.
pub fn files(environment: &Environment, checkout: &Path, only: Option<&Path>) -> Result<Files, GitError> {
    let mut command = command(environment, checkout)?;
    command.args(["ls-files", "-z", "-t", "--stage", "--cached", "--others", "--exclude-standard", "--"]);
    command.args(only.map(|folder| pathspec(checkout, folder)));
    let mut files = Files::default();
    for line in fields(&output(&mut command)?) {
        let Some((tag, entry)) = line.as_bytes().split_at_checked(2) else { continue };
        let is_tracked = tag != b"? ";
        // A tracked file's mode and id stand before its name.
        let tab = entry.iter().position(|byte| *byte == b'\t').filter(|_| is_tracked);
        let (facts, name) = entry.split_at(tab.map_or(0, |tab| tab + 1));
        let path = PathBuf::from(OsStr::from_bytes(name));
        if !is_public(&path) {
            continue;
        }
        if name.ends_with(b"/") {
            files.nested_clones.push(path);
        } else if tag == b"S " && checkout.join(&path).symlink_metadata().is_err() {
            files.sparse.push(path);
        } else {
            let has_no_text_in_git =
                EMPTY_BLOBS.iter().any(|id| facts.get(7..).is_some_and(|rest| rest.starts_with(id)));
            if !is_tracked
                || (has_no_text_in_git && checkout.join(&path).metadata().is_ok_and(|file| file.len() > 0))
            {
                files.new.push(path.clone());
            }
            files.known.push(KnownPath { path, is_tracked });
        }
    }
    Ok(files)
}

fn pathspec(checkout: &Path, folder: &Path) -> OsString {
    let inner_folders = folder.ancestors().filter(|inner| !inner.as_os_str().is_empty());
    if let Some(outermost) = inner_folders.filter(|inner| is_checkout(&checkout.join(inner))).last() {
        return [OsStr::new(":(literal)"), outermost.as_os_str()].join(OsStr::new(""));
    }
    let mut pattern = b":(glob)".to_vec();
    for byte in folder.join("").as_os_str().as_bytes() {
        if b"*?[\\".contains(byte) {
            pattern.push(b'\\');
        }
        pattern.push(*byte);
    }
    pattern.push(b'*');
    OsString::from_vec(pattern)
}

/// A file's content as the index has it, through no filter.
pub fn staged(environment: &Environment, checkout: &Path, path: &Path) -> Result<Vec<u8>, GitError> {
    blob(environment, checkout, &[OsStr::new(":0:"), path.as_os_str()].join(OsStr::new("")))
}

pub fn blob(environment: &Environment, checkout: &Path, name: &OsStr) -> Result<Vec<u8>, GitError> {
    output(command(environment, checkout)?.args(["cat-file", "blob"]).arg(name))
}

/// Git may store other line ends than it checks out.
pub fn is_same_text(stored: &[u8], on_disk: &[u8]) -> bool {
    let is_no_return = |byte: &&u8| **byte != b'\r';
    stored.iter().filter(is_no_return).eq(on_disk.iter().filter(is_no_return))
}

/// One line of `ls-tree`.
#[derive(PartialEq)]
pub struct TreeEntry {
    pub mode: u32,
    pub id: String,
    /// None without `-l`, for what is no blob, and for a blob that a partial clone lacks.
    pub size: Option<u64>,
    pub path: PathBuf,
}

impl TreeEntry {
    pub fn parse(line: &OsStr) -> Option<Self> {
        let tab = line.as_bytes().iter().position(|byte| *byte == b'\t')?;
        let (facts, path) = line.as_bytes().split_at(tab);
        let mut facts = str::from_utf8(facts).ok()?.split_whitespace();
        Some(Self {
            mode: u32::from_str_radix(facts.next()?, 8).ok()?,
            id: facts.nth(1)?.into(),
            size: facts.next().and_then(|size| size.parse().ok()),
            path: OsStr::from_bytes(&path[1..]).into(),
        })
    }

    pub fn is_file(&self) -> bool {
        self.mode & 0o170_000 == 0o100_000
    }

    pub fn is_link(&self) -> bool {
        self.mode & 0o170_000 == 0o120_000
    }
}

/// What `-z` separates.
pub fn fields(stdout: &[u8]) -> impl Iterator<Item = &OsStr> {
    stdout.split(|byte| *byte == 0).filter(|field| !field.is_empty()).map(OsStr::from_bytes)
}

pub fn command(environment: &Environment, checkout: &Path) -> Result<Command, GitError> {
    let mut command = Command::new(environment.find_program("git").ok_or(GitError::NotInstalled)?);
    command.args(NO_PROGRAMS.iter().flat_map(|setting| ["-c", setting]));
    // Its config may name another work tree, such as the user's home.
    command.arg("--work-tree").arg(checkout).args(["--no-optional-locks", "--no-pager"]);
    // Git needs no keys, and the GIT_* variables of a hook would point it at another index.
    let is_needed = |name: &str| {
        matches!(name, "PATH" | "HOME" | "XDG_CONFIG_HOME" | "SUDO_UID") || name.starts_with("GIT_CONFIG")
    };
    let variables = environment.variables().filter(|(name, _)| name.to_str().is_some_and(is_needed));
    command.env_clear().envs(variables).envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")]);
    command.current_dir(checkout).stdin(Stdio::null());
    Ok(command)
}

pub fn output(command: &mut Command) -> Result<Vec<u8>, GitError> {
    stdout_of(command.output().map_err(GitError::CannotStart)?)
}

/// For a command that may print without end. It is stopped after `limit` bytes.
pub fn start_of_output(command: &mut Command, limit: usize) -> Result<Vec<u8>, GitError> {
    let mut run = || {
        // In a pipe that nobody reads, many warnings would hold git up.
        let mut errors = tempfile::tempfile()?;
        let mut git = command.stdout(Stdio::piped()).stderr(errors.try_clone()?).spawn()?;
        let mut stdout = Vec::new();
        git.stdout.take().expect("it is piped").take(limit as u64).read_to_end(&mut stdout)?;
        let status = git.wait()?;
        let mut stderr = Vec::new();
        errors.rewind()?;
        errors.read_to_end(&mut stderr)?;
        Ok(Output { status, stdout, stderr })
    };
    let output = run().map_err(GitError::CannotStart)?;
    if output.stdout.len() == limit { Ok(output.stdout) } else { stdout_of(output) }
}

pub fn output_for(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, GitError> {
    stdout_of(run_on(command, input).map_err(GitError::CannotStart)?)
}

/// For a command that looks through its input, and exits with 1 if it finds nothing.
pub fn matches(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, GitError> {
    let output = run_on(command, input).map_err(GitError::CannotStart)?;
    if output.status.code() == Some(1) { Ok(Vec::new()) } else { stdout_of(output) }
}

/// Those of these paths that the work tree's rules ignore, whether or not they are there.
pub fn ignored(mut command: Command, paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, GitError> {
    command.args(["check-ignore", "--no-index", "--stdin", "-z"]);
    // With `./` before it, a name that starts with a colon is no pathspec magic.
    let input: Vec<u8> =
        paths.iter().flat_map(|path| [b"./", path.as_ref().as_os_str().as_bytes(), b"\0"].concat()).collect();
    let ignored = matches(&mut command, &input)?;
    let path = |field: &OsStr| Path::new(field).strip_prefix(".").ok().map(Path::to_owned);
    Ok(fields(&ignored).filter_map(path).collect())
}

fn run_on(command: &mut Command, input: &[u8]) -> std::io::Result<Output> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    command.stdin(file).output()
}

fn stdout_of(output: Output) -> Result<Vec<u8>, GitError> {
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(GitError::Failed { stderr: String::from_utf8_lossy(&output.stderr).into_owned() })
    }
}
