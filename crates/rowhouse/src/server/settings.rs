//! The server's settings. Each is a flag, a `ROWHOUSE_*` variable and a key in `rowhouse.toml`, and is
//! taken from the first of those that has it.

use std::io::ErrorKind;
use std::num::{NonZeroU16, NonZeroUsize};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};
use clap::builder::BoolishValueParser;
use ipnet::IpNet;
use rowhouse_broker::UpstreamProxy;
use rowhouse_edge::CertificateFiles;
use rowhouse_store::objects::{Bucket, BucketSettings, Place};
use rowhouse_store::{Postgres, Storage};
use serde::Deserialize;
use url::Url;

use super::exposure;
use super::logging::{Log, LogFormat, LogLevel};
use super::watcher::Outlets;
use crate::data_folder::DataFolder;

const DEFAULT_LISTEN: &str = "127.0.0.1:7420";
const DEFAULT_MAX_BOXES: usize = 200;
const DEFAULT_DISK_RESERVE_MIB: u32 = 256;

#[derive(Default, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
#[command(next_help_heading = "Settings")]
pub(crate) struct Flags {
    /// A file of settings [default: rowhouse.toml in the data folder, if it is there]
    #[arg(long, env = "ROWHOUSE_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,

    /// `--data` is a global flag, so only the file sets this field.
    #[arg(skip)]
    data: Option<PathBuf>,

    /// The address to listen on. 0.0.0.0:7420 opens Rowhouse to your network [default: 127.0.0.1:7420]
    #[arg(long, env = "ROWHOUSE_LISTEN", value_name = "ADDR")]
    listen: Option<String>,

    /// The address that people open, if that is a name or a proxy stands in front
    #[arg(long, env = "ROWHOUSE_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,

    /// Speak HTTPS with this certificate chain, as PEM. A renewed one is taken up without a restart
    #[arg(long, env = "ROWHOUSE_TLS_CERTIFICATE", value_name = "FILE")]
    tls_certificate: Option<String>,

    /// That certificate's private key, as PEM
    #[arg(long, env = "ROWHOUSE_TLS_KEY", value_name = "FILE")]
    tls_key: Option<String>,

    /// The address or network of a proxy in front, whose X-Forwarded-For is believed
    #[arg(long, env = "ROWHOUSE_TRUSTED_PROXIES", value_name = "CIDR", value_delimiter = ',')]
    trusted_proxies: Option<Vec<String>>,

    /// What boxes are made of [default: native]
    #[arg(long, env = "ROWHOUSE_BACKEND")]
    backend: Option<Backend>,

    /// The image that containers are made from [default: rowhouse-box]
    #[arg(long, env = "ROWHOUSE_IMAGE", value_name = "REF")]
    image: Option<String>,

    /// What runs containers in place of the default, such as runsc for gVisor
    #[arg(long, env = "ROWHOUSE_RUNTIME", value_name = "NAME")]
    runtime: Option<String>,

    /// The most boxes that run at once [default: 200]
    #[arg(long, env = "ROWHOUSE_MAX_BOXES", value_name = "N")]
    max_boxes: Option<NonZeroUsize>,

    /// Boxes are stopped when the data folder's disk has less than this free, or 0 for never [default: 256]
    #[arg(long, env = "ROWHOUSE_DISK_RESERVE_MIB", value_name = "MIB")]
    disk_reserve_mib: Option<u32>,

    /// Show boxes a host folder, read-only, or a toolchain: rustup, nvm, pyenv
    #[arg(long, env = "ROWHOUSE_SHOW", value_name = "DIR", value_delimiter = ',')]
    show: Option<Vec<String>>,

    /// Put a shown folder at the front of the PATH in boxes
    #[arg(long, env = "ROWHOUSE_PATH", value_name = "DIR", value_delimiter = ',')]
    path: Option<Vec<String>>,

    /// A network that boxes may not reach, though its addresses look public
    #[arg(long, env = "ROWHOUSE_PRIVATE_RANGES", value_name = "CIDR", value_delimiter = ',')]
    private_ranges: Option<Vec<String>>,

    /// The proxy through which this machine reaches the internet, or "" for none [default: $HTTPS_PROXY]
    #[arg(long, env = "ROWHOUSE_UPSTREAM_PROXY", value_name = "URL", hide_env_values = true)]
    upstream_proxy: Option<String>,

    /// The hosts that are reached without that proxy, with commas between them [default: $NO_PROXY]
    #[arg(long, env = "ROWHOUSE_NO_PROXY", value_name = "HOSTS")]
    no_proxy: Option<String>,

    /// Give that proxy names instead of checked addresses. It must then keep boxes from private networks
    #[arg(long, env = "ROWHOUSE_DANGEROUSLY_LET_PROXY_RESOLVE", value_name = "BOOL")]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    dangerously_let_proxy_resolve: Option<bool>,

    /// A PostgreSQL database, as postgres://USER:PASSWORD@HOST/DATABASE [default: SQLite, in the data folder]
    #[arg(long, env = "ROWHOUSE_DATABASE", value_name = "URL", hide_env_values = true)]
    database: Option<String>,

    /// Where large content is kept: a folder, or s3://BUCKET/PREFIX [default: in the data folder]
    #[arg(long, env = "ROWHOUSE_OBJECTS", value_name = "PLACE")]
    objects: Option<String>,

    /// The folder that scheduled backups go to, best on another disk [default: in the data folder]
    #[arg(long, env = "ROWHOUSE_BACKUPS", value_name = "DIR")]
    backups: Option<String>,

    /// The S3 server [default: Amazon's, in the region]
    #[arg(long, env = "ROWHOUSE_S3_ENDPOINT", value_name = "URL")]
    s3_endpoint: Option<String>,

    /// The bucket's region [default: us-east-1]
    #[arg(long, env = "ROWHOUSE_S3_REGION", value_name = "NAME")]
    s3_region: Option<String>,

    /// The id of the key for the bucket
    #[arg(long, env = "ROWHOUSE_S3_ACCESS_KEY_ID", value_name = "ID")]
    s3_access_key_id: Option<String>,

    /// That key's secret. Other users can see a flag, so prefer the variable or the file
    #[arg(long, env = "ROWHOUSE_S3_SECRET_ACCESS_KEY", value_name = "SECRET", hide_env_values = true)]
    s3_secret_access_key: Option<String>,

    /// The authorities that may vouch for the S3 server, as PEM [default: the system's]
    #[arg(long, env = "ROWHOUSE_S3_CA_FILE", value_name = "FILE")]
    s3_ca_file: Option<String>,

    /// Have a model write each conversation's title, which takes one small call [default: true]
    #[arg(long, env = "ROWHOUSE_MODEL_TITLES", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    model_titles: Option<bool>,

    /// How much to log [default: info]
    #[arg(long, env = "ROWHOUSE_LOG", value_name = "LEVEL")]
    log: Option<LogLevel>,

    /// How each line of the log is written [default: text]
    #[arg(long, env = "ROWHOUSE_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<LogFormat>,

    /// Let Prometheus scrape the watcher at this address, such as 127.0.0.1:7426 [default: no port]
    #[arg(long, env = "ROWHOUSE_METRICS_LISTEN", value_name = "ADDR")]
    metrics_listen: Option<String>,

    /// The bearer token that a scrape must bring. Other users can see a flag, so prefer the variable or the file
    #[arg(long, env = "ROWHOUSE_METRICS_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    metrics_token: Option<String>,

    /// Push metrics to this OTLP/HTTP receiver, such as http://collector:4318
    #[arg(long, env = "ROWHOUSE_OTLP_ENDPOINT", value_name = "URL")]
    otlp_endpoint: Option<String>,

    /// A header for each push
    #[arg(long, env = "ROWHOUSE_OTLP_HEADERS", value_name = "NAME=VALUE", value_delimiter = ',')]
    #[arg(hide_env_values = true)]
    otlp_headers: Option<Vec<String>>,

    /// The time between pushes [default: 30]
    #[arg(long, env = "ROWHOUSE_OTLP_SECONDS", value_name = "N")]
    otlp_seconds: Option<NonZeroU16>,
}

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
    pub(super) backend: Backend,
    pub(super) image: Option<String>,
    pub(super) runtime: Option<String>,
    pub(super) max_boxes: usize,
    pub(super) disk_reserve_mib: u32,
    pub(super) show: Vec<String>,
    pub(super) path: Vec<String>,
    pub(super) private_ranges: Vec<IpNet>,
    pub(super) upstream: Option<UpstreamProxy>,
    pub(super) storage: Storage,
    pub(super) model_titles: bool,
    pub(super) log: Log,
    pub(super) outlets: Outlets,
}

impl Flags {
    pub(super) fn of_database(config: Option<PathBuf>, database: Option<String>) -> Self {
        Self { config, database, ..Self::default() }
    }
}

impl Settings {
    pub(super) fn load(flags: Flags, data: Option<PathBuf>) -> anyhow::Result<Self> {
        let data_or_default = |data: Option<PathBuf>| data.map_or_else(DataFolder::default_path, Ok);
        let file = match &flags.config {
            Some(path) => read(path, true)?,
            None => read(&data_or_default(data.clone())?.join("rowhouse.toml"), false)?,
        };
        let storage = storage(&flags, &file)?;
        let list = |names: Option<Vec<String>>| {
            names.into_iter().flatten().filter(|name| !name.is_empty()).collect()
        };
        let proxy = flags.upstream_proxy.or(file.upstream_proxy).or_else(|| usual("https_proxy"));
        let exceptions = flags.no_proxy.or(file.no_proxy).or_else(|| usual("no_proxy")).unwrap_or_default();
        let resolves =
            flags.dangerously_let_proxy_resolve.or(file.dangerously_let_proxy_resolve) == Some(true);
        let upstream =
            proxy.filter(|url| !url.is_empty()).map(|url| UpstreamProxy::new(&url, &exceptions, resolves));
        let public_url = flags.public_url.or(file.public_url).as_deref().map(origin).transpose()?;
        let (chain, key) = (flags.tls_certificate.or(file.tls_certificate), flags.tls_key.or(file.tls_key));
        Self {
            certificate: exposure::certificate_files(chain, key, public_url.as_ref())?,
            trusted_proxies: exposure::trusted_proxies(list(flags.trusted_proxies.or(file.trusted_proxies)))?,
            disk_reserve_mib: flags
                .disk_reserve_mib
                .or(file.disk_reserve_mib)
                .unwrap_or(DEFAULT_DISK_RESERVE_MIB),
            private_ranges: ranges(list(flags.private_ranges.or(file.private_ranges)))?,
            upstream: upstream.transpose()?,
            data: std::path::absolute(data_or_default(data.or(file.data))?)?,
            listen: flags.listen.or(file.listen).unwrap_or_else(|| DEFAULT_LISTEN.to_owned()),
            public_url,
            backend: flags.backend.or(file.backend).unwrap_or_default(),
            image: flags.image.or(file.image).filter(|name| !name.is_empty()),
            runtime: flags.runtime.or(file.runtime).filter(|name| !name.is_empty()),
            max_boxes: flags.max_boxes.or(file.max_boxes).map_or(DEFAULT_MAX_BOXES, NonZeroUsize::get),
            show: list(flags.show.or(file.show)),
            path: list(flags.path.or(file.path)),
            storage,
            model_titles: flags.model_titles.or(file.model_titles).unwrap_or(true),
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
        if is_native && (self.image.is_some() || self.runtime.is_some()) {
            bail!(
                "`image` and `runtime` do nothing for native boxes. Add `--backend docker`, or take them out."
            );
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

/// An empty value is the default, as a template has no other way to leave a variable out.
fn storage(flags: &Flags, file: &Flags) -> anyhow::Result<Storage> {
    let get = |field: fn(&Flags) -> &Option<String>| {
        field(flags).as_ref().or(field(file).as_ref()).filter(|value| !value.is_empty()).cloned()
    };
    let objects = match get(|from| &from.objects) {
        None => Place::Beside,
        Some(url) if url.contains("://") => {
            let settings = BucketSettings {
                endpoint: get(|from| &from.s3_endpoint),
                region: get(|from| &from.s3_region),
                access_key_id: get(|from| &from.s3_access_key_id),
                secret_access_key: get(|from| &from.s3_secret_access_key),
                ca_file: get(|from| &from.s3_ca_file).map(PathBuf::from),
            };
            Place::Bucket(Bucket::parse(&url, settings)?)
        }
        Some(folder) => Place::Folder(std::path::absolute(folder)?),
    };
    let database =
        get(|from| &from.database).map(|url| Postgres::parse(&url, std::env::var("PGPASSWORD").ok()));
    let backups = get(|from| &from.backups).map(std::path::absolute).transpose()?;
    Ok(Storage { database: database.transpose()?, objects, backups })
}

/// One of the variables that programs commonly take their proxy from, in either letter case.
fn usual(variable: &str) -> Option<String> {
    std::env::var(variable).or_else(|_| std::env::var(variable.to_uppercase())).ok()
}

fn read(path: &Path, required: bool) -> anyhow::Result<Flags> {
    let name = path.display();
    let text = match std::fs::read_to_string(path) {
        Ok(text) => text,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) && !required => {
            return Ok(Flags::default());
        }
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            bail!("{name} is not UTF-8 text. Save it as UTF-8.")
        }
        Err(error) => bail!("{name} cannot be read: {error}. Check its path and its permissions."),
    };
    let mut file: Flags = toml::from_str(&text).map_err(|error| {
        let error = without_secret(&error, &text);
        anyhow!(
            "{name} has a bad setting.\n{error}Correct or remove it. `rowhouse up --help` lists the settings."
        )
    })?;
    file.data = file.data.map(|data| path.with_file_name("").join(data));
    let places = [&mut file.objects, &mut file.backups, &mut file.tls_certificate, &mut file.tls_key]
        .into_iter()
        .flatten();
    for place in places.filter(|place| !place.is_empty() && !place.contains("://")) {
        *place = path.with_file_name("").join(&*place).to_string_lossy().into_owned();
    }
    Ok(file)
}

/// The parser quotes the line that it refuses, which may hold a password or a key.
fn without_secret(error: &toml::de::Error, text: &str) -> String {
    let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
    let index = before.matches('\n').count();
    let line = text.lines().nth(index).unwrap_or_default().to_lowercase();
    if ["://", "database", "s3", "secret", "key", "pass", "token", "otlp", "auth"]
        .iter()
        .any(|sign| line.contains(sign))
    {
        // A value of the wrong type is quoted in the message too.
        let message = error.message().split_once('"').map(|(start, _)| start.trim_end());
        format!("Line {}: {}\n", index + 1, message.unwrap_or(error.message()))
    } else {
        error.to_string()
    }
}

fn ranges(texts: Vec<String>) -> anyhow::Result<Vec<IpNet>> {
    let unreadable =
        |text| anyhow!("`private_ranges` has \"{text}\". Give networks, such as 34.118.224.0/20.");
    texts.iter().map(|text| text.trim().parse().map_err(|_| unreadable(text))).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &str, flags: Flags) -> anyhow::Result<Settings> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("rowhouse.toml"), file).unwrap();
        Settings::load(flags, Some(folder.path().to_owned()))
    }

    #[test]
    fn a_flag_wins_over_the_file_and_the_file_over_the_default() {
        let flags = Flags { listen: Some("127.0.0.1:2".into()), ..Flags::default() };
        let settings = load("\u{feff}listen = '127.0.0.1:1'\r\nmax_boxes = 7\r\n", flags).unwrap();
        assert_eq!((settings.listen.as_str(), settings.max_boxes), ("127.0.0.1:2", 7));
        assert!(settings.show.is_empty() && settings.public_url.is_none());
    }

    #[test]
    fn a_bad_setting_is_named() {
        for (file, named) in [
            ("lisen = 'x'", "unknown field `lisen`"),
            ("max_boxes = 0", "max_boxes = 0"),
            ("private_ranges = ['34.118.224.0']", "Give networks"),
            ("trusted_proxies = ['caddy']", "Give addresses or networks"),
            ("trusted_proxies = ['0.0.0.0/0']", "anyone"),
            ("tls_key = 'key.pem'", "Set both"),
            ("tls_key = 'key.pem'\ntls_certificate = 'chain.pem'", "Set `public_url`"),
            ("metrics_token = 'SECRET'", "at least 16 characters"),
            ("otlp_endpoint = 'https://me:SECRET@collector'", "without a login"),
            ("otlp_endpoint = 'http://collector'\notlp_headers = ['a=b', 'SECRET']", "Entry 2"),
            ("otlp_headers = ['a=SECRET']", "does nothing without"),
            ("otlp_headers = 'a=SECRET'", "Line 1"),
            ("backend = 'xen'", "`native`"),
            ("runtime = 'runsc'", "do nothing for native boxes"),
            ("backend = 'docker'\nshow = ['rustup']", "only for native boxes"),
            ("public_url = 'https://example.org/rowhouse'", "with no path"),
            ("public_url = 'example.org:80'", "with no path"),
            ("log = 'info'\ndatabse = 'postgres://me:SECRET@db/main'", "Line 2: unknown field `databse`"),
            ("s3_secret_access_key = SECRET", "Line 1"),
            ("database = 'me:SECRET@db/main'", "postgres://USER:PASSWORD@HOST"),
            ("objects = 'gs://bucket'", "s3://BUCKET"),
            ("objects = 's3://id:SECRET@bucket'", "s3://BUCKET"),
            ("objects = 's3://bucket'", "Set `s3_access_key_id`"),
            ("objects = 's3://bucket'\ns3_endpoint = 'http://id:SECRET@s3'", "no login or path"),
        ] {
            let error = load(file, Flags::default()).err().unwrap().to_string();
            assert!(error.contains(named) && !error.contains("SECRET"), "{file}: {error}");
        }
    }
}
