//! What a confined command gets of this machine. docs/trust.md repeats these lists.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::platform::Environment;

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /opt/homebrew /opt/hostedtoolcache";

/// Of `/etc` only these, since for root the rest has passwords and keys. A name that ends in `*` is a start.
const SETTINGS: &str = "alternatives ld.so.cache ld.so.conf ld.so.conf.d passwd group nsswitch.conf hosts localtime \
    os-release services protocols mime.types fonts ssl/certs ssl/openssl.cnf pki/ca-trust java* python3*";

/// In the home folder. No folder is named whole that also holds a login, as `.cargo` and `.m2` do.
const TOOLCHAINS: &str = ".rustup .cargo/bin .pyenv .local/lib .local/bin/uv .local/share/uv/python .nvm/versions .volta \
    .local/share/fnm .bun/bin .deno/bin .rbenv .sdkman/candidates .asdf/installs .asdf/shims .local/share/mise/installs \
    go/bin";

/// In the home folder. Their tools unpack or lock files there as they go.
const CACHES: &str = ".cargo/registry .cargo/git go/pkg/mod .m2/repository";

/// Each variable is passed on, and these parts of the folder that it names are shared.
const NAMED_TOOLCHAINS: [(&str, &[&str]); 9] = [
    ("RUSTUP_HOME", &[""]),
    ("CARGO_HOME", &["bin", "registry", "git"]),
    ("PYENV_ROOT", &[""]),
    ("VIRTUAL_ENV", &[""]),
    ("CONDA_PREFIX", &["bin", "lib", "include", "share"]),
    ("NVM_DIR", &["versions"]),
    ("GOROOT", &[""]),
    ("GOPATH", &["bin", "pkg/mod"]),
    ("JAVA_HOME", &[""]),
];
const VERSION_VARIABLES: [&str; 2] = ["RUSTUP_TOOLCHAIN", "PYENV_VERSION"];

/// These tools would otherwise wait for a network that is not there.
const OFFLINE: [(&str, &str); 3] = [("CARGO_NET_OFFLINE", "true"), ("GOPROXY", "off"), ("UV_OFFLINE", "1")];
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// A file or folder that commands can read at its real path.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shared {
    pub path: PathBuf,
    /// Writes to it succeed, and are forgotten when the command ends. A socket in it cannot be reached.
    pub is_overlaid: bool,
}

fn matching(pattern: &str) -> Vec<PathBuf> {
    let settings = Path::new("/etc");
    let Some(start) = pattern.strip_suffix('*') else { return vec![settings.join(pattern)] };
    let entries = settings.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(start))
        .map(|entry| entry.path())
        .collect()
}

pub(super) fn folders(environment: &Environment, home: &Path, added: &[PathBuf]) -> Vec<Shared> {
    let mut paths: Vec<_> = SYSTEM.split(' ').map(PathBuf::from).collect();
    paths.extend(SETTINGS.split(' ').flat_map(matching));
    paths.extend(TOOLCHAINS.split(' ').chain(CACHES.split(' ')).map(|folder| home.join(folder)));
    for (variable, parts) in NAMED_TOOLCHAINS {
        let named = environment.variable(variable).map(Path::new).filter(|folder| folder.is_absolute());
        paths.extend(
            named.iter().flat_map(|folder| parts.iter().map(|part| folder.join(part).components().collect())),
        );
    }
    paths.retain(|path| path.canonicalize().is_ok_and(|real| !environment.is_at_or_above_home(&real)));
    paths.extend(added.iter().filter(|path| path.exists()).cloned());
    paths.sort();
    paths.dedup();

    let is_a_cache =
        |path: &Path| ["registry", "git", "mod", "repository"].iter().any(|name| path.ends_with(name));
    let shared = |path: PathBuf| Shared {
        is_overlaid: path.is_dir() && (is_a_cache(&path) || added.contains(&path)),
        path,
    };
    paths.into_iter().map(shared).collect()
}

pub(super) fn variables(environment: &Environment, added: &[String]) -> BTreeMap<String, String> {
    // A relative entry would let the repository stand in for any program.
    let users_path =
        environment.variable("PATH").unwrap_or_default().split(':').filter(|folder| folder.starts_with('/'));
    let path = users_path.chain([SYSTEM_PATH]).collect::<Vec<_>>().join(":");
    let language = if super::IS_MACOS { "en_US.UTF-8" } else { "C.UTF-8" };
    let mut variables: BTreeMap<_, _> =
        OFFLINE.into_iter().chain([("PATH", &*path), ("LANG", language)]).collect();

    let passed = NAMED_TOOLCHAINS.iter().map(|(name, _)| *name).chain(VERSION_VARIABLES);
    for entry in passed.chain(added.iter().map(String::as_str)) {
        variables.extend(entry.split_once('=').or_else(|| Some((entry, environment.variable(entry)?))));
    }
    variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}
