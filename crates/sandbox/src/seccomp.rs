//! The system calls that confined processes may not make.
//!
//! A box runs whatever a developer's machine runs, JITs and browsers included, so this is a list of what
//! is refused. What the list cannot know, the calls of later kernels, is refused as a whole.

use std::collections::BTreeMap;
use std::io;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use crate::step::{Result, Step};

#[rustfmt::skip]
const REFUSED: &[libc::c_long] = &[
    // Mounts and namespaces.
    libc::SYS_chroot, libc::SYS_fsconfig, libc::SYS_fsmount, libc::SYS_fsopen, libc::SYS_fspick,
    libc::SYS_mount, libc::SYS_mount_setattr, libc::SYS_move_mount, libc::SYS_open_tree, libc::SYS_pivot_root,
    libc::SYS_setns, libc::SYS_umount2,
    // Files by handle, and watches on whole file systems, both of which reach past a mount.
    libc::SYS_fanotify_init, libc::SYS_open_by_handle_at,
    // Keyrings, which no namespace separates.
    libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key,
    // Large parts of the kernel that exploits favour and ordinary programs do without.
    libc::SYS_bpf, libc::SYS_io_uring_enter, libc::SYS_io_uring_register, libc::SYS_io_uring_setup,
    libc::SYS_perf_event_open, libc::SYS_userfaultfd,
    // The machine itself.
    libc::SYS_acct, libc::SYS_clock_settime, libc::SYS_delete_module, libc::SYS_finit_module,
    libc::SYS_init_module, libc::SYS_kexec_file_load, libc::SYS_kexec_load, libc::SYS_quotactl,
    libc::SYS_quotactl_fd, libc::SYS_reboot, libc::SYS_settimeofday, libc::SYS_swapoff, libc::SYS_swapon,
    libc::SYS_syslog, libc::SYS_vhangup,
    #[cfg(target_arch = "x86_64")] libc::SYS_ioperm,
    #[cfg(target_arch = "x86_64")] libc::SYS_iopl,
    #[cfg(target_arch = "x86_64")] libc::SYS_modify_ldt,
];

/// A box has one account, so each of these would fail for any other, and end the installation of most packages.
#[rustfmt::skip]
const FEIGNED: &[libc::c_long] = &[
    libc::SYS_fchown, libc::SYS_fchownat,
    #[cfg(target_arch = "x86_64")] libc::SYS_chown,
    #[cfg(target_arch = "x86_64")] libc::SYS_lchown,
    libc::SYS_setgid, libc::SYS_setgroups, libc::SYS_setregid, libc::SYS_setresgid,
    libc::SYS_setresuid, libc::SYS_setreuid, libc::SYS_setuid,
];

/// `mseal`, the last call that was weighed for the list. It has this number on every architecture.
const LAST_KNOWN_CALL: u32 = 462;

/// Other families, such as vsock, can lead out of a network namespace.
const SOCKET_FAMILIES: [libc::c_int; 4] = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];

type Rules = BTreeMap<i64, Vec<SeccompRule>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Profile {
    Box,
    /// The same calls are refused, and those that change an owner or an account succeed without effect.
    BoxWithRoot,
    /// One of Rowhouse's own services, which never starts a program.
    Service,
}

pub(crate) fn restrict(profile: Profile) -> Result<()> {
    let refusals = compile(profile).map_err(io::Error::other).step("compile the seccomp filter")?;
    let filter = [unknown_calls(), refusals].concat();
    seccompiler::apply_filter(&filter).map_err(io::Error::other).step("apply the seccomp filter")?;
    if profile == Profile::BoxWithRoot {
        for filter in pretences().map_err(io::Error::other).step("compile the seccomp filter")? {
            seccompiler::apply_filter(&filter).map_err(io::Error::other).step("apply the seccomp filter")?;
        }
    }
    Ok(())
}

/// Further filters can only keep more calls from being made. Of two that give an error, the later one is heard.
fn pretences() -> std::result::Result<[BpfProgram; 2], BackendError> {
    let is = |index, value: libc::c_int| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, value as u64)
    };
    // `useradd` and PAM go on without the audit log only if the kernel seems to have none.
    let audit = SeccompRule::new(vec![is(0, libc::AF_NETLINK)?, is(2, libc::NETLINK_AUDIT)?])?;
    Ok([
        answer(FEIGNED.iter().map(|&call| (call, Vec::new())).collect(), 0)?,
        answer(Rules::from([(libc::SYS_socket, vec![audit])]), libc::EPROTONOSUPPORT)?,
    ])
}

/// A call that matches is not made, and ends with `errno`. With 0 it seems to have succeeded.
fn answer(rules: Rules, errno: libc::c_int) -> std::result::Result<BpfProgram, BackendError> {
    let action = SeccompAction::Errno(errno as u32);
    SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?.try_into()
}

fn compile(profile: Profile) -> std::result::Result<BpfProgram, BackendError> {
    let argument =
        |index, op, value: u32| SeccompCondition::new(index, SeccompCmpArgLen::Dword, op, value.into());
    let is = |index, value| argument(index, SeccompCmpOp::Eq, value);
    let is_not = |index, value: libc::c_int| argument(index, SeccompCmpOp::Ne, value as u32);
    let has_flag = |index, flag: libc::c_int| {
        SeccompRule::new(vec![argument(index, SeccompCmpOp::MaskedEq(flag as u64), flag as u32)?])
    };

    let mut rules: Rules = REFUSED.iter().map(|&call| (call, Vec::new())).collect();
    // Without a user namespace of its own, a process has no capability with which to make any other.
    rules.insert(libc::SYS_clone, vec![has_flag(0, libc::CLONE_NEWUSER)?]);
    rules.insert(libc::SYS_unshare, vec![has_flag(0, libc::CLONE_NEWUSER)?]);
    let other_family = SOCKET_FAMILIES.iter().map(|&family| is_not(0, family));
    let other_family = SeccompRule::new(other_family.collect::<std::result::Result<_, _>>()?)?;
    let other_netlink =
        SeccompRule::new(vec![is(0, libc::AF_NETLINK as u32)?, is_not(2, libc::NETLINK_ROUTE)?])?;
    rules.insert(libc::SYS_socket, vec![other_family, other_netlink]);
    rules.insert(libc::SYS_socketpair, vec![SeccompRule::new(vec![is_not(0, libc::AF_UNIX)?])?]);
    let types_into_terminal =
        [libc::TIOCSTI, libc::TIOCLINUX].map(|request| SeccompRule::new(vec![is(1, request as u32)?]));
    rules.insert(libc::SYS_ioctl, types_into_terminal.into_iter().collect::<std::result::Result<_, _>>()?);

    if profile == Profile::Service {
        rules.extend([libc::SYS_execve, libc::SYS_execveat, libc::SYS_ptrace].map(|call| (call, Vec::new())));
        // TCP Fast Open dials without `connect`, which is the call that Landlock watches.
        for (call, flags) in [(libc::SYS_sendmsg, 2), (libc::SYS_sendto, 3), (libc::SYS_sendmmsg, 3)] {
            rules.insert(call, vec![has_flag(flags, libc::MSG_FASTOPEN)?]);
        }
    }
    answer(rules, libc::EPERM)
}

/// The start of the filter. It answers `ENOSYS`, on which libraries fall back to an older call, to:
/// calls newer than the list; the x32 ABI, whose numbers are higher still; and `clone3`, whose flags are in
/// memory that a filter cannot read.
fn unknown_calls() -> BpfProgram {
    let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    vec![
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGT | libc::BPF_K, LAST_KNOWN_CALL, 1, 0),
        instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, libc::SYS_clone3 as u32, 0, 1),
        instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0, 0),
    ]
}
