//! What a program prints, while it runs and afterwards.

use std::sync::Mutex;
use std::time::Duration;

use super::clipped::Clipped;
use super::secrets::Secrets;
use crate::locked;

const TIME_BETWEEN_LINES: Duration = Duration::from_millis(500);

/// Is shown the line that a program has last printed.
pub type OnLine<'a> = &'a (dyn Fn(&str) + Sync);

#[derive(Default)]
pub struct Output {
    pub(super) stdout: Mutex<Clipped>,
    pub(super) stderr: Mutex<Clipped>,
}

impl Output {
    /// With room for more of stdout than usual.
    pub fn keeping(bytes: usize) -> Self {
        Self { stdout: Clipped::keeping(bytes).into(), ..Self::default() }
    }

    pub fn stdout(&self, secrets: &Secrets) -> String {
        locked(&self.stdout).text(secrets)
    }

    pub fn stderr(&self, secrets: &Secrets) -> String {
        locked(&self.stderr).text(secrets)
    }

    /// Stdout to the byte, with no secret taken out. None if it was too long.
    pub fn exact_stdout(&self) -> Option<Vec<u8>> {
        locked(&self.stdout).whole()
    }

    pub fn is_cut(&self) -> bool {
        locked(&self.stdout).left_out + locked(&self.stderr).left_out > 0
    }

    /// Shows the latest line now and then, until `work` ends.
    pub async fn follow<T>(&self, work: impl Future<Output = T>, on_line: OnLine<'_>) -> T {
        let mut work = std::pin::pin!(work);
        let mut shown = [None, None];
        loop {
            if let Ok(value) = tokio::time::timeout(TIME_BETWEEN_LINES, &mut work).await {
                return value;
            }
            for (stream, shown) in [&self.stderr, &self.stdout].into_iter().zip(&mut shown) {
                let latest = locked(stream).last_line();
                if let Some(line) = latest.filter(|line| Some(line) != shown.as_ref()) {
                    on_line(shown.insert(line));
                }
            }
        }
    }
}
