//! What a run costs, and the limit on it.

use serde_json::{Value, json};

use crate::support::*;

const CHAIN: &str =
    "ask a text=One into=x\nask b text=Two into=y\nask c text=Three into=z\nfinish f output=done";

/// Each of its requests costs $0.50.
fn with_a_dear_provider() -> Sandbox {
    let s = Sandbox::new();
    s.providers(
        r#"chat dear url="URL/dear" model=m detect-truncation=#false { price input=0 output=100000; }"#,
    );
    s
}

fn answering(delta: Value, finish: &str, usage: Value) -> Response {
    events(&[json!({"choices": [{"delta": delta, "finish_reason": finish}], "usage": usage})])
}

#[test]
fn the_limit_counts_across_resumes_and_the_way_on_raises_it() {
    let s = with_a_dear_provider();
    let stopped = s.flow(CHAIN, "-a dear --max-usd 0.9").exits(1).says("calls under way can exceed that");
    stopped.says("so far it has cost about $1.00").says("the budget of $0.90 is used up").says("--max-usd 2");
    s.run("resume").exits(1);
    assert_eq!(s.spent().0, 2);
    let ran = s.ok("resume --max-usd 2 --json").says("cost: about $1.50");
    assert_eq!(ran.json()["cost"]["usage"]["usd"], 1.5);
    has(&s.read(s.runs()[0].join("report.html")), "about $1.50");
}

#[test]
fn the_limit_stops_a_call_between_its_rounds_of_tools() {
    let s = with_a_dear_provider();
    let usage = || json!({"prompt_tokens": 9, "completion_tokens": 5});
    let call = json!({"tool_calls": [{"id": "c", "function": {"name": "list_files", "arguments": "{}"}}]});
    s.server.on("/dear", move |_| answering(call.clone(), "tool_calls", usage()));
    s.flow("ask a text=One into=x\nfinish f", "-a dear --max-usd 1").exits(1).says("is used up");
    assert_eq!(s.spent().0, 2);
    s.server.forget("/dear");
    assert_eq!(s.ok("resume --max-usd 2 --json").json()["cost"]["usage"]["usd"], 1.5);
    assert_eq!(s.server.requests("/dear")[2].body["messages"].as_array().unwrap().len(), 6);
}

#[test]
fn any_config_can_lower_the_limit_and_only_a_flag_can_raise_it() {
    for (own, discovered) in [(0.4, 9.0), (9.0, 0.4)] {
        let s = with_a_dear_provider();
        s.write("../home/.config/jev-planner/config.json", json!({"maxUsd": own}).to_string());
        s.write("jev-planner.json", json!({"maxUsd": discovered}).to_string());
        s.flow(CHAIN, "-a dear").exits(1).says("$0.40");
        s.flow(CHAIN, "-a dear --max-usd 2").exits(0);
    }
    for amount in ["0", "-1", "nan"] {
        with_a_dear_provider().refused(&format!("--max-usd {amount} TASK"), "above 0");
    }
}

#[test]
fn an_unknown_price_or_usage_is_never_taken_for_nothing() {
    let s = with_a_dear_provider();
    s.refused("--mode solo -a kimi -m kimi=made-up --max-usd 1 TASK", "lacks `made-up`");
    s.refused("--mode solo -a codex --max-usd 1 TASK", "--model");
    s.server.on("/dear", |_| answering(json!({"content": "Fine"}), "stop", Value::Null));
    s.flow(CHAIN, "-a dear --max-usd 9").exits(1).says("cannot be kept").says("--max-usd none");
    s.run("resume").exits(1);
    assert_eq!(s.spent().0, 1);
    s.ok("resume --max-usd none");
    has(&s.ok("runs").stdout, "unknown");

    s.providers("chat bare url=URL model=m\njudge ours url=URL model=m".replace("URL", "\"URL\"").as_str());
    s.refused("--mode solo -a bare --max-usd 1 TASK", "price of bare");
    s.refused("-a kimi,glm --judge ours --max-usd 1 TASK", "price of ours");
    for price in ["input=1", "input=-1 output=1", "list=openai input=1 output=1", "list=acme", ""] {
        s.providers(&format!("chat bare url=\"URL\" {{ price {price}; }}"));
        s.refused("TASK", "providers.kdl");
    }
}

#[test]
fn codex_is_priced_by_the_model_in_its_settings_and_jev_by_its_list() {
    let s = Sandbox::new();
    s.write("../home/.codex/config.toml", "model = 'gpt-6.1-sol'");
    let stages = "ask a text=One into=x\nask b text=Two into=y\njudge j into=v { state task; noul q \"Is it?\"; }\nfinish f";
    let cost = &s.flow(stages, "-a codex --max-usd 1 --json").exits(0).json()["cost"];
    assert_eq!((&cost["usage"]["usd"], &cost["usdEstimated"]), (&json!(0.0006021), &json!(true)));
}

#[test]
fn a_long_prompt_has_its_own_rate_and_a_reported_cost_is_no_estimate() {
    let s = Sandbox::new();
    s.providers(
        r#"chat tiered url="URL/tiered" model=gpt-6.1-sol detect-truncation=#false { price list=openai; }"#,
    );
    let cost_of = |provider: &str, usage: Value| {
        s.server.forget(&format!("/{provider}")).on(&format!("/{provider}"), move |_| {
            answering(json!({"content": "Fine"}), "stop", usage.clone())
        });
        let result =
            s.flow("ask a text=One into=x\nfinish f", &format!("-a {provider} --json")).exits(0).json();
        (result["cost"]["usage"]["usd"].as_f64().unwrap(), result["cost"]["usdEstimated"] == true)
    };
    assert_eq!(
        cost_of("tiered", json!({"prompt_tokens": 272_000, "completion_tokens": 1000})),
        (0.554, true)
    );
    assert_eq!(
        cost_of("tiered", json!({"prompt_tokens": 300_000, "completion_tokens": 1000})),
        (1.215, true)
    );
    let routed = |is_byok: bool| json!({"cost": 0.25, "is_byok": is_byok, "cost_details": {"upstream_inference_cost": 2}});
    assert_eq!(cost_of("openrouter", routed(false)), (0.25, false));
    assert_eq!(cost_of("openrouter", routed(true)), (2.25, false));
}

#[test]
fn a_call_that_timed_out_makes_the_total_a_lower_bound() {
    let s = with_a_dear_provider();
    s.server.on("/dear", |request| completion(request, "Fine", "stop")).on("/dear", |request| {
        std::thread::sleep(std::time::Duration::from_secs(3));
        completion(request, "Late", "stop")
    });
    s.flow(CHAIN, "-a dear --timeout 1.5").exits(1).says("at least $0.50 (estimated)");
}

#[test]
fn runs_are_totalled_with_evaluations_and_explain_estimates_from_them() {
    let s = with_a_dear_provider();
    has(&s.ok("explain --mode solo -a dear").stdout, "not estimated");
    s.ok("--mode solo -a dear TASK");
    has(&s.ok("explain --mode solo -a dear").stdout, "about $0.50, going by 1 earlier run");
    assert_eq!(s.ok("explain --mode solo -a kimi --json").json()["usd"], Value::Null);

    let cases: Vec<_> =
        (1..=3).map(|n| json!({"name": format!("c{n}"), "task": format!("{TASK} {n}")})).collect();
    let variants = json!({"solo": {"workflow": "solo", "agents": {"dear": {}}}});
    s.write("evals.yaml", json!({"variants": variants, "cases": cases}).to_string());
    s.run("eval evals.yaml --jobs 1 --max-usd 0.9")
        .exits(1)
        .says("about $1.00")
        .says("--max-usd")
        .says("1 case left");
    s.ok("eval evals.yaml --max-usd 0.9").says("paid for 1 agent call, about $0.50");

    has(&s.ok("runs --since 7d").stdout, "(about $1.50): about $2.00");
    assert_eq!(
        s.ok("runs --since 2020-01-01 --json").json()["usd"],
        json!({"known": 2.0, "atLeast": false, "estimated": true})
    );
    assert_eq!(s.ok("runs --since 2999-01-01").stdout, "Total of 0 runs: $0.00\n");
    s.refused("runs --since yesterday", "a number of days");
}

#[test]
fn the_limit_stops_retries_too() {
    let s = with_a_dear_provider();
    s.server.on("/dear", |_| answering(json!({"content": "Half"}), "error", json!({"completion_tokens": 5})));
    s.flow(CHAIN, "-a dear --max-usd 0.1").exits(1).says("so far it has cost about $0.50");
    assert_eq!(s.spent().0, 1);
}

#[test]
fn a_count_that_is_left_out_is_not_zero() {
    let mut s = Sandbox::new();
    s.env.extend(
        ["ANTHROPIC_API_KEY", "GEMINI_API_KEY"].map(|name| (name.into(), format!("{name}-0123456789"))),
    );
    for (vendor, count) in [
        ("anthropic", "\"output_tokens\":90"),
        ("gemini", "\"candidatesTokenCount\":50,\"thoughtsTokenCount\":40"),
    ] {
        s.server.on(&format!("/{vendor}"), move |_| {
            let whole = wires::saying(vendor, "Fine");
            Response { body: whole.body.replace(count, "\"other\":1"), ..whole }
        });
    }
    s.server.on("/openai", |_| status(504, "")).on("/openai", |_| wires::saying("openai", "Fine"));
    for vendor in wires::VENDORS {
        let result =
            s.flow("ask a text=One into=x\nfinish f", &format!("-a {vendor} --json")).exits(0).json();
        assert_eq!(result["cost"]["usage"]["usd"], Value::Null, "{vendor}");
    }
}
