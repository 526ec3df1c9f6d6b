//! The manual and the generated files say what the product does.

use std::path::Path;

use crate::support::*;

fn pages() -> Vec<(std::path::PathBuf, String)> {
    let readme = Path::new(PROJECT).join("README.md");
    let docs = tree(&Path::new(PROJECT).join("docs"))
        .into_iter()
        .filter(|(path, _)| path.extension().is_some_and(|kind| kind == "md"));
    docs.chain([(readme.clone(), std::fs::read_to_string(readme).unwrap())]).collect()
}

/// A block's info string gives its language, then perhaps a file name, then perhaps `must-fail`.
#[test]
fn every_kdl_block_compiles_and_every_scenario_passes() {
    let mut checked = 0;
    for (page, text) in pages() {
        let s = Sandbox::new();
        let blocks: Vec<_> =
            text.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect();
        let name = |info: &str| info.split(' ').nth(1).filter(|name| *name != "must-fail").map(str::to_owned);
        for (info, code) in &blocks {
            name(info).map(|name| s.write(&name, code));
        }
        for (info, code) in blocks.iter().filter(|(info, _)| info.starts_with("kdl")) {
            let file = name(info).unwrap_or("block.kdl".into());
            s.write(&file, code);
            let ran = s.run(&format!("check --deny-warnings {file}"));
            assert_eq!(ran.code != 0, info.ends_with("must-fail"), "{page:?}\n{code}\n{}", ran.stdout);
            checked += 1;
        }
        for file in blocks.iter().filter_map(|(info, _)| name(info)) {
            if file.ends_with(".test.yaml") {
                s.ok(&format!("test {file}"));
            } else if file == "jev-planner.json" {
                s.ok("explain");
            }
        }
    }
    assert!(checked >= 10);
}

#[test]
fn every_link_leads_somewhere() {
    for (page, text) in pages() {
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_it = |heading: &str| {
                heading.trim().to_lowercase().replace([',', '\''], "").replace(' ', "-") == anchor
            };
            let has_the_heading = || {
                let text = std::fs::read_to_string(&file).unwrap();
                text.lines().any(|line| line.starts_with('#') && is_it(line.trim_start_matches('#')))
            };
            assert!(file.exists(), "{page:?} links to {target}");
            assert!((anchor.is_empty() || has_the_heading()), "{page:?} links to {target}");
        }
    }
}

#[test]
fn every_flag_and_config_key_is_documented() {
    let s = Sandbox::new();
    let manual = pages().into_iter().map(|(_, text)| text).collect::<String>();
    for command in [
        "run", "resume", "rerun", "runs", "check", "test", "graph", "render", "eject", "eval", "show",
        "prune", "review", "revise", "verify",
    ] {
        let help = s.ok(&format!("{command} --help")).stdout;
        let flags = help
            .split(|c: char| !c.is_alphanumeric() && c != '-')
            .filter(|word| word.starts_with("--") && *word != "--help");
        for flag in flags {
            assert!(manual.contains(flag), "{flag} of `{command}` is not documented");
        }
    }
    let schema = s.ok("schema config").json();
    for key in schema["properties"].as_object().unwrap().keys() {
        assert!(manual.contains(&format!("`{key}`")), "`{key}` is not documented");
    }
}

/// `UPDATE=1 cargo test generated` writes them again.
#[test]
fn the_generated_files_are_current() {
    let s = Sandbox::new();
    let schemas = ["config", "scenario", "evaluation", "result"]
        .map(|name| (format!("schema/{name}.schema.json"), format!("schema {name}")));
    let pictures = ["fast", "lean", "tried", "balanced", "ultra", "debate", "lib/argue"].map(|name| {
        (format!("docs/images/{}.svg", name.replace("lib/", "")), format!("graph {name} --format svg"))
    });
    for (file, command) in schemas
        .into_iter()
        .chain(pictures)
        .chain([("schema/language.schema.kdl".into(), "schema language".into())])
    {
        let path = Path::new(PROJECT).join(&file);
        let generated = s.ok(&command).stdout;
        if std::env::var_os("UPDATE").is_some() {
            std::fs::write(&path, &generated).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == generated,
            "{file} is out of date; run UPDATE=1 cargo test generated"
        );
        assert!(!file.ends_with(".kdl") || kdl::KdlDocument::parse_v2(&generated).is_ok());
    }
}

#[test]
fn the_shipped_workflows_are_easy_to_read() {
    for (path, text) in tree(&Path::new(PROJECT).join("workflows"))
        .iter()
        .filter(|(path, _)| path.extension().unwrap() == "kdl")
    {
        assert!(text.lines().all(|line| line.chars().count() <= 110), "{path:?} has a line over 110 columns");
        assert!(!path.ends_with("secure-ultra.kdl") || text.lines().count() < 40);
    }
}

#[test]
fn the_architecture_names_only_files_that_exist() {
    let project = Path::new(PROJECT);
    let page = std::fs::read_to_string(project.join("docs/architecture.md")).unwrap();
    let paths =
        page.split('`').skip(1).step_by(2).filter(|code| code.ends_with(".rs") || code.ends_with('/'));
    for path in paths {
        let is_in = |folder| project.join(folder).join(path).exists();
        assert!(["", "src", "src/workflow"].into_iter().any(is_in), "there is no {path}");
    }
}

#[test]
fn the_manual_names_all_that_the_sandbox_shares() {
    let read = |path: &str| std::fs::read_to_string(std::path::Path::new(PROJECT).join(path)).unwrap();
    let source = read("src/platform/sandbox/shared.rs");
    let manual = read("docs/trust.md");
    for list in ["SYSTEM", "SETTINGS", "TOOLCHAINS", "CACHES"] {
        let paths = source.split(&format!("const {list}: ")).nth(1).unwrap().split('"').nth(1).unwrap();
        for path in paths.split_whitespace().filter(|word| *word != "\\") {
            has(&manual, &format!("`{path}`"));
        }
    }
}
