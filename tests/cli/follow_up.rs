//! `revise`, `verify` and `show`.

use serde_json::json;

use crate::support::*;

const DIFF: &[u8] = b"--- a/x\n+++ b/x\n@@ -0,0 +1 @@\n+THE CHANGE\n";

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
        s.run("resume").exits(is_edited.into()).says(if is_edited {
            "is not rewritten"
        } else {
            "rewrote PLAN.md"
        });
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
fn a_file_that_is_edited_during_the_run_is_left_alone() {
    let s = planned("-o PLAN.md");
    edit(&s, "claude.2", "Redis", "memory");
    s.step("claude.2", &format!("{}\necho MINE >$HOME/../repo/PLAN.md", s.read("../home/steps/claude.2")));
    has(&s.run("revise 'No Redis'").exits(1).says("is not rewritten").stdout, "memory");
    assert_eq!(s.read("PLAN.md"), "MINE\n");
}

#[test]
fn a_file_outside_the_repository_has_to_be_named() {
    let s = planned("-o ../PLAN.md");
    edit(&s, "claude.2", "Redis", "memory");
    has(&s.ok("revise 'No Redis'").says("is not rewritten").stdout, "memory");
    s.write("../PLAN.md", "# Plan\n- BY HAND\n- Allow 100\n");
    s.refused(&format!("revise {} Fewer", s.runs()[0].display()), "pass --plan");
    edit(&s, "claude.3", "100", "60");
    s.ok("revise --plan ../PLAN.md Fewer");
    assert_eq!(s.read("../PLAN.md"), "# Plan\n- BY HAND\n- Allow 60\n");
    has(&s.logged("claude.3", "prompt"), TASK);
}

#[test]
fn edits_by_hand_are_the_plan_whether_git_tracks_or_ignores_the_file() {
    for path in ["PLAN.md", "private/PLAN.md"] {
        let s = planned(&format!("-o {path}"));
        s.commit(".");
        s.write(path, "# Plan\n- BY HAND\n- Allow 100\n");
        edit(&s, "claude.2", "100", "60");
        s.run_in("src", "revise Fewer").exits(0).says("PLAN.md, as it is now");
        assert_eq!(s.read(path), "# Plan\n- BY HAND\n- Allow 60\n");
        assert!(s.logged("claude.2", "folder").trim().ends_with("/src"));
    }
}

#[test]
fn a_journal_cannot_have_a_private_file_read_as_its_plan() {
    let s = planned("-o PLAN.md");
    s.write("private/notes.md", "# PRIVATE");
    let journal = s.runs()[0].join("journal.jsonl");
    let recorded = s.read(&journal);
    for path in ["private/notes.md", ".env", "../home/steps/claude.1"] {
        std::fs::write(&journal, recorded.replace("\"PLAN.md\"", &format!("{path:?}"))).unwrap();
        s.refused("revise 'No Redis'", "pass --plan");
    }
}

#[test]
fn a_plan_needs_no_run_and_keeps_its_encoding_and_line_ends() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
    };
    type Saving<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let forms: [Saving; 4] = [
        &|text| text.replace('\n', "\r\n").into(),
        &|text| format!("\u{feff}{text}").into(),
        &|text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes),
        &|text| utf16(text, u16::to_be_bytes),
    ];
    for saved in forms {
        let s = Sandbox::new();
        s.uninstall("codex");
        let file = s.write("docs/my plan.MD", saved("# Größe\n- Use Redis\n- Allow 100\n"));
        edit(&s, "claude.1", "Redis\n- Allow 100", "memory\n- Allow 60");
        s.ok("revise 'docs/my plan.MD' Use less");
        assert_eq!(std::fs::read(file).unwrap(), saved("# Größe\n- Use memory\n- Allow 60\n"));
        lacks(&s.logged("claude.1", "prompt"), "## The task");
    }
}

#[test]
fn each_branch_keeps_to_its_own_plan_even_in_one_untracked_file() {
    let s = Sandbox::new();
    s.commit(".");
    for (call, branch) in [("claude.1", "first"), ("claude.2", "second")] {
        s.git(&["checkout", "-qb", branch]);
        s.answer(call, &format!("# Plan\n- For {branch}\n- Allow 100"));
        s.ok("--mode solo -a claude -o PLAN.md TASK");
    }
    has(&s.ok("runs").stdout, " first ");
    s.git(&["checkout", "-q", "first"]);
    has(&s.ok("show").stdout, "For first");
    has(&s.ok("rerun").stdout, "For first");
    edit(&s, "claude.3", "100", "60");
    has(&s.ok(&format!("revise {} Fewer", s.runs()[0].display())).says("another branch").stdout, "For first");
    has(&s.read("PLAN.md"), "For second\n- Allow 100");

    s.git(&["checkout", "-qb", "third"]);
    for command in ["revise Fewer", "verify", "show", "rerun"] {
        s.refused(command, "this branch has no");
    }
}

#[test]
fn rerun_takes_the_planning_run_and_a_flow_of_your_own_has_a_plan() {
    let s = Sandbox::new();
    s.answer("claude.1", "# Plan\n- Use Redis");
    s.flow(r#"ask a agent=claude text=x into=p; finish done output="{{ p }}""#, "").exits(0);
    edit(&s, "claude.2", "Redis", "memory");
    has(&s.ok("revise 'No Redis' -a claude").stdout, "memory");
    for call in 3..=5 {
        s.answer_with(&format!("claude.{call}"), &json!({"findings": []}));
    }
    s.piped("-w pr-review -a claude", DIFF).exits(0);
    has(&s.ok("rerun").says("paid for 0").stdout, "Redis");
    assert_eq!(s.ok("rerun --set format=gitlab").json(), json!([]));
    s.piped("rerun", DIFF).exits(0).says("pr_review");
}

#[test]
fn no_flag_is_accepted_and_then_ignored() {
    let s = planned("");
    for (flags, why) in [
        ("--mode ultra", "--mode"),
        ("--finalizer codex", "--finalizer"),
        ("--judge claude", "asks no judge"),
        ("--review-effort claude=low", "goes by --effort"),
        ("--model codex=big", "does not ask `codex`"),
        ("--set plan=Other", "gives that param itself"),
    ] {
        s.refused(&format!("revise 'No Redis' {flags}"), why);
        s.piped(&format!("verify {flags}"), DIFF).exits(2).says(why);
    }
    s.refused("revise PLNA.md 'No Redis'", "PLNA.md");
    s.piped("verify --base main", DIFF).exits(2).says("--base does not apply");
    lacks(&s.ok("verify --help").stdout, "placeholder");
}

#[test]
fn verify_takes_the_branch_from_git_and_a_committed_plan() {
    let s = Sandbox::new();
    s.commit(".");
    s.git(&["branch", "-M", "main"]);
    s.write("plan.md", "# Plan\n- THE STEP\n");
    s.refused("verify plan.md", "there is no change");
    s.git(&["checkout", "-qb", "work"]);
    s.write("src/limit.py", "COMMITTED\n");
    s.commit(".");
    s.write("src/new.py", "UNTRACKED\n");
    s.answer_with(
        "claude.1",
        &json!({"steps": [{"step": "1", "status": "done", "evidence": "E"}], "beyond": []}),
    );
    s.ok("verify plan.md -a claude").says("work against main");
    let prompt = s.logged("claude.1", "prompt");
    has(&prompt, "+COMMITTED");
    has(&prompt, "+UNTRACKED");
    s.piped("verify plan.md", b"fatal: bad revision").exits(2).says("needs a diff");
}

#[test]
fn nothing_but_a_fitting_edit_or_a_whole_plan_passes_for_a_revision() {
    for answer in [
        r#"{"edits": [{"find": "Lost", "replace": ""}]}"#,
        r#"{"edits": [], "rewritten": true}"#,
        "# New\n```json\n{\"edits\": []}\n```",
        "I could not do that.\n```json\n{\"edits\": []}\n```",
        r#"{"edits": [{"find": "Redis", "replace": "Redis"}]}"#,
        r#"{"edits": [{"find": "- Use Redis\n- Allow 100", "replace": "- Use memory\n(other steps unchanged)"}]}"#,
        "# Plan\n- Use memory\n\nThe rest is unchanged.\n```json\n{\"edits\": [], \"rewritten\": true}\n```",
        "# Plan\n- Use memory\n[...]\n```json\n{\"edits\": [], \"rewritten\": true}\n```",
        "## Changes made\n- No Redis\n```json\n{\"edits\": [], \"rewritten\": true}\n```",
        "Done:\n- No Redis\n```json\n{\"edits\": [], \"rewritten\": true}\n```",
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
    let steps =
        |status| json!({"steps": [{"step": "Limit", "status": status, "evidence": "See"}], "beyond": []});
    for (call, status, code) in [("claude.2", "missing", 3), ("claude.3", "departed", 0)] {
        s.answer(call, &steps(status).to_string());
        has(&s.piped("verify", DIFF).exits(code).stdout, "- Limit: See");
        for part in &["+THE CHANGE", "Use Redis"] {
            has(&s.logged(call, "prompt"), part);
        }
    }
    for call in &["claude.4", "claude.5"] {
        s.answer(call, r#"{"steps": [], "beyond": []}"#);
    }
    s.piped("verify", DIFF).exits(1);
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

#[test]
fn a_later_run_that_wrote_no_file_does_not_hide_the_edited_one() {
    let s = planned("-o PLAN.md");
    s.ok("rerun");
    s.write("PLAN.md", "# Plan\n- Use Redis\n- BY HAND");
    edit(&s, "claude.2", "Redis", "memory");
    has(&s.ok("revise -o - 'No Redis'").stdout, "BY HAND");
    s.refused("revise 'Allow fewer'", "name one of the two");
}

#[test]
fn a_named_file_keeps_its_task_and_agents_on_a_new_branch() {
    let s = planned("-o PLAN.md");
    s.git(&["checkout", "-qb", "feature"]);
    edit(&s, "claude.2", "Redis", "memory");
    s.ok("revise PLAN.md 'No Redis'");
    has(&s.logged("claude.2", "prompt"), TASK);
}

#[test]
fn a_wish_that_was_undone_no_longer_holds() {
    let s = planned("-o PLAN.md");
    let before = s.read("PLAN.md");
    edit(&s, "claude.2", "Redis", "memory");
    edit(&s, "claude.3", "100", "60");
    s.ok("revise 'UNDONE WISH'");
    s.write("PLAN.md", before + "- BY HAND\n");
    s.ok("revise 'Allow fewer'");
    lacks(&s.logged("claude.3", "prompt"), "UNDONE WISH");
}

#[test]
fn nothing_in_the_plans_file_is_replaced_unasked() {
    let s = planned("-o PLAN.md");
    s.piped("verify -o ./PLAN.md", DIFF).exits(2).says("the plan that is to be verified");
    s.write("own.json", json!({"plan": "# Plan", "owner": "me"}).to_string());
    s.refused("revise own.json 'No Redis'", "no run's result");
    s.write("PLAN.md", format!("# Plan\n- Use {}", s.env["OPENAI_API_KEY"]));
    s.refused("revise 'No Redis'", "masked");
}

#[test]
fn a_rewrite_cannot_leave_parts_out_and_plain_words_about_the_work_can_stay() {
    let plan =
        "# Plan\n## Steps\n1. Use Redis\n2. The rest stays unchanged.\n## Tests\n- One\n## Risks\n- None\n";
    let revised = |text: &str, code: i32| {
        let s = Sandbox::new();
        s.write("PLAN.md", plan);
        for call in ["claude.1", "claude.2"] {
            s.answer(call, &format!("{text}\n```json\n{}\n```", json!({"edits": [], "rewritten": true})));
        }
        s.run("revise PLAN.md -a claude 'No Redis'").exits(code);
        assert_eq!(s.read("PLAN.md") == plan, code == 1, "{text}");
    };
    revised("# Plan\n## Steps\n1. Use memory\n2. Count", 1);
    revised("# Queue\n1. Add one", 0);
    let stand_ins = [
        "(Steps 2-4 unchanged)",
        "Steps 2–4 remain as they are.",
        "_No changes._",
        "...",
        "<!-- existing steps -->",
        "The rest of the plan is unchanged.",
    ];
    for stand_in in stand_ins {
        revised(&plan.replace("- One", stand_in), 1);
    }
    revised(&plan.replace("- One", "- Test the 429, and that everything else stays the same."), 0);
}
