//! Agent CLIs: their command lines, events, conversations and processes.

use serde_json::json;

use crate::support::*;

#[test]
fn later_calls_continue_the_conversation_with_every_flag_repeated() {
    let s = Sandbox::new();
    s.write("../home/mcp.json", r#"[{"name": "a b"}, {"name": "c"}]"#);
    s.ok("--mode ultra -m codex=big -e codex=high --review-effort codex=low -e claude=max TASK");
    let first = s.logged("codex.1", "args");
    let second = s.logged("codex.2", "args");
    assert!(first.ends_with("-m\nbig\n-c\nmodel_reasoning_effort=\"high\"\n-\n"), "{first}");
    assert!(
        second.ends_with("effort=\"low\"\nresume\n00000000-0000-4000-8000-000000000000\n-\n"),
        "{second}"
    );
    has(&second, r#"mcp_servers={"a b"={enabled=false},"c"={enabled=false}}"#);
    for flag in ["--safe-mode", "Read,Glob,Grep", "--effort\nmax", "--resume"] {
        has(&s.logged("claude.2", "args"), flag);
    }
    has(&s.logged("claude.2", "env"), "CLAUDE_CODE_EFFORT_LEVEL=max");
    lacks(&s.logged("claude.2", "prompt"), TASK);
}

#[test]
fn if_mcp_servers_cannot_be_listed_nothing_is_paid_for() {
    let s = Sandbox::new();
    s.write("../home/mcp.json", "Error");
    s.refused("TASK", "mcp list");
}

#[test]
fn no_resume_keeps_no_session_and_sends_whole_prompts() {
    let s = Sandbox::new();
    s.ok("--mode ultra --no-resume TASK");
    has(&s.logged("codex.2", "args"), "--ephemeral");
    has(&s.logged("claude.2", "args"), "--no-session-persistence");
    has(&s.logged("codex.3", "prompt"), TASK);
}

#[test]
fn a_conversation_that_is_gone_or_silently_replaced_starts_afresh() {
    let s = Sandbox::new();
    s.step("codex.2", "session=11111111-0000-4000-8000-000000000000");
    s.step(
        "claude.2",
        r#"echo '{"type":"result","is_error":true,"errors":["No conversation found"]}'; exit 1"#,
    );
    assert_eq!(s.ok("--mode ultra --json --max-calls 5 TASK").json()["cost"]["paidAgentCalls"], 5);
    for call in ["codex.3", "claude.3"] {
        has(&s.logged(call, "prompt"), TASK);
        lacks(&s.logged(call, "args"), "resume\n");
    }
}

#[test]
fn no_failure_passes_for_an_answer() {
    let began = r#"echo '{"type":"thread.started","thread_id":"t"}'; echo '{"type":"item.completed","item":{"type":"agent_message","text":"I will look"}}'"#;
    let looked = r#"echo '{"type":"item.started","item":{"type":"command_execution"}}'; echo '{"type":"turn.completed"}'"#;
    for (call, step, reason) in [
        ("codex.1", "fail 'usage limit reached'".into(), "usage limit reached"),
        ("claude.1", "fail 'Credit balance is too low'".into(), "Credit balance is too low"),
        ("codex.1", "echo 'unknown flag' >&2; exit 2".into(), "unknown flag"),
        ("claude.1", "text='  '".into(), "blank"),
        ("codex.1", format!("{began}; exit 0"), "without finishing"),
        ("codex.1", format!("{began}; {looked}; exit 0"), "blank"),
        (
            "claude.1",
            r#"echo '{"type":"result","is_error":true,"result":"Interrupted"}'; exit 0"#.into(),
            "Interrupted",
        ),
    ] {
        let s = Sandbox::new();
        s.step(call, &step);
        assert_eq!(s.run("TASK").exits(1).says(reason).stdout, "");
        assert_eq!(s.spent(), (2, 0), "a CLI's failure is not retried");
    }
}

#[test]
fn claudes_answer_is_joined_across_an_output_limit() {
    let s = Sandbox::new();
    let says = |text| json!({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}});
    let events = [
        says("Looking."),
        json!({"type": "user"}),
        says("One "),
        json!({"type": "user", "isSynthetic": true}),
        says("two"),
        json!({"type": "result", "result": "two"}),
    ];
    s.step(
        "claude.1",
        &format!("echo 'not json'; {} exit", events.map(|event| format!("echo '{event}';")).concat()),
    );
    assert_eq!(
        s.flow("ask a agent=claude text=\"/usage\" into=x\nfinish f output=\"{{ x }}\"", "").exits(0).stdout,
        "One two\n"
    );
    assert!(!s.logged("claude.1", "prompt").starts_with('/'));
}

#[test]
fn running_totals_become_each_calls_own_usage() {
    let s = Sandbox::new();
    let ran = s.flow(
        "ask a agent=claude text=One\nask b agent=claude text=Two\nask c agent=claude text=Three\nfinish f",
        "--json",
    );
    assert_eq!(ran.json()["cost"]["usage"], json!({"inputTokens": 300, "outputTokens": 30, "usd": 3.0}));
}

#[test]
fn a_timed_out_call_leaves_no_descendant() {
    let s = Sandbox::new();
    // One child ignores TERM, and one has left the process group.
    let leaver = which::which("setsid").map_or(String::new(), |setsid| setsid.display().to_string());
    s.step("codex.1", &format!("(trap '' TERM; exec sleep 600) & echo $! >$call/deaf; {leaver} sleep 600 & echo $! >$call/gone; wait"));
    s.run("--timeout 2 TASK").exits(1).says("timed out after 2.0s");
    for process in ["pid", "deaf", "gone"] {
        wait_until(|| !is_alive(&s.logged("codex.1", process)));
    }
}

#[test]
fn a_child_that_holds_the_pipes_open_does_not_hold_up_the_answer() {
    let s = Sandbox::new();
    s.step("codex.1", "sleep 600 & echo $! >$call/child");
    s.ok("--timeout 30 TASK");
    wait_until(|| !is_alive(&s.logged("codex.1", "child")));
}

#[test]
fn only_what_the_workflow_uses_is_needed() {
    let mut s = Sandbox::new();
    s.uninstall("codex");
    s.env.remove("TYPESAFE_API_KEY");
    s.flow("ask a agent=claude text=Go\nfinish f", "").exits(0);
    s.refused("TASK", "npm install -g @openai/codex")
        .says("jev-planner 'Add rate limiting' --agents claude,openai --judge openai");
}

#[test]
fn users_declare_providers_in_their_config_folder_or_with_a_flag() {
    let mut s = Sandbox::new();
    s.env.insert("ACME_KEY".into(), "acme-secret-0123456789".into());
    s.write(
        "../home/.config/jev-planner/providers.kdl",
        format!(
            "chat acme url=\"{}/acme\" model=m key-env=ACME_KEY effort-field=reasoning_effort",
            s.server.url
        ),
    );
    s.write("p.kdl", r#"cli parrot program="sh" { args "-c" "echo \"$0 $# ${ACME_KEY:-unset}\""; start new "{{ session }}"; resume old }"#);
    let stages = "ask a text=Go into=one\nask b text=Go into=two\nfinish f output=\"{{ one.parrot }}, {{ two.parrot }}, {{ two.acme }}\"";
    assert_eq!(
        s.flow(stages, "--providers p.kdl -a parrot,acme -e acme=low").exits(0).stdout,
        "new 1 unset, old 0 unset, # Chat plan\n"
    );
    assert_eq!(s.server.requests("/acme")[0].body["reasoning_effort"], "low");
    has(&s.ok("--help").stdout, "acme: API, ACME_KEY");
    s.write("p.kdl", "cli bad program=x { args \"{{ modle }}\" }");
    s.refused("--providers p.kdl TASK", "did you mean `model`");
}

#[test]
fn doctor_checks_each_provider_once_and_pays_nothing() {
    let mut s = Sandbox::new();
    s.env.insert("ANTHROPIC_API_KEY".into(), "anthropic-secret-0123456789".into());
    let report = s.ok("doctor --agents codex:a,codex:b,claude,ollama").stdout;
    assert_eq!(report.matches("codex 9.2.3; Logged in").count(), 1);
    has(&report, "uses ANTHROPIC_API_KEY, which overrides");

    let key = s.env.remove_entry("TYPESAFE_API_KEY");
    has(&s.ok("doctor --mode solo --agents claude").stdout, "asks no judge");
    s.env.extend(key);

    s.write("../home/logged-out", "");
    s.env.remove("ZAI_API_KEY");
    s.server.on("/v1/models", |_| status(401, json!({"detail": {"message": "Invalid key"}})));
    let report = s.run("doctor --agents codex,glm").exits(1).stdout;
    for fix in &["run `codex login`", "export your API key as ZAI_API_KEY", "check TYPESAFE_API_KEY"] {
        has(&report, fix);
    }
    assert_eq!(s.spent(), (0, 0));
}
