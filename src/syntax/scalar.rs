//! The value of one word, number or string.

use kdl::{KdlEntry, KdlValue};

/// The KDL library reads it, unless it is of the plainest kind.
pub fn read(written: &str) -> Option<KdlValue> {
    let plain = plain_string(written).map(str::to_owned).or_else(|| plain_lines(written));
    let common = || match written {
        "#null" => Some(KdlValue::Null),
        _ if let Some(word) = written.strip_prefix('#') => word.parse().ok().map(KdlValue::Bool),
        _ => written.parse().ok().map(KdlValue::Integer),
    };
    plain
        .map(KdlValue::String)
        .or_else(common)
        .or_else(|| Some(KdlEntry::parse(written).ok()?.value().clone()))
}

/// The value of a bare word, or of a quoted string with no escape and no line break: what is written.
fn plain_string(written: &str) -> Option<&str> {
    let inside =
        || written.strip_prefix('"')?.strip_suffix('"').filter(|inside| !inside.contains(['"', '\\']));
    let is_word = written.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_' || c == b'-');
    let is_keyword = matches!(written, "inf" | "nan");
    if is_word && !is_keyword && written.starts_with(char::is_alphabetic) { Some(written) } else { inside() }
}

/// The value of a string of several lines with no escape, no odd space and no blank line.
fn plain_lines(written: &str) -> Option<String> {
    let inside = written.strip_prefix("\"\"\"\n")?.strip_suffix("\"\"\"")?;
    let (lines, indent) = inside.rsplit_once('\n')?;
    let is_odd = |c: char| c == '\\' || (c.is_whitespace() && c != ' ' && c != '\n');
    if inside.contains(is_odd) || !indent.trim().is_empty() {
        return None;
    }
    let dedented =
        lines.split('\n').map(|line| line.strip_prefix(indent).filter(|line| !line.trim().is_empty()));
    Some(dedented.collect::<Option<Vec<_>>>()?.join("\n"))
}
