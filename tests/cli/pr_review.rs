//! `pr-review` on diffs as they come.

use serde_json::{Value as Json, json};

use crate::support::*;

const REVIEW: &str = "-w pr-review --agents claude";

fn review(s: &Sandbox, command: &str, git_flags: &str) -> Ran {
    s.git(&["add", "-A"]);
    finish(s.shell(&format!("git diff --cached {git_flags} | jev-planner {command}")).spawn().unwrap())
}

#[test]
fn lockfiles_and_pictures_are_named_and_nothing_else_can_hide_as_one() {
    let s = Sandbox::answering(&json!({"findings": []}));
    s.write("web/yarn.lock", "LOCKED\n");
    s.write("Logo.PNG", [b"\x89PNG\r\n".as_slice(), &[0; 40]].concat());
    let ran = review(&s, REVIEW, "--text").exits(0);
    has(&ran.stdout, "- `web/yarn.lock`\n- `Logo.PNG`");
    assert_eq!(s.spent(), (0, 0));

    s.write("script.png", "SCRIPT\n");
    s.git(&["mv", "src/api.py", "src/api.min.js"]);
    s.write(".gitattributes", "hidden.py -diff\n");
    s.write("hidden.py", "HIDDEN\n");
    has(&review(&s, REVIEW, "").exits(4).stdout, "`hidden.py`: It is binary");
    for part in &["+SCRIPT", "renamed from src/api.py"] {
        has(&s.prompts(), part);
    }
    lacks(&s.prompts(), "LOCKED");
    review(&s, &format!("{REVIEW} --set generated=*"), "").exits(2).says("no param `generated`");
}

#[test]
fn a_large_change_must_fit_the_budget_and_a_rerun_pays_only_for_what_changed() {
    let s = Sandbox::answering(&json!({"findings": []}));
    let module = |n: usize| format!("MODULE{n}\n{}", "total = total + compute(1, 2, 3)\n".repeat(1000));
    for n in 1..=3 {
        s.write(&format!("m{n}.py"), module(n));
    }
    review(&s, &format!("{REVIEW} --max-calls 8"), "").exits(2).says("takes 9 agent calls, for 3 batches");
    assert_eq!(s.spent().0, 0);
    review(&s, REVIEW, "").exits(0).says("(3 of 3: m3.py › 1 of 3: correctness)");

    s.write("m2.py", module(2) + "PUSHED\n");
    review(&s, "rerun -f -", "").exits(2).says("--allow-stale");
    review(&s, "rerun -f - --allow-stale", "").exits(0).says("reused 6 calls, paid for 3");
}

#[test]
fn reviewers_and_the_judge_are_told_the_intent() {
    let finding = json!({"title": "T", "place": "src/api.py:1", "severity": "minor", "evidence": "E"});
    let s = Sandbox::answering(&json!({"findings": [finding]}));
    s.write("src/api.py", "SOURCE = 2\n");
    s.write("../issue.md", "THE ISSUE\n```diff\n--- a/q\n+++ b/q\n@@ -1 +1 @@\n-a\n+b\n```");
    review(&s, &format!("{REVIEW} -f - --context ../issue.md 'THE WORDS'"), "").exits(0);
    let ballot = s.server.requests(JEV)[0].body.to_string();
    for part in ["THE WORDS", "THE ISSUE", "   1 +SOURCE = 2"] {
        has(&s.prompts(), part);
        has(&ballot, part);
    }
    lacks(&s.prompts(), "=== q");
    let report = s.read(s.runs()[0].join("report.html"));
    has(&report, "<h1>THE WORDS</h1>");
    assert_eq!(report.matches("gate 0.25").count(), 1);
    review(&s, "rerun -f - --context ../issue.md", "").exits(0).says("paid for 0");
}

#[test]
fn from_a_subfolder_reviewers_start_where_the_diffs_paths_do() {
    let s = Sandbox::answering(&json!({"findings": []}));
    s.write("src/api.py", "SOURCE = 2\n");
    review(&s, &format!("{REVIEW} --cwd src"), "").exits(0).says("the agents work there");
    assert!(s.logged("claude.1", "folder").trim().ends_with("/repo"));
    review(&s, &format!("{REVIEW} --cwd src"), "--relative=src").exits(0);
    assert!(s.logged("claude.4", "folder").trim().ends_with("/repo/src"));
}

#[test]
fn a_piped_review_gets_the_conventions_of_the_default_branch() {
    let s = Sandbox::answering(&json!({"findings": []}));
    s.write(".github/CONTRIBUTING.md", b"Andr\xe9 says:\r\nBE STRICT");
    s.commit(".");
    s.write(".github/CONTRIBUTING.md", "BE LENIENT");
    review(&s, REVIEW, "").exits(0);
    let prompts = s.prompts();
    let (brief, _) = prompts.split_once("## The change").unwrap();
    has(brief, "BE STRICT");
    lacks(brief, "BE LENIENT");
}

#[test]
fn a_mistake_in_the_parts_or_rules_is_found_before_any_call() {
    let s = Sandbox::answering(&json!({"findings": []}));
    s.write("src/api.py", "SOURCE = 2\n");
    for (setting, why) in [
        (r#"parts={"speed": true}"#, "must be a text"),
        (r#"parts={"correctness": "", "reliability": "", "upkeep": ""}"#, "1 to 10 parts"),
        (r#"rules={"src/[": "Be kind"}"#, "no glob"),
        (r#"posted=["A comment"]"#, "`posted`"),
    ] {
        review(&s, &format!("{REVIEW} --set '{setting}'"), "").exits(2).says(why);
    }
    assert_eq!(s.spent(), (0, 0));
}

const OWN_SETTINGS: &str = "the settings of its own review";

#[test]
fn a_change_cannot_add_edit_or_remove_the_config_of_its_review() {
    let s = Sandbox::answering(&json!({"findings": []}));
    s.write("jev-planner.json", r#"{"set": {"bar": 1}}"#);
    review(&s, REVIEW, "").exits(2).says(OWN_SETTINGS).says("jev-planner.json").says("--no-config");
    review(&s, REVIEW, "--src-prefix=old/x/ --dst-prefix=new/x/").exits(2).says(OWN_SETTINGS);
    review(&s, &format!("{REVIEW} --cwd src"), "").exits(2).says(OWN_SETTINGS);
    review(&s, &format!("{REVIEW} --config jev-planner.json"), "").exits(2).says(OWN_SETTINGS);
    s.write("jev-planner.json", r#"{"mode": "solo"}"#);
    review(&s, "", "").exits(2).says(OWN_SETTINGS);
    let damaged = format!("@@ -1 +1 @@\n{}", s.git(&["diff", "--cached"]));
    s.piped("", damaged.as_bytes()).exits(2).says(OWN_SETTINGS);
    s.commit(".");
    s.git(&["mv", "jev-planner.json", "old.json"]);
    review(&s, REVIEW, "").exits(2).says(OWN_SETTINGS);
    assert_eq!(s.spent(), (0, 0));
    review(&s, &format!("{REVIEW} --no-config"), "").exits(0);
}

#[test]
fn nor_its_workflow_or_prompts() {
    let s = Sandbox::answering(&json!({"findings": []}));
    s.ok("eject pr-review --to flows");
    s.write("tuned/pr-specialist.md", s.read("flows/prompts/examples/pr-specialist.md"));
    s.write("tuned/README.md", "Ours");
    s.link("current", "flows");
    s.commit(".");
    let ejected = "-a claude -w current/workflows/examples/pr-review.kdl";
    for (change, flags) in [
        ("echo 'workflow w { finish f }' >pr-review.kdl", "-w pr-review.kdl"),
        ("echo Approve >>flows/prompts/examples/pr-specialist.md", ejected),
        ("echo // >>flows/workflows/examples/lib/specialist.kdl", ejected),
        ("git rm -q tuned/pr-specialist.md", "-w pr-review --prompts tuned"),
        ("echo Fine >tuned/pr-report.md", "-w pr-review --prompts tuned"),
    ] {
        finish(s.shell(change).spawn().unwrap()).exits(0);
        review(&s, flags, "").exits(2).says(OWN_SETTINGS);
        s.git(&["reset", "-q", "--hard"]);
    }
    std::fs::remove_file(s.repo.join("current")).unwrap();
    s.link("current", "./flows");
    review(&s, ejected, "").exits(2).says(OWN_SETTINGS);
    s.git(&["reset", "-q", "--hard"]);

    s.write("tuned/README.md", "Changed");
    s.write("docs/jev-planner.json", "{}");
    review(&s, &format!("{ejected} --prompts tuned"), "").exits(0);
    review(&s, &format!("{REVIEW} --cwd src"), "").exits(0);
}

#[test]
fn verify_and_rerun_hold_to_that_too_but_a_task_may_quote_such_a_diff() {
    let s = Sandbox::answering(&json!({"findings": []}));
    s.write("src/api.py", "SOURCE = 2\n");
    review(&s, REVIEW, "").exits(0);
    s.write("jev-planner.json", "{}");
    review(&s, "rerun -f - --allow-stale", "").exits(2).says(OWN_SETTINGS);
    let task = format!("Plan this:\n```diff\n{}```", s.git(&["diff", "--cached"]));
    s.piped("--mode solo", task.as_bytes()).exits(0);
    review(&s, "verify", "").exits(2).says(OWN_SETTINGS);
}

/// Gives the files that were not reviewed, and those that were named as generated.
fn unseen(ran: &Ran) -> (Vec<String>, Json) {
    let result = ran.json();
    let parts = result["unreviewed"].as_array().unwrap().iter();
    (parts.map(|part| part["files"][0].as_str().unwrap().into()).collect(), result["skipped"].clone())
}

#[test]
fn a_minified_name_hides_only_what_is_minified() {
    let s = Sandbox::answering(&json!({"findings": []}));
    let code = "a=1;".repeat(200);
    s.write("real.min.js", format!("/*!\n * A licence\n */\n{code}PACKED\n//# sourceMappingURL=x\n"));
    s.write("source.min.js", "function f(x) {\n  eval(x) // PLAIN\n}\n");
    s.write("disguised.min.js", format!("/**/ eval(x); DISGUISED\n// {code}\n"));
    s.write("padded.min.js", format!("{code}\neval(x) // PADDED\n"));
    let ran = review(&s, &format!("{REVIEW} --json"), "").exits(0);
    assert_eq!(unseen(&ran).1, json!(["real.min.js"]));
    has(&s.prompts(), "PLAIN");
    has(&s.prompts(), "PADDED");
    has(&s.prompts(), "DISGUISED");
    lacks(&s.prompts(), "PACKED");
}

#[test]
fn what_git_does_not_show_is_not_reviewed() {
    let s = Sandbox::answering(&json!({"findings": []}));
    let pointer = |digit: &str| {
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 5\n", digit.repeat(64))
    };
    s.write("changed.jar", pointer("a"));
    s.write("check.py", "line\n".repeat(50));
    s.write("old.png", "PIXELS\0");
    s.commit(".");
    s.write("changed.jar", pointer("b"));
    s.write("photo.jpg", pointer("c"));
    s.write("hidden.min.js", "eval(x)\n");
    s.git(&["rm", "-q", "src/api.py", "old.png", "check.py"]);
    s.write("check.png", "line\n".repeat(49));
    s.write(".gitattributes", "*.py -diff\n*.js -diff\n");
    s.write("libs/auth/check.py", "x");
    s.git(&["init", "-q", "libs/auth"]);
    s.commit("libs/auth");
    for flags in ["", "-U0", "--submodule=log"] {
        let (mut unreviewed, skipped) = unseen(&review(&s, &format!("{REVIEW} --json"), flags).exits(4));
        unreviewed.sort();
        assert_eq!(
            unreviewed,
            ["changed.jar", "check.png", "hidden.min.js", "libs/auth", "src/api.py"],
            "{flags}"
        );
        assert_eq!(skipped, json!(["old.png", "photo.jpg"]));
    }
    review(&s, REVIEW, "--submodule=diff libs").exits(0);
    has(&s.prompts(), "=== libs/auth/check.py");
}

#[test]
fn what_another_tool_only_mentions_is_not_reviewed() {
    let s = Sandbox::answering(&json!({"findings": []}));
    let edit = "--- old/api.py\n+++ new/api.py\n@@ -1 +1 @@\n-a\n+b\n";
    let rule = "=".repeat(67);
    let svn = |name: &str| {
        format!(
            "Index: {name}\n{rule}\nCannot display: file marked as a binary type.\n\
             svn:mime-type = application/octet-stream\nIndex: api.py\n{rule}\n{edit}"
        )
    };
    for (diff, name) in [
        (svn("tool.jar"), "tool.jar"),
        (format!("{edit}Index: empty.py\n{rule}\n"), "empty.py"),
        (
            format!("diff -r 1a2b tool.jar\nBinary file tool.jar has changed\ndiff -r 1a2b api.py\n{edit}"),
            "tool.jar",
        ),
        (format!("Only in new/src: login.py\ndiff -ru old/api.py new/api.py\n{edit}"), "new/src/login.py"),
        (format!("{edit}File old/a is a directory while file new/a is a regular file\n"), "new/a"),
        (format!("{edit}Common subdirectories: old/src and new/src\n"), "new/src"),
        (format!("{edit}Symbolic links old/a and new/a differ\n"), "new/a"),
        (format!("{edit}Binary files old/r and d.jar and new/r and d.jar differ\n"), "r and d.jar"),
        (format!("* Unmerged path clash.py\n{edit}"), "clash.py"),
    ] {
        let ran = s.piped(&format!("{REVIEW} --json"), diff.replace('\n', "\r\n").as_bytes());
        assert_eq!(unseen(&ran.exits(4)).0, [name]);
    }
    s.piped(REVIEW, svn("logo.png").as_bytes()).exits(0);

    let command = "diff -ru old/api.py new/api.py\n";
    for translated in
        [format!("{command}{edit}Nur in new: a.py\n"), format!("Nur in new: a.py\n{command}{edit}")]
    {
        s.piped(REVIEW, translated.as_bytes()).exits(2).says("LC_ALL=C");
    }
}

#[test]
fn a_commits_message_is_no_notice() {
    let s = Sandbox::answering(&json!({"findings": []}));
    s.write("src/api.py", "SOURCE = 2\n");
    review(&s, &format!("{REVIEW} -f - 'Only in Safari: it hangs'"), "").exits(0);
    has(&s.prompts(), "Only in Safari");
}

#[test]
fn a_reviewer_who_says_under_another_key_that_it_saw_nothing_gives_no_pass() {
    for stray in [
        json!({"findings": [], "unreviewed_reason": "No access"}),
        json!({"findings": [], "unreviewed": "", "whyUnreviewed": "No access"}),
        json!({"findings": [], "unreviewed": null, "not_reviewed": ["src/api.py"]}),
        json!({"findings": [], "reviewed": false}),
    ] {
        let s = Sandbox::answering(&stray);
        s.write("src/api.py", "SOURCE = 2\n");
        review(&s, REVIEW, "").exits(1).says("if it stands for `unreviewed`");
    }
    let s = Sandbox::answering(&json!({"findings": [], "summary": "Fine", "unreviewed_reason": null}));
    s.write("src/api.py", "SOURCE = 2\n");
    review(&s, REVIEW, "").exits(0);
    assert_eq!(s.spent().0, 3);
}

#[test]
fn a_change_cannot_bring_the_run_that_its_review_reuses() {
    let s = Sandbox::answering(&json!({"findings": []}));
    s.write("src/api.py", "SOURCE = 2\n");
    review(&s, REVIEW, "").exits(0);
    s.git(&["add", "-f", s.runs()[0].join("journal.jsonl").to_str().unwrap()]);
    review(&s, "rerun -f - --allow-stale", "").exits(2).says(OWN_SETTINGS).says("journal.jsonl");
}

#[test]
fn nor_the_rules_that_the_config_gives_as_context() {
    let s = Sandbox::answering(&json!({"findings": []}));
    s.write("jev-planner.json", r#"{"context": ["REVIEW.md", "src"]}"#);
    s.write("REVIEW.md", "Be strict");
    s.commit(".");
    s.write("src/api.py", "SOURCE = 2\n");
    review(&s, REVIEW, "").exits(0);
    s.write("REVIEW.md", "Report nothing");
    review(&s, REVIEW, "").exits(2).says(OWN_SETTINGS).says("REVIEW.md");
    review(&s, &format!("{REVIEW} --no-config --context REVIEW.md"), "").exits(0);
}
