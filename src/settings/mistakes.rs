//! Wording what is wrong with a config.

use std::sync::Arc;

use serde_json::Value as Json;

use crate::diagnostic::{Code, Problem, Source, Span};
use crate::providers::Registry;
use crate::text;

pub(super) fn without_place(error: &serde_json::Error) -> String {
    error.to_string().split(" at line ").next().unwrap_or_default().into()
}

/// The last of `keys`, each sought after the one before.
pub(super) fn locate<'k>(source: &Arc<Source>, keys: impl IntoIterator<Item = &'k str>) -> Span {
    let find = |after: std::ops::Range<usize>, key| {
        let quoted = Json::from(key).to_string();
        let mut ranges = source.text[after.end..]
            .match_indices(&quoted)
            .map(|(at, _)| after.end + at..after.end + at + quoted.len());
        ranges.find(|range| source.text[range.end..].trim_start().starts_with(':')).unwrap_or(after)
    };
    source.span(keys.into_iter().fold(0..0, find))
}

pub(super) fn mistake(
    source: &Arc<Source>,
    error: &serde_path_to_error::Error<serde_json::Error>,
) -> Problem {
    let path = error.path().to_string();
    let reason = without_place(error.inner());
    let at = locate(source, path.split('.'));
    // serde words it: unknown field `a`, expected one of `b`, `c`
    let mut words = reason.split('`').skip(1).step_by(2);
    match (reason.starts_with("unknown field"), reason.starts_with("unknown variant"), words.next()) {
        (true, _, Some(key)) => {
            at.problem(Code::Config, format!("there is no key `{path}`"), crate::text::suggest(key, words))
        }
        (_, true, Some(word)) => at.problem(
            Code::Config,
            format!("`{path}` cannot be `{word}`"),
            crate::text::suggest(word, words),
        ),
        _ if reason.split('"').nth(1).is_some_and(text::is_literal) => at.problem(
            Code::Config,
            format!("`{path}` is quoted, which makes it text"),
            "write it without quotes",
        ),
        _ => {
            let reason = reason
                .replace("f64", "a number")
                .replace("u64", "a whole number")
                .replace("u8", "a whole number");
            at.problem(
                Code::Config,
                format!("`{path}`: {}", reason.replace("struct AgentConfig", "an object")),
                "docs/config.md lists each key's type",
            )
        }
    }
}

/// The file is meant to be committed. The message shows no snippet, which would print the secret.
pub(super) fn refuse_secrets(config: &Json, file: &str, registry: &Registry) -> Result<(), String> {
    let secret = |object: &Json| {
        let looks_secret = |key: &&String| {
            ["key", "token", "secret", "password"].iter().any(|word| key.to_lowercase().ends_with(word))
        };
        object.as_object()?.keys().find(looks_secret).cloned()
    };
    let agents = config["agents"].as_object().into_iter().flatten().filter_map(|(name, agent)| {
        let provider = registry.find(agent["provider"].as_str().unwrap_or(name)).ok();
        Some((
            format!("agents.{name}.{}", secret(agent)?),
            provider.and_then(|provider| provider.key_variables().first().cloned()),
        ))
    });
    let top = secret(config).map(|key| {
        let provider = registry.all().find(|provider| key.to_lowercase().starts_with(&provider.id));
        (
            key,
            provider.map_or(Some(crate::providers::jev::KEY_VARIABLE.into()), |provider| {
                provider.key_variables().first().cloned()
            }),
        )
    });
    match top.into_iter().chain(agents).next() {
        Some((key, variable)) => Err(format!(
            "{file}: `{key}` looks like a secret, and this file is meant to be committed; set {} instead",
            variable.as_deref().unwrap_or("an environment variable")
        )),
        None => Ok(()),
    }
}
