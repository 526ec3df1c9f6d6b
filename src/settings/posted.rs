//! The comments that a pull request has already, as GitHub and GitLab list them.

use serde::Serialize;
use serde_json::Value as Json;

use crate::repository::Readable;
use crate::text::{LARGEST_TEXT, head};

/// The latest are kept.
const MOST_COMMENTS: usize = 500;
/// In characters. A comment's start says what it is about.
const LONGEST_COMMENT: usize = 1000;
/// The text of one of our own reviews has a finding under each such heading.
const FINDING_HEADING: &str = "\n### ";

/// What follows this was folded away or refuted, and so has not been raised.
const FOLD: &str = "\n<details>";

#[derive(Serialize)]
pub struct Comment {
    /// Empty for a comment on the whole change.
    file: String,
    text: String,
    /// In ISO 8601, which sorts as text.
    #[serde(skip)]
    time: String,
}

/// The file may hold several lists, one after the other, as a paged request gives them.
pub fn read(file: &Readable) -> Result<Vec<Comment>, String> {
    let unreadable =
        |why: &dyn std::fmt::Display| format!("cannot read the comments in {}: {why}", file.name());
    let text = file.text(LARGEST_TEXT).map_err(|why| unreadable(&why))?;
    let mut comments = Vec::new();
    for page in serde_json::Deserializer::from_str(&text).into_iter() {
        let page = page.map_err(|error| unreadable(&format!("it is not JSON: {error}")))?;
        gather(&page, &mut comments).map_err(|why| unreadable(&why))?;
    }
    comments.sort_by(|one, other| one.time.cmp(&other.time));
    Ok(comments.split_off(comments.len().saturating_sub(MOST_COMMENTS)))
}

fn gather(json: &Json, comments: &mut Vec<Comment>) -> Result<(), &'static str> {
    // GitLab groups its notes in discussions.
    if let Some(items) = json.as_array().or(json["notes"].as_array()) {
        return items.iter().try_for_each(|item| gather(item, comments));
    }
    let body = json.get("body").ok_or("something in it has no `body`; did the request for it fail?")?;
    // GitLab's own notes tell of pushes and the like.
    if json["system"] == true {
        return Ok(());
    }
    let file = json["path"].as_str().or(json["position"]["new_path"].as_str()).unwrap_or_default();
    let time = json["created_at"].as_str().or(json["submitted_at"].as_str()).unwrap_or_default();
    for part in body.as_str().unwrap_or_default().split(FINDING_HEADING) {
        let text = part.split(FOLD).next().unwrap_or(part).trim();
        if !text.is_empty() {
            comments.push(Comment {
                file: file.into(),
                text: head(text, LONGEST_COMMENT).into(),
                time: time.into(),
            });
        }
    }
    Ok(())
}
