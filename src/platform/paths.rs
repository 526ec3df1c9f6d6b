//! Paths, as they really lead and as they are shown.

use std::fs::DirBuilder;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};

/// Linux follows no more links than this either.
const MOST_LINKS: usize = 40;

/// Where a path leads, and by which links.
#[derive(Clone, Debug, Default)]
pub struct Route {
    /// Absolute, and with no link in it. Its last parts need not exist yet.
    pub real: PathBuf,
    pub links: Vec<Link>,
}

#[derive(Clone, Debug)]
pub struct Link {
    /// The real path of the link itself.
    pub at: PathBuf,
    pub leads_to: PathBuf,
}

impl Route {
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut route = Self::default();
        route.follow(&std::path::absolute(path)?, 0)?;
        Ok(route)
    }

    fn follow(&mut self, path: &Path, depth: usize) -> io::Result<()> {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = self.real.pop(),
                _ => {
                    self.real.push(part);
                    if let Ok(target) = self.real.read_link() {
                        self.pass_through_link(&target, depth)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn pass_through_link(&mut self, target: &Path, depth: usize) -> io::Result<()> {
        let leads_nowhere = || io::Error::other("it is a link that leads nowhere");
        if depth + self.links.len() >= MOST_LINKS {
            return Err(leads_nowhere());
        }
        let at = self.real.clone();
        self.real.pop();
        self.follow(target, depth + 1)?;
        if !self.real.exists() {
            return Err(leads_nowhere());
        }
        self.links.push(Link { at, leads_to: self.real.clone() });
        Ok(())
    }
}

/// An absolute path with every link followed, whose last parts need not exist yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    Route::of(path).map(|route| route.real)
}

/// Whether it names an open stream or a device, as `/dev/stdout` and the shell's `<(…)` do.
pub fn is_stream(path: &Path) -> bool {
    let folders = ["/dev", "/dev/fd", "/proc/self/fd"].map(Path::new);
    path.parent().is_some_and(|folder| folders.contains(&folder))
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

/// Makes folders that only their owner can enter.
pub fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

/// The file that a stream is redirected to, if it is one.
pub fn file_behind(stream: BorrowedFd) -> Option<PathBuf> {
    #[cfg(target_vendor = "apple")]
    let path = PathBuf::from(rustix::fs::getpath(stream).ok()?.into_string().ok()?);
    #[cfg(not(target_vendor = "apple"))]
    let path =
        std::fs::read_link(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&stream))).ok()?;
    Some(path).filter(|path| path.is_absolute() && path.is_file())
}

/// Removes a folder, even if a command has taken the right to write from the folders in it.
pub fn remove_tree(folder: &Path) -> io::Result<()> {
    std::fs::remove_dir_all(folder).or_else(|_| {
        let mut waiting = vec![folder.to_owned()];
        while let Some(inner) = waiting.pop() {
            std::fs::set_permissions(&inner, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
            let folders =
                inner.read_dir()?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            waiting.extend(folders.map(|entry| entry.path()));
        }
        std::fs::remove_dir_all(folder)
    })
}
