//! The server's settings. Each is a flag, a `ROWHOUSE_*` variable and a key in `rowhouse.toml`, and is
//! taken from the first of those that has it.

mod file;
mod flags;
mod storage;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{anyhow, bail};
use ipnet::IpNet;
use rowhouse_broker::UpstreamProxy;
use rowhouse_edge::CertificateFiles;
use rowhouse_store::Storage;
use serde::Deserialize;
use url::Url;

pub(crate) use self::flags::Flags;
use super::exposure;
use super::logging::Log;
use super::previews::PreviewDoors;
use super::ssh::SshSettings;
use super::watcher::Outlets;
use crate::data_folder::DataFolder;

const DEFAULT_LISTEN: &str = "127.0.0.1:7420";
const DEFAULT_MAX_BOXES: usize = 200;
const DEFAULT_DISK_RESERVE_MIB: u32 = 256;

#[derive(Clone, Copy, Default, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Backend {
    #[default]
    Native,
    Docker,
    Kubernetes,
}

pub(super) struct Settings {
    pub(super) data: PathBuf,
    pub(super) listen: String,
    pub(super) public_url: Option<Url>,
    pub(super) certificate: Option<CertificateFiles>,
    pub(super) trusted_proxies: Vec<IpNet>,
    pub(super) ssh: SshSettings,
    pub(super) previews: PreviewDoors,
    pub(super) backend: Backend,
    pub(super) image: Option<String>,
    pub(super) runtime: Option<String>,
    pub(super) max_boxes: usize,
    pub(super) disk_reserve_mib: u32,
    pub(super) show: Vec<String>,
    pub(super) path: Vec<String>,
    pub(super) private_ranges: Vec<IpNet>,
    pub(super) upstream: Option<UpstreamProxy>,
    pub(super) telegram_api: Option<Url>,
    pub(super) storage: Storage,
    pub(super) model_titles: bool,
    pub(super) movable_clock: bool,
    pub(super) log: Log,
    pub(super) outlets: Outlets,
}

impl Settings {
    pub(super) fn load(flags: Flags, data: Option<PathBuf>) -> anyhow::Result<Self> {
        let data_or_default = |data: Option<PathBuf>| data.map_or_else(DataFolder::default_path, Ok);
        let file = match &flags.config {
            Some(path) => file::read(path, true)?,
            None => file::read(&data_or_default(data.clone())?.join("rowhouse.toml"), false)?,
        };
        let storage = storage::chosen(&flags, &file)?;
        let list = |names: Option<Vec<String>>| {
            names.into_iter().flatten().filter(|name| !name.is_empty()).collect()
        };
        let proxy = flags.upstream_proxy.or(file.upstream_proxy).or_else(|| usual("https_proxy"));
        let exceptions = flags.no_proxy.or(file.no_proxy).or_else(|| usual("no_proxy")).unwrap_or_default();
        let resolves =
            flags.dangerously_let_proxy_resolve.or(file.dangerously_let_proxy_resolve) == Some(true);
        let upstream =
            proxy.filter(|url| !url.is_empty()).map(|url| UpstreamProxy::new(&url, &exceptions, resolves));
        let telegram_api = flags.telegram_api.or(file.telegram_api).filter(|url| !url.is_empty());
        let public_url = flags.public_url.or(file.public_url).as_deref().map(origin).transpose()?;
        let (chain, key) = (flags.tls_certificate.or(file.tls_certificate), flags.tls_key.or(file.tls_key));
        let trusted_proxies =
            exposure::trusted_proxies(list(flags.trusted_proxies.or(file.trusted_proxies)))?;
        let has_proxy = !trusted_proxies.is_empty();
        Self {
            certificate: exposure::certificate_files(chain, key, public_url.as_ref())?,
            trusted_proxies,
            disk_reserve_mib: flags
                .disk_reserve_mib
                .or(file.disk_reserve_mib)
                .unwrap_or(DEFAULT_DISK_RESERVE_MIB),
            private_ranges: ranges(list(flags.private_ranges.or(file.private_ranges)))?,
            upstream: upstream.transpose()?,
            telegram_api: telegram_api.as_deref().map(bot_api).transpose()?,
            data: std::path::absolute(data_or_default(data.or(file.data))?)?,
            listen: flags.listen.or(file.listen).unwrap_or_else(|| DEFAULT_LISTEN.to_owned()),
            public_url,
            previews: PreviewDoors::new(
                flags.preview_domain.or(file.preview_domain),
                flags.preview_ports.or(file.preview_ports),
                has_proxy,
            )?,
            ssh: SshSettings::new(
                flags.ssh_listen.or(file.ssh_listen),
                flags.ssh_address.or(file.ssh_address),
            )?,
            backend: flags.backend.or(file.backend).unwrap_or_default(),
            image: flags.image.or(file.image).filter(|name| !name.is_empty()),
            runtime: flags.runtime.or(file.runtime).filter(|name| !name.is_empty()),
            max_boxes: flags.max_boxes.or(file.max_boxes).map_or(DEFAULT_MAX_BOXES, NonZeroUsize::get),
            show: list(flags.show.or(file.show)),
            path: list(flags.path.or(file.path)),
            storage,
            model_titles: flags.model_titles.or(file.model_titles).unwrap_or(true),
            movable_clock: flags.dangerously_movable_clock.or(file.dangerously_movable_clock) == Some(true),
            log: Log {
                level: flags.log.or(file.log).unwrap_or_default(),
                format: flags.log_format.or(file.log_format).unwrap_or_default(),
            },
            outlets: Outlets::new(
                [
                    flags.metrics_listen.or(file.metrics_listen),
                    flags.metrics_token.or(file.metrics_token),
                    flags.otlp_endpoint.or(file.otlp_endpoint),
                ],
                list(flags.otlp_headers.or(file.otlp_headers)),
                flags.otlp_seconds.or(file.otlp_seconds),
            )?,
        }
        .suited_to_backend()
    }

    /// A setting that went unheeded would leave the operator believing in a guard or a tool that is not there.
    fn suited_to_backend(self) -> anyhow::Result<Self> {
        let is_native = matches!(self.backend, Backend::Native);
        if is_native && self.runtime.is_some() {
            bail!("`runtime` does nothing for native boxes. Add `--backend docker`, or take it out.");
        }
        if !is_native && (!self.show.is_empty() || !self.path.is_empty()) {
            bail!(
                "`show` and `path` are only for native boxes, as a container sees nothing of this machine. Take them \
                 out, and put the programs in the image."
            );
        }
        Ok(self)
    }
}

/// One of the variables that programs commonly take their proxy from, in either letter case.
fn usual(variable: &str) -> Option<String> {
    std::env::var(variable).or_else(|_| std::env::var(variable.to_uppercase())).ok()
}

fn ranges(texts: Vec<String>) -> anyhow::Result<Vec<IpNet>> {
    let unreadable =
        |text| anyhow!("`private_ranges` has \"{text}\". Give networks, such as 34.118.224.0/20.");
    texts.iter().map(|text| text.trim().parse().map_err(|_| unreadable(text))).collect()
}

/// The refusal does not repeat `text`, as people paste a URL that has the token in it.
fn bot_api(text: &str) -> anyhow::Result<Url> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.as_str() == format!("{}{}", url.origin().ascii_serialization(), url.path())
            && !url.path().contains(':')
    };
    Url::parse(text).ok().filter(is_plain).ok_or_else(|| {
        anyhow!("`telegram_api` is no address of a server. Give one with no token or query, such as http://10.0.0.5:8081.")
    })
}

fn origin(text: &str) -> anyhow::Result<Url> {
    let is_origin = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.as_str() == format!("{}/", url.origin().ascii_serialization())
    };
    Url::parse(text).ok().filter(is_origin).ok_or_else(|| {
        anyhow!("`public_url` is \"{text}\". Give a scheme and a host with no path, such as https://agents.example.org.")
    })
}
