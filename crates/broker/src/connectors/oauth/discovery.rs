//! From a connector's URL to its authorisation server: RFC 9728, then RFC 8414 or OpenID Connect Discovery.

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method};
use rowhouse_contract::proto::Fault;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::{ask, secure_url};
use crate::challenge::parameter;
use crate::connectors::remote::Remote;

pub(super) const OFFLINE_ACCESS: &str = "offline_access";

pub(super) struct Found {
    /// What tokens are asked for, so that they are good for nothing else (RFC 8707).
    pub(super) resource: String,
    pub(super) scopes: Vec<String>,
    pub(super) server: Server,
}

#[derive(Deserialize)]
struct Resource {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct Server {
    pub(super) issuer: String,
    pub(super) authorization_endpoint: String,
    pub(super) token_endpoint: String,
    pub(super) registration_endpoint: Option<String>,
    pub(super) revocation_endpoint: Option<String>,
    pub(super) token_endpoint_auth_methods_supported: Option<Vec<String>>,
    #[serde(default)]
    pub(super) authorization_response_iss_parameter_supported: bool,
    scopes_supported: Option<Vec<String>>,
    code_challenge_methods_supported: Option<Vec<String>>,
}

pub(super) async fn discover(remote: &Remote) -> Result<Found, Fault> {
    let challenge = challenge(remote).await?;
    let places = match parameter(&challenge, "resource_metadata") {
        Some(named) => vec![named.to_owned()],
        None => resource_places(&remote.url),
    };
    // Before 2025-06-18 a server had no such document, and was its own authorisation server.
    let resource = first_document(remote, places).await?.unwrap_or_else(|| Resource {
        resource: remote.url.to_string(),
        authorization_servers: vec![remote.url.origin().ascii_serialization()],
        scopes_supported: None,
    });
    // Otherwise a server could have the member's token for another one sent to itself.
    if !covers(&resource.resource, &remote.url) {
        return Err(misdescribed("claims to be a resource at another address"));
    }
    let issuer = resource
        .authorization_servers
        .first()
        .ok_or_else(|| misdescribed("names no authorisation server"))?;
    let server: Server = first_document(remote, server_places(&secure_url(remote, issuer)?))
        .await?
        .ok_or_else(|| misdescribed("has no authorisation server that describes itself"))?;
    if server.issuer.trim_end_matches('/') != issuer.trim_end_matches('/') {
        return Err(misdescribed("has an authorisation server that claims to be another"));
    }
    if !server.code_challenge_methods_supported.iter().flatten().any(|method| method == "S256") {
        return Err(misdescribed("has an authorisation server that does not offer PKCE"));
    }

    let mut scopes = match parameter(&challenge, "scope") {
        Some(scopes) => scopes.split_whitespace().map(str::to_owned).collect(),
        None => resource.scopes_supported.unwrap_or_default(),
    };
    // Alone, it would take the place of the server's default scopes.
    let has_offline = |scopes: &[String]| scopes.iter().any(|scope| scope == OFFLINE_ACCESS);
    if !scopes.is_empty()
        && !has_offline(&scopes)
        && server.scopes_supported.as_deref().is_some_and(has_offline)
    {
        scopes.push(OFFLINE_ACCESS.to_owned());
    }
    Ok(Found { resource: resource.resource, scopes, server })
}

/// What the server says in `WWW-Authenticate` to a request without a token.
async fn challenge(remote: &Remote) -> Result<String, Fault> {
    let headers = [(CONTENT_TYPE, "application/json"), (ACCEPT, "application/json, text/event-stream")];
    let headers = headers.into_iter().map(|(name, value)| (name, HeaderValue::from_static(value))).collect();
    let ping = r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;
    let response = remote.send(Method::POST, &remote.url, headers, ping).await?;
    Ok(crate::challenge::of(response.headers()))
}

async fn first_document<T: DeserializeOwned>(
    remote: &Remote,
    places: Vec<String>,
) -> Result<Option<T>, Fault> {
    for place in places {
        let (status, document) = ask(remote, &place, HeaderMap::new(), None).await?;
        if let Some(document) = serde_json::from_value(document).ok().filter(|_| status.is_success()) {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

fn resource_places(url: &Url) -> Vec<String> {
    let root = format!("{}/.well-known/oauth-protected-resource", url.origin().ascii_serialization());
    let mut places = vec![format!("{root}{}", url.path().trim_end_matches('/')), root];
    places.dedup();
    places
}

fn server_places(issuer: &Url) -> Vec<String> {
    let (origin, path) = (issuer.origin().ascii_serialization(), issuer.path().trim_end_matches('/'));
    let mut places = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    places.dedup();
    places
}

/// Whether `url` is the resource, or lies beneath it.
fn covers(resource: &str, url: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    Url::parse(resource).is_ok_and(|it| it.origin() == url.origin() && folder(url).starts_with(&folder(&it)))
}

fn misdescribed(how: &str) -> Fault {
    Fault::new(
        format!("The connector {how}, so nobody can sign in to it safely."),
        "Check its URL. If the server takes tokens, add it with one in place of OAuth.",
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_resource_covers_only_its_own_origin_and_path() {
        let url = Url::parse("https://mcp.example/team/mcp").unwrap();
        for (resource, covered) in [
            ("https://mcp.example", true),
            ("https://MCP.example:443/team/mcp/", true),
            ("https://mcp.example/te", false),
            ("https://mcp.example/team/mcp/more", false),
            ("http://mcp.example/team/mcp", false),
            ("https://bank.example/team/mcp", false),
        ] {
            assert_eq!(covers(resource, &url), covered, "{resource}");
        }
    }

    #[test]
    fn an_issuer_with_a_path_is_looked_for_in_three_places() {
        assert_eq!(server_places(&Url::parse("https://id.example/").unwrap()).len(), 2);
        assert_eq!(
            server_places(&Url::parse("https://id.example/t1").unwrap()),
            [
                "https://id.example/.well-known/oauth-authorization-server/t1",
                "https://id.example/.well-known/openid-configuration/t1",
                "https://id.example/t1/.well-known/openid-configuration",
            ]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_parameter_is_found_among_others(noise in "(scope=|[a ,=]){0,6}", value in "[a-z:/]{1,9}", quote in "\"?") {
            let challenge = format!(r#"Bearer error="{noise}", my_scope=no,Scope={quote}{value}{quote}, realm="x""#);
            prop_assert_eq!(parameter(&challenge, "scope"), Some(value.as_str()));
            prop_assert_eq!(parameter(&challenge, "resource_metadata"), None);
        }
    }
}
