//! Running other programs.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

pub(crate) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

pub(crate) fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// `program` in the project's root. `arguments` is split at spaces.
pub(crate) fn command(program: impl AsRef<OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).current_dir(root());
    // `cargo run` set these for this package. Build scripts that watch them would run again for nothing.
    for (name, _) in std::env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            command.env_remove(name);
        }
    }
    command
}

/// In the web app's folder.
pub(crate) fn npm(arguments: &str) -> Command {
    let mut npm = command("npm", arguments);
    npm.current_dir(root().join("crates/web/app"));
    npm
}

thread_local! {
    /// Where the programs of this thread write, if not to the terminal.
    static LOG: RefCell<Option<File>> = const { RefCell::new(None) };
}

/// The programs that `work` runs write to `log`, so that those of several threads do not mix.
pub(crate) fn logged_to<T>(log: File, work: impl FnOnce() -> T) -> T {
    LOG.set(Some(log));
    let outcome = work();
    LOG.set(None);
    outcome
}

pub(crate) fn run(command: &mut Command) -> anyhow::Result<()> {
    let line = describe(command);
    match log_of(command)? {
        Some(mut log) => {
            writeln!(log, "\n$ {line}")?;
            command.stdout(log);
        }
        None => eprintln!("\n$ {line}"),
    }
    let status = command.status().with_context(|| format!("could not start `{line}`"))?;
    ensure!(status.success(), "`{line}` failed ({status})");
    Ok(())
}

/// What it prints. Its complaints are shown as they come.
pub(crate) fn output(command: &mut Command) -> anyhow::Result<String> {
    let line = describe(command);
    log_of(command.stderr(Stdio::inherit()))?;
    let ran = command.output().with_context(|| format!("could not start `{line}`"))?;
    ensure!(ran.status.success(), "`{line}` failed ({})", ran.status);
    Ok(String::from_utf8(ran.stdout)?)
}

/// Goes on after a failure, and then names them all.
pub(crate) fn all_of(outcomes: impl Iterator<Item = anyhow::Result<()>>) -> anyhow::Result<()> {
    let failures: Vec<String> = outcomes.filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// This thread's log, if it has one. The command's complaints then go there too.
fn log_of(command: &mut Command) -> io::Result<Option<File>> {
    LOG.with_borrow(|log| {
        let Some(log) = log else { return Ok(None) };
        command.stdin(Stdio::null()).stderr(log.try_clone()?);
        log.try_clone().map(Some)
    })
}

/// A long list of arguments is cut.
fn describe(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    format!("{:.400}", words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" "))
}
