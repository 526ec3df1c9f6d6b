//! The filters. A row of [`FILTERS`] says all that the checker, the printer and the environment know of one.

mod edits;
mod implementations;
mod inert;
mod pack;
mod patterns;

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use minijinja::Environment;

use super::infer::filters::Applied;
use super::infer::{Infer, gives};
use super::types::Type;
use super::{Value, citations, diff};
use implementations as ours;
pub use patterns::Pattern;

pub const MANY: usize = usize::MAX;

pub struct Filter {
    /// Separated by spaces.
    names: &'static str,
    pub takes: Takes,
    pub args: RangeInclusive<usize>,
    /// Its named arguments, separated by spaces.
    pub keywords: &'static str,
    pub fields: FieldArgs,
    /// Its subject may be missing.
    pub forgives: bool,
    pub reads_paths: bool,
    /// minijinja allocates by its argument before it counts the work.
    pub small_args: bool,
    /// It compares its items with each other.
    pub orders: bool,
    pub gives: fn(&mut Infer, &Applied) -> Type,
    /// Adds our implementation under a name. Without one, minijinja's is used.
    install: Option<fn(&mut Environment, &'static str)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Anything,
    Present,
    Text,
    Number,
    Items,
    ItemsOrText,
    Entries,
}

/// Which positional arguments name fields of the items.
#[derive(Clone, Copy)]
pub enum FieldArgs {
    None,
    At(usize),
    All,
}

const TEXT: Filter = Filter {
    names: "",
    takes: Takes::Text,
    args: 0..=0,
    keywords: "",
    fields: FieldArgs::None,
    forgives: false,
    reads_paths: false,
    small_args: false,
    orders: false,
    gives: |_, _| Type::text(),
    install: None,
};
const ANY: Filter = Filter { takes: Takes::Anything, ..TEXT };
const NUMBER: Filter = Filter { takes: Takes::Number, gives: gives::number, ..TEXT };
const CONVERSION: Filter = Filter { takes: Takes::Present, args: 0..=1, ..NUMBER };
const LIST: Filter = Filter { takes: Takes::Items, gives: gives::items, ..TEXT };
const SEQUENCE: Filter = Filter { takes: Takes::ItemsOrText, ..TEXT };
const MAP: Filter = Filter { takes: Takes::Entries, gives: gives::entries, ..TEXT };

macro_rules! by {
    ($implementation:expr) => {
        Some(|env, name| env.add_filter(name, $implementation))
    };
}

#[rustfmt::skip]
static FILTERS: &[Filter] = &[
    Filter { names: "lower upper", gives: gives::changed_words, ..TEXT },
    Filter { names: "trim", args: 0..=1, gives: gives::changed_words, ..TEXT },
    Filter { names: "title capitalize urlencode", ..TEXT },
    Filter { names: "fold", install: by!(ours::fold), ..TEXT },
    Filter { names: "inert", install: by!(inert::inert), ..TEXT },
    Filter { names: "excerpt", args: 1..=1, install: by!(ours::excerpt), ..TEXT },
    Filter { names: "replace", args: 2..=2, ..TEXT },
    Filter { names: "edited", args: 1..=1, install: by!(edits::edited), ..TEXT },
    Filter { names: "misfits", args: 1..=1, gives: |_, _| Type::text().list(), install: by!(edits::misfits), ..TEXT },
    Filter { names: "lines", gives: |_, _| Type::text().list(), ..TEXT },
    Filter { names: "split", args: 0..=2, gives: |_, _| Type::text().list(), ..TEXT },
    Filter { names: "indent", args: 0..=3, keywords: "width first blank", ..TEXT },
    Filter { names: "format", args: 0..=MANY, ..TEXT },
    Filter { names: "missing_paths", reads_paths: true, install: by!(citations::missing_paths),
             gives: |_, _| Type::record([("path", Type::text()), ("near", Type::text().list())]).list(), ..TEXT },
    Filter { names: "diff_files", args: 0..=1, gives: |_, _| diff::file_type().list(), install: by!(diff::files), ..TEXT },
    Filter { names: "diff_without", args: 1..=1, install: by!(diff::without), ..TEXT },
    Filter { names: "diff_prose", install: by!(diff::prose), ..TEXT },
    Filter { names: "diff_place", args: 1..=1, gives: |_, _| diff::place_type(), install: by!(diff::place), ..TEXT },
    Filter { names: "diff_locate", args: 1..=1, keywords: "quote texts", gives: |_, _| diff::location_type(),
             install: by!(diff::locate), ..TEXT },

    Filter { names: "pprint escape e safe", ..ANY },
    Filter { names: "string", install: by!(ours::to_text), ..ANY },
    Filter { names: "digest", install: by!(ours::digest), ..ANY },
    Filter { names: "bool", gives: gives::truth, ..ANY },
    Filter { names: "fenced", args: 0..=1, install: by!(ours::fenced), ..ANY },
    Filter { names: "tojson", args: 0..=1, keywords: "indent", small_args: true, ..ANY },
    Filter { names: "default d", args: 1..=2, forgives: true, gives: gives::value_or_fallback,
             install: by!(ours::default), ..ANY },

    Filter { names: "int", gives: |_, _| Type::WHOLE, install: by!(ours::to_whole), ..CONVERSION },
    Filter { names: "float", install: by!(ours::to_number), ..CONVERSION },
    Filter { names: "abs", gives: gives::magnitude, ..NUMBER },
    Filter { names: "round", args: 0..=2, keywords: "precision method", ..NUMBER },
    Filter { names: "plural", args: 1..=2, gives: TEXT.gives, install: by!(ours::plural), ..NUMBER },

    Filter { names: "length count", gives: |_, _| Type::WHOLE, ..SEQUENCE },
    Filter { names: "first last", gives: gives::end_item, ..SEQUENCE },
    Filter { names: "reverse", gives: gives::reversed, ..SEQUENCE },

    Filter { names: "list", ..LIST },
    Filter { names: "flatten", gives: gives::flattened, install: by!(ours::flatten), ..LIST },
    Filter { names: "min max", keywords: "attribute case_sensitive", gives: gives::extreme_item, orders: true,
             ..LIST },
    Filter { names: "unique", keywords: "attribute case_sensitive", ..LIST },
    Filter { names: "sort", keywords: "attribute case_sensitive reverse", gives: gives::sorted, ..LIST },
    Filter { names: "join", args: 0..=2, keywords: "attribute", fields: FieldArgs::At(1), gives: TEXT.gives, ..LIST },
    Filter { names: "sum", args: 0..=2, keywords: "attribute start", fields: FieldArgs::At(0), gives: gives::sum,
             ..LIST },
    Filter { names: "map", args: 0..=MANY, keywords: "attribute default", gives: gives::mapped, ..LIST },
    Filter { names: "select reject", args: 0..=MANY, gives: gives::selected, ..LIST },
    Filter { names: "selectattr rejectattr", args: 1..=MANY, fields: FieldArgs::At(0),
             gives: gives::selected_by_field, ..LIST },
    Filter { names: "number", args: 0..=MANY, fields: FieldArgs::All, gives: gives::numbered,
             install: by!(ours::number), ..LIST },
    Filter { names: "group", args: 1..=MANY, fields: FieldArgs::All, gives: gives::lists_of_items,
             install: by!(ours::group), ..LIST },
    Filter { names: "groupby", args: 0..=1, keywords: "attribute default case_sensitive", fields: FieldArgs::At(0),
             gives: gives::groups, ..LIST },
    Filter { names: "chain", args: 1..=MANY, gives: gives::chained, ..LIST },
    Filter { names: "zip", args: 1..=MANY, gives: gives::zipped, ..LIST },
    Filter { names: "pack", args: 1..=2, fields: FieldArgs::At(1), gives: gives::lists_of_items,
             install: by!(pack::pack), ..LIST },
    Filter { names: "batch slice", args: 1..=2, gives: gives::lists_of_items, ..LIST },

    Filter { names: "items", ..MAP },
    Filter { names: "keys", gives: gives::keys, install: by!(ours::keys), ..MAP },
    Filter { names: "values", gives: gives::values, install: by!(ours::values), ..MAP },
    Filter { names: "dictsort", keywords: "by reverse case_sensitive", ..MAP },
    Filter { names: "merge", args: 1..=MANY, gives: gives::all_fields, install: by!(ours::merge), ..MAP },
];

fn by_name() -> impl Iterator<Item = (&'static str, &'static Filter)> {
    FILTERS.iter().flat_map(|filter| filter.names.split(' ').map(move |name| (name, filter)))
}

pub fn find(name: &str) -> Option<&'static Filter> {
    static INDEX: LazyLock<HashMap<&str, &Filter>> = LazyLock::new(|| by_name().collect());
    INDEX.get(name).copied()
}

pub fn names() -> impl Iterator<Item = &'static str> {
    by_name().map(|(name, _)| name)
}

pub fn register(env: &mut Environment) {
    for (name, filter) in by_name() {
        if let Some(install) = &filter.install {
            install(env, name);
        }
    }
    env.add_test("defined", |value: &Value| !ours::is_absent(value));
    env.add_test("undefined", ours::is_absent);
    env.add_test("glob", |text: &Value, patterns: &Value| Pattern::Glob.test(text, patterns));
    env.add_test("matching", |text: &Value, patterns: &Value| Pattern::Regex.test(text, patterns));
    env.add_test("seen", super::conversation::is_seen);
    env.add_test("plan_shaped", super::markdown::is_plan_shaped);
}
