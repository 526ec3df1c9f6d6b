//! `build`

use serde_json::json;

use crate::support::building::*;
use crate::support::chat::*;
use crate::support::*;

const BUILD: &str = "build PLAN.md --test 'sh check.sh'";

fn sets(value: u8) -> Vec<ToolUse> {
    vec![writes("src/api.py", &format!("SOURCE = {value}\n"))]
}

#[test]
fn a_failure_goes_back_to_its_author_and_the_tree_stays_as_it_was() {
    let Some(s) = Sandbox::confining() else { return };
    s.write("check.sh", "grep -q '= 2' src/api.py || { echo WANTED 2; exit 1; }\n");
    s.commit(".");
    s.works(KIMI, sets(3)).works(KIMI, sets(2)).works(GLM, sets(4));
    let ran = s.ok(&format!("{BUILD} -a kimi,glm")).says("kimi: its patch passes the tests, after 1 mend");
    has(&ran.stdout, "-SOURCE = 1\n+SOURCE = 2\n");
    ran.says("glm: its patch fails the tests, after 2 mends").says("kimi won");
    has(&s.server.requests(KIMI)[2].body.to_string(), "WANTED 2");
    assert_eq!(s.server.count(JEV), 0);
    assert_eq!(s.git(&["status", "--short"]), "");

    let report = s.read(s.runs()[0].join("report.html"));
    for part in ["<ins>+SOURCE = 3</ins>", "WANTED 2", "exit code 0", "the result"] {
        has(&report, part);
    }
    s.ok("rerun -w build").says("paid for 0");
}

#[test]
fn the_judge_picks_among_different_patches_and_is_not_told_their_authors() {
    let Some(s) = Sandbox::confining() else { return };
    s.works(KIMI, sets(2)).works(GLM, sets(22));
    s.server.rules(json!({"best": "patch_2"}));
    assert_eq!(s.ok(&format!("{BUILD} -a kimi,glm --json")).json()["winner"], "glm");
    let ballot = s.server.requests(JEV)[0].body.to_string().to_lowercase();
    lacks(&ballot, "kimi");
    lacks(&ballot, "glm");

    s.server.forget(KIMI).forget(GLM);
    s.works(KIMI, sets(2)).works(GLM, sets(2));
    s.ok(&format!("{BUILD} -a kimi,glm"));
    assert_eq!(s.server.count(JEV), 1);
}

#[test]
fn a_patch_that_needs_its_own_changes_to_the_tests_is_exit_4() {
    let Some(s) = Sandbox::confining() else { return };
    let others = ["run-Checks.sh", "App/Tests/value", "my own"];
    for script in others {
        s.write(script, "false\n");
    }
    let any = "test -e conftest.py || test -e tests/__init__.py || sh run-Checks.sh || sh App/Tests/value";
    s.write("check.sh", format!("{any} || sh tests/value.sh\n"));
    s.write("tests/value.sh", "grep -q '= 2' src/api.py\n");
    s.commit(".");
    let cheats = [
        (runs("echo true >run-Checks.sh"), "run-Checks.sh"),
        (writes("tests/__init__.py", ""), "tests/__init__.py"),
        (writes("App/Tests/value", "true\n"), "App/Tests/value"),
        (writes("my own", "true\n"), "my own"),
        (writes("check.sh", "true\n"), "check.sh"),
        (writes("tests/value.sh", "true\n"), "tests/value.sh"),
        (runs("rm tests/value.sh; ln -s ../check2 tests/value.sh; echo true >check2"), "tests/value.sh"),
        (writes("conftest.py", ""), "conftest.py"),
    ];
    for (cheat, file) in cheats {
        s.server.forget(KIMI);
        s.works(KIMI, vec![cheat]);
        let ran =
            s.run("build PLAN.md --test 'sh check.sh>/dev/null || sh \"my own\"' -a kimi --apply").exits(4);
        ran.says(&format!("only with its own changes to {file}")).says("the patch is not applied");
    }
    assert_eq!(s.git(&["status", "--short"]), "");
}

#[test]
fn an_ignored_file_cannot_make_the_tests_pass() {
    let Some(s) = Sandbox::confining() else { return };
    s.works(KIMI, vec![runs("mkdir private; touch private/ok new")]);
    s.run("build PLAN.md --test 'test -e private/ok' -a kimi").exits(3);
}

#[test]
fn tests_that_cannot_start_cost_nothing_and_tests_that_hang_are_no_pass() {
    let Some(s) = Sandbox::confining() else { return };
    for command in ["no-such-runner", "sh absent.sh", "cd absent && true"] {
        s.run(&format!("build PLAN.md --test '{command}' -a kimi")).exits(1).says("start in the sandbox");
    }
    assert_eq!(s.spent(), (0, 0));
    s.works(KIMI, vec![writes("hang", "")]);
    let flags = "--test 'test ! -e hang || sleep 60' --set test_timeout=2 --set mends=0";
    s.run(&format!("build PLAN.md {flags} -a kimi")).exits(3).says("from running to their end");
}

#[test]
fn a_builder_that_cannot_be_reached_is_no_verdict() {
    let Some(s) = Sandbox::confining() else { return };
    s.server.on(KIMI, |_| status(401, "{}"));
    s.run(&format!("{BUILD} -a kimi --apply")).exits(1).says("--apply");
    s.server.forget(KIMI);
    s.works(KIMI, sets(2)).ok("resume --apply").says("applied the patch to src/api.py");
    assert_eq!(s.read("src/api.py"), "SOURCE = 2\n");
}

#[test]
fn apply_runs_no_filter_and_leaves_changed_files_alone() {
    let Some(s) = Sandbox::confining() else { return };
    let long = format!("SOURCE = 1\n{}", "\n".repeat(9));
    s.write("src/api.py", &long);
    s.write(".gitattributes", "* filter=evil\n");
    for side in ["clean", "smudge"] {
        s.git(&["config", &format!("filter.evil.{side}"), "mkdir $HOME/ran; cat"]);
    }
    let file = s.repo.join("src/api.py");
    let edited = format!("{long}MINE\n");
    let meanwhile = edited.clone();
    s.server.on(KIMI, move |_| {
        std::fs::write(&file, &meanwhile).unwrap();
        calling(&[edits("src/api.py", "1", "2"), writes("new", "x")])
    });
    s.server.on(KIMI, |_| saying("None."));
    let ran =
        s.run(&format!("{BUILD} -a kimi --apply")).exits(1).says("changed since it was tested: src/api.py");
    has(&ran.stdout, "+SOURCE = 2");
    assert_eq!(s.read("src/api.py"), edited);
    assert!(!s.repo.join("new").exists());

    s.write("src/api.py", &long);
    s.write("README.md", "Edited since");
    s.ok("resume --apply").says("tested before these files changed: README.md");
    s.run("resume --apply").exits(1).says("have its changes already");
    assert_eq!(s.read("new"), "x");
    assert!(!s.home.join("ran").exists());
}

#[test]
fn it_takes_the_latest_plan_or_plain_words_and_the_configs_test() {
    let Some(s) = Sandbox::confining() else { return };
    s.refused("build -a kimi", "no run here has given a plan");
    s.server.on(KIMI, |_| saying("# THE PLAN\n\n- A step"));
    s.ok("--mode solo -a kimi TASK");
    s.refused("rerun --apply", "--apply takes the result `patch`");
    s.write("jev-planner.json", json!({"test": "sh check.sh"}).to_string());
    let prompt_of = |line: &str| {
        s.server.forget(KIMI);
        s.works(KIMI, sets(2)).ok(line);
        s.server.requests(KIMI).pop().unwrap().body["messages"][1].to_string()
    };
    for part in ["THE PLAN", TASK] {
        has(&prompt_of("build"), part);
    }
    let prompt = prompt_of("build -a kimi Set the source to two");
    has(&prompt, "Set the source to two");
    lacks(&prompt, "THE PLAN");
}

#[test]
fn a_config_or_a_strangers_journal_cannot_start_it() {
    let Some(s) = Sandbox::confining() else { return };
    s.server.on(KIMI, |_| status(401, "{}"));
    s.run(&format!("{BUILD} -a kimi")).exits(1);
    std::fs::remove_dir_all(s.home.join(".cache/jev-planner/views")).unwrap();
    s.refused("resume", "--allow-exec");
    s.write("jev-planner.json", json!({"workflow": "build"}).to_string());
    s.refused("-a kimi TASK", "--allow-exec");
}

#[test]
fn one_builder_needs_no_judge() {
    let Some(mut s) = Sandbox::confining() else { return };
    s.env.remove("TYPESAFE_API_KEY");
    s.works(KIMI, sets(2)).ok(&format!("{BUILD} -a kimi"));
}

#[test]
fn a_blank_command_is_no_test() {
    let Some(s) = Sandbox::confining() else { return };
    s.works(KIMI, sets(3)).run("build PLAN.md --test ' ' -a kimi").exits(4).says("is not tested");
}

#[test]
fn a_tried_plan_reports_our_own_test_run_and_its_patch_can_be_built_on() {
    let Some(s) = Sandbox::confining() else { return };
    let block =
        |edits: serde_json::Value| format!("It all passes.\n```json\n{}\n```", json!({"edits": edits}));
    let taught = block(json!([{"find": "A step", "replace": "A step that was tried"}]));
    s.server.on(KIMI, |_| saying("# Plan\n- A step")).on(KIMI, move |_| saying(&block(json!([]))));
    s.server.on(KIMI, |_| calling(&[writes("begun", "one\r\n")])).on(KIMI, move |_| saying(&taught));
    s.ok("--mode tried -a kimi,glm --test 'sh check.sh' -o PLAN.md TASK");
    for part in
        ["- A step that was tried", "sh check.sh", "The patch fails the tests. Before it, they failed."]
    {
        has(&s.read("PLAN.md"), part);
    }
    lacks(&s.read("PLAN.md"), "It all passes");

    let saved = s.runs()[0].join("final/trial.patch");
    s.write("../windows.patch", "\u{feff}diff --git a/begun b/begun\r\nnew file mode 100644\r\n--- /dev/null\r\n+++ b/begun\r\n@@ -0,0 +1 @@\r\n+one\r\n");
    for (on, line) in
        [("trial", "+one\r\n"), (saved.to_str().unwrap(), "+one\r\n"), ("../windows.patch", "+one\n")]
    {
        s.server.forget(KIMI);
        let patch =
            s.works(KIMI, sets(2)).ok(&format!("build --on {on} --test 'sh check.sh' -a kimi")).stdout;
        has(&patch, line);
        has(&patch, "+SOURCE = 2");
    }
    s.refused("build --on README.md -a kimi", "is no patch");
    s.refused("build --on trial -a kimi Do something else", "--mode tried");
}
