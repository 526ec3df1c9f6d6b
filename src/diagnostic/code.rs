//! The stable codes of diagnostics. Scripts match on them, so a name never changes.

macro_rules! codes {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code { $($variant,)* }

        impl Code {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

codes! {
    KdlSyntax "kdl-syntax",
    TooLarge "too-large",
    UnknownNode "unknown-node",
    UnknownProperty "unknown-property",
    Arguments "arguments",
    Duplicate "duplicate",
    Missing "missing",
    Misplaced "misplaced",
    BadValue "bad-value",
    BadName "bad-name",
    UnreadableFile "unreadable-file",
    Recursion "recursion",
    UnknownStage "unknown-stage",
    UnboundedLoop "unbounded-loop",
    DeadEnd "dead-end",
    TemplateSyntax "template-syntax",
    UnknownName "unknown-name",
    Unwritten "unwritten",
    UnknownField "unknown-field",
    UnknownFilter "unknown-filter",
    UnknownOption "unknown-option",
    UnknownAgent "unknown-agent",
    UnknownParam "unknown-param",
    MaybeNone "maybe-none",
    TypeMismatch "type-mismatch",
    NotBoolean "not-boolean",
    OutOfRange "out-of-range",
    NotConstant "not-constant",
    WriteConflict "write-conflict",
    CannotRun "cannot-run",
    OverBudget "over-budget",
    Config "config",
    Scenario "scenario",
    Fault "fault",
    MayFault "may-fault",
    Foregone "foregone",
    Suspect "suspect",
    Unreachable "unreachable",
    UnusedParam "unused-param",
}

impl Code {
    pub fn is_warning(self) -> bool {
        self.endangers_a_run() || matches!(self, Self::Unreachable | Self::UnusedParam)
    }

    /// A warning that is worth showing before a run.
    pub fn endangers_a_run(self) -> bool {
        matches!(self, Self::MayFault | Self::Foregone | Self::Suspect)
    }
}
