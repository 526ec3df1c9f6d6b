//! The sandbox on macOS. It is written from Apple's documentation, and has not run.
//!
//! Nothing can be mounted, so commands see the copy at its own path, with links to the installed packages.

use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use tempfile::TempDir;
use tokio::process::Command;

use super::Place;

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";
pub const REMEDY: &str = "it cannot start inside another sandbox, so run jev-planner outside any";

/// No rule allows a network, so a test cannot listen on a port either.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
    (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.version" "vm.loadavg"))
(allow ipc-posix-sem)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (subpath "/dev/fd"))
(allow file-read* file-map-executable (subpath "/System/Library") (subpath "/System/Cryptexes")
    (subpath "/Library/Apple") (subpath "/Library/Developer") (subpath "/Applications/Xcode.app")
    (subpath "/private/var/db/timezone") (subpath "/private/var/select"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero"))
"#;
const READ: &str = "allow file-read* file-map-executable";
const WRITE: &str = "allow file-read* file-map-executable file-write*";

/// Gives the command's home and temporary folder, which goes when it is dropped.
pub fn prepare(place: &Place, command: &mut Command) -> io::Result<TempDir> {
    let scratch = tempfile::tempdir()?;
    let home = scratch.path().canonicalize()?;
    for (inside, shared) in place.shared_inside() {
        let link = place.copy.join(inside);
        if link.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real == parent)) {
            // It is there already after the copy's first command.
            let _ = symlink(&shared.path, link);
        }
    }

    // Of the rules that match a path, the last counts.
    let mut rules = Vec::new();
    let (inside, outside): (Vec<_>, Vec<_>) =
        place.sandbox.shared.iter().partition(|shared| shared.path.starts_with(&place.repository));
    rules.extend(outside.iter().map(|shared| (READ, shared.path.clone())));
    rules.push(("deny file-read-data", place.repository.clone()));
    rules.extend(inside.iter().map(|shared| (READ, shared.path.clone())));
    rules.extend([
        (WRITE, place.copy.clone()),
        (WRITE, home.clone()),
        ("deny file-write*", place.copy.join(".git")),
    ]);
    rules.push((if place.may_write_git { WRITE } else { READ }, place.git.clone()));

    let mut profile = BASE.to_owned();
    for (number, (rule, path)) in rules.into_iter().enumerate() {
        // As parameters, paths need no quoting.
        profile += &format!("({rule} (subpath (param \"PATH{number}\")))\n");
        command.arg("-D").arg(format!("PATH{number}={}", path.canonicalize().unwrap_or(path).display()));
    }
    command.args(["-p", &profile, "--"]).env("HOME", &home).env("TMPDIR", &home);
    for (variable, folder) in [("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo"), ("PYENV_ROOT", ".pyenv")]
    {
        if !place.sandbox.variables.contains_key(variable) {
            command.env(variable, Path::new(&place.sandbox.home).join(folder));
        }
    }
    command.current_dir(place.copy.join(&place.prefix));
    Ok(scratch)
}
