//! The name of an image.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const DOCKER_HUB: &str = "registry-1.docker.io";

/// It always has a version, as an engine that is asked for an image without one pulls every tag.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    pub repository: String,
    /// A tag or a digest.
    pub version: String,
}

#[derive(Debug, thiserror::Error)]
#[error("that is not the name of an image")]
pub struct InvalidReference;

impl Reference {
    /// The registry's host, and the repository there. As with Docker, a name without a host is on Docker Hub.
    pub fn place(&self) -> (&str, String) {
        let is_host = |first: &str| first == "localhost" || first.contains(['.', ':']);
        let named = self.repository.split_once('/').filter(|(first, _)| is_host(first));
        match named.unwrap_or(("docker.io", &self.repository)) {
            ("docker.io" | "index.docker.io", path) if path.contains('/') => (DOCKER_HUB, path.to_owned()),
            ("docker.io" | "index.docker.io", name) => (DOCKER_HUB, format!("library/{name}")),
            (host, path) => (host, path.to_owned()),
        }
    }
}

impl FromStr for Reference {
    type Err = InvalidReference;

    /// An engine or a registry knows the whole grammar. This keeps out what would mean something else in a URL.
    fn from_str(text: &str) -> Result<Self, InvalidReference> {
        let (name, digest) = text.split_once('@').map_or((text, None), |(name, digest)| (name, Some(digest)));
        // A colon before the last slash is a registry's port.
        let (repository, tag) =
            name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, "latest"));
        let is_word = |word: &str| {
            word.starts_with(|letter: char| letter.is_ascii_alphanumeric() || letter == '_')
                && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-:".contains(letter))
        };
        let is_digest = |digest: &str| is_word(digest) && digest.contains(':');
        let has_two_tags = repository.rsplit('/').next().is_some_and(|last| last.contains(':'));
        (repository.split('/').all(is_word) && !has_two_tags && is_word(tag) && digest.is_none_or(is_digest))
            .then(|| Self { repository: repository.to_owned(), version: digest.unwrap_or(tag).to_owned() })
            .ok_or(InvalidReference)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.version.contains(':') { '@' } else { ':' };
        write!(f, "{}{mark}{}", self.repository, self.version)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_name_gets_one_version() {
        for (text, expected) in [
            ("busybox", Some("busybox:latest")),
            ("registry.example:5000/team/box", Some("registry.example:5000/team/box:latest")),
            ("registry.example:5000/box:1.2", Some("registry.example:5000/box:1.2")),
            ("box:1.2@sha256:ab12", Some("box@sha256:ab12")),
            ("", None),
            ("box:", None),
            ("box:1:2@sha256:ab12", None),
            ("box@1.2", None),
            ("../containers/x", None),
            ("https://registry.example/box", None),
        ] {
            assert_eq!(
                text.parse::<Reference>().ok().map(|name| name.to_string()).as_deref(),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn a_name_without_a_host_is_on_docker_hub() {
        for (text, host, repository) in [
            ("debian:13", DOCKER_HUB, "library/debian"),
            ("docker.io/debian", DOCKER_HUB, "library/debian"),
            ("team/box", DOCKER_HUB, "team/box"),
            ("localhost/box", "localhost", "box"),
            ("registry.example:5000/team/box:1", "registry.example:5000", "team/box"),
        ] {
            assert_eq!(text.parse::<Reference>().unwrap().place(), (host, repository.to_owned()));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_is_taken_is_plain_in_a_url_and_reads_back_the_same(text in "[ab1]{1,3}([/:@.?# ][ab1.]{0,3}){0,4}") {
            if let Ok(name) = text.parse::<Reference>() {
                let shown = name.to_string();
                prop_assert!(!shown.contains(['?', '#', ' ']) && !shown.contains("/."));
                prop_assert_eq!(shown.parse::<Reference>().unwrap().version, name.version);
            }
        }
    }
}
