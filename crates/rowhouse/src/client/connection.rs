//! Which server a command talks to, and as whom.

use std::fs::{self, DirBuilder};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::data_folder::DataFolder;

pub(super) const URL_VARIABLE: &str = "ROWHOUSE_URL";
pub(super) const TOKEN_VARIABLE: &str = "ROWHOUSE_TOKEN";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Connection {
    pub(super) url: String,
    /// Empty before signing in.
    pub(super) token: String,
}

/// The variables; else the data folder that was named; else the saved login; else the default data folder.
pub(super) fn find(data: Option<&Path>) -> Result<Connection> {
    match (variable(URL_VARIABLE), variable(TOKEN_VARIABLE)) {
        (Some(url), Some(token)) => Ok(Connection { url, token }),
        (None, None) => on_this_machine(data),
        // Half of the pair is never ignored: the command would act as someone else, or somewhere else.
        (None, Some(token)) => Ok(Connection { token, ..on_this_machine(data)? }),
        (Some(url), None) => {
            let wanted = parse_url(&url)?;
            let is_wanted = |found: &Connection| parse_url(&found.url).is_ok_and(|url| url == wanted);
            on_this_machine(data).ok().filter(is_wanted).with_context(|| {
                format!(
                    "{URL_VARIABLE} is set, but {TOKEN_VARIABLE} is not. Set both, or run `rowhouse login`."
                )
            })
        }
    }
}

fn on_this_machine(data: Option<&Path>) -> Result<Connection> {
    if let Some(data) = data {
        return as_operator(data.to_owned());
    }
    match saved()? {
        Some(login) => Ok(login),
        None => as_operator(DataFolder::default_path()?),
    }
}

pub(super) fn as_operator(data: PathBuf) -> Result<Connection> {
    let access = DataFolder::new(data).operator_access()?;
    Ok(Connection { url: access.url, token: access.token })
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) fn parse_url(text: &str) -> Result<Url> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => bail!("`{text}` is not a server's address. Write it like https://rowhouse.example.com."),
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}

pub(super) fn saved() -> Result<Option<Connection>> {
    let Some(path) = login_file() else { return Ok(None) };
    let broken =
        || anyhow!("The saved login in {} cannot be read. Run `rowhouse login` again.", path.display());
    match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        // The parser's own message would quote the token.
        text => text.ok().and_then(|text| toml::from_str(&text).ok()).map(Some).ok_or_else(broken),
    }
}

pub(super) fn save(login: &Connection) -> Result<()> {
    let path =
        login_file().context("There is no folder to save the login in. Set HOME or XDG_CONFIG_HOME.")?;
    let write = || -> Result<()> {
        let folder = path.parent().unwrap_or(&path);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // A temporary file has mode 0600 from its first moment.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(toml::to_string(login)?.as_bytes())?;
        file.persist(&path)?;
        Ok(())
    };
    write().with_context(|| format!("Cannot save the login in {}", path.display()))
}

pub(super) fn forget() -> Result<()> {
    let Some(path) = login_file() else { return Ok(()) };
    fs::remove_file(&path).with_context(|| format!("Cannot remove {}", path.display()))
}

fn login_file() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("rowhouse/login.toml"))
}
