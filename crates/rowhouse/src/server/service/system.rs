//! Dealing with the machine and its systemd. Each change can be made again.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown, lchown};
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, anyhow, ensure};
use rowhouse_sandbox::Account;

use super::files::NAME;

/// Gives what the program has printed.
pub(super) fn run(program: &str, arguments: &[&str]) -> anyhow::Result<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output
        .map_err(|error| anyhow!("`{program}` cannot be run: {error}. Install it, and run this again."))?;
    ensure!(
        output.status.success(),
        "`{program} {}` failed: {}\nMend that, and run this again.",
        arguments.join(" "),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The service's user, who is made if need be, and cannot sign in.
pub(super) fn user(home: &Path) -> anyhow::Result<Account> {
    if run("id", &["-u", NAME]).is_err() {
        let home = format!("--home-dir={}", home.display());
        run("useradd", &["--system", "--user-group", "--no-create-home", &home, "--shell=/bin/false", NAME])?;
    }
    let account =
        Account { uid: run("id", &["-u", NAME])?.parse()?, gid: run("id", &["-g", NAME])?.parse()? };
    ensure!(
        !account.is_root(),
        "The user `{NAME}` is root under another name. Remove it, and run this again."
    );
    Ok(account)
}

/// Root can read it, which says nothing of the service's user.
pub(super) fn require_readable(file: &Path) -> anyhow::Result<()> {
    let name = file.to_string_lossy();
    run("setpriv", &["--reuid", NAME, "--regid", NAME, "--init-groups", "test", "-r", &name]).map(drop).map_err(|_| {
        anyhow!(
            "The user `{NAME}` cannot read {name}. Copy it with `install -D -g {NAME} -m 640` to a folder that \
             they can enter, and name the copy."
        )
    })
}

/// A folder that has something in it is never given away unasked.
pub(super) fn data_folder(path: &Path, user: &Account) -> anyhow::Result<()> {
    let name = path.display();
    let unusable = || format!("The data folder {name} cannot be made");
    folders_above(path).with_context(unusable)?;
    match DirBuilder::new().mode(0o700).create(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        made => made.with_context(unusable)?,
    }
    let folder = path.canonicalize().with_context(unusable)?;
    if fs::metadata(&folder)?.uid() != user.uid {
        let is_empty = fs::read_dir(&folder)?.flatten().all(|entry| entry.file_name() == "lost+found");
        ensure!(
            is_empty,
            "{name} belongs to another user. If it is a data folder of Rowhouse, stop that server, run \
             `chown -hR {NAME}: {name}`, and run this again. If not, choose another with --data."
        );
        lchown(&folder, Some(user.uid), Some(user.gid))?;
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// Replaces a file of root's in one step, so that a program that runs from it is not disturbed.
pub(super) fn put(
    path: &str,
    mut content: impl Read,
    mode: u32,
    group_of: Option<&Account>,
) -> anyhow::Result<()> {
    let mut write = || -> io::Result<()> {
        folders_above(Path::new(path))?;
        let mut draft = tempfile::NamedTempFile::new_in(Path::new(path).with_file_name(""))?;
        io::copy(&mut content, &mut draft)?;
        fchown(draft.as_file(), None, group_of.map(|user| user.gid))?;
        draft.as_file().set_permissions(Permissions::from_mode(mode))?;
        draft.as_file().sync_all()?;
        Ok(draft.persist(path).map(drop)?)
    };
    write().map_err(|error| anyhow!("{path} cannot be written: {error}. Check its folder and its disk."))
}

pub(super) fn remove(path: &str) -> anyhow::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(anyhow!("{path} cannot be removed: {error}. Check its folder and its disk."))
        }
        _ => Ok(()),
    }
}

/// The service's user must get through them, whatever root's umask is.
fn folders_above(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    missing.into_iter().rev().try_for_each(|folder| {
        fs::create_dir(folder)?;
        fs::set_permissions(folder, Permissions::from_mode(0o755))
    })
}

/// An older AppArmor neither needs the profile nor can read it.
pub(super) fn apparmor_knows_user_namespaces() -> bool {
    let is_on =
        fs::read_to_string("/sys/module/apparmor/parameters/enabled").is_ok_and(|flag| flag.trim() == "Y");
    is_on && Path::new("/etc/apparmor.d/abi/4.0").exists()
}

/// Lets `systemctl start` return, if it was systemd that started this process and it waits to be told.
pub(in crate::server) fn tell_of_readiness() -> io::Result<()> {
    let Some(name) = std::env::var_os("NOTIFY_SOCKET") else { return Ok(()) };
    let address = match name.as_encoded_bytes() {
        [b'@', name @ ..] => SocketAddr::from_abstract_name(name)?,
        _ => SocketAddr::from_pathname(&name)?,
    };
    UnixDatagram::unbound()?.send_to_addr(b"READY=1", &address).map(drop)
}
