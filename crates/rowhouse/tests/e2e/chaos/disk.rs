//! A file system that only one stack sees, and that outlasts its restarts.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::fs::{FallocateFlags, fallocate, major, minor, statvfs};
use tempfile::TempDir;

/// It takes memory only for what is stored.
const ROOMY_BYTES: u64 = 4 << 30;

/// What is left to fill once it has been shrunk.
const CRAMPED_BYTES: u64 = 32 << 20;

pub(super) struct Disk {
    /// It keeps the mount namespace, and ends with its input.
    holder: Child,
    mount_point: TempDir,
}

impl Disk {
    pub(super) fn new() -> Self {
        let mount_point = tempfile::tempdir().unwrap();
        // Shared, so that a mount which a service lets escape from its own namespace shows in this one.
        let script = r#"mount -t tmpfs -o "size=$1,mode=700" none "$0" && mkdir -m 700 "$0/data" &&
                        mount --make-rshared / && echo ready && exec cat"#;
        let mut holder = Command::new("unshare");
        holder.args(["--mount", "--propagation", "private", "sh", "-c", script]);
        holder.arg(mount_point.path()).arg(ROOMY_BYTES.to_string());
        let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        assert_eq!(said.and_then(Result::ok).as_deref(), Some("ready"), "no disk was made");
        Self { holder, mount_point }
    }

    /// As the test reaches it.
    fn root(&self) -> PathBuf {
        format!("/proc/{}/root{}", self.holder.id(), self.mount_point.path().display()).into()
    }

    pub(super) fn data(&self) -> PathBuf {
        self.root().join("data")
    }

    /// The same command where the disk is mounted. [`Self::data`] among its arguments is named as it is there.
    pub(super) fn inside(&self, command: &Command) -> Command {
        let (outer, inner) = (self.data(), self.mount_point.path().join("data"));
        let mut inside = Command::new("nsenter");
        inside.arg(format!("--mount=/proc/{}/ns/mnt", self.holder.id())).arg(command.get_program());
        inside.args(
            command.get_args().map(|word| if outer == Path::new(word) { inner.as_os_str() } else { word }),
        );
        inside.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        inside.stdin(Stdio::null());
        inside
    }

    /// So that filling it is quick, however much a run has stored.
    pub(super) fn shrink(&self) {
        let space = statvfs(self.root()).unwrap();
        self.resize((space.f_blocks - space.f_bfree) * space.f_frsize + CRAMPED_BYTES);
    }

    fn resize(&self, bytes: u64) {
        let mut mount = Command::new("mount");
        mount
            .args(["--options-mode", "ignore", "-o", &format!("remount,size={bytes}")])
            .arg(self.mount_point.path());
        assert!(self.inside(&mount).status().unwrap().success());
    }

    /// Takes all the room that is free now.
    pub(super) fn fill(&self) {
        let ballast = File::options().append(true).create(true).open(self.root().join("ballast")).unwrap();
        let space = statvfs(self.root()).unwrap();
        let (end, free) = (ballast.metadata().unwrap().len(), space.f_bavail * space.f_frsize);
        // It fails if there is none, or if another has taken some meanwhile.
        _ = fallocate(&ballast, FallocateFlags::empty(), end, free);
    }

    pub(super) fn free(&self) {
        fs::remove_file(self.root().join("ballast")).unwrap();
        self.resize(ROOMY_BYTES);
    }

    /// Those on the disk or beneath it.
    pub(super) fn mounts(&self) -> Vec<String> {
        let device = self.device();
        let table = mount_table(self.holder.id());
        let is_ours =
            |line: &&str| line.contains(&device) || line.contains(self.mount_point.path().to_str().unwrap());
        table.lines().filter(is_ours).map(|line| line.split(' ').nth(4).unwrap().to_owned()).collect()
    }

    /// The processes that have a part of the disk mounted. That is all of the stack's, orphans too, and no other.
    pub(super) fn users(&self) -> Vec<u32> {
        let device = self.device();
        let all = fs::read_dir("/proc").unwrap().flatten();
        let all = all.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        all.filter(|&pid| pid != self.holder.id() && mount_table(pid).contains(&device)).collect()
    }

    /// As a field of a mount table.
    fn device(&self) -> String {
        let device = fs::metadata(self.root()).unwrap().dev();
        format!(" {}:{} ", major(device), minor(device))
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        _ = self.holder.kill();
        _ = self.holder.wait();
    }
}

fn mount_table(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/mountinfo")).unwrap_or_default()
}
