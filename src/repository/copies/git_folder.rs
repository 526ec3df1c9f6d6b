//! A git folder of our own, in which a repository's settings and attributes have no say.

use std::fs;
use std::io;
use std::path::Path;

use crate::platform::sandbox::Place;

/// Every copy's files have the same size and time, so with `checkStat` one index serves them all.
const CONFIG: &str = "[core]\nrepositoryformatversion = 0\nfilemode = true\nbare = false\ncheckStat = minimal\n\
    trustctime = false\ncompression = 1\nfsync = none\n[gc]\nauto = 0\n[maintenance]\nauto = false\n\
    [user]\nname = jev-planner\nemail = jev-planner@localhost\n";
/// These outrank every `.gitattributes`, so that a patch holds the very bytes on disk.
const ATTRIBUTES: &str = "* -text !eol !filter -ident !working-tree-encoding diff=plain\n";
/// Running the tests leaves these, also in a project that does not ignore them.
const LEFTOVERS: &str = "__pycache__/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\nnode_modules/\n";

pub fn create(folder: &Path) -> io::Result<()> {
    for inner in ["objects", "refs", "info"] {
        fs::create_dir_all(folder.join(inner))?;
    }
    let files = [
        ("HEAD", "ref: refs/heads/main\n"),
        ("config", CONFIG),
        ("info/attributes", ATTRIBUTES),
        ("info/exclude", LEFTOVERS),
    ];
    files.into_iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
}

/// Gives a new copy the file that leads git to its folder.
pub fn link(place: &Place) -> io::Result<()> {
    fs::write(place.copy.join(".git"), format!("gitdir: {}\n", place.git_inside().display()))
}
