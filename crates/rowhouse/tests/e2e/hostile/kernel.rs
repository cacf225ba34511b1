//! A box finds no host process, no network and no privilege, and ordinary programs still run in it.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use rowhouse_testkit::{Client, Stack, needs, needs_program};

use super::{Pair, python};

#[tokio::test]
async fn a_box_has_namespaces_of_its_own_and_sees_no_other_process() {
    has_its_own_namespaces(&Pair::at(Stack::start().await).await).await;
}

pub(super) async fn has_its_own_namespaces(Pair { alice, bob, .. }: &Pair) {
    alice.sh("sleep 31337 >/dev/null 2>&1 &").await;
    let list = "for process in /proc/[0-9]*; do read name < $process/comm; echo $name; done";
    assert!(alice.sh(list).await.lines().count() > 2);
    assert_eq!(bob.sh(list).await, "rowhouse\nsh");

    for kind in ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"] {
        let path = format!("/proc/self/ns/{kind}");
        let host = std::fs::read_link(&path).unwrap().display().to_string();
        let (hers, his) =
            (alice.sh(&format!("readlink {path}")).await, bob.sh(&format!("readlink {path}")).await);
        assert!(his != host && his != hers, "the {kind} namespace is shared");
    }
    assert_eq!(bob.sh("uname -n; cat /proc/cmdline").await, "assistant");
    assert_eq!(bob.sh("cut -d: -f3 /proc/self/cgroup | sort -u").await, "/");
}

#[tokio::test]
async fn a_box_reaches_no_listener_of_the_host_or_of_another_box() {
    if !needs_program("python3") {
        return;
    }
    reaches_no_listener(&Pair::at(Stack::start().await).await).await;
}

pub(super) async fn reaches_no_listener(Pair { stack, alice, bob }: &Pair) {
    let on_host = TcpListener::bind("127.0.0.1:0").unwrap();
    let name = format!("rowhouse-test-{}", stack.pid());
    let _abstract_on_host = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let listen = "import os, socket, time
server = socket.create_server(('127.0.0.1', 8000))
if os.fork() == 0: time.sleep(600)";
    python(alice, listen, &[]).await;

    let dial = r"import socket, sys
print(*[name for _, name in socket.if_nameindex()])
for target in sys.argv[1:]:
    family, address = (socket.AF_INET, ('127.0.0.1', int(target))) if target.isdigit() else (socket.AF_UNIX, '\0' + target)
    print('open' if socket.socket(family).connect_ex(address) == 0 else 'closed')";
    let (host_port, edge_port) =
        (on_host.local_addr().unwrap().port().to_string(), stack.url().rsplit(':').next().unwrap());
    let targets = ["8000", &host_port, edge_port, &name];
    assert_eq!(python(alice, dial, &targets).await, ["lo", "open", "closed", "closed", "closed"]);
    assert_eq!(python(bob, dial, &targets).await, ["lo", "closed", "closed", "closed", "closed"]);
    assert_eq!(bob.sh("tail -n +2 /proc/net/route").await, "");
}

#[tokio::test]
async fn a_box_has_no_privilege_and_inherits_nothing() {
    // `up` gets a variable and a descriptor that must not travel.
    let plan = Stack::plan();
    let up = plan.up_command();
    let mut command = std::process::Command::new("/bin/sh");
    command.args(["-c", r#"exec 7</etc/passwd "$@""#, "sh"]).arg(up.get_program()).args(up.get_args());
    command.env_clear().env("ROWHOUSE_LISTEN", "127.0.0.1:0").env("HOST_ONLY", "1");
    let stack = plan.start_with(command).await;
    assert!(std::fs::exists(format!("/proc/{}/fd/7", stack.pid())).unwrap());
    let bob = stack.add_member("bob").await;

    for process in ["1", "self"] {
        let status = bob
            .sh(&format!(
                "grep -E '^(Cap|NoNewPrivs|Seccomp:|Uid)' /proc/{process}/status | tr -s '\t0' ' 0'"
            ))
            .await;
        let expected = "Uid: 10 10 10 10\nCapInh: 0\nCapPrm: 0\nCapEff: 0\nCapBnd: 0\nCapAmb: 0\nNoNewPrivs: 1\nSeccomp: 2";
        assert_eq!(status, expected, "of process {process}");
    }
    // The fourth is the folder that `ls` is reading.
    assert_eq!(bob.exec(&["ls", "/proc/self/fd"]).await.stdout, "0\n1\n2\n3\n");
    let names = bob.exec(&["env"]).await.stdout;
    let variables = names.lines().filter(|line| !line.ends_with("=/etc/ssl/cert.pem"));
    let mut names: Vec<_> = variables.map(|line| line.split('=').next().unwrap().to_uppercase()).collect();
    names.retain(|name| !name.ends_with("_PROXY"));
    names.sort();
    assert_eq!(names, ["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "USER"]);
    assert!(bob.exec(&["sh", "-c", ": </dev/tty"]).await.stderr.contains("No such device"));
    cannot_touch_its_guest(&bob).await;
}

pub(super) async fn cannot_touch_its_guest(bob: &Client) {
    // PID 1 is closed to the box's other processes, and so is the file that it runs from.
    for path in ["/proc/1/environ", "/proc/1/mem", "/proc/1/exe", "/proc/1/fd/0"] {
        assert!(bob.exec(&["head", "-c1", path]).await.stderr.contains("Permission denied"), "{path}");
    }
    bob.sh("kill -KILL 1; kill -TERM 1; kill -STOP 1; touch /tmp/same-run").await;
    bob.sh("test -e /tmp/same-run").await;
}

#[tokio::test]
async fn seccomp_refuses_what_leads_out_and_leaves_the_rest() {
    if !needs("x86-64, whose call numbers it uses", cfg!(target_arch = "x86_64")) || !needs_program("python3")
    {
        return;
    }
    meets_seccomp(&Stack::start().await.operator()).await;
}

pub(super) async fn meets_seccomp(member: &Client) {
    // Without the filter each refused call would succeed, or fail in another way.
    let program = r"import ctypes, errno, os
libc = ctypes.CDLL(None, use_errno=True)
def call(name, *arguments):
    failed = libc.syscall(*[ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]) == -1
    print(name, errno.errorcode[ctypes.get_errno()] if failed else 'ok')
NEWUSER, FS = 0x10000000, 0x200
call('clone-user', 56, NEWUSER | FS, 0, 0, 0, 0)
call('clone3', 435, 0, 0)
call('setns', 308, -1, 0)
call('mount', 165, 0, 0, 0, 0, 0)
call('keyctl', 250, 9999, 0, 0, 0, 0)
call('bpf', 321, 9999, 0, 0)
call('io_uring', 426, -1, 0, 0, 0, 0, 0)
call('tiocsti', 16, -1, 0x5412, 0)
call('vsock', 41, 40, 0x7fff, 0)
call('netfilter', 41, 16, 3, 12)
call('x32', 0x40000000 | 39)
call('route-netlink', 41, 16, 3, 0)
call('memfd', 319, b'jit', 0)
call('unshare-user', 272, NEWUSER)";
    let expected = "clone-user EPERM, clone3 ENOSYS, setns EPERM, mount EPERM, keyctl EPERM, bpf EPERM, io_uring EPERM, \
        tiocsti EPERM, vsock EPERM, netfilter EPERM, x32 ENOSYS, route-netlink ok, memfd ok, unshare-user EPERM";
    assert_eq!(python(member, program, &[]).await.join(", "), expected);
}

#[tokio::test]
async fn landlock_keeps_a_box_from_the_file_that_its_guest_runs_from() {
    if !needs("Landlock", rowhouse_sandbox::landlock::version().is_some()) {
        return;
    }
    meets_landlock(&Stack::start().await.operator()).await;
}

pub(super) async fn meets_landlock(member: &Client) {
    // For the guest this path is its own program, which lies outside the box's root, where no mount guards it.
    let exec = member.exec(&["/proc/self/exe", "--version"]).await;
    assert_eq!((exec.exit_code, exec.stdout.as_str()), (126, ""), "{exec:?}");
}

#[tokio::test]
async fn ordinary_programs_run_in_a_box() {
    if !["python3", "node", "git", "chromium"].into_iter().all(needs_program) {
        return;
    }
    let stack = Stack::start().await;
    let me = stack.operator();
    let pool = "import multiprocessing\nwith multiprocessing.Pool(2) as pool: print(pool.map(abs, [-1, -2]))";
    assert_eq!(python(&me, pool, &[]).await, ["[1, 2]"]);
    let own_address = "import socket\nprint(socket.gethostbyname(socket.gethostname()))";
    assert_eq!(python(&me, own_address, &[]).await, ["127.0.1.1"]);

    let jit = "let sum = 0; for (let i = 0; i < 1e7; i++) sum += i; console.log(sum, Object.keys(os.networkInterfaces()))";
    assert_eq!(me.exec(&["node", "-e", jit]).await.stdout, "49999995000000 [ 'lo' ]\n");

    let git = "git init -q repo && cd repo && git -c user.name=a -c user.email=a@localhost commit -q --allow-empty -m one";
    assert_eq!(me.sh(&format!("{git} && git log --format=%s")).await, "one");

    // The box is Chromium's sandbox: its own would need a nested user namespace.
    let page = "data:text/html,<script>document.write(6*7)</script>";
    let flags = "--headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking --disable-component-update";
    assert!(me.sh(&format!("chromium {flags} --dump-dom '{page}'")).await.contains("42"));
}
