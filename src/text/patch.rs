//! A git patch is handed on to the byte, since `git apply` needs its line ends and a last blank line.

pub fn is_git_patch(text: &str) -> bool {
    text.starts_with("diff --git ")
}

/// Each file's part. Every line of a file's own stands behind a mark, so none can look like a header.
pub fn git_patch_sections(patch: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends = memchr::memmem::find_iter(patch, b"\ndiff --git ").map(|at| at + 1).chain([patch.len()]);
    ends.scan(0, |start, end| Some(&patch[std::mem::replace(start, end)..end]))
        .filter(|section| !section.is_empty())
}

/// A text as a file or a stream gets it: with one line break at its end, or as many as a patch has.
pub fn terminated(text: &str) -> String {
    format!("{}\n", unterminated(text))
}

pub fn unterminated(text: &str) -> &str {
    if is_git_patch(text) { text.strip_suffix('\n').unwrap_or(text) } else { text.trim_end_matches('\n') }
}
