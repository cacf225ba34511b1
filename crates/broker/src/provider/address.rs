//! Where a provider is.

use std::fmt;

use rowhouse_contract::proto::Fault;
use url::Url;

/// A provider's URL.
const URL_BYTES: usize = 2048;

/// The routes that the broker adds, which people paste by mistake.
const ROUTES: [&str; 3] = ["/chat/completions", "/responses", "/v1/messages"];

/// A base URL in its one normal form, without a slash at its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address(String);

impl Address {
    /// A fault never repeats `text`, as a mistaken URL may hold a key.
    pub(crate) fn parse(text: &str) -> Result<Self, Fault> {
        let refuse = |why: &str, remedy: &str| Err(Fault::new(format!("The provider's URL {why}."), remedy));
        let example = "Give it as the API's own SDK takes it, such as `https://api.openai.com/v1` or \
                       `https://api.anthropic.com`.";
        let Some(url) = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
        else {
            return refuse("is not a valid address that starts with http:// or https://", example);
        };
        if url.as_str().len() > URL_BYTES {
            return refuse(&format!("is longer than {URL_BYTES} bytes"), example);
        }
        if !url.username().is_empty() || url.password().is_some() {
            return refuse("holds a user name or a password", "Remove them, and give the secret as the key.");
        }
        if url.query().is_some() || url.fragment().is_some() {
            return refuse("has a query or a fragment", "Remove the `?` or `#` and all that follows it.");
        }
        let base = url.as_str().trim_end_matches('/');
        match ROUTES.iter().find(|route| base.ends_with(*route)) {
            Some(route) => refuse(&format!("ends in `{route}`, which is added to each call"), example),
            None => Ok(Self(base.to_owned())),
        }
    }

    /// Where a local server has its own routes.
    pub(super) fn root(&self) -> &str {
        // A host that is called `v1` is no path.
        self.0.strip_suffix("/v1").filter(|root| !root.ends_with(":/")).unwrap_or(&self.0)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_one_form() {
        for (text, normal) in [
            (" HTTPS://Models.Test:443/v1/ ", "https://models.test/v1"),
            ("http://127.0.0.1:11434", "http://127.0.0.1:11434"),
            ("http://[::1]:8080/a/../v1//", "http://[::1]:8080/v1"),
        ] {
            assert_eq!(Address::parse(text).unwrap().to_string(), normal);
            assert_eq!(Address::parse(normal), Address::parse(text));
        }
    }

    #[test]
    fn a_bad_address_is_refused_and_not_repeated() {
        for text in [
            "",
            "secret.test/v1",
            "localhost:11434",
            "file:///secret",
            "https://secret@models.test",
            "https://:secret@models.test",
            "https://models.test/v1?key=secret",
            "https://models.test/v1#secret",
            "https://models.test/v1/chat/completions",
            &format!("https://models.test/{}", "secret".repeat(400)),
        ] {
            assert!(!Address::parse(text).unwrap_err().cause.contains("secret"), "{text}");
        }
    }
}
