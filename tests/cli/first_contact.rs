//! A first run on a machine that lacks something.

use crate::support::*;

/// It has these programs and keys, and no others.
fn machine(with: &[&str]) -> Sandbox {
    let mut s = Sandbox::new();
    for program in ["codex", "claude"].iter().filter(|program| !with.contains(program)) {
        s.uninstall(program);
    }
    s.env.retain(|name, _| !name.ends_with("_KEY"));
    s.env.extend(
        with.iter()
            .filter(|name| name.ends_with("_KEY"))
            .map(|name| (name.to_string(), format!("{name}-0123456789"))),
    );
    s.server.on("/anthropic", |_| wires::saying("anthropic", "# Plan"));
    s.server.on("/gemini", |_| wires::saying("gemini", "# Plan"));
    s
}

#[test]
fn one_command_is_proposed_and_no_vendor_is_taken_unasked() {
    let cases: [(&[&str], _, _); 7] = [
        (&["ANTHROPIC_API_KEY"], "", "--agents anthropic --mode solo"),
        (&["claude"], "", "--agents claude --mode solo"),
        (&["GEMINI_API_KEY", "claude", "TYPESAFE_API_KEY"], "", "--agents claude,gemini"),
        (&["GEMINI_API_KEY", "OPENAI_API_KEY"], "", "--agents openai,gemini --judge gemini"),
        (&["GEMINI_API_KEY"], "--mode fast", "--agents gemini:one,gemini:two --judge two"),
        (&["OPENAI_API_KEY"], "--judge openai", "--agents openai:one,openai:two"),
        (&["codex", "claude"], "", "--judge claude"),
    ];
    for (with, typed, flags) in cases {
        let s = machine(with);
        s.refused(&format!("{typed} TASK"), &format!("'{TASK}' {flags}\n"));
        has(&s.run(&format!("doctor {typed}")).exits(1).stdout, &format!("\n  {flags}\n"));
        s.ok(&format!("doctor {typed} {flags}"));
    }
    assert_eq!(machine(&["ANTHROPIC_API_KEY"]).ok("TASK --agents anthropic --mode solo").stdout, "# Plan\n");
    lacks(&machine(&[]).refused("TASK", "npm install").stderr, "--agents");
}

#[test]
fn doctor_lists_what_else_the_machine_has() {
    let report = machine(&["codex", "claude", "GEMINI_API_KEY", "TYPESAFE_API_KEY"]).ok("doctor").stdout;
    has(&report, "gemini  Gemini: API, GEMINI_API_KEY");
    lacks(&report, "openai");
    lacks(&report, "what you have");
}

#[test]
fn a_review_with_only_a_key_is_told_what_would_work() {
    let s = machine(&["OPENAI_API_KEY"]);
    s.git(&["checkout", "-qb", "main"]);
    s.commit(".");
    s.write("src/api.py", "SOURCE = 2\n");
    s.refused("review", "jev-planner review --agents openai:one,openai:two --judge two");
}
