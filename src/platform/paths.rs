//! Paths, as they really lead and as they are shown.

use std::fs::DirBuilder;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};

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
