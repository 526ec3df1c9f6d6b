//! Two texts as one piece of HTML, with what changed marked.

use crate::display::escape;
use crate::text::compare::Change;
use crate::text::head;

/// Characters kept on each side of a change.
const CONTEXT: usize = 160;

pub(super) fn marked(runs: Vec<(Change, String)>) -> String {
    let mut marking = Marking::default();
    for (change, text) in runs {
        match change {
            Change::Removed => marking.removed += &text,
            Change::Added => marking.added += &text,
            Change::Kept => marking.keep(&text),
        }
    }
    marking.close_the_change();
    marking.html
}

/// The HTML so far, and the change that is still growing at its end.
#[derive(Default)]
struct Marking {
    html: String,
    removed: String,
    added: String,
}

impl Marking {
    fn keep(&mut self, text: &str) {
        let is_in_a_change = !self.removed.is_empty() || !self.added.is_empty();
        if text == " " && is_in_a_change {
            // Changes with only a space between them read better as one.
            self.removed.push(' ');
            self.added.push(' ');
            return;
        }
        self.close_the_change();
        if text.len() <= 3 * CONTEXT {
            self.html += &escape(text);
            return;
        }
        let tail = &text[text.ceil_char_boundary(text.len() - CONTEXT)..];
        self.html += &escape(head(text, CONTEXT));
        self.html += "<span class=\"soft\"> […] </span>";
        self.html += &escape(tail);
    }

    fn close_the_change(&mut self) {
        let removed = std::mem::take(&mut self.removed);
        let added = std::mem::take(&mut self.added);
        if removed.trim().is_empty() && added.trim().is_empty() {
            self.add_spacing(&removed, &added);
        } else {
            self.html += &tagged("del", &removed);
            self.html += &tagged("ins", &added);
        }
    }

    /// White space alone has changed. Indentation can change what code means, so it is shown with marks.
    fn add_spacing(&mut self, removed: &str, added: &str) {
        match (self.indentation(removed), self.indentation(added)) {
            (Some(before), Some(after)) if before != after => {
                self.html += &escape(added.trim_end_matches([' ', '\t']));
                self.html += &tagged("del", &before);
                self.html += &tagged("ins", &after);
            }
            _ => self.html += &escape(added),
        }
    }

    /// The part of this white space that starts a line, made visible.
    fn indentation(&self, space: &str) -> Option<String> {
        let indentation = match space.rsplit_once('\n') {
            Some((_, after_the_break)) => after_the_break,
            None if self.html.ends_with('\n') => space,
            None => return None,
        };
        Some(indentation.replace(' ', "·").replace('\t', "→"))
    }
}

fn tagged(tag: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("<{tag}>{}</{tag}>", escape(text)) }
}
