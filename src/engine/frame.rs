//! A workflow's variables, and evaluating terms among them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use minijinja::value::ValueKind;

use super::machine::Machine;
use super::world::Visit;
use super::{Failure, Note, Turn, gate};
use crate::template::{Fault, Names, Term, Value, diff, value};
use crate::workflow::{Bindings, Each, Name, Stage, Workflow};

/// One call of a workflow.
#[derive(Clone)]
pub struct Frame<'w> {
    pub workflow: &'w Workflow,
    pub variables: BTreeMap<String, Value>,
    pub visits: Arc<BTreeMap<String, u64>>,
}

/// A line of work, which spans the workflows that it calls.
#[derive(Default)]
pub struct Thread {
    pub conversations: HashMap<String, Vec<Turn>>,
    pub round: Option<usize>,
    /// The round, if this thread opened it and so must close it.
    pub opened: Option<usize>,
}

impl Thread {
    pub fn branch(round: Option<usize>) -> Self {
        Self { round, ..Self::default() }
    }
}

impl Frame<'_> {
    pub fn write(&mut self, name: &Name, value: Value) {
        self.variables.insert(name.text.clone(), value);
    }

    pub fn adopt_writes(&mut self, stage: &Stage, from: &Frame) {
        let written = stage.writes().into_iter().filter_map(|name| from.variables.get_key_value(&name.text));
        self.variables.extend(written.map(|(name, value)| (name.clone(), value.clone())));
    }
}

/// Where terms are evaluated. What goes wrong here is the workflow's own fault.
#[derive(Clone)]
pub struct Scope<'a> {
    pub machine: &'a Machine,
    pub frame: &'a Frame<'a>,
    pub visit: &'a Visit,
    locals: Vec<(String, Value)>,
}

impl<'a> Scope<'a> {
    pub fn new(machine: &'a Machine, frame: &'a Frame, visit: &'a Visit) -> Self {
        Self { machine, frame, visit, locals: Vec::new() }
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.locals.push((name.into(), value.into()));
        self
    }

    pub fn find(&self, name: &str) -> Option<Value> {
        let local = self.locals.iter().rev().find(|(local, _)| local == name).map(|(_, value)| value);
        local.or(self.frame.variables.get(name)).or(self.machine.constants.get(name)).cloned().or_else(|| {
            match name {
                "visits" => Some(Value::from_dyn_object(self.frame.visits.clone())),
                "run" => Some(self.machine.run_value()),
                _ => None,
            }
        })
    }

    pub fn fault(&self, fault: Fault) -> Failure {
        self.machine.mistake(self.visit, fault)
    }

    fn run<T>(&self, evaluate: impl FnOnce(Names) -> Result<T, Fault>) -> Result<T, Failure> {
        evaluate(&|name| self.find(name)).map_err(|fault| self.fault(fault))
    }

    pub fn eval(&self, term: &Term) -> Result<Value, Failure> {
        self.run(|names| term.eval(names))
    }

    pub fn text(&self, term: &Term) -> Result<String, Failure> {
        self.run(|names| term.render(names))
    }

    pub fn holds(&self, condition: &Term) -> Result<bool, Failure> {
        self.run(|names| condition.holds(names))
    }

    pub fn allows(&self, condition: Option<&Term>) -> Result<bool, Failure> {
        condition.map_or(Ok(true), |condition| self.holds(condition))
    }

    pub fn get<T>(
        &self,
        term: &Term,
        wanted: &str,
        convert: impl Fn(&Value) -> Option<T>,
    ) -> Result<T, Failure> {
        self.run(|names| term.eval_as(names, wanted, convert))
    }

    pub fn count(&self, term: &Term) -> Result<usize, Failure> {
        self.get(term, "a whole number, 0 or more", value::count)
    }

    pub fn seconds(&self, term: &Term) -> Result<f64, Failure> {
        self.get(term, "a number of seconds, from 0 to a million", |seconds| {
            value::number(seconds).filter(|s| (0.0..=1e6).contains(s))
        })
    }

    pub fn timeout(&self, term: Option<&Term>) -> Result<Option<f64>, Failure> {
        term.map(|term| self.seconds(term)).transpose()
    }

    /// The value of `on=`.
    pub fn patch(&self, term: Option<&Term>) -> Result<Option<Arc<str>>, Failure> {
        let as_patch = |value: &Value| value.to_str().filter(|text| diff::is_a_patch(text));
        term.map(|term| self.get(term, "a patch, such as the `patch` of an answer", as_patch)).transpose()
    }

    /// One text, a list of them, or a map's keys.
    pub fn words(&self, term: &Term) -> Result<Vec<String>, Failure> {
        self.get(term, "text or a list of texts", |words| {
            words.as_str().map(|word| vec![word.into()]).or_else(|| value::words(words))
        })
    }

    pub fn fields(&self, fields: &Bindings) -> Result<Vec<(String, Value)>, Failure> {
        fields.iter().map(|(name, term)| Ok((name.text.clone(), self.eval(term)?))).collect()
    }

    /// A scope for each item, with the item; or this scope once, if there is no `each`.
    pub fn each(&self, each: Option<&Each>) -> Result<Vec<(Self, Value)>, Failure> {
        let Some(each) = each else { return Ok(vec![(self.clone(), ().into())]) };
        let mut items =
            self.get(&each.over, if each.names.len() == 2 { "a map" } else { "a list or a map" }, |over| {
                let entry = |(name, value)| Value::from_pairs([("name", name), ("value", value)]);
                match over.kind() {
                    ValueKind::Map => Some(value::pairs(over).into_iter().map(entry).collect()),
                    _ => value::items(over).filter(|_| each.names.len() == 1),
                }
            })?;
        if each.filter.is_some() || each.order.is_some() {
            let mut kept = Vec::new();
            let mut comparisons = Vec::new();
            for (scope, item) in self.bound(each, items) {
                comparisons.extend(gate::read_filter(each, &item, &scope));
                if scope.allows(each.filter.as_ref())? {
                    kept.push((each.order.as_ref().map(|order| scope.eval(order)).transpose()?, item));
                }
            }
            if !comparisons.is_empty() {
                self.machine.tell(Note::Sifted { readings: comparisons });
            }
            kept.sort_by(|(a, _), (b, _)| a.cmp(b));
            if let Some(order) = &each.order {
                let keys: Vec<_> = kept.iter().filter_map(|(key, _)| key.as_ref()).collect();
                let unlike = keys.windows(2).find_map(|pair| value::compare(pair[0], pair[1]).err());
                unlike.map_or(Ok(()), |reason| Err(self.fault(order.fault(&reason))))?;
            }
            items = kept.into_iter().map(|(_, item)| item).collect();
        }
        Ok(self.bound(each, items))
    }

    fn bound(&self, each: &Each, items: Vec<Value>) -> Vec<(Self, Value)> {
        let length = items.len();
        let bind = |(index, item): (usize, Value)| {
            let counts = [
                ("index", index + 1),
                ("index0", index),
                ("revindex", length - index),
                ("revindex0", length - index - 1),
                ("length", length),
            ];
            let ends = [("first", index == 0), ("last", index + 1 == length)]
                .map(|(name, flag)| (name, Value::from(flag)));
            let scope = self.clone().with(
                "loop",
                Value::from_pairs(counts.map(|(name, n)| (name, Value::from(n))).into_iter().chain(ends)),
            );
            let part = |name| item.get_attr(name).unwrap_or_default();
            match &each.names[..] {
                [name, value] => (scope.with(name, part("name")).with(value, part("value")), item),
                names => (names.iter().fold(scope, |scope, name| scope.with(name, item.clone())), item),
            }
        };
        items.into_iter().enumerate().map(bind).collect()
    }
}
