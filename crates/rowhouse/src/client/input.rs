//! What commands ask for. A secret comes from a prompt or from stdin, never from an argument, which other
//! users of the machine can see.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::output;

/// More than any key, password or message that the server takes.
const INPUT_BYTES: u64 = 1 << 20;

#[derive(Args, Default)]
pub(crate) struct Confirmation {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Confirmation {
    /// Asks a person before something that cannot be undone. A script is not asked.
    pub(super) fn ask(&self, question: &str) -> Result<()> {
        if self.yes || !io::stdin().is_terminal() {
            return Ok(());
        }
        match line(&format!("{question} [y/N] "))?.to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => bail!("Nothing was changed."),
        }
    }

    /// For what reaches many people at once, or lets someone in. A script has to say `--yes`.
    pub(super) fn insist(&self, question: &str) -> Result<()> {
        ensure!(self.yes || io::stdin().is_terminal(), "{question} Nothing was changed: add --yes to go on.");
        self.ask(question)
    }
}

pub(super) fn line(prompt: &str) -> Result<String> {
    output::write(io::stderr(), output::harmless(prompt).as_bytes())?;
    let mut line = String::new();
    io::stdin().read_line(&mut line).context("Cannot read the answer")?;
    Ok(line.trim().to_owned())
}

pub(crate) fn secret(prompt: &str) -> Result<String> {
    if io::stdin().is_terminal() {
        return rpassword::prompt_password(prompt).context("Cannot read from the terminal");
    }
    all_of_stdin()
}

pub(super) fn all_of_stdin() -> Result<String> {
    all_of(io::stdin(), "stdin")
}

pub(super) fn all_of_file(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    all_of(File::open(path).with_context(|| format!("Cannot read {name}"))?, &name)
}

/// For a text that replaces a stored one, which a failed export must not wipe. `option` takes the text itself.
pub(super) fn filled_file(path: &Path, option: &str) -> Result<String> {
    let text = all_of_file(path)?;
    ensure!(!text.trim().is_empty(), "{} is empty. To have no text, give {option} ''.", path.display());
    Ok(text)
}

/// Without the line end that `echo` adds, or the mark with which Windows starts a file.
fn all_of(source: impl Read, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(INPUT_BYTES + 1).read_to_end(&mut bytes).with_context(|| format!("Cannot read {name}"))?;
    ensure!(
        bytes.len() as u64 <= INPUT_BYTES,
        "The input is over 1 MiB. Put large files in the box with `rowhouse cp`."
    );
    let text = rowhouse_library::text::of_bytes(&bytes)
        .context("The input is not UTF-8 text. Convert it with `iconv`.")?;
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}
