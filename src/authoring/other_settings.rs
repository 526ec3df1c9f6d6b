//! Values of a workflow's params that may open the edges which its defaults keep shut.

use indexmap::IndexSet;

use crate::template::value;
use crate::workflow::{Param, Program};

/// It stands for any text, in a param that is empty by default.
pub const MADE_UP: &str = "made-up";

/// Each a param's name and a value, as `--set` takes them.
pub fn of(program: &Program) -> Vec<(String, String)> {
    let params = program.root.params.iter().filter(|param| !param.ignored);
    let named = |param: &Param| {
        let values = other_values(param, program).into_iter();
        values.map(|value| (param.name.text.clone(), value)).collect::<Vec<_>>()
    };
    params.flat_map(named).collect()
}

fn other_values(param: &Param, program: &Program) -> IndexSet<String> {
    let Some(default) = param.default.as_ref().and_then(|default| default.constant()) else {
        return param.one_of.iter().cloned().collect();
    };
    let literals = program.workflows.iter().flat_map(|workflow| &workflow.literals);
    let compared = literals.filter(|literal| literal.against.as_ref() == Some(&param.name.text));
    let mut values: IndexSet<_> = compared.map(|literal| value::text(&literal.value)).collect();
    values.extend(param.one_of.iter().cloned());
    values.extend(value::boolean(default).map(|flag| (!flag).to_string()));
    values.extend(param.min.iter().chain(&param.max).filter(|_| default.is_integer()).map(f64::to_string));
    values.extend((default.as_str() == Some("")).then(|| MADE_UP.into()));
    values.shift_remove(&value::text(default));
    values
}
