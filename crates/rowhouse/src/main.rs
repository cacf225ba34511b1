//! The `rowhouse` binary: the server, each of its processes, and the command-line client.
#![forbid(unsafe_code)]
// An optimised build works out the layout of futures that nest deeper than the default allows.
#![recursion_limit = "256"]

mod backup_secrets;
mod client;
#[cfg(test)]
mod command_list;
mod data_folder;
mod meter;
mod qr;
mod reference;
mod server;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Everyone's own AI agent, with its own computer.
#[derive(Parser)]
#[command(name = "rowhouse", version)]
struct Arguments {
    /// The server's data folder. A command that is given it acts as the operator [default: ~/.local/share/rowhouse]
    #[arg(long, global = true, env = "ROWHOUSE_DATA", value_name = "DIR", help_heading = "Global options")]
    data: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Global options")]
    options: client::Options,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server, until Ctrl-C
    Up(server::Flags),
    /// Remove the containers that a stopped server has left, and keep their homes
    Down(server::Flags),
    /// Run the server from systemd, now and after each boot
    #[command(subcommand)]
    Service(server::ServiceCommand),
    /// Run one of the server's services, in a container or a pod
    Serve(Box<server::Serve>),
    /// Pass TCP connections on, for a deployment whose edge can publish no port itself
    #[command(hide = true)]
    Relay(server::Relay),
    /// Check this machine, and list what is and is not enforced
    Doctor(server::Flags),
    /// Put a backup into a data folder, with no server running on it
    Restore(server::Restore),
    /// Print the metrics of the server on this machine, as Prometheus reads them
    Metrics,
    /// Work on the database of a stopped server
    #[command(subcommand)]
    Db(server::Database),
    /// Make and renew the keys of an installation on Kubernetes
    #[command(subcommand)]
    Cluster(server::ClusterCommand),
    #[command(flatten)]
    Client(client::Command),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Write a manual page for each command
    Man {
        /// Such as ~/.local/share/man/man1
        folder: PathBuf,
    },
    #[command(flatten)]
    Process(server::Process),
}

fn main() -> ExitCode {
    let result = server::Process::from_arguments().map_or_else(run_command, server::run_process);
    result.unwrap_or_else(|error| {
        // An error may quote a box, a model or a file.
        eprintln!("rowhouse: {}", client::harmless(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

/// Its large frame would stay on the stack of every service.
#[inline(never)]
fn run_command() -> anyhow::Result<ExitCode> {
    let Arguments { data, options, command } = Arguments::parse();
    match command {
        Command::Up(flags) => server::up(flags, data),
        Command::Down(flags) => server::down(flags, data, options.json),
        Command::Service(command) => server::service(command, data),
        Command::Serve(arguments) => server::serve(*arguments, data),
        Command::Relay(arguments) => server::relay(arguments),
        Command::Doctor(flags) => server::doctor(flags, data, options.json),
        Command::Restore(arguments) => server::restore(arguments, data, options.json),
        Command::Metrics => server::metrics(data),
        Command::Db(command) => server::database(command, data, options.json),
        Command::Cluster(command) => server::cluster(command),
        Command::Client(command) => client::run(command, options, data),
        Command::Completions { shell } => reference::print_completions(Arguments::command(), shell),
        Command::Man { folder } => reference::write_manual(Arguments::command(), &folder),
        Command::Process(process) => server::run_process(process),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_arguments_clash() {
        Arguments::command().debug_assert();
    }
}
