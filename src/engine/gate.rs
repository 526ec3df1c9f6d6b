//! Choosing an edge, and telling those who watch what was compared.

use indexmap::IndexMap;

use super::frame::Scope;
use super::{Comparison, Failure, Gate, Note, Relation};
use crate::template::ast::{Expr, Kind, Op};
use crate::template::{Term, Value, value};
use crate::text::{one_line, plural};
use crate::workflow::{Each, EdgeKind, Route, Stage};

pub struct Way<'w> {
    pub route: Route<'w>,
    /// The cap of the stage that it leads to, if that has no visits left.
    pub used_up: Option<u64>,
}

pub fn choose<'w>(ways: &[Way<'w>], scope: &Scope) -> Result<Route<'w>, Failure> {
    let ways: Vec<_> = ways.iter().filter(|way| way.route.edge.kind == EdgeKind::Then).collect();
    let mut comparisons = Vec::new();
    let mut capped = IndexMap::new();
    let mut declined = IndexMap::new();
    for (place, Way { route, used_up }) in ways.iter().enumerate() {
        let when = route.edge.when.as_deref();
        let target = &scope.frame.workflow.graph[route.to];
        let to = &target.name.text;
        let holds = match used_up {
            None => scope.allows(when)?,
            Some(cap) if says_nothing(when, *cap, &ways[place + 1..]) => continue,
            // The edge cannot be taken, so a fault in its condition does not count.
            Some(_) => scope.allows(when).unwrap_or(false),
        };
        let mut own = Vec::new();
        if let Some(when) = &when {
            read(when, scope, &mut own);
        }
        if !holds && target.max_visits.is_some() && !own.is_empty() {
            declined.insert(
                to.clone(),
                own.iter().map(Comparison::with_its_param).collect::<Vec<_>>().join(", and "),
            );
        }
        for comparison in own {
            add(comparison, &mut comparisons);
        }
        if let Some(cap) = used_up.filter(|_| holds) {
            capped.insert(to.clone(), cap);
            declined.insert(to.clone(), why_capped(target, cap, scope));
        } else if holds {
            let because = route.edge.because.as_ref().map(|because| scope.text(because)).transpose()?;
            if !comparisons.is_empty() || !declined.is_empty() || because.is_some() {
                let visit = &scope.visit.id;
                let to = Some(to.clone());
                scope.machine.tell(Note::Gate(Gate {
                    visit: visit.to_string(),
                    depth: visit.depth(),
                    readings: comparisons,
                    to,
                    because,
                    capped,
                    declined,
                }));
            }
            return Ok(*route);
        }
    }
    unreachable!("the compiler has proved that a stage's last edge can always be taken")
}

fn why_capped(stage: &Stage, cap: u64, scope: &Scope) -> String {
    let names = stage.max_visits.iter().flat_map(|term| &term.names);
    let params = names.filter(|name| scope.frame.workflow.param(name).is_some());
    let settings =
        params.filter_map(|name| Some(format!("`{name}` is {}", value::number(&scope.find(name)?)?)));
    let limit = if cap == 0 {
        "it is allowed no visit".into()
    } else {
        format!("it has had its {}", plural(cap, "visit"))
    };
    std::iter::once(limit).chain(settings).collect::<Vec<_>>().join(", since ")
}

fn add(comparison: Comparison, comparisons: &mut Vec<Comparison>) {
    if comparisons.contains(&comparison) {
        return;
    }
    // Once we know what it is, what it is not says nothing.
    if comparison.relation == Relation::Equal {
        comparisons.retain(|other| other.relation != Relation::Unequal || other.name != comparison.name);
    }
    comparisons.push(comparison);
}

/// An edge into a stage with no visits left explains nothing if the same condition leads elsewhere next, or if
/// the stage is simply switched off.
fn says_nothing(when: Option<&Term>, cap: u64, later: &[&Way]) -> bool {
    let Some(when) = when else { return cap == 0 };
    later.iter().flat_map(|way| &way.route.edge.when).any(|other| other.written() == when.written())
}

/// Adds the comparisons that decided `gate`, except those among settings, which were known all along.
pub fn read(gate: &Term, scope: &Scope, comparisons: &mut Vec<Comparison>) {
    if let Some(expr) = gate.expr() {
        GateReader { gate, scope, comparisons }.walk(expr);
    }
}

/// What a `where` compares an item with, if that is one of the judge's answers to a question.
pub fn read_filter(each: &Each, item: &Value, scope: &Scope) -> Vec<Comparison> {
    let number =
        value::field(item, "noul").or(value::field(item, "score")).map(|number| value::json(&number));
    let question = each.over.expr().and_then(Expr::path).and_then(|path| path.last().copied());
    let (Some(filter), Some(number), Some(question)) = (&each.filter, number, question) else {
        return Vec::new();
    };
    let mut comparisons = Vec::new();
    read(filter, scope, &mut comparisons);
    comparisons.retain(|comparison| comparison.value == number);
    comparisons.into_iter().map(|comparison| Comparison { name: question.into(), ..comparison }).collect()
}

struct GateReader<'a> {
    gate: &'a Term,
    scope: &'a Scope<'a>,
    comparisons: &'a mut Vec<Comparison>,
}

impl GateReader<'_> {
    fn eval(&self, expr: &Expr) -> Option<Value> {
        expr.eval(&|name| self.scope.find(name)).ok()
    }

    fn walk(&mut self, expr: &Expr) -> Option<()> {
        let comparison = match &expr.kind {
            Kind::Not(inner) => return self.walk(inner),
            Kind::Binary(op @ (Op::And | Op::Or), left, right) => {
                self.walk(left);
                return (self.eval(left)?.is_true() == (*op == Op::And)).then(|| self.walk(right))?;
            }
            Kind::Binary(Op::Order(symbol) | Op::Equality(symbol), left, right) => {
                let relation = match (*symbol, self.eval(expr)?.is_true()) {
                    (">=", true) | ("<", false) => Relation::AtLeast,
                    (">=", false) | ("<", true) => Relation::Below,
                    ("<=", true) | (">", false) => Relation::AtMost,
                    ("<=", false) | (">", true) => Relation::Above,
                    ("==", true) | ("!=", false) => Relation::Equal,
                    _ => Relation::Unequal,
                };
                Comparison {
                    name: self.name(left),
                    value: value::json(&self.eval(left)?),
                    relation,
                    bar: value::json(&self.eval(right)?),
                    param: match &right.kind {
                        Kind::Name(name) => self.scope.frame.workflow.param(name).map(|_| name.clone()),
                        _ => None,
                    },
                }
            }
            _ => {
                let value = value::json(&self.eval(expr)?);
                let fact = value.as_bool().and_then(|holds| self.fact(expr, holds));
                let (name, value) = fact.map_or((self.name(expr), value), |fact| (fact, true.into()));
                Comparison { name, value: value.clone(), relation: Relation::Equal, bar: value, param: None }
            }
        };
        let is_param = |name: &str| self.scope.frame.workflow.param(name).is_some();
        let is_setting = |name: &String| {
            is_param(name) && self.scope.find(name).is_some_and(|value| value.as_object().is_none())
        };
        if !expr.names().iter().all(is_setting) {
            add(comparison, self.comparisons);
        }
        Some(())
    }

    fn written(&self, expr: &Expr) -> String {
        one_line(self.gate.origin.snippet(&expr.range), 60)
    }

    /// An `in` or a test as a true sentence. Its own text may hold a `not` that has been taken off.
    fn fact(&self, expr: &Expr, holds: bool) -> Option<String> {
        let verb = if holds { "is" } else { "is not" };
        match &expr.kind {
            Kind::Binary(Op::In, member, all) => {
                Some(format!("{} {verb} in {}", self.written(member), self.written(all)))
            }
            Kind::Test(subject, test) => {
                let args: String = test.args.iter().map(|arg| format!(" {}", self.written(arg))).collect();
                Some(format!("{} {verb} {}{args}", self.written(subject), test.name.text))
            }
            _ => None,
        }
    }

    /// `verdict.gaps.noul` is known by its question.
    fn name(&self, expr: &Expr) -> String {
        match (expr.path().as_deref(), &expr.kind) {
            (Some([.., question, "noul" | "score" | "choice"]), _) => (*question).into(),
            (_, Kind::Filter(subject, filter)) if ["length", "count"].contains(&&*filter.name.text) => {
                format!("length of {}:", self.written(subject))
            }
            _ => self.written(expr),
        }
    }
}
