//! The sandbox on Linux.

use std::fs;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::{Place, Shared};

pub const PROGRAM: &str = "bwrap";
pub const MISSING: &str =
    "bubblewrap is not on PATH; install it, as with `apt install bubblewrap` or `dnf install bubblewrap`";
pub const GIT_FOLDER: &str = "/run/jev-planner/git";

/// With the command as process 1, the kernel has ended all that it started by the time that it is seen to exit.
const ISOLATION: [&str; 8] = [
    "--unshare-all",
    "--unshare-user",
    "--disable-userns",
    "--cap-drop",
    "ALL",
    "--die-with-parent",
    "--new-session",
    "--as-pid-1",
];

pub fn remedy(said: &str) -> &'static str {
    if said.contains("Unknown option") {
        "it takes bubblewrap 0.8 or later"
    } else if said.contains("/proc") {
        "this container hides a part of /proc; start it with --security-opt systempaths=unconfined"
    } else {
        "it needs unprivileged user namespaces. On Ubuntu, load the AppArmor profile `bwrap-userns-restrict` from \
         the package apparmor-profiles; in Docker, pass --security-opt seccomp=unconfined"
    }
}

/// A later mount covers an earlier one, so the order matters.
pub fn prepare(place: &Place, command: &mut Command) {
    let Place { sandbox, copy, repository, prefix, git, may_write_git } = place;
    command.env("HOME", &sandbox.home).args(ISOLATION);
    let (system, in_home): (Vec<_>, Vec<_>) = sandbox
        .shared
        .iter()
        .filter(|shared| !shared.path.starts_with(repository))
        .partition(|shared| !shared.path.starts_with(&sandbox.home));

    let size = sandbox.memory.to_string();
    command.args(["--size", &size, "--tmpfs", "/tmp"]);
    for shared in system {
        share(shared, sandbox.has_overlays, command);
    }
    // For root, a writable /proc/sys would change the real kernel's settings.
    command.args(["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]);
    command.args(["--size", &size, "--tmpfs"]).arg(&sandbox.home);
    for shared in in_home {
        share(shared, sandbox.has_overlays, command);
    }

    command.arg("--bind").args([copy, repository]);
    command.arg("--ro-bind").args([copy.join(".git"), repository.join(".git")]);
    command.arg(if *may_write_git { "--bind" } else { "--ro-bind" }).arg(git).arg(GIT_FOLDER);
    for (inside, shared) in place.shared_inside() {
        if is_safe_to_mount_on(copy, inside) {
            share(shared, sandbox.has_overlays, command);
        }
    }
    let start: PathBuf = repository.join(prefix).components().collect();
    command.args(["--remount-ro", "/", "--chdir"]).arg(start).arg("--");
}

fn share(Shared { path, is_overlaid }: &Shared, has_overlays: bool, command: &mut Command) {
    match fs::read_link(path) {
        // As `/bin` is, where it has moved into `/usr`.
        Ok(target) if target.starts_with("usr") => command.arg("--symlink").arg(target).arg(path),
        _ if *is_overlaid && has_overlays => {
            command.arg("--overlay-src").arg(path).arg("--tmp-overlay").arg(path)
        }
        _ => command.arg("--ro-bind-try").args([path, path]),
    };
}

/// Bubblewrap makes a missing mount point. Before 0.12, a link on the way had it do so among the user's files.
fn is_safe_to_mount_on(copy: &Path, inside: &Path) -> bool {
    inside.ancestors().all(|step| match copy.join(step).symlink_metadata() {
        Ok(found) => found.is_dir() || (found.is_file() && step == inside),
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    })
}
