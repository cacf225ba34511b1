//! `rowhouse doctor`: builds a real box in a scratch folder, and reports what is and is not enforced.

mod containers;
mod storage;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use rowhouse_orchestrator::native::template::{TOOLCHAINS, Template};
use rowhouse_sandbox::cgroups::{Claim, Controller, Version};
use serde::Serialize;

use super::diagnosis;
use super::exposure::is_shown;
use super::installation::{self, Installation};
use super::settings::{Backend, Flags, Settings};
use super::supervisor::{Service, Supervisor};

/// The programs that agents reach for first.
const TOOLS: [&str; 16] = [
    "bash", "cargo", "cc", "chromium", "curl", "git", "go", "java", "jq", "make", "node", "npm", "perl",
    "pip", "python3", "rg",
];

/// The Landlock version from which it also bars TCP connections.
const LANDLOCK_WITH_TCP: u32 = 4;

#[derive(Serialize)]
struct Report {
    checks: Vec<Check>,
    /// Which of the usual tools a box can run.
    tools: Vec<&'static str>,
    /// Those that the operator has and a box does not.
    hidden_tools: Vec<&'static str>,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    state: State,
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Enforced,
    /// Boxes run, without this guard.
    NotEnforced,
    /// It is no guard, and can be used.
    Works,
    /// It is no guard, and Rowhouse does without it.
    Unavailable,
    /// Rowhouse cannot run.
    Failed,
}

pub(crate) fn doctor(flags: Flags, data: Option<PathBuf>, json: bool) -> anyhow::Result<ExitCode> {
    rowhouse_sandbox::close_inherited_on_exec()?;
    let settings = Settings::load(flags, data)?;
    let template = super::up::template(&settings)?;
    let is_native = matches!(settings.backend, Backend::Native);
    if is_native {
        installation::move_to_own_scope_if_needed();
    }
    let scratch = tempfile::tempdir()?;
    let installation = Installation::open(scratch.path())?;

    let supervisor = Supervisor { settings: &settings, installation: &installation, template: &template };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut checks = match is_native {
        true => runtime.block_on(native_checks(&supervisor))?,
        false => runtime.block_on(containers::checks(&supervisor))?,
    };
    if checks[0].state == State::Enforced {
        checks.insert(1, landlock());
        let detail =
            "Homes are measured, so a box can overshoot `rowhouse quota set disk_mib` before it is stopped."
                .to_owned();
        checks.push(Check { name: "a disk limit", state: State::NotEnforced, detail });
    }
    checks.extend(runtime.block_on(storage::checks(&settings.storage, scratch.path())));
    // What a box on an image can run is up to that.
    let shows_host = is_native && settings.image.is_none();
    let (tools, others): (Vec<_>, Vec<_>) =
        TOOLS.into_iter().filter(|_| shows_host).partition(|tool| box_can_run(tool, &template));
    let own_path = std::env::var("PATH").unwrap_or_default();
    let hidden_tools =
        others.into_iter().filter(|tool| candidates(tool, &own_path).next().is_some()).collect();

    let report = Report { checks, tools, hidden_tools };
    let text = if json { serde_json::to_string_pretty(&report)? } else { report.to_text() };
    writeln!(std::io::stdout(), "{text}")?;
    let failed = report.checks.iter().any(|check| check.state == State::Failed);
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn native_checks(supervisor: &Supervisor<'_>) -> anyhow::Result<Vec<Check>> {
    if let Err(cause) = try_a_box(supervisor).await? {
        let detail = format!("{cause}\n{}", diagnosis::isolation_remedy());
        return Ok(vec![Check { name: "isolation", state: State::Failed, detail }]);
    }
    let guards = "A test box had its own user, mount, PID, network, IPC, UTS and cgroup namespaces, no \
                  capabilities, no_new_privs and seccomp.";
    let isolation = Check { name: "isolation", state: State::Enforced, detail: guards.to_owned() };
    let limits = Controller::LIMITING.map(|controller| limit(controller, &supervisor.installation.cgroup));
    let freezer = supervisor.installation.cgroup.group().branch(Controller::Freezer);
    let remedy = "No cgroup with a freezer can be used. Start Rowhouse as root, or under cgroup v2 in a systemd unit \
                  with `Delegate=yes`.";
    let means = freezer.map(|freezer| match freezer.version {
        Version::V1 => "Through cgroup v1.",
        Version::V2 => "Through cgroup v2.",
    });
    Ok([isolation].into_iter().chain(limits).chain([hibernation(means.ok_or(remedy))]).collect())
}

/// From how boxes are frozen, or why they cannot be.
fn hibernation(means: Result<&str, &str>) -> Check {
    let (state, detail) = match means {
        Ok(means) => (State::Works, means.to_owned()),
        Err(remedy) => (State::Unavailable, format!("Idle boxes stop instead. {remedy}")),
    };
    Check { name: "hibernation", state, detail }
}

/// The inner error is what the orchestrator said of a box that it could not build.
async fn try_a_box(supervisor: &Supervisor<'_>) -> anyhow::Result<Result<(), String>> {
    let probe = supervisor.start(Service::Probe, Stdio::piped())?.child.wait_with_output().await?;
    let said = String::from_utf8_lossy(&probe.stderr);
    let cause = said.split_once("rowhouse: ").map_or(&*said, |(_log, cause)| cause);
    Ok(if probe.status.success() { Ok(()) } else { Err(cause.trim().to_owned()) })
}

fn landlock() -> Check {
    let (state, detail) = match rowhouse_sandbox::landlock::version() {
        Some(version @ LANDLOCK_WITH_TCP..) => (State::Enforced, format!("Version {version}.")),
        Some(version) => (
            State::Enforced,
            format!("Version {version}, for files only. From Linux 6.7 it also stops the edge reusing a client's socket to dial out."),
        ),
        None => (
            State::NotEnforced,
            "This kernel has none, so only mounts and namespaces keep files and networks apart. Add `landlock` to its \
             `lsm=` parameter."
                .to_owned(),
        ),
    };
    Check { name: "Landlock", state, detail }
}

fn limit(controller: Controller, claim: &Claim) -> Check {
    let name = diagnosis::limit_name(controller);
    if let Some(branch) = claim.group().branch(controller) {
        let version = if branch.version == Version::V1 { 1 } else { 2 };
        return Check { name, state: State::Enforced, detail: format!("Through cgroup v{version}.") };
    }
    let reasons = claim.missing().iter().filter(|(missing, _)| *missing == controller);
    let detail = format!(
        "The {} controller cannot be used: {}. Start Rowhouse as root, or under cgroup v2 in a systemd unit with \
         `Delegate=yes`.",
        controller.name(),
        reasons.map(|(_, reason)| reason.as_str()).collect::<String>()
    );
    Check { name, state: State::NotEnforced, detail }
}

/// A link on the box's `PATH` counts only if what it leads to is shown as well.
fn box_can_run(tool: &str, template: &Template) -> bool {
    let path = template.environment.get("PATH").map_or("", String::as_str);
    candidates(tool, path).any(|file| is_shown(&file, template))
}

fn candidates<'a>(tool: &'a str, path: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
    path.split(':')
        .filter_map(move |folder| Path::new(folder).join(tool).canonicalize().ok())
        .filter(|file| file.is_file())
}

impl Report {
    fn to_text(&self) -> String {
        let line = |check: &Check| {
            let state = match check.state {
                State::Enforced => "enforced",
                State::NotEnforced => "NOT enforced",
                State::Works => "works",
                State::Unavailable => "unavailable",
                State::Failed => "FAILED",
            };
            format!("{state:<14}{:<19}{}\n", check.name, check.detail)
        };
        let mut text: String = self.checks.iter().map(line).collect();
        if !self.tools.is_empty() {
            text += &format!("\nTools that a box sees: {}", self.tools.join(", "));
        }
        if !self.hidden_tools.is_empty() {
            text += &format!(
                "\nYours that it does not: {}. Add their folders, or one of {}, to the `show` setting.",
                self.hidden_tools.join(", "),
                TOOLCHAINS.join(", ")
            );
        }
        text
    }
}
