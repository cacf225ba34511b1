//! TLS on the public port, from files that are read again when they are renewed.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::{Deserialize, Serialize};
use tokio_rustls::TlsAcceptor;

/// The files are looked at before a handshake, but no more often than this.
const LOOK_GAP: Duration = Duration::from_secs(1);

const FILE_BYTES: u64 = 1 << 20;

/// Both are PEM, and may be one file.
#[derive(Clone, Serialize, Deserialize)]
pub struct CertificateFiles {
    pub chain: PathBuf,
    pub key: PathBuf,
}

/// A chain, and the key that is known to belong to it.
pub struct Certificate {
    pem: Vec<u8>,
    config: Arc<ServerConfig>,
}

#[derive(Debug, thiserror::Error)]
pub enum CertificateError {
    #[error("{} cannot be read: {}. Check its path, and that Rowhouse's user may read it.", .0.display(), .1)]
    Unreadable(PathBuf, std::io::Error),
    #[error("{} holds no certificate. Give `tls_certificate` the whole chain as PEM, such as fullchain.pem.", .0.display())]
    NoCertificate(PathBuf),
    #[error("{} holds no private key. Give `tls_key` a PEM key that has no passphrase, such as privkey.pem.", .0.display())]
    NoKey(PathBuf),
    #[error(
        "The certificate cannot be used with that key ({0}). Name the key that it was issued for, and put the \
         server's own certificate first in the chain."
    )]
    Unusable(rustls::Error),
}

impl CertificateFiles {
    pub fn read(&self) -> Result<Certificate, CertificateError> {
        let (chain_pem, key_pem) = (contents(&self.chain)?, contents(&self.key)?);
        let chain: Vec<_> =
            CertificateDer::pem_slice_iter(&chain_pem).collect::<Result<_, _>>().unwrap_or_default();
        if chain.is_empty() {
            return Err(CertificateError::NoCertificate(self.chain.clone()));
        }
        let key =
            PrivateKeyDer::from_pem_slice(&key_pem).map_err(|_| CertificateError::NoKey(self.key.clone()))?;
        let mut config = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(CertificateError::Unusable)?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        let pem = if self.chain == self.key { chain_pem } else { [chain_pem, key_pem].join(&b'\n') };
        Ok(Certificate { pem, config: Arc::new(config) })
    }
}

impl Certificate {
    /// The chain and the key, as one file.
    pub fn pem(&self) -> &[u8] {
        &self.pem
    }
}

fn contents(path: &Path) -> Result<Vec<u8>, CertificateError> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(FILE_BYTES).read_to_end(&mut bytes))
        .map_err(|error| CertificateError::Unreadable(path.to_owned(), error))?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).map(<[u8]>::to_vec).unwrap_or(bytes))
}

/// Keeps the last good certificate, as a renewal replaces its two files one after the other.
pub struct Renewals {
    files: CertificateFiles,
    current: Certificate,
    last_complaint: String,
}

impl Renewals {
    pub fn begin(files: CertificateFiles) -> Result<Self, CertificateError> {
        Ok(Self { current: files.read()?, files, last_complaint: String::new() })
    }

    pub fn current(&self) -> &Certificate {
        &self.current
    }

    /// Whether there is a new one.
    pub fn look(&mut self) -> bool {
        match self.files.read() {
            Ok(found) => {
                self.last_complaint.clear();
                let is_new = found.pem != self.current.pem;
                // The old one has the sessions that clients resume.
                if is_new {
                    self.current = found;
                }
                is_new
            }
            Err(error) => {
                let complaint = error.to_string();
                if complaint != self.last_complaint {
                    tracing::warn!("the old TLS certificate stays in use: {complaint}");
                }
                self.last_complaint = complaint;
                false
            }
        }
    }
}

pub(crate) struct Tls(Mutex<(Renewals, Instant)>);

impl Tls {
    pub(crate) fn new(files: CertificateFiles) -> Result<Self, CertificateError> {
        Ok(Self(Mutex::new((Renewals::begin(files)?, Instant::now()))))
    }

    pub(crate) fn acceptor(&self) -> TlsAcceptor {
        let (renewals, looked_at) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if looked_at.elapsed() >= LOOK_GAP {
            *looked_at = Instant::now();
            if renewals.look() {
                tracing::info!("a new TLS certificate is in use");
            }
        }
        TlsAcceptor::from(renewals.current.config.clone())
    }
}
