//! What must hold for any input to the readers of strangers' text. `fuzz/` searches for one where it does not.

use kdl::{KdlDocument, KdlNode};

use crate::diagnostic::{Format, Source};
use crate::engine::{block, tidy};
use crate::syntax::{self, Node, unfinished};
use crate::template::{diff, value};

/// The plain copy gives the nodes that the file itself would, and what the scan refuses can be shown.
pub fn kdl(text: &str) {
    let text = crate::text::unix_lines(text);
    syntax::on_large_stack(|| {
        match syntax::parse(&Source::new("input.kdl", &text)) {
            Ok(nodes) => match KdlDocument::parse_v2(&text) {
                Ok(document) => assert_same(&nodes, document.nodes()),
                // The library refuses some uses of `/-` that are harmless, such as `/-node;`.
                Err(error) => assert!(text.contains("/-"), "{error:?}"),
            },
            Err(slips) => assert!(!slips.render(Format::Human, false).is_empty()),
        }
        unfinished::within(&text, text.floor_char_boundary(text.len() / 2));
        if let Some((readable, _)) = unfinished::readable("input.kdl", &text) {
            assert!(readable.text.len() >= text.len());
        }
    });
}

fn assert_same(ours: &[Node], theirs: &[KdlNode]) {
    assert_eq!(ours.len(), theirs.len());
    for (ours, theirs) in ours.iter().zip(theirs) {
        assert_eq!(ours.name, theirs.name().value());
        let args = ours.args.iter().map(|arg| (None, &arg.value));
        let entries: Vec<_> =
            args.chain(ours.props.iter().map(|prop| (Some(&*prop.name), &prop.entry.value))).collect();
        let mut expected: Vec<_> =
            theirs.iter().map(|entry| (entry.name().map(|name| name.value()), entry.value())).collect();
        expected.sort_by_key(|(name, _)| name.is_some());
        assert_eq!(entries, expected);
        assert_same(&ours.children, theirs.children().map_or(&[], KdlDocument::nodes));
    }
}

/// The prose is the start of the answer, and a block that is found is an object.
pub fn block(text: &str) {
    let answer = tidy::answer(text);
    let found = block::find(&answer, &["findings", "is_ok"]);
    assert!(answer[..found.start].starts_with(found.prose));
    assert!(found.json.iter().chain(&found.earlier).all(|json| json.is_object()));
}

/// Parts keep to their size, and any place lands in one of the files.
pub fn diff(text: &str) {
    const PART_SIZE: usize = 1000;
    diff::title(text);
    let Ok(files) = diff::files(text, Some(PART_SIZE)) else { return };
    assert!(diff::prose(text).is_ok());
    assert_eq!(diff::check(text).is_ok(), !files.is_empty() || text.starts_with(diff::NO_CHANGE));
    let parts: Vec<_> = files.iter().map(value::json).collect();
    assert!(parts.iter().all(|part| part["text"].as_str().is_some_and(|text| text.len() <= PART_SIZE)));
    if !files.is_empty() {
        let place = diff::place(text.lines().last().unwrap_or_default(), files).expect("it has a place");
        assert!(parts.iter().any(|part| part["path"] == value::json(&place)["file"]));
    }
}

#[test]
fn it_holds_for_the_seeds() {
    for (folder, target) in [("kdl", kdl as fn(&str)), ("block", block), ("diff", diff)] {
        let seeds = std::fs::read_dir(format!("{}/fuzz/seeds/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        for seed in seeds {
            target(&std::fs::read_to_string(seed.unwrap().path()).unwrap());
        }
    }
}

#[test]
fn the_scan_agrees_with_the_library_on_jumbles() {
    #[rustfmt::skip]
    let pieces = [
        "a", "b1", " ", " ", " ", "\n", "\n", ";", "=", "{", "}", "/-", "/*c*/", "//d\n", "\\\n", "1", "-", ".", "#true", "\"e\"", "#\"f\"#",
        "\"\\n\"", "\"\"\"\n g\n \"\"\"", "é", "inf",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut jumble = || (0..rng.usize(..12)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>();
    syntax::on_large_stack(|| (0..5000).for_each(|_| kdl(&jumble())));
}
