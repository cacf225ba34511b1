//! Fuzz targets. Each takes any bytes, and panics if a parser does or if what it must hold does not.
//!
//! Those for a crate's private parsers stand beside them, in modules named `fuzz` that its feature `fuzz` turns on.
//! `corpus` has a folder of inputs for each target: examples of the format, and all that once failed.
#![forbid(unsafe_code)]

mod addresses;
mod archives;
mod library;
mod models;
mod rfb;
mod schedules;
mod stored;
mod workshop;

use std::fmt::Debug;

use rowhouse_broker::fuzz as broker;
use rowhouse_control::{channels, chats, connectors, generations, orgs, rooms, ssh};
use rowhouse_guest::fuzz as guest;
use rowhouse_llm::Wire;
use serde_json::Value;

pub type Target = fn(&[u8]);

pub const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/corpus");

pub const TARGETS: &[(&str, Target)] = &[
    ("anthropic-stream", |bytes| any_split(bytes, |pieces| models::stream(Wire::Anthropic, pieces))),
    ("backup", stored::backup),
    ("challenge", |bytes| text(bytes, broker::challenge)),
    ("checkpoint", stored::checkpoint),
    ("command-output", |bytes| any_split(bytes, guest::output)),
    ("configuration", |bytes| text(bytes, generations::fuzz::file)),
    ("connector-file", |bytes| text(bytes, connectors::fuzz::file)),
    ("connector-reply", |bytes| json(bytes, broker::connector_reply)),
    ("credentials", |bytes| text(bytes, workshop::credentials)),
    ("edit", |bytes| text(bytes, guest::edit)),
    ("gateway-request", broker::gateway_request),
    ("git-diff", |bytes| text(bytes, rooms::fuzz::diff)),
    ("home-archive", archives::home),
    ("host", |bytes| text(bytes, addresses::host)),
    ("image-archive", archives::image),
    ("image-name", |bytes| text(bytes, addresses::image)),
    ("mentions", |bytes| text(bytes, chats::fuzz::mentions)),
    ("model-refusal", models::refusal),
    ("openai-stream", |bytes| any_split(bytes, |pieces| models::stream(Wire::OpenAi, pieces))),
    ("path", |bytes| text(bytes, addresses::path)),
    ("proxy-request", |bytes| text(bytes, broker::proxy_request)),
    ("responses-stream", |bytes| any_split(bytes, |pieces| models::stream(Wire::Responses, pieces))),
    ("rfb-server", |bytes| any_split(bytes, rfb::server)),
    ("rfb-viewer", |bytes| any_split(bytes, rfb::viewer)),
    ("scrubber", |bytes| any_split(&broker::with_secrets(bytes), broker::scrubber)),
    ("sheet", orgs::fuzz::sheet),
    ("skill", library::skill),
    ("socks", |bytes| any_split(bytes, broker::socks)),
    ("ssh-key", |bytes| text(bytes, ssh::fuzz::key_and_login)),
    ("suite", |bytes| text(bytes, workshop::suite)),
    ("telegram-markdown", |bytes| text(bytes, channels::telegram::fuzz::markdown)),
    ("telegram-update", |bytes| json(bytes, channels::telegram::fuzz::update)),
    ("timing", |bytes| text(bytes, schedules::timing)),
    ("tls-hello", |bytes| any_split(bytes, broker::tls_hello)),
    ("tool-schema", |bytes| json(bytes, broker::tool_schema)),
    ("web-page", guest::web_page),
    ("workflow", |bytes| text(bytes, workshop::workflow)),
    ("zip", library::zip),
];

fn text(bytes: &[u8], target: fn(&str)) {
    target(&String::from_utf8_lossy(bytes));
}

fn json(bytes: &[u8], target: fn(&Value)) {
    rowhouse_contract::json::from_slice(bytes).iter().for_each(target);
}

/// The outcome is the same whether the bytes come whole, one by one, or in pieces whose lengths they choose.
fn any_split<T: Debug + PartialEq>(bytes: &[u8], target: impl Fn(&[&[u8]]) -> T) {
    let mut rest = bytes;
    let uneven = std::iter::from_fn(|| {
        let length = 1 + usize::from(*rest.first()?).pow(2) % 700;
        rest.split_off(..length.min(rest.len()))
    });
    let whole = target(&[bytes]);
    assert_eq!(target(&uneven.collect::<Vec<_>>()), whole, "in pieces, and whole");
    assert_eq!(target(&bytes.chunks(1).collect::<Vec<_>>()), whole, "byte by byte, and whole");
}
