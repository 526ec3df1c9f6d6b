//! Telling from a server's token count that it cut a prompt short without saying so.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// One request's size, as the server and as we count it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Count {
    model: String,
    pub tokens: u64,
    /// Its words. In a script without spaces, three characters count as one.
    words: u64,
    /// The fewest tokens that any tokenizer would make of it.
    least: u64,
}

/// Thai, Lao, Burmese, Khmer, Japanese and Chinese.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}')
}

impl Count {
    pub fn new(messages: &[Json], model: &str, tokens: u64) -> Self {
        let mut words = 0;
        let mut letters = 0;
        let mut unspaced = 0;
        for text in messages.iter().filter_map(|message| message["content"].as_str()) {
            let spaced =
                text.split(|c: char| !c.is_alphanumeric() || is_unspaced(c)).filter(|word| !word.is_empty());
            for word in spaced {
                words += 1;
                letters += word.chars().count() as u64;
            }
            unspaced += text.chars().filter(|c| is_unspaced(*c)).count() as u64;
        }
        // A word is at least one token, and a token seldom more than five letters.
        let least = (words * 9 / 10).min(letters / 4) + unspaced / 3;
        Self { model: model.into(), tokens, words: words + unspaced / 3, least }
    }

    /// `before` is the count of the last request, which this one continues.
    pub fn shows_a_cut(&self, before: Option<&Self>) -> bool {
        // A server cuts to its context size, or to half of it, and those are powers of two.
        let fills_a_context = self.tokens > 2000
            && (self.tokens - 4)
                .checked_next_power_of_two()
                .is_some_and(|size| size.abs_diff(self.tokens) <= 4);
        // Ollama drops the oldest messages, so the count may still grow, but by less than was added.
        let lost_a_turn = before.filter(|before| before.model == self.model).is_some_and(|before| {
            self.tokens < before.tokens.saturating_add(self.least).saturating_sub(before.least)
        });
        self.tokens < self.least || (fills_a_context && self.tokens < self.words * 5 / 4) || lost_a_turn
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(words: usize, tokens: u64) -> Count {
        Count::new(&[serde_json::json!({"content": "limit ".repeat(words)})], "model", tokens)
    }

    #[test]
    fn fewer_tokens_than_words_is_a_cut() {
        assert!(count(3000, 1500).shows_a_cut(None));
        assert!(!count(3000, 3100).shows_a_cut(None));
    }

    #[test]
    fn a_power_of_two_is_a_cut_only_if_it_is_low_for_the_prompt() {
        assert!(count(4000, 4096).shows_a_cut(None));
        assert!(!count(2500, 4096).shows_a_cut(None));
    }

    #[test]
    fn a_count_must_grow_with_the_conversation() {
        let before = count(1000, 3000);
        assert!(count(2000, 3100).shows_a_cut(Some(&before)));
        assert!(!count(2000, 4500).shows_a_cut(Some(&before)));
    }

    #[test]
    fn a_script_without_spaces_is_counted_by_its_characters() {
        let messages = [serde_json::json!({"content": "限".repeat(3000)})];
        assert!(Count::new(&messages, "model", 500).shows_a_cut(None));
        assert!(!Count::new(&messages, "model", 1500).shows_a_cut(None));
    }
}
