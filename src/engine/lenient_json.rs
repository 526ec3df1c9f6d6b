//! JSON with a slip that has only one meaning: a trailing comma, a raw newline in a string, or `\d`.

use serde::Deserialize;
use serde_json::Value as Json;

/// serde_json goes no deeper either.
const DEEPEST: usize = 128;

/// The value at the start of `text`, and how much of the text it takes up.
pub fn read(text: &str) -> Result<(Json, usize), String> {
    let mut strict = serde_json::Deserializer::from_str(text).into_iter::<Json>();
    match strict.next() {
        Some(Ok(json)) => Ok((json, strict.byte_offset())),
        Some(Err(error)) => read_leniently(text).ok_or_else(|| error.to_string()),
        None => Err("it is empty".into()),
    }
}

fn read_leniently(text: &str) -> Option<(Json, usize)> {
    let (escaped, length) = with_backslashes_escaped(text)?;
    let mut lenient = serde_json_lenient::Deserializer::from_slice_with_options(
        escaped.as_bytes(),
        false,
        true,
        true,
        false,
        false,
    );
    Some((Json::deserialize(&mut lenient).ok()?, length))
}

/// The object or list at the start of `text`, and its length there. No library keeps the backslash of `\d`.
fn with_backslashes_escaped(text: &str) -> Option<(String, usize)> {
    let mut escaped = String::new();
    let mut depth = 0_usize;
    let mut rest = text;
    loop {
        let next = rest.chars().next()?;
        let mut length = next.len_utf8();
        match next {
            '"' => length = push_string(rest, &mut escaped)?,
            '{' | '[' if depth < DEEPEST => depth += 1,
            '}' | ']' => depth = depth.checked_sub(1)?,
            _ if next.is_whitespace() || "0123456789,:+-.Etruefalsn".contains(next) => {}
            _ => return None,
        }
        if next != '"' {
            escaped.push(next);
        }
        rest = &rest[length..];
        if depth == 0 && !next.is_whitespace() {
            return Some((escaped, text.len() - rest.len()));
        }
    }
}

/// Copies the string at the start of `text`, and gives its length there.
fn push_string(text: &str, escaped: &mut String) -> Option<usize> {
    let mut has_stray = false;
    let mut has_doubtful = false;
    let mut is_path = false;
    let mut chars = text.char_indices().skip(1);
    escaped.push('"');
    loop {
        let (at, next) = chars.next()?;
        if next != '\\' {
            escaped.push(next);
            if next == '"' {
                // Beside `\d`, the `\b` of a pattern or the `\n` of `C:\new` may be no escape either.
                return (!(has_stray && has_doubtful)).then_some(at + 1);
            }
            continue;
        }
        let (_, letter) = chars.next()?;
        let is_code =
            text.get(at + 2..at + 6).is_some_and(|code| code.bytes().all(|c| c.is_ascii_hexdigit()));
        let is_escape = "\"\\/bfnrt".contains(letter) || (letter == 'u' && is_code);
        has_stray |= !is_escape && letter != '\'';
        is_path |= ends_in_a_drive(&text[..at]);
        has_doubtful |= "bf".contains(letter) || (is_path && "nrt".contains(letter));
        escaped.push_str(match letter {
            '\'' => "",
            _ if is_escape => "\\",
            _ => "\\\\",
        });
        escaped.push(letter);
    }
}

fn ends_in_a_drive(text: &str) -> bool {
    let before = text.strip_suffix(':').and_then(|text| text.strip_suffix(|c: char| c.is_ascii_alphabetic()));
    before.is_some_and(|before| !before.ends_with(char::is_alphanumeric))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::read;

    #[test]
    fn a_slip_with_one_meaning_is_mended() {
        assert_eq!(read(r#"{"a": [1,],} and words"#), Ok((json!({"a": [1]}), 12)));
        assert_eq!(read(r#"["\d+"]"#).unwrap().0, json!([r"\d+"]));
        assert_eq!(read("[\"one\ntwo\"]").unwrap().0, json!(["one\ntwo"]));
    }

    #[test]
    fn a_backslash_with_two_meanings_is_refused() {
        assert!(read(r#"["\b\d+"]"#).is_err());
        assert!(read(r#"["C:\new\dir"]"#).is_err());
    }
}
