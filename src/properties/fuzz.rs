//! Mutates the shipped workflows and prompts. Whatever comes of it, nothing may panic or hang, and what
//! still compiles must run within its forecast.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::diagnostic::Format;
use crate::display::graph::{GraphFormat, draw};
use crate::record::graph::Graph;
use crate::workflow::builtin;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "{", "}", "{{", "}}", "{%", "%}", "\"", "\"\"\"", "#\"", "\\", "\\u{", "/*", "*/", "/-", "//", ";",
    "=", "\n", "(", ")", "[", "]", "#true", "#null", "true", "0", "-1", "99999999999999999999", "1e999",
    "0.5", "é", "添", "\u{2028}", "\u{1b}", "|", ".", ",", "'", " is none", " not ", " if ", " in ",
    " then ", " max-visits=2 ", " each=\"{{ agents }}\" as=x ", " | first", " | map('merge')", " ** 9",
    "{% for x in agents %}", "{% endfor %}", "{% include 'draft.md' %}", "catch planned\n", "finish f\n",
    "parallel p {",
];

/// What is done at some place in a text. An index picks the place that a word or line is copied from.
#[derive(Clone, Debug)]
enum Mutation {
    Insert(String),
    Cut(usize),
    CutLine,
    CopyLine(Index),
    ReplaceWord(&'static str),
    CopyWord(Index),
}

fn mutation() -> impl Strategy<Value = Mutation> {
    let repeated = (select(PIECES), select(PIECES), 0..15u8);
    prop_oneof![
        1 => select(PIECES).prop_map(|piece| Mutation::Insert(piece.into())),
        1 => repeated.prop_map(|(first, second, doublings)| Mutation::Insert([first, second].concat().repeat(1 << doublings))),
        1 => (0..20usize).prop_map(Mutation::Cut),
        1 => Just(Mutation::CutLine),
        1 => any::<Index>().prop_map(Mutation::CopyLine),
        1 => select(PIECES).prop_map(Mutation::ReplaceWord),
        2 => any::<Index>().prop_map(Mutation::CopyWord),
    ]
}

fn place(text: &str, pick: Index) -> usize {
    text.floor_char_boundary(pick.index(text.len() + 1))
}

fn word(text: &str, pick: Index) -> Range<usize> {
    let at = place(text, pick);
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text[..at].trim_end_matches(is_part).len()..text.len() - text[at..].trim_start_matches(is_part).len()
}

fn line(text: &str, pick: Index) -> Range<usize> {
    let at = place(text, pick);
    text[..at].rfind('\n').unwrap_or(0)..text[at..].find('\n').map_or(text.len(), |end| at + end)
}

fn mutate(text: &mut String, pick: Index, mutation: Mutation) {
    let before = text.clone();
    let at = place(text, pick);
    match mutation {
        Mutation::Insert(piece) => text.insert_str(at, &piece),
        Mutation::Cut(length) => text.replace_range(at..before.floor_char_boundary(at + length), ""),
        Mutation::CutLine => text.replace_range(line(&before, pick), ""),
        Mutation::CopyLine(from) => text.insert_str(line(&before, pick).start, &before[line(&before, from)]),
        Mutation::ReplaceWord(piece) => text.replace_range(word(&before, pick), piece),
        Mutation::CopyWord(from) => text.replace_range(word(&before, pick), &before[word(&before, from)]),
    }
}

/// `FUZZ_CASES=15000 FUZZ_SEED=1 cargo test --lib fuzz -- --nocapture` runs it for longer.
#[test]
fn no_input_crashes_the_compiler() {
    let number = |name| std::env::var(name).ok().map(|number| number.parse::<u32>().unwrap());
    let cases = number("FUZZ_CASES").unwrap_or(250);
    let compiled = Cell::new(0);
    let corpus: Vec<_> =
        builtin::workflow_names().iter().map(|name| super::built_in(name).files.clone()).collect();
    let mutations = prop::collection::vec((any::<Index>(), mutation()), 1..4);
    let config = super::config(cases, number("FUZZ_SEED").unwrap_or(0));
    proptest!(config, |(workflow: Index, file: Index, mutations in mutations, seed: u64)| {
            let mut frozen = workflow.get(&corpus).clone();
    let began = Instant::now();
            let file = file.index(frozen.texts.len());
            let text = frozen.texts.values_mut().nth(file).unwrap();
            for (pick, mutation) in mutations { mutate(text, pick, mutation); }
            match super::compile(&frozen).map(Arc::new) {
                Err(problems) => {
                    for format in [Format::Human, Format::Json, Format::Github] {
                        prop_assert!(!problems.render(format, false).is_empty());
                    }
                }
                Ok(program) => {
                    compiled.set(compiled.get() + 1);
                    prop_assert!(draw(&Graph::of(&program.root), GraphFormat::Svg).ends_with("</svg>\n"));
                    let rng = &mut Rng::with_seed(seed);
                    super::setup(&program, rng).inspect(|setup| drop(super::run_within_bounds(setup, rng)));
                }
            }
            prop_assert!(began.elapsed().as_secs() < 30, "it takes {:?}", began.elapsed());
        });
    println!("{cases} inputs, of which {} compiled", compiled.get());
    assert!(compiled.get() > 0);
}
