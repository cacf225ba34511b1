//! Where the service's files go, and what its unit says.

use std::path::Path;

use crate::server::address;
use crate::server::settings::{Backend, Settings};

/// Of the unit, the user and the group.
pub(super) const NAME: &str = "rowhouse";

pub(super) const PROGRAM: &str = "/usr/local/bin/rowhouse";
pub(super) const CONFIG: &str = "/etc/rowhouse/rowhouse.toml";
pub(super) const DEFAULT_DATA: &str = "/var/lib/rowhouse";
pub(super) const UNIT: &str = "/etc/systemd/system/rowhouse.service";
pub(super) const RIGHTS: &str = "/etc/systemd/system/rowhouse.service.d/rights.conf";
pub(super) const APPARMOR_PROFILE: &str = "/etc/apparmor.d/rowhouse";

/// The Debian package has the same unit, for its own program.
pub(super) const UNIT_TEXT: &str = include_str!("rowhouse.service");
pub(super) const PACKAGED_UNIT: &str = "/usr/lib/systemd/system/rowhouse.service";
const PACKAGED_PROGRAM: &str = "/usr/bin/rowhouse";

/// Whether a package has brought this very program, with its unit and its AppArmor profile.
pub(super) fn is_packaged() -> bool {
    Path::new(PACKAGED_UNIT).exists()
        && std::env::current_exe().is_ok_and(|it| it == Path::new(PACKAGED_PROGRAM))
}

/// What these settings add to the unit. Nothing that a person has typed goes into it.
pub(super) fn rights(settings: &Settings) -> anyhow::Result<String> {
    let mut rights = "# `rowhouse service install` replaces this file.\n[Service]\n".to_owned();
    if (1..1024).contains(&address::resolve(&settings.listen)?.port()) {
        rights += "AmbientCapabilities=CAP_NET_BIND_SERVICE\n";
    }
    if let Backend::Docker = settings.backend {
        rights += "SupplementaryGroups=docker\n";
    }
    Ok(rights)
}
