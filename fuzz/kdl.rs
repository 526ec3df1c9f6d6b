#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| jev_planner::fuzzing::kdl(text));
