//! The parameters of an OAuth request, from a query or a form.

use std::collections::HashMap;

use url::{Url, form_urlencoded};

use super::OAuthError;

/// It has no `Debug`, as it holds codes and tokens.
pub(super) struct Parameters(HashMap<String, String>);

impl Parameters {
    /// One that is empty counts as left out, and none may come twice (RFC 6749, 3.1).
    pub(super) fn parse(form: &[u8]) -> Result<Self, OAuthError> {
        let mut all = HashMap::new();
        for (name, value) in form_urlencoded::parse(form).into_owned().filter(|(_, value)| !value.is_empty())
        {
            if all.insert(name, value).is_some() {
                return Err(OAuthError::Repeated);
            }
        }
        Ok(Self(all))
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(super) fn need(&self, name: &'static str) -> Result<&str, OAuthError> {
        self.get(name).ok_or(OAuthError::Missing(name))
    }

    /// The agent that `resource` names (RFC 8707), which must be at `site`. Another MCP server could
    /// otherwise name us as its authorisation server, and be handed the token by an honest client.
    pub(super) fn agent(&self, site: &Url) -> Result<Option<String>, OAuthError> {
        let agent_of = |resource: &str| {
            let resource = Url::parse(resource).ok()?;
            let agent = resource.as_str().strip_prefix(site.join("/mcp/").ok()?.as_str())?;
            let is_name = agent.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
            (is_name && !agent.is_empty()).then(|| agent.to_owned())
        };
        self.get("resource").map(|resource| agent_of(resource).ok_or(OAuthError::OtherResource)).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_agent_on_this_site_is_a_resource() {
        let agent = |resource: &str| {
            let parameters = Parameters([("resource".to_owned(), resource.to_owned())].into());
            parameters.agent(&"https://row.example".parse().unwrap()).ok().flatten()
        };
        assert_eq!(agent("HTTPS://Row.example:443/mcp/ada-2").as_deref(), Some("ada-2"));
        for other in [
            "https://row.example",
            "https://row.example/mcp/",
            "https://row.example/mcp/a/b",
            "https://row.example/mcp/../api",
            "https://row.example/mcp/a?b",
            "https://row.example/mcp/a#b",
            "http://row.example/mcp/a",
            "https://row.example:8443/mcp/a",
            "https://row.example.other.example/mcp/a",
            "https://row.example@other.example/mcp/a",
        ] {
            assert_eq!(agent(other), None, "{other}");
        }
    }
}
