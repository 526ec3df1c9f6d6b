//! `explain`

use serde_json::{Value as Json, json};

use super::run::RunFlags;
use super::{Exit, console, open};
use crate::authoring::explain::{ExplainedParam, Explanation, explain};
use crate::record::graph::{Graph, GraphEdge, GraphStage};
use crate::record::spending::Dollars;
use crate::text::{as_typed, one_line, plural};
use crate::upkeep::spending::{Estimate, estimate};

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
    let workspace = open(&args.flags.common.workspace)?;
    let explanation = explain(&args.flags.workflow, &args.flags.settings()?, &workspace)?;
    let estimate = estimate(&explanation.graph.name, &explanation.roster, &workspace);
    if args.flags.common.attempt.json() == Some(true) {
        let mut json = as_json(&explanation);
        json["usd"] = json!(estimate);
        return console::print(&format!("{json:#}\n"));
    }
    console::print(&(as_text(&explanation) + &dollars(estimate)))
}

fn dollars(estimate: Option<Estimate>) -> String {
    let Some(Estimate { runs, least, median, most }) = estimate else {
        return "  No earlier run here had this workflow, these models and a known cost, so dollars are not estimated.\n".into();
    };
    let range =
        if least < most { format!(" ({} to {})", Dollars(least), Dollars(most)) } else { String::new() };
    format!(
        "  It may cost about {}, going by {} with these models{range}.\n",
        Dollars(median),
        plural(runs, "earlier run")
    )
}

fn as_json(Explanation { graph, caps, description, params, roster, forecast }: &Explanation) -> Json {
    let edge = |edge: &GraphEdge| json!({"to": graph.stages[edge.to].name, "gate": edge.gate});
    let stage = |(stage, cap): (&GraphStage, _)| {
        let edges: Json = stage.edges.iter().map(edge).collect();
        json!({"name": stage.name, "kind": stage.kind, "maxVisits": cap, "edges": edges})
    };
    let param =
        |param: &ExplainedParam| json!({"name": param.name, "value": param.value, "help": param.help});
    json!({
        "workflow": graph.name,
        "description": description,
        "agents": roster.names(),
        "params": params.iter().map(param).collect::<Json>(),
        "stages": graph.stages.iter().zip(caps).map(stage).collect::<Json>(),
        "agentCalls": forecast.cost.agent_calls,
        "judgeCalls": forecast.cost.judge_calls,
        "rounds": forecast.cost.rounds,
        "repairs": forecast.cost.repairs,
        "widened": forecast.widened,
    })
}

fn stage_rows(graph: &Graph) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for (place, stage) in graph.stages.iter().enumerate() {
        rows.push(vec![stage.name.clone(), stage.summary.clone()]);
        let edges = stage.edges.iter().filter(|edge| !(edge.gate.is_empty() && edge.to == place + 1));
        let edges = edges.map(|edge| format!("→ {} {}", graph.stages[edge.to].name, edge.gate));
        rows.extend(
            stage.cap.clone().into_iter().chain(edges).map(|line| vec![String::new(), format!("  {line}")]),
        );
    }
    rows
}

fn as_text(Explanation { graph, description, params, roster, forecast, .. }: &Explanation) -> String {
    let param = |param: &ExplainedParam| {
        let value = param.value.as_ref().map_or("(required)".into(), |value| one_line(&as_typed(value), 40));
        vec![param.name.clone(), value, param.help.clone()]
    };
    let params: Vec<_> = params.iter().filter(|param| !param.is_ignored).map(param).collect();
    let cost = forecast.cost;
    let costs = [
        (
            "agent calls",
            cost.agent_calls,
            if roster.judges.agents().next().is_some() { "the verdicts among them" } else { "" },
        ),
        ("judge calls", cost.judge_calls, ""),
        ("rounds", cost.rounds, "agent calls that wait for one another"),
        (
            "repairs",
            cost.repairs,
            "further agent calls, one for each structured answer that comes back malformed",
        ),
    ];
    let title = [&*graph.name, description].join(": ");
    let mut text =
        format!("{}\n\nStages\n{}\n", title.trim_end_matches(": "), console::table(stage_rows(graph), "  "));
    if !params.is_empty() {
        text += &format!("Params\n{}\n", console::table(params, "  "));
    }
    let agents = plural(roster.agents.len(), "agent");
    text += &format!("A finished run with {agents} ({})\n", roster.names().join(", "));
    text += &console::table(
        costs.map(|(what, bounds, remark)| vec![what.into(), bounds.to_string(), remark.into()]),
        "  ",
    );
    text += "  Retries are not counted: an HTTP call is sent again after a rate limit or a brief outage.\n";
    if forecast.widened {
        text += "  There are too many paths to follow each, so the bounds are safe but may be loose.\n";
    }
    text
}
