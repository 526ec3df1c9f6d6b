//! minijinja's syntax tree, turned into ours.

use std::ops::Range;

use minijinja::machinery::{self, Token, ast as mj};

use super::ast::{Apply, Expr, Kind, Macro, Op, Stmt, Word};
use super::{Includes, Origin};
use crate::diagnostic::{Code, Problems};

/// Each level gains brackets when printed, and minijinja has a limit of its own.
const DEEPEST: usize = 40;
/// minijinja builds `a + a + …` in a loop but drops it recursively.
const MOST_TOKENS: usize = 2000;

struct Lower<'a> {
    origin: &'a Origin,
    problems: &'a mut Problems,
    depth: usize,
}

pub fn expression(text: &str, origin: &Origin, problems: &mut Problems) -> Expr {
    let mut lower = Lower { origin, problems, depth: 0 };
    if text.trim_start().starts_with("{{") {
        let bare = text.trim().trim_start_matches("{{").trim_end_matches("}}").trim();
        return lower.refuse(
            0..0,
            "a condition is a bare expression",
            &format!("drop the braces: \"{bare}\""),
        );
    }
    match lower.parsed(text, true, || machinery::parse_expr(text)) {
        Some(expr) => lower.expr(&expr),
        None => invalid(),
    }
}

pub fn template(text: &str, origin: &Origin, includes: Includes, problems: &mut Problems) -> Vec<Stmt> {
    let mut lower = Lower { origin, problems, depth: 0 };
    let syntax =
        minijinja::syntax::SyntaxConfig::builder().keep_trailing_newline(true).build().unwrap_or_default();
    match lower.parsed(text, false, || machinery::parse(text, "", syntax)) {
        Some(mj::Stmt::Template(root)) => lower.block(&root.children, includes),
        _ => vec![Stmt::Emit(invalid())],
    }
}

fn invalid() -> Expr {
    Expr { kind: Kind::Invalid, range: 0..0 }
}

fn range(span: machinery::Span) -> Range<usize> {
    span.start_offset as usize..span.end_offset as usize
}

fn joined(op: Op, left: Expr, right: Expr) -> Expr {
    Expr { range: left.range.start..right.range.end, kind: Kind::Binary(op, left.into(), right.into()) }
}

impl Lower<'_> {
    fn parsed<T>(
        &mut self,
        text: &str,
        bare: bool,
        parse: impl FnOnce() -> Result<T, minijinja::Error>,
    ) -> Option<T> {
        if text.len() > MOST_TOKENS {
            let mut in_tag = 0;
            for (token, span) in machinery::tokenize(text, bare, Default::default()).map_while(Result::ok) {
                in_tag = if matches!(token, Token::VariableEnd | Token::BlockEnd) { 0 } else { in_tag + 1 };
                if in_tag > MOST_TOKENS {
                    let message = format!("this expression has more than {MOST_TOKENS} parts");
                    self.problems.add(
                        &self.origin.locate(&range(span)),
                        Code::TooLarge,
                        message,
                        "split it up",
                    );
                    return None;
                }
            }
        }
        let error = match parse() {
            Ok(parsed) => return Some(parsed),
            Err(error) => error,
        };
        let at = error.range().unwrap_or(0..0);
        let help = match text.get(at.start..).and_then(|rest| rest.chars().next()) {
            Some('&' | '|' | '!') => "write `and`, `or` and `not`",
            Some('=') => "compare with `==`",
            _ if bare => "write a minijinja expression, such as `verdict.gaps.noul >= 0.65`",
            _ => "close every tag and block; put literal braces between {% raw %} and {% endraw %}",
        };
        self.refuse(at, error.detail().unwrap_or("this cannot be parsed"), help);
        None
    }

    fn refuse(&mut self, at: Range<usize>, message: &str, help: &str) -> Expr {
        self.problems.add(&self.origin.locate(&at), Code::TemplateSyntax, message, help);
        invalid()
    }

    fn expr(&mut self, expr: &mj::Expr) -> Expr {
        let own = range(expr.span());
        if self.depth >= DEEPEST {
            let message = format!("this is nested more than {DEEPEST} deep");
            self.problems.add(
                &self.origin.span,
                Code::TooLarge,
                message,
                "name its parts with `let` or `set`",
            );
            return invalid();
        }
        self.depth += 1;
        let lowered = self.unguarded(expr, own);
        self.depth -= 1;
        lowered
    }

    fn unguarded(&mut self, expr: &mj::Expr, own: Range<usize>) -> Expr {
        // minijinja's span of `a.b.c` leaves out `a`.
        let from = |subject: &Expr| subject.range.start.min(own.start)..own.end;
        let (range, kind) = match expr {
            mj::Expr::Var(var) => (own, Kind::Name(var.id.into())),
            mj::Expr::Const(constant) => (own, Kind::Const(constant.value.clone())),
            mj::Expr::GetAttr(get) => {
                let of = self.expr(&get.expr);
                let field =
                    Word { text: get.name.into(), range: own.end.saturating_sub(get.name.len())..own.end };
                (from(&of), Kind::Field(of.into(), field))
            }
            mj::Expr::GetItem(get) => {
                let of = self.expr(&get.expr);
                let key = self.expr(&get.subscript_expr);
                match key.literal_text() {
                    Some(text) => {
                        (from(&of), Kind::Field(of.into(), Word { text: text.into(), range: key.range }))
                    }
                    None => (from(&of), Kind::Item(of.into(), key.into())),
                }
            }
            mj::Expr::Slice(slice) => {
                let of = self.expr(&slice.expr);
                let bounds = [&slice.start, &slice.stop, &slice.step]
                    .map(|bound| bound.as_ref().map(|b| self.expr(b)));
                (from(&of), Kind::Slice(of.into(), bounds.into()))
            }
            mj::Expr::UnaryOp(unary) => {
                let operand = self.expr(&unary.expr);
                match (&unary.op, expr.as_const()) {
                    (mj::UnaryOpKind::Not, _) => (from(&operand), Kind::Not(operand.into())),
                    (_, Some(value)) if operand.constant().is_some() => (own, Kind::Const(value)),
                    _ => (own, Kind::Negate(operand.into())),
                }
            }
            mj::Expr::BinOp(binary) => {
                return joined(operator(binary.op), self.expr(&binary.left), self.expr(&binary.right));
            }
            mj::Expr::Compare(chain) => return self.chain(chain, own),
            mj::Expr::IfExpr(choice) => {
                let then = self.expr(&choice.true_expr);
                let test = self.expr(&choice.test_expr);
                let nothing = Expr { kind: Kind::Const(().into()), range: own.clone() };
                let otherwise = choice.false_expr.as_ref().map_or(nothing, |otherwise| self.expr(otherwise));
                (
                    then.range.start..own.end,
                    Kind::If { test: test.into(), then: then.into(), otherwise: otherwise.into() },
                )
            }
            mj::Expr::Filter(filter) => {
                let subject = filter.expr.as_ref().map_or_else(invalid, |subject| self.expr(subject));
                (
                    from(&subject),
                    Kind::Filter(subject.into(), self.apply(filter.name, own.start, &filter.args)),
                )
            }
            mj::Expr::Test(test) => {
                let subject = self.expr(&test.expr);
                (from(&subject), Kind::Test(subject.into(), self.apply(test.name, own.start, &test.args)))
            }
            mj::Expr::Call(call) => match &call.expr {
                mj::Expr::Var(var) => {
                    let start = var.span().start_offset as usize;
                    (start..own.end, Kind::Call(self.apply(var.id, start, &call.args)))
                }
                mj::Expr::GetAttr(get)
                    if call.args.is_empty() && ["items", "keys", "values"].contains(&get.name) =>
                {
                    let map = self.expr(&get.expr);
                    let start = (get.span().end_offset as usize).saturating_sub(get.name.len());
                    (from(&map), Kind::Filter(map.into(), self.apply(get.name, start, &[])))
                }
                _ => {
                    let help = "use a filter or a test: `name | upper`, `name is startingwith('a')`";
                    return self.refuse(own, "the only methods are `items()`, `keys()` and `values()`", help);
                }
            },
            mj::Expr::List(list) => {
                (own, Kind::List(list.items.iter().map(|item| self.expr(item)).collect()))
            }
            mj::Expr::Tuple(list) => {
                (own, Kind::List(list.items.iter().map(|item| self.expr(item)).collect()))
            }
            mj::Expr::Map(map) => {
                let pairs = map.keys.iter().zip(&map.values);
                (own, Kind::Map(pairs.map(|(key, value)| (self.expr(key), self.expr(value))).collect()))
            }
        };
        Expr { kind, range }
    }

    /// `a < b < c` is `a < b and b < c`.
    fn chain(&mut self, chain: &mj::Compare, own: Range<usize>) -> Expr {
        use mj::CompareOpKind as Compare;
        let nested = |link: &mj::CompareOp| {
            !matches!(link.expr, mj::Expr::Var(_) | mj::Expr::Const(_)) && self.depth > 8
        };
        if chain.ops.len() > 4 || chain.ops.iter().rev().skip(1).any(nested) {
            return self.refuse(
                own,
                "this chain of comparisons is too involved",
                "join single comparisons with `and`",
            );
        }
        let mut left = self.expr(&chain.expr);
        let links = chain.ops.iter().map(|link| {
            let right = self.expr(&link.expr);
            let op = match link.op {
                Compare::Eq => Op::Equality("=="),
                Compare::Ne => Op::Equality("!="),
                Compare::Lt => Op::Order("<"),
                Compare::Lte => Op::Order("<="),
                Compare::Gt => Op::Order(">"),
                Compare::Gte => Op::Order(">="),
                Compare::In | Compare::NotIn => Op::In,
            };
            let pair = joined(op, std::mem::replace(&mut left, right.clone()), right);
            match link.op {
                Compare::NotIn => Expr { range: pair.range.clone(), kind: Kind::Not(pair.into()) },
                _ => pair,
            }
        });
        links.reduce(|all, link| joined(Op::And, all, link)).unwrap_or_else(invalid)
    }

    fn apply(&mut self, name: &str, start: usize, args: &[mj::CallArg]) -> Apply {
        let name = Word { text: name.into(), range: start..start + name.len() };
        let mut apply = Apply { name, args: Vec::new(), named: Vec::new() };
        for arg in args {
            match arg {
                mj::CallArg::Pos(value) => apply.args.push(self.expr(value)),
                mj::CallArg::Kwarg(key, value) => apply.named.push((key.to_string(), self.expr(value))),
                mj::CallArg::PosSplat(value) | mj::CallArg::KwargSplat(value) => {
                    self.refuse(
                        range(value.span()),
                        "arguments cannot be spread with `*`",
                        "write each one out",
                    );
                }
            }
        }
        apply
    }

    fn targets(&mut self, target: &mj::Expr) -> Vec<String> {
        let parts = match target {
            mj::Expr::List(list) => &list.items[..],
            mj::Expr::Tuple(list) => &list.items[..],
            _ => std::slice::from_ref(target),
        };
        let name = |part: &mj::Expr| match part {
            mj::Expr::Var(var) => var.id.into(),
            _ => {
                self.refuse(
                    range(part.span()),
                    "only plain names can be assigned",
                    "write `name` or `key, value`",
                );
                "_".into()
            }
        };
        parts.iter().map(name).collect()
    }

    fn block(&mut self, body: &[mj::Stmt], includes: Includes) -> Vec<Stmt> {
        self.depth += 1;
        let mut lowered = Vec::with_capacity(body.len());
        lowered.extend(body.iter().filter_map(|stmt| self.stmt(stmt, includes)));
        self.depth -= 1;
        lowered
    }

    fn stmt(&mut self, stmt: &mj::Stmt, includes: Includes) -> Option<Stmt> {
        Some(match stmt {
            mj::Stmt::EmitRaw(raw) => Stmt::Text(raw.raw.into()),
            mj::Stmt::EmitExpr(emit) => Stmt::Emit(self.expr(&emit.expr)),
            mj::Stmt::ForLoop(each) if !each.recursive => Stmt::For {
                targets: self.targets(&each.target),
                over: self.expr(&each.iter),
                filter: each.filter_expr.as_ref().map(|filter| self.expr(filter)),
                body: self.block(&each.body, includes),
                otherwise: self.block(&each.else_body, includes),
            },
            mj::Stmt::IfCond(branch) => Stmt::If {
                test: self.expr(&branch.expr),
                then: self.block(&branch.true_body, includes),
                otherwise: self.block(&branch.false_body, includes),
            },
            mj::Stmt::Set(set) => {
                Stmt::Set { targets: self.targets(&set.target), value: self.expr(&set.expr) }
            }
            mj::Stmt::SetBlock(set) if set.filter.is_none() => Stmt::Capture {
                name: self.targets(&set.target).pop()?,
                body: self.block(&set.body, includes),
            },
            mj::Stmt::WithBlock(with) => {
                let set =
                    |(name, value): &_| Stmt::Set { targets: self.targets(name), value: self.expr(value) };
                let mut body: Vec<_> = with.assignments.iter().map(set).collect();
                body.extend(self.block(&with.body, includes));
                Stmt::Scope(body)
            }
            mj::Stmt::Macro(defined) => {
                let mut defaults: Vec<_> =
                    defined.defaults.iter().map(|default| self.expr(default)).collect();
                let names = defined.args.iter().rev().flat_map(|arg| self.targets(arg));
                let mut params: Vec<_> = names.map(|name| (name, defaults.pop())).collect();
                params.reverse();
                Stmt::Macro(
                    Macro { name: defined.name.into(), params, body: self.block(&defined.body, includes) }
                        .into(),
                )
            }
            mj::Stmt::Include(include) if !include.ignore_missing => {
                let name = self.expr(&include.name);
                let Some(path) = name.literal_text() else {
                    self.refuse(
                        name.range,
                        "an include needs a literal file name",
                        "choose between includes with `if`",
                    );
                    return None;
                };
                Stmt::Include(includes(path, &self.origin.locate(&name.range)))
            }
            mj::Stmt::Break(tag) => Stmt::Jump(Word { text: "break".into(), range: range(tag.span()) }),
            mj::Stmt::Continue(tag) => Stmt::Jump(Word { text: "continue".into(), range: range(tag.span()) }),
            _ => {
                let help = "the tags are if, for, set, with, macro, include, \
                 raw, break and continue, in their plain forms";
                self.refuse(unsupported_range(stmt), "this tag cannot be checked before a run", help);
                return None;
            }
        })
    }
}

fn unsupported_range(stmt: &mj::Stmt) -> Range<usize> {
    macro_rules! span_of {
        ($($variant:ident)*) => { match stmt { $(mj::Stmt::$variant(tag) => range(tag.span()),)* _ => 0..0 } };
    }
    span_of!(ForLoop SetBlock Include AutoEscape FilterBlock Block Import FromImport Extends CallBlock Do)
}

fn operator(op: mj::BinOpKind) -> Op {
    use mj::BinOpKind as Binary;
    match op {
        Binary::Eq => Op::Equality("=="),
        Binary::Ne => Op::Equality("!="),
        Binary::Lt => Op::Order("<"),
        Binary::Lte => Op::Order("<="),
        Binary::Gt => Op::Order(">"),
        Binary::Gte => Op::Order(">="),
        Binary::Add => Op::Arithmetic("+"),
        Binary::Sub => Op::Arithmetic("-"),
        Binary::Mul => Op::Arithmetic("*"),
        Binary::Div => Op::Arithmetic("/"),
        Binary::FloorDiv => Op::Arithmetic("//"),
        Binary::Rem => Op::Arithmetic("%"),
        Binary::Pow => Op::Arithmetic("**"),
        Binary::ScAnd => Op::And,
        Binary::ScOr => Op::Or,
        Binary::Concat => Op::Concat,
        Binary::In => Op::In,
    }
}
