//! The diagnostics of an open file.

use std::ops::Range;

use super::Editor;
use super::checks::WorkflowCheck;
use crate::diagnostic::{Problem, Problems};
use crate::text::nearest;
use crate::workflow::sources::FrozenSources;

/// A problem, where a file shows it.
pub struct Remark {
    pub range: Range<usize>,
    /// It may lie in another file, to which `range` then leads.
    pub problem: Problem,
    pub fix: Option<Fix>,
}

pub struct Fix {
    pub range: Range<usize>,
    pub word: String,
}

impl Editor {
    /// None for a file that is no workflow, and that none uses.
    pub fn remarks(&mut self, name: &str) -> Option<Vec<Remark>> {
        self.check(name);
        let users = Some(self.users(name)).filter(|users| !users.is_empty())?;
        let all = users
            .iter()
            .filter_map(|user| self.checked.get(user))
            .flat_map(|checked| checked.problems.iter());
        let own: Problems = all.filter(|problem| problem.span.source.name == name).cloned().collect();
        let remark = |problem: &Problem| Remark {
            range: problem.span.range.clone(),
            problem: problem.clone(),
            fix: fix(problem),
        };
        let mut remarks: Vec<_> = own.sorted().iter().take(Problems::LIMIT).map(remark).collect();
        if let Some(WorkflowCheck { problems, files, .. }) = self.checked.get(name) {
            let elsewhere = problems.iter().filter(|problem| problem.span.source.name != name);
            remarks.extend(elsewhere.take(Problems::LIMIT).map(|problem| Remark {
                range: way_to(&problem.span.source.name, files).unwrap_or(0..0),
                problem: problem.clone(),
                fix: None,
            }));
        }
        Some(remarks)
    }
}

/// Replaces the misspelt part of a span such as `'item.titel'` or `"prompts/darft.md"`.
fn fix(problem: &Problem) -> Option<Fix> {
    let meant = problem.help.meant.as_ref()?;
    let written = problem.span.text();
    let is_separator = |c: char| !c.is_alphanumeric() && !"_-".contains(c) && !meant.contains(c);
    let parts = written.split(is_separator).chain([written.trim_matches(['"', '\''])]);
    let misspelt = parts.filter(|part| part != meant && nearest(part, [meant]).is_some());
    let misspelt = misspelt.min_by_key(|part| strsim::osa_distance(part, meant))?;
    let start = problem.span.range.start + written.rfind(misspelt)?;
    Some(Fix { range: start..start + misspelt.len(), word: meant.clone() })
}

/// Where the entry first names a file that leads to `target`.
fn way_to(target: &str, files: &FrozenSources) -> Option<Range<usize>> {
    let leads_there = |file: &str| files.reached_from(file, |_| true).contains(target);
    let references = files.links.get(&files.entry)?.iter().filter(|(_, file)| leads_there(file));
    let text = files.texts.get(&files.entry)?;
    references.flat_map(|(reference, _)| mentions(text, reference)).min_by_key(|range| range.start)
}

/// Where a text names a file by this reference.
pub(super) fn mentions(text: &str, reference: &str) -> Vec<Range<usize>> {
    let found = text.match_indices(reference).map(|(start, _)| start..start + reference.len());
    let is_a_value = |range: &Range<usize>| {
        let before = &text[..range.start];
        before.ends_with(['"', '\'', '=']) || before.ends_with("include ")
    };
    found.filter(is_a_value).collect()
}
