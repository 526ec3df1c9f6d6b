//! A run is read from its journal, whatever a later release makes of its sources.

use std::fs;

use crate::released::with_fixture;
use crate::support::*;

const FLOW: &str = "ask a agent=claude text=First into=x\nask b agent=claude text=Second\nfinish f output=\"{{ x | trim }}\"";

/// Stands for a release that reads the run's own workflow differently.
fn change_the_stored_source(s: &Sandbox, from: &str, to: &str) {
    let journal = s.journal();
    let (header, rest) = journal.split_once('\n').unwrap();
    has(header, from);
    fs::write(s.runs()[0].join("journal.jsonl"), format!("{}\n{rest}", header.replace(from, to))).unwrap();
}

#[test]
fn a_finished_run_needs_no_compiler_and_never_pays() {
    for (from, to) in [("| trim", "| retired_filter"), ("text=First", "text=Reworded")] {
        let s = Sandbox::new();
        s.flow(FLOW, "").exits(0);
        change_the_stored_source(&s, from, to);
        assert_eq!(s.ok("resume").stdout, "# Plan of claude\n");
        s.ok("report");
        has(&s.ok("render a --run --as-sent").stdout, "First");
        s.ok("rerun").says("paid for 0");
        assert_eq!(s.spent(), (2, 0));
    }
}

#[test]
fn an_unfinished_run_that_no_longer_replays_points_to_rerun() {
    for (from, to) in [("| trim", "| retired_filter"), ("text=First", "text=Reworded")] {
        let s = Sandbox::new();
        s.flow(FLOW, "--max-calls 1").exits(1);
        change_the_stored_source(&s, from, to);
        let journal = s.journal();
        s.refused("resume --max-calls 9", "jev-planner rerun");
        assert_eq!(s.journal(), journal);
        s.ok("rerun --max-calls 9").says("reused 1 call, paid for 1");
    }
}

#[test]
fn a_format_1_run_can_be_repeated_and_says_that_it_has_no_hashes() {
    let (s, _) = with_fixture("format-1/killed-and-resumed");
    // With that release's prompts, since other words are another request.
    let header: serde_json::Value = serde_json::from_str(s.journal().lines().next().unwrap()).unwrap();
    for (path, text) in header["files"]["texts"].as_object().unwrap() {
        if let Some(prompt) = path.strip_prefix("builtin:prompts/") {
            s.write(&format!("../home/old/{}", prompt.rsplit('/').next().unwrap()), text.as_str().unwrap());
        }
    }
    s.ok("rerun --prompts ../home/old").says("hashes");
    assert_eq!(s.spent().0, 0);
}

#[test]
fn nothing_imports_from_a_layer_above_it() {
    let layers: &[&[&str]] = &[
        &["cli"],
        &["mcp", "lsp", "library"],
        &["editor", "eval", "upkeep"],
        &["authoring"],
        &["launch"],
        &["settings"],
        &["display"],
        &["runtime"],
        &["providers"],
        &["record"],
        &["engine"],
        &["workflow"],
        &["template", "syntax", "diagnostic"],
        &["repository", "platform", "text"],
    ];
    let source = std::path::Path::new(PROJECT).join("src");
    let depth = |module: &str| layers.iter().position(|layer| layer.contains(&module));
    let mut imports = 0;
    for (path, text) in tree(&source) {
        let module = path.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
        let Some(own) = depth(module.trim_end_matches(".rs")) else { continue };
        for used in text.split("crate::").skip(1).filter_map(|rest| rest.split("::").next()) {
            assert!(depth(used).is_none_or(|used| used >= own), "{} imports {used}", path.display());
            imports += 1;
        }
    }
    assert!(imports > 100);
}

/// `Readable`, `Folder` and `Writable` are the only ways to a file for all other code.
#[test]
fn nothing_above_the_repository_layer_opens_a_path_by_itself() {
    let exempt = [
        "repository",
        "platform",
        // Inside a run's own folder.
        "record/folder.rs",
        "record/journal.rs",
        "record/location.rs",
        "record/saves.rs",
        // The terminal, and a temporary file for the user's editor.
        "cli/person.rs",
        // Tests.
        "fuzzing.rs",
        "properties",
    ];
    let calls = [
        "fs::",
        "File::",
        "OpenOptions",
        "DirBuilder",
        "private_folder",
        "read_dir",
        "read_link",
        "WalkBuilder",
    ];
    let source = std::path::Path::new(PROJECT).join("src");
    let mut files = 0;
    for (path, text) in tree(&source) {
        if exempt.iter().any(|exempt| path.starts_with(source.join(exempt))) {
            continue;
        }
        // An open file may be passed around, and `YamlFile::read` is ours.
        let text = text.replace("use std::fs::File;", "");
        for call in calls {
            let is_a_call = |(at, _): (usize, &str)| !text[..at].ends_with(char::is_alphanumeric);
            assert!(!text.match_indices(call).any(is_a_call), "{} uses {call}", path.display());
        }
        files += 1;
    }
    assert!(files > 100);
}
