//! `--context`

use crate::support::*;

const LOOK: &str = r#"find . -type f -exec cat {} + >"$call/read""#;

fn with_another_repository() -> Sandbox {
    let s = Sandbox::new();
    for (path, text) in
        [("api.md", "THEIR API"), (".gitignore", "key\n"), ("key", "HIDDEN"), (".env", "HIDDEN")]
    {
        s.write(&format!("../other/{path}"), text);
    }
    s.git(&["init", "-q", "../other"]);
    s
}

#[test]
fn a_text_joins_the_task_once_and_stays_text() {
    let s = Sandbox::new();
    s.write("../issue.md", "\u{feff}{{ ISSUE }}\r\n````\r\n");
    s.ok("--context ../issue.md --context ../issue.md TASK");
    let prompt = s.logged("claude.1", "prompt");
    assert_eq!(prompt.matches("`issue.md`:\n\n`````\n{{ ISSUE }}\n````\n`````").count(), 1, "{prompt}");
    s.ok("rerun").says("paid for 0");
    s.refused("--context ../issue.md", "no task");
    s.refused("--context lost.md TASK", "lost.md");
}

#[test]
fn a_folder_and_an_image_join_the_view_under_its_rules() {
    let s = with_another_repository();
    s.write("../Mock.PNG", "PIXELS\0");
    s.step("codex.1", LOOK);
    s.ok("--context ../other --context ../Mock.PNG --context src TASK");
    let read = s.logged("codex.1", "read");
    let prompt = s.logged("codex.1", "prompt");
    assert!(read.contains("THEIR API"), "{read}");
    assert!(read.contains("PIXELS"), "{read}");
    assert!(!read.contains("HIDDEN"), "{read}");
    for path in &["`.jev-context/other`", "`.jev-context/Mock/Mock.PNG`", "`./src`"] {
        has(&prompt, path);
    }
    s.write("private/notes.md", "HIDDEN");
    s.refused("--context private TASK", "ignores");
}

#[test]
fn a_resume_keeps_the_folder_and_a_rerun_needs_it_named() {
    let s = with_another_repository();
    s.step("codex.2", "fail Broken");
    s.step("codex.3", LOOK);
    s.run("--context ../other TASK").exits(1);
    lacks(&s.ok("resume").stderr, "changed");
    has(&s.logged("codex.3", "read"), "THEIR API");
    s.refused("rerun", "--context");
    s.ok("rerun --context ../other").says("paid for 0");
    s.write("../other/api.md", "Changed");
    s.refused("rerun --context ../other", "api.md");
}

#[test]
fn a_discovered_config_cannot_reach_what_is_private() {
    let s = with_another_repository();
    s.write("private/deep/notes.md", "HIDDEN");
    s.git(&["init", "-q", "private/deep"]);
    s.link("door", "../other");
    for path in [
        "../other",
        "../other/api.md",
        ".env",
        ".git",
        "private",
        "private/deep",
        "private/deep/notes.md",
        "door",
    ] {
        s.write("jev-planner.json", serde_json::json!({"context": [path]}).to_string());
        s.refused("TASK", "context");
    }
    s.write("jev-planner.json", r#"{"context": ["README.md"]}"#);
    s.ok("TASK");
    has(&s.logged("codex.1", "prompt"), "README TEXT");
}

#[test]
fn a_cited_file_of_the_context_is_missing_only_if_it_is_not_there() {
    let cited = "See `.jev-context/other/api.md` and `.jev-context/other/gone.md`.";
    let stages = format!(
        "ask look agent=codex text=Look\nfinish done output=\"{{{{ '{cited}' | missing_paths | map(attribute='path') }}}}\""
    );
    for is_resumed in [false, true] {
        let s = with_another_repository();
        s.step("codex.1", if is_resumed { "fail Broken" } else { "" });
        let ran = s.flow(&stages, "--context ../other");
        let ran = if is_resumed { s.ok("resume") } else { ran };
        assert_eq!(ran.json(), serde_json::json!([".jev-context/other/gone.md"]));
    }
}

#[test]
fn what_no_agent_can_open_is_refused() {
    let s = with_another_repository();
    s.write("../mock.png", "PIXELS\0");
    s.program("acme", "cat >/dev/null; echo '# Plan'");
    s.providers("cli acme program=acme folder=real\nchat plain url=\"URL\" model=m tools=#false");
    for flags in
        ["-a plain --context ../other", "-a deepseek --context ../mock.png", "-a acme --context ../other"]
    {
        s.refused(&format!("--mode solo {flags} TASK"), "no agent of this run can open");
    }
    s.refused("--mode solo -a deepseek,claude --context ../mock.png TASK", "needs an agent CLI");
    s.ok("--mode solo -a deepseek --context ../other TASK");
    s.ok("--mode solo -a acme --context src TASK");
    s.ok("rerun -a plain").says("no agent of this run can open");
}
