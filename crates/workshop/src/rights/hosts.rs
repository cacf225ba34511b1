//! The requests that a right allows, and whether one right lies within another.

use std::fmt;
use std::str::FromStr;

use rowhouse_contract::hosts::{HostPattern, Hosts, Target};
use rowhouse_contract::paths::{PathPattern, Readings};
use rowhouse_contract::proto::{EgressRule, Fault};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/// Where a send goes if it names no port.
const HTTPS_PORT: u16 = 443;

/// Written `[METHOD…] HOST[:PORT][/PATH]`, and matched as an egress rule is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostRight {
    pub host: HostPattern,
    /// In capitals. Empty for any.
    pub methods: Vec<String>,
    pub path: Option<PathPattern>,
}

/// One request with a secret. Only its query and its body are left open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SendRight {
    pub method: String,
    /// `HOST` for port 443, or `HOST:PORT`.
    pub host: String,
    pub path: String,
    pub secret: String,
}

impl HostRight {
    /// `None` if the rule cannot be read.
    pub fn of_rule(rule: &EgressRule) -> Option<Self> {
        let path = (!rule.path.is_empty()).then(|| rule.path.parse()).transpose().ok()?;
        Some(Self { host: rule.host.parse().ok()?, methods: rule.methods.clone(), path })
    }

    /// The rule that allows it.
    pub fn rule(&self) -> EgressRule {
        EgressRule {
            host: self.host.to_string(),
            methods: self.methods.clone(),
            path: self.path.as_ref().map(PathPattern::to_string).unwrap_or_default(),
            ..EgressRule::default()
        }
    }

    /// Whether this surely allows every request that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let has = |method: &String| {
            self.methods.iter().any(|own| own == method || (own == "GET" && method == "HEAD"))
        };
        let has_path = |own: &PathPattern| {
            // A `*` in the other's path is read as a letter here, which only a `*` of this one matches.
            other.path.as_ref().is_some_and(|path| own.surely_matches(&Readings::of(&path.to_string())))
        };
        covers_hosts(&self.host, &other.host)
            && (self.methods.is_empty() || !other.methods.is_empty() && other.methods.iter().all(has))
            && self.path.as_ref().is_none_or(has_path)
    }
}

impl From<HostPattern> for HostRight {
    fn from(host: HostPattern) -> Self {
        Self { host, methods: Vec::new(), path: None }
    }
}

fn covers_hosts(wide: &HostPattern, narrow: &HostPattern) -> bool {
    let is_beneath =
        |name: &str, parent: &str| name.strip_suffix(parent).is_some_and(|start| start.ends_with('.'));
    wide.port.is_none_or(|port| narrow.port == Some(port))
        && match (&wide.hosts, &narrow.hosts) {
            (Hosts::Any, _) => true,
            (Hosts::Beneath(parent), Hosts::Beneath(name)) => name == parent || is_beneath(name, parent),
            (Hosts::Beneath(parent), Hosts::Only(host)) => {
                host.name().is_some_and(|it| is_beneath(it, parent))
            }
            (wide, narrow) => wide == narrow,
        }
}

impl FromStr for HostRight {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        let mut words = text.split([' ', ',']).filter(|word| !word.is_empty());
        let place = words.next_back().unwrap_or_default();
        let mut methods: Vec<String> = Vec::new();
        for word in words {
            let method = method(word)?;
            if !methods.contains(&method) {
                methods.push(method);
            }
        }
        if place.contains("://") {
            return Err(Fault::new("The host has a scheme.", "Write it like `GET api.example.com/issues`."));
        }
        let (host, path) = place.split_at(place.find('/').unwrap_or(place.len()));
        Ok(Self {
            host: host.parse()?,
            methods,
            path: (!path.is_empty()).then(|| self::path(path)).transpose()?,
        })
    }
}

impl TryFrom<String> for HostRight {
    type Error = Fault;

    fn try_from(text: String) -> Result<Self, Fault> {
        text.parse()
    }
}

impl From<HostRight> for String {
    fn from(right: HostRight) -> Self {
        right.to_string()
    }
}

impl fmt::Display for HostRight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.methods.iter().try_for_each(|method| write!(f, "{method} "))?;
        self.host.fmt(f)?;
        self.path.as_ref().map_or(Ok(()), |path| path.fmt(f))
    }
}

impl SendRight {
    pub fn as_host(&self) -> Result<HostRight, Fault> {
        if self.host.contains('*') || self.path.contains('*') {
            return Err(Fault::new("A send has a `*`.", "Name its host and its path exactly."));
        }
        let Target { host, port } = Target::parse(&self.host, Some(HTTPS_PORT))?;
        Ok(HostRight {
            host: HostPattern { hosts: Hosts::Only(host), port: Some(port) },
            methods: vec![method(&self.method)?],
            path: Some(path(&self.path)?),
        })
    }

    pub(super) fn is(&self, method: &str, target: &Target, path: &str, secret: &str) -> bool {
        self.method.eq_ignore_ascii_case(method)
            && Target::parse(&self.host, Some(HTTPS_PORT)).is_ok_and(|own| own == *target)
            && path.split('?').next() == Some(self.path.as_str())
            && self.secret == secret
    }
}

fn method(word: &str) -> Result<String, Fault> {
    let known = METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(word));
    known.map(str::to_owned).ok_or_else(|| {
        Fault::new(
            "The grant has a method that is not known.",
            format!("Use some of {}.", METHODS.join(", ")),
        )
    })
}

/// Only ASCII, so that whoever approves it sees what it is.
fn path(text: &str) -> Result<PathPattern, Fault> {
    if !text.is_ascii() {
        return Err(Fault::new("The path has a character that is not ASCII.", "Percent-encode it."));
    }
    text.parse()
}
