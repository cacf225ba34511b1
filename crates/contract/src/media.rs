//! The files that a model can look at. They are known by their first bytes, never by a name or a sender's word.

use crate::limits::{PICTURE_BYTES, SHOWN_BYTES};

pub const PDF: &str = "application/pdf";

/// How much of a file's start `sniff` needs.
pub const SNIFF_BYTES: usize = 12;

/// The media type of a picture or a PDF.
pub fn sniff(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        [b'%', b'P', b'D', b'F', b'-', ..] => Some(PDF),
        _ => None,
    }
}

/// The largest file of this type that a model is shown, if it is shown any.
pub fn shown_up_to(media_type: &str) -> Option<usize> {
    match media_type {
        "image/png" | "image/jpeg" | "image/gif" | "image/webp" => Some(PICTURE_BYTES),
        PDF => Some(SHOWN_BYTES),
        _ => None,
    }
}
