//! What is generated from the definition of the command line: completions and manual pages.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::anyhow;
use clap::Command;
use clap_complete::Shell;

pub(crate) fn print_completions(mut command: Command, shell: Shell) -> anyhow::Result<ExitCode> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "rowhouse", &mut script);
    match io::stdout().write_all(&script) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

pub(crate) fn write_manual(command: Command, folder: &Path) -> anyhow::Result<ExitCode> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    std::fs::create_dir_all(folder).and_then(|()| write_pages(&command, folder)).map_err(|error| {
        anyhow!("The pages cannot be written to {}: {error}. Name a folder of your own.", folder.display())
    })?;
    Ok(ExitCode::SUCCESS)
}

fn write_pages(command: &Command, folder: &Path) -> io::Result<()> {
    let page = clap_mangen::Man::new(command.clone()).source(concat!("Rowhouse ", env!("CARGO_PKG_VERSION")));
    // A date would make two builds differ, and without an argument the rest of the title would shift.
    page.date("\"\"").manual("Rowhouse Manual").generate_to(folder)?;
    command.get_subcommands().filter(|it| !it.is_hide_set()).try_for_each(|it| write_pages(it, folder))
}
