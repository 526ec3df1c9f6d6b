//! Where our guards let an expression through, it has the value that plain minijinja gives it.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use super::config;
use crate::diagnostic::{Problems, Source};
use crate::template::{Term, value};

const LEAVES: &[&str] = &[
    "0",
    "2",
    "-3",
    "1.5",
    "true",
    "'a'",
    "'b \"c\"'",
    "''",
    "n",
    "word",
    "numbers",
    "words",
    "rows",
    "row",
    "row.size",
    "rows[0].name",
    "row['name']",
    "[]",
];
const BINARY: &[&str] = &["+", "-", "*", "/", "//", "%", "==", "!=", "<", ">=", "in", "not in", "and", "or"];
const SUFFIXES: &[&str] = &[
    "| length",
    "| first",
    "| max",
    "| min(attribute='size')",
    "| sum",
    "| sort",
    "| reverse | list",
    "| unique | list",
    "| select('ne', 2) | list",
    "| reject('in', numbers) | list",
    "| selectattr('size', 'gt', 1) | list",
    "| map(attribute='name') | list",
    "| abs",
    "[1:]",
    "[-1]",
    " is eq(2)",
    " is string",
];

/// With no brackets of its own, so that the printed source must keep minijinja's precedence.
fn expression() -> impl Strategy<Value = String> {
    select(LEAVES).prop_map(str::to_owned).prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            4 => (inner.clone(), select(BINARY), inner.clone()).prop_map(|(left, op, right)| format!("{left} {op} {right}")),
            3 => (inner.clone(), select(SUFFIXES)).prop_map(|(subject, suffix)| format!("({subject}){suffix}")),
            1 => inner.clone().prop_map(|operand| format!("(not {operand})")),
            1 => [inner.clone(), inner.clone(), inner].prop_map(|[then, test, other]| format!("({then} if {test} else {other})")),
        ]
    })
}

#[test]
fn guarded_expressions_agree_with_minijinja() {
    let context = json!({
        "n": 2, "word": "ab", "numbers": [3, 1, 2], "words": ["b", "a", "b"],
        "row": {"name": "a", "size": 2}, "rows": [{"name": "a", "size": 2}, {"name": "b", "size": 1}],
    });
    let plain = minijinja::Environment::new();
    let compared = Cell::new(0);
    proptest!(config(3000, 0), |(text in expression())| {
        let mut problems = Problems::default();
        let term = Term::expression(&text, &Source::new("test", &text).span(0..0), &mut problems);
        if let (true, Ok(ours)) = (problems.is_empty(), term.eval(&|name| context.get(name).map(value::from))) {
            let theirs = plain.compile_expression(&text).and_then(|expression| expression.eval(value::from(&context)));
            prop_assert_eq!(Ok(value::json(&ours)), theirs.map(|theirs| value::json(&theirs)).map_err(|error| error.to_string()));
            compared.set(compared.get() + 1);
        }
    });
    assert!(compared.get() > 600, "only {} were compared", compared.get());
}

proptest! {
    #![proptest_config(super::config(2000, 0))]

    #[test]
    fn a_string_of_several_lines_reads_as_the_kdl_parser_reads_it(
        lines in prop::collection::vec(" {0,3}([a\"\t\u{a0}#]{1,2} ?){0,2}", 0..4),
        indent in "[ ]{0,2}",
    ) {
        let text = format!("node \"\"\"\n{}\n{indent}\"\"\"", lines.join("\n"));
        let ours = crate::syntax::parse(&crate::diagnostic::Source::new("a.kdl", &text));
        let theirs = kdl::KdlDocument::parse_v2(&text).ok().map(|file| file.nodes()[0][0].clone());
        prop_assert_eq!(ours.ok().map(|nodes| nodes[0].args[0].value.clone()), theirs);
    }
}
