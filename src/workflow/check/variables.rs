//! The variables that a workflow starts with, and the one type that each must keep.

use super::{At, Signature, Walk};
use crate::diagnostic::Code;
use crate::template::infer::Variables;
use crate::template::infer::watcher::{Role, Sighting};
use crate::template::types::{Type, Words};
use crate::workflow::{Name, Stage, Workflow};

impl Walk<'_, '_> {
    pub(super) fn write(&mut self, name: &Name, mut of: Type, variables: &mut Variables) {
        let declared = self.declared.entry(name.text.clone()).or_insert(Type::Never);
        match declared.join(&of) {
            Some(joined) => *declared = joined.bounded(),
            None => {
                let message = format!("`{}` is {declared}, but this writes {of}", name.text);
                self.problems.add(
                    &name.span,
                    Code::TypeMismatch,
                    message,
                    "a variable has one type; use another name",
                );
                of = Type::Any;
            }
        }
        if let Some(watcher) = self.context.watcher {
            let span = name.span.clone();
            let of = of.clone();
            watcher.sight(Sighting { span, role: Role::Variable, of, written_at: Vec::new() });
        }
        variables.insert(name.text.clone(), of.bounded());
    }

    pub(super) fn settings(&mut self, workflow: &Workflow, signature: &Signature) -> Variables {
        self.context.start(workflow);
        let mut variables = Variables::new();
        for (param, given) in workflow.params.iter().zip(signature) {
            let default = param.default.as_ref().map(|default| self.term(default, At::top(&variables)));
            let of = match given.clone().or(default).unwrap_or(Type::Any) {
                _ if !param.one_of.is_empty() => {
                    Type::Text(Words { listed: param.one_of.clone().into(), ..Words::none() }.declared())
                }
                // Whoever runs it can set these to anything of their kind.
                Type::Text(words) if !words.declared && !words.agents => {
                    let only = words.listed.first().filter(|_| words.listed.len() == 1);
                    let setting = only.map(|word| word.as_str().into()).or(words.setting);
                    Type::Text(Words { setting, ..Words::default() })
                }
                of if given.is_none() && of == Type::none() => Type::Any,
                of => of,
            };
            self.write(&param.name, of, &mut variables);
        }
        for (name, value) in &workflow.vars {
            let of = self.term(value, At::top(&variables));
            self.write(name, of, &mut variables);
        }
        for require in &workflow.requires {
            self.assertion(require, At::top(&variables));
        }
        for cap in workflow.stages().filter_map(|stage: &Stage| stage.max_visits.as_ref()) {
            if cap
                .names
                .iter()
                .all(|name| variables.contains_key(name) || self.context.built_in.contains_key(name.as_str()))
            {
                self.amount(cap, &Type::WHOLE, 0.0, At::top(&variables));
            }
        }
        self.context.enter(workflow);
        variables
    }
}
