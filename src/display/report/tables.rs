//! Structured values as tables.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value as Json, json};

use crate::display::escape;
use crate::workflow::Roster;

/// With more columns than this, each record is a card.
const MOST_COLUMNS: usize = 5;
const MOST_ROWS: usize = 500;

/// The keys of the built-in workflows' results that do not explain themselves.
const LABELS: [(&str, &str); 4] = [
    ("repo", "A fact about the repository"),
    ("choice", "The judge sided with"),
    ("confidence", "The judge's confidence"),
    ("target", "Against the plan of"),
];
/// What a review's finding has only for the tools that post it.
const FOR_TOOLS: [&str; 12] = [
    "fingerprint",
    "place",
    "end_line",
    "new_line",
    "side",
    "exact",
    "in_diff",
    "source",
    "replacement",
    "area",
    "shown",
    "older",
];

fn label(key: &str) -> String {
    LABELS.iter().find(|(known, _)| *known == key).map_or_else(|| in_words(key), |(_, label)| escape(label))
}

/// `repo_path` and `repoPath` as "Repo path".
fn in_words(name: &str) -> String {
    let spaced = |c: char| {
        if c == '_' {
            " ".into()
        } else if c.is_uppercase() {
            format!(" {}", c.to_lowercase())
        } else {
            c.to_string()
        }
    };
    let words: String = name.chars().map(spaced).collect();
    let mut letters = words.trim().chars();
    escape(&letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>())
}

/// Agents go by their labels.
pub fn html(json: &Json, roster: &Roster) -> String {
    let html = |json| html(json, roster);
    match json {
        Json::Object(fields) => {
            let rows = fields
                .iter()
                .map(|(name, field)| format!("<dt>{}</dt><dd>{}</dd>", in_words(name), html(field)));
            format!("<dl>{}</dl>", rows.collect::<String>())
        }
        Json::Array(items) if items.is_empty() => "<span class=\"soft\">none</span>".into(),
        Json::Array(items) if items.iter().all(Json::is_object) => {
            table(&items[..items.len().min(MOST_ROWS)], roster)
        }
        Json::Array(items) => items.iter().take(MOST_ROWS).map(html).collect::<Vec<_>>().join("<br>"),
        Json::Null => String::new(),
        Json::Bool(flag) => if *flag { "yes" } else { "no" }.into(),
        scalar => escape(&super::clip(roster.label(&crate::text::as_typed(scalar)), 4000)),
    }
}

fn table(records: &[Json], roster: &Roster) -> String {
    let mut columns: IndexSet<_> = records.iter().filter_map(Json::as_object).flat_map(Map::keys).collect();
    if columns.iter().any(|column| *column == "fingerprint") {
        columns.retain(|column| !FOR_TOOLS.contains(&column.as_str()));
    }
    let row = |record: &Json| {
        let cells = columns.iter().map(|column| {
            format!("<td data-label=\"{}\">{}</td>", label(column), html(&record[column], roster))
        });
        let class = if record["severity"] == "severe" { " class=\"severe\"" } else { "" };
        format!("<tr{class}>{}</tr>", cells.collect::<String>())
    };
    format!(
        "<table class=\"{}\"><thead><tr>{}</tr></thead><tbody>{}</tbody></table>",
        if columns.len() > MOST_COLUMNS { "records cards" } else { "records" },
        columns.iter().map(|column| format!("<th>{}</th>", label(column))).collect::<String>(),
        records.iter().map(row).collect::<String>(),
    )
}

/// The lists of records in a result. Lists about the same `id`s become one table, so that an
/// objection stands beside its reply, and a dispute beside its ruling.
pub fn joined(results: &Map<String, Json>, roster: &Roster) -> Vec<Json> {
    let mut lists = Vec::new();
    for (name, value) in results {
        find_lists(name.clone(), value, &mut lists);
    }
    let mut tables = Vec::<(String, Vec<Json>)>::new();
    for (path, records) in lists {
        let (holder, name) = path.rsplit_once('.').unwrap_or_default();
        let name = if holder.is_empty() { &path } else { name };
        let by_id: IndexMap<_, _> = records
            .iter()
            .filter(|record| !record["id"].is_null())
            .map(|record| (&record["id"], record))
            .collect();
        let covers = |table: &&mut (String, Vec<Json>)| {
            by_id.len() == records.len()
                && table.1.iter().filter(|row| by_id.contains_key(&row["id"])).count() == records.len()
        };
        let Some((title, rows)) = tables.iter_mut().find(covers) else {
            tables.push((name.into(), records.clone()));
            continue;
        };
        // Of `verdict.disputes` beside the disputes, it is the verdict that is new.
        let name = if title == name && !holder.is_empty() { holder } else { name };
        *title += &format!(" with their {name}");
        for row in rows {
            let more = by_id.get(&row["id"]).and_then(|record| record.as_object()).into_iter().flatten();
            for (key, value) in more {
                let clashes = !row[key].is_null() && row[key] != *value;
                row[if clashes { format!("{name}_{key}") } else { key.clone() }] = value.clone();
            }
        }
    }
    tables
        .into_iter()
        .map(|(title, rows)| json!({"title": in_words(&title), "html": html(&rows.into(), roster)}))
        .collect()
}

fn find_lists<'a>(path: String, json: &'a Json, found: &mut Vec<(String, &'a Vec<Json>)>) {
    match json {
        Json::Array(items) if !items.is_empty() && items.iter().all(Json::is_object) => {
            found.push((path, items));
        }
        Json::Object(fields) => {
            for (name, field) in fields {
                find_lists(format!("{path}.{name}"), field, found);
            }
        }
        _ => {}
    }
}
