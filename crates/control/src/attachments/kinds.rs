//! What a file is called and what it is. Its name and its bytes may both be a box's.

use rowhouse_contract::media;
use rowhouse_contract::text::{head, tail};

pub(super) const HTML: &str = "text/html";
pub(super) const SVG: &str = "image/svg+xml";
pub(super) const TEXT: &str = "text/plain";
pub(super) const OTHER: &str = "application/octet-stream";

/// The start of a file by which it is judged.
pub(super) const SAMPLE_BYTES: usize = 1024;

/// Less than any file system takes. The end of a longer name is kept, as it has the extension.
const NAME_BYTES: usize = 200;
const NAME_END_BYTES: usize = 20;

/// The last step of `path`, as a name that is safe to save under and shows as what it is.
pub(super) fn name(path: &str) -> String {
    let name = visible(path.rsplit(['/', '\\']).next().unwrap_or_default());
    match name.trim() {
        "" | "." | ".." => "file".to_owned(),
        name if name.len() > NAME_BYTES => {
            [head(name, NAME_BYTES - NAME_END_BYTES), tail(name, NAME_END_BYTES)].concat()
        }
        name => name.to_owned(),
    }
}

/// Without what steers a terminal, or turns text around so that `gpj.exe` reads as `exe.jpg`.
pub(super) fn visible(text: &str) -> String {
    let turns = |c| matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| c.is_control() || turns(c), "_")
}

/// For a file that came without one.
pub(super) fn name_for(bytes: &[u8]) -> String {
    let extension = media::sniff(bytes).and_then(|media_type| media_type.split_once('/'));
    extension.map_or_else(|| "file".to_owned(), |(_, extension)| format!("file.{extension}"))
}

pub(super) fn media_type(name: &str, sample: &[u8]) -> &'static str {
    let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    // The sample may end inside a character.
    let is_utf8 = str::from_utf8(sample).err().is_none_or(|error| error.error_len().is_none());
    media::sniff(sample).unwrap_or(match extension.as_deref() {
        _ if sample.contains(&0) => OTHER,
        Some("html" | "htm") => HTML,
        Some("svg") => SVG,
        _ if is_utf8 => TEXT,
        _ => OTHER,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_bytes_count_for_more_than_the_name() {
        for (name, sample, expected) in [
            ("photo.txt", &b"\x89PNG\r\n\x1a\n\0\0"[..], "image/png"),
            ("photo.png", b"<script>", TEXT),
            ("REPORT.HTM", b"<p>caf\xe9</p>", HTML),
            ("a.html", b"%PDF-1.7", media::PDF),
            ("a.html", b"MZ\0\0", OTHER),
            ("cut.txt", &"a取".as_bytes()[..3], TEXT),
        ] {
            assert_eq!(media_type(name, sample), expected, "{name}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_name_is_one_visible_step(path in "([./\\\\ \0\n\u{202e}]|取{0,40}){0,8}") {
            let name = name(&path);
            prop_assert!(name.len() <= NAME_BYTES && !matches!(name.as_str(), "" | "." | ".."));
            let is_plain = !name.contains(['/', '\\', '\0', '\n', '\u{202e}']);
            prop_assert!(is_plain);
        }
    }
}
