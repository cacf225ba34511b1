//! What a box on an image is given, so that its programs trust the broker and its package manager works unconfigured.
//!
//! Each addition is a link into one folder of ours, or one of the files that a container engine writes too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rowhouse_contract::SYSTEM_BUNDLES;
use rowhouse_contract::sockets::LINK_PORT;
use rowhouse_sandbox::image::{self, Addition, Made};
use rowhouse_sandbox::jail::{self, HOME};

use super::template;
use crate::backend::Spec;
use crate::environment;

const TRUST: &str = "/.rowhouse/trust.pem";
const APT_SETTINGS: &str = "/.rowhouse/apt.conf";
const PROFILE: &str = "/.rowhouse/profile.sh";

/// Last on the `PATH`, so that a program of the image's comes first.
const PROGRAMS: &str = "/.rowhouse/bin";

/// Where distributions take further authorities from when they rebuild their bundle, and what shows that it is that one.
/// Debian's is made regardless, as `ca-certificates` is often installed later.
const ANCHORS: [(&str, &str); 4] = [
    ("/usr/local/share/ca-certificates/rowhouse.crt", "/"),
    ("/etc/pki/ca-trust/source/anchors/rowhouse.pem", "/etc/pki/ca-trust"),
    ("/etc/pki/trust/anchors/rowhouse.pem", "/etc/pki/trust"),
    ("/etc/ca-certificates/trust-source/anchors/rowhouse.crt", "/etc/ca-certificates/trust-source"),
];

/// `files` is the root file system, and `overlay` is set if the box has root.
pub(super) fn for_jail(spec: &Spec, files: PathBuf, overlay: Option<PathBuf>) -> image::Image {
    let link = |at: &str, to: &str| Addition::new(at, Made::Link(to.into()));
    let file = |at: &str, text: String| Addition::new(at, Made::File(text));
    let mut additions = vec![
        file("/etc/hosts", jail::hosts(&spec.hostname)),
        file("/etc/hostname", format!("{}\n", spec.hostname)),
        file("/etc/resolv.conf", String::new()),
        link("/etc/mtab", "/proc/self/mounts"),
        // Most images set a login shell's `PATH` anew.
        file(PROFILE, format!("PATH={HOME}/.local/bin:$PATH:{PROGRAMS}\n")),
        link("/etc/profile.d/rowhouse.sh", PROFILE).needing("/etc/profile.d"),
    ];
    // Links, since a program that rebuilds a bundle could not rename its new one onto a mount.
    let [usual, others @ ..] = SYSTEM_BUNDLES;
    additions.push(link(usual, TRUST));
    additions
        .extend(others.map(|at| link(at, TRUST).needing(Path::new(at).parent().unwrap_or(Path::new("/")))));
    if overlay.is_some() {
        additions.extend(ANCHORS.map(|(at, sign)| link(at, TRUST).needing(sign)));
        additions.extend([
            file(APT_SETTINGS, apt_settings()),
            link("/etc/apt/apt.conf.d/00rowhouse", APT_SETTINGS).needing("/etc/apt"),
            Addition::new(
                Path::new(PROGRAMS).join("sudo"),
                Made::Program(include_str!("sudo.sh").to_owned()),
            ),
        ]);
    }
    image::Image { files, overlay, additions, from_template: vec![(template::TRUST.into(), TRUST.into())] }
}

/// apt would check that it has become `_apt`, and give up. The proxy is named here too, as a real `sudo` drops variables.
fn apt_settings() -> String {
    let proxy = format!("http://127.0.0.1:{LINK_PORT}");
    format!(
        "APT::Sandbox::User \"root\";\nAcquire::http::Proxy \"{proxy}\";\nAcquire::http::Proxy::localhost \"DIRECT\";\n\
         Acquire::http::Proxy::127.0.0.1 \"DIRECT\";\n"
    )
}

/// `own` are the image's variables. As in a container, ours come first.
pub(super) fn environment(own: &BTreeMap<String, String>, has_root: bool) -> BTreeMap<String, String> {
    let mut variables = own.clone();
    // With one of these, no program would start.
    variables.retain(|name, value| !name.is_empty() && !name.contains(['=', '\0']) && !value.contains('\0'));
    variables.extend(environment::basics(TRUST));
    let path = variables.entry("PATH".to_owned()).or_insert_with(|| template::SYSTEM_PATH.join(":"));
    *path = format!("{HOME}/.local/bin:{path}");
    if has_root {
        *path = format!("{path}:{PROGRAMS}");
        variables.extend(["USER", "LOGNAME"].map(|name| (name.to_owned(), "root".to_owned())));
    }
    variables
}
