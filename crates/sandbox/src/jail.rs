//! Turns a forked process into PID 1 of a box.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::Mode;
use rustix::mount::MountFlags;
use rustix::process::Resource;
use rustix::thread::{CapabilitySet, UnshareFlags};
use serde::{Deserialize, Serialize};

use crate::cgroups::Group;
use crate::image::Image;
use crate::landlock::{self, Rights};
use crate::namespaces::{self, ProcSelf};
use crate::privileges::{self, Account};
use crate::root::{self, Access, Content, Entry};
use crate::seccomp::{self, Profile};
use crate::shares;
use crate::step::{Result, Step};
use crate::syscalls::{self, Forked};

/// The one account in a box.
pub const ACCOUNT: Account = Account { uid: 1000, gid: 1000 };

/// The same in a box that has an overlay. To the host both are the same unprivileged account.
const ROOT: Account = Account { uid: 0, gid: 0 };

/// All that root has beyond that. They hold only for files of the box's own account, whose modes it could change anyway.
const ROOT_CAPABILITIES: CapabilitySet = CapabilitySet::DAC_OVERRIDE.union(CapabilitySet::FOWNER);

/// Where a box has its home.
pub const HOME: &str = "/home/agent";

/// Where a box has the folder with its way out.
pub const LINK: &str = "/run/rowhouse";

/// Where a box has its skills and shared files.
pub const LIBRARY: &str = "/library";

/// Where a box of a team or of a room has the tree that it shares with the others.
pub const ROOMS: &str = "/rooms";

const HOSTS: &str = "/etc/hosts";
const DEVICES: [&str; 6] = ["/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"];

/// Files in a box's own `/proc` that tell of the host: its boot parameters, and the names of its user's keys.
const OF_THE_HOST: [&str; 2] = ["/proc/cmdline", "/proc/keys"];

const KERNEL_SETTINGS: &str = "/proc/sys";

/// What a box has whatever its image.
const OWN_MOUNTS: [&str; 7] = ["/dev", "/proc", "/tmp", HOME, ROOMS, LINK, LIBRARY];

const OPEN_FILES: u64 = 16_384;

#[derive(Debug, Serialize, Deserialize)]
pub struct Jail {
    /// A folder with the box's read-only files. It must hold all of [`skeleton`].
    pub template: PathBuf,
    /// With it, the box has no more of the template than its devices.
    pub image: Option<Image>,
    pub home: PathBuf,
    /// Without it, [`ROOMS`] is empty and read-only.
    pub rooms: Option<PathBuf>,
    /// Without it, the box has no way out.
    pub link: Option<PathBuf>,
    pub library: PathBuf,
    pub hostname: String,
    pub cgroup: Group,
    pub memory_mib: u32,
    /// If not, its first process is the only program that it ever has.
    pub runs_programs: bool,
}

/// The devices, links and mount points that every template needs.
pub fn skeleton() -> Vec<Entry> {
    let folders = [HOME, LINK, LIBRARY, ROOMS, "/dev/pts", "/dev/shm", "/proc", "/tmp"];
    let links = [
        ("/dev/fd", "/proc/self/fd"),
        ("/dev/ptmx", "pts/ptmx"),
        ("/dev/stderr", "/proc/self/fd/2"),
        ("/dev/stdin", "/proc/self/fd/0"),
        ("/dev/stdout", "/proc/self/fd/1"),
        ("/var/tmp", "../tmp"),
    ];
    let mut entries = Vec::from(DEVICES.map(|device| Entry::host(device, device, Access::Device)));
    entries.extend(folders.map(|at| Entry::new(at, Content::Folder)));
    entries.extend(links.map(|(at, to)| Entry::new(at, Content::Link(to.into()))));
    entries.push(Entry::new(HOSTS, Content::File(String::new())));
    entries
}

/// Many programs look up their own host name.
pub fn hosts(hostname: &str) -> String {
    format!("127.0.0.1 localhost\n::1 localhost\n127.0.1.1 {hostname}\n")
}

/// The best one in this process's root.
pub fn shell() -> &'static str {
    if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" }
}

pub(crate) fn name_of(account: Account) -> &'static str {
    if account.is_root() { "root" } else { "agent" }
}

impl Jail {
    /// Returns in a new process, PID 1 of the box, with that process's id as the host knows it. The calling
    /// process exits. It must have one thread, and nothing in its memory that the box may not know.
    pub fn enter(&self) -> Result<i32> {
        // First, so that all that follows is charged to the box and its cgroup namespace begins here.
        self.cgroup.join()?;
        ProcSelf::open()?.enter_user_namespace(
            self.account(),
            UnshareFlags::NEWNS
                | UnshareFlags::NEWPID
                | UnshareFlags::NEWNET
                | UnshareFlags::NEWIPC
                | UnshareFlags::NEWUTS
                | UnshareFlags::NEWCGROUP,
        )?;
        // Only a child enters a new PID namespace.
        if syscalls::fork()? == Forked::Parent {
            syscalls::exit_forked(0);
        }
        let host_pid = host_pid().step("read this process's id")?;

        rustix::process::umask(Mode::from_raw_mode(0o022));
        self.enter_root()?;
        rustix::system::sethostname(self.hostname.as_bytes()).step("set the host name")?;
        namespaces::raise_loopback()?;
        // The network is the box's own, so any port in it may be. Without this, only those from 1024 are.
        _ = std::fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
        shares::impose()?;
        let has_root = self.account().is_root();
        if has_root {
            // Its number alone lets root change some of the kernel's limits on the box's own namespaces.
            root::bind(Path::new(KERNEL_SETTINGS), Path::new(KERNEL_SETTINGS), Access::ReadOnly)?;
        }
        leave_parent_behind()?;

        privileges::cap(Resource::Nofile, OPEN_FILES)?;
        privileges::keep_only(if has_root { ROOT_CAPABILITIES } else { CapabilitySet::empty() })?;
        let (all, own) = ([Path::new("/")], [HOME, ROOMS, "/tmp", "/dev", "/proc"].map(Path::new));
        landlock::restrict(&Rights {
            writable: if has_root { &all[..] } else { &own[..] },
            sockets: &[Path::new(LINK)],
            dial_tcp: true,
        })?;
        seccomp::restrict(match (self.runs_programs, has_root) {
            (false, _) => Profile::Service,
            (true, false) => Profile::Box,
            (true, true) => Profile::BoxWithRoot,
        })?;
        Ok(host_pid)
    }

    fn account(&self) -> Account {
        if self.image.as_ref().is_some_and(|image| image.overlay.is_some()) { ROOT } else { ACCOUNT }
    }

    fn enter_root(&self) -> Result<()> {
        let at = |path: &str| root::join(&self.template, Path::new(path));
        // Mounts that came from outside are locked in place, and `pivot_root` takes only one that is not.
        root::bind(&self.template, &self.template, Access::Device)?;
        root::bind(&self.home, &at(HOME), Access::Writable)?;
        if let Some(rooms) = &self.rooms {
            root::bind(rooms, &at(ROOMS), Access::Writable)?;
        }
        if let Some(link) = &self.link {
            root::bind(link, &at(LINK), Access::ReadOnly)?;
        }
        root::bind(&self.library, &at(LIBRARY), Access::ReadOnly)?;
        // These count as the box's memory. Even with both full, a quarter of it is left to work with.
        root::mount_tmpfs(&at("/tmp"), &format!("mode=1777,size={}m", self.memory_mib.div_ceil(2)))?;
        root::mount_tmpfs(&at("/dev/shm"), &format!("mode=1777,size={}m", self.memory_mib.div_ceil(4)))?;
        root::mount_new(
            "devpts",
            &at("/dev/pts"),
            MountFlags::NOEXEC,
            "newinstance,ptmxmode=666,mode=600,max=64",
        )?;
        root::mount_new("proc", &at("/proc"), MountFlags::NODEV | MountFlags::NOEXEC, "")?;
        for file in OF_THE_HOST.map(at).iter().filter(|file| file.exists()) {
            root::bind(&at("/dev/null"), file, Access::Device)?;
        }
        let Some(image) = &self.image else {
            self.mount_hosts(&at("/tmp/hosts"), &at(HOSTS))?;
            return root::pivot(&self.template);
        };
        let mut mounts = Vec::from(OWN_MOUNTS.map(|path| (at(path), Path::new(path))));
        if image.overlay.is_none() {
            mounts.push((at("/tmp"), Path::new("/var/tmp")));
        }
        let shown = image.from_template.iter();
        mounts.extend(shown.map(|(from, to)| (root::join(&self.template, from), to.as_path())));
        image.enter(&at("/tmp"), &mounts, self.account())
    }

    /// It differs between boxes, so the template cannot hold it.
    fn mount_hosts(&self, draft: &Path, at: &Path) -> Result<()> {
        fs::write(draft, hosts(&self.hostname)).step("write /etc/hosts")?;
        root::bind(draft, at, Access::ReadOnly)?;
        fs::remove_file(draft).step("write /etc/hosts")
    }
}

/// Reads the host's `/proc`, so it must come before the box's own is in place.
fn host_pid() -> io::Result<i32> {
    fs::read_link("/proc/self")?.to_string_lossy().parse().map_err(io::Error::other)
}

/// Sheds the session, the standard streams and the settings that came with the fork.
fn leave_parent_behind() -> Result<()> {
    rustix::process::setsid().step("start a session")?;
    let null = File::options().read(true).write(true).open("/dev/null").step("open /dev/null")?;
    rustix::stdio::dup2_stdin(&null)
        .and_then(|()| rustix::stdio::dup2_stdout(&null))
        .and_then(|()| rustix::stdio::dup2_stderr(&null))
        .step("replace the standard streams")?;
    syscalls::wait_for_children_again();
    Ok(())
}
