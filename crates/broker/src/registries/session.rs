//! Requests for one repository of a registry: signing in, and following redirects.
//!
//! The operator named the registry's host, so that may be private. All else is the registry's word: it must be
//! public, and where a redirect leads gets no credential. The registry's own words are never passed on.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, LOCATION};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use rowhouse_contract::hosts::Target;
use rowhouse_contract::json;
use rowhouse_contract::oci::{DOCUMENT_BYTES, Reference};
use rowhouse_contract::proto::{Fault, RegistryImage};
use serde_json::Value;
use url::Url;

use crate::challenge;
use crate::dialer::{DialError, Reach};
use crate::outbound::{Outbound, SendError};

const REDIRECTS: usize = 5;

const KINDS: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
                     application/vnd.docker.distribution.manifest.list.v2+json, \
                     application/vnd.docker.distribution.manifest.v2+json, */*;q=0.1";

pub(super) struct Session<'a> {
    outbound: &'a Outbound,
    registry: Url,
    /// As with Docker, one on this machine needs no TLS.
    is_loopback: bool,
    repository: String,
    version: String,
    leads_to_private: bool,
    login: Option<HeaderValue>,
    /// What the registry is sent, once it has asked.
    authorization: Option<HeaderValue>,
}

impl<'a> Session<'a> {
    pub(super) fn new(outbound: &'a Outbound, image: RegistryImage) -> Result<Self, Fault> {
        let unusable = || Fault::new("That is not the name of an image.", "Give one such as debian:13.");
        let reference: Reference = image.reference.parse().map_err(|_| unusable())?;
        let (host, repository) = reference.place();
        let registry = Url::parse(&format!("https://{host}/")).map_err(|_| unusable())?;
        let login =
            image.login.map(|login| BASE64_STANDARD.encode(format!("{}:{}", login.user, login.password)));
        Ok(Self {
            outbound,
            is_loopback: Target::of_url(&registry)?.host.is_loopback(),
            registry,
            repository,
            version: reference.version.clone(),
            leads_to_private: image.leads_to_private,
            login: login.and_then(|login| credential("Basic", &login)),
            authorization: None,
        })
    }

    pub(super) fn version(&self) -> &str {
        &self.version
    }

    /// `kind` is `manifests` or `blobs`.
    pub(super) async fn get(&mut self, kind: &str, name: &str) -> Result<Incoming, Fault> {
        let path = format!("/v2/{}/{kind}/{name}", self.repository);
        let (mut url, mut response) = self.ask_registry(&path).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.authorization = Some(self.sign_in(&challenge::of(response.headers())).await?);
            (url, response) = self.ask_registry(&path).await?;
        }
        for _ in 0..REDIRECTS {
            let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            let Some(location) = location else { break };
            url = self.onward(location.to_str().ok().and_then(|to| url.join(to).ok()))?;
            let authorization = self.authorization.clone().filter(|_| url.origin() == self.registry.origin());
            response = self.send(&url, authorization).await?.map_err(|error| unreachable(&url, &error))?;
        }
        self.body_of(response)
    }

    async fn ask_registry(&mut self, path: &str) -> Result<(Url, Response<Incoming>), Fault> {
        loop {
            let mut url = self.registry.clone();
            url.set_path(path);
            let error = match self.send(&url, self.authorization.clone()).await? {
                Ok(response) => return Ok((url, response)),
                Err(error) => error,
            };
            let lacks_tls = matches!(error.of_dialer(), Some(why @ DialError::Tls(_)) if !why.is_untrusted());
            if !(lacks_tls && self.is_loopback && self.registry.set_scheme("http").is_ok()) {
                return Err(unreachable(&url, &error));
            }
        }
    }

    async fn sign_in(&self, challenge: &str) -> Result<HeaderValue, Fault> {
        if !challenge.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("bearer")) {
            return self.login.clone().ok_or_else(|| self.refusal(StatusCode::UNAUTHORIZED));
        }
        let mut realm =
            self.onward(challenge::parameter(challenge, "realm").and_then(|it| it.parse().ok()))?;
        let service = challenge::parameter(challenge, "service").map(|service| ("service", service));
        let scope = format!("repository:{}:pull", self.repository);
        realm.query_pairs_mut().extend_pairs(service).append_pair("scope", &scope);
        let response = self.send(&realm, self.login.clone()).await?;
        let body = self.body_of(response.map_err(|error| unreachable(&realm, &error))?)?;
        let answer: Value = json::from_slice(&whole_body(body).await?).unwrap_or_default();
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        token
            .and_then(|token| credential("Bearer", token))
            .ok_or_else(|| fault("gave no token", "Try again."))
    }

    /// An address that the registry gave.
    fn onward(&self, url: Option<Url>) -> Result<Url, Fault> {
        let is_here = |url: &Url| Target::of_url(url).is_ok_and(|target| target.host.is_loopback());
        let is_safe = |url: &Url| match url.scheme() {
            "https" => true,
            scheme => scheme == "http" && self.is_loopback && is_here(url),
        };
        url.filter(is_safe).ok_or_else(|| {
            fault("leads on to an address that is not HTTPS", "Have it serve tokens and layers over HTTPS.")
        })
    }

    async fn send(
        &self,
        url: &Url,
        authorization: Option<HeaderValue>,
    ) -> Result<Result<Response<Incoming>, SendError>, Fault> {
        let request = Request::get(url.as_str()).header(ACCEPT, KINDS).body(Bytes::new());
        let mut request =
            request.map_err(|_| fault("has an address that cannot be used", "Check its name."))?;
        request.headers_mut().extend(authorization.map(|value| (AUTHORIZATION, value)));
        let reach = Reach::new(self.leads_to_private || url.host() == self.registry.host());
        Ok(self.outbound.send(reach, request).await)
    }

    fn body_of(&self, response: Response<Incoming>) -> Result<Incoming, Fault> {
        match response.status() {
            StatusCode::OK => Ok(response.into_body()),
            status => Err(self.refusal(status)),
        }
    }

    fn refusal(&self, status: StatusCode) -> Fault {
        let (what, remedy) = match status.as_u16() {
            401 | 403 if self.login.is_some() => {
                ("refused the login for that image", "Check the image's name, the user and the password.")
            }
            401 | 403 => (
                "has no such image, or wants a login for it",
                "Check the name. For a private image, give a user and a password: `image add --user NAME`.",
            ),
            404 => ("has no such image", "Check the name and the tag."),
            429 => ("allows no more pulls for now", "Try later, or give a login."),
            300..=399 => ("answered with too many redirects", "Check the name."),
            _ => ("failed", "Try again."),
        };
        fault(&format!("{what} (status {})", status.as_u16()), remedy)
    }
}

pub(super) async fn whole_body(body: Incoming) -> Result<Bytes, Fault> {
    let body = Limited::new(body, DOCUMENT_BYTES).collect().await;
    Ok(body.map_err(|_| fault("sent an answer that broke off or is too large", "Try again."))?.to_bytes())
}

pub(super) fn fault(what: &str, remedy: &str) -> Fault {
    Fault::new(format!("The registry {what}."), remedy)
}

fn credential(scheme: &str, text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("{scheme} {text}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}

fn unreachable(url: &Url, error: &SendError) -> Fault {
    let host = url.host_str().unwrap_or_default();
    match error.of_dialer() {
        Some(DialError::NotPublic) => fault(
            &format!("leads to {host}, whose address is not public"),
            "If that host is yours too, allow it: `image add --private`.",
        ),
        Some(why) => fault(&format!("cannot be reached at {host}: {why}"), why.remedy()),
        None => fault(&format!("did not answer at {host}: {error}"), "Try again."),
    }
}
