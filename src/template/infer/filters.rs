//! Holding a filter's use against its row of the table, and the rules that rows name for their result.

use super::Infer;
use super::expressions::unscaled;
use super::watcher::{Offer, Role};
use crate::diagnostic::Code;
use crate::template::ast::{Apply, Expr, Kind, Word};
use crate::template::filters::{self, Filter, MANY, Takes};
use crate::template::types::{Type, Words};

/// One use of a filter.
pub struct Applied<'a> {
    pub subject: &'a Expr,
    pub apply: &'a Apply,
    /// The subject's type, and that of its items.
    pub of: Type,
    pub item: Type,
    pub args: Vec<Type>,
    /// The types of the item's fields that the arguments name.
    pub fields: Vec<Type>,
}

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

impl Applied<'_> {
    fn is(&self, name: &str) -> bool {
        self.apply.name.text == name
    }

    /// What is sorted, summed or compared: the named field, or else the item.
    fn key(&self) -> &Type {
        self.fields.first().unwrap_or(&self.item)
    }
}

/// The rules for results that depend on what a filter is given.
pub mod gives {
    use super::*;

    /// A judge's number stays on its scale.
    pub fn number(_: &mut Infer, used: &Applied) -> Type {
        if used.of.is_judgment() { used.of.clone() } else { Type::NUMBER }
    }

    pub fn magnitude(_: &mut Infer, used: &Applied) -> Type {
        unscaled(used.of.clone())
    }

    /// Declared options stay known through a change of case.
    pub fn changed_words(_: &mut Infer, used: &Applied) -> Type {
        let words = used.of.words();
        if !words.declared || words.agents || !used.args.is_empty() {
            return Type::text();
        }
        let change = |word: &String| match used.apply.name.text.as_str() {
            "lower" => word.to_lowercase(),
            "upper" => word.to_uppercase(),
            _ => word.trim().into(),
        };
        Type::Text(Words { listed: words.listed.iter().map(change).collect(), ..words })
    }

    pub fn truth(infer: &mut Infer, used: &Applied) -> Type {
        infer.tested(&used.of, used.subject);
        if matches!(&used.of, Type::Text(words) if !words.declared) {
            let message = "`bool` makes every text true that is not empty, `false` too".into();
            infer.report(
                &used.apply.name.range,
                Code::Suspect,
                message,
                "compare the text, or declare a `bool` field",
            );
        }
        Type::Bool
    }

    pub fn value_or_fallback(_: &mut Infer, used: &Applied) -> Type {
        used.of.present().or_any(&used.args[0])
    }

    pub fn sorted(infer: &mut Infer, used: &Applied) -> Type {
        used.fields.iter().for_each(|field| infer.sortable(field, &used.apply.name.range));
        items(infer, used)
    }

    pub fn end_item(infer: &mut Infer, used: &Applied) -> Type {
        if let Kind::Filter(_, before) = &used.subject.kind
            && before.name.text == "sort"
        {
            infer.sortable(&used.item, &before.name.range);
        }
        match &used.of {
            Type::Pair(pair) => pair[usize::from(used.is("last"))].clone(),
            _ => used.item.clone(),
        }
    }

    pub fn extreme_item(infer: &mut Infer, used: &Applied) -> Type {
        infer.orderable(used.key(), &used.apply.name.range);
        used.item.clone()
    }

    pub fn reversed(infer: &mut Infer, used: &Applied) -> Type {
        if matches!(used.of, Type::Text(_)) { Type::text() } else { items(infer, used) }
    }

    pub fn items(_: &mut Infer, used: &Applied) -> Type {
        used.item.clone().list()
    }

    pub fn lists_of_items(_: &mut Infer, used: &Applied) -> Type {
        used.item.clone().list().list()
    }

    pub fn groups(_: &mut Infer, used: &Applied) -> Type {
        let grouper = used.fields.first().cloned().unwrap_or(Type::Any);
        Type::record([("grouper", grouper), ("list", used.item.clone().list())]).list()
    }

    pub fn chained(_: &mut Infer, used: &Applied) -> Type {
        let join = |all: Type, more: &Type| all.or_any(&more.item().unwrap_or(Type::Any));
        used.args.iter().fold(used.item.clone(), join).list()
    }

    pub fn zipped(_: &mut Infer, used: &Applied) -> Type {
        match &used.args[..] {
            [other] => Type::Pair([used.item.clone(), other.item().unwrap_or(Type::Any)].into()).list(),
            _ => Type::Any.list(),
        }
    }

    pub fn entries(_: &mut Infer, used: &Applied) -> Type {
        used.of.entry().map_or(Type::Any, |entry| Type::Pair(entry.into())).list()
    }

    pub fn sum(infer: &mut Infer, used: &Applied) -> Type {
        match used.key() {
            Type::Never => Type::WHOLE,
            number @ (Type::Number { .. } | Type::Any) => unscaled(number.clone()),
            other => infer.mismatch(&used.subject.range, "a list of numbers", &other.clone().list()),
        }
    }

    pub fn flattened(infer: &mut Infer, used: &Applied) -> Type {
        match used.item {
            Type::List(_) | Type::Any | Type::Never => used.item.item().unwrap_or(Type::Any).list(),
            _ => infer.mismatch(&used.subject.range, "a list of lists", &used.of),
        }
    }

    pub fn numbered(infer: &mut Infer, used: &Applied) -> Type {
        match used.item {
            Type::Record(_) | Type::Any | Type::Never => {
                merged(&used.item, &Type::record([("number", Type::WHOLE)])).list()
            }
            _ => infer.mismatch(&used.subject.range, "a list of records", &used.of),
        }
    }

    pub fn all_fields(infer: &mut Infer, used: &Applied) -> Type {
        let mut all = used.of.clone();
        for (more, written) in used.args.iter().zip(&used.apply.args) {
            all = match more.entry() {
                Some(_) => merged(&all, more),
                None => infer.mismatch(&written.range, "a record or a map", more),
            };
        }
        all
    }

    pub fn mapped(infer: &mut Infer, used: &Applied) -> Type {
        match (used.fields.first(), named_in(&used.apply.args)) {
            (Some(field), _) => field.clone().list(),
            (_, Some(inner)) => infer.filter(&used.item, used.subject, &inner).list(),
            _ => Type::Any.list(),
        }
    }

    pub fn selected(infer: &mut Infer, used: &Applied) -> Type {
        infer.selection(used.is("select"), &used.item, &used.item, used.subject, &used.apply.args, &[])
    }

    pub fn selected_by_field(infer: &mut Infer, used: &Applied) -> Type {
        let (field, test) = (&used.apply.args[0], &used.apply.args[1..]);
        let path: Vec<_> = field.literal_text().unwrap_or("?").split('.').collect();
        infer.selection(used.is("selectattr"), &used.item, used.key(), field, test, &path)
    }
}

impl Infer<'_> {
    pub(super) fn filter(&mut self, of: &Type, subject: &Expr, apply: &Apply) -> Type {
        let args = self.arguments(apply);
        let Word { text: name, range } = &apply.name;
        let Some(filter) = filters::find(name) else {
            self.offer(name, filters::names().map(|filter| Offer::new(filter, Role::Filter, "filter")));
            let message = format!("there is no filter `{name}`");
            return self.unknown(range, Code::UnknownFilter, message, name, filters::names());
        };
        let Some(of) = self.filter_input(filter, of, subject, apply) else { return Type::Any };
        let item = of.item().unwrap_or(Type::text());
        let fields = apply.attributes().iter().map(|path| self.attribute(&item, path)).collect();
        (filter.gives)(self, &Applied { subject, apply, of, item, args, fields })
    }

    /// The subject's type, if the filter is given what it takes.
    fn filter_input(&mut self, filter: &Filter, of: &Type, subject: &Expr, apply: &Apply) -> Option<Type> {
        let Word { text: name, range } = &apply.name;
        let Filter { takes, args: count, keywords, .. } = filter;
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
            None => self.doubt_truth(tested, &at.range),
        }
        let drops_none =
            if keeps { test.is_empty() } else { test_named.is_some_and(|test| test.name.text == "none") };
        if drops_none { item.narrowed(path, &|of| of.present().clone()) } else { item.clone() }.list()
    }
}
