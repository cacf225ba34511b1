//! What a build puts in an image, and what it is asked for.

use std::collections::{BTreeMap, BTreeSet};

use rowhouse_contract::hosts::{HostPattern, Hosts, Target};
use serde::Deserialize;
use url::Url;
use utoipa::ToSchema;

use super::BuildError;
use crate::fields::guest_words;
use crate::grants::GrantError;
use crate::{Error, Result};

pub(super) const NAME: &str = "ready";

// `deploy/box/Dockerfile` has the same base, packages and variables.

/// Debian's own Node is too old for its `fetch` to use a proxy.
pub(super) const BASE: &str = "node:24-trixie-slim";

const PACKAGES: &str = "build-essential bzip2 ca-certificates chromium curl file fonts-dejavu-core fonts-liberation
    fonts-noto-cjk fonts-noto-color-emoji git jq less nano openbox pkg-config poppler-utils procps python-is-python3
    python3 python3-dev python3-pip python3-venv ripgrep rsync sqlite3 tigervnc-standalone-server tzdata unzip wget
    xterm xz-utils zip";

/// `pip install` and `npm install --global` go to the home, which lasts.
const VARIABLES: [(&str, &str); 2] =
    [("PIP_BREAK_SYSTEM_PACKAGES", "1"), ("NPM_CONFIG_PREFIX", "/home/agent/.local")];

/// For a base that has no Node of its own.
const NODE_PACKAGES: [&str; 2] = ["nodejs", "npm"];

/// An image is not called ready without these.
const PROGRAMS: [&str; 6] = ["git", "python3", "node", "chromium", "Xtigervnc", "openbox"];

const DEBIAN: [&str; 2] = ["deb.debian.org", "security.debian.org"];

const MOST_PACKAGES: usize = 200;
const MOST_HOSTS: usize = 20;
const WORD_BYTES: usize = 200;

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct NewImageBuild {
    /// `ready` by default. An image of that name is replaced.
    #[schema(nullable = false)]
    pub(super) name: Option<String>,
    /// The base, which must have apt: an image's name, or a registry's reference. By default Debian with Node.
    #[schema(nullable = false)]
    pub(super) from: Option<String>,
    /// Further packages, each as `NAME` or `NAME=VERSION`.
    packages: Vec<String>,
    /// Installs only those, and not git, Python, Node, Chromium and the desktop.
    only: bool,
    /// Takes the place of `http://deb.debian.org` in the base's sources.
    #[schema(nullable = false)]
    mirror: Option<String>,
    /// Further hosts that the build may reach, such as the base's other repositories.
    hosts: Vec<String>,
    /// Those hosts and the mirror need not be public.
    private: bool,
}

/// A request that has been checked.
pub(super) struct Recipe {
    extras: Vec<String>,
    is_ready_image: bool,
    /// Empty for the base's own.
    pub(super) mirror: String,
    /// Host patterns.
    pub(super) hosts: Vec<String>,
    pub(super) is_private: bool,
}

impl Recipe {
    pub(super) fn of(request: NewImageBuild) -> Result<Self> {
        let NewImageBuild { packages, only, mirror, hosts, private, .. } = request;
        if packages.len() > MOST_PACKAGES {
            return Err(Error::invalid("packages", format!("must be at most {MOST_PACKAGES}")));
        }
        if let Some(odd) = packages.iter().find(|package| !is_package(package)) {
            return Err(BuildError::NotAPackage(guest_words(odd)).into());
        }
        if only && packages.is_empty() {
            return Err(Error::invalid("only", "needs at least one package"));
        }
        if hosts.len() > MOST_HOSTS {
            return Err(Error::invalid("hosts", format!("must be at most {MOST_HOSTS}")));
        }
        let mut allowed = hosts.iter().map(|host| pattern_of(host)).collect::<Result<BTreeSet<_>>>()?;
        let mirror = match mirror {
            Some(mirror) => {
                let (url, target) = mirror_of(&mirror)?;
                allowed.insert(target.to_string());
                url
            }
            None => {
                allowed.extend(DEBIAN.iter().flat_map(|host| [80, 443].map(|port| format!("{host}:{port}"))));
                String::new()
            }
        };
        let hosts = allowed.into_iter().collect();
        Ok(Self { extras: packages, is_ready_image: !only, mirror, hosts, is_private: private })
    }

    pub(super) fn packages(&self, has_node: bool) -> Vec<&str> {
        let node = NODE_PACKAGES.into_iter().filter(|_| !has_node);
        let usual = PACKAGES.split_whitespace().chain(node).filter(|_| self.is_ready_image);
        // Of two mentions of one package apt takes the last, which may name a version.
        usual.chain(self.extras.iter().map(String::as_str)).collect()
    }

    pub(super) fn programs(&self) -> &'static [&'static str] {
        if self.is_ready_image { &PROGRAMS } else { &[] }
    }

    /// The base's own variables stay.
    pub(super) fn environment(&self, base: impl IntoIterator<Item = (String, String)>) -> Vec<String> {
        let ours = VARIABLES.iter().filter(|_| self.is_ready_image);
        let all: BTreeMap<_, _> =
            ours.map(|&(name, value)| (name.to_owned(), value.to_owned())).chain(base).collect();
        all.iter().map(|(name, value)| format!("{name}={value}")).collect()
    }

    /// What the image's list shows as its source.
    pub(super) fn describe(&self, base: &str) -> String {
        match self.extras.as_slice() {
            [] => format!("built on {base}"),
            few if few.len() <= 4 => format!("built on {base}, with {}", few.join(", ")),
            many => format!("built on {base}, with {} more packages", many.len()),
        }
    }
}

/// To apt a word that starts with `-` is an option, one that ends with it is a removal, and one with `/` is a file.
fn is_package(text: &str) -> bool {
    text.len() <= WORD_BYTES
        && text.starts_with(|first: char| first.is_ascii_lowercase() || first.is_ascii_digit())
        && !text.ends_with('-')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.:=~".contains(c))
}

fn pattern_of(host: &str) -> Result<String> {
    match host.parse::<HostPattern>().map_err(GrantError::Malformed)? {
        HostPattern { hosts: Hosts::Any, .. } => {
            Err(Error::invalid("hosts", "must name hosts, and cannot be `*`"))
        }
        pattern => Ok(pattern.to_string()),
    }
}

/// It goes into the image and into a `sed` program, so it may hold no password and nothing that `sed` reads.
fn mirror_of(text: &str) -> Result<(String, Target)> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.as_str().len() <= WORD_BYTES
            && url.as_str().chars().all(|c| c.is_ascii_alphanumeric() || ":/._~-[]".contains(c))
    };
    let rule = "must be an address such as `http://mirror.example.org`, with no password or query";
    let url = Url::parse(text).ok().filter(is_plain).ok_or_else(|| Error::invalid("mirror", rule))?;
    let target = Target::of_url(&url).map_err(GrantError::Malformed)?;
    // Mirrors are usually quoted with this ending, which the sources have already.
    let root = url.as_str().trim_end_matches('/');
    let has_ending = url.path().trim_end_matches('/').ends_with("/debian");
    Ok((root.strip_suffix("/debian").filter(|_| has_ending).unwrap_or(root).to_owned(), target))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dockerfile_makes_the_same_image() {
        let file = include_str!("../../../../../deploy/box/Dockerfile");
        let (_, rest) = file.split_once("--no-install-recommends").unwrap();
        let listed = rest.split_whitespace().take_while(|word| *word != "&&").filter(|word| *word != "\\");
        assert_eq!(listed.collect::<Vec<_>>(), PACKAGES.split_whitespace().collect::<Vec<_>>());
        let settings: Vec<_> =
            file.lines().filter(|it| it.starts_with("FROM ") || it.starts_with("ENV ")).collect();
        let variables = VARIABLES.map(|(name, value)| format!("ENV {name}={value}"));
        assert_eq!(settings, [format!("FROM {BASE}")].into_iter().chain(variables).collect::<Vec<_>>());
    }

    #[test]
    fn a_package_is_never_an_option_a_removal_or_a_file() {
        assert!(["g++", "libc6:i386", "0ad", "jq=1.6-2.1~bpo12+1"].into_iter().all(is_package));
        for odd in ["", "-oDir=/", "git-", "./a.deb", "a/b", "a b", "a;b", "?name(.)", "a*", "a\n"] {
            assert!(!is_package(odd), "{odd}");
        }
    }

    #[test]
    fn a_mirror_is_the_only_host_and_is_taken_as_people_quote_it() {
        for (given, root, host) in [
            ("HTTP://Mirror.test/debian/", "http://mirror.test", "mirror.test:80"),
            ("https://mirror.test:8443/pub", "https://mirror.test:8443/pub", "mirror.test:8443"),
            ("http://debian", "http://debian", "debian:80"),
        ] {
            let recipe =
                Recipe::of(NewImageBuild { mirror: Some(given.into()), ..Default::default() }).unwrap();
            assert_eq!((recipe.mirror.as_str(), recipe.hosts), (root, vec![host.to_owned()]));
        }
        for odd in
            ["mirror.test", "file:///etc", "http://a:b@mirror.test", "http://m.test/#", "http://m.test/a&b"]
        {
            assert!(mirror_of(odd).is_err(), "{odd}");
        }
    }
}
