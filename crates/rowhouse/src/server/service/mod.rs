//! `rowhouse service`: the server as a system service, under a user of its own.

mod files;
mod system;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use serde::Serialize;

use self::files::{APPARMOR_PROFILE, CONFIG, DEFAULT_DATA, PROGRAM, RIGHTS, UNIT};
pub(super) use self::system::tell_of_readiness;
use super::settings::{Flags, Settings};
use super::{address, diagnosis, up, welcome};
use crate::data_folder::DataFolder;

#[derive(clap::Subcommand)]
pub(crate) enum ServiceCommand {
    /// Install this program, a user and a systemd unit, start it, and print the set-up link. Run it again to upgrade
    Install(FirstSettings),
    /// Stop the service and remove its unit. The data, the settings and the user stay
    Uninstall,
}

/// What goes into the settings file, when that is made.
#[derive(clap::Args, Serialize)]
pub(crate) struct FirstSettings {
    /// The address to listen on. 0.0.0.0:7420 opens Rowhouse to your network [default: 127.0.0.1:7420]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// The address that people open, if that is a name or a proxy stands in front
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Speak HTTPS with this certificate chain, which the user `rowhouse` must be able to read
    #[arg(long, value_name = "FILE", value_parser = whole_path)]
    tls_certificate: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, value_name = "FILE", value_parser = whole_path)]
    tls_key: Option<PathBuf>,
    /// The address or network of a proxy in front
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    trusted_proxies: Option<Vec<String>>,
    #[arg(skip)]
    data: Option<PathBuf>,
}

fn whole_path(text: &str) -> std::io::Result<PathBuf> {
    std::path::absolute(text)
}

pub(crate) fn service(command: ServiceCommand, data: Option<PathBuf>) -> anyhow::Result<ExitCode> {
    ensure!(
        rustix::process::geteuid().is_root(),
        "This changes the system, which takes root. Run it with `sudo`."
    );
    ensure!(
        Path::new("/run/systemd/system").is_dir(),
        "This machine is not run by systemd. Have what runs it start `rowhouse up`, as a user of its own."
    );
    match command {
        ServiceCommand::Install(first) => {
            install(FirstSettings { data: data.map(std::path::absolute).transpose()?, ..first })?
        }
        ServiceCommand::Uninstall => uninstall()?,
    }
    Ok(ExitCode::SUCCESS)
}

fn install(first: FirstSettings) -> anyhow::Result<()> {
    let (settings, new_config) = plan(first)?;
    let rights = files::rights(&settings)?;

    let user = system::user(&settings.data)?;
    settings
        .certificate
        .iter()
        .flat_map(|files| [&files.chain, &files.key])
        .try_for_each(|file| system::require_readable(file))?;
    system::data_folder(&settings.data, &user)?;
    if let Some(text) = new_config {
        // It may come to hold a database's password.
        system::put(CONFIG, text.as_bytes(), 0o640, Some(&user))?;
    }
    if files::is_packaged() {
        make_way_for_package()?;
    } else {
        install_copy()?;
    }
    system::put(RIGHTS, rights.as_bytes(), 0o644, None)?;
    system::run("systemctl", &["daemon-reload"])?;
    system::run("systemctl", &["enable", "--quiet", files::NAME])?;
    system::run("systemctl", &["restart", files::NAME]).map_err(|_| {
        anyhow!("The service is installed, and did not start. `journalctl -u {}` says why.", files::NAME)
    })?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(greet(&settings))?;
    _ = writeln!(
        std::io::stderr(),
        "Its settings are in {CONFIG}. To act as the operator, run `sudo rowhouse --data {} …`.",
        settings.data.display()
    );
    Ok(())
}

fn install_copy() -> anyhow::Result<()> {
    let program = std::fs::File::open("/proc/self/exe").context("This program cannot read itself")?;
    system::put(PROGRAM, program, 0o755, None)?;
    if system::apparmor_knows_user_namespaces() {
        system::put(
            APPARMOR_PROFILE,
            diagnosis::apparmor_profile(Path::new(PROGRAM)).as_bytes(),
            0o644,
            None,
        )?;
        system::run("apparmor_parser", &["--replace", APPARMOR_PROFILE])?;
    }
    system::put(UNIT, files::UNIT_TEXT.as_bytes(), 0o644, None)
}

/// The unit of an earlier copy would hide the package's, and so keep upgrades from the service.
fn make_way_for_package() -> anyhow::Result<()> {
    // One that runs the package's program is the operator's own edit.
    if std::fs::read_to_string(UNIT).is_ok_and(|unit| unit.contains(&format!("ExecStart={PROGRAM}"))) {
        system::run("systemctl", &["disable", "--quiet", files::NAME])?;
        remove_unit_and_profile()?;
    }
    if Path::new(PROGRAM).exists() {
        _ = writeln!(
            std::io::stderr(),
            "The service runs the package's program. Delete {PROGRAM}, which hides it."
        );
    }
    Ok(())
}

/// The service's settings, checked before anything is changed, and the text of their file if there is none yet.
fn plan(first: FirstSettings) -> anyhow::Result<(Settings, Option<String>)> {
    let load = |file: &Path| -> anyhow::Result<Settings> {
        let settings = Settings::load(Flags::of_database(Some(file.to_owned()), None), None)?;
        up::template(&settings)?;
        settings.certificate.as_ref().map(|files| files.read()).transpose()?;
        Ok(settings)
    };
    if Path::new(CONFIG).exists() {
        ensure!(
            toml::to_string(&first)?.is_empty(),
            "The service has its settings already. Edit {CONFIG}, and run this again without them."
        );
        let names_data = std::fs::read_to_string(CONFIG)?
            .parse::<toml::Table>()
            .map_or(true, |it| it.contains_key("data"));
        ensure!(names_data, "{CONFIG} does not name the data folder. Add `data = \"{DEFAULT_DATA}\"` to it.");
        return Ok((load(Path::new(CONFIG))?, None));
    }
    let first = FirstSettings { data: first.data.or(Some(DEFAULT_DATA.into())), ..first };
    let text = format!(
        "# `rowhouse up --help` lists the settings. After a change: systemctl restart rowhouse\n{}",
        toml::to_string(&first)?
    );
    let mut draft = tempfile::NamedTempFile::new()?;
    draft.write_all(text.as_bytes())?;
    let settings = load(draft.path())?;
    drop(address::listen(&settings.listen)?);
    Ok((settings, Some(text)))
}

/// A set-up link that is made here voids the one that the service has left in the journal.
async fn greet(settings: &Settings) -> anyhow::Result<()> {
    let access = DataFolder::new(&settings.data).operator_access()?;
    let port = url::Url::parse(&access.url)?.port_or_known_default().unwrap_or_default();
    let bound = (address::resolve(&settings.listen)?.ip(), port).into();
    welcome::print(&access, &settings.public_url.clone().map_or_else(|| address::public_url(bound), Ok)?)
        .await
}

fn uninstall() -> anyhow::Result<()> {
    ensure!(
        [UNIT, RIGHTS].iter().any(|file| Path::new(file).exists()),
        "The service is not installed, so nothing was changed."
    );
    // Without a unit, as after the package's removal, there is nothing to stop.
    if [UNIT, files::PACKAGED_UNIT].iter().any(|file| Path::new(file).exists()) {
        system::run("systemctl", &["disable", "--quiet", "--now", files::NAME])?;
    } else {
        system::remove("/etc/systemd/system/multi-user.target.wants/rowhouse.service")?;
    }
    system::remove(RIGHTS)?;
    // It stays if `systemctl edit` has put something there.
    _ = std::fs::remove_dir(Path::new(RIGHTS).with_file_name(""));
    remove_unit_and_profile()?;
    system::run("systemctl", &["daemon-reload"])?;
    _ = writeln!(
        std::io::stderr(),
        "The service is removed. Its data, its user, {CONFIG} and the program are still there."
    );
    Ok(())
}

/// Those that `install_copy` made. A package's are its own to remove.
fn remove_unit_and_profile() -> anyhow::Result<()> {
    if !Path::new(UNIT).exists() {
        return Ok(());
    }
    if Path::new(APPARMOR_PROFILE).exists() {
        // It fails for a profile that is not loaded.
        _ = system::run("apparmor_parser", &["--remove", APPARMOR_PROFILE]);
    }
    [APPARMOR_PROFILE, UNIT].into_iter().try_for_each(system::remove)
}
