//! An earlier answer is reused only if nothing that it was made on has changed.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn another_address_or_other_arguments_buy_new_answers() {
    let mut s = Sandbox::new();
    s.ok("--agents glm,claude TASK");
    s.env.insert("ZAI_BASE_URL".into(), format!("{}/elsewhere", s.server.url));
    s.ok("rerun").says("GLM");
    assert_eq!(s.server.requests("/elsewhere").len(), 2);

    let s = Sandbox::new();
    s.program("acme", r#"cat >/dev/null; echo "Answered with $1""#);
    let run = |argument: &str, line: &str| {
        s.write("../home/p.kdl", format!("cli acme program=acme {{ args {argument} }}"));
        s.ok(&format!("{line} --providers ../home/p.kdl")).stdout
    };
    s.write("w.kdl", "workflow w { ask a text=Go into=x; finish f output=\"{{ x.acme }}\" }");
    assert_eq!(run("small", "run -w w.kdl -a acme TASK"), "Answered with small\n");
    assert_eq!(run("large", "rerun"), "Answered with large\n");
}

#[test]
fn another_model_in_a_clis_own_settings_buys_new_answers() {
    let s = Sandbox::new();
    s.flow("ask a text=Go\nfinish f", "").exits(0);
    s.write("../home/.codex/config.toml", "model = 'other'");
    s.ok("rerun").says("reused 1 call, paid for 1");
    s.write("../home/.claude/settings.json", json!({"model": "other"}).to_string());
    s.ok("rerun").says("reused 1 call, paid for 1");
    assert!(s.has_logged("codex.2", "pid"));
    assert!(s.has_logged("claude.2", "pid"));
}

#[test]
fn a_person_is_asked_again_if_anything_before_the_question_differs() {
    let s = Sandbox::new();
    let stages = "ask a agent=claude text=Go into=plan\nhuman ok text=\"Approve?\" { option yes }\nfinish f output=\"{{ plan }}\"";
    s.flow(stages, "--answer ok=yes").exits(0);
    s.ok("rerun");
    s.answer("claude.2", "# A plan that nobody saw");
    lacks(&s.run("rerun --from a").exits(1).says("--answer ok=OPTION").stdout, "nobody saw");
}

#[test]
fn a_task_that_is_piped_to_rerun_is_the_new_task() {
    let s = Sandbox::new();
    s.piped("", b"Review the OLD diff").exits(0);
    s.piped("rerun", b"Review the NEW diff").exits(0);
    has(&s.logged("claude.2", "prompt"), "NEW diff");
}

#[test]
fn a_changed_or_removed_file_is_refused_by_every_rerun_until_it_is_allowed() {
    let s = Sandbox::new();
    s.ok("TASK");
    s.write("src/api.py", "SOURCE = 2\n");
    fs::remove_file(s.repo.join("README.md")).unwrap();
    s.refused("rerun", "README.md, src/api.py").says("--from draft").says("--allow-stale");
    let cost = s.ok("rerun --allow-stale --json").says("src/api.py").json()["cost"].take();
    assert_eq!(cost["staleCalls"].as_array().unwrap().len(), 3);
    assert_eq!(cost["staleFiles"], json!(["README.md", "src/api.py"]));
    has(&s.read(s.runs()[1].join("report.html")), "stale");
    s.refused(&format!("rerun {}", s.runs()[1].display()), "src/api.py");
    s.ok("rerun --offline").says("src/api.py");
    assert_eq!(s.spent(), (3, 1));
    assert_eq!(s.ok("rerun --from draft --json").json()["cost"].get("staleCalls"), None);
}

#[test]
fn changes_outside_git_and_in_a_submodule_are_seen() {
    let s = Sandbox::new();
    fs::remove_dir_all(s.repo.join(".git")).unwrap();
    s.ok("TASK");
    s.write("src/api.py", "SOURCE = 2\n");
    s.refused("rerun", "src/api.py");

    let s = Sandbox::new();
    s.write("vendor/lib.py", "A = 1\n");
    s.git(&["init", "-q", "vendor"]);
    s.commit("vendor");
    s.git(&["add", "vendor"]);
    s.ok("TASK");
    s.write("vendor/lib.py", "A = 2\n");
    s.refused("rerun", "vendor/lib.py");
}

#[test]
fn a_runs_own_sources_and_outputs_make_nothing_stale() {
    let s = Sandbox::new();
    let flow = "workflow w { ask a agent=claude text=Go into=x; finish f output=\"{{ x }}\" }";
    for (file, text) in [("w.kdl", flow), ("PLAN.md", "Old"), ("out.txt", "Old"), ("task.md", TASK)] {
        s.write(file, text);
    }
    s.ok("-w w.kdl -f task.md -o PLAN.md");
    s.write("w.kdl", flow.replace("{{ x }}", "Now {{ x }}"));
    for _ in 0..2 {
        let mut rerun = s.command("rerun");
        finish(rerun.stdout(fs::File::create(s.repo.join("out.txt")).unwrap()).spawn().unwrap()).exits(0);
    }
    assert_eq!(s.read("out.txt").as_str(), "Now # Plan of claude\n");
    assert_eq!(s.spent(), (1, 0));
}

#[test]
fn an_earlier_run_that_cannot_be_read_is_named() {
    let s = Sandbox::new();
    s.ok("TASK");
    s.ok("rerun --from assess");
    let first = s.runs().remove(0);
    fs::write(first.join("journal.jsonl"), "?\n").unwrap();
    s.ok(&format!("rerun {}", s.runs()[1].display())).says(first.file_name().unwrap().to_str().unwrap());
}

#[test]
fn a_provider_that_works_in_the_real_folder_is_never_reused() {
    let s = Sandbox::new();
    s.program("acme", "cat >/dev/null; echo x >>private.log; pwd");
    s.write("../home/.config/jev-planner/providers.kdl", "cli acme program=acme folder=real");
    let ran = s.flow("ask a text=Go into=x\nfinish f output=\"{{ x.acme }}\"", "-a acme").exits(0);
    assert_eq!(ran.stdout.trim(), s.repo.to_str().unwrap());
    s.ok("rerun --allow-exec").says("reused 0 calls");
    assert_eq!(s.read("private.log"), "x\nx\n");
}
