//! `rowhouse service`, on a machine whose system folders are throw-away overlays.
//!
//! The user, the files and the server are real, and systemd itself checks the unit. Its manager does not run here,
//! so `systemctl.py` stands in for it.

use std::process::Command;

use rowhouse_testkit::{Stack, binary, needs, needs_program, processes};

const MACHINE: &str = r#"
set -eu
mount -t tmpfs none "$SCRATCH"
for folder in /etc /usr/local /var/lib /var/log; do
    mkdir -p "$SCRATCH/upper$folder" "$SCRATCH/work$folder"
    mount -t overlay none -o "lowerdir=$folder,upperdir=$SCRATCH/upper$folder,workdir=$SCRATCH/work$folder" "$folder"
done
mount -t tmpfs -o mode=755 none /run
mkdir -p /run/systemd/system /run/bin
printf %s "$SYSTEMCTL" >/run/bin/systemctl
chmod +x /run/bin/systemctl
trap 'cat /run/journal >&2' EXIT
umask 077
"#;

const STEPS: &str = r#"
operator() { rowhouse --data /var/lib/rowhouse "$@"; }
"$ROWHOUSE" service install --public-url nonsense 2>&1 || id rowhouse 2>/dev/null || echo "nothing was changed"
openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout /run/roots.pem -out /run/roots.pem 2>/dev/null
"$ROWHOUSE" service install --listen 127.0.0.1:0 --public-url https://agents.test \
    --tls-certificate /run/roots.pem --tls-key /run/roots.pem 2>&1 || true

link=$("$ROWHOUSE" service install --listen 127.0.0.1:0 | grep -o 'http.*')
systemd-analyze verify /etc/systemd/system/rowhouse.service 2>&1 | grep rowhouse || echo "the unit is valid"
stat -c '%n %U:%G %a' /var/lib/rowhouse /etc/rowhouse/rowhouse.toml /usr/local/bin/rowhouse
curl --silent --fail --noproxy '*' --json "{\"token\": \"${link#*#}\"}" "${link%/join*}/api/v1/invites/lookup" >/dev/null
echo "the link works"
operator exec -- sh -c 'echo kept >note'

"$ROWHOUSE" service install --listen 127.0.0.1:1 2>&1 || true
"$ROWHOUSE" service install >/dev/null
echo "after an upgrade: $(operator exec -- cat note)"

rowhouse service uninstall
operator whoami 2>&1 || test -e /etc/systemd/system/rowhouse.service || ls /var/lib/rowhouse/edge/rowhouse.db
"#;

#[test]
fn the_service_is_installed_upgraded_and_removed() {
    if !needs("root", processes::is_root())
        || !["systemd-analyze", "python3", "curl", "openssl"].into_iter().all(needs_program)
    {
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let mut machine = Command::new("unshare");
    machine.args([
        "--mount",
        "--pid",
        "--fork",
        "--mount-proc",
        "--kill-child",
        "sh",
        "-c",
        &[MACHINE, STEPS].concat(),
    ]);
    machine.env_clear().env("PATH", "/run/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    machine
        .env("SCRATCH", scratch.path())
        .env("ROWHOUSE", binary())
        .env("SYSTEMCTL", include_str!("systemctl.py"));
    let output = machine.output().unwrap();
    let (said, complaints) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{said}\n{complaints}");
    for expected in [
        "`public_url` is \"nonsense\"",
        "nothing was changed",
        "`rowhouse` cannot read /run/roots.pem",
        "the unit is valid",
        "/var/lib/rowhouse rowhouse:rowhouse 700",
        "/etc/rowhouse/rowhouse.toml root:rowhouse 640",
        "/usr/local/bin/rowhouse root:root 755",
        "the link works",
        "has its settings already",
        "after an upgrade: kept",
        "No server is running",
        "/var/lib/rowhouse/edge/rowhouse.db",
    ] {
        assert!(said.contains(expected), "{expected} is not in:\n{said}\n{complaints}");
    }
}

#[test]
fn installing_takes_root() {
    let plan = Stack::plan().unprivileged();
    let output = plan.bare_command().args(["service", "install"]).output().unwrap();
    assert!(
        !output.status.success() && String::from_utf8_lossy(&output.stderr).contains("Run it with `sudo`")
    );
}
