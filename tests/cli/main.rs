//! Tests through the binary and the public API. Servers and agent CLIs are scripted stand-ins on
//! 127.0.0.1; the tests marked `ignore` need the real CLIs or Chromium, which `.ci/run` installs.

mod agents;
mod answers;
mod authoring;
mod chat;
mod config;
mod context;
mod defaults;
mod diagnostics;
mod docs;
mod eval;
mod fan_out;
mod flags;
mod follow_up;
mod judge;
mod language;
mod library;
mod mcp;
mod mishaps;
mod modes;
mod person;
mod prompts;
mod prune;
mod real_clis;
mod records;
mod rehearsal;
mod released;
mod report;
mod rerun;
mod resume;
mod reuse;
mod secrets;
mod support;
mod tools;
mod trust;
mod view;
