//! What a text that an agent wrote is made of.

/// How servers' chat templates begin a tool call, which reaches us as text when the server does not parse it.
const TOOL_MARKUP: [&str; 13] = [
    "<tool_call",
    "<tool_use",
    "<tool_code",
    "<function_call",
    "<function=",
    "<invoke ",
    "<minimax:tool_call",
    "<seed:tool_call",
    "<|tool_call",
    "<|python_tag|>",
    "<｜tool▁call",
    "<｜DSML｜",
    "[TOOL_CALLS]",
];

#[derive(Clone, Copy, PartialEq)]
pub enum LineKind<'a> {
    Prose,
    /// A fence's own line, at either end.
    Fence,
    /// Inside a fence with this language.
    Code(&'a str),
}

/// The marks and the language of a line that is a fence.
pub fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (marks, language) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (marks.len() >= 3 && !language.contains(mark)).then_some((marks, language.trim()))
}

/// Follows the fences of a text, line by line.
#[derive(Default)]
pub struct Fences<'a> {
    open: Option<(&'a str, &'a str)>,
}

impl<'a> Fences<'a> {
    pub fn place(&mut self, line: &'a str) -> LineKind<'a> {
        match (self.open, fence(line)) {
            (None, None) => return LineKind::Prose,
            (None, opening) => self.open = opening,
            (Some((opened_with, _)), Some((marks, ""))) if marks.starts_with(opened_with) => self.open = None,
            (Some((_, language)), _) => return LineKind::Code(language),
        }
        LineKind::Fence
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }
}

pub fn placed_lines(text: &str) -> impl Iterator<Item = (&str, LineKind<'_>)> {
    let mut fences = Fences::default();
    text.lines().map(move |line| (line, fences.place(line)))
}

pub fn is_heading(line: &str) -> bool {
    let line = line.trim();
    let is_marked = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
    let is_underline = line.len() >= 3 && line.chars().all(|c| c == '=');
    is_marked || is_underline
}

pub fn is_list_item(line: &str) -> bool {
    let line = line.trim_start();
    let plain = line.trim_start_matches(['*', '_']);
    let numbered = plain.strip_prefix("Step ").unwrap_or(plain);
    let after_number = numbered.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_number = (1..=3).contains(&(numbered.len() - after_number.len()))
        && [". ", ".*", ") ", ": ", ":*", "、", "．", "）"].iter().any(|mark| after_number.starts_with(mark));
    has_number || ["- ", "* ", "+ ", "• "].iter().any(|mark| line.starts_with(mark))
}

/// As Chinese and Japanese lists begin: `・`, `①`, `一、` and `（一）`.
fn is_an_eastern_list_item(line: &str) -> bool {
    let line = line.trim_start().trim_start_matches(['*', '（', '(']);
    let after_number = line.trim_start_matches(|c| "一二三四五六七八九十".contains(c));
    let is_numbered = after_number.len() < line.len() && after_number.starts_with(['、', '）', ')', '．']);
    is_numbered || line.starts_with(['・', '･']) || line.starts_with(|c| ('①'..='⑳').contains(&c))
}

/// As `**Steps**`, `**Goal:** a limit` or `【目的】`.
fn is_a_bold_heading(line: &str) -> bool {
    let line = line.trim();
    let is_bold = |mark: &str| {
        let Some((words, rest)) = line.strip_prefix(mark).and_then(|open| open.split_once(mark)) else {
            return false;
        };
        rest.is_empty() || rest.starts_with([':', '：']) || words.ends_with([':', '：'])
    };
    is_bold("**") || is_bold("__") || (line.starts_with('【') && line.contains('】'))
}

/// The line under a table's head, as `| --- | :-- |`.
fn is_a_table_rule(line: &str) -> bool {
    line.contains('|') && line.contains('-') && line.chars().all(|c| "|-: \t".contains(c))
}

/// It has headings, a table or a list of more than questions, and calls no tool.
pub fn is_plan_shaped(text: &str) -> bool {
    let prose = || placed_lines(text).filter(|(_, place)| *place == LineKind::Prose).map(|(line, _)| line);
    let is_question = |line: &str| line.trim_end_matches(['*', '_', ' ']).ends_with(['?', '？']);
    let is_a_step = |line: &str| (is_list_item(line) || is_an_eastern_list_item(line)) && !is_question(line);
    // A usage notice may have one bold line too.
    let has_bold_headings =
        || prose().filter(|line| is_a_bold_heading(line) && !is_question(line)).count() >= 2;
    let has_structure = prose().any(|line| is_heading(line) || is_a_step(line) || is_a_table_rule(line))
        || has_bold_headings();
    has_structure && !prose().any(calls_a_tool)
}

/// A mention stands in a sentence or between backticks. A call begins its line, or follows a full stop at once.
fn calls_a_tool(line: &str) -> bool {
    let mut starts = TOOL_MARKUP.iter().filter_map(|markup| line.find(markup));
    line.contains(['<', '['])
        && starts.any(|at| at == 0 || (line[..at].ends_with(['.', '。']) && !line[..at].contains('`')))
}

/// In a fence that the text cannot close.
pub fn fenced(text: &str, language: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(3) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::is_plan_shaped;

    #[test]
    fn a_plan_may_have_any_usual_structure() {
        for plan in [
            "一、添加限流器\n二、编写测试",
            "（一）添加限流器",
            "・リミッターを追加する",
            "① テストを書く",
            "**Goal**\nA limit.\n\n**Steps**\nAdd one.",
            "**Goal:** a limit.\n\n**Steps:** add one.",
            "| Step | File |\n| --- | --- |\n| Add it | api.py |",
        ] {
            assert!(is_plan_shaped(plan), "{plan}");
        }
    }

    #[test]
    fn a_notice_or_a_list_of_questions_is_none() {
        for text in
            ["**Usage limit reached**\nTry again at 5pm.", "・どのAPIですか？", "一般来说可以。", "a | b"]
        {
            assert!(!is_plan_shaped(text), "{text}");
        }
    }
}
