//! What a providers file may hold.

use crate::providers::chat::WireKind;
use crate::providers::price;
use crate::syntax::grammar::Accepts::{Any, Flag, OneOf, Text};
use crate::syntax::grammar::{LEAF, Rule, Slot, may, must};

const ID: &[Slot] = &[must("id", Text)];
const WORDS: &[Slot] = &[must("argument", Text)];
const WHEN: &[Slot] = &[may("when", Text)];
const WRITES: &[Slot] = &[may("writes", Flag)];
const LIST: Rule = Rule { args: WORDS, more_args: true, once: true, ..LEAF };

pub static FILE: Rule = Rule { about: "a providers file", children: &[&[&CLI, &CHAT, &JUDGE]], ..LEAF };
static CLI: Rule = Rule {
    name: "cli",
    args: ID,
    props: &[&[
        must("program", Text),
        may("label", Text),
        may("install", Text),
        may("dialect", OneOf(&["text", "codex", "claude"])),
        may("folder", OneOf(&["view", "real"])),
    ]],
    children: &[&[
        &Rule { name: "args", once: false, props: &[WHEN, WRITES], ..LIST },
        &Rule {
            name: "env",
            args: &[must("name", Text), must("value", Text)],
            props: &[WHEN, WRITES],
            ..LEAF
        },
        &Rule {
            name: "probe",
            args: &[must("name", Text), must("argument", Text)],
            once: false,
            props: &[&[may("json", Flag)]],
            ..LIST
        },
        &Rule { name: "login", props: &[&[may("fix", Text)]], ..LIST },
        &Rule { name: "model", ..LIST },
        &Rule { name: "effort", ..LIST },
        &Rule { name: "start", ..LIST },
        &Rule { name: "resume", ..LIST },
        &Rule { name: "once", ..LIST },
        &Rule { name: "key", ..LIST },
        &Rule { name: "pass-key", ..LIST },
        &Rule { name: "identity", ..LIST },
        &Rule { name: "version", props: &[&[may("least", Text)]], ..LIST },
        &Rule { name: "load", args: &[must("name", Text), must("path", Text)], ..LEAF },
        &Rule { name: "file", args: &[must("name", Text), must("content", Text)], props: &[WRITES], ..LEAF },
        &price::declaration::RULE,
        &Rule { name: "require", args: &[must("condition", Text), must("message", Text)], ..LEAF },
    ]],
    ..LEAF
};
static CHAT: Rule = Rule {
    name: "chat",
    args: ID,
    props: &[&[
        must("url", Text),
        may("wire", OneOf(WireKind::NAMES)),
        may("label", Text),
        may("model", Text),
        may("url-env", Text),
        may("key-env", Text),
        may("effort-field", Text),
        may("replay-reasoning", Flag),
        may("detect-truncation", Flag),
        may("tools", Flag),
        may("images", Flag),
    ]],
    children: &[&[
        &price::declaration::RULE,
        &Rule { name: "final-errors", args: &[must("code", Any)], ..LIST },
        &Rule { name: "body", args: &[must("fields", Text)], once: true, ..LEAF },
        &Rule { name: "header", args: &[must("name", Text), must("value", Any)], ..LEAF },
    ]],
    ..LEAF
};

static JUDGE: Rule = Rule {
    name: "judge",
    args: ID,
    props: &[&[must("url", Text), must("model", Text), may("key-env", Text), may("label", Text)]],
    children: &[&[&price::declaration::RULE]],
    ..LEAF
};
