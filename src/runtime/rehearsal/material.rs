//! What a program gives away about the answers that would take it down each path.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::examples;
use super::invent::KNOWN_FILE;
use crate::engine::Setup;
use crate::template::ast::{Expr, Kind, Op};
use crate::template::{LONGEST_PATTERN, Value, value};
use crate::workflow::{Action, Assertion, EdgeKind, Stage};

/// More would only thin out the tries.
const MOST_LITERALS: usize = 200;
const MOST_EXAMPLES: usize = 40;

pub struct Material {
    /// The texts and numbers in its sources and params.
    literals: Vec<Value>,
    /// By field or question, those that it is compared with.
    compared: HashMap<String, Vec<Value>>,
    /// Of paths and lines that match its patterns. Empty if it has none.
    pub matching_diff: String,
    pub agents: Vec<String>,
    /// By name, the stages that go on after a failure, and those that do not wait for every agent.
    pub forgiving: HashSet<String>,
    pub impatient: HashSet<String>,
    /// By name, the stages whose `check` asks for a plan.
    pub wanting_plans: HashSet<String>,
}

impl Material {
    pub fn of(setup: &Setup) -> Self {
        let workflows = || setup.program.workflows.iter();
        let params = workflows().flat_map(|workflow| &workflow.params);
        let defaults = params.filter_map(|param| param.default.as_ref()?.constant());
        let mut literals: IndexSet<_> = setup.params.values().chain(defaults).cloned().collect();
        let mut compared = HashMap::<_, Vec<_>>::new();
        let mut forgiving = HashSet::new();
        let mut impatient = HashSet::new();
        for workflow in workflows() {
            for literal in &workflow.literals {
                literals.insert(literal.value.clone());
                if let Some(field) = &literal.against {
                    compared.entry(field.clone()).or_default().push(literal.value.clone());
                }
            }
            let catches =
                |id: &_| workflow.graph.edges(*id).any(|edge| edge.weight().kind == EdgeKind::Catch);
            forgiving.extend(
                workflow.graph.node_indices().filter(catches).map(|id| workflow.graph[id].name.text.clone()),
            );
        }
        for (stage, panel) in
            setup.program.stages().filter_map(|stage| Some((&stage.name.text, stage.panel()?)))
        {
            forgiving
                .extend(panel.quorum.iter().filter(|quorum| quorum.drop_failures).map(|_| stage.clone()));
            if panel.quorum.is_some() || panel.accept.is_some() {
                impatient.insert(stage.clone());
            }
        }
        let is_telling = |literal: &Value| {
            literal.is_number() || literal.as_str().is_some_and(|text| text.contains(char::is_alphanumeric))
        };
        let made = |example: fn(&str) -> Option<String>| -> Vec<_> {
            let texts =
                literals.iter().flat_map(value::arguments).filter(|text| text.len() <= LONGEST_PATTERN);
            texts.filter_map(|text| example(&text)).take(MOST_EXAMPLES).collect()
        };
        let (mut paths, lines) = (made(examples::path_for), made(examples::text_for));
        let matching: Vec<_> = paths.iter().chain(&lines).map(|text| Value::from(text.as_str())).collect();
        // A regular expression may be meant for a path, too.
        paths.extend(lines.iter().filter(|line| !line.contains(char::is_whitespace)).cloned());
        paths.extend((!lines.is_empty()).then(|| KNOWN_FILE.into()));
        let matching_diff = examples::diff(&paths, &lines);
        let literals = literals.into_iter().filter(is_telling).take(MOST_LITERALS).chain(matching).collect();
        let wanting_plans =
            setup.program.stages().filter(wants_a_plan).map(|stage| stage.name.text.clone()).collect();
        Self {
            literals,
            compared,
            matching_diff,
            agents: setup.roster.names(),
            forgiving,
            impatient,
            wanting_plans,
        }
    }

    /// For a part such as `findings[0].title`: what it is compared with if that shows, or else anything.
    pub fn literals_for(&self, part: &str, is_aimed: bool) -> &[Value] {
        let field = part.rsplit('.').next().and_then(|field| field.split('[').next()).unwrap_or(part);
        self.compared.get(field).filter(|_| is_aimed).unwrap_or(&self.literals)
    }
}

fn wants_a_plan(stage: &&Stage) -> bool {
    let asks_for_one = |check: &Assertion| check.condition.expr().is_some_and(demands_a_plan);
    matches!(&stage.action, Action::Ask(ask) if ask.checks.iter().any(asks_for_one))
}

fn demands_a_plan(condition: &Expr) -> bool {
    match &condition.kind {
        Kind::Test(subject, test) => {
            test.name.text == "plan_shaped" && subject.path() == Some(vec!["answer"])
        }
        Kind::Binary(Op::And, left, right) => demands_a_plan(left) || demands_a_plan(right),
        _ => false,
    }
}

/// The numbers on a scale from 0 to `top`, with one on each side of them.
pub fn beside(literals: &[Value], top: f64, step: f64) -> Vec<f64> {
    let beside = literals.iter().filter_map(value::number).flat_map(|bar| [bar, bar - step, bar + step]);
    beside.map(|number| (number * 1e4).round() / 1e4).filter(|number| (0.0..=top).contains(number)).collect()
}
