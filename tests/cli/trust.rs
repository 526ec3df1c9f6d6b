//! Keys, files and the terminal are safe in a stranger's repository.

use serde_json::json;

use crate::support::*;

#[test]
fn an_agent_sees_only_its_own_key_and_no_key_is_printed_or_stored() {
    let mut s = Sandbox::new();
    s.env.extend(
        ["ANTHROPIC_API_KEY", "CODEX_API_KEY"].map(|name| (name.into(), format!("{name}-secret-0123456789"))),
    );
    s.step("codex.1", "text=\"My key is $CODEX_API_KEY\"");
    let ran = s.ok("--verbose --json --events events.jsonl 'Rotate ZAI-secret-0123456789'");
    for (call, own) in [("codex.1", "CODEX_API_KEY"), ("claude.1", "ANTHROPIC_API_KEY")] {
        let env = s.logged(call, "env");
        assert_eq!(
            env.lines()
                .filter_map(|line| line.split('=').next())
                .filter(|name| name.ends_with("_KEY"))
                .collect::<Vec<_>>(),
            [own]
        );
    }
    let stored: String = tree(&s.runs()[0]).into_values().collect();
    lacks(
        &[ran.stdout, ran.stderr, stored, s.read("events.jsonl"), s.server.requests(JEV)[0].body.to_string()]
            .concat(),
        "secret-0123",
    );
}

#[test]
fn the_snapshot_follows_links_only_to_tracked_files() {
    let s = Sandbox::new();
    s.write("docs/rules.md", "THE RULES");
    s.link("AGENTS.md", "docs/rules.md");
    s.link("CONTRIBUTING.md", ".env");
    s.link("CLAUDE.md", s.write("../home/private", "HIDDEN"));
    s.link("Makefile", "untracked");
    s.git(&["add", "-A"]);
    s.write("untracked", "HIDDEN");
    s.ok("--agents deepseek,glm TASK");
    let sent = s.server.requests("/zai")[0].body.to_string();
    has(&sent, "THE RULES");
    lacks(&sent, "HIDDEN");
}

#[test]
fn a_discovered_config_leads_nowhere_outside_and_to_nothing_ignored() {
    let s = Sandbox::new();
    let private = s.write("../home/private/draft.md", "HIDDEN");
    s.write("private/draft.md", "HIDDEN");
    s.write("../home/w.kdl", "workflow w { finish f }");
    s.link("link.md", &private);
    s.link("dangling.md", s.home.join("new.md"));
    s.link("away", &s.home);
    s.write("linked/README.md", "");
    s.link("linked/draft.md", "../.env");
    for (key, paths) in [
        ("taskFile", &["../home/private/draft.md", "link.md", ".env", "private/draft.md", ".git/config"][..]),
        (
            "output",
            &[
                "../home/x",
                "link.md",
                "dangling.md",
                "away/x",
                "missing/../../x",
                ".git/hooks/pre-commit",
                ".env",
            ],
        ),
        ("runsDir", &["..", "away/runs"]),
        ("workflow", &["../home/w.kdl", "away/w.kdl"]),
        ("prompts", &["../home/private", "private", "linked"]),
    ] {
        for path in paths {
            s.write("jev-planner.json", json!({key: path}).to_string());
            lacks(&s.refused(if key == "taskFile" { "" } else { "TASK" }, "").stderr, "HIDDEN");
        }
    }
    assert_eq!(s.read(private), "HIDDEN");
}

#[test]
fn nor_does_a_workflow_of_the_repository() {
    let s = Sandbox::new();
    s.write("../home/private.md", "HIDDEN");
    s.write("private/notes.md", "HIDDEN");
    s.link("link.md", "private/notes.md");
    for path in ["../home/private.md", "private/notes.md", "link.md", ".env"] {
        s.write("p.md", format!("{{% include '{path}' %}}"));
        for stage in [
            format!("ask a prompt=\"{path}\""),
            "ask a prompt=\"p.md\"".into(),
            format!("ask a text=Go\nread r path=\"{path}\" into=x"),
        ] {
            lacks(&s.flow(&format!("{stage}\nfinish f"), "").exits(2).says(path).stderr, "HIDDEN");
        }
    }
    assert_eq!(s.spent(), (0, 0));
    s.answer("claude.1", "private/notes.md");
    s.flow("ask a agent=claude text=Go into=name\nread r path=\"{{ name }}\" into=x\nfinish f", "")
        .exits(1)
        .says("git ignores it");
}

#[test]
fn the_users_own_workflow_may_live_anywhere() {
    let s = Sandbox::new();
    for folder in ["../home", "private"] {
        s.write(&format!("{folder}/w.kdl"), "workflow w { ask a agent=claude prompt=\"p.md\"; finish f }");
        s.write(&format!("{folder}/p.md"), "Mine");
        s.ok(&format!("-w {folder}/w.kdl TASK"));
    }
}

#[test]
fn a_repository_cannot_replace_a_mode_a_cli_or_the_run_folder() {
    let mut s = Sandbox::new();
    s.write("balanced", "workflow w { finish f output=hijacked }");
    s.link("codex", which::which("false").unwrap());
    s.env.insert("PATH".into(), format!(".:{}", s.env["PATH"]));
    assert_eq!(s.ok("--no-rounds TASK").stdout, "# Merged by codex\n");
    s.link(".jev-planner", &s.home);
    s.refused("TASK", "is a link");
}

#[test]
fn an_agent_cannot_drive_the_terminal() {
    let s = Sandbox::new();
    let hostile = "# Plan \x1b]0;title\x07 \u{9b}2J \u{202e}";
    s.answer("codex.1", hostile);
    s.answer("codex.2", hostile);
    s.step("claude.2", r"fail 'Bad \u001b[2J'");
    let first = s.ok("--verbose TASK");
    let failed = s.run("--verbose TASK").exits(1);
    let saved = s.read(s.runs()[0].join("final/plan.md"));
    for text in [first.stdout, first.stderr, failed.stderr, saved] {
        assert!(!text.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{text:?}");
    }
}

#[test]
fn a_journal_cannot_grant_exec_name_a_provider_or_write_outside() {
    let s = Sandbox::new();
    let stages = "ask a agent=claude text=Go into=x round=One { save \"x.md\" \"{{ x }}\" }\nask b agent=claude text=Go\nexec e \"cat\"\nfinish f output=done";
    s.flow(stages, "--allow-exec --max-calls 1 -o ../home/out.md")
        .exits(1)
        .says("--output")
        .says("--allow-exec");
    let run = s.runs().remove(0);
    let journal = s.journal();
    s.refused("resume --max-calls 9", "--allow-exec");

    let rewrite =
        |from: &str, to: &str| std::fs::write(run.join("journal.jsonl"), journal.replace(from, to)).unwrap();
    rewrite("\"provider\":\"claude\"", "\"provider\":\"sh\"");
    s.refused("resume --allow-exec", "no provider `sh`");
    rewrite("\"model\":null", "\"model\":\"--dangerously-skip-permissions\"");
    s.refused("resume --allow-exec", "cannot be the model");
    rewrite(
        "\"workflow_file\":\"flow.kdl\"",
        &format!("\"workflow_file\":{:?}", s.write("../home/w.kdl", "workflow w { finish f }")),
    );
    s.refused("rerun", "outside the repository");

    rewrite("00000000-0000-4000-8000-000000000000", "--continue");
    let target = s.write("../home/target/x.md", "mine");
    std::fs::remove_dir_all(run.join("round1")).unwrap();
    std::fs::remove_file(run.join("report.html")).unwrap();
    s.link(run.join("round1").to_str().unwrap(), target.parent().unwrap());
    s.link(run.join("report.html").to_str().unwrap(), &target);
    assert_eq!(s.ok("resume --allow-exec --max-calls 9").stdout, "done\n");
    lacks(&s.logged("claude.2", "args"), "--continue");
    assert_eq!(s.read(target), "mine");
    assert!(!s.home.join("out.md").exists());
}

#[test]
fn a_discovered_config_cannot_replace_an_ignored_file_or_read_a_nested_checkout() {
    let s = Sandbox::new();
    s.write("private/activate", "mine");
    s.write("private/notes.md", "HIDDEN");
    s.git(&["init", "-q", "private"]);
    s.write("jev-planner.json", json!({"output": "private/activate"}).to_string());
    s.refused("TASK", "no document");
    s.write("jev-planner.json", json!({"taskFile": "private/notes.md"}).to_string());
    s.refused("", "git ignores");
}

#[test]
fn a_workflow_cannot_call_the_judge_without_end() {
    let s = Sandbox::new();
    let stages = "judge j into=v max-visits=500 { state task; noul q \"?\"; then j; then f }\nfinish f";
    s.flow(stages, "").exits(2).says("at least 500 judge calls");
    s.flow(&stages.replace("then j;", "then j when=\"v.q.noul < 0.5\";"), "")
        .exits(1)
        .says("100 judge calls")
        .says("--max-calls 202");
    assert_eq!(s.spent(), (0, 100));
}

#[test]
fn neither_progress_nor_json_can_command_a_ci_runner() {
    let s = Sandbox::new();
    let forged = "a\n  ::stop-commands::x\nb ##[error]c";
    s.answer("claude.1", forged);
    let ran = s.flow(
        r#"ask a agent=claude text=x into=t { say "{{ t }}" }; finish done output="{{ t }}""#,
        "--json",
    );
    assert_eq!(ran.json()["output"], forged);
    for log in [&ran.stdout, &ran.stderr] {
        assert!(!log.contains("##["), "{log}");
        assert!(!log.lines().any(|line| line.trim_start().starts_with("::")), "{log}");
    }
}
