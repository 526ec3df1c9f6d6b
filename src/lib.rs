#![allow(dead_code)]
mod agents;
mod call;
mod config;
mod diagnostic;
mod document;
mod engine;
mod http;
mod judge;
mod keys;
mod process;
mod refusal;
mod repository;
mod run;
mod template;
mod text;
mod workflow;
