//! The lines in which a tool says that a file differs, and shows nothing of it.

use std::sync::LazyLock;

use regex::Regex;

use super::content::Content;

pub struct Notice {
    pub path: String,
    pub content: Content,
    /// A person could have written such a line too, as in "Only in Safari: it hangs".
    pub may_be_prose: bool,
}

/// Each with whether it may be prose. The groups, joined with a slash, give the path.
const FORMS: [(&str, Content, bool); 7] = [
    // git, with `--submodule` and in a conflict.
    (
        r"^Submodule (.+?) (?:[0-9a-f]{4,}\.{2,3}[0-9a-f]{4,}.*|contains \w+ content)$",
        Content::Submodule,
        false,
    ),
    (r"^\* Unmerged path (.+)$", Content::Absent, false),
    // Mercurial.
    (r"^Binary file (.+) has changed$", Content::Binary, false),
    // diff, on two folders.
    (r"^Only in (.+?)/?: (.+)$", Content::Absent, true),
    (r"^File .+ is a .+ while file (.+) is a .+$", Content::Absent, true),
    (r"^(?:Files|Symbolic links) .+ and (.+) differ$", Content::Absent, true),
    (r"^Common subdirectories: .+ and (.+)$", Content::Absent, true),
];

static PATTERNS: LazyLock<[Regex; FORMS.len()]> =
    LazyLock::new(|| FORMS.map(|(pattern, ..)| Regex::new(pattern).expect("the pattern is valid")));

impl Notice {
    pub fn in_line(line: &str) -> Option<Self> {
        // Most lines are prose, and most runs need no pattern compiled.
        let starts =
            ["Submodule ", "* Unmerged ", "Binary file ", "Only in ", "File", "Symbolic ", "Common "];
        if !starts.iter().any(|start| line.starts_with(start)) {
            return None;
        }
        PATTERNS.iter().zip(FORMS).find_map(|(pattern, (_, content, may_be_prose))| {
            let groups = pattern.captures(line.trim_end())?;
            let parts: Vec<_> = groups.iter().skip(1).flatten().map(|part| part.as_str()).collect();
            Some(Self { path: parts.join("/").trim_start_matches("./").into(), content, may_be_prose })
        })
    }

    /// Subversion and CVS begin every file so, whether or not they can show it.
    pub fn in_index_lines(first: &str, second: &str) -> Option<Self> {
        let path = first.strip_prefix("Index: ").filter(|_| second.starts_with("====="))?;
        Some(Self { path: path.trim_end().into(), content: Content::Absent, may_be_prose: false })
    }
}
