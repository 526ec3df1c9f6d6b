//! Types through a template's loops, branches and includes.

use std::ops::Range;

use super::doubts::lost;
use super::{Infer, Locals, loop_type};
use crate::diagnostic::Code;
use crate::template::ast::{Expr, Stmt};
use crate::template::types::Type;

/// The names that a block sets, under an `if` too.
fn assigned(body: &[Stmt]) -> Vec<&String> {
    let mut names = Vec::new();
    for stmt in body {
        match stmt {
            Stmt::Set { targets, .. } => names.extend(targets),
            Stmt::Capture { name, .. } => names.push(name),
            Stmt::If { then, otherwise, .. } => {
                names.extend([then, otherwise].into_iter().flat_map(|side| assigned(side)));
            }
            Stmt::For { body, .. } => names.extend(assigned(body)),
            _ => {}
        }
    }
    names
}

impl Infer<'_> {
    pub(super) fn block(&mut self, body: &[Stmt]) {
        for stmt in body {
            self.stmt(stmt);
        }
    }

    fn inner_block(&mut self, body: &[Stmt], may_jump: bool) {
        let outer = std::mem::replace(&mut self.may_jump, may_jump);
        self.scoped(|infer| infer.block(body));
        self.may_jump = outer;
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Text(text) => self.doubt_text(text),
            Stmt::Jump(_) if self.may_jump => {}
            // minijinja does not close the blocks that it jumps out of, and then panics or loses text.
            Stmt::Jump(word) => {
                let message =
                    format!("`{}` must stand in a loop's body, outside any `with` or `set` block", word.text);
                let help = "move it out of the block; `{% set name = … %}` needs none";
                self.report(&word.range, Code::Misplaced, message, help);
            }
            Stmt::Emit(expr) => {
                self.expr(expr);
            }
            Stmt::For { targets, over, filter, body, otherwise } => {
                let of = self.present(over);
                let item = match (&of, of.item()) {
                    (Type::Map(..) | Type::Record(_), _) if targets.len() > 1 => {
                        self.mismatch(&over.range, "a list of pairs", &of)
                    }
                    (_, Some(item)) => item,
                    _ => self.mismatch(&over.range, "a list or a map", &of),
                };
                self.scoped(|infer| {
                    infer.bind(targets, item, &over.range);
                    if let Some(filter) = filter {
                        infer.truth(filter);
                        infer.assume(filter, true);
                    }
                    infer.locals.push(("loop".into(), loop_type()));
                    infer.inner_block(body, true);
                });
                self.scoped(|infer| infer.block(otherwise));
                let shadowed = assigned(body).into_iter().filter(|name| self.find(name).is_some());
                let markers: Vec<_> = shadowed.map(|name| (lost(name), Type::Bool)).collect();
                self.locals.extend(markers);
            }
            Stmt::If { test, then, otherwise } => self.branches(test, then, otherwise),
            Stmt::Set { targets, value } => {
                let of = self.expr(value).bounded();
                self.bind(targets, of, &value.range);
            }
            Stmt::Capture { name, body } => {
                self.inner_block(body, false);
                self.locals.push((name.clone(), Type::text()));
            }
            Stmt::Scope(body) => self.inner_block(body, false),
            Stmt::Macro(defined) => self.define(defined),
            Stmt::Include(term) => {
                let outer = std::mem::replace(&mut self.origin, term.origin.clone());
                self.scoped(|infer| infer.term(term));
                self.origin = outer;
            }
        }
    }

    /// A `set` inside an `if` outlives it, so the two sides are joined afterwards.
    fn branches(&mut self, test: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        self.truth(test);
        let sides = [(true, then), (false, otherwise)].map(|(outcome, body)| {
            let mark = self.locals.len();
            self.assume(test, outcome);
            self.block(body);
            self.locals.split_off(mark)
        });
        let last = |side: &Locals, name: &str| {
            side.iter().rev().find(|(bound, _)| bound == name).map(|(_, of)| of.clone())
        };
        for (name, _) in sides.iter().flatten() {
            let [then, otherwise] = sides.each_ref().map(|side| last(side, name).or_else(|| self.find(name)));
            let joined = then.zip(otherwise).map(|(then, otherwise)| then.or_any(&otherwise));
            if let Some(joined) = joined.filter(|joined| self.find(name).as_ref() != Some(joined)) {
                self.locals.push((name.clone(), joined));
            }
        }
    }

    fn bind(&mut self, targets: &[String], of: Type, at: &Range<usize>) {
        let parts = match (targets.len(), &of) {
            (1, _) => vec![of],
            (2, Type::Pair(pair)) => pair.to_vec(),
            (2, Type::Record(group)) if group.contains_key("grouper") => group.values().cloned().collect(),
            // Which of a row's literal words goes to which name is not known.
            (count, Type::List(item)) if matches!(&**item, Type::Text(words) if !words.declared && !words.agents) =>
            {
                vec![Type::text(); count]
            }
            (count, Type::List(_) | Type::Any | Type::Never) => vec![of.item().unwrap_or(Type::Any); count],
            (count, _) => vec![self.mismatch(at, &format!("{count} values at a time"), &of); count],
        };
        self.locals.extend(targets.iter().cloned().zip(parts));
        self.watch_binding(targets, at);
    }
}
