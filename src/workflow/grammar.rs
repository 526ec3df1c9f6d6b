//! The nodes of the workflow language. The compiler and the published schema both read this table.

use crate::syntax::grammar::Accepts::{Any, Flag, Number, OneOf, Text};
use crate::syntax::grammar::{ANY_NAME, LEAF, Rule, Slot, may, must};

macro_rules! rules {
    ($($rule:ident $name:literal $about:literal { $($field:ident: $value:expr),* })*) => {
        $(static $rule: Rule = Rule { name: $name, about: $about, $($field: $value,)* ..LEAF };)*
    };
}

const NAME: Slot = must("name", Text);
const INTO: Slot = may("into", Text);
const EFFORT: Slot = Slot {
    hint: "`effort=review` picks an agent's review effort; set the levels with --effort and --review-effort",
    ..may("effort", OneOf(&["review"]))
};
const ON: Slot = may("on", Text);
const WHEN: Slot = may("when", Text);
const STAGE: &[Slot] = &[may("max-visits", Any), may("round", Text), may("round-id", Text), may("dir", Text)];
const EACH: &[Slot] = &[may("each", Text), may("as", Text), may("where", Text)];
const FAN_OUT: &[Slot] = &[may("limit", Any), may("concurrency", Any)];
const PROMPT: &[Slot] = &[may("prompt", Text), may("text", Text)];
const FIELD: &[Slot] = &[may("help", Text), may("optional", Flag)];
const ASSERTION: &[Slot] = &[must("condition", Text), must("message", Text)];
const QUESTION: &[Slot] = &[NAME, must("question", Text)];
const VARIABLES: &[Slot] = &[may("variable", Text)];
const WORDS: &[Slot] = &[must("text", Text)];

static SETTINGS: [&Rule; 3] = [&PARAM, &REQUIRE, &INCLUDE];
static STAGES: [&Rule; 9] = [&ASK, &JUDGE, &SET, &PARALLEL, &CALL, &READ, &EXEC, &HUMAN, &FINISH];
static EDGES: [&Rule; 2] = [&THEN, &CATCH];
static EFFECTS: [&Rule; 2] = [&SAVE, &SAY];
static FIELDS: [&Rule; 6] =
    [&TEXT_FIELD, &NUMBER_FIELD, &BOOL_FIELD, &ONE_OF_FIELD, &LIST_FIELD, &RECORD_FIELD];

pub static FILE: Rule = Rule { about: "a workflow file", children: &[&[&WORKFLOW]], ..LEAF };
pub static FRAGMENT: Rule = Rule { about: "an included file", children: &[&SETTINGS], ..LEAF };

pub fn is_stage(name: &str) -> bool {
    STAGES.iter().any(|rule| rule.name == name)
}

pub fn is_shared_setting(name: &str) -> bool {
    SETTINGS.iter().any(|rule| rule.name == name)
}

rules! {
    WORKFLOW "workflow" "A graph of stages. The first is the entry." {
        args: &[NAME],
        props: &[&[may("language", Number), may("task", OneOf(&["required", "optional", "diff"]))]],
        children: &[&[&DESCRIPTION, &VAR], &SETTINGS, &STAGES],
        once: true
    }
    DESCRIPTION "description" "What the workflow is for." { args: WORDS, once: true }
    VAR "var" "A variable's starting value." { args: &[NAME, must("value", Any)] }
    PARAM "param" "A setting. Its default gives its type; with none it is required." {
        args: &[NAME, may("default", Any)],
        props: &[&[may("min", Number), may("max", Number), may("help", Text), may("ignored", Flag)]],
        children: &[&[&PARAM_ONE_OF]]
    }
    PARAM_ONE_OF "one-of" "The values that the param takes." {
        args: &[must("value", Text)], more_args: true, once: true
    }
    REQUIRE "require" "Refuses a run before any call." { args: ASSERTION }
    INCLUDE "include" "Shares the params and requires of another file." { args: &[must("path", Text)] }

    THEN "then" "An edge. The first that holds is taken." {
        args: &[must("stage", Text)], props: &[&[WHEN, may("because", Text)]]
    }
    CATCH "catch" "The edge taken when the stage fails. It binds `error`." {
        args: &[must("stage", Text)], once: true
    }
    SAVE "save" "Writes a file into the current round's folder." {
        args: &[must("file", Text), must("content", Any)], props: &[&[WHEN], EACH]
    }
    SAY "say" "Prints a progress line." { args: WORDS, props: &[&[WHEN]] }

    ASK "ask" "Sends a prompt to agents, all at once." {
        args: &[NAME],
        props: &[STAGE, PROMPT, EACH, FAN_OUT, &[
            INTO, may("agent", Text), may("agents", Text),
            EFFORT, may("session", OneOf(&["fresh"])), may("timeout", Any), may("writes", Flag), ON,
        ]],
        children: &[&[&QUORUM, &ACCEPT, &RETURNS, &CHECK], &EDGES, &EFFECTS]
    }
    QUORUM "quorum" "Stops waiting for slow agents." {
        props: &[&[may("grace", Any), may("keep", Any), may("failures", OneOf(&["fail", "drop"]))]], once: true
    }
    ACCEPT "accept" "Tries each answer as it arrives; the first that passes ends the stage." {
        props: &[&[must("when", Text), must("then", Text), INTO]], children: &[&STAGES], once: true
    }
    RETURNS "returns" "The fields of a structured answer, or of a program's JSON." { props: &[&[may("optional", Flag)]], children: &[&FIELDS, &[&CHECK]], once: true }
    CHECK "check" "Tests the `answer`. The message asks an agent for a repair, or says why a program failed." { args: ASSERTION }
    TEXT_FIELD "text" "A text field." { args: &[NAME], props: &[FIELD] }
    NUMBER_FIELD "number" "A number field." { args: &[NAME], props: &[FIELD] }
    BOOL_FIELD "bool" "A boolean field." { args: &[NAME], props: &[FIELD] }
    ONE_OF_FIELD "one-of" "A field with one of these values." {
        args: &[NAME, must("option", Text)], more_args: true, props: &[FIELD]
    }
    LIST_FIELD "list" "A list of records, or with `of=` of plain values." {
        args: &[NAME], props: &[FIELD, &[may("of", OneOf(&["text", "number", "bool"]))]], children: &[&FIELDS]
    }
    RECORD_FIELD "record" "A field with fields of its own." { args: &[NAME], props: &[FIELD], children: &[&FIELDS] }

    JUDGE "judge" "Asks the judge typed questions about a state, in one call." {
        args: &[NAME],
        props: &[STAGE, &[must("into", Text), may("overflow", OneOf(&["fail", "shorten"]))]],
        children: &[&[&STATE, &NOUL, &SCORE, &CHOICE], &EDGES, &EFFECTS]
    }
    STATE "state" "What the judge is shown." { args: VARIABLES, more_args: true, any_props: true }
    NOUL "noul" "The probability of yes." { args: QUESTION, props: &[EACH], children: &[&[&YES, &NO]] }
    YES "yes" "What counts as yes." { args: WORDS, once: true }
    NO "no" "What counts as no." { args: WORDS, once: true }
    SCORE "score" "A place on a scale of levels." { args: QUESTION, props: &[EACH], children: &[&[&LEVEL]] }
    LEVEL "level" "One level, lowest first." { args: WORDS }
    CHOICE "choice" "One of several options." {
        args: QUESTION, props: &[EACH], children: &[&[&OPTION, &OPTIONS]]
    }
    OPTION "option" "One option." { args: &[NAME, may("description", Text)], props: &[EACH] }
    OPTIONS "options" "A list of options, or a map's keys." { args: &[must("list", Text)] }

    SET "set" "Computes variables, or only routes." {
        args: &[NAME], props: &[STAGE], children: &[&[&LET], &EDGES, &EFFECTS]
    }
    LET "let" "Writes a variable, from a value or a block of fields." {
        args: &[NAME, may("value", Any)],
        props: &[EACH, &[may("order-by", Text), may("key", Text)]],
        children: &[&[&LET_FIELD]]
    }

    PARALLEL "parallel" "Runs its stages at once and waits for all." {
        args: &[NAME], props: &[STAGE], children: &[&STAGES, &EDGES, &EFFECTS]
    }
    CALL "call" "Runs another workflow, once or for each item." {
        args: &[NAME],
        props: &[STAGE, EACH, FAN_OUT, &[must("workflow", Text), INTO]],
        children: &[&[&WITH, &KEEP], &EDGES, &EFFECTS]
    }
    WITH "with" "The called workflow's params." { args: VARIABLES, more_args: true, any_props: true }
    KEEP "keep" "Copies results into variables of the same name." {
        args: &[must("result", Text)], more_args: true
    }
    READ "read" "Reads a file of the repository, or all that match." {
        args: &[NAME],
        props: &[STAGE, &[may("path", Text), may("paths", Text), may("at", OneOf(&["base"])), must("into", Text)]],
        children: &[&EDGES, &EFFECTS]
    }
    EXEC "exec" "Runs a program without a shell." {
        args: &[NAME, must("program", Text), may("argument", Any)],
        more_args: true,
        props: &[
            STAGE,
            &[INTO, may("cwd", Text), may("stdin", Text), may("timeout", Any), may("any-code", Flag), ON],
        ],
        children: &[&[&ENV, &KEY, &RETURNS, &CHECK], &EDGES, &EFFECTS]
    }
    ENV "env" "Sets variables for the program, each as NAME=VALUE." { any_props: true }
    KEY "key" "Gives the program a provider's key." { args: &[must("variable", Text)], more_args: true }
    HUMAN "human" "Shows a text and asks the person to pick an option." {
        args: &[NAME], props: &[STAGE, PROMPT, &[INTO]], children: &[&[&HUMAN_OPTION], &EDGES, &EFFECTS]
    }
    HUMAN_OPTION "option" "One option." { args: &[NAME, may("description", Text)] }
    FINISH "finish" "Ends the workflow." {
        args: &[NAME],
        props: &[STAGE, &[may("output", Any), may("exit", Any), may("from", Text)]],
        children: &[&[&RESULT, &SUMMARY], &EFFECTS]
    }
    RESULT "result" "Keys of the JSON result and of a caller's record." {
        args: VARIABLES, more_args: true, any_props: true
    }
    SUMMARY "summary" "The last line on stderr." { args: WORDS, once: true }
}

static LET_FIELD: Rule =
    Rule { name: ANY_NAME, about: "A field of the record.", args: &[must("value", Any)], once: true, ..LEAF };

/// What a property of a node is for.
pub fn about_property(node: &str, property: &str) -> &'static str {
    match (node, property) {
        (_, "language") => "The version of the language: 1.",
        (_, "task") => "Whether a run needs a task, or one that holds a diff.",
        (_, "min" | "max") => "A bound on the param's value.",
        ("param", "help") => "What `explain` says of the param.",
        (_, "help") => "What the agent is told of the field.",
        (_, "ignored") => "The param is accepted, and nothing reads it.",
        ("accept", "when") => "The condition under which an answer is accepted.",
        (_, "when") => "A condition, as a bare expression.",
        (_, "because") => "Why the edge was taken, in words for progress and the report.",
        (_, "then") => "The stage that follows an accepted answer.",
        (_, "max-visits") => "The most times that the stage runs. After that, edges into it are passed over.",
        (_, "round") => "Opens a new round, with this title.",
        (_, "round-id") => "The round's `stage` in the timings.",
        (_, "dir") => "The round's folder, in place of roundN.",
        (_, "each") => "Repeats it for each item of a list or map.",
        (_, "as") => "The item's name, or \"name, value\" over a map.",
        (_, "where") => "Keeps the items for which this bare expression holds.",
        (_, "order-by") => "Sorts the items by this value.",
        (_, "key") => "Makes a map, with this as each item's key.",
        (_, "limit") => "The most items. More fail the stage before any is paid for.",
        (_, "concurrency") => "How many items are worked on at once; 4 by default.",
        (_, "prompt") => "The prompt's file, relative to this one.",
        (_, "text") => "The prompt itself.",
        ("accept", "into") => "The variable that gets the accepted agent's name.",
        (_, "into") => "The variable that gets the result.",
        (_, "agent") => "The one agent to ask.",
        (_, "agents") => "The agents to ask; all by default.",
        (_, "effort") => "Uses the agent's review effort.",
        (_, "session") => "Asks in a throwaway conversation.",
        (_, "timeout") => "Seconds for the call, in place of --timeout.",
        (_, "writes") => "The agent may edit files and run commands, in a copy. Its answer has `patch`.",
        (_, "on") => "Starts in a confined copy with this patch applied; \"\" is a clean copy.",
        (_, "grace") => "Seconds that the rest get once half have answered; 0 waits for all.",
        (_, "keep") => "The fewest answers to go on with; 1 by default.",
        (_, "failures") => "Whether a failed agent fails the stage or is dropped.",
        ("returns", "optional") => {
            "The answer may have no block. The stage's own `check`s then apply in its place."
        }
        (_, "optional") => "The field may be missing, and is then none.",
        (_, "of") => "The type of the list's plain values.",
        (_, "overflow") => "Whether a state too large for the judge fails the stage or is shortened.",
        (_, "workflow") => "The file to call, relative to this one, or builtin:NAME.",
        (_, "path") => "A file of the repository, relative to --cwd.",
        (_, "paths") => "A path or glob, or a list of them. The result is a map from path to text.",
        (_, "at") => "Reads the files as they were where the branch began.",
        (_, "cwd") => "The folder of the repository that the program starts in.",
        (_, "stdin") => "What the program reads.",
        (_, "any-code") => "No exit code fails the stage.",
        (_, "output") => "What is printed.",
        (_, "exit") => "The exit code: 0, or 3 to 125.",
        (_, "from") => "Takes over a call's output, exit code and results.",
        _ => "",
    }
}
