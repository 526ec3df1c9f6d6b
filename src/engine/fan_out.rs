//! Working on the items of an `each` side by side.

use minijinja::value::ValueKind;

use super::frame::Scope;
use super::keyed_futures::KeyedFutures;
use super::machine::Machine;
use super::world::Visit;
use super::{Failure, FailureKind};
use crate::template::{Value, value};
use crate::text::one_line;
use crate::workflow::FanOut;

pub struct Item<'a> {
    /// From 1.
    pub number: usize,
    pub value: Value,
    /// The stage's visit, which names this item in progress and failures.
    pub visit: Visit,
    scope: Scope<'a>,
}

impl Item<'_> {
    pub fn scope(&self) -> Scope<'_> {
        let mut scope = self.scope.clone();
        scope.visit = &self.visit;
        scope
    }
}

/// A few words by which a person knows an item. A record goes by its first text.
fn label(item: &Value) -> String {
    match (item.kind(), value::items(item).unwrap_or_default().as_slice()) {
        (ValueKind::Map, _) => {
            let first_text = value::pairs(item).into_iter().find(|(_, field)| field.as_str().is_some());
            first_text.map_or_else(|| value::brief(item), |(_, text)| label(&text))
        }
        (ValueKind::Seq, [only]) => label(only),
        (ValueKind::Seq, [first, rest @ ..]) => format!("{} and {} more", label(first), rest.len()),
        _ => one_line(&value::text(item), 60),
    }
}

impl Machine {
    pub fn items<'a>(&self, fan_out: &FanOut, scope: &Scope<'a>) -> Result<Vec<Item<'a>>, Failure> {
        let items = scope.each(Some(&fan_out.each))?;
        let limit = scope.count(&fan_out.limit)?;
        let count = items.len();
        if count > limit {
            let reason = format!("there are {count} items, more than its limit={limit}");
            return Err(self.failure(scope.visit, FailureKind::Stage, reason));
        }
        let item = |((scope, value), number): ((Scope<'a>, Value), usize)| {
            let id = scope.visit.id.working_on(&format!("{number} of {count}: {}", label(&value)));
            Item { number, value, visit: Visit { id, ..scope.visit.clone() }, scope }
        };
        Ok(items.into_iter().zip(1..).map(item).collect())
    }

    /// The results, in the order of `work`. The first failure stops the rest.
    pub async fn side_by_side(
        &self,
        work: Vec<impl Future<Output = Result<Value, Failure>> + Send>,
        fan_out: &FanOut,
        scope: &Scope<'_>,
    ) -> Result<Value, Failure> {
        let width = scope.count(&fan_out.concurrency)?.max(1);
        let mut results = vec![Value::from(()); work.len()];
        let mut waiting = work.into_iter().enumerate();
        let mut running = KeyedFutures::new();
        loop {
            while running.len() < width
                && let Some((index, future)) = waiting.next()
            {
                running.push(index, future);
            }
            let Some((index, result)) = running.next().await else { return Ok(results.into()) };
            results[index] = result?;
        }
    }
}
