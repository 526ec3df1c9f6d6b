//! Reading a file of scenarios, and holding them against their workflow.

use super::{Scenario, unnumbered};
use crate::diagnostic::refusal::{Refusal, read_source};
use crate::diagnostic::{Code, Problem, Problems, Source, Span};
use crate::text;
use crate::workflow::{Action, ActionKind, Program, Roster};
use indexmap::IndexMap;
use std::path::Path;
use std::sync::Arc;

const SEE_THE_MANUAL: &str = "docs/testing.md describes scenarios";

/// The scenarios of one file, separated by `---`.
pub struct ScenarioFile {
    pub source: Arc<Source>,
    pub scenarios: Vec<Scenario>,
}

impl ScenarioFile {
    pub fn read(path: &Path) -> Result<Self, Refusal> {
        let source = read_source(path)?;
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let scenarios: Vec<_> = serde_saphyr::from_str_multiple_with_options(&source.text, options)
            .map_err(|error| mistake(&source, &error, SEE_THE_MANUAL))?;
        if scenarios.is_empty() {
            return Err(source
                .span(0..0)
                .problem(Code::Scenario, "this file holds no scenario", "start with `task: …`")
                .into());
        }
        Ok(Self { source, scenarios })
    }

    pub fn find(&self, word: &str) -> Span {
        let text = &self.source.text;
        let stands_alone = |at: &usize| {
            !text[..*at].ends_with(is_word_part) && !text[at + word.len()..].starts_with(is_word_part)
        };
        let at = text
            .match_indices(&format!("{word}:"))
            .chain(text.match_indices(word))
            .map(|(at, _)| at)
            .find(stands_alone);
        self.source.span(at.map_or(0..0, |at| at..at + word.len()))
    }

    /// A misspelt name would otherwise script nothing, and the scenario could pass for the wrong reason.
    pub fn check(&self, scenario: &Scenario, program: &Program, roster: &Roster) -> Result<(), Problems> {
        let mut problems = Problems::default();
        let mut known = |what: &str, word: &String, names: &[String]| {
            if !names.contains(word) {
                problems.unknown(
                    &self.find(word),
                    Code::Scenario,
                    format!("there is no {what} `{word}`"),
                    word,
                    names,
                );
            }
        };
        let stages = |kind: ActionKind| -> Vec<_> {
            let can_hold = |stage: &&crate::workflow::Stage| {
                [kind, ActionKind::Call].contains(&stage.kind()) || !stage.body().is_empty()
            };
            program.stages().filter(can_hold).map(|stage| stage.name.text.clone()).collect()
        };
        let params: Vec<_> = program.root.param_names().map(str::to_owned).collect();
        scenario.set.keys().for_each(|name| known("param", name, &params));
        let prompts = &scenario.expect.prompts;
        scenario
            .answers
            .keys()
            .chain(prompts.iter().map(|prompt| &prompt.stage))
            .for_each(|stage| known("`ask` stage", stage, &stages(ActionKind::Ask)));
        scenario.verdicts.keys().for_each(|stage| known("`judge` stage", stage, &stages(ActionKind::Judge)));
        scenario.programs.keys().for_each(|stage| known("`exec` stage", stage, &stages(ActionKind::Exec)));
        scenario.decisions.keys().for_each(|stage| known("`human` stage", stage, &stages(ActionKind::Human)));
        let named = scenario
            .answers
            .values()
            .flat_map(IndexMap::keys)
            .chain(prompts.iter().filter_map(|prompt| prompt.agent.as_ref()));
        named.filter(|agent| *agent != "*").for_each(|agent| known("agent", agent, &roster.names()));

        let judges = program
            .stages()
            .filter_map(|stage| if let Action::Judge(judge) = &stage.action { Some(judge) } else { None });
        let questions: Vec<_> =
            judges.flat_map(|judge| &judge.questions).map(|question| question.name.text.clone()).collect();
        for id in
            scenario.verdicts.values().flat_map(|steps| &steps.0).flat_map(|ruling| ruling.answers.keys())
        {
            if !questions.iter().any(|name| name == unnumbered(id)) {
                known("question", id, &questions);
            }
        }
        problems.or(()).map_err(|problems| odd_space(&self.source).map_or(problems, Problems::from))
    }
}

pub fn mistake(source: &Arc<Source>, error: &serde_saphyr::Error, help: &str) -> Problem {
    let at = error
        .location()
        .map_or(source.span(0..0), |at| source.span_at(at.line() as usize, at.column() as usize));
    let (message, rest) = (error.to_string(), &source.text[at.range.start..]);
    let is_quoted = rest
        .strip_prefix(['"', '\''])
        .and_then(|rest| rest.split(['"', '\'']).next())
        .is_some_and(text::is_literal);
    match odd_space(source) {
        Some(problem) => problem,
        None if is_quoted && message.starts_with("invalid") => {
            at.problem(Code::Scenario, "this is quoted, which makes it text", "write it without quotes")
        }
        None => at.problem(Code::Scenario, message.split(" at line ").next().unwrap_or_default(), help),
    }
}

/// The first one that stands where YAML needs a plain space.
fn odd_space(source: &Arc<Source>) -> Option<Problem> {
    let is_structural =
        |at: &usize| source.text[..*at].trim_end_matches(' ').ends_with(['\n', ':', '-', ',', '{', '[']);
    let at = source.text.match_indices(text::is_odd_space).map(|(at, _)| at).find(is_structural)?;
    Some(source.span(at..at + 1).problem(
        Code::Scenario,
        "YAML does not take this for a space",
        text::ODD_SPACE,
    ))
}

fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
