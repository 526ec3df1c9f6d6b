//! Conditions: what may be tested for its truth, and what a test teaches about types.

use super::{Infer, Locals, agent_fact};
use crate::diagnostic::Code;
use crate::template::Term;
use crate::template::ast::{Expr, Kind, Op};
use crate::template::types::Type;

impl Infer<'_> {
    /// Checks a condition. Gives what is learnt when it holds, and when it does not.
    pub fn gate(&mut self, term: &Term) -> [Locals; 2] {
        let Some(expr) = term.expr() else { return Default::default() };
        self.in_gate = true;
        self.condition(expr);
        [true, false].map(|outcome| {
            let mark = self.locals.len();
            self.assume(expr, outcome);
            self.locals.split_off(mark)
        })
    }

    /// Checks an expression whose truth is tested.
    pub(super) fn truth(&mut self, expr: &Expr) {
        if let Kind::Binary(op @ (Op::And | Op::Or), left, right) = &expr.kind {
            self.truth(left);
            return self.assuming(left, *op == Op::And, |infer| infer.truth(right));
        }
        let of = self.expr(expr);
        self.tested(&of, expr);
    }

    pub(super) fn tested(&mut self, of: &Type, expr: &Expr) {
        if of.is_judgment() || (self.in_gate && of.words().filled) {
            self.not_boolean(expr, of);
        } else {
            self.doubt_truth(of, &expr.range);
        }
    }

    fn condition(&mut self, expr: &Expr) {
        if let Kind::Binary(op @ (Op::And | Op::Or), left, right) = &expr.kind {
            self.condition(left);
            return self.assuming(left, *op == Op::And, |infer| infer.condition(right));
        }
        let of = self.expr(expr);
        if of != Type::Bool && !of.is_unknown() {
            self.not_boolean(expr, &of);
        }
    }

    pub(super) fn not_boolean(&mut self, expr: &Expr, of: &Type) {
        let written = self.origin.snippet(&expr.range).to_owned();
        let help = match of {
            _ if expr.literal_text().is_some() && of.is_judgment() => {
                format!("compare it: `{written}, '>=', 0.5`")
            }
            Type::Number { .. } => format!("compare it: `{written} >= 0.5`"),
            Type::Record(fields) if fields.contains_key("noul") => {
                format!("compare its probability: `{written}.noul >= 0.5`")
            }
            Type::List(_) | Type::Map(..) => format!("write `{written} | length > 0`"),
            Type::Optional(inner) if **inner == Type::Bool => format!("write `{written} is true`"),
            Type::Optional(_) => format!("write `{written} is not none`"),
            Type::Text(words) if words.filled => {
                "to compute a boolean, a `let` takes one \"{{ … }}\" and nothing else".into()
            }
            _ => "compare it with a value".into(),
        };
        self.report(
            &expr.range,
            Code::NotBoolean,
            format!("a condition must be a boolean, but this is {of}"),
            help,
        );
    }

    pub(super) fn assuming<T>(
        &mut self,
        test: &Expr,
        outcome: bool,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.scoped(|infer| {
            infer.assume(test, outcome);
            check(infer)
        })
    }

    /// Narrows types by what `test` rules out: none, or some of a text's words.
    pub(super) fn assume(&mut self, test: &Expr, outcome: bool) {
        let present = |of: &Type| of.present().clone();
        match &test.kind {
            Kind::Not(inner) => self.assume(inner, !outcome),
            Kind::Binary(op @ (Op::And | Op::Or), left, right) if outcome == (*op == Op::And) => {
                self.assume(left, outcome);
                self.assume(right, outcome);
            }
            Kind::Binary(Op::In, member, _) if outcome => {
                self.assume_agent(member.literal_text());
                self.narrow(member, &|of| of.ruling_out(|_| true));
            }
            Kind::Test(subject, test) => match (test.name.text.as_str(), outcome) {
                ("defined", true) | ("undefined", false) => {
                    self.assume_agent(subject.path().and_then(|path| path.last().copied()));
                    self.narrow(subject, &present);
                }
                ("none", false) | ("number" | "string" | "boolean" | "mapping" | "sequence", true) => {
                    self.narrow(subject, &present);
                }
                _ => {}
            },
            Kind::Binary(Op::Equality(symbol), subject, other) => {
                match (other.constant(), outcome == (*symbol == "!=")) {
                    (Some(value), true) if value.is_none() => self.narrow(subject, &present),
                    (Some(value), true) => {
                        self.narrow(subject, &|of| of.ruling_out(|word| Some(word) == value.as_str()));
                    }
                    // Whatever it equals, that is now known.
                    (_, false) => {
                        self.narrow(subject, &|of| of.ruling_out(|word| Some(word) != other.literal_text()));
                    }
                    _ => {}
                }
            }
            _ if outcome => self.narrow(test, &present),
            _ => {}
        }
    }

    fn narrow(&mut self, expr: &Expr, change: &dyn Fn(&Type) -> Type) {
        if let Some((path, of)) = expr.path().and_then(|path| Some((path.clone(), self.find(path[0])?))) {
            self.locals.push((path[0].into(), of.narrowed(&path[1..], change)));
        }
    }

    fn assume_agent(&mut self, name: Option<&str>) {
        self.locals.extend(name.map(|name| (agent_fact(name), Type::Bool)));
    }
}
