//! Starting programs: each in the home, with the box's environment, leading a process group of its own.

mod output;
pub(crate) mod reaper;

use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use pty_process::blocking::Pty;
use rowhouse_contract::proto::{Fault, TerminalSize};
use rowhouse_contract::sockets::LINK_PORT;
use rustix::fs::Access;
use tokio::net::unix::pipe::Sender;
use tokio::sync::watch;

pub(crate) use self::output::Output;
pub(crate) use self::reaper::{Child, Exit};
use crate::settings::Settings;

const DEFAULT_TERM: &str = "xterm-256color";

#[derive(Clone)]
pub(crate) struct Launcher {
    home: PathBuf,
    /// Where programs start.
    directory: PathBuf,
    environment: Arc<BTreeMap<String, String>>,
    /// Of one command or turn, over all else.
    own_environment: HashMap<String, String>,
    settings: Arc<Settings>,
    /// The desktop's, while it runs. A program that finds `DISPLAY` set expects a server there.
    display: watch::Sender<Option<String>>,
}

/// A running program that a caller talks to.
pub(crate) struct Attached {
    pub(crate) child: Child,
    pub(crate) stdin: Sender,
    pub(crate) stdout: Output,
    /// A terminal has one output only.
    pub(crate) stderr: Option<Output>,
    pub(crate) terminal: Option<Terminal>,
}

pub(crate) struct Terminal(Pty);

impl Launcher {
    pub(crate) fn new(home: PathBuf, environment: HashMap<String, String>, settings: Arc<Settings>) -> Self {
        let mut environment = BTreeMap::from_iter(environment);
        let proxy = format!("http://127.0.0.1:{LINK_PORT}");
        // The port speaks SOCKS5 too, but some clients, such as Python's httpx, do not start at all when
        // `ALL_PROXY` says so and their optional SOCKS package is missing.
        let proxies = ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, &*proxy));
        for (name, value) in proxies.into_iter().chain([("NO_PROXY", "localhost,127.0.0.1,::1")]) {
            environment.insert(name.to_owned(), value.to_owned());
            environment.insert(name.to_lowercase(), value.to_owned());
        }
        environment.insert("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned());
        Self {
            directory: home.clone(),
            home,
            environment: Arc::new(environment),
            own_environment: HashMap::new(),
            settings,
            display: watch::Sender::default(),
        }
    }

    /// One whose programs also get these variables.
    pub(crate) fn with(&self, variables: &HashMap<String, String>) -> Self {
        Self { own_environment: variables.clone(), ..self.clone() }
    }

    /// Gives its programs `home`, which is made if need be, and starts them in `directory`. Each is relative to the
    /// one before it, and so may be empty.
    pub(crate) fn placed(mut self, home: &str, directory: &str) -> Result<Self, Fault> {
        if !home.is_empty() {
            self.home.push(home);
            std::fs::create_dir_all(&self.home).map_err(|error| {
                let cause = format!("Your home, {}, cannot be made: {error}.", self.home.display());
                Fault::new(cause, "Have a teammate free some disk, or remove what is in its place.")
            })?;
            self.own_environment.insert("HOME".to_owned(), self.home.display().to_string());
        }
        self.directory = self.home.join(directory).components().collect();
        if !directory.is_empty() && !self.directory.is_dir() {
            return Err(missing_folder(&self.directory));
        }
        Ok(self)
    }

    pub(crate) fn directory(&self) -> &Path {
        &self.directory
    }

    /// One that every program in the box starts with. Empty if there is none.
    pub(crate) fn variable(&self, name: &str) -> &str {
        self.environment.get(name).map_or("", String::as_str)
    }

    /// For this launcher and all that are made from it.
    pub(crate) fn set_display(&self, display: Option<&str>) {
        self.display.send_replace(display.map(str::to_owned));
    }

    /// The best shell that the box has.
    pub(crate) fn shell(&self) -> io::Result<Command> {
        self.command("bash").or_else(|_| self.command("sh")).or_else(|_| self.command("/bin/sh"))
    }

    pub(crate) fn command(&self, program: &str) -> io::Result<Command> {
        let added = &self.settings.current().environment;
        let path = self.own_environment.get("PATH").or(added.get("PATH")).or(self.environment.get("PATH"));
        let mut command = Command::new(self.find(program, path).ok_or(ErrorKind::NotFound)?);
        command.arg0(program).current_dir(&self.directory).env_clear();
        command
            .envs(&*self.environment)
            .envs(self.display.borrow().iter().map(|display| ("DISPLAY", display)));
        command.envs(added).envs(&self.own_environment);
        Ok(command)
    }

    /// Left to search a `PATH` other than ours, `std` would fork, where it can otherwise use `posix_spawn`.
    fn find(&self, program: &str, path: Option<&String>) -> Option<PathBuf> {
        if program.contains('/') {
            return Some(self.directory.join(program));
        }
        path?
            .split(':')
            .map(|folder| self.directory.join(folder).join(program))
            .find(|path| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok())
    }
}

/// Starts a program with a pipe each for stdin, stdout and stderr.
pub(crate) fn spawn_piped(mut command: Command) -> io::Result<Attached> {
    let (their_stdin, stdin) = io::pipe()?;
    let (stdout, their_stdout) = io::pipe()?;
    let (stderr, their_stderr) = io::pipe()?;
    command.process_group(0).stdin(their_stdin).stdout(their_stdout).stderr(their_stderr);
    Ok(Attached {
        stdin: input(stdin.into())?,
        stdout: Output::new(stdout.into())?,
        stderr: Some(Output::new(stderr.into())?),
        terminal: None,
        child: Child::spawn(|| command.spawn())?,
    })
}

/// Starts a program as the leader of a session on a new terminal.
pub(crate) fn spawn_on_terminal(
    mut command: Command,
    size: TerminalSize,
    term: &str,
) -> io::Result<Attached> {
    let (ours, theirs) = pty_process::blocking::open().map_err(io_error)?;
    let terminal = Terminal(ours);
    terminal.resize(size);
    command.env("TERM", if term.is_empty() { DEFAULT_TERM } else { term });
    Ok(Attached {
        stdin: input(terminal.0.as_fd().try_clone_to_owned()?)?,
        stdout: Output::new(terminal.0.as_fd().try_clone_to_owned()?)?,
        stderr: None,
        terminal: Some(terminal),
        child: Child::spawn(|| {
            pty_process::blocking::Command::from(command).spawn(theirs).map_err(io_error)
        })?,
    })
}

/// Starts a program with no input, and with stdout and stderr on one pipe, which keeps their order.
pub(crate) fn spawn_unattended(mut command: Command) -> io::Result<(Child, Output)> {
    let (output, theirs) = io::pipe()?;
    let output = Output::new(output.into())?;
    command.process_group(0).stdin(Stdio::null()).stdout(theirs.try_clone()?).stderr(theirs);
    Ok((Child::spawn(|| command.spawn())?, output))
}

impl Terminal {
    pub(crate) fn resize(&self, size: TerminalSize) {
        let cells = |count| u16::try_from(count).unwrap_or(u16::MAX);
        // It fails only for a terminal that is gone, and then the call is about to end.
        let _ = self.0.resize(pty_process::Size::new(cells(size.rows), cells(size.cols)));
    }
}

/// Why `program` did not start.
pub(crate) fn start_fault(program: &str, error: &io::Error) -> Fault {
    let (cause, remedy) = match error.kind() {
        ErrorKind::WouldBlock => return at_process_limit(),
        ErrorKind::NotFound => ("command not found".into(), "Check its name, or install it in the box."),
        ErrorKind::PermissionDenied => {
            ("permission denied".into(), "If it is a program, run `chmod +x` on it.")
        }
        ErrorKind::NotADirectory => {
            ("the working folder is gone, or a part of its path is no folder".into(), "Check both.")
        }
        ErrorKind::ArgumentListTooLong => {
            ("the command is too long".into(), "Put it in a file and run that.")
        }
        ErrorKind::InvalidInput => ("the command holds a NUL character".into(), "Leave that character out."),
        ErrorKind::OutOfMemory => {
            ("the box is out of memory".into(), "Stop the box, or give it more memory.")
        }
        _ => (error.to_string(), "Check that it is a program, or a script that starts with `#!`."),
    };
    Fault::new(format!("Cannot run {program}: {cause}."), remedy)
}

pub(crate) fn missing_folder(path: &Path) -> Fault {
    Fault::new(
        format!("The folder {} does not exist.", path.display()),
        "Someone may have moved or deleted it by hand. Put it back from the workbench.",
    )
}

pub(crate) fn at_process_limit() -> Fault {
    Fault::new(
        "The box has reached its limit of processes and threads.",
        "Wait for some to end, or stop the box (`rowhouse box stop`); an admin can raise the agent's limit.",
    )
}

fn input(sink: OwnedFd) -> io::Result<Sender> {
    rustix::io::ioctl_fionbio(&sink, true)?;
    Sender::from_owned_fd_unchecked(sink)
}

fn io_error(error: pty_process::Error) -> io::Error {
    match error {
        pty_process::Error::Io(error) => error,
        pty_process::Error::Rustix(errno) => errno.into(),
        other => io::Error::other(other),
    }
}
