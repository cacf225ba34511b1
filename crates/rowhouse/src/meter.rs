//! How far a long transfer is, on stderr.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

/// A terminal's one line is rewritten. A log gets a new line each time.
const ON_A_TERMINAL: Duration = Duration::from_millis(200);
const IN_A_LOG: Duration = Duration::from_secs(5);

pub(crate) struct Meter {
    is_terminal: bool,
    shown_at: Option<Instant>,
}

impl Meter {
    pub(crate) fn new() -> Self {
        Self { is_terminal: io::stderr().is_terminal(), shown_at: None }
    }

    pub(crate) fn show(&mut self, line: impl FnOnce() -> String) {
        let pause = if self.is_terminal { ON_A_TERMINAL } else { IN_A_LOG };
        if self.shown_at.is_none_or(|at| at.elapsed() >= pause) {
            let (start, end) = if self.is_terminal { ("\r", "\x1b[K") } else { ("", "\n") };
            _ = write!(io::stderr(), "{start}{}{end}", line());
            self.shown_at = Some(Instant::now());
        }
    }

    /// Makes way for a line that stays.
    pub(crate) fn clear(&mut self) {
        if self.is_terminal && self.shown_at.take().is_some() {
            _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.clear();
    }
}

pub(crate) fn mib(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}
