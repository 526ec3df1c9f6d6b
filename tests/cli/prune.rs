//! `prune`

use crate::support::*;

fn views(s: &Sandbox) -> usize {
    std::fs::read_dir(s.home.join(".cache/jev-planner/views")).unwrap().count()
}

#[test]
fn it_asks_first_and_keeps_what_is_recent_or_can_be_resumed() {
    let s = Sandbox::new();
    s.ok("TASK");
    s.run("--max-calls 1 TASK").exits(1);
    let listed = s.ok("runs --json").json();
    assert!(listed[0]["outcome"] == "planned");
    assert!(listed[0]["cost"]["agentCalls"] == 3);
    assert!(listed[1]["cost"].is_null());
    has(&s.ok("prune --keep 0 --yes").stdout, "nothing");
    s.refused("prune --older-than 0 --keep 1", "--yes");
    s.ok("prune --older-than 0 --keep 1 --yes");
    assert_eq!(s.runs().len(), 1);
    assert_eq!(views(&s), 1);
    std::fs::remove_dir_all(&s.runs()[0]).unwrap();
    s.ok("prune --yes");
    assert_eq!(views(&s), 0);
}

#[test]
fn a_live_run_keeps_its_folder_and_its_view() {
    for flags in ["", "--no-rounds"] {
        let s = Sandbox::new();
        s.step("codex.1", "until [ -e $HOME/go ]; do sleep 0.02; done");
        let run = s.start(&format!("{flags} TASK"));
        wait_until(|| s.has_logged("codex.1", "pid"));
        let pruned = s.run("prune --older-than 0 --keep 0 --yes");
        s.write("../home/go", "");
        finish(run).exits(0);
        has(&pruned.stdout, "nothing");
    }
}

#[test]
fn only_what_a_run_wrote_is_removed() {
    let s = Sandbox::new();
    s.write("jev-planner.json", r#"{"runsDir": "."}"#);
    s.ok("TASK");
    s.write("PLAN.md", "MY EDITS");
    s.ok("-o PLAN.md TASK");
    let listed = s.ok("runs --json").json();
    let [plain, with_a_copy] = [0, 1].map(|place| listed[place]["run"].as_str().unwrap().to_owned());
    s.write("src/journal.jsonl", s.read(format!("{plain}/journal.jsonl")));
    s.write(&format!("{with_a_copy}/final/notes.md"), "MY NOTES");
    s.write(&format!("{with_a_copy}/final/plan.md"), "MY PLAN");

    s.ok("prune --older-than 0 --keep 0 --yes").says(&format!("{with_a_copy} is kept"));
    assert!(!s.repo.join(plain).exists());
    assert!(s.repo.join("src/journal.jsonl").exists());
    let left: Vec<_> = tree(&s.repo.join(with_a_copy)).into_values().collect();
    assert_eq!(left, ["*\n", "MY EDITS", "MY NOTES", "MY PLAN"]);
}
