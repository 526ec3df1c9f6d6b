//! `jev-planner.json`

use serde_json::{Value, json};

use crate::support::*;

fn configured(config: Value) -> Sandbox {
    let s = Sandbox::new();
    s.write("jev-planner.json", format!("{config:#}"));
    s
}

#[test]
fn flags_win_setting_by_setting() {
    let agents =
        json!({"zed": {"provider": "claude", "model": "two"}, "codex": {"model": "one", "effort": "high"}});
    let s = configured(
        json!({"$schema": "x", "agents": agents, "mode": "ultra", "json": true, "runsDir": "runs", "stragglerGrace": 5, "resume": false}),
    );
    let result = s.ok("--model codex=three TASK").json();
    assert_eq!([&result["cost"]["mode"], &result["finalizer"]], ["ultra", "zed"]);
    has(&s.logged("codex.1", "args"), "three\n-c\nmodel_reasoning_effort=\"high\"\n--ephemeral");
    has(&s.logged("claude.1", "args"), "--model\ntwo");
    has(&s.ok("runs").stdout, "ultra");
    assert_eq!(s.ok("--no-json --mode fast --resume --agents codex,glm TASK").stdout, "# Merged by codex\n");
    assert_eq!(s.ok("--no-config --json TASK").json()["cost"]["mode"], "balanced");
}

#[test]
fn it_can_pick_a_workflow_its_params_and_its_prompts() {
    let s = configured(
        json!({"workflow": "flows/f.kdl", "set": {"n": 3}, "prompts": "tuned", "reviewRounds": 1}),
    );
    s.write("flows/f.kdl", "workflow f { param n 1; ask a agent=claude prompt=\"p.md\"; finish done }");
    s.write("flows/p.md", "Plain");
    s.write("tuned/p.md", "Tuned {{ n }}");
    s.ok("TASK");
    assert_eq!(s.logged("claude.1", "prompt"), "Tuned 3");
    s.ok("--mode fast TASK");
}

#[test]
fn mistakes_point_at_the_key_and_secrets_are_never_shown() {
    for (config, naming) in [
        (json!({"mdoe": "ultra"}), "did you mean `mode`"),
        (json!({"json": true, "reviewRounds": "two"}), "jev-planner.json:3:3"),
        (json!({"mode": "ultar"}), "did you mean `ultra`"),
        (json!({"agents": {"codex": {"modle": "x"}}}), "agents.codex.modle"),
        (json!({"set": {"review_baar": 1}}), "did you mean `review_bar`"),
        (json!({"mode": "fast", "workflow": "ultra"}), "together with `mode`"),
        (json!({"cwd": ".."}), "--config"),
        (json!({"mdoe": 1, "apiKey": "hunter2"}), "TYPESAFE_API_KEY"),
        (json!({"agents": {"deepseek": {"token": "hunter2"}}}), "DEEPSEEK_API_KEY"),
        (json!([]), "one JSON object"),
    ] {
        lacks(&configured(config).refused("TASK", naming).stderr, "hunter2");
    }
}

#[test]
fn a_piped_task_is_never_ignored() {
    let s = configured(json!({"task": "From the config"}));
    s.piped("", b"From a pipe").exits(2).says("stdin");
    s.ok("");
    has(&s.logged("codex.1", "prompt"), "From the config");
}

#[test]
fn a_named_config_is_trusted_and_its_paths_are_relative_to_it() {
    let s = Sandbox::new();
    s.write("../home/c.json", json!({"cwd": "../repo", "output": "plan.md", "maxCalls": 500}).to_string());
    finish(s.command("-c c.json TASK").current_dir(&s.home).spawn().unwrap()).exits(0);
    has(&s.read("../home/plan.md"), "Merged");
    has(&s.journal(), "\"max_calls\":500");
}

#[test]
fn a_discovered_config_can_only_lower_the_budget() {
    configured(json!({"maxCalls": 2})).run("TASK").exits(1).says("budget of 2 agent calls");
    let s = configured(json!({"maxCalls": 500}));
    s.ok("TASK").says("stays at 100");
    has(&s.journal(), "\"max_calls\":100");
}

#[test]
fn the_nearest_one_is_found_from_a_subfolder_and_spaces_lose_no_setting() {
    let s = Sandbox::new();
    s.write("../jev-planner.json", "not the repository's");
    s.ok("--cwd src TASK");
    s.write(
        "jev-planner.json",
        r#"{"agents": {" sol": {"provider": " codex ", "model": " big"}, "glm": {}}, "output": "PLAN.md"}"#,
    );
    s.ok("--cwd src TASK");
    has(&s.logged("codex.3", "args"), "-m\nbig\n");
    assert_eq!(s.read("PLAN.md"), "# Merged by codex\n");
    s.write("src/jev-planner.json", "{}");
    assert_eq!(s.ok("--cwd src TASK").stdout, "# Merged by codex\n");
}

#[test]
fn a_scripted_run_heeds_a_configured_budget_that_equals_the_default() {
    let s = Sandbox::new();
    s.write(
        "w.kdl",
        "workflow w { ask a agent=claude text=x max-visits=105 { then a; then done }; finish done }",
    );
    s.write("script.yaml", "workflow: w.kdl\ntask: Add caching");
    s.write("budget.json", r#"{"maxCalls": 100}"#);
    s.run("--scenario script.yaml --no-rounds").exits(0);
    s.run("--scenario script.yaml --no-rounds --config budget.json").exits(1).says("100 agent calls");
}

#[test]
fn a_config_may_have_comments_and_trailing_commas() {
    let s = Sandbox::new();
    s.write(
        "jev-planner.json",
        "{\n  // Günstig\n  \"mode\": \"solo\", /* one */\n  \"task\": \"Add http://a/*b*/, now\",\n}",
    );
    s.ok("run");
    has(&s.logged("codex.1", "prompt"), "Add http://a/*b*/, now");
    s.write("jev-planner.json", "{\n  // Günstig\n  \"mdoe\": \"solo\",\n}");
    s.refused("TASK", "jev-planner.json:3:3");
}
