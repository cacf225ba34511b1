//! Whether a request with a secret only reads, or sends something, which the Guardian may hold.
//!
//! A box gains from a write being taken for a read. So a POST passes only if its path, its type and its body all say
//! that it reads, and whatever is in doubt sends.

#[cfg(test)]
mod tests;

use std::io::Read;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use flate2::read::GzDecoder;
use futures::{StreamExt, stream};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderName, Method};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::{Body as _, Frame};
use rowhouse_contract::proto::Sending;
use rowhouse_contract::text::head;
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::time::{Instant, timeout_at};

use crate::reply::Body;

/// What is read of a body before it is judged.
const START_BYTES: usize = 64 << 10;

/// What a person is shown of it.
const SHOWN_BYTES: usize = 4 << 10;

/// How long that start is waited for. A body of no stated length may be waiting for the server's first words.
const START_TIME: Duration = Duration::from_secs(10);
const STREAM_START_TIME: Duration = Duration::from_secs(1);

/// The first bytes of a body.
pub(super) struct Start {
    bytes: Bytes,
    is_whole: bool,
}

/// Gives back a body that still has its start.
pub(super) async fn peek(mut body: Body) -> (Start, Body) {
    if body.is_end_stream() {
        return (Start { bytes: Bytes::new(), is_whole: true }, body);
    }
    let wait = if body.size_hint().exact().is_some() { START_TIME } else { STREAM_START_TIME };
    let (deadline, mut bytes, mut last, mut is_whole) = (Instant::now() + wait, BytesMut::new(), None, false);
    while bytes.len() <= START_BYTES && last.is_none() && !is_whole {
        match timeout_at(deadline, body.frame()).await {
            Ok(Some(Ok(frame))) => match frame.into_data() {
                Ok(data) => bytes.extend_from_slice(&data),
                Err(trailers) => last = Some(Ok(trailers)),
            },
            Ok(Some(Err(error))) => last = Some(Err(error)),
            Ok(None) => is_whole = true,
            Err(_) => break,
        }
    }
    let bytes = bytes.freeze();
    let first = (!bytes.is_empty()).then(|| Ok(Frame::data(bytes.clone())));
    let rest = stream::iter((!is_whole).then(|| BodyStream::new(body))).flatten();
    let frames = stream::iter(first.into_iter().chain(last)).chain(rest);
    (Start { bytes, is_whole }, StreamBody::new(frames).boxed_unsync())
}

/// `None` if it only reads. `path` is with its query, as the box wrote it.
pub(super) fn of(request: &Parts, path: &str, is_upgrade: bool, start: &Start) -> Option<Sending> {
    let reads = match request.method {
        _ if is_upgrade || names_a_method(request, path) => false,
        Method::GET | Method::HEAD | Method::OPTIONS => start.is_whole && start.bytes.is_empty(),
        Method::POST => {
            is_plain(path)
                && (is_git_fetch(request, path, start)
                    || is_query(request, path, start)
                    || is_audit(request, path))
        }
        _ => false,
    };
    (!reads).then(|| {
        let text = head(start.bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()), SHOWN_BYTES);
        let is_whole = start.is_whole && text.len() == start.bytes.len() && !is_upgrade;
        Sending { body: text.to_owned(), is_whole, other_secrets: Vec::new() }
    })
}

/// Many frameworks let a header or a parameter turn a request into one of another method.
fn names_a_method(request: &Parts, path: &str) -> bool {
    let query = path.split_once('?').map_or("", |(_, query)| query);
    let mut parameters = query.split(';').flat_map(|part| url::form_urlencoded::parse(part.as_bytes()));
    let overrides =
        |name: &HeaderName| name.as_str().contains("method") && name != "access-control-request-method";
    request.headers.keys().any(overrides)
        || parameters.any(|(name, _)| name.to_lowercase().contains("method"))
}

/// It has no query, and every server reads it the same way.
fn is_plain(path: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-_.~+".contains(&byte);
    // Some hosts allow spaces in the names of repositories.
    path.replace("%20", "").bytes().all(is_plain) && !path.contains("/..") && !path.contains("//")
}

fn is_git_fetch(request: &Parts, path: &str, start: &Start) -> bool {
    if path.ends_with("/git-upload-pack") && has_type(request, "application/x-git-upload-pack-request") {
        let mut unpacked = Vec::new();
        let body = if request.headers.contains_key(CONTENT_ENCODING) {
            // What is damaged or cut off has a start all the same.
            _ = GzDecoder::new(&start.bytes[..]).take(32).read_to_end(&mut unpacked);
            &unpacked[..]
        } else {
            &start.bytes[..]
        };
        return is_git_probe(start)
            || body.split_at_checked(4).is_some_and(|(length, line)| {
                let openings = ["want ", "command=fetch", "command=ls-refs", "command=bundle-uri"];
                length.iter().all(u8::is_ascii_hexdigit)
                    && openings.iter().any(|opening| line.starts_with(opening.as_bytes()))
            });
    }
    if path.ends_with("/git-receive-pack") && has_type(request, "application/x-git-receive-pack-request") {
        return is_git_probe(start);
    }

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Batch {
        operation: String,
        #[serde(rename = "objects")]
        _objects: IgnoredAny,
        #[serde(rename = "transfers")]
        _transfers: Option<IgnoredAny>,
        #[serde(rename = "ref")]
        _ref: Option<IgnoredAny>,
        #[serde(rename = "hash_algo")]
        _hash_algo: Option<IgnoredAny>,
    }
    path.ends_with("/info/lfs/objects/batch")
        && has_type(request, "application/vnd.git-lfs+json")
        && json(request, start).is_some_and(|batch: Batch| batch.operation == "download")
}

/// Before a large body, git sends an empty one to learn whether it is signed in.
fn is_git_probe(start: &Start) -> bool {
    start.is_whole && start.bytes == "0000"
}

/// GraphQL reads by POST, and `gh` reads nearly everything so.
fn is_query(request: &Parts, path: &str, start: &Start) -> bool {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Document {
        query: String,
        #[serde(rename = "variables")]
        _variables: Option<IgnoredAny>,
        #[serde(rename = "operationName")]
        _operation: Option<IgnoredAny>,
    }
    matches!(path, "/graphql" | "/api/graphql")
        && has_type(request, "application/json")
        && json(request, start).is_some_and(|Document { query, .. }| {
            let is_graphql = query.trim_start().starts_with('{') || query.contains("query");
            is_graphql && !query.to_lowercase().contains("mutation")
        })
}

/// Each `npm install` asks its registry which of the packages have known flaws.
fn is_audit(request: &Parts, path: &str) -> bool {
    matches!(path.strip_prefix("/-/npm/v1/security/"), Some("advisories/bulk" | "audits/quick"))
        && has_type(request, "application/json")
}

/// A whole body that is one object. One with a key twice is refused, as the server might take the other.
fn json<T: for<'a> Deserialize<'a>>(request: &Parts, start: &Start) -> Option<T> {
    let is_object = start.bytes.trim_ascii_start().starts_with(b"{");
    let is_readable = start.is_whole && is_object && !request.headers.contains_key(CONTENT_ENCODING);
    is_readable.then(|| serde_json::from_slice(&start.bytes).ok()).flatten()
}

/// In UTF-8, as in another character set the server would read other words.
fn has_type(request: &Parts, wanted: &str) -> bool {
    let mut stated = request.headers.get_all(CONTENT_TYPE).iter();
    let only = stated.next().filter(|_| stated.next().is_none()).and_then(|value| value.to_str().ok());
    only.is_some_and(|text| {
        let text = text.replace(' ', "").to_lowercase();
        text.strip_suffix(";charset=utf-8").unwrap_or(&text) == wanted
    })
}
