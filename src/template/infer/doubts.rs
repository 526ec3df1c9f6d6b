//! What runs without a fault, and is all but surely not what its author meant. These are warnings.

use std::ops::Range;

use super::Infer;
use crate::diagnostic::Code;
use crate::template::ast::{Apply, Expr, Op};
use crate::template::types::{Scale, Type, Words};
use crate::text::{Hint, suggest};

pub(super) type Side<'a> = (&'a Type, &'a Range<usize>);

/// The line with which `eject --update` begins a conflict.
const CONFLICT: &str = "<<<<<<< ours";
pub(super) const NAME_THE_OPTIONS: &str =
    "name the options that you mean: `severity in ['high', 'critical']`";

/// The pseudo-variable that records a `set` which ended with its loop.
pub(super) fn lost(name: &str) -> String {
    format!("<lost {name}>")
}

impl Infer<'_> {
    fn foregone(&mut self, at: &Range<usize>, holds: bool, why: &str, help: impl Into<Hint>) {
        let message = format!("this {} holds: {why}", if holds { "always" } else { "never" });
        self.report(at, Code::Foregone, message, help);
    }

    /// A param's type varies with its caller, and a prompt's with the stage that uses it.
    fn has_one_type(&self, expr: &Expr) -> bool {
        let is_param =
            |name: &str| self.variables.contains_key(name) && self.surroundings.writer(name).is_none();
        !self.origin.is_file()
            && self.called_macros.is_empty()
            && expr.path().is_some_and(|path| !is_param(path[0]))
    }

    pub(super) fn doubt_truth(&mut self, of: &Type, at: &Range<usize>) {
        let words = of.words();
        if words.are_options() && !words.listed.iter().any(String::is_empty) {
            self.foregone(at, true, "every option counts as true", NAME_THE_OPTIONS);
        }
        if let Some(setting) =
            words.setting.filter(|text| text.trim_start_matches('#').eq_ignore_ascii_case("false"))
        {
            let message = format!("this is the text `{setting}`, which counts as true");
            self.report(at, Code::NotBoolean, message, "give the param a default of #true or #false");
        }
    }

    pub(super) fn doubt_test(&mut self, of: &Type, subject: &Expr, apply: &Apply) {
        let name = apply.name.text.as_str();
        let at = subject.range.start..apply.name.range.end;
        let is_field = subject.path().is_some_and(|path| path.len() > 1) && !self.is_looked_up(subject);
        let fits = match (name, of) {
            (_, Type::Any | Type::Never | Type::Optional(_)) => return,
            ("none" | "defined" | "undefined", _) if is_field && self.has_one_type(subject) => {
                let help = "test its value, or declare it `optional=#true`";
                return self.foregone(&at, name == "defined", "a required field is always there", help);
            }
            ("odd" | "even" | "divisibleby" | "number" | "integer" | "int" | "float", _) => {
                matches!(of, Type::Number { .. })
            }
            ("string" | "lower" | "upper" | "startingwith" | "endingwith" | "plan_shaped", _) => {
                matches!(of, Type::Text(_))
            }
            ("boolean", _) => *of == Type::Bool,
            ("mapping", _) => of.entry().is_some(),
            ("sequence" | "iterable", _) => of.item().is_some() || matches!(of, Type::Text(_)),
            _ => true,
        };
        if !fits && self.has_one_type(subject) {
            let help = "`| float(0)` reads a number from text, and `| length` counts a list";
            self.foregone(&at, false, &format!("the test `{name}` is given {of}"), help);
        }
    }

    /// Whether the path goes through a map, which may lack the key.
    fn is_looked_up(&self, expr: &Expr) -> bool {
        let Some((root, fields)) = expr.path().and_then(|path| Some((self.find(path[0])?, path))) else {
            return true;
        };
        let step = |of: Type, name: &&str| {
            if let Type::Record(fields) = of { fields.get(*name).cloned() } else { None }
        };
        fields[1..].iter().try_fold(root, step).is_none()
    }

    pub(super) fn doubt_membership(&mut self, (member, member_at): Side, (collection, at): Side) {
        let words = member.words();
        let whole = member_at.start.min(at.start)..at.end.max(member_at.end);
        let is_quoted = self.origin.snippet(member_at).starts_with(['\'', '"']);
        match (words.listed.first().filter(|_| is_quoted), collection) {
            (Some(word), Type::Record(fields)) if fields.contains_key(word) && fields.contains_key("raw") => {
                let help = format!("to test its value, read the field `{word}`");
                self.foregone(&whole, true, "`in` looks among the names of the fields", help);
            }
            (Some(word), Type::Record(fields)) if !fields.contains_key(word) && !self.origin.is_file() => {
                let help = suggest(word, fields.keys());
                self.foregone(&whole, false, "`in` looks among the names of the fields", help);
            }
            (Some(word), Type::Map(keys, _)) if keys.agents && keys.listed.is_empty() => {
                let hint =
                    self.surroundings.unknown_agent(word).filter(|_| !self.surroundings.is_looked_up(word));
                if hint.is_some() && self.origin.snippet(at) != "roster" {
                    let help = format!(
                        "to search the answers, write `| items | map('last') | join`; {}",
                        hint.unwrap_or_default()
                    );
                    self.foregone(&whole, false, "`in` looks among the agents' names", help);
                }
            }
            (_, Type::Text(text)) if words.are_options() || text.are_options() => {
                let message = "with text on its right, `in` matches any part of a word".into();
                self.report(&whole, Code::Suspect, message, NAME_THE_OPTIONS);
            }
            _ => {}
        }
    }

    /// `is_on_the_left` is said of the answer.
    pub(super) fn doubt_bar(&mut self, op: Op, answer: &Type, (given, at): Side, is_on_the_left: bool) {
        let (
            Op::Order(symbol),
            Type::Number { scale: Scale::UpTo(top), .. },
            Type::Number { scale: Scale::Given(bar), .. },
        ) = (op, answer, given)
        else {
            return;
        };
        // A param at the end of its range is a way to switch a gate off.
        let is_literal = self.origin.snippet(at).parse::<f64>().is_ok();
        let asks_for_more = symbol.starts_with('>') == is_on_the_left;
        let is_strict = symbol.len() == 1;
        // Nothing is above the top or below 0, and everything is at most the top and at least 0.
        let end_of_the_scale = if asks_for_more == is_strict { *top } else { 0.0 };
        if is_literal && *bar == end_of_the_scale {
            self.foregone(
                at,
                !is_strict,
                &format!("the answer runs from 0 to {top}"),
                "use a number in between",
            );
        }
    }

    pub(super) fn doubt_setting(&mut self, options: &Words, given: &Words, at: &Range<usize>) {
        let is_stray = |word: &&std::sync::Arc<str>| {
            !word.is_empty() && !options.listed.iter().any(|option| ***word == **option)
        };
        if let Some(word) = given.setting.as_ref().filter(is_stray).filter(|_| options.are_options()) {
            let message = format!("this param is `{word}`, which is not one of the options");
            self.report(at, Code::Foregone, message, suggest(word, options.listed.iter()));
        }
        if options.are_options()
            && given.are_options()
            && !given.listed.iter().any(|word| options.listed.contains(word))
        {
            let help = format!("the other side is one of {}", crate::text::quoted(options.listed.iter()));
            self.report(at, Code::Foregone, "these have no option in common".into(), help);
        }
    }

    /// Checks what something is sorted by.
    pub fn sortable(&mut self, key: &Type, at: &Range<usize>) {
        if key.words().are_options() {
            let help = "sort by a number: `{'high': 1, 'low': 2}[f.severity]` under `order-by=`";
            self.report(
                at,
                Code::Suspect,
                "this sorts options by the alphabet, in which `high` comes before `low`".into(),
                help,
            );
        }
    }

    pub(super) fn doubt_name(&mut self, name: &str, at: &Range<usize>) {
        let marker = lost(name);
        if self
            .locals
            .iter()
            .rev()
            .find(|(local, _)| *local == name || *local == marker)
            .is_some_and(|(local, _)| *local == marker)
        {
            let message =
                format!("`{name}` has its value from before the loop, since a `set` in a loop ends with it");
            self.report(
                at,
                Code::Suspect,
                message,
                "compute it with a filter, such as `| length`, `| sum` or `| selectattr(…)`",
            );
        }
    }

    /// Looks for `{plans}`, which is sent as it stands.
    pub(super) fn doubt_text(&mut self, text: &str) {
        if text.lines().any(|line| line == CONFLICT) {
            let start = self.origin.text().and_then(|source| source.find(CONFLICT));
            let at = start.map_or(0..0, |start| start..start + CONFLICT.len());
            self.report(
                &at,
                Code::Suspect,
                "a merge left a conflict here".into(),
                "keep one side, and remove the markers",
            );
        }
        for (start, _) in text.match_indices('{').filter(|(at, _)| !text[..*at].ends_with(['$', '{', '/'])) {
            let is_part = |c: char| c.is_ascii_alphanumeric() || "_. ".contains(c);
            let after = text[start + 1..].trim_start_matches(is_part);
            let inside = &text[start + 1..text.len() - after.len()];
            let name = inside.trim().split('.').next().unwrap_or_default();
            if after.starts_with('}') && self.find(name).is_some() && !self.problems.is_full() {
                let written = format!("{{{inside}}}");
                let at = self
                    .origin
                    .text()
                    .and_then(|source| source.find(&written))
                    .map_or(0..0, |at| at..at + written.len());
                let help = format!(
                    "write `{{{{ {} }}}}`; to keep the braces, write `{{{{ '{written}' }}}}`",
                    inside.trim()
                );
                self.report(
                    &at,
                    Code::Suspect,
                    format!("`{written}` has single braces, so it is not filled in"),
                    help,
                );
            }
        }
    }
}
