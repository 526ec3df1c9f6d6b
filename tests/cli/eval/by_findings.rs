//! Scores of reviews, from the findings that are known.

use std::process::Command;

use serde_json::{Value, json};

use super::commit;
use crate::support::*;

/// A review that asks nobody, and shows these comments.
fn commenting(s: &Sandbox, name: &str, comments: &Value) -> Value {
    let flow =
        "workflow w { param said \"{{ [] }}\"; finish f output=Read { result findings=\"{{ said }}\" } }";
    s.write(&format!("{name}.kdl"), flow);
    json!({"workflow": format!("{name}.kdl"), "set": {"said": comments}})
}

fn with_findings(comments: &Value) -> Sandbox {
    let s = Sandbox::new();
    s.commit(".");
    let change = commit(&s, "Test", "Add a limit", &["src/api.py", "src/limit.py"]);
    let findings = json!([
        {"file": "src/api.py", "description": "Off by one"},
        {"file": "src/api.py", "description": "A poor name", "real": false},
        {"file": "./src/limit.py", "description": "A race"},
    ]);
    let cases = [json!({"name": "limit", "change": change, "findings": findings})];
    let variants = json!({"ours": commenting(&s, "ours", comments)});
    s.write("evals.yaml", json!({"variants": variants, "cases": cases}).to_string());
    s
}

#[test]
fn the_comments_that_are_shown_are_matched_within_their_files() {
    let s = with_findings(&json!([
        {"file": "src/api.py", "title": "Wrong bound", "evidence": "It stops early"},
        {"file": "src/limit.py", "title": "Two writers", "evidence": "No lock", "shown": false},
    ]));
    s.server.rules(json!({"reported_1": 0.9, "reported_2": 0.9, "reported_3": 0.9}));
    let ours = &s.ok("eval evals.yaml --json").json()["variants"]["ours"];
    let means = ["findingRecall", "findingPrecision", "comments"].map(|score| ours[score]["mean"].clone());
    assert_eq!(means, [0.5, 0.5, 1.0]);
    let asked = s.server.requests(JEV)[0].body.to_string();
    for part in ["\"real\"", "Two writers", "A race"] {
        lacks(&asked, part);
    }
}

#[test]
fn a_review_with_no_comment_finds_nothing_and_needs_no_judge() {
    let s = with_findings(&json!([]));
    let ours = &s.ok("eval evals.yaml --json").json()["variants"]["ours"];
    assert_eq!([&ours["findingRecall"]["mean"], &ours["findingPrecision"]], [&json!(0.0), &Value::Null]);
    assert_eq!(s.spent(), (0, 0));
}

#[test]
fn a_judge_that_fails_to_match_scores_nothing() {
    let s = with_findings(&json!([{"file": "src/api.py", "title": "Wrong bound", "evidence": "Early"}]));
    s.server.on(JEV, |_| status(400, "{}"));
    assert_eq!(s.run("eval evals.yaml --json").exits(1).json()["variants"]["ours"]["cases"], 0);
}

#[test]
fn a_finding_in_a_file_that_is_not_there_is_a_mistake() {
    let s = with_findings(&json!([]));
    s.write("evals.yaml", s.read("evals.yaml").replace("./src/limit.py", "src/limits.py"));
    s.refused("eval evals.yaml", "no file `src/limits.py`").says("src/limit.py");
}

#[test]
fn init_makes_a_case_of_a_commit_that_a_later_one_fixed() {
    let s = Sandbox::new();
    s.commit(".");
    s.refused("eval init --reviews", "calls itself a fix");
    let faulty = commit(&s, "Test", "Add paging to the list", &["src/page.py"]);
    commit(&s, "Test", "Add a helper for dates", &["src/date.py"]);
    commit(&s, "Test", "Fix a typo in the helper", &["src/date.py"]);
    commit(&s, "Test", "Fix the LOST last page", &["src/page.py", "tests/test_page.py"]);

    let file = s.ok("eval init --reviews").stdout;
    assert_eq!(file.matches("change:").count(), 1, "{file}");
    for part in [&faulty, "file: src/page.py", "LOST"] {
        has(&file, part);
    }
    s.write("evals.yaml", file);
    s.step("claude.1", r#"find . -type f -exec cat {} + >"$call/read""#);
    s.run("eval evals.yaml --agents claude");
    has(&s.prompts(), "Add paging to the list");
    lacks(&(s.prompts() + &s.logged("claude.1", "read")), "LOST");
}

#[test]
fn the_converter_makes_cases_of_golden_files() {
    let s = Sandbox::new();
    s.commit(".");
    let base = s.git(&["rev-parse", "HEAD"]).trim().to_owned();
    let head = commit(&s, "Test", "Add a limit", &["src/limit.py"]);
    let finding = |file, message, label, severity| json!({"file": file, "message": message, "tp_fp": label, "severity": severity});
    let findings = [
        finding("src/limit.py", "A race: \"two\" writers", "tp", "high"),
        finding("src/limit.py", "A long line", "tp", "low"),
        finding("src/limit.py", "A poor name", "fp", "low"),
        finding("src/gone.py", "Elsewhere", "tp", "high"),
    ];
    let name = s.repo.file_name().unwrap().to_str().unwrap();
    for (key, head) in [("ours-1", head.as_str()), ("ours-2", &"f".repeat(40))] {
        let pr = json!({"repo": name, "pr_number": 1, "base": base, "head": head});
        s.write(
            &format!("../golden/{key}.json"),
            json!({"pr_key": key, "pr": pr, "findings": findings}).to_string(),
        );
    }

    let folder = s.repo.parent().unwrap();
    let converted = Command::new("python3")
        .arg(format!("{PROJECT}/scripts/reviewbench.py"))
        .args(["golden", "cases", "--severity", "high", "--host", &format!("file://{}", folder.display())])
        .current_dir(folder)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&converted.stderr);
    assert!(converted.status.success(), "{said}");
    has(&said, "ours-2 is left out");

    let file: Value = serde_json::from_str(&s.read("../cases/evals.yaml")).unwrap();
    let real: Vec<_> =
        file["cases"][0]["findings"].as_array().unwrap().iter().map(|known| &known["real"]).collect();
    assert_eq!(real, [true, false]);
    assert_eq!(s.run_in("../cases", "eval evals.yaml --dry-run --json").exits(0).json()["runs"], 1);
}

#[test]
fn a_later_change_that_the_budget_cannot_review_is_refused_before_any_call() {
    let s = Sandbox::new();
    s.commit(".");
    let small = commit(&s, "Test", "Small", &["src/a.py"]);
    s.write("src/large.py", "A_LONG_LINE_OF_CODE = 1\n".repeat(10_000));
    let large = commit(&s, "Test", "Large", &[]);
    let cases = [json!({"name": "small", "change": small}), json!({"name": "large", "change": large})];
    s.write("evals.yaml", json!({"variants": {"a": {"workflow": "pr-review"}}, "cases": cases}).to_string());
    s.refused("eval evals.yaml --max-calls 6", "on `large`");
}
