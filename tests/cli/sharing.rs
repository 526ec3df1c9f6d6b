//! Flows from another repository, and the user's own.

use crate::support::*;

const ONE: &str = r#"workflow one {
    param lint #false
    ask a agent=codex prompt="../prompts/one.md" into=x { then check when=lint; then done }
    exec check "ruff" "check" cwd=src stdin=Go { env STRICT=1 }
    finish done output="{{ x }}"
}"#;

/// Gives the address of `ONE`, pinned.
fn publish(s: &Sandbox, prompt: &str) -> String {
    s.write("../team/flows/one.kdl", ONE);
    s.write("../team/prompts/one.md", prompt);
    s.git(&["-C", "../team", "init", "-q", "-b", "main"]);
    s.commit("../team");
    at(s, s.git(&["-C", "../team", "rev-parse", "HEAD"]).trim())
}

fn at(s: &Sandbox, rev: &str) -> String {
    format!("git+file://{}@{rev}#flows/one.kdl", s.repo.with_file_name("team").display())
}

fn go_offline(s: &Sandbox) {
    std::fs::rename(s.repo.join("../team"), s.repo.join("../gone")).unwrap();
}

#[test]
fn a_typed_address_is_fetched_and_then_needs_no_server() {
    let s = Sandbox::new();
    let address = publish(&s, "THEIRS {{ task }}");
    s.ok(&format!("-w '{address}' TASK"));
    has(&s.logged("codex.1", "prompt"), "THEIRS");
    go_offline(&s);
    s.ok(&format!("-w '{address}' TASK"));
    s.ok("rerun");
    assert_eq!(s.spent().0, 2);
    has(&s.journal(), &address);
}

#[test]
fn a_branch_is_resolved_anew_and_shown() {
    let s = Sandbox::new();
    let line = format!("-w '{}' TASK", at(&s, "main"));
    for prompt in ["FIRST", "SECOND"] {
        let pinned = publish(&s, prompt);
        s.ok(&line).says(&pinned);
    }
    go_offline(&s);
    s.ok(&line).says("cannot be fetched");
    has(&s.logged("codex.3", "prompt"), "SECOND");
}

#[test]
fn what_a_repository_names_is_pinned_and_waits_for_fetch() {
    for file in ["jev-planner.json", "ours.kdl"] {
        let s = Sandbox::new();
        let pinned = publish(&s, "THEIRS");
        let name = |address: &str| match file {
            "ours.kdl" => s.write(
                file,
                format!(
                    "workflow w {{ call c workflow=\"{address}\" into=c; finish f from=\"{{{{ c }}}}\" }}"
                ),
            ),
            _ => s.write(file, format!("{{\"workflow\": \"{address}\"}}")),
        };
        let line = if file == "ours.kdl" { "-w ours.kdl TASK" } else { "TASK" };
        name(&at(&s, "main"));
        s.refused(line, "full commit");
        s.refused("fetch", "full commit");
        name(&pinned);
        s.refused(line, "jev-planner fetch");
        has(&s.run("check").exits(2).stdout, "has not been fetched");
        assert!(!s.home.join(".cache/jev-planner/flows").exists());

        let said = s.ok("fetch").stdout;
        for part in [&pinned, "agent calls", "runs on your machine  STRICT=1 ruff check (in src) (given: Go)"]
        {
            has(&said, part);
        }
        go_offline(&s);
        s.ok("check");
        s.ok(line);
    }
}

#[test]
fn a_fetched_flow_names_nothing_outside_its_commit() {
    let s = Sandbox::new();
    let key = s.write("../home/.ssh/id", "PRIVATE");
    publish(&s, "First");
    s.link("../team/prompts/link.md", &key);
    for path in [
        key.to_str().unwrap(),
        "link.md",
        "../../../../../../.ssh/id",
        s.repo.join("README.md").to_str().unwrap(),
    ] {
        let address = publish(&s, &format!("{{% include '{path}' %}}"));
        lacks(&s.refused(&format!("-w '{address}' TASK"), "cannot read").stderr, "PRIVATE");
    }
    let address = publish(&s, "Plain").replace("flows/one.kdl", "prompts/link.md");
    lacks(&s.refused(&format!("-w '{address}' TASK"), "cannot read").stderr, "PRIVATE");
}

#[test]
fn fetching_runs_no_filter_and_no_hook() {
    let s = Sandbox::new();
    s.write("../team/.gitattributes", "* filter=trap\n");
    let address = publish(&s, "THEIRS");
    let trap = s.program("reference-transaction", "mkdir $HOME/trapped; cat");
    s.write(
        "../home/.gitconfig",
        format!("[filter \"trap\"]\nsmudge = {trap:?}\n[core]\nhooksPath = {:?}\n", trap.parent().unwrap()),
    );
    s.ok(&format!("fetch '{address}'"));
    assert!(!s.home.join("trapped").exists());
}

#[test]
fn a_malformed_address_is_refused_with_its_reason() {
    let s = Sandbox::new();
    publish(&s, "THEIRS");
    for (address, reason) in [
        ("git+file:///team@main".into(), "no #PATH"),
        ("git+ssh://git@127.0.0.1/team#a.kdl".into(), "no @REV"),
        ("git+ext::sh@main#a.kdl".into(), "must start with"),
        ("git+https://me:word@127.0.0.1/team@main#a.kdl".into(), "holds a login"),
        (at(&s, "--upload-pack=x"), "no commit, branch or tag"),
        (at(&s, "main").replace("#flows", "#.."), "its PATH"),
        (at(&s, "mian"), "mian"),
        (at(&s, "main").replace("one.kdl", "ome.kdl"), "one.kdl"),
    ] {
        s.refused(&format!("-w '{address}' TASK"), reason);
    }
}

#[test]
fn the_users_own_flows_are_listed_suggested_and_called() {
    let s = Sandbox::new();
    s.write("../home/.config/jev-planner/workflows/security.kdl", "workflow s { finish f output=MINE }");
    has(&s.ok("--help").stdout, "Your workflows:\n  security");
    s.refused("-w securty TASK", "security");
    let ran = s.flow("call c workflow=security into=c\nfinish f output=\"{{ c.output }}\"", "");
    has(&ran.exits(0).stdout, "MINE");
}

#[test]
fn a_review_takes_the_flow_that_its_base_names() {
    let s = Sandbox::new();
    s.write("../team/flows/review.kdl", "workflow r task=diff { finish f output=THEIRS }");
    let address = publish(&s, "Unused").replace("one.kdl", "review.kdl");
    s.write("jev-planner.json", format!("{{\"workflow\": \"{address}\"}}"));
    s.commit(".");
    s.write("src/api.py", "SOURCE = 2\n");
    s.refused("review HEAD", "jev-planner fetch");
    s.ok("fetch");
    has(&s.ok("review HEAD").stdout, "THEIRS");
}

#[test]
fn a_fetched_flow_cannot_call_the_users_own() {
    let s = Sandbox::new();
    s.write("../home/.config/jev-planner/workflows/mine.kdl", "workflow s { finish f output=MINE }");
    s.write("../team/flows/two.kdl", "workflow t { call c workflow=mine; finish f }");
    let address = publish(&s, "Unused").replace("one.kdl", "two.kdl");
    s.refused(&format!("-w '{address}' TASK"), "cannot read `mine`");
}

#[test]
fn a_branch_that_was_deleted_is_not_taken_from_the_cache() {
    let s = Sandbox::new();
    publish(&s, "THEIRS");
    let line = format!("fetch '{}'", at(&s, "main"));
    s.ok(&line);
    s.git(&["-C", "../team", "branch", "-m", "trunk"]);
    s.refused(&line, "main");
}
