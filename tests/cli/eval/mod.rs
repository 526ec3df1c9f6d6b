//! `eval` and `eval init`.

mod by_findings;
mod by_tests;
mod verdict;

use serde_json::{Value, json};

use crate::support::*;

fn commit(s: &Sandbox, author: &str, message: &str, files: &[&str]) -> String {
    for file in files {
        s.write(file, format!("# {message}\n"));
    }
    s.git(&["add", "-A"]);
    let name = format!("user.name={author}");
    s.git(&["-c", &name, "-c", "user.email=test@example.invalid", "commit", "-qm", message]);
    s.git(&["rev-parse", "HEAD"]).trim().into()
}

/// One case, whose reference changes `src/api.py` and adds `src/limit.py`.
fn with_history(variants: Value) -> Sandbox {
    let s = Sandbox::new();
    s.commit(".");
    let reference = commit(&s, "Test", "SOLUTION", &["src/api.py", "src/limit.py", "Cargo.lock"]);
    let cases = [json!({"name": "limit", "task": TASK, "reference": reference})];
    s.write("evals.yaml", json!({"variants": variants, "cases": cases}).to_string());
    s
}

fn solo() -> Value {
    json!({"workflow": "solo", "agents": {"codex": {}}})
}

#[test]
fn cited_paths_are_scored_against_the_real_change() {
    let s = with_history(json!({"solo": solo()}));
    s.answer("codex.1", "# Plan\n- Edit `src/api.py` and `README.md`.\n- See `src/ghost.py`.");
    let solo = &s.ok("eval evals.yaml --json").json()["variants"]["solo"];
    let means =
        ["fileRecall", "inventedPaths", "coverage", "agentCalls"].map(|key| solo[key]["mean"].clone());
    assert_eq!(means, [0.5, 1.0, 0.25, 1.0]);
}

#[test]
fn agents_see_the_parent_commit_and_nothing_of_the_solution() {
    let s = with_history(json!({"solo": solo()}));
    s.write(".git/info/attributes", "* filter=trap diff=trap\n");
    for key in ["filter.trap.smudge", "diff.trap.textconv"] {
        s.git(&["config", key, "mkdir $HOME/trapped; cat"]);
    }
    s.step("codex.1", r#"find . -type f -exec cat {} + >"$call/read"; find . >"$call/found""#);
    s.ok("eval evals.yaml");
    has(&s.logged("codex.1", "read"), "SOURCE = 1");
    lacks(&(s.logged("codex.1", "read") + &s.logged("codex.1", "prompt")), "SOLUTION");
    for name in &["limit.py", ".git/", "evals.yaml"] {
        lacks(&s.logged("codex.1", "found"), name);
    }
    assert!(!s.home.join("trapped").exists());
}

#[test]
fn on_the_working_tree_agents_do_not_see_the_evaluation_file() {
    let s = Sandbox::new();
    let cases = [json!({"name": "limit", "task": TASK, "files": ["src/api.py"]})];
    s.write("evals.yaml", json!({"variants": {"solo": solo()}, "cases": cases}).to_string());
    s.step("codex.1", r#"find . >"$call/found""#);
    s.ok("eval evals.yaml");
    has(&s.logged("codex.1", "found"), "api.py");
    lacks(&s.logged("codex.1", "found"), "evals.yaml");
}

#[test]
fn a_new_merge_prompt_buys_only_merges() {
    let s = with_history(json!({"balanced": {}, "tuned": {"prompts": "tuned"}}));
    s.write("tuned/merge.md", "Merge these: {{ plans }}");
    let variants = &s.ok("eval evals.yaml --json").json()["variants"];
    assert_eq!(s.spent().0, 4);
    assert_eq!(variants["tuned"]["agentCalls"]["mean"], json!(3.0));

    let spent = s.spent();
    assert_eq!(s.ok("eval evals.yaml --json").json()["variants"], *variants);
    assert_eq!(s.spent(), spent);
    s.ok("eval evals.yaml --repeat 2");
    assert_eq!(s.spent().0, 8);
}

#[test]
fn variants_start_together_and_share_a_call_in_flight() {
    let other = json!({"workflow": "solo", "agents": {"claude": {}}});
    let s = with_history(json!({"solo": solo(), "other": other, "balanced": {}}));
    // Neither draft ends before the other has begun.
    for (call, awaited) in [("codex.1", "claude.1"), ("claude.1", "codex.1")] {
        s.step(call, &format!("until [ -e $HOME/calls/{awaited} ]; do sleep 0.02; done; sleep 0.2"));
    }
    s.write("alone.kdl", "workflow w { ask a text=Look agent=codex into=x; finish f output=\"{{ x }}\" }");
    s.ok("eval evals.yaml --timeout 20 --no-judge");
    assert_eq!(s.spent().0, 3);

    let alone = |name: &str| {
        s.write(
            &format!("{name}.kdl"),
            s.read("alone.kdl").replace("finish f", &format!("finish end_{name}")),
        );
        json!({"workflow": format!("{name}.kdl")})
    };
    let cases = [json!({"name": "one", "task": TASK, "at": "HEAD"})];
    s.write(
        "evals.yaml",
        json!({"variants": {"a": alone("a"), "b": alone("b")}, "cases": cases}).to_string(),
    );
    s.step("codex.3", "sleep 0.5");
    let variants = &s.ok("eval evals.yaml --json --no-judge").json()["variants"];
    assert_eq!(s.spent().0, 4);
    assert_eq!([&variants["a"]["agentCalls"]["mean"], &variants["b"]["agentCalls"]["mean"]], [1.0; 2]);
}

#[test]
fn the_file_of_init_runs_with_one_account() {
    let mut s = with_history(json!({}));
    commit(&s, "Test", "Cache the lookups of prices", &["src/a.py", "src/b.py"]);
    s.write("evals.yaml", s.ok("eval init").stdout);
    s.env.retain(|name, _| !name.ends_with("_KEY"));
    s.uninstall("codex");
    s.refused("eval evals.yaml", "codex");
    s.run("eval evals.yaml --agents claude --dry-run").exits(0).says("claude judges").says("has yours twice");

    s.users_config(&json!({"mode": "ultra", "agents": {"claude": {}}, "judge": "ours"}));
    s.providers(&format!("judge ours url=\"{}\" model=small", s.server.url));
    let variants = &s.ok("eval evals.yaml --json").json()["variants"];
    assert_eq!(["solo", "balanced"].map(|name| variants[name]["agentCalls"]["mean"].clone()), [1.0, 3.0]);
}

#[test]
fn after_the_budget_stops_it_nothing_is_paid_for_twice() {
    let s = with_history(json!({"solo": solo(), "ultra": {"mode": "ultra"}}));
    s.ok("eval evals.yaml --dry-run");
    assert_eq!(s.spent(), (0, 0));
    s.run("eval evals.yaml --max-calls 2").exits(1).says("--max-calls");
    assert!(s.spent().0 <= 2);
    assert_eq!(s.ok("eval evals.yaml --json").json()["variants"]["ultra"]["failed"], 0);
    assert_eq!(s.spent().0, 5);
}

#[test]
fn a_bad_answer_loses_until_it_is_retried() {
    let s = with_history(json!({"solo": solo(), "other": {"workflow": "solo", "agents": {"claude": {}}}}));
    s.answer("claude.1", " ");
    for (flags, failed) in [("", 1), ("", 1), ("--retry-failed", 0)] {
        let other = &s.ok(&format!("eval evals.yaml --json {flags}")).json()["variants"]["other"];
        assert_eq!([&other["failed"], &other["againstBaseline"]["losses"]], [failed; 2]);
    }
}

#[test]
fn a_judge_that_fails_scores_nothing() {
    let s = with_history(json!({"solo": solo()}));
    s.server.on(JEV, |_| status(400, "{}")).rules(json!({}));
    assert_eq!(s.run("eval evals.yaml --json").exits(1).json()["variants"]["solo"]["cases"], 0);
    assert_eq!(s.ok("eval evals.yaml --json").json()["variants"]["solo"]["cases"], 1);
    assert_eq!(s.spent().0, 1);
}

#[test]
fn an_agent_that_fails_as_a_variants_judge_is_not_the_variants_loss() {
    let s = with_history(json!({"solo": solo(), "balanced": {}}));
    let ran = s.run("eval evals.yaml --json --no-judge --judge deepseek").exits(1).says("no usable verdict");
    assert_eq!(ran.json()["variants"]["balanced"]["cases"], 0);
}

#[test]
fn a_sweep_shows_what_each_threshold_costs() {
    let s = with_history(json!({"balanced": {}}));
    s.server.rules(json!({"needs_another_pass": 0.6}));
    let variants = &s.ok("eval evals.yaml --json --sweep review_bar=0.5,0.8").json()["variants"];
    let calls = ["review_bar=0.5", "review_bar=0.8"].map(|name| variants[name]["agentCalls"]["mean"].clone());
    assert_eq!(calls, [7.0, 3.0]);
    s.refused("eval evals.yaml --sweep reveiw_bar=0.5", "review_bar");
}

#[test]
fn a_variant_that_is_shown_to_be_worse_fails_ci() {
    let grade = json!({"verdicts": {"forwards": {"better": "second"}, "backwards": {"better": "first"}}});
    let script = json!({"b": {"run": {"answers": {"draft": {"codex": "<script>Worse"}}}, "grade": grade}});
    for (count, code, verdict) in [(5, 0, "undecided"), (6, 3, "worse")] {
        let s = Sandbox::new();
        let case = |n| json!({"name": format!("case {n}"), "task": TASK, "script": script});
        let cases: Vec<_> = (0..count).map(case).collect();
        s.write("evals.yaml", json!({"variants": {"a": solo(), "b": solo()}, "cases": cases}).to_string());
        let result = s.run("eval evals.yaml --json --fail-if-worse").exits(code).says("scripted").json();
        assert_eq!(result["variants"]["b"]["againstBaseline"]["verdict"], verdict);
        has(&s.read(".jev-planner/evals/evals/eval.html"), "&lt;script&gt;Worse");
    }
}

#[test]
fn the_example_runs_with_no_account() {
    let mut s = Sandbox::new();
    s.env.retain(|name, _| !name.ends_with("_KEY"));
    for program in &["codex", "claude"] {
        s.uninstall(program);
    }
    let ran = s.ok(&format!("eval {PROJECT}/examples/evaluation/evals.yaml")).says("scripted");
    has(&ran.stdout, "undecided");
    assert_eq!(s.spent(), (0, 0));
}

#[test]
fn mistakes_in_the_file_are_found_before_any_call() {
    let s = with_history(json!({}));
    commit(&s, "Test", "Later", &["src/later.py"]);
    for (variant, case, naming) in [
        (json!({"mode": "ultr"}), json!({"task": TASK}), "ultra"),
        (json!({"workflow": null}), json!({"task": TASK}), "the `workflow` of `b` is empty"),
        (json!({"workflow": " "}), json!({"task": TASK}), "the `workflow` of `b` is empty"),
        (json!({"output": "x.md"}), json!({"task": TASK}), "cannot set `output`"),
        (json!({}), json!({"task": TASK, "reference": "f00dfeed"}), "no commit"),
        (json!({}), json!({"task": TASK, "reference": "HEAD", "at": "HEAD"}), "its own solution"),
        (json!({}), json!({"task": TASK, "reference": "HEAD~", "at": "HEAD"}), "its own solution"),
        (json!({}), json!({"taskFile": "lost.md"}), "lost.md"),
        (json!({}), json!({"task": TASK, "refrence": "HEAD"}), "reference"),
    ] {
        let mut file = json!({"variants": {"a": solo(), "b": variant}, "cases": [case]});
        file["cases"][0]["name"] = "one".into();
        s.write("evals.yaml", file.to_string());
        s.refused("eval evals.yaml", naming);
    }
}

#[test]
fn init_takes_the_commits_that_make_good_tasks() {
    let s = Sandbox::new();
    s.refused("eval init", "no git history");
    s.commit(".");
    let two = ["src/a.py", "src/b.py"];
    let good = commit(&s, "Test", "Cache: \"lookups\" in a.py #1\n\nSigned-off-by: Test", &two);
    let quoted = commit(&s, "Test", "`expire()` returns the expired pairs", &two);
    let bad = [
        commit(&s, "Test", "1.2.1 with all of its notes", &two),
        commit(&s, "dependabot[bot]", "Move to a newer parser", &two),
        commit(&s, "Test", "Revert the change to the parser", &two),
        commit(&s, "Test", "Release 1.2.0 with its notes", &two),
        commit(&s, "Test", "Oops", &two),
        commit(&s, "Test", "Change only one real file", &["src/a.py", "Cargo.lock"]),
    ];
    let file = s.ok("eval init --from-git 5").says("only 2 suitable commits").stdout;
    for part in &[&good, &quoted, "namesFiles: true"] {
        has(&file, part);
    }
    for part in bad.iter().map(String::as_str).chain(["Signed-off-by"]) {
        lacks(&file, part);
    }
    s.write("evals.yaml", file);
    s.ok("eval evals.yaml --jobs 1");
    has(&s.logged("codex.3", "prompt"), "Cache: \"lookups\" in a.py #1");
}

#[test]
fn a_providers_failure_is_no_verdict_and_does_not_stick() {
    let s = with_history(json!({"solo": solo(), "other": {"workflow": "solo", "agents": {"deepseek": {}}}}));
    s.server.on("/deepseek", |_| status(402, "Insufficient Balance"));
    s.server.on("/deepseek", |request| completion(request, "# Plan\n- A step", "stop"));
    let ran =
        s.run("eval evals.yaml --json --fail-if-worse").exits(1).says("DeepSeek failed").says("1 case left");
    assert_eq!(ran.json()["variants"]["other"]["againstBaseline"], Value::Null);
    assert_eq!(s.ok("eval evals.yaml --json").json()["variants"]["other"]["failed"], 0);
    assert_eq!(s.spent().0, 3);
}

#[test]
fn a_run_that_finished_without_a_failed_agent_is_not_scored_either() {
    let s = with_history(json!({"ours": {"workflow": "ours.kdl"}}));
    s.write(
        "ours.kdl",
        "workflow w { ask a text=Go into=x { quorum keep=1 failures=drop }; finish f output=\"{{ x }}\" }",
    );
    s.step("claude.1", "fail 'Usage limit'");
    s.run("eval evals.yaml").exits(1).says("Usage limit");
    s.ok("eval evals.yaml");
    assert_eq!(s.spent().0, 3);
}

#[test]
fn an_answer_that_is_cut_off_loses() {
    let s = with_history(json!({"solo": solo(), "other": {"workflow": "solo", "agents": {"deepseek": {}}}}));
    s.server.on("/deepseek", |request| completion(request, "# Plan", "length"));
    let other = &s.ok("eval evals.yaml --json").json()["variants"]["other"];
    assert_eq!(other["againstBaseline"]["losses"], 1);
}

#[test]
fn ci_does_not_pass_when_nothing_was_compared() {
    with_history(json!({"solo": solo()})).refused("eval evals.yaml --fail-if-worse", "a second variant");
    let s = with_history(json!({"solo": solo(), "other": {"workflow": "solo", "agents": {"claude": {}}}}));
    s.answer("codex.1", " ");
    s.answer("claude.1", " ");
    s.run("eval evals.yaml --fail-if-worse").exits(1).says("nothing was compared");
}

#[test]
fn a_partial_clone_is_refused_before_any_case_is_paid_for() {
    let s = Sandbox::new();
    let first = commit(&s, "Test", "First", &["src/api.py"]);
    commit(&s, "Test", "Second", &["src/api.py"]);
    s.git(&["config", "uploadpack.allowFilter", "true"]);
    s.git(&["clone", "-q", "--filter=blob:none", &format!("file://{}", s.repo.display()), "../partial"]);
    let cases = [
        json!({"name": "whole", "task": TASK, "at": "HEAD"}),
        json!({"name": "old", "task": TASK, "at": first}),
    ];
    s.write("../partial/evals.yaml", json!({"variants": {"solo": solo()}, "cases": cases}).to_string());
    s.run_in("../partial", "eval evals.yaml").exits(2).says("partial clone, which lacks src/api.py");
    assert_eq!(s.spent(), (0, 0));

    s.git(&["-C", "../partial", "fetch", "-q", "--refetch", "--no-filter"]);
    s.run_in("../partial", "eval evals.yaml").exits(0);
}

#[test]
fn what_the_agents_do_not_see_is_said_once() {
    let s = Sandbox::new();
    s.git(&["init", "-q", "theirs"]);
    let cases = ["one", "two"].map(|name| json!({"name": name, "task": TASK}));
    s.write("evals.yaml", json!({"variants": {"solo": solo()}, "cases": cases}).to_string());
    assert_eq!(s.ok("eval evals.yaml").stderr.matches("nested clones (theirs)").count(), 1);
}

#[test]
fn the_ignored_files_in_a_stash_are_no_case() {
    let s = Sandbox::new();
    s.commit(".");
    s.write("private/notes.md", "HIDDEN");
    s.git(&["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "stash", "--all"]);
    for at in ["stash^3", "stash@{0}^3"] {
        let cases = [json!({"name": "one", "task": TASK, "at": at})];
        s.write("evals.yaml", json!({"variants": {"solo": solo()}, "cases": cases}).to_string());
        s.refused("eval evals.yaml", "a stash put away");
    }
}

#[test]
fn an_export_has_only_its_own_commits_files_and_writes_through_no_link() {
    let s = Sandbox::new();
    let outside = s.home.join("outside");
    std::fs::create_dir(&outside).unwrap();
    let commit = || {
        s.commit(".");
        s.git(&["rev-parse", "HEAD"]).trim().to_owned()
    };
    s.link("pkg", &outside);
    let with_a_link = commit();
    s.git(&["rm", "-q", "pkg"]);
    s.write("pkg/new/first.md", "one");
    let first = commit();
    s.git(&["rm", "-q", "pkg/new/first.md"]);
    s.write("pkg/new/second.md", "two");
    let second = commit();

    let names = s.home.join("names");
    s.write("../home/ls.sh", format!("cat >/dev/null; find . -type f >>{names:?}; echo Plan"));
    let provider = format!("cli ls program=sh {{ args {:?} }}", s.home.join("ls.sh"));
    s.write("../home/.config/jev-planner/providers.kdl", provider);
    s.write("pkg/new/w.kdl", "workflow w { ask a text=Look into=x; finish done output=Done }");
    let cases = [&first, &second, &with_a_link, &first].map(|at| serde_json::json!({"task": TASK, "at": at}));
    let mut cases = cases.to_vec();
    for (number, case) in cases.iter_mut().enumerate() {
        case["name"] = format!("case {number}").into();
    }
    let variants = serde_json::json!({"only": {"workflow": "w.kdl", "agents": {"ls": {}}}});
    s.write("pkg/new/evals.yaml", serde_json::json!({"variants": variants, "cases": cases}).to_string());
    s.run("eval pkg/new/evals.yaml --cwd pkg/new --no-judge --jobs 1").exits(0);

    assert_eq!(std::fs::read_to_string(names).unwrap(), "./first.md\n./second.md\n./first.md\n");
    assert!(tree(&outside).is_empty());
    assert!(!outside.join("new").exists());
}
