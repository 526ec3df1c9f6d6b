//! `eject`, and following a later release.

use serde_json::{Value, json};

use crate::support::*;

const DRAFT: &str = "ours/prompts/draft.md";

#[test]
fn an_ejected_workflow_is_whole_and_nothing_is_overwritten() {
    let s = Sandbox::new();
    let help = s.ok("--help").stdout;
    let names = help.split("Built-in workflows:").nth(1).unwrap().split("\n\n").next().unwrap();
    for name in names.split(',').map(str::trim) {
        s.ok(&format!("eject {name} --to {name}"));
        s.ok(&format!("test {name} --min-coverage 100"));
        s.ok(&format!("check {name}/workflows --deny-warnings"));
    }
    s.ok("eject fast --to balanced");
    let settings = "balanced/workflows/lib/review-settings.kdl";
    s.write(settings, s.read(settings).replace("0.65", "0.05"));
    s.ok("-w balanced/workflows/balanced.kdl TASK");
    assert_eq!(s.spent(), (7, 3));
    s.ok("eject ultra --to balanced");
    has(&s.read(settings), "0.05");
    s.write("mine/prompts/draft.md", "MINE");
    s.refused("eject ultra --to mine", "nothing was written");
    assert!(!s.repo.join("mine/workflows/ultra.kdl").exists());
}

/// As if an earlier release had ejected `solo`, with a line in its prompt that today's lacks. Gives today's.
fn ejected_earlier(s: &Sandbox) -> String {
    s.ok("eject solo --to ours");
    let today = s.read(DRAFT);
    let mut stamp = serde_json::from_str::<Value>(&s.read("ours/.ejected.json")).unwrap();
    stamp["workflows"] = json!(["builtin:solo.kdl", "builtin:retired.kdl"]);
    let originals = stamp["originals"].as_object_mut().unwrap();
    originals["prompts/draft.md"] = json!({"version": "0.0.9", "text": format!("{today}OLD\n")});
    originals.insert("../retired.md".into(), json!({"version": "0.0.9", "text": "RETIRED\n"}));
    originals.remove("workflows/solo.test.yaml");
    std::fs::remove_file(s.repo.join("ours/workflows/solo.test.yaml")).unwrap();
    s.write("ours/.ejected.json", format!("\u{feff}{stamp:#}").replace('\n', "\r\n"));
    s.write("retired.md", "RETIRED\n");
    today
}

#[test]
fn the_diff_has_the_built_ins_changes_and_an_update_keeps_the_teams() {
    let s = Sandbox::new();
    let today = ejected_earlier(&s);
    s.write(DRAFT, format!("OURS\n{today}OLD\n").replace('\n', "\r\n"));
    let diff = s.ok("eject --diff --to ours").says("3 files changed").stdout;
    for part in &[
        "--- a/ours/prompts/draft.md\t0.0.9\n",
        "\n-OLD\n",
        "--- /dev/null\n+++ b/ours/workflows/solo.test.yaml",
    ] {
        has(&diff, part);
    }
    lacks(&diff, "OURS");
    assert_eq!(s.ok("eject solo --diff --to ours").stdout, diff);

    has(&s.ok("eject --update --to ours").stdout, "no longer used");
    assert_eq!(s.read(DRAFT), format!("OURS\n{today}").replace('\n', "\r\n"));
    assert_eq!(s.read("retired.md"), "RETIRED\n");
    s.ok("test ours --min-coverage 100");
    assert_eq!(s.ok("eject --diff --to ours").says("not changed").stdout, "");
}

#[test]
fn an_update_marks_a_conflict_and_loses_neither_side() {
    let s = Sandbox::new();
    let today = ejected_earlier(&s);
    let elsewhere = s.write("shared.md", format!("{today}OURS"));
    std::fs::remove_file(s.repo.join(DRAFT)).unwrap();
    s.link(DRAFT, &elsewhere);
    s.refused("eject --update --to ours", "is a link");
    std::fs::rename(elsewhere, s.repo.join(DRAFT)).unwrap();
    s.run("eject --update --to ours").exits(1).says("1 file must be mended");
    has(&s.read(DRAFT), "<<<<<<< ours\nOURS\n");
    has(&s.run("check ours/workflows --deny-warnings").exits(2).stdout, "left a conflict");
}

#[test]
fn a_folder_with_no_stamp_is_compared_as_it_stands_and_never_merged() {
    let s = Sandbox::new();
    s.ok("eject solo --to ours");
    s.refused("eject fast --diff --to ours", "was not ejected");
    s.write("ours/.ejected.json", s.read("ours/.ejected.json").replace(env!("CARGO_PKG_VERSION"), "10.0.0"));
    s.refused("eject --update --to ours", "10.0.0, which is newer");
    s.write("ours/.ejected.json", "<<<<<<<");
    s.refused("eject --diff --to ours", "restore it");
    std::fs::remove_file(s.repo.join("ours/.ejected.json")).unwrap();
    s.write(DRAFT, "OURS\n");
    s.refused("eject --diff --to ours", "name the workflow");
    s.refused("eject solo --diff --to src", "no copy");
    s.refused("eject --diff --to nowhere", "no folder");
    s.refused("eject solo --update --to ours", "another folder");
    has(&s.ok("eject solo --diff --to ours").says("no record of what was ejected").stdout, "\n-OURS\n");
}

#[test]
fn nothing_is_written_through_a_link_that_leads_out_of_the_repository() {
    let s = Sandbox::new();
    let old = format!("{}OLD\n", ejected_earlier(&s));
    s.write(DRAFT, &old);
    std::fs::rename(s.repo.join("ours/prompts"), s.home.join("prompts")).unwrap();
    s.link("ours/prompts", s.home.join("prompts"));
    s.refused("eject --update --to ours", "is a link to");
    s.refused("eject ultra --to ours", "nothing was written");
    assert_eq!(s.read("../home/prompts/draft.md"), old);
    assert!(!s.home.join("prompts/merge.md").exists());
}
