//! Secrets in the environment: kept out of everything that is printed, stored or passed on.

use std::borrow::Cow;

use serde_json::Value as Json;

use super::Environment;

/// A shorter value made of letters alone may well be a word of the plan, such as `ollama` or `postgres`.
const SHORTEST_WORD: usize = 12;
const SHORTEST_SECRET: usize = 8;

/// The last word of a variable's name ends so.
const SECRET_ENDINGS: [&str; 11] = [
    "KEY",
    "KEYS",
    "TOKEN",
    "SECRET",
    "SECRETS",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
    "COOKIE",
];
/// Any word of the name is one of these.
const SECRET_WORDS: [&str; 10] =
    ["KEY", "SECRET", "PASSWORD", "PASS", "PWD", "TOKEN", "PAT", "AUTH", "APIKEY", "WEBHOOK"];
/// A name that ends in one of these says something about a secret, and holds none.
const PLAIN_ENDINGS: [&str; 15] = [
    "FILE", "PATH", "DIR", "SOCK", "NAME", "USER", "TYPE", "METHOD", "MODE", "HEADER", "HOST", "ENDPOINT",
    "URL", "TTL", "LIMIT",
];

#[derive(Default)]
pub struct Secrets {
    /// The variables of the providers' keys, which a subprocess gets only if they are its own.
    pub keys: Vec<String>,
    /// The longest first, since one may hold another.
    replacements: Vec<Replacement>,
}

struct Replacement {
    secret: String,
    stand_in: String,
}

fn has_secret_name(name: &str) -> bool {
    let name = name.to_uppercase();
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()).collect();
    let is_plain =
        |last: &str| name == "PWD" || (PLAIN_ENDINGS.contains(&last) && !words.contains(&"WEBHOOK"));
    let Some(last) = words.last().filter(|last| !is_plain(last)) else { return false };
    SECRET_ENDINGS.iter().any(|ending| last.ends_with(ending))
        || words.iter().any(|word| SECRET_WORDS.contains(word))
}

/// The password in `scheme://user:password@host`, as it is written.
fn url_password(value: &str) -> Option<&str> {
    let (credentials, _) = value.split_once("://")?.1.split(['/', '?', '#']).next()?.rsplit_once('@')?;
    Some(credentials.split_once(':')?.1).filter(|password| !password.is_empty())
}

/// Whether it can be replaced wherever it stands, with no ordinary text taken for it.
fn is_distinctive(value: &str) -> bool {
    let is_plain = value.chars().all(|c| c.is_ascii_lowercase()) || value.chars().all(|c| c.is_ascii_digit());
    value.len() >= if is_plain { SHORTEST_WORD } else { SHORTEST_SECRET }
}

/// Whether a line looks like the body of a key, and not like its frame or like prose.
fn is_encoded(line: &str) -> bool {
    line.len() >= SHORTEST_WORD && !line.contains(char::is_whitespace)
}

impl Secrets {
    pub fn new(environment: &Environment, keys: Vec<String>) -> Self {
        let mut secrets = Self { keys, replacements: Vec::new() };
        for (name, value) in environment.texts() {
            let is_switch =
                ["0", "1", "true", "false", "yes", "no", "on", "off"].contains(&&*value.to_lowercase());
            let names_a_file = value.starts_with('/') && std::path::Path::new(value).exists();
            if secrets.keys.iter().any(|key| key == name)
                || (has_secret_name(name) && !names_a_file && !is_switch)
            {
                secrets.add(name, value, &format!("{name}="), "");
                // A file may indent these lines or end them otherwise, and a program may number them.
                for line in value.lines().map(str::trim).filter(|line| *line != value && is_encoded(line)) {
                    secrets.add(name, line, "", "");
                }
            }
            if let Some(password) = url_password(value) {
                secrets.add(name, password, ":", "@");
            }
        }
        secrets.replacements.sort_by_key(|replacement| std::cmp::Reverse(replacement.secret.len()));
        secrets
    }

    /// A secret that could be any word is replaced only between `before` and `after`.
    fn add(&mut self, name: &str, value: &str, before: &str, after: &str) {
        let (before, after) = if is_distinctive(value) { ("", "") } else { (before, after) };
        let in_json = Json::from(value).to_string();
        let mut spellings = vec![value.to_owned(), in_json[1..in_json.len() - 1].to_owned()];
        spellings.dedup();
        self.replacements.extend(spellings.into_iter().map(|spelling| Replacement {
            secret: format!("{before}{spelling}{after}"),
            stand_in: format!("{before}[{name}]{after}"),
        }));
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for Replacement { secret, stand_in } in &self.replacements {
            if memchr::memmem::find(text.as_bytes(), secret.as_bytes()).is_some() {
                text = text.replace(secret, stand_in).into();
            }
        }
        text
    }

    pub fn scrub(&self, text: &mut String) {
        if let Cow::Owned(redacted) = self.redact(text) {
            *text = redacted;
        }
    }

    pub fn scrub_json(&self, json: &mut Json) {
        match json {
            Json::String(text) => self.scrub(text),
            Json::Array(items) => {
                for item in items.iter_mut() {
                    self.scrub_json(item);
                }
            }
            Json::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.scrub(&mut key);
                    self.scrub_json(&mut field);
                    fields.insert(key, field);
                }
            }
            _ => {}
        }
    }

    /// The two sides of a cut, without what could be the halves of a secret.
    pub fn trim_cut<'a>(&self, head: &'a str, tail: &'a str) -> (&'a str, &'a str) {
        let mut from_head = 0;
        let mut from_tail = 0;
        for Replacement { secret, .. } in &self.replacements {
            for (at, _) in secret.char_indices().skip(1) {
                let (start, end) = secret.split_at(at);
                from_head = from_head.max(if head.ends_with(start) { start.len() } else { 0 });
                from_tail = from_tail.max(if tail.starts_with(end) { end.len() } else { 0 });
            }
        }
        (&head[..head.len() - from_head], &tail[from_tail..])
    }
}
