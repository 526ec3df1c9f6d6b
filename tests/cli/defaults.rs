//! The user's own config and workflows.

use serde_json::{Value, json};

use crate::support::*;

const FOLDER: &str = "../home/.config/jev-planner";

fn with_defaults(defaults: Value) -> Sandbox {
    let s = Sandbox::new();
    s.write(&format!("{FOLDER}/config.json"), defaults.to_string());
    s
}

#[test]
fn the_repositorys_config_wins_setting_by_setting() {
    let agents = json!({"claude": {"model": "mine"}, "glm": {}});
    let s =
        with_defaults(json!({"mode": "ultra", "agents": agents, "prompts": "tuned", "set": {"other": 1}}));
    s.write(&format!("{FOLDER}/tuned/draft.md"), "MY PROMPT");
    s.write("jev-planner.json", json!({"workflow": "solo", "agents": {"claude": {}}}).to_string());
    s.ok("TASK");
    assert_eq!(s.spent(), (1, 0));
    assert_eq!(s.logged("claude.1", "prompt").trim(), "MY PROMPT");
    has(&s.logged("claude.1", "args"), "mine");
    s.ok("--no-config TASK").says("balanced mode");
}

#[test]
fn defaults_lend_their_trust_to_no_repository() {
    let s = with_defaults(json!({"maxCalls": 2}));
    s.write("jev-planner.json", r#"{"maxCalls": 50}"#);
    s.run("TASK").exits(1).says("2 agent calls");
    s.write("jev-planner.json", r#"{"prompts": "../home"}"#);
    s.refused("TASK", "outside");
    with_defaults(json!({"output": "PLAN.md"})).refused("TASK", "one repository");
}

#[test]
fn the_users_workflows_are_found_by_name() {
    let s = Sandbox::new();
    s.write(
        &format!("{FOLDER}/workflows/ours.kdl"),
        "workflow ours { ask a agent=codex text=Go; finish f output=OURS }",
    );
    s.write(&format!("{FOLDER}/beside.kdl"), "workflow beside { finish f }");
    s.write("jev-planner.json", r#"{"workflow": "ours"}"#);
    for line in ["-w ours TASK", "TASK", "rerun"] {
        assert_eq!(s.ok(line).stdout, "OURS\n");
    }
    s.write("jev-planner.json", r#"{"workflow": "../beside"}"#);
    s.refused("TASK", "unusable");
}
