//! A registry in the manner of the public ones: tokens from a service, an index of platforms, and layers elsewhere.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io::Write;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use axum::http::header::{AUTHORIZATION, LOCATION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::{StreamExt, stream};
use rowhouse_contract::oci::{Digester, architecture};
use rowhouse_testkit::PLANTED;
use serde_json::{Value, json};

#[derive(Clone, Default)]
pub(crate) struct Registry(Arc<Mutex<Shelf>>);

#[derive(Default)]
pub(crate) struct Shelf {
    /// By tag or digest.
    pub(crate) stock: HashMap<String, Vec<u8>>,
    /// The address of its token service. Without one it asks for nothing.
    pub(super) realm: Option<String>,
    /// The origin to which it sends those who ask for a blob.
    pub(super) storage: Option<String>,
    /// It sends half of this blob, and then nothing.
    pub(crate) stalls_at: Option<String>,
    /// The digests of the blobs that it has sent.
    pub(super) sent: Vec<String>,
}

pub(super) fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

impl Registry {
    pub(crate) fn shelf(&self) -> std::sync::MutexGuard<'_, Shelf> {
        self.0.lock().unwrap()
    }

    /// Gives its `HOST:PORT`. It ends with the test's runtime.
    pub(crate) async fn serve_on_loopback(&self) -> String {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, router) = (listener.local_addr().unwrap(), self.router());
        tokio::spawn(async move { axum::serve(listener, router).await.unwrap() });
        address.to_string()
    }

    pub(crate) fn router(&self) -> Router {
        let registry = self.clone();
        Router::new().fallback(move |uri: Uri, headers: HeaderMap| {
            let authorization = headers.get(AUTHORIZATION).map_or("", |value| value.to_str().unwrap());
            std::future::ready(registry.shelf().answer(&uri, authorization))
        })
    }

    /// Gives the digest of its index, which first lists a platform whose manifest is not there.
    pub(crate) fn publish(&self, tag: &str, layers: &[&[u8]], environment: &[&str]) -> String {
        let mut shelf = self.shelf();
        let layers: Vec<_> = layers.iter().map(|layer| shelf.keep(layer.to_vec())).collect();
        let configuration = json!({ "os": "linux", "architecture": architecture(), "config": { "Env": environment }, "rootfs": {} });
        let configuration = shelf.keep(configuration.to_string().into());
        let mut ours = shelf.keep(json!({ "config": configuration, "layers": layers }).to_string().into());
        ours["platform"] = json!({ "os": "linux", "architecture": architecture() });
        let other = json!({ "digest": Digester::of(b""), "size": 0, "platform": { "os": "linux", "architecture": "mips" } });
        let index = json!({ "manifests": [other, ours] }).to_string().into_bytes();
        shelf.stock.insert(tag.to_owned(), index.clone());
        shelf.keep(index)["digest"].as_str().unwrap().to_owned()
    }
}

impl Shelf {
    pub(crate) fn keep(&mut self, bytes: Vec<u8>) -> Value {
        let (digest, size) = (Digester::of(&bytes), bytes.len());
        self.stock.insert(digest.clone(), bytes);
        json!({ "digest": digest, "size": size })
    }

    fn answer(&mut self, uri: &Uri, authorization: &str) -> Response {
        let (path, token) = (uri.path(), format!("{PLANTED}-token"));
        let (folder, name) = path.rsplit_once('/').unwrap();
        if path == "/token" {
            let is_known =
                authorization == format!("Basic {}", BASE64_STANDARD.encode(format!("ada:{PLANTED}")));
            return match is_known && uri.query() == Some("service=shelf&scope=repository%3Ateam%2Fbox%3Apull")
            {
                true => axum::Json(json!({ "token": token })).into_response(),
                // As careless as can be.
                false => (StatusCode::UNAUTHORIZED, format!("{PLANTED} {authorization}")).into_response(),
            };
        }
        let is_admitted = folder == "/stored" || authorization == format!("Bearer {token}");
        match (&self.realm, &self.storage, self.stock.get(name).cloned()) {
            (Some(realm), ..) if !is_admitted => {
                let challenge = format!(r#"Bearer realm="{realm}",service="shelf""#);
                (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, challenge)]).into_response()
            }
            (_, Some(storage), _) if folder == "/v2/team/box/blobs" => {
                (StatusCode::TEMPORARY_REDIRECT, [(LOCATION, format!("{storage}/stored/{name}"))])
                    .into_response()
            }
            (.., Some(bytes)) if folder == "/v2/team/box/manifests" => bytes.into_response(),
            (.., Some(mut bytes)) if matches!(folder, "/stored" | "/v2/team/box/blobs") => {
                self.sent.push(name.to_owned());
                if self.stalls_at.as_deref() != Some(name) {
                    return bytes.into_response();
                }
                bytes.truncate(bytes.len() / 2);
                Body::from_stream(stream::iter([Ok::<_, Infallible>(bytes)]).chain(stream::pending()))
                    .into_response()
            }
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    }
}
