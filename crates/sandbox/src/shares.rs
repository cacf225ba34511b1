//! A box's share of what the kernel counts for each user, and no cgroup limits. All boxes are one user to the host.

use std::fs;

use rustix::process::Resource;

use crate::privileges;
use crate::step::Result;

/// The host's limit, and the one that a user namespace can have beneath it.
const INOTIFY: [(&str, &str); 2] = [
    ("/proc/sys/fs/inotify/max_user_instances", "/proc/sys/user/max_inotify_instances"),
    ("/proc/sys/fs/inotify/max_user_watches", "/proc/sys/user/max_inotify_watches"),
];

/// Each timer takes one too.
const QUEUED_SIGNALS: u64 = 4096;

/// For a process in a new user namespace, while it has its capabilities.
pub(crate) fn impose() -> Result<()> {
    for (of_host, own) in INOTIFY {
        // A kernel can be built without them. The share is half, as watching one large project can take that much.
        if let Some(limit) = fs::read_to_string(of_host).ok().and_then(|text| text.trim().parse::<u64>().ok())
        {
            _ = fs::write(own, (limit / 2).to_string());
        }
    }
    privileges::cap(Resource::Sigpending, QUEUED_SIGNALS)
}
