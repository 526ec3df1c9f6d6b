//! Which of the messages of one turn are its answer.

use crate::engine::Reply;
use crate::text::LARGEST_TEXT;

/// A message of fewer characters is a remark between two tool calls.
const SUBSTANTIAL: usize = 200;

/// What an agent has said in a turn, between its uses of tools.
#[derive(Default)]
pub struct Messages {
    earlier: Vec<String>,
    earlier_size: usize,
    pub current: String,
}

impl Messages {
    /// Ends the current message.
    pub fn close(&mut self) {
        let message = std::mem::take(&mut self.current);
        if !message.trim().is_empty() {
            self.earlier_size += message.len();
            self.earlier.push(message);
        }
    }

    pub fn is_too_large(&self) -> bool {
        self.current.len() > LARGEST_TEXT || self.earlier_size > 2 * LARGEST_TEXT
    }

    /// The last message is the answer, unless it is a mere sign-off beside an earlier one. The answer then
    /// runs from that one to the end, since what follows a plan may correct it.
    pub fn into_reply(self) -> Reply {
        let Self { mut earlier, current, .. } = self;
        let length = |message: &String| message.trim().chars().count();
        let longest = earlier.iter().map(length).max().unwrap_or(0);
        let is_sign_off = longest >= SUBSTANTIAL && length(&current) < longest / 2;
        // Of a plan that was written twice, the second counts.
        let start = earlier.iter().rposition(|message| is_sign_off && length(message) >= longest / 2);
        if earlier.is_empty() {
            return Reply::new(current);
        }
        earlier.push(current);
        let text = earlier[start.unwrap_or(earlier.len() - 1)..].join("\n\n");
        Reply { messages: earlier, ..Reply::new(text) }
    }
}
