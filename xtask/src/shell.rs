//! Running other programs.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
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

pub(crate) fn run(command: &mut Command) -> anyhow::Result<()> {
    let line = describe(command);
    eprintln!("\n$ {line}");
    let status = command.status().with_context(|| format!("could not start `{line}`"))?;
    ensure!(status.success(), "`{line}` failed ({status})");
    Ok(())
}

/// What it prints. Its complaints are shown as they come.
pub(crate) fn output(command: &mut Command) -> anyhow::Result<String> {
    let line = describe(command);
    let ran =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("could not start `{line}`"))?;
    ensure!(ran.status.success(), "`{line}` failed ({})", ran.status);
    Ok(String::from_utf8(ran.stdout)?)
}

/// Runs `command` while `work` is done. Its output is shown afterwards, so that the two do not mix.
pub(crate) fn run_beside(
    command: &mut Command,
    work: impl FnOnce() -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (line, path) = (describe(command), target().join("beside.log"));
    eprintln!("\n$ {line} > {} &", path.display());
    let log = File::create(&path).with_context(|| format!("could not write {}", path.display()))?;
    let started = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn();
    let mut child = started.with_context(|| format!("could not start `{line}`"))?;
    let worked = work();
    let status = child.wait()?;
    eprintln!("\n$ {line}");
    io::copy(&mut File::open(&path)?, &mut io::stderr())?;
    ensure!(status.success(), "`{line}` failed ({status})");
    worked
}

fn describe(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
}
