//! How the public port faces a network: with TLS of its own, behind a proxy, or in the clear.

use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::fchown;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{anyhow, bail, ensure};
use ipnet::IpNet;
use rowhouse_edge::{Certificate, CertificateFiles, Renewals};
use rowhouse_orchestrator::native::template::Template;
use rowhouse_sandbox::Account;
use rowhouse_sandbox::root::{Access, Content, Entry};
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::installation::Installation;
use super::settings::Settings;
use crate::client::is_loopback;

/// Among the sockets, and in the edge's root: the folder with `up`'s copy of the certificate and its key.
const FOLDER: &str = "tls";
const COPY: &str = "certificate.pem";

/// How often `up` looks for a renewed certificate.
const RENEWAL_CHECK: Duration = Duration::from_secs(2);

/// What an edge is told.
#[derive(Serialize, Deserialize)]
pub(super) struct Exposure {
    pub(super) certificate: Option<CertificateFiles>,
    pub(super) trusted_proxies: Vec<String>,
}

impl Exposure {
    pub(super) fn of(settings: &Settings) -> Self {
        let trusted_proxies = settings.trusted_proxies.iter().map(ToString::to_string).collect();
        Self { certificate: settings.certificate.clone(), trusted_proxies }
    }
}

pub(super) fn certificate_files(
    chain: Option<String>,
    key: Option<String>,
    public_url: Option<&Url>,
) -> anyhow::Result<Option<CertificateFiles>> {
    let (chain, key) = match [chain, key].map(|path| path.filter(|path| !path.is_empty())) {
        [None, None] => return Ok(None),
        [Some(chain), Some(key)] => (std::path::absolute(chain)?, std::path::absolute(key)?),
        _ => bail!("Only one of `tls_certificate` and `tls_key` is set. Set both, or neither."),
    };
    ensure!(
        public_url.is_some_and(|url| url.scheme() == "https"),
        "With TLS, links must carry the name that is in the certificate. Set `public_url` to it, such as \
         https://agents.example.org:7420."
    );
    Ok(Some(CertificateFiles { chain, key }))
}

pub(super) fn trusted_proxies(texts: Vec<String>) -> anyhow::Result<Vec<IpNet>> {
    let read = |text: &String| {
        let trimmed = text.trim();
        let range = trimmed.parse().or_else(|_| trimmed.parse::<IpAddr>().map(IpNet::from)).map_err(|_| {
            anyhow!("`trusted_proxies` has \"{text}\". Give addresses or networks, such as 127.0.0.1 or 10.0.0.0/8.")
        })?;
        ensure!(
            range.prefix_len() > 0,
            "`trusted_proxies` has \"{text}\", so anyone could claim any address. Give only your proxy's."
        );
        Ok(range)
    };
    texts.iter().map(read).collect()
}

/// What the operator should know, if passwords would cross a network in the clear.
pub(super) fn warning(settings: &Settings, bound: SocketAddr, public_url: &Url) -> Option<String> {
    let is_port_open = !bound.ip().to_canonical().is_loopback();
    let is_plain = match public_url.scheme() {
        "http" => is_port_open || !is_loopback(public_url),
        _ => is_port_open && settings.certificate.is_none() && settings.trusted_proxies.is_empty(),
    };
    is_plain.then(|| {
        let remedy = match settings.trusted_proxies.is_empty() {
            true => "Set `tls_certificate` and `tls_key`, or put a proxy with TLS in front and name it in `trusted_proxies`",
            false => "Give the proxy in front TLS, and `public_url` an https address",
        };
        format!(
            "Rowhouse can be reached over plain HTTP, so anyone on the network can read passwords and conversations. {remedy}."
        )
    })
}

/// Keeps a copy of the certificate where the edge can read it, until it is dropped.
///
/// The files are often root's alone, and links that a renewal replaces, so they cannot be mounted for the edge.
pub(super) struct Provided {
    copy: PathBuf,
    _renewing: AbortOnDropHandle<()>,
}

pub(super) fn provide(
    settings: &Settings,
    installation: &Installation,
    boxes_see: &Template,
) -> anyhow::Result<Option<Provided>> {
    let Some(files) = &settings.certificate else { return Ok(None) };
    let mut renewals = Renewals::begin(files.clone())?;
    ensure!(
        !is_shown(&files.key.canonicalize()?, boxes_see),
        "`tls_key` names {}, which is in sight of every box. Move it out of /usr and the folders in `show`.",
        files.key.display()
    );
    let (folder, account) = (installation.data.run().join(FOLDER), installation.account);
    installation.service_folder(&folder)?;
    write_copy(&folder, renewals.current(), account)?;

    let copy = folder.join(COPY);
    let renewing = tokio::spawn(async move {
        let mut is_due = false;
        loop {
            tokio::time::sleep(RENEWAL_CHECK).await;
            is_due |= renewals.look();
            is_due = is_due
                && write_copy(&folder, renewals.current(), account)
                    .inspect_err(|error| tracing::warn!(%error, "the new TLS certificate is not in use yet"))
                    .is_err();
        }
    });
    Ok(Some(Provided { copy, _renewing: AbortOnDropHandle::new(renewing) }))
}

impl Drop for Provided {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.copy);
    }
}

/// The exposure as the confined edge has it. What that takes is added to its `root`.
pub(super) fn confine(settings: &Settings, installation: &Installation, root: &mut Vec<Entry>) -> Exposure {
    let mut exposure = Exposure::of(settings);
    if let Some(files) = &mut exposure.certificate {
        let inside = Path::new("/").join(FOLDER);
        *files = CertificateFiles { chain: inside.join(COPY), key: inside.join(COPY) };
        root.push(Entry::host(inside, installation.data.run().join(FOLDER), Access::ReadOnly));
    }
    exposure
}

fn write_copy(folder: &Path, certificate: &Certificate, account: Account) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(certificate.pem())?;
    fchown(draft.as_file(), Some(account.uid), None)?;
    draft.persist(folder.join(COPY))?;
    Ok(())
}

/// Whether a box has this file, at the path that it has on the host.
pub(super) fn is_shown(file: &Path, boxes_see: &Template) -> bool {
    let mut covering = boxes_see.entries.iter().rev().filter(|entry| file.starts_with(&entry.at));
    covering.next().is_some_and(|entry| entry.content != Content::Hidden && entry.source().is_some())
}
