//! Keys that the operator already has in the environment of `up`.

use rowhouse_contract::proto::{self, Api, Fault};
use rowhouse_llm::Wire;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};

use super::{Address, ApiKey};

/// The variables that each API's own SDK reads, and its official address.
const SOURCES: [(Api, &str, &str, &str); 2] = [
    (Api::Anthropic, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    (Api::Openai, "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1"),
];

/// Its serialised form holds the key, as it is for the pipe from `up` to the broker. Its `Debug` does not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FoundKey {
    variable: String,
    api: i32,
    url: String,
    #[serde(serialize_with = "expose")]
    key: SecretString,
}

/// Reads `ANTHROPIC_API_KEY` and `OPENAI_API_KEY`, each with its `…_BASE_URL` or the official address.
pub fn find_keys() -> Vec<FoundKey> {
    find_in(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
}

fn find_in(environment: impl Fn(&str) -> Option<String>) -> Vec<FoundKey> {
    let read = |name| environment(name).filter(|value| !value.trim().is_empty());
    let find = |(api, variable, url_variable, official): (Api, &'static str, &'static str, &str)| {
        let key = ApiKey::parse(&read(variable)?);
        // A key that is meant for another server must not fall back to the official one.
        let address = Address::parse(read(url_variable).as_deref().unwrap_or(official));
        match (key, address) {
            (Ok(key), Ok(address)) => Some(FoundKey {
                variable: variable.to_owned(),
                api: api.into(),
                url: address.to_string(),
                key: key.expose().into(),
            }),
            (Err(fault), _) | (_, Err(fault)) => {
                tracing::warn!("The key in {variable} is not offered. {fault}");
                None
            }
        }
    };
    SOURCES.into_iter().filter_map(find).collect()
}

impl FoundKey {
    pub(crate) fn variable(&self) -> &str {
        &self.variable
    }

    pub(crate) fn describe(&self) -> proto::FoundKey {
        proto::FoundKey { variable: self.variable.clone(), api: self.api, url: self.url.clone() }
    }

    /// The key, but only for the API and address that it was found with: else the edge, which never saw
    /// it, could have it sent to a server of its choice.
    pub(crate) fn key_for(&self, wire: Wire, address: &Address) -> Result<ApiKey, Fault> {
        if self.api != i32::from(Api::from(wire)) || self.url != address.to_string() {
            return Err(Fault::new(
                format!("The key in {} can be used only with its own API, at {}.", self.variable, self.url),
                "Use that API and URL, or enter the key yourself.",
            ));
        }
        ApiKey::parse(self.key.expose_secret())
    }
}

fn expose<S: Serializer>(key: &SecretString, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(key.expose_secret())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(variables: &[(&str, &str)]) -> Vec<FoundKey> {
        find_in(|name| {
            variables.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned())
        })
    }

    #[test]
    fn a_key_is_found_with_its_own_address() {
        let found = find(&[
            ("ANTHROPIC_API_KEY", "sk-secret\n"),
            ("OPENAI_API_KEY", "sk-secret"),
            ("OPENAI_BASE_URL", "http://models.test/v1/"),
        ]);
        let urls: Vec<_> = found.iter().map(|key| key.describe().url).collect();
        assert_eq!(urls, ["https://api.anthropic.com", "http://models.test/v1"]);
        assert!(!format!("{found:?}").contains("sk-secret"));

        let piped: FoundKey = serde_json::from_str(&serde_json::to_string(&found[1]).unwrap()).unwrap();
        let key_for = |wire, url| piped.key_for(wire, &Address::parse(url).unwrap());
        assert_eq!(key_for(Wire::OpenAi, "http://models.test/v1").unwrap().expose(), "sk-secret");
        assert!(key_for(Wire::OpenAi, "http://other.test/v1").is_err());
        assert!(key_for(Wire::Anthropic, "http://models.test/v1").is_err());
    }

    #[test]
    fn an_empty_key_or_one_with_a_bad_address_is_not_offered() {
        let found =
            find(&[("ANTHROPIC_API_KEY", " "), ("OPENAI_API_KEY", "sk-1"), ("OPENAI_BASE_URL", "nowhere")]);
        assert!(found.is_empty());
    }
}
