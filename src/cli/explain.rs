//! `explain`

use serde_json::{Value as Json, json};

use super::run::RunFlags;
use super::{Exit, console};
use crate::display::graph;
use crate::template::value;
use crate::text::plural;
use crate::workflow::forecast::Forecast;
use crate::workflow::params::Values;
use crate::workflow::{Param, Roster, StageId, Workflow};

#[derive(clap::Args)]
pub struct Args {
    /// A run's task, which changes nothing here
    #[arg(hide = true)]
    task: Vec<String>,
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(mut args: Args) -> Exit {
    // `explain ultra` is a natural thing to type.
    if let ([word], false) = (&args.task[..], args.flags.workflow.names_a_workflow()) {
        args.flags.workflow.workflow = Some(word.clone()).filter(|word| !word.contains(' '));
    }
    let selection = args.flags.workflow.select(&args.flags.place.open()?)?;
    let (program, roster) = (&selection.program, &selection.roster);
    let built_in = |name: &str| roster.value_of(name);
    let given = program.root.given(&selection.settings, &built_in)?;
    program.check_with(&given, &|name| roster.find(name).err()).or(())?;
    let mut forecast = program.forecast(roster, &given, None);
    std::mem::take(&mut forecast.refusals).or(())?;
    let params = program.root.bind(&given, &built_in).unwrap_or(given);
    match args.flags.attempt.json() {
        Some(true) => console::print(&format!("{:#}\n", as_json(&program.root, roster, &params, &forecast))),
        _ => console::print(&as_text(&program.root, roster, &params, &forecast)),
    }
}

/// The param's value, or its default as written.
fn value_of(param: &Param, params: &Values) -> Json {
    let default = || {
        param.default.as_ref().map(|default| default.constant().map_or(default.written().into(), value::json))
    };
    params.get(&param.name.text).map(value::json).or_else(default).unwrap_or_default()
}

fn edges(workflow: &Workflow, stage: StageId) -> Vec<(String, &str)> {
    let routes = workflow.routes(stage);
    routes
        .iter()
        .map(|route| (graph::gate(workflow, &routes, route), workflow.graph[route.to].name.text.as_str()))
        .collect()
}

fn as_json(workflow: &Workflow, roster: &Roster, params: &Values, forecast: &Forecast) -> Json {
    let stage = |id: StageId| {
        let edges = edges(workflow, id).into_iter().map(|(gate, to)| json!({"to": to, "gate": gate}));
        let stage = &workflow.graph[id];
        json!({
            "name": stage.name.text,
            "kind": stage.kind(),
            "maxVisits": stage.max_visits.as_ref().map(|cap| cap.written()),
            "edges": edges.collect::<Json>(),
        })
    };
    let param = |param: &Param| json!({"name": param.name.text, "value": value_of(param, params), "help": param.help});
    json!({
        "workflow": workflow.name.text,
        "description": workflow.description,
        "agents": roster.names(),
        "params": workflow.params.iter().map(param).collect::<Json>(),
        "stages": workflow.graph.node_indices().map(stage).collect::<Json>(),
        "agentCalls": forecast.cost.agent_calls,
        "judgeCalls": forecast.cost.judge_calls,
        "rounds": forecast.cost.rounds,
        "repairs": forecast.cost.repairs,
        "widened": forecast.widened,
    })
}

fn as_text(workflow: &Workflow, roster: &Roster, params: &Values, forecast: &Forecast) -> String {
    let mut stages = Vec::new();
    for id in workflow.graph.node_indices() {
        let stage = &workflow.graph[id];
        stages.push(vec![stage.name.text.clone(), graph::summary(stage)]);
        let falls_through = |(gate, to): &(String, &str)| {
            gate.is_empty() && workflow.stages().nth(id.index() + 1).is_some_and(|next| next.name.text == *to)
        };
        let edges = edges(workflow, id)
            .into_iter()
            .filter(|edge| !falls_through(edge))
            .map(|(gate, to)| format!("→ {to} {gate}"));
        stages.extend(
            graph::cap(stage).into_iter().chain(edges).map(|line| vec![String::new(), format!("  {line}")]),
        );
    }
    let params = workflow.params.iter().filter(|param| !param.ignored).map(|param| {
        let value = match value_of(param, params) {
            Json::Null if param.default.is_none() => "(required)".into(),
            value => crate::text::one_line(&crate::app::settings::typed(&value), 40),
        };
        vec![param.name.text.clone(), value, param.help.clone()]
    });
    let cost = forecast.cost;
    let costs = [
        (
            "agent calls",
            cost.agent_calls,
            if roster.judge.is_some() { "the verdicts among them" } else { "" },
        ),
        ("judge calls", cost.judge_calls, ""),
        ("rounds", cost.rounds, "agent calls that wait for one another"),
        (
            "repairs",
            cost.repairs,
            "further agent calls, one for each structured answer that comes back malformed",
        ),
    ];
    let title = [&*workflow.name.text, &workflow.description].join(": ");
    let mut text = format!("{}\n\nStages\n{}\n", title.trim_end_matches(": "), console::table(stages, "  "));
    if workflow.params.iter().any(|param| !param.ignored) {
        text += &format!("Params\n{}\n", console::table(params, "  "));
    }
    let agents = plural(roster.agents.len(), "agent");
    text += &format!("A finished run with {agents} ({})\n", roster.names().join(", "));
    text += &console::table(
        costs.map(|(what, bounds, remark)| vec![what.into(), bounds.to_string(), remark.into()]),
        "  ",
    );
    text += "  Retries are not counted: an HTTP call that fails for a passing reason is sent again.\n";
    if forecast.widened {
        text += "  There are too many paths to follow each, so the bounds are safe but may be loose.\n";
    }
    text
}
