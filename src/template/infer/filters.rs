//! What each filter takes and gives.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::Infer;
use super::expressions::unscaled;
use crate::diagnostic::Code;
use crate::template::ast::{Apply, Expr, Word};
use crate::template::citations;
use crate::template::types::{Type, Words};

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Anything,
    Present,
    Text,
    Number,
    Items,
    ItemsOrText,
    Entries,
}

const MANY: usize = usize::MAX;

/// Names, subject, number of arguments, and named arguments.
type Signature = (&'static str, Takes, RangeInclusive<usize>, &'static str);

const SIGNATURES: &[Signature] = &[
    ("lower upper title capitalize fold lines missing_paths", Takes::Text, 0..=0, ""),
    ("trim", Takes::Text, 0..=1, ""),
    ("replace", Takes::Text, 2..=2, ""),
    ("split", Takes::Text, 0..=2, ""),
    ("indent", Takes::Text, 0..=3, "width first blank"),
    ("format", Takes::Text, 0..=MANY, ""),
    ("string bool pprint escape e safe", Takes::Anything, 0..=0, ""),
    ("fenced", Takes::Anything, 0..=1, ""),
    ("tojson", Takes::Anything, 0..=1, "indent"),
    ("default d", Takes::Anything, 1..=2, ""),
    ("int float", Takes::Present, 0..=1, ""),
    ("abs", Takes::Number, 0..=0, ""),
    ("round", Takes::Number, 0..=2, "precision method"),
    ("plural", Takes::Number, 1..=2, ""),
    ("length count first last reverse", Takes::ItemsOrText, 0..=0, ""),
    ("list flatten", Takes::Items, 0..=0, ""),
    ("min max unique", Takes::Items, 0..=0, "attribute case_sensitive"),
    ("sort", Takes::Items, 0..=0, "attribute case_sensitive reverse"),
    ("join", Takes::Items, 0..=2, "attribute"),
    ("sum", Takes::Items, 0..=2, "attribute start"),
    ("map", Takes::Items, 0..=MANY, "attribute default"),
    ("select reject number", Takes::Items, 0..=MANY, ""),
    ("selectattr rejectattr group chain zip", Takes::Items, 1..=MANY, ""),
    ("groupby", Takes::Items, 0..=1, "attribute default case_sensitive"),
    ("batch slice", Takes::Items, 1..=2, ""),
    ("items", Takes::Entries, 0..=0, ""),
    ("dictsort", Takes::Entries, 0..=0, "by reverse case_sensitive"),
    ("merge", Takes::Entries, 1..=MANY, ""),
];

static BY_NAME: LazyLock<HashMap<&str, &Signature>> = LazyLock::new(|| {
    SIGNATURES.iter().flat_map(|row| row.0.split(' ').map(move |name| (name, row))).collect()
});

/// The filter or test that `args` name, as in `map('upper')` and `select('eq', 1)`.
fn named_in(args: &[Expr]) -> Option<Apply> {
    let (first, rest) = args.split_first()?;
    let name = Word { text: first.literal_text()?.into(), range: first.range.clone() };
    Some(Apply { name, args: rest.to_vec(), named: Vec::new() })
}

fn merged(first: &Type, second: &Type) -> Type {
    match (first, second) {
        (Type::Record(a), Type::Record(b)) => {
            Type::record(a.iter().chain(b.iter()).map(|(name, of)| (name, of.clone())))
        }
        (Type::Never, _) | (_, Type::Never) => Type::Never,
        _ => first.or_any(second),
    }
}

impl Infer<'_> {
    pub(super) fn filter(&mut self, of: &Type, subject: &Expr, apply: &Apply) -> Type {
        let args = self.arguments(apply);
        let Some(of) = self.filter_input(of, subject, apply) else { return Type::Any };
        let item = of.item().unwrap_or(Type::text());
        let attributes: Vec<_> = apply.attributes().iter().map(|path| self.attribute(&item, path)).collect();
        let name = apply.name.text.as_str();
        match name {
            "length" | "count" | "int" => Type::WHOLE,
            "float" | "round" if of.is_judgment() => of,
            "float" | "round" => Type::NUMBER,
            "lower" | "upper" | "trim" if of.words().declared && !of.words().agents && args.is_empty() => {
                let change = |word: &String| match name {
                    "lower" => word.to_lowercase(),
                    "upper" => word.to_uppercase(),
                    _ => word.trim().into(),
                };
                Type::Text(Words { listed: of.words().listed.iter().map(change).collect(), ..of.words() })
            }
            "abs" => unscaled(of),
            "bool" => {
                self.tested(&of, subject);
                Type::Bool
            }
            "lines" | "split" => Type::text().list(),
            citations::FILTER => Type::record([("path", Type::text()), ("near", Type::text().list())]).list(),
            "default" | "d" => of.present().or_any(&args[0]),
            "first" | "last" => match of {
                Type::Pair(pair) => pair[usize::from(name == "last")].clone(),
                _ => item,
            },
            "min" | "max" => {
                self.orderable(attributes.first().unwrap_or(&item), &apply.name.range);
                item
            }
            "reverse" if matches!(of, Type::Text(_)) => Type::text(),
            "list" | "reverse" | "sort" | "unique" => item.list(),
            "group" | "batch" | "slice" => item.list().list(),
            "groupby" => {
                let grouper = attributes.first().cloned().unwrap_or(Type::Any);
                Type::record([("grouper", grouper), ("list", item.list())]).list()
            }
            "chain" => {
                args.iter().fold(item, |all, more| all.or_any(&more.item().unwrap_or(Type::Any))).list()
            }
            "zip" if args.len() == 1 => Type::Pair([item, args[0].item().unwrap_or(Type::Any)].into()).list(),
            "zip" => Type::Any.list(),
            "items" | "dictsort" => of.entry().map_or(Type::Any, |entry| Type::Pair(entry.into())).list(),
            "sum" => match attributes.first().unwrap_or(&item) {
                Type::Never => Type::WHOLE,
                number @ (Type::Number { .. } | Type::Any) => unscaled(number.clone()),
                other => self.mismatch(&subject.range, "a list of numbers", &other.clone().list()),
            },
            "flatten" => match item {
                Type::List(_) | Type::Any | Type::Never => item.item().unwrap_or(Type::Any).list(),
                _ => self.mismatch(&subject.range, "a list of lists", &of),
            },
            "number" => match item {
                Type::Record(_) | Type::Any | Type::Never => {
                    merged(&item, &Type::record([("number", Type::WHOLE)])).list()
                }
                _ => self.mismatch(&subject.range, "a list of records", &of),
            },
            "merge" => args.iter().zip(&apply.args).fold(of, |all, (more, arg)| match more.entry() {
                Some(_) => merged(&all, more),
                None => self.mismatch(&arg.range, "a record or a map", more),
            }),
            "map" => match (attributes.first(), named_in(&apply.args)) {
                (Some(attribute), _) => attribute.clone().list(),
                (_, Some(inner)) => self.filter(&item, subject, &inner).list(),
                _ => Type::Any.list(),
            },
            "select" | "reject" => self.selection(name == "select", &item, &item, subject, &apply.args, &[]),
            "selectattr" | "rejectattr" => {
                let path: Vec<_> = apply.args[0].literal_text().unwrap_or("?").split('.').collect();
                self.selection(
                    name == "selectattr",
                    &item,
                    &attributes[0],
                    &apply.args[0],
                    &apply.args[1..],
                    &path,
                )
            }
            _ => Type::text(),
        }
    }

    /// The subject's type, if the filter exists and is given what it takes.
    fn filter_input(&mut self, of: &Type, subject: &Expr, apply: &Apply) -> Option<Type> {
        let Word { text: name, range } = &apply.name;
        let Some((_, takes, count, keywords)) = BY_NAME.get(name.as_str()) else {
            let known = SIGNATURES.iter().flat_map(|(names, ..)| names.split(' '));
            self.unknown(range, Code::UnknownFilter, format!("there is no filter `{name}`"), name, known);
            return None;
        };
        if !count.contains(&apply.args.len()) {
            let help = match (*count.start(), *count.end()) {
                (least, MANY) => format!("it takes at least {least}"),
                (least, most) if least == most => format!("it takes {least}"),
                (least, most) => format!("it takes {least} to {most}"),
            };
            self.report(range, Code::Arguments, format!("`{name}` has the wrong number of arguments"), help);
            return None;
        }
        let keywords = || keywords.split_whitespace();
        if let Some((keyword, _)) =
            apply.named.iter().find(|(keyword, _)| !keywords().any(|known| known == keyword))
        {
            self.unknown(
                range,
                Code::Arguments,
                format!("`{name}` has no argument `{keyword}`"),
                keyword,
                keywords(),
            );
            return None;
        }
        let of = if *takes == Takes::Anything { of.clone() } else { self.not_none(of, &subject.range) };
        let (fits, wanted) = match takes {
            Takes::Anything | Takes::Present => (true, ""),
            Takes::Text => (matches!(of, Type::Text(_)), "text"),
            Takes::Number => (matches!(of, Type::Number { .. }), "a number"),
            Takes::Items => (of.item().is_some(), "a list"),
            Takes::ItemsOrText => (of.item().is_some() || matches!(of, Type::Text(_)), "a list or text"),
            Takes::Entries => (of.entry().is_some(), "a record or a map"),
        };
        if fits || of.is_unknown() {
            return Some(of);
        }
        self.mismatch(&subject.range, &format!("{wanted} for `{name}`"), &of);
        None
    }

    /// The type of the field that an argument such as `'item.title'` names.
    fn attribute(&mut self, item: &Type, argument: &Expr) -> Type {
        let Some(paths) = argument.literal_text() else { return Type::Any };
        let mut step =
            |of: Type, part: &str| match (self.not_none(&of, &argument.range), part.parse::<usize>()) {
                (Type::Pair(pair), Ok(index @ ..2)) => pair[index].clone(),
                (Type::List(inner), Ok(_)) => (*inner).clone(),
                (of, _) => self.field(&of, part, &argument.range),
            };
        let types: Vec<_> =
            paths.split(',').map(|path| path.trim().split('.').fold(item.clone(), &mut step)).collect();
        types.into_iter().next().unwrap_or(Type::Any)
    }

    /// `select` and its kin, which can also rule out none.
    fn selection(
        &mut self,
        keeps: bool,
        item: &Type,
        tested: &Type,
        at: &Expr,
        test: &[Expr],
        path: &[&str],
    ) -> Type {
        let test_named = named_in(test);
        match &test_named {
            Some(apply) => self.test(tested, &at.range, apply),
            None if tested.is_judgment() => self.not_boolean(at, tested),
            None => {}
        }
        let drops_none =
            if keeps { test.is_empty() } else { test_named.is_some_and(|test| test.name.text == "none") };
        if drops_none { item.narrowed(path, &|of| of.present().clone()) } else { item.clone() }.list()
    }
}
