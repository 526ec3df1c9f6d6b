//! Comparisons and tests: where a slip would otherwise decide a gate.

use std::ops::Range;

use super::Infer;
use super::doubts::{NAME_THE_OPTIONS, Side};
use super::watcher::{Offer, Role};
use crate::diagnostic::Code;
use crate::template::ast::{Apply, Expr, Kind, Op};
use crate::template::filters::Pattern;
use crate::template::guards::ORDER_TESTS;
use crate::template::types::{Scale, Type, Words, is_agent_name_part};
use crate::text::nearest;

const PLAIN_TESTS: &str = "defined undefined none boolean odd even number integer int float string sequence iterable \
    mapping lower upper true false plan_shaped seen";
const TYPE_TESTS: &str = "boolean number integer int float string sequence iterable mapping";
const BINARY_TESTS: &str = "eq equalto == ne != in divisibleby startingwith endingwith glob matching";

impl Infer<'_> {
    pub(super) fn comparison(&mut self, op: Op, [(left, left_at), (right, right_at)]: [Side; 2]) {
        if op == Op::In {
            self.doubt_membership((left, left_at), (right, right_at));
        }
        let (left, right) = match op {
            Op::Order(_) => (self.not_none(left, left_at), self.not_none(right, right_at)),
            Op::In => match self.not_none(right, right_at) {
                Type::Text(_) => (self.not_none(left, left_at), Type::text()),
                collection => match collection.item() {
                    Some(item) => (left.clone(), item),
                    None => {
                        self.mismatch(right_at, "a list, a map or text", &collection);
                        return;
                    }
                },
            },
            _ => (left.clone(), right.clone()),
        };

        let unordered = matches!(op, Op::Order(_)) && matches!(left, Type::Record(_) | Type::Map(..));
        if unordered || left.join(&right).is_none() {
            let written = self.origin.snippet(left_at).to_owned();
            let help = match &left {
                Type::Record(fields) => {
                    format!("compare one of its fields: {}", crate::text::quoted(fields.keys()))
                }
                Type::List(_) | Type::Map(..) => format!("to count it, write `{written} | length`"),
                _ => {
                    "compare like with like; numbers take no quotes, and `| float` reads one from text".into()
                }
            };
            let message = format!("`{written}` is {left}, and cannot be compared with {right}");
            let whole = left_at.start.min(right_at.start)..left_at.end.max(right_at.end);
            self.report(&whole, Code::TypeMismatch, message, help);
            return;
        }
        if matches!(op, Op::Order(_)) {
            self.orderable(&left, left_at);
            self.orderable(&right, right_at);
        }
        self.doubt_bar(op, left.present(), (right.present(), right_at), true);
        self.doubt_bar(op, right.present(), (left.present(), left_at), false);
        self.doubt_setting(&left.present().words(), &right.present().words(), right_at);
        if !left.present().words().declared {
            self.doubt_setting(&right.present().words(), &left.present().words(), left_at);
        }
        self.plausible(op, left.present(), (right.present(), right_at));
        self.plausible(op, right.present(), (left.present(), left_at));
    }

    /// Text is ordered by the alphabet, in which `high` comes before `low`.
    pub(super) fn orderable(&mut self, of: &Type, at: &Range<usize>) {
        if of.words().declared {
            self.report(
                at,
                Code::TypeMismatch,
                "options have no order but the alphabet's".into(),
                NAME_THE_OPTIONS,
            );
        }
    }

    /// Checks a given value against what the other side can be.
    fn plausible(&mut self, op: Op, answer: &Type, (given, at): Side) {
        match (answer, given) {
            (Type::Number { scale: Scale::UpTo(top), .. }, Type::Number { scale: Scale::Given(bar), .. })
                if !(0.0..=*top).contains(bar) =>
            {
                let help = if *top == 1.0 && (10.0..=100.0).contains(bar) {
                    format!("for {bar}%, write {}", bar / 100.0)
                } else {
                    format!("use a number from 0 to {top}")
                };
                self.report(
                    at,
                    Code::OutOfRange,
                    format!("this is {bar}, but the answer runs from 0 to {top}"),
                    help,
                );
            }
            (
                Type::Number { scale: Scale::Exits(bits), .. },
                Type::Number { scale: Scale::Given(code), .. },
            ) if !matches!(op, Op::Order(_)) && *code != 0.0 => {
                let codes: Vec<_> = (0..u128::BITS).filter(|code| bits >> code & 1 == 1).collect();
                if !codes.iter().any(|known| f64::from(*known) == *code) {
                    let message = format!("the called workflow never exits with {code}");
                    let help = format!("it gives only {codes:?}; a failure is for `catch`");
                    self.report(at, Code::Foregone, message, help);
                }
            }
            (Type::Text(options), Type::Text(given))
                if !matches!(op, Op::Order(_)) && !given.declared && !given.agents =>
            {
                for word in given.listed.iter() {
                    self.possible_word(options, word, at, false);
                }
            }
            _ => {}
        }
    }

    /// `as_key`: the word will be looked up, so an agent of that name must exist.
    pub(super) fn possible_word(&mut self, options: &Words, word: &str, at: &Range<usize>, as_key: bool) {
        if !options.closed || options.listed.iter().any(|option| option == word) {
            return;
        }
        self.offer(word, options.listed.iter().map(|option| Offer::new(option, Role::Option, "option")));
        if options.declared && (!options.agents || nearest(word, options.listed.iter()).is_some()) {
            let message = format!("`{word}` is not one of the options");
            self.unknown(at, Code::UnknownOption, message, word, options.listed.iter());
        } else if options.agents && !word.chars().all(is_agent_name_part) {
            let help = "a map of answers holds agents' names; `| values` gives the answers";
            self.report(at, Code::UnknownAgent, format!("`{word}` cannot be an agent's name"), help);
        } else if options.agents && (as_key || options.declared) {
            self.agent_name(word, at);
        }
    }

    fn pattern_test(&mut self, pattern: Pattern, (of, at): Side, (given, written): (&Type, &Expr)) {
        for (of, at) in [(of.clone(), at), (given.item().unwrap_or(given.clone()), &written.range)] {
            if self.not_none(&of, at).join(&Type::text()).is_none() {
                self.mismatch(at, "text", &of);
            }
        }
        let literals =
            if let Kind::List(items) = &written.kind { &items[..] } else { std::slice::from_ref(written) };
        for literal in literals {
            if let Some(Err(reason)) = literal.literal_text().map(|text| pattern.compile(vec![text.into()])) {
                self.report(&literal.range, Code::BadValue, reason, "mend the pattern");
            }
        }
    }

    pub(super) fn test(&mut self, of: &Type, at: &Range<usize>, apply: &Apply) {
        let name = apply.name.text.as_str();
        self.type_tests += usize::from(TYPE_TESTS.split(' ').any(|test| test == name));
        let args = self.arguments(apply);
        let ordering = ORDER_TESTS.iter().flat_map(|(_, names)| names.iter().copied());
        let binary: Vec<_> = BINARY_TESTS.split(' ').chain(ordering).collect();
        let wanted = usize::from(binary.contains(&name));
        if wanted == 0 && !PLAIN_TESTS.split(' ').any(|test| test == name) {
            let known = PLAIN_TESTS.split(' ').chain(binary);
            self.offer(name, known.clone().map(|test| Offer::new(test, Role::Filter, "test")));
            self.unknown(
                &apply.name.range,
                Code::UnknownFilter,
                format!("there is no test `{name}`"),
                name,
                known,
            );
        } else if args.len() != wanted {
            let message = format!("the test `{name}` takes {}", crate::text::plural(wanted, "argument"));
            self.report(&apply.name.range, Code::Arguments, message, "write `x is none` or `x is eq(1)`");
        } else if matches!(name, "true" | "false") {
            self.comparison(Op::Equality("=="), [(of, at), (&Type::Bool, &apply.name.range)]);
        } else if let Some(pattern) = Pattern::of_test(name) {
            self.pattern_test(pattern, (of, at), (&args[0], &apply.args[0]));
        } else if let Some(other) = args.first() {
            let op = match name {
                "in" => Op::In,
                "eq" | "equalto" | "==" | "ne" | "!=" => Op::Equality("=="),
                _ => Op::Order(
                    ORDER_TESTS.iter().find(|(_, names)| names.contains(&name)).map_or("<", |test| test.0),
                ),
            };
            self.comparison(op, [(of, at), (other, &apply.args[0].range)]);
        }
    }
}
