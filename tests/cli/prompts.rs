//! What the built-in prompts tell an agent, and the edits of `lean`.

use serde_json::json;

use crate::support::*;

#[test]
fn a_continued_conversation_gets_only_the_plans_that_are_new_to_it() {
    for (flags, repeats) in [("", false), ("--no-resume", true)] {
        let s = Sandbox::new();
        s.answer("codex.1", "# OWN DRAFT");
        s.answer("codex.2", "# OWN REVISION");
        for call in &["claude.1", "claude.2"] {
            s.answer(call, "# UNCHANGED");
        }
        s.ok(&format!("--mode ultra {flags} TASK"));
        let review = s.logged("codex.2", "prompt");
        let merge = s.logged("codex.3", "prompt");
        has(&review, "UNCHANGED");
        let sent =
            [review.contains("OWN DRAFT"), merge.contains("OWN REVISION"), merge.contains("UNCHANGED")];
        assert_eq!(sent, [repeats; 3], "{flags}");
    }
}

#[test]
fn a_conversation_that_was_lost_gets_every_plan_again() {
    let s = Sandbox::new();
    s.answer("codex.1", "# OWN DRAFT");
    s.step("codex.2", "echo 'no rollout found for thread id' >&2; exit 1");
    s.ok("TASK");
    has(&s.logged("codex.3", "prompt"), "OWN DRAFT");
}

#[test]
fn the_merger_hears_of_missing_paths_only_if_there_are_some() {
    for (path, is_missing) in [("src/api.py", false), ("src/ghost.py", true)] {
        let s = Sandbox::new();
        s.answer("claude.1", &format!("# Plan\n- Edit `{path}`."));
        s.ok("TASK");
        assert_eq!(s.logged("codex.2", "prompt").contains("the repository does not have"), is_missing);
    }
}

#[test]
fn what_a_critic_finds_better_reaches_the_merge() {
    let s = Sandbox::new();
    s.answer("claude.2", &json!({"objections": [], "better": "ITS TESTS"}).to_string());
    s.ok("--mode debate --finalizer claude TASK");
    let prompts = (3..=4).map(|n| format!("claude.{n}")).filter(|call| s.has_logged(call, "prompt"));
    has(&s.logged(&prompts.max().unwrap(), "prompt"), "ITS TESTS");
}

#[test]
fn edits_apply_to_the_text_as_it_was() {
    let s = Sandbox::new();
    let output = |expression: &str| s.flow(&format!("finish done output=\"{{{{ {expression} }}}}\""), "");
    let swap = "[{'find': 'é', 'replace': 'b'}, {'find': 'b', 'replace': 'é'}]";
    assert_eq!(output(&format!("'b é c' | edited({swap})")).exits(0).stdout, "é b c\n");
    for (finds, why) in [("'aa'", "more than once"), ("''", "empty"), ("'x'", "not in the text")] {
        has(&output(&format!("'aaa' | misfits([{{'find': {finds}, 'replace': ''}}])")).stdout, why);
    }
    let overlapping = "[{'find': 'ab', 'replace': ''}, {'find': 'bc', 'replace': ''}]";
    has(&output(&format!("'abc' | misfits({overlapping})")).stdout, "overlaps");
}

#[test]
fn packages_and_other_agents_texts_are_mentioned_only_where_there_are_some() {
    let s = Sandbox::new();
    s.ok("--finalizer codex TASK");
    let draft = s.logged("claude.1", "prompt");
    lacks(&draft, "dependencies");
    lacks(&draft, "other agents");
    let merge = s.logged("codex.2", "prompt");
    has(&merge, "What other agents wrote is fenced");
    has(&merge, "no plan clearly stronger");
    lacks(&merge, "%");

    s.write(".gitignore", "node_modules/\n.venv/\n");
    s.write("src/web/node_modules/zod/index.js", "");
    s.write(".venv/pyvenv.cfg", "");
    s.write(".venv/lib/python3.11/site-packages/six.py", "");
    s.run_in("src", "--mode solo -a claude TASK").exits(0);
    has(&s.logged("claude.2", "prompt"), "in `web/node_modules`, `../.venv/lib/python3.11/site-packages`.");
    s.ok("rerun --allow-stale").says("paid for 0");
}
