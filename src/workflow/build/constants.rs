//! What bounds a run's cost, or names a program, must not depend on what anyone answers.

use super::Builder;
use super::settings::Settings;
use crate::diagnostic::Code;
use crate::workflow::graph::Exits;
use crate::workflow::{Action, Stage, budget};

impl Builder<'_> {
    pub(super) fn check_constants(
        &mut self,
        stages: &[(Stage, Exits)],
        Settings { params, vars, .. }: &Settings,
    ) {
        let written: Vec<_> =
            stages.iter().flat_map(|(stage, _)| stage.writes()).map(|name| &name.text).collect();
        for stage in stages.iter().flat_map(|(stage, _)| stage.with_nested()) {
            // Caps are fixed when the workflow starts; the others are read later.
            let later = match &stage.action {
                Action::Exec(exec) => vec![("a program's name", &exec.program, true)],
                _ => stage.fan_out().iter().map(|fan_out| ("`limit`", &fan_out.limit, true)).collect(),
            };
            for (what, term, read_later) in
                stage.max_visits.iter().map(|cap| ("`max-visits`", cap, false)).chain(later)
            {
                let is_param = |name: &String| params.iter().any(|param| param.name.text == *name);
                let fixed = |name: &&String| {
                    let is_variable =
                        written.contains(name) || vars.iter().any(|(var, _)| var.text == **name);
                    matches!(name.as_str(), "agents" | "roster")
                        || (*name == budget::NAME && !is_variable)
                        || (is_param(name) && !(read_later && written.contains(name)))
                };
                if let Some(name) = term.names.iter().find(|name| !fixed(name)) {
                    let help =
                        "it may use only `agents`, `roster`, `budget` and params that keep their value";
                    self.found.problems.add(
                        term.span(),
                        Code::NotConstant,
                        format!("{what} cannot depend on `{name}`"),
                        help,
                    );
                }
            }
        }
    }
}
