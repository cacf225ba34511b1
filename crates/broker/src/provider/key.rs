//! A provider's key, and how it is kept out of what the provider sends back.

use rowhouse_contract::proto::Fault;
use secrecy::{ExposeSecret, SecretString};
use zeroize::Zeroizing;

/// A provider's key. Some are signed tokens of a few kilobytes.
const KEY_BYTES: usize = 8192;

/// A shorter key is a stand-in such as `ollama` or `none`, and scrubbing it would garble replies.
const SHORTEST_SCRUBBED: usize = 8;

const PLACEHOLDER: &[u8] = b"[key removed]";

/// May be empty, for a server that needs none.
#[derive(Clone, Debug)]
pub(crate) struct ApiKey(SecretString);

impl ApiKey {
    pub(crate) fn parse(text: &str) -> Result<Self, Fault> {
        let key = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let remedy = "Copy only the key itself, without a word such as `Bearer`, and enter it again.";
        if key.len() > KEY_BYTES {
            return Err(Fault::new(format!("The key is longer than {KEY_BYTES} bytes."), remedy));
        }
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Fault::new(
                "The key holds a space, a line break or a character outside ASCII.",
                remedy,
            ));
        }
        Ok(Self(key.into()))
    }

    pub(crate) fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    pub(crate) fn scrubber(&self) -> Scrubber {
        let key = self.expose();
        let mut forms = Zeroizing::new(Vec::new());
        if key.len() >= SHORTEST_SCRUBBED {
            let in_json = key.replace('\\', r"\\").replace('"', "\\\"");
            let in_url = url::form_urlencoded::byte_serialize(key.as_bytes()).collect();
            forms.extend([in_json.replace('/', r"\/"), in_json, key.to_owned(), in_url]);
            forms.dedup();
        }
        Scrubber { forms, held: Zeroizing::default() }
    }
}

/// Replaces the key in a stream, wherever the chunks are split.
///
/// Only the whole key is replaced. Providers quote requests in their errors, so if parts were, a box
/// could find the key a character at a time by seeing which of its guesses vanish.
pub(crate) struct Scrubber {
    /// The key as it was sent, and as JSON and URLs escape it.
    forms: Zeroizing<Vec<String>>,
    /// The end of the stream so far, if the key starts like it. Nothing else is delayed.
    held: Zeroizing<Vec<u8>>,
}

impl Scrubber {
    pub(crate) fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(chunk);
        self.release(true)
    }

    /// What was held back. Call it only for a whole stream: a cut one may end in most of the key.
    pub(crate) fn finish(mut self) -> Vec<u8> {
        self.release(false)
    }

    fn release(&mut self, more_may_come: bool) -> Vec<u8> {
        let forms = || self.forms.iter().map(String::as_bytes);
        let mut clean = Vec::with_capacity(self.held.len());
        let mut rest = self.held.as_slice();
        loop {
            let plain =
                rest.iter().position(|byte| forms().any(|form| form[0] == *byte)).unwrap_or(rest.len());
            clean.extend_from_slice(&rest[..plain]);
            rest = &rest[plain..];
            let undecided =
                more_may_come && forms().any(|form| form.len() > rest.len() && form.starts_with(rest));
            if rest.is_empty() || undecided {
                break;
            }
            let (output, length) = match forms().find(|form| rest.starts_with(form)) {
                Some(form) => (PLACEHOLDER, form.len()),
                None => (&rest[..1], 1),
            };
            clean.extend_from_slice(output);
            rest = &rest[length..];
        }
        self.held = Zeroizing::new(rest.to_vec());
        clean
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn scrub(key: &str, text: &str, chunk_bytes: usize) -> String {
        let mut scrubber = ApiKey::parse(key).unwrap().scrubber();
        let mut clean: Vec<u8> =
            text.as_bytes().chunks(chunk_bytes).flat_map(|chunk| scrubber.push(chunk)).collect();
        clean.extend(scrubber.finish());
        String::from_utf8(clean).unwrap()
    }

    #[test]
    fn a_pasted_key_is_trimmed_and_a_broken_one_refused() {
        assert_eq!(ApiKey::parse("\u{feff} sk-secret\r\n").unwrap().expose(), "sk-secret");
        assert_eq!(ApiKey::parse("\n").unwrap().expose(), "");
        for text in ["Bearer secret", "secret\r\nx-other: 1", "secret…", &"secret".repeat(2000)] {
            assert!(!ApiKey::parse(text).unwrap_err().to_string().contains("secret"));
        }
        assert!(!format!("{:?}", ApiKey::parse("sk-secret")).contains("sk-secret"));
    }

    #[test]
    fn escaped_forms_are_scrubbed_and_stand_ins_are_not() {
        let echoed = r"ab/cd+ef= ab\/cd+ef= ab%2Fcd%2Bef%3D ab/cd";
        assert_eq!(scrub("ab/cd+ef=", echoed, 3), "[key removed] [key removed] [key removed] ab/cd");
        assert_eq!(scrub("ollama", "run ollama", 3), "run ollama");
    }

    #[test]
    fn only_what_may_be_the_key_is_held_back() {
        let mut scrubber = ApiKey::parse("sk-secret").unwrap().scrubber();
        assert_eq!(scrubber.push(b"data: sk-sec\n\n"), b"data: sk-sec\n\n");
        assert_eq!(scrubber.push(b"data: sk-sec"), b"data: ");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_split_is_scrubbed_like_the_whole(text in "(abababac|abab|[abc 取]){0,20}", size in 1..12_usize) {
            prop_assert_eq!(scrub("abababac", &text, size), text.replace("abababac", "[key removed]"));
        }
    }
}
