//! A program's output, cut to size for an agent.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// At most about `limit` bytes. Most are from the end, where a test run says what failed.
pub fn excerpt(output: &str, limit: usize) -> String {
    let plain = console::strip_ansi_codes(output);
    let plain = plain.trim_end();
    if plain.len() <= limit {
        return plain.into();
    }
    let start = &plain[..plain.floor_char_boundary(limit / 4)];
    let end = &plain[plain.ceil_char_boundary(plain.len() - limit / 4 * 3)..];
    format!("{start}\n[… {} bytes left out …]\n{end}", plain.len() - start.len() - end.len())
}

/// Blanks the timings and addresses, which differ between two runs that fail in the same way.
pub fn without_what_varies(output: &str) -> Cow<'_, str> {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        // Each has a group for what is kept before it, and perhaps one for what is kept after it.
        let patterns = [
            r"((?: in|Time:|Duration|took) +)[0-9.]+ ?(?:ms|s|seconds)(?-u:\b)",
            r"(duration_ms:? +)[0-9.]+",
            r"(\()[0-9.]+ ?m?s(\))",
            r"( at )0x[0-9a-f]{8,}",
            r"(thread '[^'\n]*' \()[0-9]+(\))",
        ];
        Regex::new(&patterns.join("|")).expect("the pattern is valid")
    });
    VARYING.replace_all(output, |found: &regex::Captures| {
        let mut kept = found.iter().skip(1).flatten().map(|group| group.as_str());
        format!("{}…{}", kept.next().unwrap_or_default(), kept.next().unwrap_or_default())
    })
}
