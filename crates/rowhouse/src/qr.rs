//! A link as a QR code, for a phone's camera to read off the terminal.

use std::io::IsTerminal;

use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

use crate::client::is_loopback;

/// Black on white whatever the terminal's colours, as not every camera reads a negative.
const BLACK_ON_WHITE: &str = "\x1b[30;107m";
const RESET: &str = "\x1b[0m";

/// `None` if nobody is looking, or if the link leads nowhere from a phone.
pub(crate) fn for_terminal(link: &str, output: &impl IsTerminal) -> Option<String> {
    if !output.is_terminal() || is_loopback(&link.parse().ok()?) {
        return None;
    }
    draw(link)
}

/// `None` if it is too long.
pub(crate) fn draw(text: &str) -> Option<String> {
    let picture = QrCode::with_error_correction_level(text, EcLevel::L).ok()?.render::<Dense1x2>().build();
    Some(picture.lines().map(|line| format!("\n  {BLACK_ON_WHITE}{line}{RESET}")).collect::<String>() + "\n")
}
