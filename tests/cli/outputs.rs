//! No write outside a run's folder loses a text, or follows a link out of the repository.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::*;

const SOLO: &str = "--mode solo -a claude";
const PLAN: &str = "# Plan of claude\n";

fn configure(s: &Sandbox, config: serde_json::Value) {
    s.write("jev-planner.json", config.to_string());
}

/// The text at the path that a warning says it was kept at.
fn kept(s: &Sandbox, ran: &Ran) -> String {
    let (_, rest) = ran.stderr.split_once("is kept as ").unwrap_or_else(|| panic!("{}", ran.stderr));
    s.read(rest.lines().next().unwrap())
}

#[test]
fn a_discovered_output_replaces_no_source_and_no_uncommitted_change() {
    let s = Sandbox::new();
    s.write(".github/notes.md", "Hidden");
    s.commit(".");
    s.write("README.md", "MY WORK");
    s.write("new.py", "MY WORK");
    for (output, why) in [
        ("src/api.py", "no document"),
        ("new.py", "no document"),
        ("conftest.py", "no document"),
        (".vscode/tasks.json", "no document"),
        (".github/notes.md", "no run wrote"),
        ("README.md", "not committed"),
    ] {
        configure(&s, json!({"output": output}));
        s.refused(&format!("{SOLO} TASK"), why);
    }
    assert_eq!(s.read("README.md"), "MY WORK");
}

#[test]
fn a_discovered_output_replaces_its_earlier_result_and_keeps_edits_to_it() {
    let s = Sandbox::new();
    configure(&s, json!({"output": "plan.html", "rounds": false}));
    s.ok(&format!("{SOLO} TASK"));
    s.commit(".");
    s.write("plan.html", "MY EDITS");
    let ran = s.ok(&format!("{SOLO} TASK"));
    assert_eq!(s.read("plan.html"), PLAN);
    assert_eq!(kept(&s, &ran), "MY EDITS");
}

#[test]
fn only_text_that_is_nowhere_else_is_kept() {
    let s = Sandbox::new();
    s.write("PLAN.md", "COMMITTED\n");
    s.commit(".");
    s.write("PLAN.md", "COMMITTED\r\n");
    s.answer("claude.1", "# First\n- A step");
    lacks(&s.ok(&format!("{SOLO} -o PLAN.md TASK")).stderr, "is kept");
    lacks(&s.ok(&format!("{SOLO} -o PLAN.md TASK")).stderr, "is kept");

    s.write("PLAN.md", "MY EDITS");
    let ran = s.ok(&format!("{SOLO} -q -o PLAN.md TASK"));
    assert_eq!(kept(&s, &ran), "MY EDITS");
    assert_eq!(s.read(s.runs()[2].join(".replaced/PLAN.md")), "MY EDITS");

    s.write("PLAN.md", "MORE EDITS");
    assert_eq!(kept(&s, &s.ok("resume -o PLAN.md")), "MORE EDITS");
    assert_eq!(s.read(s.runs()[2].join(".replaced/PLAN.md")), "MY EDITS");
}

#[test]
fn edits_made_during_the_run_are_kept_too() {
    let s = Sandbox::new();
    s.step("claude.1", "echo 'MY EDITS' >$HOME/../repo/PLAN.md");
    assert_eq!(kept(&s, &s.ok(&format!("{SOLO} -o PLAN.md TASK"))), "MY EDITS\n");
}

#[test]
fn a_write_that_fails_leaves_the_old_file_whole() {
    let s = Sandbox::new();
    s.write("PLAN.md", "THE OLD PLAN");
    s.write("w.kdl", "workflow w { finish f output=\"{{ 'long ' * 2000 }}\" }");
    let line = "trap '' XFSZ; ulimit -f 4; jev-planner -w w.kdl --no-rounds -o PLAN.md 'A task'";
    let ran = finish(s.shell(line).spawn().unwrap()).exits(1).says("cannot write PLAN.md");
    has(&ran.stdout, "long long");
    assert_eq!(s.read("PLAN.md"), "THE OLD PLAN");
    lacks(&s.git(&["status", "--short"]), ".tmp");
}

#[test]
fn a_replaced_file_keeps_its_mode_and_a_link_to_it_stays_a_link() {
    let s = Sandbox::new();
    let real = s.write("docs/plan.md", "");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    s.link("PLAN.md", "docs/plan.md");
    s.ok(&format!("{SOLO} -o PLAN.md TASK"));
    assert_eq!(s.read("docs/plan.md"), PLAN);
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(s.repo.join("PLAN.md").is_symlink());
}

#[test]
fn a_typed_path_does_not_follow_the_repositorys_link_out() {
    let s = Sandbox::new();
    let profile = s.write("../home/profile", "MINE");
    s.link("PLAN.md", &profile);
    s.link("away", &s.home);
    s.link("hook", ".git/config");
    for flags in ["-o PLAN.md", "-o away/new.md", "-o hook", "--events PLAN.md", "--rounds-dir away/run"] {
        s.refused(&format!("{SOLO} {flags} TASK"), "is a link to");
    }
    assert_eq!(s.read(profile), "MINE");
}

#[test]
fn a_link_that_appears_during_the_run_is_not_followed() {
    let s = Sandbox::new();
    s.write("../home/plans/plan.md", "MINE");
    s.step(
        "claude.1",
        &format!("{} -s $HOME/plans $HOME/../repo/plans", which::which("ln").unwrap().display()),
    );
    let ran = s.run(&format!("{SOLO} -o plans/plan.md TASK")).exits(1).says("a link has appeared");
    assert_eq!(ran.stdout, PLAN);
    assert_eq!(s.read("../home/plans/plan.md"), "MINE");
}

#[test]
fn a_stream_can_be_the_output() {
    let s = Sandbox::new();
    let ran = s.ok(&format!("{SOLO} -o /dev/stdout --events /dev/stderr TASK")).says("\"event\":\"ended\"");
    assert_eq!(ran.stdout, PLAN);
}

#[test]
fn events_keep_the_text_that_they_replace_unless_it_was_events() {
    let s = Sandbox::new();
    s.write("notes.md", "MY NOTES");
    assert_eq!(kept(&s, &s.ok(&format!("{SOLO} --events notes.md TASK"))), "MY NOTES");
    lacks(&s.ok(&format!("{SOLO} --events notes.md TASK")).stderr, "is kept");
    s.write("notes.md", s.read("notes.md") + "MORE NOTES");
    has(&kept(&s, &s.ok(&format!("{SOLO} --events notes.md TASK"))), "MORE NOTES");
}

#[test]
fn a_configs_output_is_for_the_modes_and_for_its_own_workflow() {
    let s = Sandbox::new();
    for name in ["ours", "other"] {
        s.write(&format!("{name}.kdl"), format!("workflow {name} {{ finish f output={name} }}"));
    }
    configure(&s, json!({"output": "PLAN.md"}));
    s.ok("eject solo --to flows");
    s.ok("-w flows/workflows/solo.kdl -a claude TASK").says("wrote PLAN.md");
    assert_eq!(s.ok("-w other.kdl TASK").stdout, "other\n");
    assert_eq!(s.read("PLAN.md"), PLAN);

    configure(&s, json!({"output": "PLAN.md", "workflow": "ours.kdl"}));
    s.ok("TASK").says("wrote PLAN.md");
    s.ok("-w ./ours.kdl TASK").says("wrote PLAN.md");
    assert_eq!(s.ok("-w other.kdl TASK").stdout, "other\n");
    assert_eq!(s.read("PLAN.md"), "ours\n");
}

#[test]
fn a_rounds_file_that_was_edited_is_kept_when_it_is_written_again() {
    for command in ["report", "resume --max-calls 9"] {
        let s = Sandbox::new();
        s.run("--max-calls 2 TASK").exits(1);
        let run = s.runs().remove(0);
        fs::write(run.join("round1/claude.md"), "MY EDITS").unwrap();
        fs::write(run.join("round1/codex.md"), "# Pl").unwrap();
        s.ok(command);
        assert_eq!(s.read(run.join("round1/claude.md")), PLAN);
        assert_eq!(tree(&run.join(".replaced")).into_values().collect::<Vec<_>>(), ["MY EDITS"]);
    }
}
