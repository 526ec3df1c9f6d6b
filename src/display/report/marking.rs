//! Two texts as one piece of HTML, with what changed marked.

use similar::ChangeTag;

use crate::display::escape;
use crate::text::head;

/// Characters kept on each side of a change.
const CONTEXT: usize = 160;

/// Changes with only a space between them read better as one.
pub(super) fn marked(runs: Vec<(ChangeTag, String)>) -> String {
    let (mut html, mut old, mut new) = (String::new(), String::new(), String::new());
    let flush = |old: &mut String, new: &mut String| {
        let (old, new) = (std::mem::take(old), std::mem::take(new));
        if old.trim().is_empty() && new.trim().is_empty() {
            return spacing(&old, &new);
        }
        tagged("del", &old) + &tagged("ins", &new)
    };
    for (tag, text) in runs {
        match tag {
            ChangeTag::Delete => old += &text,
            ChangeTag::Insert => new += &text,
            ChangeTag::Equal if text == " " && !(old.is_empty() && new.is_empty()) => {
                (old, new) = (old + " ", new + " ")
            }
            ChangeTag::Equal if text.len() > 3 * CONTEXT => {
                let tail = &text[text.ceil_char_boundary(text.len() - CONTEXT)..];
                html += &format!(
                    "{}{}<span class=\"soft\"> […] </span>{}",
                    flush(&mut old, &mut new),
                    escape(head(&text, CONTEXT)),
                    escape(tail)
                );
            }
            ChangeTag::Equal => html += &(flush(&mut old, &mut new) + &escape(&text)),
        }
    }
    html + &flush(&mut old, &mut new)
}

fn tagged(tag: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("<{tag}>{}</{tag}>", escape(text)) }
}

/// A change of white space alone. Indentation can change what code means, so it is shown with marks.
fn spacing(old: &str, new: &str) -> String {
    let indent =
        |text: &str| text.rsplit_once('\n').map(|(_, indent)| indent.replace(' ', "·").replace('\t', "→"));
    match (indent(old), indent(new)) {
        (Some(before), Some(after)) if before != after => {
            format!(
                "{}{}{}",
                escape(new.trim_end_matches([' ', '\t'])),
                tagged("del", &before),
                tagged("ins", &after)
            )
        }
        _ => escape(new),
    }
}
