//! The built-in name `budget`, by which a workflow fits its work to what the run may pay for.

use super::Roster;
use crate::template::Value;
use crate::template::types::Type;

/// It is not reserved: a variable of this name hides it.
pub const NAME: &str = "budget";

pub const DEFAULT_MAX_CALLS: u64 = 100;

pub fn value(max_calls: u64, roster: &Roster) -> Value {
    Value::from_pairs([("calls", max_calls), ("per_verdict", roster.judges.agents().count() as u64)])
}

pub fn of_type() -> Type {
    Type::record([("calls", Type::WHOLE), ("per_verdict", Type::WHOLE)])
}
