//! A release's keys, the stages of replacing one, and which files each service is given. Nothing here knows of
//! a cluster.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use clap::ValueEnum;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, ExtendedKeyUsagePurpose,
    IsCa, KeyPair, KeyUsagePurpose,
};
use rowhouse_contract::ids::random_bytes;
use serde::{Deserialize, Serialize};

use crate::server::site::ServiceName;

const EDGE_TO_BROKER: &str = "edge-to-broker.token";
const EDGE_TO_ORCHESTRATOR: &str = "edge-to-orchestrator.token";
const BROKER_TO_EDGE: &str = "broker-to-edge.token";
const WATCHER_TO_EDGE: &str = "watcher-to-edge.token";
const WATCHER_TO_BROKER: &str = "watcher-to-broker.token";
const WATCHER_TO_ORCHESTRATOR: &str = "watcher-to-orchestrator.token";
const WATCHER_TOKENS: [&str; 3] = [WATCHER_TO_EDGE, WATCHER_TO_BROKER, WATCHER_TO_ORCHESTRATOR];
const INTERNAL_AUTHORITY: &str = "ca.crt";
const BOX_SIGNING_KEY: &str = "box-signing.key";
const INTERCEPTION_AUTHORITY: &str = "authority.pem";
const MASTER_KEY: &str = "master.key";
const AUDIT_KEY: &str = "audit.key";
const RECOVERY_KEY: &str = rowhouse_broker::recovery::RECOVERY_FILE;

/// The endings of a file's successor and predecessor during a renewal.
const NEW: &str = ".new";
const OLD: &str = ".old";
/// The file that says which renewal is under way.
const RENEWAL: &str = "renewal.json";

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Nothing renews the internal certificates by itself, so they must not run out on an installation in use.
const CERTIFICATE_DAYS: u32 = 20 * 365;

pub(super) const SERVICES: [ServiceName; 4] =
    [ServiceName::Edge, ServiceName::Broker, ServiceName::Orchestrator, ServiceName::Watcher];

pub(super) type Files = BTreeMap<String, Vec<u8>>;

/// The audit key is not among these, as the records so far can be checked with no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    /// The tokens with which the services call one another
    Tokens,
    /// The services' certificates and their authority. Running boxes are stopped
    InternalTls,
    /// The key with which edges open boxes. Running boxes are stopped
    BoxSigningKey,
    /// The authority with which brokers stand in for hosts. Running boxes are stopped
    InterceptionCa,
    /// The key that seals secrets
    MasterKey,
}

/// Pods of one stage work with those of the next, so they can be restarted one by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Stage {
    /// The old one is used, and the new one is accepted too.
    Added,
    /// The new one is used, and the old one is accepted too.
    Switched,
    /// The old one is gone.
    Retired,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Renewal {
    pub(super) kind: Kind,
    pub(super) stage: Stage,
}

pub(super) struct Keys(pub(super) Files);

impl Keys {
    pub(super) fn generate() -> anyhow::Result<Self> {
        let mut files = Files::from([(AUDIT_KEY.to_owned(), rowhouse_broker::new_key_file().to_vec())]);
        files.insert(RECOVERY_KEY.to_owned(), rowhouse_broker::recovery::new_recovery_file().to_vec());
        for kind in Kind::value_variants() {
            files.extend(kind.generate()?);
        }
        Ok(Self(files))
    }

    pub(super) fn renewal(&self) -> anyhow::Result<Option<Renewal>> {
        let renewal = self.0.get(RENEWAL).map(|text| serde_json::from_slice(text)).transpose();
        renewal.ok().with_context(|| damaged(RENEWAL))
    }

    /// Moves the renewal under way to its next stage or its end. If there is none, it begins one of `kind`.
    pub(super) fn advance(&mut self, kind: Kind) -> anyhow::Result<()> {
        let renewal = match self.renewal()? {
            None => {
                self.0.extend(kind.generate()?.into_iter().map(|(name, new)| (name + NEW, new)));
                Renewal { kind, stage: Stage::Added }
            }
            Some(Renewal { kind, stage: Stage::Added }) => {
                let added: Files = self.0.extract_if(.., |name, _| name.ends_with(NEW)).collect();
                for (name, new) in added {
                    let name = name.trim_end_matches(NEW);
                    let old = self.0.insert(name.to_owned(), new).with_context(|| damaged(name))?;
                    self.0.insert(format!("{name}{OLD}"), old);
                }
                Renewal { kind, stage: Stage::Switched }
            }
            Some(Renewal { kind, stage: Stage::Switched }) => {
                self.0.retain(|name, _| !name.ends_with(OLD));
                Renewal { kind, stage: Stage::Retired }
            }
            Some(Renewal { stage: Stage::Retired, .. }) => {
                self.0.remove(RENEWAL);
                return Ok(());
            }
        };
        self.0.insert(RENEWAL.to_owned(), serde_json::to_vec(&renewal)?);
        Ok(())
    }

    /// The service's `credentials` folder. `roots` are the public authorities that boxes trust.
    pub(super) fn credentials(&self, service: ServiceName, roots: &[u8]) -> anyhow::Result<Files> {
        let mut files = Files::new();
        for ending in ["crt", "key"].into_iter().filter(|_| service.role().is_some()) {
            files.insert(format!("tls.{ending}"), self.in_use(&format!("{service}.{ending}"))?.to_vec());
        }
        // Of the former, a service uses the first and accepts any. Of the latter it can have only one.
        let (lists, singles): (&[&str], &[&str]) = match service {
            ServiceName::Edge => {
                (&[EDGE_TO_BROKER, EDGE_TO_ORCHESTRATOR, BROKER_TO_EDGE, WATCHER_TO_EDGE], &[BOX_SIGNING_KEY])
            }
            ServiceName::Broker => (
                &[EDGE_TO_BROKER, BROKER_TO_EDGE, WATCHER_TO_BROKER, MASTER_KEY],
                &[AUDIT_KEY, RECOVERY_KEY, INTERCEPTION_AUTHORITY],
            ),
            ServiceName::Orchestrator => (&[EDGE_TO_ORCHESTRATOR, WATCHER_TO_ORCHESTRATOR], &[]),
            ServiceName::Watcher => (&WATCHER_TOKENS, &[]),
        };
        for &name in lists.iter().chain([&INTERNAL_AUTHORITY]) {
            files.insert(name.to_owned(), self.accepted(name)?.concat());
        }
        for &name in singles {
            files.insert(name.to_owned(), self.in_use(name)?.to_vec());
        }
        if service == ServiceName::Orchestrator {
            let (mut trusted, mut authorities) = (roots.to_vec(), self.accepted(INTERCEPTION_AUTHORITY)?);
            // Which of two is in use is nothing to a box, so changing over leaves this file as it is.
            authorities.sort_unstable();
            for authority in authorities {
                trusted.extend(
                    certificate_in(authority).with_context(|| damaged(INTERCEPTION_AUTHORITY))?.bytes(),
                );
            }
            files.insert("trust.pem".to_owned(), trusted);
        }
        Ok(files)
    }

    fn in_use(&self, name: &str) -> anyhow::Result<&[u8]> {
        self.0.get(name).map(Vec::as_slice).with_context(|| damaged(name))
    }

    fn accepted(&self, name: &str) -> anyhow::Result<Vec<&[u8]>> {
        let others = [NEW, OLD].into_iter().filter_map(|ending| self.0.get(&format!("{name}{ending}")));
        Ok([self.in_use(name)?].into_iter().chain(others.map(Vec::as_slice)).collect())
    }
}

impl Kind {
    fn generate(self) -> anyhow::Result<Files> {
        let file = |name: &str, content: &[u8]| (name.to_owned(), content.to_vec());
        let token = |name| file(name, (hex::encode(random_bytes::<32>()) + "\n").as_bytes());
        Ok(match self {
            Self::Tokens => [EDGE_TO_BROKER, EDGE_TO_ORCHESTRATOR, BROKER_TO_EDGE]
                .into_iter()
                .chain(WATCHER_TOKENS)
                .map(token)
                .collect(),
            Self::InternalTls => certificates()?,
            Self::BoxSigningKey => [file(BOX_SIGNING_KEY, &random_bytes::<32>())].into(),
            Self::InterceptionCa => [file(INTERCEPTION_AUTHORITY, &rowhouse_broker::new_authority()?)].into(),
            Self::MasterKey => [file(MASTER_KEY, &rowhouse_broker::new_key_file())].into(),
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// The authority's own key is not kept, so nobody can make a fourth certificate.
fn certificates() -> Result<Files, rcgen::Error> {
    let now = rcgen::date_time_ymd(1970, 1, 1) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let named = |name: &str, hosts: Vec<String>| {
        let mut params = CertificateParams::new(hosts)?;
        (params.not_before, params.not_after) = (now - DAY, now + DAY * CERTIFICATE_DAYS);
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::CommonName, name);
        Ok::<_, rcgen::Error>((params, KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?))
    };
    let (mut params, key) = named("Rowhouse services", Vec::new())?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(params, key)?;

    let mut files = Files::from([(INTERNAL_AUTHORITY.to_owned(), authority.pem().into())]);
    for service in SERVICES {
        let Some(role) = service.role() else { continue };
        let name = role.certified_name();
        let (mut params, key) = named(name, vec![name.to_owned()])?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        files.insert(format!("{service}.crt"), params.signed_by(&key, &authority)?.pem().into());
        files.insert(format!("{service}.key"), key.serialize_pem().into());
    }
    Ok(files)
}

/// Without the key, wherever in the file that stands.
fn certificate_in(authority: &[u8]) -> Option<String> {
    let (begin, end) = ("-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----");
    let (body, _) = str::from_utf8(authority).ok()?.split_once(begin)?.1.split_once(end)?;
    Some(format!("{begin}{body}{end}\n"))
}

fn damaged(name: &str) -> String {
    format!("The Secret with the release's keys has no usable `{name}`. Restore it from a backup.")
}

#[cfg(test)]
mod tests;
