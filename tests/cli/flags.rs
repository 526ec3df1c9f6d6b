//! The command line.

use serde_json::Value;

use crate::support::*;

#[test]
fn the_task_comes_from_words_a_file_or_stdin() {
    let s = Sandbox::new();
    s.write("flow.kdl", "workflow echo { finish f output=\"{{ task }}\" }");
    s.write("brief.md", "From a file\n");
    assert_eq!(s.ok("plan -w flow.kdl check the cache").stdout, "check the cache\n");
    assert_eq!(s.ok("-w flow.kdl -f brief.md").stdout, "From a file\n");
    assert_eq!(s.piped("-w flow.kdl", b"From a pipe\r\n").stdout, "From a pipe\n");
    for task in [
        "'Replace the TODO in <main>'",
        "添加缓存",
        "--allow-any-task TODO",
        "'[api] fix it [urgent]'",
        "Test the parser",
        "reduce the cache size",
        "fast path for lookups",
    ] {
        s.ok(&format!("-w flow.kdl {task}"));
    }
    for task in ["TODO", "tbd.", "'<coding task>'", "'{{ x }}'", "[task]", "'12 ...'"] {
        s.refused(task, "placeholder");
    }
    s.refused("", "there is no task");
}

fn echoing() -> Sandbox {
    let s = Sandbox::new();
    s.write("echo.kdl", "workflow echo { finish f output=\"{{ task }}\" }");
    s.write("jev-planner.json", r#"{"workflow": "echo.kdl"}"#);
    s
}

#[test]
fn words_and_files_are_joined_and_a_pipe_is_never_dropped() {
    let s = echoing();
    s.write("a.md", "One\n");
    assert_eq!(s.piped("-f a.md -f - Look here", b"Two").stdout, "Look here\n\nOne\n\nTwo\n");
    for line in ["TASK", "-f a.md"] {
        s.piped(line, b"A diff").exits(2).says("`-f -`").says("`</dev/null`");
        s.piped(line, b"\n").exits(0);
    }
    s.piped("-f - TASK", b"").exits(2).says("is empty");
    let through = |line: &str| finish(s.shell(line).spawn().unwrap());
    through("{ sleep 0.3; echo late; } | jev-planner 'A task'").exits(2).says("`-f -`");

    let mut silent = s.command("TASK").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let _never_written = silent.stdin.take();
    finish(silent).exits(0);
}

#[test]
fn one_bare_word_is_a_task_only_if_the_user_insists() {
    let s = echoing();
    for words in ["clean", "upgrade", "run self-update", "view latest", "Übersicht"] {
        s.refused(words, "`jev-planner plan ");
    }
    for words in ["plan upgrade", "--allow-any-task clean", "list errors", "update dependencies"] {
        s.ok(words);
    }
}

#[test]
fn a_task_may_start_with_a_dash() {
    let s = echoing();
    for task in ["- limit each user\n- answer 429", "---\ntitle: Limits\n---\nAdd them"] {
        assert_eq!(s.ok(&format!("--no-json '{task}'")).stdout.trim_end(), task);
    }
    s.refused("--jsno TASK", "--json");
}

#[test]
fn a_prompt_under_another_ending_is_not_passed_over() {
    let s = Sandbox::new();
    for (name, folder) in
        ["draft.MD", "Draft.md", "draft.markdown", "draft.md.txt", "draft.j2", "draft"].iter().zip(1..)
    {
        s.write(&format!("p{folder}/{name}"), "Go");
        s.refused(&format!("--prompts p{folder} TASK"), "did you mean `draft.md`");
    }
    for name in &["draft.md", "draft.md~", "draft.md.bak", ".DS_Store"] {
        s.write(&format!("p/{name}"), "Go");
    }
    lacks(&s.ok("--prompts p TASK").stderr, "warning");
}

#[test]
fn a_slip_of_the_clipboard_is_named() {
    let s = Sandbox::new();
    for (file, text, line, cause) in [
        ("a.test.yaml", "workflow:\u{a0}fast\ntask: x", "test", "no-break"),
        ("a.test.yaml", "workflow: fast\nanswers:\n \u{a0}draft: {codex: Hi}", "test", "no-break"),
        ("a.test.yaml", "workflow: fast\nexpect: {agent_calls: \"3\"}", "test", "without quotes"),
        ("w.kdl", "\x1b[1mworkflow\x1b[0m w { finish f }", "check w.kdl", "colour codes"),
        ("w.kdl", "workflow w { param bar \"0.6\" min=0; finish f }", "check w.kdl", "without quotes"),
        ("jev-planner.json", "{\"timeout\": \"30\"}", "TASK", "without quotes"),
        ("jev-planner.json", "{\"timeout\":\u{a0}30}", "TASK", "no-break"),
    ] {
        s.write(file, text);
        let ran = s.run(line);
        has(&(ran.stdout + &ran.stderr), cause);
    }
}

#[test]
fn mistakes_cost_nothing() {
    let s = Sandbox::new();
    s.write("tuned/drafts.md", "Go");
    s.write("../home/.config/jev-planner/providers.kdl", "cli own program=cat");
    for (line, naming) in [
        ("--agents codex TASK", "two or more"),
        ("--agents codex,codex TASK", "listed twice"),
        ("--agents codex,cluade TASK", "did you mean `claude`"),
        ("--agents codex:tie,claude TASK", "reserved"),
        ("--agents codex:com1,claude TASK", "reserved"),
        ("--agents codex:glm,claude TASK", "another provider"),
        ("--agents codex:../x,claude TASK", "cannot name an agent"),
        ("--agents codex:sol,codex:terra -m codex=x TASK", "`sol`, `terra`"),
        ("--agents codex,own -e own=low TASK", "no effort"),
        ("-m codex=--yolo TASK", "cannot be the model"),
        ("-m big TASK", "NAME=VALUE"),
        ("--judge nobody TASK", "nobody"),
        ("--finalizer gemini TASK", "finalizer"),
        ("--mode fast --claim-checks TASK", "fast"),
        ("--mode ultra --straggler-grace 5 TASK", "--straggler-grace does not apply"),
        ("--review-rounds 3 TASK", "0 to 2"),
        ("--review-rounds 0 --review-mode debate TASK", "--review-rounds 0"),
        ("--claim-checks --review-mode standard TASK", "--review-mode debate"),
        ("--timeout 0 TASK", "timeout"),
        ("--timeout NaN TASK", "timeout"),
        ("--workflow ultar TASK", "did you mean `ultra`"),
        ("--prompts tuned TASK", "did you mean `draft.md`"),
        ("--rounds-dir src TASK", "empty"),
        ("-o README.md/plan.md TASK", "plan.md"),
        ("-o src TASK", "folder"),
        ("--events missing/events.jsonl TASK", "events"),
        ("--answer approve=yes TASK", "no `human` stage"),
        ("docter", "jev-planner doctor"),
        ("docter --agents codex,glm", "jev-planner doctor"),
        ("chekc --format json a.kdl b.kdl c.kdl", "jev-planner check"),
        ("Resume", "jev-planner resume"),
        ("run doctor", "put it first"),
        ("status", "not a command"),
        ("run ultra.kdl TASK", "--workflow ultra.kdl"),
        ("ultra TASK", "--workflow ultra"),
        ("README.md", "--file README.md"),
        ("--cwd . doctor", "put it first"),
    ] {
        s.refused(line, naming);
    }
    assert!(!s.repo.join(".jev-planner").exists());
    s.ok("plan docter");
}

#[test]
fn output_and_rounds_are_relative_to_cwd() {
    let s = Sandbox::new();
    let ran = finish(
        s.command("-C ../repo -o out/PLAN.md --rounds-dir kept TASK").current_dir(&s.home).spawn().unwrap(),
    );
    assert_eq!(ran.exits(0).stdout, "");
    assert_eq!(s.read("out/PLAN.md"), "# Merged by codex\n");
    has(&s.read("kept/final/plan.md"), "Merged");
    s.ok("--no-rounds TASK");
    assert!(!s.repo.join(".jev-planner").exists());
}

#[test]
fn if_the_output_still_cannot_be_written_the_plan_is_printed() {
    let s = Sandbox::new();
    s.step("codex.2", "mkdir $HOME/../repo/PLAN.md");
    assert_eq!(s.run("-o PLAN.md TASK").exits(1).says("on stdout instead").stdout, "# Merged by codex\n");
}

#[test]
fn a_closed_stdout_or_stderr_is_no_crash() {
    let s = Sandbox::new();
    for line in ["--verbose TASK", "explain", "check ultra", "man"] {
        let mut child = s.start(line);
        (child.stdout, child.stderr) = (None, None);
        assert_eq!(exit_code(&mut child), 0, "{line}");
    }
}

#[test]
fn progress_can_be_verbose_quiet_or_json() {
    let s = Sandbox::new();
    s.ok("--verbose -a codex:Sol,codex:terra TASK")
        .says("[sol] $ cat README.md")
        .says("same model")
        .says("Drafts: ")
        .says("needs_another_pass: {")
        .says("Total: ");
    assert_eq!(s.ok("--quiet --events events.jsonl TASK").stderr, "");
    let events: Vec<Value> =
        s.read("events.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let gate = events.iter().find(|event| event["event"] == "gate").unwrap();
    assert_eq!(
        gate["readings"],
        serde_json::json!([{"name": "needs_another_pass", "value": 0.1, "relation": "<", "bar": 0.65}])
    );
    assert_eq!(events.last().unwrap()["state"], "finished");
}

#[test]
fn prompts_are_replaced_by_file_name_and_can_include_the_built_in_parts() {
    let s = Sandbox::new();
    s.write(
        "tuned/draft.md",
        "TUNED for {{ agent }}\n{% include 'parts/brief.md' %}{% include 'parts/outline.md' %}",
    );
    s.write("tuned/outline.md", "OUR OUTLINE");
    s.ok("--prompts tuned TASK");
    for part in &["TUNED for claude", TASK, "OUR OUTLINE"] {
        has(&s.logged("claude.1", "prompt"), part);
    }
}

#[test]
fn files_as_windows_saves_them_read_as_clean_ones() {
    let encodings: [fn(String) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let s = Sandbox::new();
        let write = |path, text: &str| s.write(path, encode(text.replace('\n', "\r\n")));
        write("brief.md", "A café\nmenu\n");
        write("jev-planner.json", "{\n\"workflow\": \"flow.kdl\", \"taskFile\": \"brief.md\"}");
        write(
            "flow.kdl",
            "workflow w {\nask a agent=claude \\\n prompt=\"p.md\" into=x\nfinish f output=\"\"\"\n  é\n  {{ x }}\n  \"\"\"\n}\n",
        );
        write("p.md", "Plan\n{{ task }}");
        write("p.kdl", "chat x url=\"http://127.0.0.1:1\"\n");
        write(
            "flow.test.yaml",
            "answers:\n  a:\n    claude: |\n      ü\n      ö\nexpect:\n  output: \"é\\nü\\nö\"\n",
        );
        assert_eq!(s.ok("--providers p.kdl").stdout, "é\n# Plan of claude\n");
        assert_eq!(s.logged("claude.1", "prompt"), "Plan\nA café\nmenu");
        s.ok("test");
    }
    let s = Sandbox::new();
    s.write("latin.md", b"caf\xe9");
    s.refused("-f latin.md", "not UTF-8");
    s.refused("-f /dev/zero", "16 MiB");
}

#[test]
fn completions_and_the_manual_come_from_the_flags() {
    let s = Sandbox::new();
    has(&s.ok("completions zsh").stdout, "--straggler-grace");
    for part in &["Providers", "min\\-coverage"] {
        has(&s.ok("man").stdout, part);
    }
    has(&s.ok("-v").stdout, env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_bare_address_is_no_task() {
    let s = Sandbox::new();
    s.refused("https://example.com/shop/issues/12", "gh issue view https://example.com/shop/issues/12");
    s.piped("--mode solo", b"HTTPS://example.com/1\r\n").exits(2).says("its text");
    s.ok("--mode solo 'https://example.com/login must redirect'");
}

#[test]
fn the_short_help_fits_a_screen_and_both_list_every_command() {
    let s = Sandbox::new();
    let (short, long) = (s.ok("-h").stdout, s.ok("--help").stdout);
    for help in [&short, &s.ok("run -h").stdout, &s.ok("review -h").stdout, &s.ok("build -h").stdout] {
        assert!(help.lines().count() <= 30, "{help}");
    }
    let man = s.ok("man").stdout;
    let commands = man.lines().filter_map(|line| line.strip_prefix(".SH \"JEV-PLANNER ")?.strip_suffix('"'));
    let commands: Vec<_> = commands.map(str::to_lowercase).collect();
    assert!(commands.len() > 20);
    for command in commands {
        has(&short, &format!(" {command}"));
        has(&long, &format!("\n  {command} "));
    }
}
