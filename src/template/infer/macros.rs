//! Macros. Each is checked where it is defined, and again with the types of each call.

use std::sync::Arc;

use super::Infer;
use crate::diagnostic::{Code, Problem};
use crate::template::ast::{Apply, Macro};
use crate::template::types::Type;

/// Macros that call each other could otherwise multiply the work.
const MOST_CALLS_CHECKED: usize = 100;

/// The pseudo-variable that records a macro's definition.
pub(super) fn defined_macro(name: &str) -> String {
    format!("<macro {name}>")
}

impl Infer<'_> {
    pub(super) fn define(&mut self, defined: &Arc<Macro>) {
        self.locals.push((defined_macro(&defined.name), Type::Any));
        self.macros.push((defined.clone(), self.origin.clone()));
        for default in defined.params.iter().filter_map(|(_, default)| default.as_ref()) {
            self.expr(default);
        }
        self.body(defined, defined.params.iter().map(|_| Type::Any).collect());
    }

    fn body(&mut self, defined: &Macro, types: Vec<Type>) {
        self.called_macros.push(defined.name.clone());
        self.scoped(|infer| {
            infer.locals.extend(defined.params.iter().map(|(name, _)| name.clone()).zip(types));
            infer.block(&defined.body);
        });
        self.called_macros.pop();
    }

    /// What it finds are warnings, since the call may never take that branch.
    pub(super) fn call_macro(&mut self, apply: &Apply, args: &[Type]) {
        let found = self.macros.iter().rev().find(|(defined, _)| defined.name == apply.name.text).cloned();
        let Some((defined, origin)) = found.filter(|_| !self.called_macros.contains(&apply.name.text)) else {
            return;
        };
        self.macro_calls += 1;
        if self.macro_calls > MOST_CALLS_CHECKED {
            return;
        }
        let outer_problems = std::mem::take(self.problems);
        let mut given = |(place, (name, _)): (usize, &(String, _))| {
            args.get(place)
                .cloned()
                .or_else(|| apply.named(name).map(|value| self.expr(value)))
                .unwrap_or(Type::Any)
        };
        let types = defined.params.iter().enumerate().map(&mut given).collect();
        let outer_origin = std::mem::replace(&mut self.origin, origin);
        let type_tests = self.type_tests;
        self.body(&defined, types);
        self.origin = outer_origin;
        let found = std::mem::replace(self.problems, outer_problems);
        // One that tells its argument's types apart has branches for those of other calls.
        let is_new = |problem: &&Problem| {
            self.type_tests == type_tests
                && !self.problems.iter().any(|known| known.span.range == problem.span.range)
        };
        let warnings =
            found.iter().filter(is_new).map(|problem| Problem { code: Code::MayFault, ..problem.clone() });
        self.problems.extend(warnings.collect());
    }
}
