//! What a gate compared, for those who watch.

use super::frame::Scope;
use super::{Comparison, Relation};
use crate::template::ast::{Expr, Kind, Op};
use crate::template::{Term, Value, value};

/// Adds the comparisons that decided `gate`, except those among settings, which were known all along.
pub fn read(gate: &Term, scope: &Scope, comparisons: &mut Vec<Comparison>) {
    if let Some(expr) = gate.expr().filter(|_| scope.machine.setup.explains_gates) {
        Reader { gate, scope, comparisons }.walk(expr);
    }
}

struct Reader<'a> {
    gate: &'a Term,
    scope: &'a Scope<'a>,
    comparisons: &'a mut Vec<Comparison>,
}

impl Reader<'_> {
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
                }
            }
            _ => {
                let value = value::json(&self.eval(expr)?);
                Comparison {
                    name: self.name(expr),
                    value: value.clone(),
                    relation: Relation::Equal,
                    bar: value,
                }
            }
        };
        let is_param = |name: &str| self.scope.frame.workflow.param(name).is_some();
        let is_setting = |name: &String| {
            is_param(name) && self.scope.find(name).is_some_and(|value| value.as_object().is_none())
        };
        if !expr.names().iter().all(is_setting) && !self.comparisons.contains(&comparison) {
            // Once we know what it is, what it is not says nothing.
            self.comparisons.retain(|other| {
                !(comparison.relation == Relation::Equal
                    && other.relation == Relation::Unequal
                    && other.name == comparison.name)
            });
            self.comparisons.push(comparison);
        }
        Some(())
    }

    /// `verdict.gaps.noul` is known by its question.
    fn name(&self, expr: &Expr) -> String {
        match expr.path().as_deref() {
            Some([.., question, "noul" | "score" | "choice"]) => (*question).into(),
            _ => crate::text::one_line(self.gate.origin.snippet(&expr.range), 60),
        }
    }
}
