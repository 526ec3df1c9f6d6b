//! An answer that was paid for is never lost, or bought twice.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

/// Starts ultra, and signals it once Claude's review is recorded while Codex's hangs.
fn stop_in_the_review(s: &Sandbox, how: Signal) -> Ran {
    s.step("codex.2", "sleep 600 & echo $! >$call/child; wait");
    let child = s.start("--mode ultra -o PLAN.md TASK");
    wait_until(|| s.journal().matches("\"answer\":").count() == 3 && s.has_logged("codex.2", "child"));
    s.refused("resume", "still running");
    has(&s.ok("runs").stdout, "running");
    signal(&child, how);
    finish(child)
}

#[test]
fn after_any_signal_only_the_missing_calls_are_made() {
    for (how, code, state) in
        [(Signal::INT, 130, "interrupted"), (Signal::TERM, 130, "interrupted"), (Signal::KILL, -1, "killed")]
    {
        let s = Sandbox::new();
        stop_in_the_review(&s, how).exits(code);
        assert_eq!(is_alive(&s.logged("codex.2", "pid")), how == Signal::KILL);
        has(&s.ok("runs").stdout, state);
        s.ok("resume");
        assert_eq!(s.spent(), (6, 1));
        assert_eq!(s.read("PLAN.md").as_str(), "# Merged by codex\n");
        has(&s.logged("codex.3", "prompt"), TASK);
        for process in &["pid", "child"] {
            wait_until(|| !is_alive(&s.logged("codex.2", process)));
        }
        assert_eq!(s.ok("runs --json").json()[0]["agentCalls"], 6);
    }
}

#[test]
fn a_second_interrupt_kills_an_agent_that_ignores_the_first() {
    let s = Sandbox::new();
    s.step(
        "codex.1",
        "exec 2>/dev/null; trap 'echo >$call/asked' TERM; echo >$call/ready; while :; do sleep 1; done",
    );
    let child = s.start("TASK");
    wait_until(|| s.has_logged("codex.1", "ready"));
    signal(&child, Signal::INT);
    wait_until(|| s.has_logged("codex.1", "asked"));
    signal(&child, Signal::INT);
    finish(child).exits(130).says("jev-planner resume");
    wait_until(|| !is_alive(&s.logged("codex.1", "pid")));
}

#[test]
fn a_failure_is_told_at_once_and_the_call_in_flight_is_kept() {
    let s = Sandbox::new();
    s.step("codex.1", "fail 'usage limit'");
    s.step(
        "claude.1",
        "until case $(cat $HOME/events) in *'in flight'*) ;; *) false ;; esac; do sleep 0.01; done",
    );
    s.run("--events ../home/events --timeout 20 TASK").exits(1).says("jev-planner resume .jev-planner/2");
    s.step("codex.2", "fail again");
    s.run("resume").exits(1).says("again");
    let result = s.ok("resume --json").json();
    assert_eq!(s.spent(), (5, 1));
    assert_eq!(result["cost"]["agentCalls"], json!(3));
    assert_eq!(result["cost"]["paidAgentCalls"], json!(5));
    assert!(!s.has_logged("claude.2", "pid"));
}

#[test]
fn a_failure_that_the_workflow_dealt_with_replays_as_it_happened() {
    let s = Sandbox::new();
    s.step("codex.1", "fail first");
    s.step("claude.2", "fail second");
    let stages = "ask a text=Go into=x { quorum failures=drop }\nask b text=Go agent=claude\nfinish f output=\"{{ run.dropped }}\"";
    s.flow(stages, "").exits(1).says("second");
    fs::remove_file(s.repo.join("flow.kdl")).unwrap();
    assert_eq!(s.ok("resume").stdout, "[\"codex\"]\n");
    assert_eq!(s.spent(), (4, 0));
}

#[test]
fn a_mistake_in_the_workflow_does_not_buy_its_answer_again() {
    let s = Sandbox::new();
    let stages = "ask a text=Go agent=claude into=x\nfinish f output=\"{{ x | int }}\"";
    s.flow(stages, "").exits(1).says("jev-planner rerun");
    s.run("resume").exits(1).says("not a number");
    s.write("flow.kdl", format!("workflow flow {{ {} }}", stages.replace(" | int", "")));
    assert_eq!(s.ok("rerun").stdout.as_str(), "# Plan of claude\n");
    assert_eq!(s.spent(), (1, 0));
}

#[test]
fn a_finished_run_prints_its_result_and_leaves_an_edited_output_alone() {
    let s = Sandbox::new();
    s.ok("--json -o out.json TASK");
    let first = s.read("out.json");
    s.write("out.json", "edited");
    s.uninstall("codex");
    assert_eq!(s.ok("resume").stdout, first);
    assert_eq!(s.read("out.json").as_str(), "edited");
    assert_eq!(s.spent(), (3, 1));
}

#[test]
fn the_budget_counts_across_resumes_and_can_be_raised() {
    let s = Sandbox::new();
    s.run("--mode ultra --max-calls 3 TASK").exits(1).says("--max-calls");
    s.run("resume").exits(1);
    assert_eq!(s.spent(), (3, 0));
    s.ok("resume --max-calls 5");
    assert_eq!(s.spent(), (5, 1));
}

#[test]
fn an_interrupted_program_is_not_repeated_unasked() {
    let s = Sandbox::new();
    s.write(
        "flow.kdl",
        "workflow w { exec e \"sh\" \"-c\" \"echo >>ran; [ -e quick ] || sleep 600\"; finish f }",
    );
    let child = s.start("-w flow.kdl --allow-exec TASK");
    wait_until(|| s.repo.join("ran").exists());
    signal(&child, Signal::KILL);
    finish(child);
    s.write("quick", "");
    s.refused("resume --allow-exec", "--repeat-exec");
    assert_eq!(s.read("ran"), "\n");
    s.ok("resume --allow-exec --repeat-exec");
    assert_eq!(s.read("ran"), "\n\n");
}

#[test]
fn a_question_with_nobody_to_ask_waits_for_an_answer() {
    let s = Sandbox::new();
    s.write("PLAN.md", "The old plan");
    s.run("-w plan-approval").exits(1).says("--answer approve=OPTION");
    s.refused("resume --answer approve=aprove", "did you mean `approve`");
    s.run("resume --answer 'approve=revise:Drop step 4'").exits(1);
    has(&s.logged("codex.3", "prompt"), "Drop step 4");
    has(&s.ok("runs").stdout, "waiting");
    assert_eq!(s.ok("resume --answer approve=approve").stdout.as_str(), "# Plan of codex\n");
    assert_eq!(s.spent(), (4, 0));
}

#[test]
fn when_the_disk_fills_the_answer_is_shown_and_the_run_resumes() {
    let s = Sandbox::new();
    s.answer("claude.2", &format!("PAID FOR {}", "x".repeat(60_000)));
    s.write("flow.kdl", "workflow w { ask a agent=claude text=A; ask b agent=claude text=B; ask c agent=claude text=C; finish f output=done }");
    let mut limited = s.shell("trap '' XFSZ; ulimit -f 40; exec jev-planner -w flow.kdl 'A task'");
    let ran = finish(limited.spawn().unwrap()).exits(1);
    ran.says("the journal cannot be written").says("PAID FOR").says("jev-planner resume");
    assert_eq!(s.spent(), (2, 0));
    assert_eq!(s.ok("resume").stdout.as_str(), "done\n");
    assert_eq!(s.spent(), (4, 0));
}

/// The result, without what depends on time or on the calls that were interrupted.
fn substance(mut result: Value) -> Value {
    result["timings"].take();
    for key in &["paidAgentCalls", "usage", "usdAtLeast"] {
        result["cost"][key] = Value::Null;
    }
    result
}

fn cut_at_every_event(mode: &str) {
    let s = Sandbox::new();
    s.server.rules(json!({"needs_another_pass": 0.9}));
    let expected = substance(s.ok(&format!("--json --mode {mode} TASK")).json());
    let run = s.runs().remove(0);
    let journal = s.journal();
    let total = s.spent();
    let ends: Vec<_> = journal.match_indices('\n').map(|(at, _)| at + 1).collect();
    // Every third cut tears its line.
    let place =
        |(number, line): (usize, &[usize])| if number % 3 == 0 { (line[0] + line[1]) / 2 } else { line[0] };
    for cut in ends.windows(2).enumerate().map(place) {
        fs::write(run.join("journal.jsonl"), &journal.as_bytes()[..cut]).unwrap();
        let kept = &journal[..ends.iter().copied().rfind(|end| *end <= cut).unwrap()];
        let recorded = ["\"outcome\":{\"answer\"", "\"outcome\":{\"verdict\""]
            .map(|outcome| kept.matches(outcome).count());
        let before = s.spent();
        assert_eq!(substance(s.ok("resume").json()), expected, "cut at byte {cut}");
        let after = s.spent();
        assert_eq!(
            (after.0 - before.0 + recorded[0], after.1 - before.1 + recorded[1]),
            total,
            "cut at byte {cut}"
        );
    }
}

#[test]
fn fast_resumes_from_any_cut_of_its_journal() {
    cut_at_every_event("fast");
}

#[test]
fn balanced_resumes_from_any_cut_of_its_journal() {
    cut_at_every_event("balanced");
}

#[test]
fn ultra_resumes_from_any_cut_of_its_journal() {
    cut_at_every_event("ultra");
}

#[test]
fn debate_resumes_from_any_cut_of_its_journal() {
    cut_at_every_event("debate");
}

#[test]
fn claim_checks_resumes_from_any_cut_of_its_journal() {
    cut_at_every_event("claim-checks");
}

#[test]
fn a_damaged_or_newer_journal_is_named_as_such() {
    let s = Sandbox::new();
    s.ok("TASK");
    let file = s.runs()[0].join("journal.jsonl");
    let journal = s.journal();
    for (text, naming) in [
        (journal.replacen("\n{", "\n?", 1), "damaged at line 2"),
        (journal.replacen("\"format\":2", "\"format\":99", 1), "upgrade"),
        (String::new(), "empty"),
    ] {
        fs::write(&file, text).unwrap();
        s.refused("resume", naming);
        has(&s.ok("runs").stdout, "unreadable");
    }
}

#[test]
fn a_run_goes_on_in_its_own_repository_or_not_at_all() {
    let ours = Sandbox::new();
    let other = Sandbox::new();
    for folder in ["kept/one", "../away"] {
        ours.run(&format!("--max-calls 2 --rounds-dir {folder} -o PLAN.md TASK")).exits(1);
    }
    other.refused(&format!("resume --max-calls 9 {}/../away", ours.repo.display()), "--cwd");
    other.ok(&format!("resume --max-calls 9 {}/kept/one", ours.repo.display()));
    assert!(ours.repo.join("PLAN.md").exists());
    assert!(!other.repo.join("PLAN.md").exists());
    ours.ok("resume --max-calls 9 ../away");
    ours.ok("resume ../away").says("(balanced: Add rate limiting) has finished already");
}

#[test]
fn the_command_that_a_failed_run_prints_works() {
    let follow = |s: &Sandbox, failed: Ran| {
        s.run(failed.exits(1).stderr.rsplit("jev-planner ").next().unwrap().trim())
    };
    let s = Sandbox::new();
    s.step("codex.2", "fail down");
    s.run("--max-calls 2 TASK").exits(1);
    follow(&s, s.run("resume --max-calls 20 -o out.json --json")).exits(0);
    has(&s.read("out.json"), "\"plan\"");

    let s = Sandbox::new();
    s.step("codex.1", "sleep 600");
    let failed = s.run("--timeout 2 TASK").says("--timeout 4");
    follow(&s, failed).exits(0);

    let s = Sandbox::new();
    let flow = "workflow w { ask a agent=claude text=Go into=x; finish f output=\"{{ x | int }}\" }";
    s.write("../home/w.kdl", flow);
    let failed = s.run("-w ../home/w.kdl TASK");
    s.write("../home/w.kdl", flow.replace(" | int", ""));
    follow(&s, failed).exits(0).says("paid for 0");
}

#[test]
fn a_programs_exit_survives_a_kill_while_the_next_stage_is_worked_out() {
    let s = Sandbox::new();
    let slow = "{% for a in range(1000) %}{% for b in range(1000) %}{% endfor %}{% endfor %}";
    let stages = format!("exec once sh -c \"echo >>ran\"\nset think {{ let x \"{slow}\" }}\nfinish done");
    s.write("flow.kdl", format!("workflow flow {{\n{stages}\n}}"));
    let mut run = s.start("run --workflow flow.kdl --allow-exec TASK");
    wait_until(|| s.repo.join("ran").exists() && s.journal().contains("\"outcome\""));
    run.kill().unwrap();
    run.wait().unwrap();
    lacks(&s.journal(), "\"after\":1");
    s.ok("resume --allow-exec");
    assert_eq!(s.read("ran"), "\n");
}
