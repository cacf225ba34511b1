//! The terminal that `shell` takes over.

use std::io;

use anyhow::{Context, Result};
use rustix::termios::{self, OptionalActions, Termios};

use super::output;

/// For a terminal that does not know its size.
const DEFAULT_SIZE: (u16, u16) = (80, 24);

/// Leaves the alternate screen, shows the cursor, and ends colours, mouse reports and bracketed paste.
const RESET: &str = "\x1b[?1047l\x1b[?25h\x1b[0m\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?2004l\r\n";

/// While it lives, every key goes to us untouched.
pub(super) struct RawMode(Termios);

impl RawMode {
    pub(super) fn enter() -> Result<Self> {
        let before = termios::tcgetattr(io::stdin()).context("Cannot read the terminal's settings")?;
        let mut raw = before.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw).context("Cannot set up the terminal")?;
        Ok(Self(before))
    }

    /// Undoes what a full-screen program that was cut off had no chance to.
    pub(super) fn reset_screen(&self) {
        let _ = output::print(RESET);
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}

/// Columns and rows.
pub(super) fn size() -> (u16, u16) {
    let size = termios::tcgetwinsize(io::stdin()).or_else(|_| termios::tcgetwinsize(io::stderr()));
    size.ok()
        .map(|size| (size.ws_col, size.ws_row))
        .filter(|(cols, rows)| *cols > 0 && *rows > 0)
        .unwrap_or(DEFAULT_SIZE)
}
