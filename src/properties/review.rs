//! The filters that a review flow rests on.

use fastrand::Rng;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value as Json, json};

use crate::template::Term;

fn render(template: &str, given: Json) -> Result<String, String> {
    Term::render_built_in(template, &json!({"given": given}))
}

fn jumble(pieces: &[&str], most: usize, rng: &mut Rng) -> String {
    (0..rng.usize(..most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

#[test]
fn inert_text_is_only_prose_lists_and_code() {
    #[rustfmt::skip]
    let pieces = [
        "\n", "\n", " ", "    ", "`", "``", "```", "~~~", "#", "# ", "[a](b)", "![", "]", "(", "<b>", "<", "<!--", "\\", "::", "##[",
        "- ", "---", "===", "1. ", "> ", "|", "|-|", "*", "_", "a", "http://x.y", "@me", "&lt;", "[r]: x", "\r", "\u{2028}", ":", "/",
    ];
    let rng = &mut Rng::with_seed(1);
    for _ in 0..5000 {
        let text = jumble(&pieces, 14, rng);
        let page = render("{{ given | inert }}\n\n# End", text.as_str().into()).unwrap();
        let mut headings = 0;
        for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
            headings += usize::from(matches!(event, Event::Start(Tag::Heading { .. })));
            let is_live = matches!(
                event,
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. })
            );
            assert!(!is_live, "{text:?} gives {page:?}");
        }
        let commands = page.contains("##[")
            || page
                .lines()
                .any(|line| line.trim_start().starts_with("::") || line.trim_start().starts_with('/'));
        assert!(headings == 1, "{text:?} gives {page:?}");
        assert!(!commands, "{text:?} gives {page:?}");
    }
}

#[test]
fn batches_keep_every_item_and_mostly_survive_a_change() {
    let pack = |items: &[String]| -> Vec<Vec<String>> {
        serde_json::from_str(&render("{{ given | pack(1000) }}", json!(items)).unwrap()).unwrap()
    };
    let rng = &mut Rng::with_seed(1);
    let mut changed = 0;
    for _ in 0..50 {
        let mut items: Vec<_> = (0..200).map(|n| format!("{n}\n{}", "x".repeat(rng.usize(..200)))).collect();
        let before = pack(&items);
        assert_eq!(before.concat(), items);
        assert!(before.iter().all(|batch| batch.concat().len() <= 1000));
        items[rng.usize(..20)] += &"y".repeat(150);
        changed += pack(&items).iter().filter(|batch| !before.contains(batch)).count();
    }
    assert!(changed < 50 * 3, "{changed} batches changed");
}

#[test]
fn a_mangled_diff_is_refused_or_has_every_added_line() {
    #[rustfmt::skip]
    let pieces = [
        "diff --git a/x b/x\n", "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n+NEW\n", "@@ -5,2 +5,3 @@\n a\n+NEW\n b\n", "+NEW\n", "\n", "words\n",
        "new file mode 100644\n", "\\ No newline\n", "GIT binary patch\n", "literal 1\n", "rename from é\nrename to \"\\303\"\n", " c\n",
    ];
    let rng = &mut Rng::with_seed(1);
    for _ in 0..3000 {
        let text = jumble(&pieces, 8, rng);
        let template = "{{ given | diff_files | map(attribute='text') | join }}{{ given | diff_prose }}";
        match render(template, text.as_str().into()) {
            Ok(_) if text.contains("literal") => {}
            Ok(read) => assert_eq!(read.matches("+NEW").count(), text.matches("+NEW").count(), "{text}"),
            Err(why) => assert!(why.contains("damaged"), "{text}: {why}"),
        }
    }
}
