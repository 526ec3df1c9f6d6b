//! Which variant wins, and what is recommended.

use serde_json::{Value, json};

use super::solo;
use crate::support::*;

fn drafting(text: &str) -> Value {
    json!({"run": {"answers": {"draft": {"codex": text}}}})
}

/// `count` scripted cases, on which the judge ties.
fn scripted(count: usize, variants: Value, script: Value) -> Sandbox {
    let s = Sandbox::new();
    let case =
        |n| json!({"name": format!("case {n}"), "task": TASK, "files": ["src/api.py"], "script": script});
    let cases: Vec<_> = (0..count).map(case).collect();
    s.write("evals.yaml", json!({"variants": variants, "cases": cases}).to_string());
    s
}

#[test]
fn wins_in_a_score_count_though_the_judge_ties() {
    let script = json!({"a": drafting("Edit `README.md`."), "b": drafting("Edit `src/api.py`.")});
    let s = scripted(10, json!({"a": solo(), "b": solo()}), script);
    let result = s.ok("eval evals.yaml --json").json();
    let b = &result["variants"]["b"];
    assert_eq!(b["againstBaseline"]["ties"], 10);
    assert_eq!([&b["comparisons"]["fileRecall"]["verdict"], &b["overall"]["verdict"]], ["better"; 2]);
    assert_eq!(result["recommendation"]["variant"], "b");
    has(s.ok("eval evals.yaml").stdout.lines().last().unwrap(), "Use b, at 1 agent call");
}

#[test]
fn a_lead_that_is_not_yet_sure_is_named() {
    let script = json!({"a": drafting("Edit `README.md`."), "b": drafting("Edit `src/api.py`.")});
    let said = scripted(3, json!({"a": solo(), "b": solo()}), script).ok("eval evals.yaml").stdout;
    has(&said, "Keep a, at");
    has(&said, "b leads 3 to 0, but it takes more than 3 cases to be sure.");
}

#[test]
fn the_cheaper_variant_is_recommended_only_once_it_is_shown_to_be_level() {
    for (count, verdict, advice) in [(8, "undecided", "balanced"), (38, "level", "solo")] {
        let s = scripted(count, json!({"balanced": {}, "solo": solo()}), json!({"solo": {}}));
        let result = s.ok("eval evals.yaml --json --max-calls 200").json();
        assert_eq!(result["variants"]["solo"]["overall"]["verdict"], verdict);
        assert_eq!(result["recommendation"]["variant"], advice);
    }
}

#[test]
fn the_examples_show_the_scores_of_tests_and_of_reviews() {
    let mut s = Sandbox::new();
    s.env.retain(|name, _| !name.ends_with("_KEY"));
    let of = |name: &str| {
        s.ok(&format!("eval {PROJECT}/examples/evaluation/{name}.yaml --json")).says("scripted").json()
    };

    let tests = of("tests");
    let means = |name: &str| {
        ["resolved", "testsFixed", "testsBroken"].map(|score| tests["variants"][name][score]["mean"].clone())
    };
    assert_eq!([means("no-plan"), means("solo")], [[0.5, 0.75, 0.5], [1.0, 1.0, 0.0]]);
    assert_eq!(tests["leftOut"][0]["name"], "tests-that-prove-nothing");

    let reviews = of("reviews");
    let means = |name: &str| {
        ["findingRecall", "findingPrecision", "comments"]
            .map(|score| reviews["variants"][name][score]["mean"].clone())
    };
    assert_eq!([means("review"), means("shorter")], [[1.0, 0.6667, 3.0], [0.5, 1.0, 1.0]]);
    assert_eq!(s.spent(), (0, 0));
}
