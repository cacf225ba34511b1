//! What a client says of itself: in a document at its id, or by registering (RFC 7591).
//!
//! Anyone may register anything, so a stored registration would prove no more than the client's own word. The
//! id that it is given therefore holds what it said, and strangers can fill no table.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use rowhouse_contract::json;
use rowhouse_contract::proto::ClientDocumentAddress;
use rowhouse_contract::proto::client_documents_client::ClientDocumentsClient;
use serde::{Deserialize, Serialize};
use url::{Host, Url};
use utoipa::ToSchema;

use super::{LABEL_CHARS, OAuthError};
use crate::peers::ask_broker_through;
use crate::{Control, Error, Result};

const ID_PREFIX: &str = "rhclient_";

/// An id travels in the query of a link.
const ID_BYTES: usize = 2048;

/// Fields that are not listed are ignored.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ClientMetadata {
    client_name: Option<String>,
    /// Only those on HTTPS or on the loopback are kept.
    redirect_uris: Vec<String>,
}

/// Every client is a public one: it has no secret, and proves itself with PKCE.
#[derive(Serialize, ToSchema)]
pub struct Registration {
    client_id: String,
    client_name: String,
    redirect_uris: Vec<String>,
    token_endpoint_auth_method: &'static str,
    grant_types: Vec<&'static str>,
    response_types: Vec<&'static str>,
}

#[derive(Deserialize)]
struct Document {
    client_id: String,
    #[serde(flatten)]
    metadata: ClientMetadata,
}

pub(super) struct Client {
    /// Its own word, and safe to show.
    pub(super) name: String,
    /// The host of its document, which is more than its own word.
    pub(super) publisher: Option<String>,
    redirect_uris: Vec<String>,
}

impl ClientMetadata {
    pub fn register(self) -> Result<Registration> {
        let Client { name, redirect_uris, .. } = self.check(None)?;
        let kept = Self { client_name: Some(name.clone()), redirect_uris };
        let client_id = format!("{ID_PREFIX}{}", BASE64.encode(serde_json::to_vec(&kept)?));
        if client_id.len() > ID_BYTES {
            return Err(OAuthError::BadMetadata("has too many redirect URIs, or too long ones").into());
        }
        Ok(Registration {
            client_id,
            client_name: name,
            redirect_uris: kept.redirect_uris,
            token_endpoint_auth_method: "none",
            grant_types: vec!["authorization_code", "refresh_token"],
            response_types: vec!["code"],
        })
    }

    fn check(self, publisher: Option<String>) -> Result<Client, OAuthError> {
        let Self { client_name, mut redirect_uris } = self;
        redirect_uris.retain(|uri| redirect_uri(uri).is_some());
        if redirect_uris.is_empty() {
            return Err(OAuthError::NoUsableRedirect);
        }
        // Nothing that is unseen, or that turns the text around it.
        let is_shown = |it: &char| it.is_alphanumeric() || it.is_ascii_graphic() || *it == ' ';
        let name: String =
            client_name.unwrap_or_default().chars().filter(is_shown).take(LABEL_CHARS).collect();
        let name = Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("Unnamed client").to_owned();
        Ok(Client { name, publisher, redirect_uris })
    }
}

impl Client {
    /// `asked`, if it is registered. A program on the loopback takes whichever port is free (RFC 8252, 7.3).
    pub(super) fn redirect(&self, asked: &str) -> Result<Url, OAuthError> {
        let without_port = |uri: &str| {
            let mut url = redirect_uri(uri).filter(is_loopback)?;
            url.set_port(None).ok().map(|()| url)
        };
        let is_it = |uri: &String| {
            uri == asked || without_port(uri).is_some_and(|uri| Some(uri) == without_port(asked))
        };
        redirect_uri(asked).filter(|_| self.redirect_uris.iter().any(is_it)).ok_or(OAuthError::OtherRedirect)
    }
}

impl Control {
    pub(super) async fn oauth_client(&self, id: &str) -> Result<Client> {
        if id.starts_with(ID_PREFIX) {
            return Ok(registered(id)?);
        }
        let address = Url::parse(id).ok().filter(|url| {
            let is_plain = url.as_str() == id && id.len() <= ID_BYTES && has_only_an_address(url);
            is_plain && url.scheme() == "https" && url.path() != "/"
        });
        let address = address.ok_or(OAuthError::UnknownClient)?;
        let documents = ClientDocumentsClient::new(self.brokers.any());
        let fetched = ask_broker_through(&documents, |mut documents| async move {
            documents.fetch(ClientDocumentAddress { url: id.to_owned() }).await
        });
        let fetched = fetched.await.map_err(|error| match error {
            Error::BrokerFailed(fault) => OAuthError::NoDocument(fault).into(),
            other => other,
        })?;
        let document: Document = json::from_slice(&fetched.json)
            .map_err(|_| OAuthError::BadMetadata("is not JSON with `client_id` and `redirect_uris`"))?;
        if document.client_id != id {
            return Err(OAuthError::BadMetadata("is that of another client").into());
        }
        Ok(document.metadata.check(address.host_str().map(str::to_owned))?)
    }
}

/// Anyone can make such an id, so it is checked as a registration is.
fn registered(id: &str) -> Result<Client, OAuthError> {
    let json =
        id.strip_prefix(ID_PREFIX).filter(|_| id.len() <= ID_BYTES).and_then(|it| BASE64.decode(it).ok());
    let metadata = json.and_then(|json| json::from_slice::<ClientMetadata>(&json).ok());
    metadata.ok_or(OAuthError::UnknownClient)?.check(None)
}

/// MCP allows no other: any program can claim a scheme of its own, and `javascript:` would run on our page.
fn redirect_uri(uri: &str) -> Option<Url> {
    let is_allowed = |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url));
    Url::parse(uri).ok().filter(is_allowed).filter(has_only_an_address)
}

fn has_only_an_address(url: &Url) -> bool {
    url.username().is_empty() && url.password().is_none() && url.fragment().is_none()
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const RIGHT_TO_LEFT: char = '\u{202e}';

    fn client(name: &str, uris: &[&str]) -> Option<Client> {
        let redirect_uris = uris.iter().map(|uri| uri.to_string()).collect();
        let metadata = ClientMetadata { client_name: Some(name.into()), redirect_uris };
        Some(registered(&metadata.register().ok()?.client_id).unwrap())
    }

    #[test]
    fn a_code_goes_only_to_a_registered_address_or_another_port_of_the_loopback() {
        let unusable =
            ["javascript:alert(1)", "app://back", "http://app.example/back", "https://a@app.example/"];
        assert!(client("App", &unusable).is_none());
        let usable = ["https://app.example/back", "http://localhost/back"];
        let client = client("App", &[&unusable[..], &usable[..]].concat()).unwrap();
        for uri in usable.into_iter().chain(["http://localhost:5123/back"]) {
            assert_eq!(client.redirect(uri).unwrap().as_str(), uri);
        }
        let others = [
            "https://app.example:8443/back",
            "https://app.example/back/more",
            "https://app.example/back?next=1",
            "http://localhost:5123/other",
            "http://localhost.other.example/back",
            "http://localhost:1@other.example/back",
        ];
        for uri in unusable.into_iter().chain(others) {
            assert!(client.redirect(uri).is_err(), "{uri}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn any_name_survives_its_id_as_one_short_line(name in "(?s).{0,150}\u{202e}?.{0,9}") {
            let shown = client(&name, &["https://app.example/"]).unwrap().name;
            prop_assert!((1..=LABEL_CHARS).contains(&shown.chars().count()));
            prop_assert!(!shown.contains(char::is_control) && !shown.contains(RIGHT_TO_LEFT));
        }
    }
}
