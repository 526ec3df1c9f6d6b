//! What could be typed at the cursor.
//!
//! The word there is replaced by [`CURSOR`], and what is left open around it is closed. The grammar and the
//! type checker then say what they would have accepted in its place.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::outline::symbols;
use super::spot::{NodePart, Spot};
use super::{Document, Editor, is_kdl};
use crate::repository::Standing;
use crate::syntax::grammar::{ANY_NAME, Accepts};
use crate::syntax::unfinished::{Quoted, Within, end_of_node, missing_braces, within};
use crate::template::infer::watcher::{CURSOR, Offer, Role};
use crate::template::unfinished::{ending, last_opening, mended};
use crate::workflow::sources::Wanted;
use crate::workflow::{builtin, grammar};

const TAGS: &str =
    "if elif else endif for endfor set endset with endwith macro endmacro include raw endraw break continue";

const IN_A_PATH: &str = "-./:";

pub struct Completions {
    /// What an offer takes the place of.
    pub replaced: Range<usize>,
    pub offers: Vec<Offer>,
}

/// A text, cut at the word that is being typed.
struct Typing<'a> {
    before: &'a str,
    /// Where the word ends.
    end: usize,
    after: &'a str,
}

impl<'a> Typing<'a> {
    /// `also` are the characters that a word may have beside letters, digits and `_`.
    fn at(text: &'a str, cursor: usize, also: &str) -> Self {
        let is_part = |c: char| c.is_alphanumeric() || c == '_' || also.contains(c);
        let before = text[..cursor].trim_end_matches(is_part);
        let after = text[cursor..].trim_start_matches(is_part);
        Self { before, end: text.len() - after.len(), after }
    }

    fn later_lines(&self) -> &'a str {
        self.after.find('\n').map_or("", |end| &self.after[end..])
    }

    fn offering(&self, offers: Vec<Offer>) -> Completions {
        Completions { replaced: self.before.len()..self.end, offers }
    }

    /// The first way to go on after the cursor with which its line can be parsed.
    fn mended(&self, name: &str, ways: &[String]) -> Option<Document> {
        ways.iter().find_map(|after| {
            let mut text = format!("{}{CURSOR}{after}", self.before);
            // A block that is still open was most likely opened just now, so it is closed after this node.
            let braces = missing_braces(&text);
            text.insert_str(end_of_node(&text, self.before.len()), &braces);
            let document = Editor::document(name, &text)?;
            document.source.text.get(self.before.len()..)?.starts_with(CURSOR).then_some(document)
        })
    }
}

impl Editor {
    pub fn complete(&self, name: &str, cursor: usize) -> Option<Completions> {
        let text = self.own_text(name)?;
        let mut completions = match is_kdl(name).then(|| within(text, cursor)) {
            None => self.in_a_prompt(name, text, cursor),
            Some(Within::Comment) => None,
            Some(Within::Code) => self.in_code(name, text, cursor),
            Some(Within::Text(quoted)) => self.in_a_string(name, text, cursor, &quoted),
        }?;
        let mut seen = std::collections::HashSet::new();
        completions.offers.retain(|offer| !offer.word.contains(CURSOR) && seen.insert(offer.word.clone()));
        Some(completions)
    }

    fn in_a_prompt(&self, name: &str, text: &str, cursor: usize) -> Option<Completions> {
        let typing = &Typing::at(text, cursor, "");
        let path = Typing::at(text, cursor, IN_A_PATH);
        let tag = path.before.strip_suffix(['"', '\'']).and_then(|before| Some(before.rsplit_once("{%")?.1));
        if tag.is_some_and(|tag| tag.trim_start_matches('-').trim() == "include") {
            return Some(path.offering(self.files(name, Wanted::Prompt, &text[path.before.len()..cursor])));
        }
        if let Some(tags) = tags(typing) {
            return Some(typing.offering(tags));
        }
        let document = Self::document(name, &mended(&format!("{}{CURSOR}", typing.before))?)?;
        Some(typing.offering(self.typed_offers(&document)))
    }

    fn in_code(&self, name: &str, text: &str, cursor: usize) -> Option<Completions> {
        let typing = Typing::at(text, cursor, "-#");
        let document = typing.mended(name, &[typing.after.into(), typing.later_lines().into()])?;
        let spot = Spot::at(&document.nodes, typing.before.len())?;
        let mut offers = self.values(&spot, &document);
        match (&spot.part, spot.rule) {
            (NodePart::Name, _) => offers = nodes(&spot),
            (NodePart::Key(_), _) => offers.extend(properties(&spot, "")),
            (NodePart::Argument(index, _), Some(rule))
                if rule.args.get(*index).is_none_or(|slot| !slot.required) =>
            {
                offers.extend(properties(&spot, "="));
            }
            _ => {}
        }
        if let Some(wanted) = spot.names_a_file() {
            let files = self.files(name, wanted, "").into_iter().filter(|file| !file.word.ends_with('/'));
            let quoted = files.map(|file| Offer { word: format!("\"{}\"", file.word), ..file });
            return Some(Typing::at(text, cursor, IN_A_PATH).offering(quoted.collect()));
        }
        Some(typing.offering(offers))
    }

    /// With the earlier tags that do not parse left out, if they stand in the way.
    fn in_a_string(&self, name: &str, text: &str, cursor: usize, quoted: &Quoted) -> Option<Completions> {
        let as_it_is = self.in_a_sound_string(name, text, cursor, quoted);
        let without_slips = || {
            let earlier = &text[quoted.inside..][..last_opening(&text[quoted.inside..cursor])?];
            // A plain tag stands for the cursor's own, which may have KDL's escapes in it.
            let template = mended(&format!("{earlier}{{{{ {CURSOR}"))?;
            let text = [
                &text[..quoted.inside],
                template.get(..earlier.len())?,
                &text[quoted.inside + earlier.len()..],
            ]
            .concat();
            self.in_a_sound_string(name, &text, cursor, quoted)
        };
        let has_offers = as_it_is.as_ref().is_some_and(|completions| !completions.offers.is_empty());
        if has_offers { as_it_is } else { without_slips().or(as_it_is) }
    }

    /// What follows the cursor in a template changes nothing before it, so the string is ended there.
    fn in_a_sound_string(
        &self,
        name: &str,
        text: &str,
        cursor: usize,
        quoted: &Quoted,
    ) -> Option<Completions> {
        let typing = &Typing::at(text, cursor, "");
        let value = quoted.value_of(&format!("{}{CURSOR}", typing.before.get(quoted.range.start..)?))?;
        let closers = quoted.escaped(&ending(&value, true).unwrap_or_default()) + &quoted.closing();
        // If its closing quote is not typed yet, what looks like one opens the next string.
        let ways = [&text[quoted.range.end..], typing.after, typing.later_lines()];
        let document = typing.mended(name, &ways.map(|after| format!("{closers}{after}")))?;
        let spot = Spot::at(&document.nodes, typing.before.len())?;
        if let Some(wanted) = spot.names_a_file() {
            let replaced = quoted.inside..Typing::at(text, cursor, IN_A_PATH).end;
            return Some(Completions {
                replaced,
                offers: self.files(name, wanted, &text[quoted.inside..cursor]),
            });
        }
        Some(typing.offering(tags(typing).unwrap_or_else(|| self.values(&spot, &document))))
    }

    fn values(&self, spot: &Spot, document: &Document) -> Vec<Offer> {
        let options = |words: &[&str]| words.iter().map(|word| Offer::new(*word, Role::Option, "")).collect();
        match (spot.value().and(spot.slot()).map(|slot| slot.accepts), &spot.part) {
            _ if spot.names_a_stage() => {
                // Only the outermost, since no edge leads into a `parallel` or `accept` body.
                let declared = symbols(&document.nodes).into_iter().flat_map(|workflow| workflow.children);
                let stages = declared.filter(|symbol| symbol.role == Role::Stage);
                stages.map(|stage| Offer::new(stage.name, Role::Stage, stage.node)).collect()
            }
            (Some(Accepts::OneOf(words)), _) => options(words),
            (Some(Accepts::Flag), _) => options(&["#true", "#false"]),
            (_, NodePart::Name) => Vec::new(),
            _ => self.typed_offers(document),
        }
    }

    /// What the type checker would take.
    fn typed_offers(&self, document: &Document) -> Vec<Offer> {
        let wants_an_agent = AtomicBool::new(false);
        let agents = |name: &str| {
            wants_an_agent.fetch_or(name == CURSOR, Relaxed);
            None
        };
        let study = self
            .study(document, &agents, |watched| !watched.offers.is_empty() || wants_an_agent.load(Relaxed));
        let mut offers = study.map_or(Vec::new(), |study| study.watched.offers);
        // A bare name after `with` is a variable too, but only a param's will do.
        if offers.iter().any(|offer| offer.role == Role::Param) {
            offers.retain(|offer| offer.role == Role::Param);
        }
        let members = self.setup.roster.agents.iter().filter(|_| wants_an_agent.load(Relaxed));
        offers.extend(members.map(|member| Offer::new(&member.name, Role::Option, "agent")));
        offers
    }

    /// The built-in files, and those in the folder that is typed so far.
    fn files(&self, name: &str, wanted: Wanted, typed: &str) -> Vec<Offer> {
        let folder = &typed[..typed.rfind('/').map_or(0, |end| end + 1)];
        let typed_folder = self.path(name).with_file_name("").join(folder);
        let opened = self.setup.workspace.repository.folder(&Standing::User, &typed_folder);
        let written = |path: &PathBuf| {
            let file = path.file_name()?.to_str().filter(|file| !file.starts_with('.'))?;
            Some(format!("{folder}{file}{}", if path.is_dir() { "/" } else { "" }))
        };
        let entries = opened.map(|opened| opened.entries()).unwrap_or_default();
        let mut paths: Vec<_> = entries.iter().filter_map(written).collect();
        paths.sort();
        let top = if wanted == Wanted::Prompt { "prompts/" } else { "workflows/" };
        let built_in = builtin::paths().into_iter().filter(|path| !path.contains(".test."));
        paths.extend(
            built_in.filter_map(|path| Some(format!("{}{}", builtin::PREFIX, path.strip_prefix(top)?))),
        );
        paths.retain(|path| path.ends_with('/') || is_kdl(path) == (wanted == Wanted::Workflow));
        paths.into_iter().map(|path| Offer::new(path, Role::File, "")).collect()
    }
}

fn nodes(spot: &Spot) -> Vec<Offer> {
    let is_there = |name: &str| spot.parent.is_some_and(|parent| parent.child(name).is_some());
    let allowed = spot
        .parent_rule
        .child_rules()
        .filter(|rule| rule.name != ANY_NAME && !(rule.once && is_there(rule.name)));
    allowed.map(|rule| Offer::new(rule.name, Role::Node, rule.about)).collect()
}

fn properties(spot: &Spot, suffix: &str) -> Vec<Offer> {
    let unused = spot
        .rule
        .into_iter()
        .flat_map(|rule| rule.slots())
        .filter(|slot| spot.node.prop(slot.name).is_none());
    let about = |name| grammar::about_property(&spot.node.name, name);
    unused
        .map(|slot| Offer::new(format!("{}{suffix}", slot.name), Role::Property, about(slot.name)))
        .collect()
}

/// Right after a `{%`.
fn tags(typing: &Typing) -> Option<Vec<Offer>> {
    let opens_a_tag = typing.before.trim_end().trim_end_matches('-').ends_with("{%");
    opens_a_tag.then(|| TAGS.split(' ').map(|tag| Offer::new(tag, Role::Node, "tag")).collect())
}
