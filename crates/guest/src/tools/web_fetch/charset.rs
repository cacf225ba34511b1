//! Which encoding a page is in: its byte order mark, else its header, else its own tag, else a guess.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// HTML asks for the tag within 1,024 bytes, and many pages have it later.
const SEARCHED_BYTES: usize = 4096;

/// `content_type` is in lower case.
pub(in crate::tools) fn decode(body: &[u8], content_type: &str) -> String {
    let in_page = || {
        let start = String::from_utf8_lossy(&body[..body.len().min(SEARCHED_BYTES)]).to_ascii_lowercase();
        let declared = start.split('<').find_map(|tag| match tag.split_once('>')?.0 {
            tag if tag.starts_with("meta") => named_after("charset", tag),
            tag if tag.starts_with("?xml") => named_after("encoding", tag),
            _ => None,
        });
        // A tag that could be read as ASCII is not in UTF-16, whatever it says.
        declared.map(Encoding::output_encoding)
    };
    // A body that was cut may end inside a character.
    let guess = || match str::from_utf8(body) {
        Err(error) if error.error_len().is_some() => WINDOWS_1252,
        _ => UTF_8,
    };
    named_after("charset", content_type).or_else(in_page).unwrap_or_else(guess).decode(body).0.into_owned()
}

fn named_after(key: &str, text: &str) -> Option<&'static Encoding> {
    let value = text.split_once(key)?.1.trim_start().strip_prefix('=')?;
    let label = value.split(['"', '\'', ';', ' ', '/', '?']).find(|label| !label.is_empty())?;
    Encoding::for_label_no_replacement(label.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_encoding_is_found_wherever_it_is_given() {
        for (content_type, body, end) in [
            ("text/html; charset=\"shift_jis\"", &b"<meta charset=utf-8>\x93\xfa"[..], "日"),
            ("text/html", b"<META CHARSET='KOI8-R'/>\xc4\xc1", "да"),
            (
                "text/html",
                b"<meta http-equiv=content-type content=\"text/html; charset=gb2312\">\xd6\xd0",
                "中",
            ),
            ("text/xml", b"<?xml version=\"1.0\" encoding=\"ISO-8859-2\"?>\xb3", "ł"),
            ("text/html; charset=latin1", b"\xff\xfeh\0\xe9\0", "hé"),
            ("text/html", b"<meta charset=utf-16>\xc3\xa9", "é"),
            ("text/plain; charset=nonsense", b"\x93caf\xe9\x94", "“café”"),
            ("", b"\xc3\xa9\xe5\x8f", "é\u{fffd}"),
        ] {
            let text = decode(body, content_type);
            assert!(text.ends_with(end), "{text}");
        }
    }
}
