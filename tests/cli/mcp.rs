//! `mcp`, through a small client.

use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::support::*;

const HOLD: &str = "until [ -e $HOME/go ] || [ ! -d $HOME ]; do sleep 0.02; done";

struct Client {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
    requests: u64,
}

impl Client {
    fn new(s: &Sandbox) -> Self {
        let mut server = s.command("mcp").stdin(Stdio::piped()).process_group(0).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut client = Self { server, replies, requests: 0 };
        let us = json!({"name": "test", "version": "1"});
        client.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": us}),
        );
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}));
        serde_json::from_str::<Value>(&self.replies.next().unwrap().unwrap()).unwrap()["result"].take()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap().into();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    /// Gives the run's name.
    fn start(&mut self, arguments: Value) -> String {
        self.call("start", arguments).unwrap().split(' ').nth(2).unwrap().into()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        kill_process_group(Pid::from_child(&self.server), Signal::KILL).unwrap();
        self.server.wait().unwrap();
    }
}

#[test]
fn a_plan_is_made_and_revised() {
    let s = Sandbox::new();
    let mut client = Client::new(&s);
    let tools = client.ask("tools/list", json!({}))["tools"].take();
    let read_only =
        tools.as_array().unwrap().iter().filter(|tool| tool["annotations"]["readOnlyHint"] == true);
    assert_eq!(read_only.map(|tool| &tool["name"]).collect::<Vec<_>>(), ["wait"]);
    let run = client.start(json!({"task": TASK}));
    has(&client.call("wait", json!({})).unwrap(), "# Merged by codex");
    s.answer("codex.3", &json!({"edits": [{"find": "Merged", "replace": "é".repeat(30_000)}]}).to_string());
    client.start(json!({"task": "Reword it", "revise": run}));
    let revised = client.call("wait", json!({})).unwrap();
    assert!(revised.contains("only the start") && revised.contains("# éé") && revised.len() < 40_000);
}

#[test]
fn runs_go_on_side_by_side_and_outlive_the_host() {
    let s = Sandbox::new();
    ["codex.1", "codex.2"].iter().for_each(|call| s.step(call, HOLD));
    let mut client = Client::new(&s);
    let [kept, cancelled] =
        [(); 2].map(|()| json!({"run": client.start(json!({"task": TASK, "workflow": "solo"}))}));
    wait_until(|| s.has_logged("codex.1", "pid") && s.has_logged("codex.2", "pid"));
    drop(client);

    let mut client = Client::new(&s);
    has(&client.call("cancel", cancelled.clone()).unwrap(), "has stopped");
    has(&client.call("wait", cancelled).unwrap_err(), "jev-planner resume");
    s.write("../home/go", "");
    has(&client.call("wait", kept).unwrap(), "# Plan of codex");
}

#[test]
fn arguments_have_the_standing_of_a_discovered_config() {
    let s = Sandbox::new();
    s.write("../outside.kdl", "workflow w { finish f }");
    s.write("runs.kdl", "workflow w { exec e \"cat\"; finish f }");
    let mut client = Client::new(&s);
    for (tool, arguments, naming) in [
        ("start", json!({"task": TASK, "workflow": "../outside.kdl"}), "outside the repository"),
        ("start", json!({"task": TASK, "workflow": "runs.kdl"}), "--allow-exec"),
        ("start", json!({"task": TASK, "revise": "../.."}), "no run"),
        ("start", json!({"task": TASK, "output": "x"}), "unknown field"),
        ("start", json!({"task": "TODO"}), "placeholder"),
        ("wait", json!({}), "no run"),
    ] {
        has(&client.call(tool, arguments).unwrap_err(), naming);
    }
    assert_eq!(s.spent(), (0, 0));
}

/// Codex gives a server only the variables that the plugin names.
#[test]
fn the_plugin_passes_on_every_providers_variables() {
    let read = |file| std::fs::read_to_string(format!("{PROJECT}/{file}")).unwrap();
    let (plugin, providers) = (read("plugin/.mcp.json"), read("providers.kdl"));
    let variables: Vec<_> =
        providers.split_whitespace().filter_map(|word| Some(word.split_once("-env=")?.1)).collect();
    assert!(variables.len() > 10);
    variables.iter().for_each(|name| has(&plugin, &format!("\"{name}\"")));
    has(&read("plugin/.claude-plugin/plugin.json"), env!("CARGO_PKG_VERSION"));
}
