//! A scripted HTTP server on 127.0.0.1: Jev, and the chat APIs.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub const JEV: &str = "/v1/systemone";

#[derive(Clone)]
pub struct Request {
    pub path: String,
    /// In lower case.
    pub headers: String,
    pub body: Value,
}

pub struct Response {
    pub status: u16,
    pub headers: String,
    pub body: String,
}

type Step = Arc<dyn Fn(&Request) -> Response + Send + Sync>;

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    steps: HashMap<String, VecDeque<Step>>,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

pub fn status(status: u16, body: impl ToString) -> Response {
    Response { status, headers: String::new(), body: body.to_string() }
}

pub fn events(events: &[Value]) -> Response {
    let event = |event: &Value| {
        format!(
            "{}data: {event}\n\n",
            event["type"].as_str().map(|kind| format!("event: {kind}\n")).unwrap_or_default()
        )
    };
    Response {
        headers: "Content-Type: text/event-stream\r\n".into(),
        ..status(200, format!(": keep-alive\n\n{}", events.iter().map(event).collect::<String>()))
    }
}

pub fn completion(request: &Request, text: &str, finish: &str) -> Response {
    events(&[
        json!({"choices": [{"delta": {"reasoning_content": "THOUGHTS", "content": text}}]}),
        json!({"choices": [{"delta": {}, "finish_reason": finish}]}),
        json!({"choices": [], "usage": {"prompt_tokens": request.body.to_string().len() / 3, "completion_tokens": 5}}),
    ])
}

/// Answers as `given` says, and otherwise 0.1, level 1 or the first option.
pub fn verdict(request: &Request, given: &Value) -> Response {
    let answer = |(id, question): (&String, &Value)| {
        let given = &given[id.split('.').next().unwrap()];
        let answer = match question["type"].as_str().unwrap() {
            "noul" => json!({"type": "noul", "noul": given.as_f64().unwrap_or(0.1)}),
            "score" => json!({"type": "score", "score": 1, "confidence": 1}),
            _ => {
                let first = question["criteria"].as_object().unwrap().keys().next().unwrap();
                json!({"type": "choice", "probabilities": {given.as_str().unwrap_or(first): 1.0}})
            }
        };
        (id.clone(), answer)
    };
    let answers: Value = request.body["questions"].as_object().unwrap().iter().map(answer).collect();
    status(
        200,
        json!({"model": "jev-test", "answers": answers, "usage": {"input_tokens": 50, "output_tokens": 5}}),
    )
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = server.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || serve(stream, &state));
            }
        });
        server
    }

    /// Adds a step for the next request whose path starts so. The last step repeats.
    pub fn on(&self, path: &str, step: impl Fn(&Request) -> Response + Send + Sync + 'static) -> &Self {
        self.state.lock().unwrap().steps.entry(path.into()).or_default().push_back(Arc::new(step));
        self
    }

    /// Takes back the steps for this path.
    pub fn forget(&self, path: &str) -> &Self {
        self.state.lock().unwrap().steps.remove(path);
        self
    }

    pub fn rules(&self, given: Value) -> &Self {
        self.on(JEV, move |request| verdict(request, &given))
    }

    /// How many requests had a path that ends so.
    pub fn count(&self, end: &str) -> usize {
        self.state.lock().unwrap().requests.iter().filter(|request| request.path.ends_with(end)).count()
    }

    pub fn requests(&self, path: &str) -> Vec<Request> {
        self.state
            .lock()
            .unwrap()
            .requests
            .iter()
            .filter(|request| request.path.starts_with(path))
            .cloned()
            .collect()
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let mut headers = String::new();
    while !headers.ends_with("\r\n\r\n") {
        (reader.read_line(&mut headers).ok()? > 0).then_some(())?;
    }
    let headers = headers.to_lowercase();
    let length = headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let request = Request {
        path: headers.split(' ').nth(1)?.into(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
        headers,
    };

    let mut locked = state.lock().unwrap();
    locked.requests.push(request.clone());
    let steps =
        locked.steps.iter_mut().find(|(path, _)| request.path.starts_with(*path)).map(|(_, steps)| steps);
    let step =
        steps.and_then(|steps| if steps.len() > 1 { steps.pop_front() } else { steps.front().cloned() });
    drop(locked);
    let Response { status, headers, body } = match step {
        Some(step) => step(&request),
        None if request.path == JEV => verdict(&request, &json!({})),
        None if request.path.ends_with("/chat/completions") => completion(&request, "# Chat plan", "stop"),
        None if request.path.ends_with("/responses") => super::wires::saying("openai", "# Chat plan"),
        None => status(200, "{}"),
    };
    write!(
        stream,
        "HTTP/1.1 {status} X\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
    .ok()
}
