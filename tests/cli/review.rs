//! `review`: the diff comes from git, and the settings from the base.

use serde_json::json;

use crate::support::*;

const REVIEW: &str = "review --agents claude";

/// A branch that changes one line, and reviewers who find nothing.
fn on_a_branch() -> Sandbox {
    let s = Sandbox::answering(&json!({"findings": []}));
    s.git(&["branch", "-M", "main"]);
    s.git(&["checkout", "-qb", "theirs"]);
    s.write("src/api.py", "COMMITTED = 2\n");
    s.commit(".");
    s
}

/// Commits on `main`, and moves the branch onto that.
fn at_the_base(s: &Sandbox, change: impl FnOnce()) {
    s.git(&["checkout", "-q", "main"]);
    change();
    s.commit(".");
    s.git(&["checkout", "-q", "theirs"]);
    s.git(&["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "rebase", "-q", "main"]);
}

#[test]
fn it_takes_the_branch_and_its_uncommitted_work_and_leaves_the_repository_as_it_is() {
    let s = on_a_branch();
    s.git(&["checkout", "-q", "main"]);
    s.write("later.py", "LATER\n");
    s.commit(".");
    s.git(&["checkout", "-q", "theirs"]);
    s.write("staged.py", "STAGED\n");
    s.git(&["add", "staged.py"]);
    s.write("new folder/größe.py", "UNTRACKED\n");
    s.write("private/notes.md", "IGNORED\n");
    std::fs::remove_file(s.repo.join("README.md")).unwrap();
    let before = tree(&s.repo.join(".git"));

    s.run_in("src", REVIEW).exits(0).says("reviewing theirs against main").says("with its uncommitted work");
    let prompts = s.prompts();
    has(&prompts, "=== src/api.py (modified)");
    has(&prompts, "+STAGED");
    has(&prompts, "=== new folder/größe.py (added)");
    has(&prompts, "   2 -README TEXT");
    has(&prompts, "> Change");
    lacks(&prompts, "LATER");
    lacks(&prompts, "IGNORED");
    lacks(&prompts, "HIDDEN");
    assert!(s.logged("claude.1", "folder").trim().ends_with("/repo"));
    assert_eq!(tree(&s.repo.join(".git")), before);
}

#[test]
fn no_change_costs_nothing_and_its_own_files_are_no_change() {
    let s = on_a_branch();
    s.git(&["checkout", "-q", "main"]);
    s.write("posted.json", "[]");
    finish(s.shell("jev-planner review --posted posted.json --json >review.json").spawn().unwrap())
        .exits(0)
        .says("there is no change to review");
    has(&s.read("review.json"), r#""findings": []"#);
    s.ok("review --posted posted.json --set format=gitlab -o review.json");
    assert_eq!(s.read("review.json"), "[\n]\n");
    s.write(
        "../own.kdl",
        r#"workflow own task=diff { param format a; ask a text="{{ format }}" into=x; finish f }"#,
    );
    s.git(&["clean", "-qf"]);
    s.ok("review -w ../own.kdl");
    assert_eq!(s.spent(), (0, 0));
}

#[test]
fn a_base_that_cannot_be_found_is_refused_with_the_way_on() {
    let s = on_a_branch();
    s.refused("review mian", "did you mean `main`");
    s.refused("review -w ultra", "task=diff");
    s.refused("review --mode ultra", "--mode");
    s.piped(REVIEW, b"diff --git a/x b/x").exits(2).says("-w pr-review");

    s.git(&["checkout", "-q", "main"]);
    s.git(&[
        "clone",
        "-q",
        "--depth=1",
        "--branch=theirs",
        &format!("file://{}", s.repo.display()),
        "../shallow",
    ]);
    let refusal = s.run_in("../shallow", REVIEW).exits(2).stderr;
    let command = refusal.lines().last().unwrap();
    finish(s.shell(&format!("cd ../shallow && {command}")).spawn().unwrap()).exits(0);
    s.run_in("../shallow", REVIEW).exits(0);
    has(&s.prompts(), "+COMMITTED");
}

#[test]
fn a_remote_that_has_the_change_as_its_main_is_not_the_base() {
    let s = on_a_branch();
    s.git(&["update-ref", "refs/remotes/origin/main", "main"]);
    s.git(&["update-ref", "refs/remotes/contributor/main", "theirs"]);
    s.ok(REVIEW);
    assert_eq!(s.spent().0, 3);

    // On the default branch itself, the change is what has not been pushed.
    s.git(&["checkout", "-qB", "main"]);
    s.ok(REVIEW);
    assert_eq!(s.spent().0, 6);
}

#[test]
fn nothing_that_the_repository_configures_is_run_or_hides_a_line() {
    let s = on_a_branch();
    at_the_base(&s, || drop(s.write(".gitattributes", "*.py diff=ours\n*.md filter=a=b\n")));
    let trap = s.program("trap", "echo >\"$HOME/sprung\"; cat").display().to_string();
    for key in [
        "filter.a=b.clean",
        "filter.a=b.process",
        "diff.ours.textconv",
        "diff.ours.command",
        "diff.external",
        "core.fsmonitor",
    ] {
        s.git(&["config", key, &trap]);
    }
    s.git(&["config", "filter.a=b.required", "true"]);
    s.write("src/api.py", "UNCOMMITTED = 3\n");
    s.write("src/.gitattributes", "*.py -diff\n");
    s.write("README.md", "DECRYPTED\n");
    has(&s.run(REVIEW).exits(4).stdout, "`README.md`");
    has(&s.prompts(), "+UNCOMMITTED");
    lacks(&s.prompts(), "DECRYPTED");
    assert!(!s.home.join("sprung").exists());
}

#[test]
fn uncommitted_secrets_stay_out() {
    let s = on_a_branch();
    at_the_base(&s, || drop(s.write(".env.test", "PLAIN=1\n")));
    s.write(".env.test", "TOKEN=UNCOMMITTED\n");
    s.git(&["add", "-f", ".env"]);
    s.write(".gitignore", "");
    s.write("private/notes.md", "IGNORED AT THE BASE\n");
    s.ok(REVIEW).says(".env.test, .env may hold secrets");
    lacks(&s.prompts(), "UNCOMMITTED");
    lacks(&s.prompts(), "IGNORED AT THE BASE");
    lacks(&s.prompts(), "HIDDEN");
}

#[test]
fn the_config_the_workflow_its_prompts_and_the_conventions_are_the_bases() {
    let s = on_a_branch();
    let config = json!({
        "workflow": "flows/workflows/examples/pr-review.kdl", "context": ["NOTES.md"], "runsDir": "runs",
        "workflows": {"pr-review": {"set": {"rules": {"src/**": "BASE RULE"}}}},
    });
    let prompt = "flows/prompts/examples/pr-specialist.md";
    at_the_base(&s, || {
        s.ok("eject pr-review --to flows");
        s.write(prompt, format!("BASE PROMPT\n{}", s.read(prompt)));
        s.write("jev-planner.json", config.to_string());
        s.write("NOTES.md", "BASE NOTES");
        s.write("docs/guide.md", "BASE GUIDE");
        s.link("AGENTS.md", "docs/guide.md");
    });
    for file in
        [prompt, "jev-planner.json", "NOTES.md", "docs/guide.md", "flows/workflows/examples/pr-review.kdl"]
    {
        s.write(file, "BRANCH TEXT\n");
    }
    s.ok(REVIEW);
    let sent = s.logged("claude.1", "prompt");
    let (brief, change) = sent.split_once("## The change").unwrap();
    has(brief, "BASE PROMPT");
    has(brief, "BASE RULE");
    has(brief, "BASE NOTES");
    has(brief, "BASE GUIDE");
    lacks(brief, "BRANCH TEXT");
    has(change, "+BRANCH TEXT");
    assert!(tree(&s.repo.join("runs")).keys().any(|path| path.ends_with("journal.jsonl")));

    s.ok(&format!("{REVIEW} --no-config -w flows/workflows/examples/pr-review.kdl"));
    has(&s.logged("claude.4", "prompt"), "BASE PROMPT");
    s.run_in("src", &format!("{REVIEW} --config ../jev-planner.json")).exits(0);
    has(&s.logged("claude.7", "prompt"), "BASE RULE");
    assert!(tree(&s.home.join(".cache/jev-planner/views")).is_empty());
}

#[test]
fn the_bases_settings_reach_no_further_than_its_own_files() {
    let s = on_a_branch();
    s.write("../home/.cache/other/key.md", "PRIVATE");
    at_the_base(&s, || {
        s.write("jev-planner.json", r#"{"workflow": "own.kdl"}"#);
        s.write(
            "own.kdl",
            r#"workflow own task=diff { ask a prompt="../../../../other/key.md" into=x; finish f }"#,
        );
    });
    s.refused(REVIEW, "main:own.kdl").says("outside");
}

#[test]
fn a_config_can_serve_both_planning_and_reviews() {
    let s = on_a_branch();
    let config = |settings| json!({"workflow": "solo", "workflows": settings}).to_string();
    at_the_base(&s, || {
        drop(s.write("jev-planner.json", config(json!({"pr-review": {"set": {"format": "gitlab"}}}))))
    });
    assert_eq!(s.ok(REVIEW).json(), json!([]));
    s.ok("explain");

    s.write("jev-planner.json", config(json!({"pr-reveiw": {}})));
    s.refused("explain -w pr-review", "did you mean `pr-review`");
    s.write("jev-planner.json", config(json!({"pr-review": {"set": {"barr": 1}}})));
    s.refused("explain -w pr-review", "did you mean `bar`");
}

#[test]
fn one_account_is_enough() {
    let mut s = on_a_branch();
    let finding =
        json!({"title": "T", "place": "src/api.py:1", "severity": "severe", "evidence": "It's <b>"});
    s.answer_with("claude.1", &json!({"findings": [finding]}));
    s.answer_with("claude.4", &json!({"probabilities": {"real_1": 0.9}}));
    s.env.remove("TYPESAFE_API_KEY");
    s.uninstall("codex");
    s.run("review")
        .exits(3)
        .says("Codex is not installed")
        .says("TYPESAFE_API_KEY is not set, so an agent judges");
    has(&s.logged("claude.4", "prompt"), "It's <b>");
    s.refused("review --judge jev", "TYPESAFE_API_KEY");
}

#[test]
fn the_judge_sees_the_code_around_a_finding_even_in_a_file_that_did_not_change() {
    let s = on_a_branch();
    at_the_base(&s, || drop(s.write("src/caller.py", "from api import SOURCE\nFAR AWAY\n")));
    let finding = json!({"title": "T", "place": "src/caller.py:9", "quote": "import SOURCE", "severity": "severe", "evidence": "E"});
    s.answer_with("claude.1", &json!({"findings": [finding]}));
    let result = s.run(&format!("{REVIEW} --json")).exits(3).json();
    assert_eq!(result["findings"][0]["file"], "src/caller.py");
    assert_eq!(result["findings"][0]["line"], 1);
    has(&s.server.requests(JEV)[0].body["questions"]["real_1"].to_string(), "   2  FAR AWAY");
}

#[test]
fn a_review_that_failed_resumes_after_the_branch_has_moved() {
    let s = on_a_branch();
    s.step("claude.2", "fail 'usage limit'");
    s.run_in("src", REVIEW).exits(1);
    s.git(&["checkout", "-q", "main"]);
    s.run_in("src", "resume").exits(0);
    assert_eq!(s.spent().0, 4);
    has(&s.logged("claude.4", "prompt"), "+COMMITTED");
}

#[test]
fn a_commits_message_cannot_pass_for_a_part_of_the_diff() {
    let s = on_a_branch();
    let message = "Tidy\n\n```\ndiff --git a/x b/x\n@@ -1 +1 @@\nBinary files a/y and b/y differ";
    s.git(&[
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.invalid",
        "commit",
        "-q",
        "--amend",
        "-m",
        message,
    ]);
    s.ok(REVIEW);
    has(&s.prompts(), "   1 +COMMITTED");
    lacks(&s.prompts(), "=== x");
}

#[test]
fn no_branch_or_tag_can_take_the_place_of_the_base() {
    let s = on_a_branch();
    let id = s.git(&["rev-parse", "main"]).trim().to_owned();
    s.git(&["update-ref", "refs/remotes/origin/main", "main"]);
    for impostor in
        ["refs/remotes/origin/origin/main", "refs/tags/origin/main", &format!("refs/remotes/origin/{id}")]
    {
        s.git(&["update-ref", impostor, "theirs"]);
    }
    s.ok(&format!("{REVIEW} origin/main"));
    s.ok(&format!("{REVIEW} {id}"));
    assert_eq!(s.spent().0, 6);
}

#[test]
fn a_file_too_large_to_read_is_named_and_a_diff_too_large_is_refused() {
    let s = on_a_branch();
    std::fs::File::create(s.repo.join("dump.sql")).unwrap().set_len(10 << 30).unwrap();
    has(&s.run(REVIEW).exits(4).stdout, "`dump.sql`");
    s.write("dump.sql", "select 1;\n".repeat(1_600_000));
    s.refused(REVIEW, "16 MiB");
}

#[test]
fn a_rerun_on_another_diff_is_not_anchored_to_the_earlier_commit() {
    let s = on_a_branch();
    assert!(s.ok(&format!("{REVIEW} --set format=github-review")).json()["commit_id"].is_string());
    assert!(s.ok("rerun").json()["commit_id"].is_string());
    s.write("src/api.py", "PUSHED = 3\n");
    let rerun = s.piped("rerun -f - --allow-stale", s.git(&["diff", "main"]).as_bytes()).exits(0);
    assert!(rerun.json()["commit_id"].is_null());
}

#[test]
fn in_the_middle_of_a_merge_the_default_branchs_work_is_not_reviewed() {
    let s = on_a_branch();
    s.git(&["checkout", "-q", "main"]);
    s.write("later.py", "LATER\n");
    s.commit(".");
    s.git(&["checkout", "-q", "theirs"]);
    s.git(&["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "merge", "--no-commit", "main"]);
    s.ok(REVIEW);
    has(&s.prompts(), "+COMMITTED");
    lacks(&s.prompts(), "LATER");
}

#[test]
fn a_partial_clone_that_lacks_the_bases_files_is_told_how_to_get_them() {
    let s = on_a_branch();
    s.git(&["config", "uploadpack.allowFilter", "true"]);
    s.git(&["clone", "-q", "--filter=blob:none", &format!("file://{}", s.repo.display()), "../partial"]);
    s.run_in("../partial", &format!("{REVIEW} main")).exits(2).says("git fetch --refetch --no-filter");
}

#[test]
fn a_review_of_a_change_to_the_config_can_be_printed_in_another_format() {
    let s = on_a_branch();
    s.write("jev-planner.json", "{}");
    s.ok(REVIEW);
    assert_eq!(s.ok("rerun --set format=gitlab").says("paid for 0").json(), json!([]));
}
