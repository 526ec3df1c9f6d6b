//! All the rehearsals of one `check`, and the edges that none of them took.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use indexmap::IndexMap;

use super::other_settings;
use super::rehearse::{Given, Rehearsed};
use super::test::untaken_edges;
use crate::diagnostic::Problems;
use crate::runtime::rehearsal::EdgeId;
use crate::settings::Workspace;
use crate::template::FaultKind;
use crate::workflow::{Program, Roster, Workflow, builtin};

const MOST_EDGES_LISTED: usize = 10;
const MOST_OTHER_SETTINGS: usize = 24;

pub struct Rehearsals<'a> {
    workspace: &'a Workspace,
    agents: Agents,
    sample_task: Option<&'a str>,
    reached: HashSet<EdgeId>,
    /// The workflows with no finding, each with whether it could be rehearsed.
    clean: Vec<(Arc<Program>, bool)>,
    /// The files that another calls.
    called: HashSet<String>,
}

pub enum Agents {
    Given(Roster),
    /// A run may have others.
    Usual(Roster),
}

impl<'a> Rehearsals<'a> {
    pub fn new(workspace: &'a Workspace, agents: Agents, sample_task: Option<&'a str>) -> Self {
        Self {
            workspace,
            agents,
            sample_task,
            reached: HashSet::new(),
            clean: Vec::new(),
            called: HashSet::new(),
        }
    }

    /// `named` are the agents that the workflow mentions.
    pub fn rehearse(
        &mut self,
        program: &Arc<Program>,
        settings: IndexMap<String, String>,
        named: &[String],
    ) -> Problems {
        let files = program.workflows.iter().map(|workflow| workflow.file());
        self.called.extend(files.filter(|file| *file != program.root.file()).map(str::to_owned));
        let usual = Given { program, settings, task: None };
        let first = self.rehearse_once(&usual, named);
        let mut was_rehearsed = first.is_some();
        let mut problems = first.map(Rehearsed::problems).unwrap_or_default();
        if let Some(task) = self.sample_task.filter(|_| problems.is_empty()) {
            let sampled = self.rehearse_once(&Given { task: Some(task), ..usual.clone() }, named);
            was_rehearsed |= sampled.is_some();
            problems = sampled.map(Rehearsed::problems).unwrap_or_default();
        }
        if problems.is_empty() {
            problems = self.rehearse_other_settings(&usual, named);
        }
        // Beside a fault or an unreachable stage, what was not rehearsed is no news.
        if problems.is_empty() && program.warnings.is_empty() {
            self.clean.push((program.clone(), was_rehearsed));
        }
        problems
    }

    fn rehearse_once(&mut self, given: &Given, named: &[String]) -> Option<Rehearsed> {
        let rehearsed = match &self.agents {
            Agents::Given(roster) => Rehearsed::new(given, roster.clone(), &[]),
            Agents::Usual(roster) => Rehearsed::with_any_agents(given, (roster, named), self.workspace),
        }?;
        self.reached.extend(rehearsed.rehearsal.reached.iter().cloned());
        Some(rehearsed)
    }

    /// Changes one param at a time, and then one more wherever that opened an edge. It ends at the first fault.
    fn rehearse_other_settings(&mut self, usual: &Given, named: &[String]) -> Problems {
        let others = other_settings::of(usual.program);
        let one_more = |given: &Given| {
            let unset = others.iter().filter(|(name, _)| !given.settings.contains_key(name));
            unset
                .map(|other| given.settings.clone().into_iter().chain([other.clone()]).collect())
                .collect::<Vec<_>>()
        };
        let mut waiting = VecDeque::from(one_more(usual));
        for _ in 0..MOST_OTHER_SETTINGS {
            let Some(settings) = waiting.pop_front().filter(|_| self.has_unreached_edges(usual.program))
            else {
                break;
            };
            let given = Given { settings, ..usual.clone() };
            let reached_before = self.reached.len();
            let Some(mut rehearsed) = self.rehearse_once(&given, named) else { continue };
            let changed = given.settings.iter().skip(usual.settings.len());
            let story: Vec<_> = changed.map(|(name, value)| format!("`{name}` is `{value}`")).collect();
            // A real text may have a form that the made-up one lacks, so only what the answers cause counts.
            if given.settings.values().any(|value| value == other_settings::MADE_UP) {
                let findings = &mut rehearsed.rehearsal.findings;
                findings.retain(|finding| {
                    finding.fault.kind == FaultKind::EmptyList && !finding.story.is_empty()
                });
            }
            for finding in &mut rehearsed.rehearsal.findings {
                // Nobody may ever set it so.
                finding.is_certain = false;
                finding.story.splice(..0, story.clone());
            }
            if !rehearsed.rehearsal.findings.is_empty() {
                return rehearsed.problems();
            }
            if self.reached.len() > reached_before {
                waiting.extend(one_more(&given));
            }
        }
        Problems::default()
    }

    fn has_unreached_edges(&self, program: &Program) -> bool {
        let has_one = |workflow: &Workflow| {
            (0..workflow.graph.edge_count()).any(|index| !self.is_reached(workflow, index))
        };
        program.workflows.iter().any(|workflow| has_one(workflow))
    }

    /// The project's tests reach those of the built-in workflows.
    fn is_reached(&self, workflow: &Workflow, edge: usize) -> bool {
        let file = workflow.file();
        file.starts_with(builtin::PREFIX) || self.reached.contains(&(file.into(), edge))
    }

    /// A part that several workflows share may have edges for each, so only their own files count.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        for (program, was_rehearsed) in &self.clean {
            let file = program.root.file();
            if self.called.contains(file) {
                continue;
            }
            if *was_rehearsed {
                let unreached = untaken_edges(&program.root, &|edge| self.is_reached(&program.root, edge));
                let unreached = unreached.into_iter().take(MOST_EDGES_LISTED);
                gaps.extend(unreached.map(|edge| format!("rehearsal never took {edge}")));
            } else {
                gaps.push(format!("{file} is rehearsed only through its callers, or with the --set and --agents that it needs"));
            }
        }
        gaps
    }
}
