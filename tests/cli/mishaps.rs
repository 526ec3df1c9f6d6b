//! What happens to a machine, a terminal or a folder while a run is going on.

use std::fs;
use std::time::Duration;

use rustix::process::Signal;

use crate::support::*;

const ONE_CALL: &str = "workflow w { ask a agent=claude text=Go into=x; finish f output=\"{{ x }}\" }";
const UNTIL_TOLD: &str = "until [ -e $HOME/go ]; do sleep 0.01; done";

#[test]
fn an_answer_that_came_while_the_run_was_suspended_is_no_timeout() {
    let s = Sandbox::new();
    s.write("w.kdl", ONE_CALL);
    s.step("claude.1", UNTIL_TOLD);
    let child = s.start("-w w.kdl --timeout 3 TASK");
    wait_until(|| s.has_logged("claude.1", "pid"));
    signal(&child, Signal::STOP);
    s.write("../home/go", "");
    std::thread::sleep(Duration::from_secs(4));
    signal(&child, Signal::CONT);
    assert_eq!(finish(child).exits(0).stdout, "# Plan of claude\n");
}

#[tokio::test]
async fn a_hang_up_stops_the_agents_unless_it_was_ignored() {
    // Under `nohup` a child would ignore the signal too. It inherits no handler, so this gives it the default.
    let _handler = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()).unwrap();
    for (trap, code) in [("", 130), ("trap '' HUP;", 0)] {
        let s = Sandbox::new();
        s.write("w.kdl", ONE_CALL);
        s.step("claude.1", UNTIL_TOLD);
        let child = s.shell(&format!("{trap} exec jev-planner -w w.kdl 'A task'")).spawn().unwrap();
        wait_until(|| s.has_logged("claude.1", "pid"));
        signal(&child, Signal::HUP);
        if code == 0 {
            s.write("../home/go", "");
        }
        finish(child).exits(code);
        wait_until(|| !is_alive(&s.logged("claude.1", "pid")));
    }
}

#[test]
fn a_run_folder_that_is_removed_under_the_run_is_written_again() {
    let s = Sandbox::new();
    s.step("codex.2", UNTIL_TOLD);
    let child = s.start("TASK");
    wait_until(|| s.has_logged("codex.2", "pid"));
    s.git(&["clean", "-xdfq"]);
    s.write("../home/go", "");
    finish(child).exits(0);
    assert_eq!(s.ok("resume").stdout.as_str(), "# Merged by codex\n");
    assert_eq!(s.spent(), (3, 1));
    assert_eq!(s.read(s.runs()[0].join("round1/claude.md")), "# Plan of claude\n");
    lacks(&s.git(&["status", "--short"]), ".jev-planner");
}

#[test]
fn a_failed_continuation_counts_towards_the_budget_and_shows_its_reason() {
    let s = Sandbox::new();
    s.program("acme", "cat >/dev/null; [ $1 = new ] && echo Done && exit; echo 'out of credit' >&2; exit 1");
    s.write("../home/.config/jev-planner/providers.kdl", "cli acme program=acme { start new; resume again }");
    s.flow("ask a text=One\nask b text=Two\nfinish f", "-a acme --max-calls 2")
        .exits(1)
        .says("out of credit")
        .says("budget of 2");
}

#[test]
fn a_run_that_cannot_finish_within_the_default_budget_is_refused() {
    let s = Sandbox::new();
    s.write("w.kdl", "workflow w { ask a text=Go max-visits=60 { then a; then f }; finish f }");
    s.refused("-w w.kdl TASK", "at least 120 agent calls").says("--max-calls 120");
}

#[test]
fn a_run_stops_at_its_size_limit() {
    let s = Sandbox::new();
    s.write("big.txt", "x".repeat(15_000_000));
    let stages = r#"read r path="big.txt" into=t { then s; then f }
        set s max-visits=99 { save "{{ visits.s }}.txt" "{{ t }}"; then s; then f }
        finish f"#;
    s.flow(stages, "").exits(1).says("512 MiB");
    let files = fs::read_dir(&s.runs()[0]).unwrap();
    assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() <= 513 << 20);
}

#[test]
fn a_stages_own_timeout_is_not_blamed_on_the_flag() {
    let s = Sandbox::new();
    s.step("claude.1", "sleep 600");
    let ran = s.flow("ask a agent=claude text=Go timeout=0.5\nfinish f", "").exits(1).says("`timeout=`");
    lacks(&ran.stderr, "--timeout");
}

#[test]
fn runs_are_hidden_from_git_whatever_became_of_their_gitignore() {
    for rules in ["", "# Ours\n"] {
        let s = Sandbox::new();
        s.write(".jev-planner/.gitignore", rules);
        s.ok("TASK");
        lacks(&s.git(&["status", "--short", "-uall"]), "journal");
        has(&s.read(".jev-planner/.gitignore"), if rules.is_empty() { "*" } else { rules });
    }
}
