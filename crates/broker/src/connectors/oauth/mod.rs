//! A member's sign-in to a remote connector: OAuth 2.1's code flow with PKCE, as MCP's authorisation has it.
//!
//! The broker keeps nothing between the steps. What the next one needs is sealed, and stored by the edge.

mod client;
mod discovery;
mod tokens;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use rowhouse_contract::ids::random_bytes;
use rowhouse_contract::json;
use rowhouse_contract::proto::{BegunAuthorization, Fault, FinishAuthorizationRequest};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use url::Url;

use self::client::Client;
pub(super) use self::tokens::{RefreshError, Tokens};
use super::remote::{Remote, read};

const ATTEMPT: &str = "connector sign-in";

/// Any reply of an authorisation server, and a metadata document.
const REPLY_BYTES: usize = 64 << 10;

/// A sign-in for which the member's browser has been sent away.
#[derive(Serialize, Deserialize)]
struct Attempt {
    client: Client,
    verifier: String,
    redirect_uri: String,
    issuer: String,
    /// The server promised to name itself in its redirect (RFC 9207).
    names_issuer: bool,
}

pub(super) async fn begin(
    remote: &Remote,
    member_id: &str,
    redirect_uri: String,
    state: &str,
) -> Result<BegunAuthorization, Fault> {
    let found = discovery::discover(remote).await?;
    let mut url = secure_url(remote, &found.server.authorization_endpoint)?;
    let client = Client::obtain(remote, &found, &redirect_uri).await?;
    let verifier = URL_SAFE_NO_PAD.encode(random_bytes::<32>());
    url.query_pairs_mut().extend_pairs([
        ("response_type", "code"),
        ("client_id", &client.id),
        ("redirect_uri", &redirect_uri),
        ("state", state),
        ("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier))),
        ("code_challenge_method", "S256"),
        ("resource", &found.resource),
    ]);
    if !found.scopes.is_empty() {
        url.query_pairs_mut().append_pair("scope", &found.scopes.join(" "));
    }
    // OpenID Connect gives no refresh token without it.
    if found.scopes.iter().any(|scope| scope == discovery::OFFLINE_ACCESS) {
        url.query_pairs_mut().append_pair("prompt", "consent");
    }
    let (issuer, names_issuer) =
        (found.server.issuer, found.server.authorization_response_iss_parameter_supported);
    let attempt = Attempt { client, verifier, redirect_uri, issuer, names_issuer };
    Ok(BegunAuthorization { url: url.into(), sealed_attempt: remote.seal_for(ATTEMPT, member_id, &attempt) })
}

pub(super) async fn finish(remote: &Remote, request: &FinishAuthorizationRequest) -> Result<Tokens, Fault> {
    let attempt: Attempt = remote
        .open_for(ATTEMPT, &request.member_id, &request.sealed_attempt)
        .ok_or_else(|| Fault::new("The connector has changed since this sign-in began.", "Sign in again."))?;
    // Otherwise one server could have the member sign in at another, and be sent the code from there.
    if request.issuer.as_ref().map_or(attempt.names_issuer, |issuer| *issuer != attempt.issuer) {
        return Err(Fault::new(
            "The code comes from another authorisation server than the one that the sign-in began at.",
            "Sign in again. If it happens again, do not trust this connector.",
        ));
    }
    let grant = [
        ("grant_type", "authorization_code"),
        ("code", &request.code),
        ("redirect_uri", &attempt.redirect_uri),
        ("code_verifier", &attempt.verifier),
    ];
    let (status, reply) = attempt.client.ask_for_tokens(remote, &grant).await?;
    Tokens::from_reply(attempt.client, None, &reply)
        .ok_or_else(|| Fault::new(refusal(remote, "gave no token", status, &reply), "Sign in again."))
}

/// A URL that a server named. A browser is sent to one of them, so no other scheme will do.
fn secure_url(remote: &Remote, text: &str) -> Result<Url, Fault> {
    let is_secure =
        |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && remote.is_vouched_for(url));
    Url::parse(text).ok().filter(is_secure).ok_or_else(|| {
        Fault::new(
            format!(
                "The connector's sign-in goes through `{}`, which is not an https:// URL.",
                remote.quote(text)
            ),
            "The operator can allow plain HTTP by adding the connector with that host in its `hosts`.",
        )
    })
}

/// A GET, or a POST of a body with its type. A reply that is not JSON comes back as null.
async fn ask(
    remote: &Remote,
    url: &str,
    mut headers: HeaderMap,
    body: Option<(&'static str, String)>,
) -> Result<(StatusCode, Value), Fault> {
    headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
    headers.extend(body.as_ref().map(|(kind, _)| (CONTENT_TYPE, HeaderValue::from_static(kind))));
    let (method, body) = body.map_or((Method::GET, String::new()), |(_, body)| (Method::POST, body));
    let response = remote.send(method, &secure_url(remote, url)?, headers, body).await?;
    let status = response.status();
    let body = read(response.into_body(), REPLY_BYTES).await.unwrap_or_default();
    Ok((status, json::from_slice(&body).unwrap_or_default()))
}

/// Quotes only the fields that are meant for people: the others may hold tokens.
fn refusal(remote: &Remote, what: &str, status: StatusCode, reply: &Value) -> String {
    let words: Vec<_> =
        ["error", "error_description"].iter().filter_map(|field| reply[field].as_str()).collect();
    let why = if words.is_empty() { status.to_string() } else { remote.quote(&words.join(": ")) };
    format!("The connector's authorisation server {what} ({why}).")
}
