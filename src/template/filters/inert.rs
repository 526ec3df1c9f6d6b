//! Someone else's words as Markdown that can only be read.

use crate::template::markdown::{LineKind, fenced, placed_lines};
use crate::text::{no_commands, printable};

/// Each means something at the start of a line: to Markdown, or the slash to GitLab, which obeys it as a command.
const MARKS_AT_THE_START: [char; 7] = ['-', '+', '=', ':', '|', '>', '/'];

/// Code stays code and lists stay lists. Nothing becomes a heading, link, image, mention or HTML.
pub fn inert(text: &str) -> String {
    let text = no_commands(&printable(text));
    let mut lines = Vec::new();
    let mut code = Vec::new();
    for (line, place) in placed_lines(&text).chain([("", LineKind::Fence)]) {
        match place {
            LineKind::Code(_) => code.push(line),
            LineKind::Prose => lines.push(prose_line(line)),
            LineKind::Fence if code.is_empty() => {}
            // Quoted, so that no line of it starts a line of the page.
            LineKind::Fence => {
                let block = fenced(&std::mem::take(&mut code).join("\n"), "");
                lines.extend(block.lines().map(|line| format!("> {line}")).chain([String::new()]));
            }
        }
    }
    lines.join("\n").trim_end().into()
}

fn prose_line(line: &str) -> String {
    let (bullet, line) = match line.trim().strip_prefix("- ").or(line.trim().strip_prefix("* ")) {
        Some(item) => ("- ", item.trim_start()),
        None => ("", line.trim()),
    };
    let mut out = String::new();
    let mut rest = line;
    while let Some((before, (code, after))) =
        rest.split_once('`').and_then(|(before, open)| Some((before, open.split_once('`')?)))
    {
        for word in before.split_inclusive(' ') {
            push_word(word, &mut out);
        }
        push_code(code, &mut out);
        rest = after;
    }
    for word in rest.split_inclusive(' ') {
        push_word(word, &mut out);
    }
    // An empty code span at the start leaves a space.
    let out = out.trim_start();
    format!("{bullet}{}{out}", if out.starts_with(MARKS_AT_THE_START) { "\\" } else { "" })
}

fn push_code(code: &str, out: &mut String) {
    if !code.trim().is_empty() {
        out.extend([if out.ends_with('`') { " `" } else { "`" }, code, "`"]);
    }
}

fn push_word(word: &str, out: &mut String) {
    // GitHub makes links of these wherever they stand, except in code.
    let is_issue = word.split('#').skip(1).any(|after| after.starts_with(|c: char| c.is_ascii_digit()));
    if is_issue || ["://", "www.", "@"].iter().any(|mark| word.to_lowercase().contains(mark)) {
        push_code(&word.trim_end().replace('`', "'"), out);
        out.push_str(&word[word.trim_end().len()..]);
        return;
    }
    for (at, c) in word.char_indices() {
        let after = &word[at + c.len_utf8()..];
        let is_markup = match c {
            '_' => !(word[..at].ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
            '&' | '<' => !after.starts_with(' '),
            _ => "\\`*[#~$".contains(c),
        };
        out.extend(is_markup.then_some('\\').into_iter().chain([c]));
    }
}
