//! Fuzz targets for what tools read.

use reqwest::Url;

use super::BYTE_ORDER_MARK;
use super::edit::Edit;
use super::excerpt::{Decoder, Excerpt};
use super::web_fetch::{charset, markdown};

/// The old text, the new and the file, with `|` between them. But for line ends, an edit is a plain replacement.
pub fn edit(input: &str) {
    let mut parts = input.splitn(3, '|');
    let [old, new, content] = std::array::from_fn(|_| parts.next().unwrap_or_default());
    let edited = Edit::new(old, new, true).and_then(|edit| edit.apply(content.as_bytes()));
    let plain = |text: &str| text.replace("\r\n", "\n");
    let [old, new, content] = [old, new, content].map(plain);
    let is_ordinary =
        [&old, &new, &content].iter().all(|it| !it.contains('\r')) && !input.contains(BYTE_ORDER_MARK);
    if let Ok((edited, count)) = edited
        && is_ordinary
    {
        assert_eq!(plain(&String::from_utf8_lossy(&edited)), content.replace(&old, &new));
        assert_eq!(count, content.matches(&old).count());
    }
}

/// A program's output is decoded as if it had come whole.
pub fn output(pieces: &[&[u8]]) -> String {
    let (mut decoder, mut excerpt) = (Decoder::default(), Excerpt::new(25));
    let mut texts: Vec<String> = pieces.iter().map(|piece| decoder.decode(piece)).collect();
    texts.push(decoder.finish());
    assert_eq!(texts.concat(), String::from_utf8_lossy(&pieces.concat()));
    texts.iter().for_each(|text| excerpt.push(text));
    excerpt.finish()
}

/// Whatever follows a script, the script is left out.
pub fn web_page(bytes: &[u8]) {
    const CODE: &str = "7Qm2xV9pLk4TzR8w";
    let (page, url) =
        (charset::decode(bytes, "text/html"), Url::parse("https://example.com/a/b").expect("a URL"));
    let text = markdown::convert(&format!("<script>{CODE}</script>{page}"), &url).text;
    assert!(!text.contains(CODE) || page.contains(&CODE[..4]), "{text}");
}
