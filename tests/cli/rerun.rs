//! Tuning costs only the calls that it changes.

use serde_json::json;

use crate::support::*;

#[test]
fn changing_ultras_merge_prompt_costs_exactly_one_call() {
    let s = Sandbox::new();
    s.server.rules(json!({"needs_another_pass": 0.9}));
    s.ok("--mode ultra -m codex=big -o PLAN.md TASK");
    let original = tree(&s.runs()[0]);
    s.write("private/merge.md", "TUNED {{ resumed }} {{ plans.claude }}");
    lacks(&s.ok("rerun --prompts private").says("reused 8 calls, paid for 1").stderr, "changed");
    assert_eq!(s.spent(), (8, 2));
    assert_eq!(s.logged("codex.5", "prompt").as_str(), "TUNED false # Plan of claude");
    has(&s.logged("codex.5", "args"), "-m\nbig\n-\n");
    assert_eq!(tree(&s.runs()[0]), original);
    s.ok("rerun --prompts private").says("reused 9 calls, paid for 0");
}

#[test]
fn from_repeats_a_stage() {
    let s = Sandbox::new();
    s.ok("TASK");
    s.refused("rerun --from asess", "did you mean `assess`");
    s.ok("rerun --from assess");
    assert_eq!(s.spent(), (3, 2));
    s.ok("rerun -m claude=other").says("reused 3 calls, paid for 1");
}

#[test]
fn offline_shows_what_a_new_threshold_would_do_and_resume_goes_on_from_there() {
    let mut s = Sandbox::new();
    s.server.rules(json!({"needs_another_pass": 0.5})).rules(json!({}));
    s.ok("TASK");
    let keys = s.env.clone();
    s.env.retain(|name, _| !name.ends_with("_API_KEY"));
    s.run("rerun --offline --set review_bar=0.4")
        .exits(1)
        .says("needs_another_pass 0.5 ≥ 0.4 → review")
        .says("offline");
    assert_eq!(s.spent(), (3, 1));
    s.env = keys;
    s.ok("resume");
    // The reviews come out as the drafts did, but their verdict was used up by the drafts.
    assert_eq!(s.spent(), (6, 2));
}

#[test]
fn winners_and_stragglers_stay_the_same_at_no_cost() {
    for (flags, verdict) in [
        ("--mode fast", json!({"stands_alone": 0.9})),
        ("--agents codex,claude,glm --straggler-grace 0.2", json!({})),
    ] {
        let s = Sandbox::new();
        s.server.rules(verdict);
        s.step("codex.1", "sleep 600");
        s.step("claude.1", "until [ -s $HOME/calls/codex.1/pid ]; do sleep 0.01; done");
        let first = s.ok(&format!("--json {flags} TASK")).json();
        let spent = s.spent();
        let again = s.ok("rerun --offline").json();
        assert_eq!(again["plan"], first["plan"]);
        assert_eq!(again["cost"]["dropped"], json!(["codex"]));
        assert_eq!(s.spent(), spent);
    }
}

#[test]
fn a_call_beside_reused_or_replayed_answers_gets_their_time_before_its_grace() {
    let stages = "ask a text=Go into=x { quorum grace=0.3 }\nfinish f output=\"{{ x | list }}\"";
    let both = "[\"codex\",\"claude\"]\n";
    let s = Sandbox::new();
    s.step("codex.1", "fail down");
    s.step("claude.1", "sleep 3");
    for call in &["codex.2", "codex.3"] {
        s.step(call, "sleep 1");
    }
    s.flow(stages, "").exits(1);
    assert_eq!(s.ok("resume").stdout, both);
    assert_eq!(s.ok("rerun -m codex=other").stdout, both);
}

#[test]
fn a_free_experiment_does_not_become_the_run_to_repeat_and_older_answers_stay_in_reach() {
    let s = Sandbox::new();
    s.ok("TASK");
    s.run("rerun --offline --set review_bar=0.05").exits(1);
    s.ok("rerun").says("paid for 0");
    s.write("private/merge.md", "Tuned");
    s.ok("rerun --prompts private").says("paid for 1");
    s.write("other/README.md", "");
    s.ok("rerun --prompts other").says("paid for 0");
}

#[test]
fn creating_a_file_that_the_plans_cite_does_not_buy_them_again() {
    let s = Sandbox::new();
    s.answer("codex.1", "Add `src/limit.py`");
    s.ok("--mode ultra TASK");
    s.write("src/limit.py", "");
    s.ok("rerun").says("were added since the earlier answers were made: src/limit.py").says("paid for 0");
}

#[test]
fn a_named_config_replaces_the_runs_settings_and_a_discovered_one_can_lower_the_budget() {
    let s = Sandbox::new();
    s.ok("TASK");
    s.write("c.json", r#"{"finalizer": "claude", "output": "PLAN.md"}"#);
    s.ok("rerun --config c.json").says("paid for 1");
    assert_eq!(s.read("PLAN.md"), "# Merged by claude\n");
    s.write("jev-planner.json", r#"{"maxCalls": 1}"#);
    s.run("rerun --from draft").exits(1).says("budget of 1");
}
