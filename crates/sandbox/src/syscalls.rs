//! The system calls that have no safe wrapper elsewhere.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::fd::{AsFd, AsRawFd};

use rustix::thread::UnshareFlags;

use crate::step::{Result, Step};

fn check(result: impl Into<i64>) -> io::Result<i64> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

#[derive(PartialEq, Eq)]
pub enum Forked {
    Parent,
    Child,
}

/// Forks, and refuses to in a process that has more than one thread.
pub fn fork() -> Result<Forked> {
    require_one_thread().step("fork a process that has threads")?;
    // SAFETY: this is the only thread, so the child inherits no lock that another one holds.
    let pid = check(unsafe { libc::fork() }).step("fork")?;
    Ok(if pid == 0 { Forked::Child } else { Forked::Parent })
}

/// As [`fork`], but the child is born in that cgroup of v2. It goes past the C library, which is left with the
/// parent's thread id. So the child must start no thread, and [`fork`] again before it runs any code but ours.
pub(crate) fn fork_into_cgroup(cgroup: impl AsFd) -> io::Result<Forked> {
    const CLONE_INTO_CGROUP: u64 = 1 << 33;
    require_one_thread()?;
    // `struct clone_args`, of which we set `flags`, `exit_signal` and `cgroup`.
    let mut arguments = [0_u64; 11];
    (arguments[0], arguments[4]) = (CLONE_INTO_CGROUP, libc::SIGCHLD as u64);
    arguments[10] = cgroup.as_fd().as_raw_fd() as u64;
    // SAFETY: the kernel only reads the array, whose size it is told. The child shares no memory and has a copy of
    // this stack, and as this is the only thread, it inherits no lock that another one holds.
    let pid = check(unsafe { libc::syscall(libc::SYS_clone3, arguments.as_ptr(), size_of_val(&arguments)) })?;
    Ok(if pid == 0 { Forked::Child } else { Forked::Parent })
}

fn require_one_thread() -> io::Result<()> {
    // SAFETY: asking to unshare the address space changes nothing. It fails exactly when another thread
    // shares it.
    Ok(unsafe { rustix::thread::unshare_unsafe(UnshareFlags::from_bits_retain(libc::CLONE_VM as u32)) }?)
}

/// Ends a forked process without running what its parent registered to run at exit.
pub fn exit_forked(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

/// Makes this process the parent of its orphaned descendants, and has the kernel reap them.
pub fn reap_descendants() -> Result<()> {
    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).step("become a subreaper")?;
    set_child_signal(libc::SIG_IGN);
    Ok(())
}

/// Undoes [`reap_descendants`] in a forked child, which must be able to wait for its own children.
pub(crate) fn wait_for_children_again() {
    set_child_signal(libc::SIG_DFL);
}

fn set_child_signal(disposition: libc::sighandler_t) {
    // SAFETY: both callers pass a constant disposition, so no code of ours becomes a handler.
    unsafe { libc::signal(libc::SIGCHLD, disposition) };
}

/// Keeps the descriptors that this process was started with from the programs that it starts.
pub fn close_inherited_on_exec() -> Result<()> {
    // SAFETY: with this flag nothing is closed now, so every descriptor's owner keeps it.
    let result = unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    check(result).map(drop).step("mark inherited descriptors (this needs Linux 5.12 or later)")
}

/// Gives the heap's free pages back to the kernel. By itself, glibc keeps all that lie below a block in use.
pub fn release_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes the allocator's locks, and touches only blocks that are free.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// For the end of a process's start. Besides [`release_free_memory`], it unmaps the program's code and constants, of
/// which a start reads much that is never needed again: its relocations, for one. They stay in the kernel's cache for as
/// long as that has room, and each is mapped again when it is next used.
pub fn release_startup_memory() {
    release_free_memory();
    // SAFETY: the callback has the signature that is asked for, and does not read its last argument.
    unsafe { libc::dl_iterate_phdr(Some(unmap_read_only), std::ptr::null_mut()) };
}

/// The program itself is the first object, and the result ends the search there.
unsafe extern "C" fn unmap_read_only(object: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
    // SAFETY: the loader passes a valid description, with that many headers, for the length of this call.
    let (base, headers, page) = unsafe {
        let headers = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
        ((*object).dlpi_addr as usize, headers, libc::sysconf(libc::_SC_PAGESIZE) as usize)
    };
    for segment in headers.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W == 0) {
        let start = base + segment.p_vaddr as usize;
        let (first, end) = (start.next_multiple_of(page), (start + segment.p_filesz as usize) / page * page);
        // SAFETY: these pages lie wholly in a segment that is never written, so the file gives the same bytes again.
        unsafe { libc::madvise(first as *mut c_void, end.saturating_sub(first), libc::MADV_DONTNEED) };
    }
    1
}

pub(crate) fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    assert!(!namespaces.contains(UnshareFlags::FILES));
    // SAFETY: only unsharing the descriptor table can invalidate a descriptor, and that is ruled out above.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces) }?)
}

/// Adds `MOUNT_ATTR_*` flags to the mount that `mount` refers to, and to those beneath it if `recursive`.
pub(crate) fn add_mount_attributes(mount: impl AsFd, attributes: u64, recursive: bool) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: attributes, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = libc::AT_EMPTY_PATH | if recursive { libc::AT_RECURSIVE } else { 0 };
    let fd = mount.as_fd().as_raw_fd();
    // SAFETY: the path and the structure outlive the call, which only reads them.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            fd,
            c"".as_ptr(),
            flags,
            &raw const change,
            size_of_val(&change),
        )
    };
    check(result).map(drop)
}

/// Brings up `lo` in the network namespace that `socket` belongs to.
pub(crate) fn raise_loopback(socket: impl AsFd) -> io::Result<()> {
    let mut ifr_name = [0; libc::IFNAMSIZ];
    (ifr_name[0], ifr_name[1]) = (b'l' as libc::c_char, b'o' as libc::c_char);
    let ifr_ifru = libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as libc::c_short };
    let request = libc::ifreq { ifr_name, ifr_ifru };
    // SAFETY: this request reads one `ifreq`, which outlives the call.
    check(unsafe { libc::ioctl(socket.as_fd().as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) })
        .map(drop)
}

pub(crate) fn landlock_version() -> Option<u32> {
    const ASK_FOR_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads no memory and makes no descriptor.
    let result =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, ASK_FOR_VERSION) };
    result.try_into().ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_constant_is_unmapped_after_the_start_and_reads_the_same_again() {
        // Far enough from all else that no other thread's page fault brings its middle back.
        static LARGE: [u8; 6 << 20] = [7; 6 << 20];
        let middle = &LARGE[LARGE.len() / 2];
        let read = || *std::hint::black_box(middle);
        let is_mapped = || {
            // SAFETY: it has no preconditions.
            let page =
                std::ptr::from_ref(middle).addr() / unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
            let (pages, mut entry) = (std::fs::File::open("/proc/self/pagemap").unwrap(), [0; 8]);
            std::os::unix::fs::FileExt::read_exact_at(&pages, &mut entry, page as u64 * 8).unwrap();
            u64::from_ne_bytes(entry) >> 63 == 1
        };
        assert!(read() == 7 && is_mapped());
        super::release_startup_memory();
        assert!(!is_mapped() && read() == 7);
    }

    #[test]
    fn a_process_with_threads_is_not_forked() {
        let refusal = std::thread::spawn(|| match super::fork() {
            Ok(super::Forked::Child) => super::exit_forked(0),
            other => other.err(),
        });
        assert!(refusal.join().unwrap().unwrap().to_string().contains("has threads"));
    }
}
