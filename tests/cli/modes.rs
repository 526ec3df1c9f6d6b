//! The modes from end to end. Their gates are covered by the scenarios in `workflows/`.

use serde_json::json;

use crate::support::*;

#[test]
fn every_shipped_scenario_passes_and_every_edge_is_taken() {
    let s = Sandbox::new();
    has(&s.ok(&format!("test {PROJECT}/workflows --min-coverage 100")).stdout, "(100%)");
    s.ok(&format!("check --deny-warnings {PROJECT}/workflows {PROJECT}/providers.kdl"));
    assert_eq!(s.spent(), (0, 0));
}

#[test]
fn each_mode_runs_by_file_name_from_any_folder() {
    for (name, calls, line) in [
        ("fast.kdl", (3, 3), "fast mode, 3 agent calls, 3 Jev calls, 0 cross-review rounds, merged"),
        ("balanced", (3, 1), "balanced mode, 3 agent calls, 1 Jev call, 0 cross-review rounds, merged"),
        ("ultra.kdl", (5, 1), "ultra mode, 5 agent calls, 1 Jev call, 1 cross-review round, merged"),
        (
            "debate.kdl",
            (7, 1),
            "ultra mode, debate review, 7 agent calls, 1 Jev call, 1 cross-review round, merged",
        ),
        (
            "claim-checks.kdl",
            (9, 1),
            "ultra mode, debate review, 9 agent calls, 1 Jev call, 1 cross-review round, merged",
        ),
    ] {
        let s = Sandbox::new();
        let ran = s.ok(&format!("run --workflow {name} TASK"));
        assert_eq!(ran.stdout, "# Merged by codex\n");
        assert!(ran.stderr.ends_with(&format!("[jev-planner] {line}\n")), "{}", ran.stderr);
        assert_eq!(s.spent(), calls, "{name}");
    }
}

#[test]
fn the_run_folder_and_the_json_keep_the_originals_form() {
    let s = Sandbox::new();
    s.server
        .rules(json!({"needs_another_pass": 0.9}))
        .rules(json!({"finalizer": "claude", "stronger_plan": "tie"}));
    let result = s.ok("--json TASK").json();
    let run = &s.runs()[0];
    let files: Vec<_> =
        tree(run).into_keys().map(|path| path.strip_prefix(run).unwrap().display().to_string()).collect();
    let rounds = ["round1", "round2"]
        .map(|round| format!("{round}/claude.md {round}/codex.md {round}/timings.json {round}/verdict.json"));
    assert_eq!(
        files.join(" "),
        format!(
            "final/plan.md final/timings.json final/verdict.json journal.jsonl report.html {}",
            rounds.join(" ")
        )
    );
    assert_eq!(s.read(run.join("final/plan.md")), "<!-- merged by claude -->\n# Merged by claude\n");
    lacks(&s.git(&["status", "--porcelain"]), ".jev-planner");

    assert_eq!(result["plan"], json!("# Merged by claude"));
    assert_eq!(result["finalizer"], json!("claude"));
    assert_eq!(result["verdict"]["strongerPlan"], json!("tie"));
    assert!(result.get("selected").is_none());
    assert!(result.get("debate").is_none());
    let stages: Vec<_> = result["timings"]["rounds"]
        .as_array()
        .unwrap()
        .iter()
        .map(|round| round["stage"].as_str().unwrap())
        .collect();
    assert_eq!(stages, ["draft", "review", "final"]);
    let cost = json!({
        "mode": "balanced", "reviewMode": "standard", "reviewRounds": 1, "synthesized": true, "agentCalls": 5, "judgeCalls": 2,
        "dropped": [], "paidAgentCalls": 5, "reusedCalls": 0, "usage": {"inputTokens": 600, "outputTokens": 60, "usd": null},
        "usdAtLeast": 3.0000042, "usdEstimated": true,
    });
    assert_eq!(result["cost"], cost);
}

#[test]
fn drafts_run_at_the_same_time() {
    let s = Sandbox::new();
    s.step("codex.1", "until [ -e $HOME/calls/claude.1/pid ]; do sleep 0.01; done");
    s.step("claude.1", "until [ -e $HOME/calls/codex.1/pid ]; do sleep 0.01; done");
    s.ok("--timeout 20 TASK");
}

#[test]
fn an_accepted_draft_stops_the_other_agent() {
    let s = Sandbox::new();
    s.server.rules(json!({"stands_alone": 0.5}));
    s.step("codex.1", "sleep 600");
    s.step("claude.1", "until [ -s $HOME/calls/codex.1/pid ]; do sleep 0.01; done");
    s.ok("--mode fast TASK")
        .says("stands_alone 0.5 ≥ 0.5 → select")
        .says("selected, not waited for: codex\n");
    assert!(!is_alive(&s.logged("codex.1", "pid")));
    has(&s.read(s.runs()[0].join("final/plan.md")), "<!-- selected from claude -->");
}

#[test]
fn the_same_claim_is_one_dispute_and_only_eight_are_ruled_on() {
    let s = Sandbox::new();
    let objections = |claims: Vec<String>| json!({"json": {"objections": claims.iter().map(|claim| json!({"target": "glm", "claim": claim, "why": "w", "repo": claim == "b2"})).collect::<Vec<_>>()}});
    let first = objections(["a0", "a1", "a2", "a3", "The cache is shared."].map(String::from).into());
    let second = objections(
        ["the cache  is SHARED".into()].into_iter().chain((0..6).map(|n| format!("b{n}"))).collect(),
    );
    let ids = ["codex", "claude"].iter().flat_map(|critic| {
        (1..=5).map(move |n| json!({"id": format!("{critic}:glm:C{n}"), "decision": "reject", "reason": "r"}))
    });
    let answers = json!({
        "critique": {"codex": first, "claude": second, "glm": objections(vec![])},
        "reply": {"glm": {"json": {"replies": ids.collect::<Vec<_>>()}}},
    });
    s.write(
        "s.yaml",
        json!({"workflow": "debate", "agents": ["codex", "claude", "glm"], "answers": answers}).to_string(),
    );
    let debate = &s.ok("--json --scenario s.yaml TASK").json()["debate"];
    assert_eq!(
        ["objections", "disputes", "overflow"].map(|key| debate[key].as_array().unwrap().len()),
        [10, 8, 1]
    );
    assert_eq!(debate["disputes"][0]["critics"], json!(["codex", "claude"]));
    assert_eq!([&debate["disputes"][1]["claim"], &debate["disputes"][2]["claim"]], ["b2", "a0"]);
}

#[test]
fn the_shipped_scenario_needs_no_account_and_says_that_it_is_scripted() {
    let mut s = Sandbox::new();
    s.env.retain(|name, _| !name.ends_with("_API_KEY"));
    s.uninstall("codex");
    s.write("jev-planner.json", r#"{"output": "PLAN.md"}"#);
    let ran = s
        .ok(&format!("run --workflow ultra.kdl --scenario {PROJECT}/examples/rate-limiting.yaml"))
        .says("scripted: ultra mode, 7 agent calls");
    has(&ran.stdout, "# Per-user rate limiting");
    assert!(!s.repo.join("PLAN.md").exists());
    assert_eq!(s.spent(), (0, 0));
    s.refused("rerun", "scripted");
}

#[test]
fn a_round_that_makes_no_call_is_not_announced() {
    let s = Sandbox::new();
    s.server.rules(json!({"stands_alone": 0.9}));
    lacks(&s.ok("--mode fast --verbose TASK").says("Drafts…").stderr, "Final plan");
}
