//! Every setting as it is given: on the command line, in a variable, or in the file.

use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use serde::Deserialize;

use super::Backend;
use crate::server::logging::{LogFormat, LogLevel};

#[derive(Default, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
#[command(next_help_heading = "Settings")]
pub(crate) struct Flags {
    /// A file of settings [default: rowhouse.toml in the data folder, if it is there]
    #[arg(long, env = "ROWHOUSE_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    pub(super) config: Option<PathBuf>,

    /// `--data` is a global flag, so only the file sets this field.
    #[arg(skip)]
    pub(super) data: Option<PathBuf>,

    /// The address to listen on. 0.0.0.0:7420 opens Rowhouse to your network [default: 127.0.0.1:7420]
    #[arg(long, env = "ROWHOUSE_LISTEN", value_name = "ADDR")]
    pub(super) listen: Option<String>,

    /// The address that people open, if that is a name or a proxy stands in front
    #[arg(long, env = "ROWHOUSE_PUBLIC_URL", value_name = "URL")]
    pub(super) public_url: Option<String>,

    /// Where SSH is served, or `off` [default: port 7022 of the address in --listen]
    #[arg(long, env = "ROWHOUSE_SSH_LISTEN", value_name = "ADDR")]
    pub(super) ssh_listen: Option<String>,

    /// Where people's SSH clients connect [default: the public address's host, at that port]
    #[arg(long, env = "ROWHOUSE_SSH_ADDRESS", value_name = "HOST:PORT")]
    pub(super) ssh_address: Option<String>,

    /// The domain whose subdomains are previews. It needs wildcard DNS [default: localhost]
    #[arg(long, env = "ROWHOUSE_PREVIEW_DOMAIN", value_name = "NAME")]
    pub(super) preview_domain: Option<String>,

    /// Ports for previews, or `off` [default: 7430-7449 on a network, with no domain and no proxy]
    #[arg(long, env = "ROWHOUSE_PREVIEW_PORTS", value_name = "FIRST-LAST")]
    pub(super) preview_ports: Option<String>,

    /// Speak HTTPS with this certificate chain, as PEM. A renewed one is taken up without a restart
    #[arg(long, env = "ROWHOUSE_TLS_CERTIFICATE", value_name = "FILE")]
    pub(super) tls_certificate: Option<String>,

    /// That certificate's private key, as PEM
    #[arg(long, env = "ROWHOUSE_TLS_KEY", value_name = "FILE")]
    pub(super) tls_key: Option<String>,

    /// The address or network of a proxy in front, whose X-Forwarded-For is believed
    #[arg(long, env = "ROWHOUSE_TRUSTED_PROXIES", value_name = "CIDR", value_delimiter = ',')]
    pub(super) trusted_proxies: Option<Vec<String>>,

    /// What boxes are made of [default: native]
    #[arg(long, env = "ROWHOUSE_BACKEND")]
    pub(super) backend: Option<Backend>,

    /// The default image of boxes. For native ones also an archive or a folder [default: the host's programs, or
    /// for containers rowhouse-box]
    #[arg(long, env = "ROWHOUSE_IMAGE", value_name = "REF")]
    pub(super) image: Option<String>,

    /// What runs containers in place of the default, such as runsc for gVisor
    #[arg(long, env = "ROWHOUSE_RUNTIME", value_name = "NAME")]
    pub(super) runtime: Option<String>,

    /// The most boxes that run at once [default: 200]
    #[arg(long, env = "ROWHOUSE_MAX_BOXES", value_name = "N")]
    pub(super) max_boxes: Option<NonZeroUsize>,

    /// Boxes are stopped when the data folder's disk has less than this free, or 0 for never [default: 256]
    #[arg(long, env = "ROWHOUSE_DISK_RESERVE_MIB", value_name = "MIB")]
    pub(super) disk_reserve_mib: Option<u32>,

    /// Show boxes a host folder, read-only, or a toolchain: rustup, nvm, pyenv
    #[arg(long, env = "ROWHOUSE_SHOW", value_name = "DIR", value_delimiter = ',')]
    pub(super) show: Option<Vec<String>>,

    /// Put a shown folder at the front of the PATH in boxes
    #[arg(long, env = "ROWHOUSE_PATH", value_name = "DIR", value_delimiter = ',')]
    pub(super) path: Option<Vec<String>>,

    /// A network that boxes may not reach, though its addresses look public
    #[arg(long, env = "ROWHOUSE_PRIVATE_RANGES", value_name = "CIDR", value_delimiter = ',')]
    pub(super) private_ranges: Option<Vec<String>>,

    /// The proxy through which this machine reaches the internet, or "" for none [default: $HTTPS_PROXY]
    #[arg(long, env = "ROWHOUSE_UPSTREAM_PROXY", value_name = "URL", hide_env_values = true)]
    pub(super) upstream_proxy: Option<String>,

    /// The hosts that are reached without that proxy, with commas between them [default: $NO_PROXY]
    #[arg(long, env = "ROWHOUSE_NO_PROXY", value_name = "HOSTS")]
    pub(super) no_proxy: Option<String>,

    /// Give that proxy names instead of checked addresses. It must then keep boxes from private networks
    #[arg(long, env = "ROWHOUSE_DANGEROUSLY_LET_PROXY_RESOLVE", value_name = "BOOL")]
    #[arg(num_args = 0..=1, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    pub(super) dangerously_let_proxy_resolve: Option<bool>,

    /// A Bot API server to call in the place of Telegram's own
    #[arg(long, env = "ROWHOUSE_TELEGRAM_API", value_name = "URL")]
    pub(super) telegram_api: Option<String>,

    /// A PostgreSQL database, as postgres://USER:PASSWORD@HOST/DATABASE [default: SQLite, in the data folder]
    #[arg(long, env = "ROWHOUSE_DATABASE", value_name = "URL", hide_env_values = true)]
    pub(super) database: Option<String>,

    /// Where large content is kept: a folder, or s3://BUCKET/PREFIX [default: in the data folder]
    #[arg(long, env = "ROWHOUSE_OBJECTS", value_name = "PLACE")]
    pub(super) objects: Option<String>,

    /// The folder that scheduled backups go to, best on another disk [default: in the data folder]
    #[arg(long, env = "ROWHOUSE_BACKUPS", value_name = "DIR")]
    pub(super) backups: Option<String>,

    /// The S3 server [default: Amazon's, in the region]
    #[arg(long, env = "ROWHOUSE_S3_ENDPOINT", value_name = "URL")]
    pub(super) s3_endpoint: Option<String>,

    /// The bucket's region [default: us-east-1]
    #[arg(long, env = "ROWHOUSE_S3_REGION", value_name = "NAME")]
    pub(super) s3_region: Option<String>,

    /// The id of the key for the bucket
    #[arg(long, env = "ROWHOUSE_S3_ACCESS_KEY_ID", value_name = "ID")]
    pub(super) s3_access_key_id: Option<String>,

    /// That key's secret. Other users can see a flag, so prefer the variable or the file
    #[arg(long, env = "ROWHOUSE_S3_SECRET_ACCESS_KEY", value_name = "SECRET", hide_env_values = true)]
    pub(super) s3_secret_access_key: Option<String>,

    /// The authorities that may vouch for the S3 server, as PEM [default: the system's]
    #[arg(long, env = "ROWHOUSE_S3_CA_FILE", value_name = "FILE")]
    pub(super) s3_ca_file: Option<String>,

    /// Have a model write each conversation's title, which takes one small call [default: true]
    #[arg(long, env = "ROWHOUSE_MODEL_TITLES", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    pub(super) model_titles: Option<bool>,

    /// For tests: let a file in the edge's folder move the clock of schedules and reminders
    #[arg(long, env = "ROWHOUSE_DANGEROUSLY_MOVABLE_CLOCK", value_name = "BOOL")]
    #[arg(value_parser = BoolishValueParser::new())]
    pub(super) dangerously_movable_clock: Option<bool>,

    /// How much to log [default: info]
    #[arg(long, env = "ROWHOUSE_LOG", value_name = "LEVEL")]
    pub(super) log: Option<LogLevel>,

    /// How each line of the log is written [default: text]
    #[arg(long, env = "ROWHOUSE_LOG_FORMAT", value_name = "FORMAT")]
    pub(super) log_format: Option<LogFormat>,

    /// Let Prometheus scrape the watcher at this address, such as 127.0.0.1:7426 [default: no port]
    #[arg(long, env = "ROWHOUSE_METRICS_LISTEN", value_name = "ADDR")]
    pub(super) metrics_listen: Option<String>,

    /// The bearer token that a scrape must bring. Other users can see a flag, so prefer the variable or the file
    #[arg(long, env = "ROWHOUSE_METRICS_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    pub(super) metrics_token: Option<String>,

    /// Push metrics to this OTLP/HTTP receiver, such as http://collector:4318
    #[arg(long, env = "ROWHOUSE_OTLP_ENDPOINT", value_name = "URL")]
    pub(super) otlp_endpoint: Option<String>,

    /// A header for each push
    #[arg(long, env = "ROWHOUSE_OTLP_HEADERS", value_name = "NAME=VALUE", value_delimiter = ',')]
    #[arg(hide_env_values = true)]
    pub(super) otlp_headers: Option<Vec<String>>,

    /// The time between pushes [default: 30]
    #[arg(long, env = "ROWHOUSE_OTLP_SECONDS", value_name = "N")]
    pub(super) otlp_seconds: Option<NonZeroU16>,
}

impl Flags {
    pub(crate) fn of_database(config: Option<PathBuf>, database: Option<String>) -> Self {
        Self { config, database, ..Self::default() }
    }
}
