//! What providers say of themselves. It is kept for a while, as any stranger can begin a sign-in.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use openidconnect::core::{CoreJsonWebKeySet, CoreProviderMetadata};
use rowhouse_contract::proto::Fault;
use url::Url;

use super::fault;
use super::transport::Http;
use crate::lock;

const WELL_KNOWN: &str = "/.well-known/openid-configuration";

const KEPT_FOR: Duration = Duration::from_secs(300);
const KEPT: usize = 64;

/// By issuer, and by whether it may be private.
type Key = (String, bool);

#[derive(Default)]
pub(super) struct Descriptions(Mutex<HashMap<Key, (Instant, CoreProviderMetadata)>>);

impl Descriptions {
    pub(super) async fn of(&self, http: &Http, issuer: &str) -> Result<CoreProviderMetadata, Fault> {
        let key = (issuer.to_owned(), http.may_be_private);
        let kept = lock(&self.0).get(&key).filter(|(since, _)| since.elapsed() < KEPT_FOR).cloned();
        if let Some((_, description)) = kept {
            return Ok(description);
        }
        let description = describe(http, issuer).await?;
        if description.issuer().as_str() != issuer {
            return Err(another_issuer());
        }
        let mut all = lock(&self.0);
        all.retain(|_, (since, _)| since.elapsed() < KEPT_FOR);
        if all.len() < KEPT {
            all.insert(key, (Instant::now(), description.clone()));
        }
        Ok(description)
    }
}

/// Takes the issuer as people paste it: with or without a last slash, or as the description's own address.
pub(super) async fn describe(http: &Http, issuer: &str) -> Result<CoreProviderMetadata, Fault> {
    let base = issuer.trim_end_matches('/').trim_end_matches(WELL_KNOWN);
    let is_plain =
        |url: &Url| url.username().is_empty() && [url.password(), url.query(), url.fragment()] == [None; 3];
    Url::parse(base).ok().filter(is_plain).ok_or_else(|| {
        fault(
            "needs an issuer that is a URL with no password and no query",
            "Give one such as https://id.example.com.",
        )
    })?;
    let description: CoreProviderMetadata =
        http.get("its description", &format!("{base}{WELL_KNOWN}"), None).await?;
    if description.issuer().as_str().trim_end_matches('/') != base {
        return Err(another_issuer());
    }
    // Browsers are sent there.
    http.require_safe(description.authorization_endpoint().url().scheme())?;
    Ok(description)
}

/// Never kept, so that a key which the provider has withdrawn proves nothing from that moment.
pub(super) async fn keys(http: &Http, of: &CoreProviderMetadata) -> Result<CoreJsonWebKeySet, Fault> {
    http.get("its keys", of.jwks_uri().as_str(), None).await
}

fn another_issuer() -> Fault {
    fault(
        "calls itself by another issuer",
        "An owner should set the issuer to the `issuer` in its /.well-known/openid-configuration.",
    )
}
