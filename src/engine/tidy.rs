//! Taking from an answer what is not part of it: the model's thinking, and a fence around the whole.

use std::borrow::Cow;

use crate::template::markdown::{Fences, LineKind, fence, is_heading, is_list_item};

const THINKING: [(&str, &str); 3] =
    [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("<mm:think>", "</mm:think>")];

pub fn answer(text: &str) -> Cow<'_, str> {
    match without_thinking(text) {
        Cow::Borrowed(text) => unfenced(text).into(),
        Cow::Owned(text) => unfenced(&text).to_owned().into(),
    }
}

/// A tag in a sentence, between backticks or in a code sample is only mentioned, and stays.
pub fn without_thinking(text: &str) -> Cow<'_, str> {
    let Some((opening, closing)) = THINKING.into_iter().find(|(opening, _)| text.contains(&opening[1..]))
    else {
        return text.into();
    };
    let mut kept = String::new();
    let mut rest = text;
    let mut fences = Fences::default();
    // Some chat templates write the opening tag themselves, so only the closing one comes.
    let mut may_be_thinking = true;
    let last_closing = text.rfind(closing).map_or(usize::MAX, |at| text.len() - at);
    while let Some(line) = rest.split_inclusive('\n').next() {
        let is_prose = fences.place(line) == LineKind::Prose;
        let is_first = kept.is_empty();
        let opens = is_prose && if is_first { line.trim_start() } else { line }.starts_with(opening);
        let lone_end =
            line.find(closing).filter(|at| is_prose && may_be_thinking && ends_thinking(&line[..*at]));
        if opens && rest.len() >= last_closing {
            rest = rest.split_once(closing).map_or("", |(_, after)| after.trim_start());
        } else if opens && is_first && line.trim() == opening {
            return "".into();
        } else if let Some(at) = lone_end.filter(|_| !line.contains(opening)) {
            kept.clear();
            rest = rest[at + closing.len()..].trim_start();
        } else {
            kept += line;
            rest = &rest[line.len()..];
            continue;
        }
        may_be_thinking = false;
    }
    if kept.len() == text.len() { text.into() } else { kept.trim_end().to_owned().into() }
}

/// Whether a closing tag that follows this on its line is a real one.
fn ends_thinking(before: &str) -> bool {
    let is_in_backticks = before.matches('`').count() % 2 == 1;
    before.is_empty()
        || (!is_in_backticks && before.ends_with(|c: char| c.is_alphanumeric() || ".!?。".contains(c)))
}

/// A block of code or JSON keeps its fence, and so does a text that only begins and ends with a block.
fn unfenced(text: &str) -> &str {
    let inside = || {
        let (first, rest) = text.split_once('\n')?;
        let (inner, last) = rest.rsplit_once('\n')?;
        let (marks, language) = fence(first)?;
        let (end, after_end) = fence(last)?;
        let (inner, opening) = (inner.trim_matches('\n'), inner.trim_start().lines().next()?);
        let is_labelled = ["markdown", "md"].iter().any(|label| language.eq_ignore_ascii_case(label));
        let is_markdown =
            is_labelled || (language.is_empty() && (is_heading(opening) || is_list_item(opening)));
        let is_wrapped =
            end.starts_with(marks) && after_end.is_empty() && stays_open(inner, marks, is_labelled);
        (is_markdown && is_wrapped).then_some(inner)
    };
    inside().unwrap_or(text)
}

/// Models nest fences of one length, so those inside must pair up.
fn stays_open(inner: &str, marks: &str, is_labelled: bool) -> bool {
    let mut fences = Fences::default();
    let closes_it = |line| {
        let was_open = fences.is_open();
        match (fences.place(line), fence(line).filter(|(own, _)| own.starts_with(marks))) {
            (LineKind::Code(_), Some(_)) => true,
            (_, Some((_, ""))) => !was_open && !is_labelled,
            _ => false,
        }
    };
    !inner.lines().any(closes_it) && !fences.is_open()
}

#[cfg(test)]
mod tests {
    use super::answer;

    #[test]
    fn thinking_is_taken_out() {
        assert_eq!(answer("<think>Hm.</think>\n# Plan"), "# Plan");
        assert_eq!(answer("Hm.</think>\n# Plan"), "# Plan");
        assert_eq!(answer("<think>\nIt was cut off"), "");
    }

    #[test]
    fn a_tag_that_is_only_mentioned_stays() {
        for text in
            ["Strip `</think>` from answers.", "```\n<think>a</think>\n```", "A <think> tag opens it."]
        {
            assert_eq!(answer(text), text);
        }
    }

    #[test]
    fn a_fence_around_a_whole_plan_goes() {
        assert_eq!(answer("```markdown\n# Plan\n```"), "# Plan");
        assert_eq!(answer("```\n# Plan\n```"), "# Plan");
    }

    #[test]
    fn code_keeps_its_fences() {
        for text in ["```sh\n# Build\nmake\n```", "```\n# One\n```\nand\n```\n# Two\n```"] {
            assert_eq!(answer(text), text);
        }
    }
}
