//! Agents' Markdown as HTML that runs nothing and fetches nothing.

use std::sync::LazyLock;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

static SANITISER: LazyLock<ammonia::Builder> = LazyLock::new(|| {
    let mut sanitiser = ammonia::Builder::default();
    sanitiser
        .rm_tags(["img"])
        .url_schemes(["http", "https", "mailto"].into())
        .url_relative(ammonia::UrlRelative::Deny);
    sanitiser
});

pub fn html(markdown: &str) -> String {
    // The sanitiser takes quadratic time on deep nesting.
    let mut depth = 0usize;
    let mut open_path = None;
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
        .filter_map(|event| {
            match event {
                Event::Start(_) => depth += 1,
                Event::End(_) => depth -= 1,
                _ => {}
            }
            Some(match event {
                Event::Start(_) if depth > 32 => return None,
                Event::End(_) if depth >= 32 => return None,
                // A plan that mentions `<form>` means the text.
                Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
                Event::Start(Tag::Image { .. }) => Event::Text("[image: ".into()),
                Event::End(TagEnd::Image) => Event::Text("]".into()),
                // A path of the repository leads nowhere from here, but the reader needs to know it.
                Event::Start(Tag::Link { dest_url, link_type, .. })
                    if link_type != LinkType::Email && !dest_url.contains("://") =>
                {
                    open_path = Some(dest_url);
                    return None;
                }
                Event::Text(ref text) | Event::Code(ref text) if open_path.as_ref() == Some(text) => {
                    open_path = Some("".into());
                    event
                }
                Event::End(TagEnd::Link) if let Some(path) = open_path.take() => {
                    Event::Text(Some(format!(" ({path})")).filter(|_| !path.is_empty())?.into())
                }
                event => event,
            })
        });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    SANITISER.clean(&html).to_string()
}
