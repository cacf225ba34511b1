//! The read-only folder from which a service takes its certificate and its tokens. It is read at start.

use std::fmt::Display;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use rowhouse_contract::wire::{Door, Remote};
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};

use crate::server::site::ServiceName;

/// Long enough not to be guessed, and short enough for a door to read.
const TOKEN_LENGTHS: std::ops::RangeInclusive<usize> = 32..=255;

pub(super) struct Credentials {
    folder: PathBuf,
    authorities: Vec<u8>,
    chain: Vec<u8>,
}

impl Credentials {
    /// Checks the certificate as a caller will, so that a bad one is named here and not in a peer's log.
    pub(super) fn open(folder: &Path, service: ServiceName) -> anyhow::Result<Self> {
        let (ca, own) = (folder.join("ca.crt"), folder.join("tls.crt"));
        let authorities = read(&ca)?;

        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&authorities).flatten());
        let verifier =
            WebPkiServerVerifier::builder_with_provider(Arc::new(roots), default_provider().into());
        let verifier = verifier.build().map_err(|_| {
            damaged(&ca, "it holds no certificate", "Put the installation's authority there, in PEM form")
        })?;

        let Some(role) = service.role() else {
            return Ok(Self { folder: folder.to_owned(), authorities, chain: Vec::new() });
        };
        let (name, chain) = (role.certified_name(), read(&own)?);
        let remedy =
            format!("Put a certificate for {name} there, in PEM form and issued by the one in ca.crt");
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(&chain).flatten().collect();
        let (first, rest) =
            certificates.split_first().ok_or_else(|| damaged(&own, "it holds no certificate", &remedy))?;
        verifier
            .verify_server_cert(first, rest, &name.try_into()?, &[], UnixTime::now())
            .map_err(|error| damaged(&own, error, &remedy))?;
        // An edge that missed this would make a key of its own, which no other edge's boxes know.
        if service == ServiceName::Edge {
            read(&folder.join("box-signing.key"))?;
        }
        Ok(Self { folder: folder.to_owned(), authorities, chain })
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn door(&self, listen: SocketAddr) -> anyhow::Result<Door> {
        let path = self.folder.join("tls.key");
        // The parser's own message may quote a line of the key.
        Door::new(listen, &self.chain, &read(&path)?)
            .map_err(|_| damaged(&path, "it is not the key of tls.crt", "Put that key there, in PEM form"))
    }

    /// Nothing is looked up or dialled yet, so the callee may start later.
    pub(super) fn remote(
        &self,
        caller: ServiceName,
        callee: ServiceName,
        at: &str,
    ) -> anyhow::Result<Remote> {
        let role = callee.role().with_context(|| format!("The {callee} takes no calls."))?;
        Ok(Remote::new(at, role, &self.authorities, &self.tokens(caller, callee)?[0])?)
    }

    /// At least one. The caller sends the first, and the callee takes any.
    pub(super) fn tokens(&self, caller: ServiceName, callee: ServiceName) -> anyhow::Result<Vec<String>> {
        let path = self.folder.join(format!("{caller}-to-{callee}.token"));
        parse_tokens(&read(&path)?).ok_or_else(|| {
            let (least, most) = TOKEN_LENGTHS.into_inner();
            damaged(
                &path,
                format_args!(
                    "it must hold tokens of {least} to {most} characters without spaces, one on a line"
                ),
                &format!(
                    "Make one with `openssl rand -hex 32`, and give it to the {caller} and the {callee}"
                ),
            )
        })
    }
}

fn parse_tokens(contents: &[u8]) -> Option<Vec<String>> {
    let text = str::from_utf8(contents).ok()?.trim_start_matches('\u{feff}');
    let tokens: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let is_good =
        |token: &&str| TOKEN_LENGTHS.contains(&token.len()) && token.bytes().all(|b| b.is_ascii_graphic());
    (!tokens.is_empty() && tokens.iter().all(is_good))
        .then(|| tokens.into_iter().map(str::to_owned).collect())
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| {
        anyhow!(
            "{} cannot be read: {error}. Put it in the folder that `credentials` names, where user {} may read it.",
            path.display(),
            rustix::process::geteuid().as_raw()
        )
    })
}

fn damaged(path: &Path, cause: impl Display, remedy: &str) -> anyhow::Error {
    anyhow!("{} cannot be used: {cause}. {remedy}.", path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_bad_line_spoils_a_file_of_tokens() {
        let (new, old) = ("n".repeat(32), "o".repeat(255));
        let parse = |text: String| parse_tokens(text.as_bytes());
        assert_eq!(parse(format!("\u{feff}{new}\r\n\n {old}")).unwrap(), [new.as_str(), old.as_str()]);
        for bad in ["\n".into(), format!("{new}\nshort"), format!("{old}o"), format!("{new} {new}")] {
            assert_eq!(parse(bad), None);
        }
    }
}
