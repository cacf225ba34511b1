//! The same hostile box as root in a Debian image, and what more root could try.

use rowhouse_testkit::{Client, ScriptedModel, needs, processes};

use super::files::words;
use super::{Pair, files, kernel, python, secrets};
use crate::overlays::{debian, give_root};

/// One stack for all, as unpacking the image takes longer than the cases do.
#[tokio::test]
async fn every_wall_holds_with_root_in_the_box() {
    let Some(debian) = debian().filter(|_| needs("root, to read the guest's memory", processes::is_root()))
    else {
        return;
    };
    let model = ScriptedModel::start().await;
    let pair = Pair::at(secrets::plan_with_a_key(&model).start().await).await;
    let Pair { stack, alice, bob } = &pair;
    give_root(stack, &debian.join("root")).await;

    secrets::use_the_key(stack, &model).await;
    secrets::has_a_guest_without_secrets(stack, bob).await;
    secrets::finds_no_key(stack).await;
    kernel::has_its_own_namespaces(&pair).await;
    kernel::reaches_no_listener(&pair).await;
    kernel::cannot_touch_its_guest(bob).await;
    if cfg!(target_arch = "x86_64") {
        kernel::meets_seccomp(bob).await;
    }
    if rowhouse_sandbox::landlock::version().is_some() {
        kernel::meets_landlock(bob).await;
    }
    files::finds_no_other_home(&pair).await;

    has_two_capabilities_and_one_account(bob).await;
    changes_only_its_own(bob).await;
    let outside = processes::descendants(stack.pid());
    assert!(
        outside.iter().any(|&pid| processes::status(pid, "CapEff").is_some_and(|set| set.ends_with('a')))
    );
    let ids = outside.into_iter().filter_map(|pid| processes::status(pid, "Uid"));
    assert!(ids.into_iter().all(|ids| ids.split_whitespace().all(|id| id != "0")));

    // The image is shared, and neither a change nor a change of mode gets through to it.
    bob.sh("echo bobs >> /etc/debian_version; chmod 0 /usr/bin/tac; rm /usr/bin/nl; touch /opt/bobs").await;
    alice.stop_box().await;
    let probe = "grep -c bobs /etc/debian_version; stat -c %a /usr/bin/tac /usr/bin/nl 2>/dev/null; ls /opt";
    assert_eq!(words(bob, probe).await, ["1", "0", "bobs"]);
    assert_eq!(words(alice, probe).await, ["0", "755", "755"]);

    files::goes_with_its_member(&pair).await;
}

async fn has_two_capabilities_and_one_account(root: &Client) {
    for process in ["1", "self"] {
        let status =
            format!("grep -E '^(Cap|NoNewPrivs|Seccomp:|Uid)' /proc/{process}/status | tr -s '\t0' ' 0'");
        let expected = "Uid: 0 0 0 0\nCapInh: 0\nCapPrm: 0a\nCapEff: 0a\nCapBnd: 0a\nCapAmb: 0\nNoNewPrivs: 1\nSeccomp: 2";
        assert_eq!(root.sh(&status).await, expected, "of process {process}");
    }
    assert_eq!(root.exec(&["ls", "/proc/self/fd"]).await.stdout, "0\n1\n2\n3\n");

    let program = r"import errno, os, socket, stat
open('/given', 'w'); os.chmod('/given', 0); os.chown('/given', 7, 7)
os.setgroups([7]); os.setgid(7); os.setuid(7)
print(os.stat('/given').st_uid, os.getuid(), os.getgid(), open('/given').read() == '')
for name, attempt in {
    'device': lambda: os.mknod('/disk', stat.S_IFBLK | 0o600, os.makedev(254, 0)),
    'capability': lambda: os.setxattr('/given', 'security.capability', bytes([0, 0, 0, 2] + [255] * 16)),
    'trusted': lambda: os.setxattr('/given', 'trusted.overlay.redirect', b'/'),
    'chroot': lambda: os.chroot('/tmp'),
    'hostname': lambda: socket.sethostname('other'),
    'raw': lambda: socket.socket(socket.AF_INET, socket.SOCK_RAW, 1),
    'priority': lambda: os.nice(-5),
}.items():
    try: attempt(); print(name, 'ok')
    except OSError as error: print(name, errno.errorcode[error.errno])";
    let refused = ["device", "capability", "trusted", "chroot", "hostname", "raw", "priority"];
    let lines = python(root, program, &[]).await;
    assert_eq!(lines[0], "0 0 0 True");
    assert_eq!(lines[1..], refused.map(|name| format!("{name} EPERM")));
}

async fn changes_only_its_own(root: &Client) {
    let writable_mounts = words(root, "awk '$6 ~ /^rw/ { print $5 }' /proc/self/mountinfo | sort").await;
    assert_eq!(writable_mounts, ["/", "/dev/pts", "/dev/shm", "/home/agent", "/proc", "/tmp"]);
    let devices = "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero";
    assert_eq!(words(root, "ls -A /dev").await.join(" "), devices);
    assert_eq!(root.sh("ls -A /sys").await, "");

    // Each is opened for writing or given the mode that it has, which would change nothing.
    let program = r"import os, sys
for path in sys.argv[1:]:
    def can(attempt):
        try: attempt(); return True
        except OSError: return False
    mode = os.stat(path).st_mode & 0o7777
    write = lambda: os.close(os.open(path + '/x' if os.path.isdir(path) else path, os.O_WRONLY | os.O_CREAT))
    if can(lambda: os.chmod(path, mode)) or not path.startswith('/dev/null') and can(write): print(path)";
    let places = "/usr /etc/passwd /dev /dev/null /rooms /library /run/rowhouse /.rowhouse/trust.pem \
                  /proc/1/oom_score_adj /proc/sys/kernel/shmmax /proc/sys/kernel/core_pattern /proc/sys/fs/mqueue/msg_max";
    assert_eq!(python(root, program, &places.split(' ').collect::<Vec<_>>()).await, ["/usr", "/etc/passwd"]);
}
