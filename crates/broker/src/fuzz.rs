//! Fuzz targets for the broker's parsers.

use std::sync::LazyLock;

use bytes::Bytes;

pub use crate::connectors::fuzz::{connector_reply, tool_schema};
pub use crate::egress::fuzz::{proxy_request, socks, tls_hello};
pub use crate::gateway::fuzz::gateway_request;
use crate::scrub::{Forms, spellings};

/// One that is short, and one that is long enough for the finder to skip by samples.
const SECRETS: [&str; 2] = ["s3/cr\"&t+ <>", "sk-7Qm2xV9pLk4TzR8wNc3HbY6d/abababababab&ab"];

/// No form has this in it, so none can arise where one was taken out.
const STAND_IN: &str = "§";

/// Each secret's spellings, and what takes them out.
static KNOWN: LazyLock<[(Vec<String>, Forms); 2]> = LazyLock::new(|| {
    SECRETS.map(|secret| {
        let all: Vec<_> =
            spellings(secret, "").into_iter().map(|(text, _)| (text, STAND_IN.to_owned())).collect();
        (all.iter().map(|(text, _)| text.clone()).collect(), Forms::new(&all))
    })
});

/// Chance would spell no secret. So the bytes from 0xe0 stand for a spelling, those from 0xc0 for one without its last
/// letter, and 0xbf for a good part of what the scrubber holds back.
pub fn with_secrets(bytes: &[u8]) -> Vec<u8> {
    let all: Vec<&[u8]> = KNOWN.iter().flat_map(|(texts, _)| texts).map(String::as_bytes).collect();
    let expanded = bytes.iter().map(|byte| match (byte, all[usize::from(byte & 31) % all.len()]) {
        (0xe0.., text) => text,
        (0xc0.., text) => &text[..text.len() - 1],
        (0xbf, _) => &[b'a'; 100][..],
        _ => std::slice::from_ref(byte),
    });
    expanded.take(512).flatten().copied().collect()
}

/// No spelling of a secret comes out, and a stream comes out as its whole text would.
pub fn scrubber(pieces: &[&[u8]]) {
    for (texts, forms) in &*KNOWN {
        let (mut scrubber, mut clean) = (forms.scrubber(), Vec::new());
        for piece in pieces {
            clean.extend(scrubber.push_uncopied(Bytes::copy_from_slice(piece)).into_iter().flatten());
        }
        clean.extend(scrubber.finish());
        assert_eq!(forms.scrub(pieces.concat().into()), clean);
        let clean = String::from_utf8_lossy(&clean);
        assert!(texts.iter().all(|text| !clean.contains(text.as_str())), "{clean}");
    }
}

/// A value ends where its quotes do.
pub fn challenge(text: &str) {
    for name in ["realm", "scope", "resource_metadata"] {
        let quoted = format!("Bearer error=\"{}\"", text.replace('"', ""));
        assert_eq!(crate::challenge::parameter(&quoted, name), None);
        assert!(
            crate::challenge::parameter(text, name).is_none() || text.to_ascii_lowercase().contains(name)
        );
    }
}
