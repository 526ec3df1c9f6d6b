//! `revise`, `verify` and `show`.

use serde_json::json;

use crate::support::*;

fn planned(flags: &str) -> Sandbox {
    let s = Sandbox::new();
    s.answer("claude.1", "# Plan\n- Use Redis\n- Allow 100");
    s.ok(&format!("--mode solo -a claude,codex {flags} TASK"));
    s
}

fn edit(s: &Sandbox, call: &str, find: &str, replace: &str) {
    s.answer(call, &json!({"edits": [{"find": find, "replace": replace}]}).to_string());
}

#[test]
fn revisions_add_up_and_keep_the_output_file_current() {
    let s = planned("-o PLAN.md");
    edit(&s, "claude.2", "Redis", "memory");
    edit(&s, "claude.3", "100", "60");
    s.ok("revise Do not use Redis").says("-- Use Redis\n+- Use memory");
    let plan = s.ok("revise 'Allow fewer'").stdout;
    assert_eq!([&plan, &s.read("PLAN.md"), &s.ok("show").stdout], ["# Plan\n- Use memory\n- Allow 60\n"; 3]);
    for part in &[TASK, "Do not use Redis", "Allow fewer"] {
        has(&s.logged("claude.3", "prompt"), part);
    }
    assert_eq!(s.spent(), (3, 0));
}

#[test]
fn a_resumed_revision_rewrites_the_file_unless_that_was_edited_meanwhile() {
    for (is_edited, kept) in [(false, "memory"), (true, "MINE")] {
        let s = planned("-o PLAN.md");
        s.step("claude.2", "fail Broken");
        edit(&s, "claude.3", "Redis", "memory");
        s.run("revise 'No Redis'").exits(1);
        if is_edited {
            s.write("PLAN.md", "MINE");
        }
        s.ok("resume").says(if is_edited { "is not rewritten" } else { "rewrote PLAN.md" });
        has(&s.read("PLAN.md"), kept);
        lacks(&s.ok("resume").stderr, "PLAN.md");
    }
}

#[test]
fn the_file_that_is_kept_current_is_the_one_that_the_last_attempt_wrote() {
    for (flags, file) in [("-o OTHER.md", "OTHER.md"), ("--json", "PLAN.md")] {
        let s = Sandbox::new();
        s.step("claude.1", "fail Broken");
        s.answer("claude.2", "# Plan\n- Use Redis");
        edit(&s, "claude.3", "Redis", "memory");
        s.run("--mode solo -a claude -o PLAN.md TASK").exits(1);
        s.ok(&format!("resume {flags}"));
        has(&s.read(s.runs()[0].join("report.html")), file);
        s.ok("revise 'No Redis'").says(&format!("rewrote {file}"));
        has(&s.read(file), "memory");
        assert_eq!(s.read(file).starts_with('{'), flags == "--json");
    }
}

#[test]
fn a_file_that_was_edited_or_lies_outside_is_left_alone() {
    for (output, edits_it_first, step) in
        [("PLAN.md", true, ""), ("../PLAN.md", false, ""), ("PLAN.md", false, "echo MINE")]
    {
        let s = planned(&format!("-o {output}"));
        edit(&s, "claude.2", "Redis", "memory");
        if edits_it_first {
            s.write(output, "MINE");
        } else if !step.is_empty() {
            s.step(
                "claude.2",
                &format!("{}\n{step} >$HOME/../repo/PLAN.md", s.read("../home/steps/claude.2")),
            );
        }
        has(&s.ok("revise 'No Redis'").says("is not rewritten").stdout, "memory");
        lacks(&s.read(output), "memory");
    }
}

#[test]
fn nothing_but_a_fitting_edit_or_a_whole_plan_passes_for_a_revision() {
    for answer in [
        r#"{"edits": [{"find": "Lost", "replace": ""}]}"#,
        r#"{"edits": [], "rewritten": true}"#,
        "# New\n```json\n{\"edits\": []}\n```",
    ] {
        let s = planned("");
        for call in &["claude.2", "claude.3"] {
            s.answer(call, answer);
        }
        s.run("revise 'No Redis'").exits(1);
        has(&s.ok("show").stdout, "Use Redis");
        s.answer("claude.4", "# Queue\n- Add one\n```json\n{\"edits\": [], \"rewritten\": true}\n```");
        assert_eq!(s.ok("revise 'Start over'").stdout, "# Queue\n- Add one\n");
    }
}

#[test]
fn a_run_can_be_named_and_a_mistyped_one_is_no_wish() {
    let s = planned("");
    s.flow("finish done output=NOTHING", "").exits(0);
    let [first, second] = [0, 1].map(|place| s.runs()[place].display().to_string());
    s.refused("revise 20200101-000000 'No Redis'", "no run");
    s.refused(&format!("revise {second} 'No Redis'"), "no `plan`");
    s.refused("revise", "what is to change");
    edit(&s, "claude.2", "Redis", "memory");
    has(&s.ok(&format!("revise {first} 'No Redis'")).stdout, "memory");
}

#[test]
fn verify_exits_with_3_for_a_missing_step_and_with_1_for_no_answer() {
    let s = planned("");
    s.refused("verify", "no change");
    let steps =
        |status| json!({"steps": [{"step": "Limit", "status": status, "evidence": "See"}], "beyond": []});
    for (call, status, code) in [("claude.2", "missing", 3), ("claude.3", "departed", 0)] {
        s.answer(call, &steps(status).to_string());
        has(&s.piped("verify", b"+THE CHANGE").exits(code).stdout, "- Limit: See");
        for part in &["+THE CHANGE", "Use Redis"] {
            has(&s.logged(call, "prompt"), part);
        }
    }
    for call in &["claude.4", "claude.5"] {
        s.answer(call, r#"{"steps": [], "beyond": []}"#);
    }
    s.piped("verify", b"+THE CHANGE").exits(1);
}

#[test]
fn a_loose_copy_is_applied_if_it_fits_one_place_and_otherwise_the_repair_shows_the_passage() {
    let s = Sandbox::new();
    let plan = "# Plan\n\n## Rollout\n\n- A user’s “burst” is\n  20.\n- Ship it  at once.\n- Keep 100 keys in Redis for a day.\n";
    s.write("PLAN.md", plan);
    edit(&s, "claude.1", "\n- A user's \"burst\" is 20.\n", "\n- No bursts.\n");
    s.ok("revise PLAN.md 'No bursts' -a claude");
    assert_eq!(s.read("PLAN.md"), plan.replace("A user’s “burst” is\n  20", "No bursts"));

    edit(&s, "claude.2", "Keep 100 keys in Redis for one day", "Keep none");
    edit(&s, "claude.3", "100 keys", "60 keys");
    s.ok("revise 'Fewer keys'");
    has(
        &s.logged("claude.3", "prompt"),
        "nearest passage is:\n\n````\n- Keep 100 keys in Redis for a day.\n````",
    );
}
