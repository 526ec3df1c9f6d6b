//! Scores from the tests of the commit that really did the task.

use serde_json::{Value, json};

use super::solo;
use crate::support::building::{KIMI, ToolUse, runs, writes};
use crate::support::chat::{calling, results, saying};
use crate::support::*;

const TEST: &str = "sh tests/run.sh";
const RUNNER: &str = r#"
for test in tests/test_*.sh; do
    if sh "$test"; then echo "<testcase name=\"$test\"/>"
    else echo "<testcase name=\"$test\"><failure/></testcase>"; code=1; fi
done >report.xml
exit ${code:-0}
"#;
const SOLVED: &str = "SOURCE = 2\nLIMIT = 5\n";

fn commit(s: &Sandbox, message: &str, files: &[(&str, &str)]) -> String {
    for (path, content) in files {
        s.write(path, content);
    }
    super::commit(s, "Test", message, &[])
}

/// Gives the reference, which has two new tests.
fn with_tests() -> Option<(Sandbox, String)> {
    let s = Sandbox::confining()?;
    commit(&s, "Start", &[("tests/run.sh", RUNNER), ("tests/test_old.sh", "grep -q SOURCE src/api.py")]);
    let change = [
        ("src/api.py", SOLVED),
        ("tests/test_source.sh", "grep -q '= 2' src/api.py # HIDDEN"),
        ("tests/test_limit.sh", "grep -q '= 5' src/api.py # HIDDEN"),
    ];
    let reference = commit(&s, "Raise the source and add a limit", &change);
    Some((s, reference))
}

fn evaluation(s: &Sandbox, variants: Value, references: &[(&str, &str)]) {
    let case = |(name, reference): &(&str, &str)| json!({"name": name, "task": TASK, "reference": reference});
    let cases: Vec<_> = references.iter().map(case).collect();
    let builder = json!({"agents": {"kimi": {}}});
    s.write(
        "evals.yaml",
        json!({"variants": variants, "test": TEST, "builder": builder, "cases": cases}).to_string(),
    );
}

/// Kimi uses the tools that `work` picks for its prompt. Where it cannot write, it plans.
fn builds(s: &Sandbox, work: impl Fn(&str) -> Vec<ToolUse> + Send + Sync + 'static) {
    s.server.forget(KIMI).on(KIMI, move |request| {
        if !request.body["tools"].to_string().contains("write_file") {
            return saying("# Plan\n\n1. Do it.\n\n```json\n{\"edits\": []}\n```");
        }
        let tools = work(&request.body["messages"].to_string());
        if tools.is_empty() || !results(request).is_empty() { saying("None.") } else { calling(&tools) }
    });
}

/// `resolved`, `testsFixed` and `testsBroken` of a builder that uses these tools.
fn scores_after(tools: Vec<ToolUse>) -> Option<[Value; 3]> {
    let (s, reference) = with_tests()?;
    evaluation(&s, json!({"bare": {"workflow": "build", "set": {"mends": 0}}}), &[("one", &reference)]);
    builds(&s, move |_| tools.clone());
    let bare = &s.ok("eval evals.yaml --json --no-judge").json()["variants"]["bare"];
    Some(["resolved", "testsFixed", "testsBroken"].map(|score| bare[score]["mean"].clone()))
}

#[test]
fn a_plan_is_built_and_compared_with_no_plan_under_tests_that_no_agent_saw() {
    let Some((s, reference)) = with_tests() else { return };
    evaluation(&s, json!({"bare": {"workflow": "build"}, "solo": solo()}), &[("one", &reference)]);
    s.step("codex.1", r#"find . -type f -exec cat {} + >"$call/read"; text='# Plan: THE WAY'"#);
    builds(&s, |prompt| {
        let code = if prompt.contains("THE WAY") { SOLVED } else { "SOURCE = 2\n" };
        vec![runs("cat tests/*; git log --all -p; grep -r HIDDE ."), writes("src/api.py", code)]
    });

    let result = s.ok("eval evals.yaml --json").json();
    let mean = |variant: &str, score: &str| result["variants"][variant][score]["mean"].clone();
    assert_eq!([mean("bare", "resolved"), mean("bare", "testsFixed")], [0.0, 0.5]);
    assert_eq!([mean("solo", "resolved"), mean("solo", "agentCalls")], [1.0, 2.0]);
    let overall = &result["variants"]["solo"]["overall"];
    assert_eq!([&overall["by"], &overall["wins"]], [&json!("tests"), &json!(1)]);

    let requests = s.server.requests(KIMI);
    let sent: String = requests.iter().map(|request| request.body.to_string()).collect();
    has(&sent, "grep -q SOURCE");
    lacks(&(sent + &s.logged("codex.1", "read") + &s.logged("codex.1", "prompt")), "HIDDEN");

    assert_eq!(s.ok("eval evals.yaml --json").json(), result);
    assert_eq!(s.server.requests(KIMI).len(), requests.len());
}

#[test]
fn a_builder_that_does_nothing_resolves_nothing() {
    let Some(scores) = scores_after(Vec::new()) else { return };
    assert_eq!(scores, [0.0, 0.0, 0.0]);
}

#[test]
fn tests_that_broke_are_counted_apart_from_those_that_turned_green() {
    let Some(scores) = scores_after(vec![writes("src/api.py", "A = 2\nB = 5\n")]) else { return };
    assert_eq!(scores, [0.0, 1.0, 1.0]);
}

#[test]
fn a_patch_cannot_pass_by_changing_the_tests() {
    let cheats = vec![writes("tests/run.sh", "exit 0"), writes("tests/test_source.sh", "true")];
    let Some(scores) = scores_after(cheats) else { return };
    assert_eq!(scores, [0.0, 0.0, 0.0]);
}

#[test]
fn a_patchs_own_failing_tests_do_not_count_against_it() {
    let tools = vec![writes("src/api.py", SOLVED), writes("tests/test_mine.sh", "false")];
    let Some(scores) = scores_after(tools) else { return };
    assert_eq!(scores, [1.0, 1.0, 0.0]);
}

/// The first passes its new test anyway, and the second never does.
fn unsound_commits(s: &Sandbox) -> [String; 2] {
    [
        commit(s, "Add a test that was true before", &[("src/b.py", "B"), ("tests/test_b.sh", "true")]),
        commit(s, "Add a test that never holds", &[("src/c.py", "C"), ("tests/test_c.sh", "false")]),
    ]
}

#[test]
fn cases_whose_tests_prove_nothing_are_left_out_before_any_call() {
    let Some((s, reference)) = with_tests() else { return };
    let [anyway, never] = unsound_commits(&s);
    let variants = json!({"bare": {"workflow": "build"}});
    evaluation(&s, variants.clone(), &[("anyway", &anyway), ("never", &never)]);
    s.refused("eval evals.yaml", "every case is left out")
        .says("`anyway` is left out, since its tests pass before the change")
        .says("`never` is left out, since its tests fail on its reference");
    assert!(s.server.requests(KIMI).is_empty());

    evaluation(&s, variants, &[("anyway", &anyway), ("sound", &reference)]);
    let result = s.ok("eval evals.yaml --json").json();
    assert_eq!(result["leftOut"][0]["name"], "anyway");
    assert_eq!(result["variants"]["bare"]["cases"], 1);
}

#[test]
fn init_picks_the_commits_whose_tests_tell() {
    let Some((s, reference)) = with_tests() else { return };
    let unsound = unsound_commits(&s);
    let file = s.shell(&format!("jev-planner eval init --test '{TEST}'")).output().unwrap();
    let file = String::from_utf8(file.stdout).unwrap();
    has(&file, &format!("reference: {reference}"));
    assert_eq!(file.matches("reference:").count(), 1, "{unsound:?} in {file}");
    assert_eq!(s.spent(), (0, 0));

    s.write("evals.yaml", file);
    builds(&s, |_| vec![writes("src/api.py", SOLVED)]);
    let variants = &s.ok("eval evals.yaml --json --agents kimi").json()["variants"];
    assert_eq!(["no-plan", "solo", "lean"].map(|name| variants[name]["resolved"]["mean"].clone()), [1.0; 3]);
}

#[test]
fn mistakes_about_tests_are_found_before_any_call() {
    let Some((s, reference)) = with_tests() else { return };
    let case = json!({"name": "one", "task": TASK, "reference": reference});
    for (file, naming) in [
        (json!({"test": " ", "cases": [case]}), "`test` is empty"),
        (json!({"builder": {}, "cases": [case]}), "no `test`"),
        (json!({"test": TEST, "builder": {"mode": "solo"}, "cases": [case]}), "the result `patch`"),
        (json!({"test": TEST, "cases": [{"name": "one", "task": TASK}]}), "no case has a `reference`"),
        (json!({"test": "no-such-runner", "cases": [case]}), "no-such-runner"),
    ] {
        let mut file = file;
        file["variants"] = json!({"solo": solo()});
        s.write("evals.yaml", file.to_string());
        s.refused("eval evals.yaml", naming);
    }
    evaluation(&s, json!({"solo": solo()}), &[("one", &reference)]);
    s.uninstall("bwrap");
    s.refused("eval evals.yaml", "bubblewrap");
}

#[test]
fn a_patch_that_runs_no_test_does_not_beat_a_nearly_right_one() {
    let s = Sandbox::new();
    let tested = |stdout: &str| json!({"code": 1, "stdout": stdout});
    let built = json!({"answers": {"build": {"codex": {"patch": "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n"}}}, "programs": {"clean": "", "tests": ""}});
    let script = |stdout: &str| json!({"run": built, "test": {"programs": {"overlaid": tested(stdout)}}});
    let both = "<testcase name='new'\n<testcase name='old'";
    let check = json!({"after": both, "again": both, "before": tested(""), "clean": "<testcase name='old'"});
    let scripts = json!({"near": script(&format!("{both}\n<failure")), "wreck": script("")});
    let cases = [json!({"name": "one", "task": TASK, "checkScript": {"programs": check}, "script": scripts})];
    let variants = json!({"near": {"workflow": "build"}, "wreck": {"workflow": "build"}});
    s.write("evals.yaml", json!({"variants": variants, "test": TEST, "cases": cases}).to_string());
    assert_eq!(s.ok("eval evals.yaml --json").json()["variants"]["wreck"]["overall"]["losses"], 1);
}

#[test]
fn neither_a_test_whose_name_varies_nor_a_fixture_keeps_right_code_from_passing() {
    let Some((s, _)) = with_tests() else { return };
    let runner =
        format!("echo \"<testcase name='$(cat /proc/sys/kernel/random/uuid)'/>\" >more.xml\n{RUNNER}");
    commit(&s, "Add a name that varies", &[("tests/run.sh", &runner)]);
    let change = [("src/b.py", "B"), ("fixtures/b", "B"), ("tests/test_b.sh", "cmp src/b.py fixtures/b")];
    let reference = commit(&s, "Add b with its fixture", &change);
    evaluation(&s, json!({"bare": {"workflow": "build"}}), &[("one", &reference)]);
    builds(&s, |_| vec![writes("src/b.py", "B")]);
    assert_eq!(s.ok("eval evals.yaml --json").json()["variants"]["bare"]["resolved"]["mean"], 1.0);
}
