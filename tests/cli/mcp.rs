//! `mcp`, through a small client.

use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};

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
        Self::of(s.command("mcp"))
    }

    fn unintroduced(mut command: Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).process_group(0).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap()).lines();
        Self { server, replies, requests: 0 }
    }

    fn of(command: Command) -> Self {
        let mut client = Self::unintroduced(command);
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
        let id = self.request(method, params);
        let mut response = self.response();
        assert_eq!(response["id"], id);
        response["result"].take()
    }

    fn request(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}));
        self.requests
    }

    fn response(&mut self) -> Value {
        serde_json::from_str(&self.replies.next().unwrap().unwrap()).unwrap()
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
    assert!(revised.contains("only the start"));
    assert!(revised.contains("# éé"));
    assert!(revised.len() < 40_000);
}

#[test]
fn runs_go_on_side_by_side_and_outlive_the_host() {
    let s = Sandbox::new();
    for call in &["codex.1", "codex.2"] {
        s.step(call, HOLD);
    }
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
    let plugin = read("plugin/.mcp.json");
    let providers = read("providers.kdl");
    let variables: Vec<_> =
        providers.split_whitespace().filter_map(|word| Some(word.split_once("-env=")?.1)).collect();
    assert!(variables.len() > 10);
    for name in &variables {
        has(&plugin, &format!("\"{name}\""));
    }
    has(&read("plugin/.claude-plugin/plugin.json"), env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_wait_holds_up_nothing_and_one_that_is_given_up_leaves_the_run_alone() {
    let s = Sandbox::new();
    s.step("codex.1", HOLD);
    let mut client = Client::new(&s);
    client.start(json!({"task": TASK, "workflow": "solo"}));
    let given_up = client.request("tools/call", json!({"name": "wait"}));
    client.send(
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": given_up}}),
    );
    let awaited = client.request("tools/call", json!({"name": "wait"}));
    assert_eq!(client.ask("ping", json!({})), json!({}));

    s.write("../home/go", "");
    let response = client.response();
    assert_eq!(response["id"], awaited);
    has(&response.to_string(), "# Plan of codex");
    assert_eq!(client.ask("ping", json!({})), json!({}));
}

#[test]
fn the_server_ends_with_its_input_even_during_a_wait() {
    let s = Sandbox::new();
    s.step("codex.1", HOLD);
    let mut client = Client::new(&s);
    let run = client.start(json!({"task": TASK, "workflow": "solo"}));
    client.request("tools/call", json!({"name": "wait"}));
    drop(client.server.stdin.take());
    let server = client.server.id().to_string();
    wait_until(|| !is_alive(&server));
    s.write("../home/go", "");
    has(&Client::new(&s).call("wait", json!({"run": run})).unwrap(), "# Plan of codex");
}

#[test]
fn a_client_with_no_session_is_served_too() {
    let s = Sandbox::new();
    let mut client = Client::unintroduced(s.command("mcp"));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    has(&client.ask("server/discover", json!({"_meta": meta})).to_string(), "2026-07-28");
    has(&client.ask("tools/call", json!({"name": "wait", "_meta": meta})).to_string(), "no run was started");
}

#[test]
fn a_bad_call_gets_an_error_and_the_session_goes_on() {
    let s = Sandbox::new();
    let mut client = Client::new(&s);
    // Taking these arguments for none would have `cancel` stop the last run, and not the one that was meant.
    client.request("tools/call", json!({"name": "cancel", "arguments": "{}"}));
    assert!(client.response()["error"].is_object());
    has(&client.call("plan", json!({})).unwrap_err(), "no tool `plan`");
}

#[test]
fn an_empty_optional_argument_counts_as_left_out() {
    let s = Sandbox::new();
    let mut client = Client::new(&s);
    client.start(json!({"task": TASK, "workflow": "", "revise": " "}));
    has(&client.call("wait", json!({"run": ""})).unwrap(), "# Merged by codex");
}

#[test]
fn wait_tells_of_warnings_and_of_an_output_that_could_not_be_written() {
    let s = Sandbox::new();
    s.write("jev-planner.json", json!({"mode": "solo", "output": "PLAN.md"}).to_string());
    s.git(&["init", "-q", "theirs"]);
    s.step("codex.1", "mkdir $HOME/../repo/PLAN.md");
    let run = Client::new(&s).start(json!({"task": TASK}));
    let said = Client::new(&s).call("wait", json!({"run": run})).unwrap();
    has(&said, "Warning: the agents' copy of the repository lacks nested clones (theirs)");
    has(&said, "Warning: cannot write PLAN.md");
    has(&said, "# Plan of codex");
    lacks(&said, "Output file");
}

#[test]
fn wait_gives_an_answer_that_a_full_disk_refused() {
    for (workflow, is_the_last) in [("solo", true), ("ultra", false)] {
        let s = Sandbox::new();
        // In blocks of 512 bytes. The journal's header and the answer fit one file only apart.
        let mut client = Client::of(s.shell("trap '' XFSZ; ulimit -f 400; exec jev-planner mcp"));
        s.write("../home/steps/codex.1", "text=\"# Plan $(head -c 200000 /dev/zero | tr '\\0' x) PAID FOR\"");
        let run = client.start(json!({"task": TASK, "workflow": workflow}));
        let said = client.call("wait", json!({}));
        assert_eq!(said.is_ok(), is_the_last);
        let (Ok(said) | Err(said)) = said;
        has(&said, "the journal cannot be written");
        has(&said, "PAID FOR");

        let later = Client::new(&s).call("wait", json!({"run": run})).unwrap_err();
        let (_, rest) = later.split_once("could not record is in ").unwrap();
        has(&s.read(rest.split(". ").next().unwrap()), "PAID FOR");
    }
}

#[test]
fn a_build_needs_the_servers_flag_which_opens_only_the_sandbox() {
    let Some(s) = Sandbox::confining() else { return };
    s.write("jev-planner.json", json!({"mode": "solo", "agents": {"kimi": {}}}).to_string());
    let mut client = Client::new(&s);
    let plan = client.start(json!({"task": TASK}));
    client.call("wait", json!({})).unwrap();
    let build = json!({"build": plan, "test": "sh check.sh"});
    for order in [&build, &json!({"workflow": "build", "task": TASK})] {
        has(&client.call("start", order.clone()).unwrap_err(), "--allow-exec");
    }

    s.works(building::KIMI, vec![building::edits("src/api.py", "1", "2")]);
    let mut client = Client::of(s.command("mcp --allow-exec"));
    client.start(build);
    let said = client.call("wait", json!({})).unwrap();
    for part in ["with exit code 0", "kimi won", "+SOURCE = 2"] {
        has(&said, part);
    }
    assert_eq!(s.read("src/api.py"), "SOURCE = 1\n");
    s.write("own.kdl", "workflow own {\nexec e mkdir ran\nfinish f\n}");
    has(&client.call("start", json!({"workflow": "own.kdl", "task": TASK})).unwrap_err(), "runs programs");
}
