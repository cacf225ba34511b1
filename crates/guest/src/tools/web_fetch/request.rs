//! One GET, through the box's proxy and with the certificates that the box trusts.

use std::collections::HashMap;
use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use regex::{Captures, Regex};
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, NoProxy, Proxy, StatusCode, Url};
use rowhouse_contract::limits::SHOWN_BYTES;
use rowhouse_contract::proto::Fault;

use crate::process::Launcher;
use crate::tools::{Call, refusals};

/// Until the answer begins. The proxy may be asking a person, for which the broker sets the limit.
const ANSWER_TIME: Duration = Duration::from_mins(15);
const BODY_TIME: Duration = Duration::from_secs(60);

const REDIRECTS: usize = 10;

/// Some sites answer in Markdown if they are asked.
const ACCEPTED: &str = "text/markdown, text/html;q=0.9, */*;q=0.8";

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{?([A-Za-z0-9_]+)\}?").expect("the pattern is valid"));

pub(super) struct Fetched {
    pub(super) url: Url,
    pub(super) was_redirected: bool,
    pub(super) status: StatusCode,
    /// In lower case.
    pub(super) content_type: String,
    pub(super) body: Vec<u8>,
    pub(super) is_cut: bool,
}

pub(super) async fn get(call: &Call) -> Result<Fetched, Fault> {
    let url = address(call.arguments.text("url"), &call.dispatcher.settings.current().environment)?;
    let fetched = fetch(&call.dispatcher.launcher, &url).await;
    if fetched.as_ref().is_ok_and(|fetched| fetched.status.is_success()) {
        return fetched;
    }
    // A client is not told why a tunnel was refused.
    let refused = refusals::take(&call.dispatcher.settings.link).await.unwrap_or_default();
    match fetched {
        Err(_) if !refused.trim().is_empty() => {
            Err(Fault::new(format!("{url} was not fetched."), refused.trim()))
        }
        fetched => fetched,
    }
}

/// `$NAME` stands for a secret's placeholder, as it would in a command.
fn address(text: &str, variables: &HashMap<String, String>) -> Result<Url, Fault> {
    let text = VARIABLE.replace_all(text.trim(), |found: &Captures<'_>| {
        variables.get(&found[1]).map_or(&found[0], String::as_str).to_owned()
    });
    let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?']));
    let url = if has_scheme { Url::parse(&text) } else { Url::parse(&format!("https://{text}")) };
    let mut url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Fault::new(
            "`url` is not a web address.",
            "Give one such as https://example.com/page. For a file, use `read`.",
        )
    })?;
    url.set_fragment(None);
    Ok(url)
}

async fn fetch(launcher: &Launcher, url: &Url) -> Result<Fetched, Fault> {
    let failed = |error: reqwest::Error| {
        let first: &dyn Error = &error;
        let why = std::iter::successors(Some(first), |&error| error.source()).last().unwrap_or(first);
        Fault::new(format!("{url} was not fetched: {why}."), "Check the address, or try again.")
    };
    let too_slow =
        |_| Fault::new(format!("{url} did not answer in time."), "Try again, or try another site.");
    let request = client(launcher).map_err(failed)?.get(url.clone());
    let request = request.header(ACCEPT, ACCEPTED).header(ACCEPT_ENCODING, "identity");
    let mut response =
        tokio::time::timeout(ANSWER_TIME, request.send()).await.map_err(too_slow)?.map_err(failed)?;

    let mut body = Vec::new();
    let read = async {
        while body.len() <= SHOWN_BYTES
            && let Some(piece) = response.chunk().await?
        {
            body.extend_from_slice(&piece);
        }
        Ok(())
    };
    tokio::time::timeout(BODY_TIME, read).await.map_err(too_slow)?.map_err(failed)?;
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    Ok(Fetched {
        url: response.url().clone(),
        was_redirected: (response.url().origin(), response.url().path()) != (url.origin(), url.path()),
        status: response.status(),
        content_type: content_type.unwrap_or_default().to_ascii_lowercase(),
        is_cut: body.len() > SHOWN_BYTES,
        body,
    })
}

/// It is made for each call, so that a box that fetches nothing holds no certificates in memory.
fn client(launcher: &Launcher) -> reqwest::Result<Client> {
    let bundle = std::fs::read(launcher.variable("SSL_CERT_FILE")).unwrap_or_default();
    let proxy = Proxy::all(launcher.variable("ALL_PROXY"))?
        .no_proxy(NoProxy::from_string(launcher.variable("NO_PROXY")));
    Client::builder()
        .proxy(proxy)
        .tls_certs_only(Certificate::from_pem_bundle(&bundle)?)
        .redirect(Policy::limited(REDIRECTS))
        // It would tell the next host the address that it came from, and any placeholder in that.
        .referer(false)
        .user_agent(concat!("Mozilla/5.0 (compatible; rowhouse/", env!("CARGO_PKG_VERSION"), ")"))
        .build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_taken_as_a_model_writes_it() {
        let variables = HashMap::from([("KEY".to_owned(), "placeholder".to_owned())]);
        for (text, expected) in [
            (" example.com/a b#top ", Some("https://example.com/a%20b")),
            ("example.com:8443/?to=http://b", Some("https://example.com:8443/?to=http://b")),
            (
                "http://a.test/?k=$KEY&j=${KEY}&$top=1",
                Some("http://a.test/?k=placeholder&j=placeholder&$top=1"),
            ),
            ("file:///etc/passwd", None),
            ("", None),
        ] {
            assert_eq!(address(text, &variables).ok().as_ref().map(Url::as_str), expected);
        }
    }
}
