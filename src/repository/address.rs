//! `git+URL@REV#PATH`: a workflow in another repository.

use std::fmt;

const PREFIX: &str = "git+";
pub(super) const SCHEMES: [&str; 4] = ["https", "http", "ssh", "file"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Address {
    pub url: String,
    /// A commit, a branch or a tag.
    pub rev: String,
    pub path: String,
}

impl Address {
    pub fn is_meant(name: &str) -> bool {
        name.starts_with(PREFIX)
    }

    pub fn parse(name: &str) -> Result<Self, &'static str> {
        let (place, path) = name.trim_start_matches(PREFIX).split_once('#').ok_or("it has no #PATH")?;
        let (url, rev) = place.rsplit_once('@').ok_or("it has no @REV")?;
        let (_, rest) = url
            .split_once("://")
            .filter(|(scheme, _)| SCHEMES.contains(scheme))
            .ok_or("its URL must start with https://, http://, ssh:// or file://")?;
        // Then the `@` was that of a user name.
        let (host, _) = rest.split_once('/').ok_or("it has no @REV")?;
        if host.rsplit_once('@').is_some_and(|(user, _)| user.contains(':') || url.starts_with("http")) {
            return Err(
                "it holds a login, which every run would record; git can get that from a credential helper",
            );
        }
        let is_plain = |c: char| c.is_alphanumeric() || "._-/".contains(c);
        if !rev.starts_with(char::is_alphanumeric) || !rev.chars().all(is_plain) {
            return Err("its REV is no commit, branch or tag");
        }
        if name.contains(char::is_control) || path.split('/').any(|part| ["", ".."].contains(&part)) {
            return Err("its PATH must lead from that repository's root to a file");
        }
        Ok(Self { url: url.into(), rev: rev.into(), path: path.into() })
    }

    /// Whether it names a full commit, and so the same files for good.
    pub fn is_pinned(&self) -> bool {
        [40, 64].contains(&self.rev.len())
            && self.rev.bytes().all(|digit| b"0123456789abcdef".contains(&digit))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}@{}#{}", self.url, self.rev, self.path)
    }
}
