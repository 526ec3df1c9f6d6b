//! The types of the filters' results that depend on what a filter is given.

use super::Infer;
use super::expressions::unscaled;
use super::filters::{Applied, named_in};
use crate::diagnostic::Code;
use crate::template::ast::Kind;
use crate::template::types::{Type, Words};

fn merged(first: &Type, second: &Type) -> Type {
    match (first, second) {
        (Type::Record(a), Type::Record(b)) => {
            Type::record(a.iter().chain(b.iter()).map(|(name, of)| (name, of.clone())))
        }
        (Type::Never, _) | (_, Type::Never) => Type::Never,
        _ => first.or_any(second),
    }
}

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
    for field in &used.fields {
        infer.sortable(field, &used.apply.name.range);
    }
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

pub fn keys(_: &mut Infer, used: &Applied) -> Type {
    used.of.entry().map_or(Type::Any, |[key, _]| key).list()
}

pub fn values(_: &mut Infer, used: &Applied) -> Type {
    used.of.entry().map_or(Type::Any, |[_, value]| value).list()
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
    let field = &used.apply.args[0];
    let test = &used.apply.args[1..];
    let path: Vec<_> = field.literal_text().unwrap_or("?").split('.').collect();
    infer.selection(used.is("selectattr"), &used.item, used.key(), field, test, &path)
}
