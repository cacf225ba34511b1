//! The processes, mounts, sockets and cgroups that an installation has on its machine.

use std::collections::BTreeSet;
use std::fs;
use std::net::TcpStream;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use rowhouse_testkit::{PATIENCE, processes};
use serde_json::json;

use super::disk::Disk;
use super::outcome::all_items;
use super::scene::{ADDRESS, Scene};

/// What there was before its start, and before its first box.
pub(super) struct Leftovers {
    absent: Vec<String>,
    idle: Vec<String>,
}

impl Leftovers {
    pub(super) fn before_start(disk: &Disk) -> Self {
        Self { absent: traces(disk), idle: Vec::new() }
    }

    pub(super) fn note_idle(&mut self, disk: &Disk) {
        self.idle = traces(disk);
    }
}

impl Scene {
    /// Stops the boxes and then the rest. Each must take along all that it brought.
    pub(super) async fn assert_nothing_is_left(&mut self) {
        let (stack, disk) = (&mut self.machine.stack, &self.machine.disk);
        assert_each_kind_is_found(disk, &self.leftovers.idle);

        let operator = stack.operator();
        for held in all_items(&operator, "/api/v1/boxes?all=true").await {
            operator
                .post(&format!("/api/v1/boxes/{}/stop", held["id"].as_str().unwrap()), json!({}))
                .await
                .ok();
        }
        let deadline = Instant::now() + PATIENCE;
        while let left @ [_, ..] = &beyond(&self.leftovers.idle, disk)[..] {
            assert!(Instant::now() < deadline, "the boxes have left {left:#?}");
            tokio::time::sleep(PATIENCE / 1000).await;
        }

        assert!(stack.stop().success());
        assert_eq!(beyond(&self.leftovers.absent, disk), [""; 0], "left after the stop");
    }
}

/// Boxes are running, which have all kinds but a mount.
fn assert_each_kind_is_found(disk: &Disk, idle: &[String]) {
    let run = |program, arguments: &[&Path]| {
        assert!(disk.inside(Command::new(program).args(arguments)).status().unwrap().success());
    };
    run("mount", &["--bind".as_ref(), &disk.data(), &disk.data()]);
    let found = beyond(idle, disk);
    run("umount", &[&disk.data()]);
    for kind in ["process", "mount", "socket", "cgroup"] {
        assert!(found.iter().any(|trace| trace.starts_with(kind)), "no {kind} among {found:#?}");
    }
    assert!(idle.iter().any(|trace| trace.starts_with("port")));
}

fn beyond(allowed: &[String], disk: &Disk) -> Vec<String> {
    let mut traces = traces(disk);
    for trace in allowed {
        if let Some(at) = traces.iter().position(|it| it == trace) {
            traces.remove(at);
        }
    }
    traces
}

fn traces(disk: &Disk) -> Vec<String> {
    let mut traces: Vec<_> =
        disk.users().into_iter().map(|pid| format!("process {}", role_of(pid))).collect();
    traces.extend(disk.mounts().iter().map(|path| format!("mount {path}")));
    for (kind, folder) in [("socket", "run/in"), ("socket", "run/out"), ("record", "boxes/running")] {
        let entries = fs::read_dir(disk.data().join(folder)).into_iter().flatten().flatten();
        traces.extend(entries.map(|entry| format!("{kind} {folder}/{}", entry.file_name().display())));
    }
    traces.extend(TcpStream::connect(ADDRESS).is_ok().then(|| format!("port {ADDRESS}")));

    let data = fs::metadata(disk.data()).unwrap();
    let (name, mut cgroups) = (format!("rowhouse-{:x}-{:x}", data.dev(), data.ino()), BTreeSet::new());
    find_cgroups("/sys/fs/cgroup".as_ref(), &name, &mut cgroups);
    traces.extend(cgroups.iter().map(|path| format!("cgroup {}", path.display())));
    traces
}

fn find_cgroups(folder: &Path, name: &str, found: &mut BTreeSet<PathBuf>) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
        let path = entry.path();
        if path.iter().any(|part| part == name) {
            found.insert(path.clone());
        } else if entry.file_name().to_string_lossy().starts_with("rowhouse-") {
            continue;
        }
        find_cgroups(&path, name, found);
    }
}

/// `up`, the name of a service, `spawner`, `guest`, `harness`, or for any other its command line.
pub(super) fn role_of(pid: u32) -> String {
    let arguments = processes::arguments(pid);
    let is_in_a_box = || processes::status(pid, "NSpid").is_some_and(|ids| ids.contains('\t'));
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [_, "guest"] if !is_in_a_box() => "spawner".into(),
        [program, role, ..] if program.ends_with("rowhouse") => (*role).into(),
        [.., last] if last.ends_with("/puppet") => "harness".into(),
        all => all.join(" "),
    }
}
