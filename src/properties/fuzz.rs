//! Mutates the shipped workflows and prompts. Whatever comes of it, nothing may panic or hang, and what
//! still compiles must run within its forecast.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::diagnostic::Format;
use crate::display::graph::{GraphFormat, draw};
use crate::workflow::builtin;

const PIECES: &[&str] = &[
    "{",
    "}",
    "{{",
    "}}",
    "{%",
    "%}",
    "\"",
    "\"\"\"",
    "#\"",
    "\\",
    "\\u{",
    "/*",
    "*/",
    "/-",
    "//",
    ";",
    "=",
    "\n",
    "(",
    ")",
    "[",
    "]",
    "#true",
    "#null",
    "true",
    "0",
    "-1",
    "99999999999999999999",
    "1e999",
    "0.5",
    "é",
    "添",
    "\u{2028}",
    "\u{1b}",
    "|",
    ".",
    ",",
    "'",
    " is none",
    " not ",
    " if ",
    " in ",
    " then ",
    " max-visits=2 ",
    " each=\"{{ agents }}\" as=x ",
    " | first",
    " | map('merge')",
    " ** 9",
    "{% for x in agents %}",
    "{% endfor %}",
    "{% include 'draft.md' %}",
    "catch planned\n",
    "finish f\n",
    "parallel p {",
];

fn mutate(text: &mut String, donor: &str, rng: &mut Rng) {
    let place = |text: &str, rng: &mut Rng| text.floor_char_boundary(rng.usize(..=text.len()));
    let word = |text: &str, rng: &mut Rng| {
        let (at, is_part) = (place(text, rng), |c: char| c.is_ascii_alphanumeric() || c == '_');
        text[..at].trim_end_matches(is_part).len()..text.len() - text[at..].trim_start_matches(is_part).len()
    };
    let line = |text: &str, rng: &mut Rng| {
        let at = place(text, rng);
        text[..at].rfind('\n').unwrap_or(0)..text[at..].find('\n').map_or(text.len(), |end| at + end)
    };
    let at = place(text, rng);
    match rng.u8(..8) {
        0 => text.insert_str(at, rng.choice(PIECES).unwrap()),
        1 => text.insert_str(
            at,
            &format!("{}{}", rng.choice(PIECES).unwrap(), rng.choice(PIECES).unwrap())
                .repeat(1 << rng.u8(..15)),
        ),
        2 => text.replace_range(at..text.floor_char_boundary(at + rng.usize(..20)), ""),
        3 => text.replace_range(line(text, rng), ""),
        4 => text.insert_str(line(text, rng).start, &donor[line(donor, rng)]),
        5 => text.replace_range(word(text, rng), rng.choice(PIECES).unwrap()),
        _ => text.replace_range(word(text, rng), &donor[word(donor, rng)]),
    }
}

/// `FUZZ_SECONDS=600 cargo test --release --lib fuzz -- --nocapture` runs it for longer, from `FUZZ_SEED`.
#[test]
fn no_input_crashes_the_compiler() {
    let number = |name| std::env::var(name).ok().map(|number| number.parse::<u64>().unwrap());
    let deadline = number("FUZZ_SECONDS").map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let corpus: Vec<_> =
        builtin::workflow_names().iter().map(|name| super::built_in(name).files.clone()).collect();
    let (first, mut tried, mut compiled) = (number("FUZZ_SEED").unwrap_or(0), 0, 0);
    while deadline.map_or(tried < 250, |deadline| Instant::now() < deadline) {
        let (seed, began) = (first + tried, Instant::now());
        let rng = &mut Rng::with_seed(seed);
        let mut frozen = rng.choice(&corpus).unwrap().clone();
        let text = rng.choice(frozen.texts.values_mut()).unwrap();
        for _ in 0..rng.u8(1..4) {
            mutate(text, &text.clone(), rng);
        }
        let attempt = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            match super::compile(&frozen).map(Arc::new) {
                Err(problems) => [Format::Human, Format::Json, Format::Github]
                    .iter()
                    .for_each(|format| assert!(!problems.render(*format, false).is_empty())),
                Ok(program) => {
                    compiled += 1;
                    assert!(draw(&program.root, GraphFormat::Svg).ends_with("</svg>\n"));
                    if let Some(setup) = super::setup(&program, rng) {
                        let _ = super::run_within_bounds(&setup, rng, "");
                    }
                }
            }
        }));
        assert!(attempt.is_ok(), "FUZZ_SEED={seed} panics");
        assert!(
            deadline.is_none() || began.elapsed().as_secs() < 10,
            "FUZZ_SEED={seed} takes {:?}",
            began.elapsed()
        );
        tried += 1;
    }
    println!("{tried} inputs, of which {compiled} compiled");
    assert!(compiled > 0 || deadline.is_some());
}
