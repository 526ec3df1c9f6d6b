//! A run folder that a release wrote opens, whole, in every later release.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::*;

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut folders: Vec<_> = paths.filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

/// A repository that holds a fixture's runs, and what their release made of the last.
pub fn with_fixture(fixture: impl AsRef<Path>) -> (Sandbox, Value) {
    let s = Sandbox::new();
    let fixture = Path::new(PROJECT).join("tests/fixtures").join(fixture);
    for run in folders_in(&fixture) {
        let name = run.file_name().unwrap().to_str().unwrap();
        s.write(&format!(".jev-planner/{name}/journal.jsonl"), fs::read(run.join("journal.jsonl")).unwrap());
    }
    (s, serde_json::from_slice(&fs::read(fixture.join("expected.json")).unwrap()).unwrap())
}

/// Later releases may add keys.
#[track_caller]
fn assert_holds(actual: &Value, expected: &Value, place: &str) {
    match expected.as_object() {
        Some(fields) => {
            for (key, field) in fields {
                assert_holds(&actual[key], field, &format!("{place}.{key}"));
            }
        }
        None => assert_eq!(actual, expected, "{place}"),
    }
}

fn opens_whole(fixture: &Path) {
    let (s, expected) = with_fixture(fixture);
    let run = expected["run"].as_str().unwrap();
    let name = fixture.display();
    let folder = s.repo.join(".jev-planner").join(run);
    let journal = s.read(folder.join("journal.jsonl"));

    let listed = s.ok("runs --json").json().as_array().unwrap().last().unwrap().clone();
    let summary = json!({"state": expected["state"], "agentCalls": expected["agentCalls"]});
    assert_holds(&listed, &summary, &format!("runs of {name}"));

    s.ok(&format!("report {run}"));
    for (path, text) in expected["saved"].as_object().unwrap() {
        assert_eq!(s.read(folder.join(path)), *text, "{path} of {name}");
    }
    has(&s.read(folder.join("report.html")), "Path taken");
    assert!(s.read(folder.join("journal.jsonl")) == journal, "reading {name} changed it");

    let resume = &expected["resume"];
    let ran = s.run(&format!("resume {run} --json {}", resume["flags"].as_str().unwrap()));
    let (agent_calls, judge_calls) = s.spent();
    let made = json!({"exit": ran.code, "agentCalls": agent_calls, "judgeCalls": judge_calls});
    assert_holds(resume, &made, &format!("{}\nresume of {name}", ran.stderr));
    assert_holds(&ran.json(), &resume["result"], &format!("result of {name}"));
}

#[test]
fn every_released_journal_still_opens() {
    let formats = folders_in(&Path::new(PROJECT).join("tests/fixtures"));
    let fixtures: Vec<_> = formats.iter().flat_map(|format| folders_in(format)).collect();
    assert!(fixtures.len() >= 16);
    for fixture in &fixtures {
        opens_whole(fixture);
    }
}
