//! Where the service's files go, and what its unit says.

use crate::server::address;
use crate::server::settings::{Backend, Settings};

/// Of the unit, the user and the group.
pub(super) const NAME: &str = "rowhouse";

pub(super) const PROGRAM: &str = "/usr/local/bin/rowhouse";
pub(super) const CONFIG: &str = "/etc/rowhouse/rowhouse.toml";
pub(super) const DEFAULT_DATA: &str = "/var/lib/rowhouse";
pub(super) const UNIT: &str = "/etc/systemd/system/rowhouse.service";
pub(super) const APPARMOR_PROFILE: &str = "/etc/apparmor.d/rowhouse";

/// Nothing that a person has typed goes into it.
pub(super) fn unit(settings: &Settings) -> anyhow::Result<String> {
    let mut rights = String::new();
    if (1..1024).contains(&address::resolve(&settings.listen)?.port()) {
        rights += "AmbientCapabilities=CAP_NET_BIND_SERVICE\n";
    }
    if let Backend::Docker = settings.backend {
        rights += "SupplementaryGroups=docker\n";
    }
    Ok(format!(
        "\
# `rowhouse service install` replaces this file. Keep changes of your own with `systemctl edit {NAME}`.
[Unit]
Description=Rowhouse
Wants=network-online.target
After=network-online.target docker.service postgresql.service

[Service]
Type=notify
TimeoutStartSec=180
ExecStart={PROGRAM} up --config {CONFIG}
User={NAME}
Group={NAME}
{rights}Restart=on-failure
RestartSec=5
# Each box gets a cgroup beneath the service's. One that runs out of memory must not end the service.
Delegate=yes
OOMPolicy=continue
TasksMax=infinity
LimitNOFILE=524288
# `up` stops its services in order, and then the boxes.
KillMode=mixed
TimeoutStopSec=120
# Settings that hide parts of /proc or forbid namespaces would keep boxes from starting. Rowhouse confines each
# of its processes itself.
NoNewPrivileges=yes

[Install]
WantedBy=multi-user.target
"
    ))
}
