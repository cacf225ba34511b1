//! Fuzz targets for what a box says to the proxy.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::request::Parts;
use http::{Method, Request};
use rowhouse_contract::hosts::{Host, Target};
use rowhouse_contract::proto::secret_binding::Place;
use rowhouse_contract::proto::{GrantedSecret, SecretBinding};
use tokio::io::AsyncReadExt;
use tokio_util::io::StreamReader;

use super::exchange::Origin;
use super::swap::{Bound, swap};
use super::{sending, socks, tunnel};
use crate::reply::full;
use crate::scrub::Forms;
use crate::stream::Stream;

const PLACEHOLDER: &str = "rhs_placeholder";
const SECRET: &str = "7Qm2xV9pLk4TzR8wNc3HbY6d";

/// A target has a port, and is in its one normal form.
pub fn socks(pieces: &[&[u8]]) -> Option<Target> {
    let target = finished(socks::read_request(&mut stream(pieces))).ok()?.ok()?;
    assert_eq!(Target::parse(&target.to_string(), None).as_ref(), Ok(&target));
    Some(target)
}

/// Looking for the name leaves every byte to be passed on.
pub fn tls_hello(pieces: &[&[u8]]) -> Option<Option<Host>> {
    let (mut client, mut passed) = (stream(pieces), Vec::new());
    let name = finished(tunnel::tls_name(&mut client));
    finished(client.read_to_end(&mut passed)).expect("it is in memory");
    assert_eq!(passed, pieces.concat());
    name
}

/// A method and a URI, headers, a blank line and a body. A secret goes over TLS to its own place and changes nothing
/// else, a server that quotes that place gives nothing away, and a request passes for a read only by its method.
pub fn proxy_request(text: &str) {
    let (head, body) = text.split_once("\n\n").unwrap_or((text, ""));
    let Some(given) = request(head).filter(|_| !text.contains(&SECRET[..8])) else { return };
    if let Ok(Origin { target, .. }) = Origin::named_by(&given.uri) {
        assert_eq!(Target::parse(&target.to_string(), None), Ok(target));
    }
    let (start, _) = finished(sending::peek(full(body.to_owned())));
    if sending::of(&given, given.uri.path_and_query().map_or("/", |it| it.as_str()), false, &start).is_none()
    {
        let is_bare = [Method::GET, Method::HEAD, Method::OPTIONS].contains(&given.method) && body.is_empty();
        assert!(is_bare || given.method == Method::POST);
    }

    let granted = GrantedSecret { placeholder: PLACEHOLDER.into(), ..GrantedSecret::default() };
    for place in [Place::Header("authorization".into()), Place::Query("key".into())] {
        let binding = SecretBinding { place: Some(place), ..SecretBinding::default() };
        let bound = [Bound { granted: &granted, binding: &binding, value: SECRET.to_owned().into() }];
        assert!(swap(&bound, false, &mut given.clone()).used.is_empty());
        let mut sent = given.clone();
        let swapped = swap(&bound, true, &mut sent);
        let is_plain = |(name, _): &(&http::HeaderName, _)| *name != "authorization";
        assert!(sent.headers.iter().filter(is_plain).eq(given.headers.iter().filter(is_plain)));
        let mut pairs = sent.uri.query().unwrap_or_default().split(['&', ';']);
        assert!(
            !sent.uri.path().contains(SECRET)
                && pairs.all(|it| it.starts_with("key=") || !it.contains(SECRET))
        );
        if let Some(header) = sent.headers.get("authorization").filter(|_| !swapped.used.is_empty()) {
            let quoted = Forms::new(&swapped.replacements).scrub(Bytes::copy_from_slice(header.as_bytes()));
            let login = STANDARD.decode(quoted.rsplit(|byte| *byte == b' ').next().unwrap_or_default());
            let readings = [quoted.to_vec(), login.unwrap_or_default()];
            assert!(readings.iter().all(|it| !String::from_utf8_lossy(it).contains(SECRET)), "{quoted:?}");
        }
    }
}

fn request(head: &str) -> Option<Parts> {
    let mut lines = head.lines();
    let (method, uri) = lines.next()?.split_once(' ')?;
    let headers = lines.filter_map(|line| line.split_once(": "));
    let request =
        headers.fold(Request::builder().method(method).uri(uri), |it, (name, value)| it.header(name, value));
    Some(request.body(()).ok()?.into_parts().0)
}

fn stream(pieces: &[&[u8]]) -> Stream {
    let pieces: Vec<io::Result<Bytes>> =
        pieces.iter().map(|piece| Ok(Bytes::copy_from_slice(piece))).collect();
    Stream::new(tokio::io::join(StreamReader::new(futures::stream::iter(pieces)), tokio::io::sink()))
}

fn finished<T>(work: impl Future<Output = T>) -> T {
    thread_local! {
        static RUNTIME: tokio::runtime::Runtime =
            tokio::runtime::Builder::new_current_thread().enable_time().build().expect("a runtime");
    }
    RUNTIME.with(|runtime| runtime.block_on(work))
}
