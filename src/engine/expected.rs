//! What an answer must be like, and holding one against that.

use std::sync::Arc;

use super::frame::Scope;
use super::shape::Shape;
use super::{Failure, Patch, stray_keys};
use crate::template::{Value, value};
use crate::text::some_of;
use crate::workflow::{Ask, Assertion};

const AMBIGUOUS: &str =
    "it has several JSON blocks of that shape, which differ, so it is not clear which is the answer";

pub struct Expected<'a> {
    /// These check its text, or the text before its block.
    pub checks: &'a [Assertion],
    pub block: Option<ExpectedBlock<'a>>,
    pub scope: Scope<'a>,
}

pub struct ExpectedBlock<'a> {
    pub shape: Arc<Shape>,
    pub check: BlockCheck<'a>,
    /// Whether the prompt still has to be told the shape.
    pub announce: bool,
    /// An answer has either the block, or a text that passes the checks.
    pub is_optional: bool,
}

/// Says what is wrong with an answer that has the right shape.
pub type BlockCheck<'a> = Box<dyn Fn(&Value) -> Result<Option<String>, Failure> + Send + Sync + 'a>;

pub struct Said {
    pub text: String,
    /// None unless the agent was asked to write.
    pub patch: Option<Patch>,
    /// It stands for an answer whose text passes the checks.
    pub is_stand_in: bool,
}

pub struct Complaint {
    pub problem: String,
    prose: String,
    /// The prose may be at fault too, so the block alone will not do.
    pub whole: bool,
}

impl Said {
    /// The record of an answer: its declared fields, and those that it has in any case.
    fn record(&self, fields: &[(Value, Value)], prose: &str, raw: &str) -> Value {
        let texts = [("prose", prose), ("raw", raw)].into_iter();
        let texts = texts.chain(self.patch.as_ref().map(|patch| ("patch", &*patch.text)));
        Value::from_pairs(fields.iter().cloned().chain(texts.map(|(name, text)| (name.into(), text.into()))))
    }

    fn refusal(&self) -> Option<String> {
        let refused = &self.patch.as_ref()?.refused;
        (!refused.is_empty()).then(|| {
            format!("some changes were taken back, since a patch cannot hold them: {}", some_of(refused))
        })
    }
}

pub fn first_problem<'c>(
    checks: impl IntoIterator<Item = &'c Assertion>,
    answer: &Value,
    scope: &Scope,
) -> Result<Option<String>, Failure> {
    for check in checks {
        let scope = scope.clone().with("answer", answer.clone());
        if !scope.holds(&check.condition)? {
            return scope.text(&check.message).map(Some);
        }
    }
    Ok(None)
}

impl<'a> Expected<'a> {
    pub fn declared(ask: &'a Ask, scope: &Scope<'a>) -> Result<Self, Failure> {
        let mut block = None;
        if let Some(returns) = &ask.returns {
            let shape = Shape::record(&returns.fields, scope)?.into();
            let scope = scope.clone();
            let check = Box::new(move |answer: &Value| first_problem(&returns.checks, answer, &scope));
            block = Some(ExpectedBlock { shape, check, announce: true, is_optional: returns.is_optional });
        }
        Ok(Self { checks: &ask.checks, block, scope: scope.clone() })
    }

    /// `earlier` is what was wrong with the answer that this one repairs.
    pub fn read(
        &self,
        said: &Said,
        earlier: Option<&Complaint>,
    ) -> Result<Result<Value, Complaint>, Failure> {
        let complaint = |problem| Ok(Err(Complaint { problem, prose: String::new(), whole: true }));
        if let Some(problem) = said.refusal() {
            return complaint(problem);
        }
        let Some(block) = &self.block else {
            return match self.text_problem(&said.text, said)? {
                Some(problem) => complaint(problem),
                None if said.patch.is_some() => Ok(Ok(said.record(&[], &said.text, &said.text))),
                None => Ok(Ok(said.text.as_str().into())),
            };
        };
        let raw = &said.text;
        let setup = &self.scope.machine.setup;
        let found = (setup.rules.find_block)(raw, &block.shape.field_names());
        if block.is_optional && found.start == raw.len() {
            let absent: Vec<_> =
                block.shape.field_names().into_iter().map(|name| (name.into(), ().into())).collect();
            return self.text_problem(raw, said)?.map_or(Ok(Ok(said.record(&absent, raw, raw))), complaint);
        }
        let text_problem = |prose| if block.is_optional { Ok(None) } else { self.text_problem(prose, said) };
        let prose = &*(setup.rules.tidy)(found.prose);
        let read = |json| {
            let fields = block.shape.read(&json, &setup.roster)?;
            let stray = stray_keys::find(&block.shape, &json).filter(|_| setup.rules.repairs_stray_keys);
            stray.map_or(Ok(fields), Err)
        };
        let fields = found.json.and_then(read).and_then(|fields| {
            let mut others = found.earlier.iter().flat_map(|json| block.shape.read(json, &setup.roster));
            if others.any(|other| other != fields) {
                Err(AMBIGUOUS.into())
            } else {
                Ok(value::pairs(&fields))
            }
        });
        let fields = match fields {
            Ok(fields) => fields,
            Err(problem) => {
                let whole = text_problem(prose)?.is_some();
                return Ok(Err(Complaint { problem, prose: prose.into(), whole }));
            }
        };
        // A repair may leave out the prose of the answer that it mends.
        let mut texts = vec![(prose, raw.clone())];
        if let Some(earlier) = earlier.filter(|earlier| !earlier.prose.is_empty()) {
            // "Here is the mended block:" must not take a plan's place.
            let comes_first =
                if earlier.whole { prose.is_empty() } else { earlier.prose.len() > prose.len() };
            let joined = format!("{}\n\n{}", earlier.prose, raw[found.start..].trim());
            texts.insert(usize::from(!comes_first), (&earlier.prose, joined));
        }
        let mut problem = None;
        for (prose, raw) in texts {
            let answer = said.record(&fields, prose, &raw);
            match (block.check)(&answer)?.or(text_problem(prose)?) {
                Some(found) => problem.get_or_insert(found),
                None => return Ok(Ok(answer)),
            };
        }
        Ok(Err(Complaint { problem: problem.unwrap_or_default(), prose: prose.into(), whole: true }))
    }

    fn text_problem(&self, text: &str, said: &Said) -> Result<Option<String>, Failure> {
        if said.is_stand_in { Ok(None) } else { first_problem(self.checks, &text.into(), &self.scope) }
    }
}
