//! Holding a filter's use against its row of the table.

use super::Infer;
use super::watcher::{Offer, Role};
use crate::diagnostic::Code;
use crate::template::ast::{Apply, Expr, Word};
use crate::template::filters::{self, Filter, MANY, Takes};
use crate::template::types::Type;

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
pub(super) fn named_in(args: &[Expr]) -> Option<Apply> {
    let (first, rest) = args.split_first()?;
    let name = Word { text: first.literal_text()?.into(), range: first.range.clone() };
    Some(Apply { name, args: rest.to_vec(), named: Vec::new() })
}

impl Applied<'_> {
    pub(super) fn is(&self, name: &str) -> bool {
        self.apply.name.text == name
    }

    /// What is sorted, summed or compared: the named field, or else the item.
    pub(super) fn key(&self) -> &Type {
        self.fields.first().unwrap_or(&self.item)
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
    pub(super) fn selection(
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
