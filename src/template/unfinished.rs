//! Ending a template that stops where someone is typing.

use minijinja::machinery::{Token, parse, tokenize};

const MOST_TAGS_LEFT_OUT: usize = 8;

/// Where the last tag begins.
pub fn last_opening(text: &str) -> Option<usize> {
    text.rfind("{{").max(text.rfind("{%"))
}

/// A template that stops inside a tag, with its ending and without the earlier tags that do not parse.
pub fn mended(text: &str) -> Option<String> {
    let (mut text, own_tag) = (text.to_owned(), last_opening(text)?);
    let own_ending = ending(&text[own_tag..], false)?;
    for _ in 0..MOST_TAGS_LEFT_OUT {
        // With another ending, an earlier tag or string has swallowed this one.
        let whole =
            ending(&text, false).filter(|all| all.starts_with(&own_ending)).map(|all| text.clone() + &all);
        let slip = match whole.as_ref().map(|whole| parse(whole, "", Default::default()).err()) {
            Some(None) => return whole,
            Some(Some(error)) => error.range()?.end.min(own_tag),
            None => own_tag,
        };
        let start = last_opening(&text[..text.floor_char_boundary(slip)])?;
        let end = text[start..own_tag].find('\n').map_or(own_tag, |length| start + length);
        text.replace_range(start..end, &" ".repeat(end - start));
    }
    None
}

/// What must follow `text` for it to parse. None if it stops outside any expression.
///
/// Without a tag, it is taken for a bare expression if `may_be_bare`.
pub fn ending(text: &str, may_be_bare: bool) -> Option<String> {
    let is_bare = may_be_bare && !text.contains("{{") && !text.contains("{%");
    ["", "'", "\""].into_iter().find_map(|quote| {
        let quoted = format!("{text}{quote}");
        let tokens = tokenize(&quoted, is_bare, Default::default()).map(|token| Some(token.ok()?.0));
        Some(format!("{quote}{}", closers(&tokens.collect::<Option<Vec<_>>>()?, is_bare)?))
    })
}

fn closers(tokens: &[Token], is_bare: bool) -> Option<String> {
    let mut brackets = Vec::new();
    let mut blocks = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match (token, &tokens[index + 1..]) {
            (Token::BlockStart, [Token::Ident(tag), rest @ ..]) => {
                brackets.push(" %}");
                let captures = *tag == "set" && matches!(rest, [_, Token::BlockEnd, ..]);
                if captures || ["if", "for", "with", "macro"].contains(tag) {
                    blocks.push(format!("{{% end{tag} %}}"));
                } else if tag.starts_with("end") {
                    blocks.pop();
                }
            }
            (Token::VariableStart, _) => brackets.push(" }}"),
            (Token::ParenOpen, _) => brackets.push(")"),
            (Token::BracketOpen, _) => brackets.push("]"),
            (Token::BraceOpen, _) => brackets.push("}"),
            (Token::ParenClose | Token::BracketClose | Token::BraceClose, _) => drop(brackets.pop()),
            (Token::VariableEnd | Token::BlockEnd, _) => brackets.clear(),
            _ => {}
        }
    }
    let closers = brackets.iter().rev().copied().chain(blocks.iter().rev().map(String::as_str));
    (is_bare || !brackets.is_empty()).then(|| closers.collect())
}
