//! The `price` line of an entry.

use super::{Pricing, Rates, list};
use crate::diagnostic::{Code, Problems};
use crate::syntax::Node;
use crate::syntax::grammar::Accepts::{Flag, Number, OneOf, Text};
use crate::syntax::grammar::{LEAF, Rule, may};

const RATES: [&str; 4] = ["input", "output", "cached", "cache-write"];
const HELP: &str = "give `input=` and `output=` in dollars a million tokens, or `list=`, or `reported=#true`";

pub static RULE: Rule = Rule {
    name: "price",
    props: &[&[
        may("input", Number),
        may("output", Number),
        may("cached", Number),
        may("cache-write", Number),
        may("list", OneOf(list::VENDORS)),
        may("model", Text),
        may("reported", Flag),
    ]],
    once: true,
    ..LEAF
};

pub fn read(entry: &Node, problems: &mut Problems) -> Pricing {
    let Some(price) = entry.child("price") else {
        return if entry.text("dialect") == Some("claude") { Pricing::Reported } else { Pricing::Unknown };
    };
    for written in RATES.iter().filter_map(|name| price.prop(name)) {
        if !written.number().is_some_and(|rate| rate >= 0.0 && rate.is_finite()) {
            problems.add(&written.span, Code::BadValue, "a price is a number from 0 up", HELP);
        }
    }
    let rates = RATES.map(|name| price.prop(name)?.number());
    match (rates, price.text("list"), price.flag("reported")) {
        ([Some(input), Some(output), cached, cache_write], None, None) => {
            Pricing::Own(Rates { above: 0, input, output, cached, cache_write })
        }
        ([None, None, None, None], Some(vendor), None) => Pricing::listed(vendor),
        ([None, None, None, None], None, Some(true)) if entry.text("wire") == Some("gemini") => {
            problems.add(
                &price.span,
                Code::BadValue,
                "Gemini's API has no place for a cost",
                "give `list=google`, or rates",
            );
            Pricing::Unknown
        }
        ([None, None, None, None], None, Some(true)) => Pricing::Reported,
        _ => {
            problems.add(&price.span, Code::BadValue, "this gives no price, or more than one", HELP);
            Pricing::Unknown
        }
    }
}
