//! What a native box sees of the host: its programs, an `/etc` made for the box, and what the operator shows.

mod shown;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rowhouse_contract::SYSTEM_BUNDLES;
use rowhouse_sandbox::jail::{self, ACCOUNT, HOME};
use rowhouse_sandbox::root::{Access, Content, Entry};

pub use self::shown::{ShowError, Shown, TOOLCHAINS};
use crate::environment;

const PROGRAMS: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];
pub(super) const SYSTEM_PATH: [&str; 6] =
    ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

/// Parts of `/usr` that hold a machine's settings and data instead of programs.
const NOT_PROGRAMS: [&str; 2] = ["/usr/local/etc", "/usr/local/var"];

/// What programs need of the host's `/etc`. A `*` at the end stands for a version. Files that are known
/// to hold logins, such as `gitconfig`, `npmrc` and `pip.conf`, do not belong here.
const FROM_ETC: [&str; 24] = [
    "R",
    "X11/app-defaults",
    "alternatives",
    "ca-certificates/extracted",
    "chromium.d",
    "crypto-policies",
    "debian_version",
    "fonts",
    "inputrc",
    "java*",
    "ld.so.cache",
    "localtime",
    "magic",
    "mime.types",
    "os-release",
    "perl",
    "pki/ca-trust/extracted",
    "pki/tls/certs",
    "protocols",
    "python3*",
    "services",
    "ssl/certs",
    "ssl/openssl.cnf",
    "terminfo",
];

/// Where every box has the certificates that it trusts, whatever the host calls its own.
pub(super) const TRUST: &str = "/etc/ssl/cert.pem";

pub struct Template {
    pub entries: Vec<Entry>,
    /// The environment of the programs in a box.
    pub environment: BTreeMap<String, String>,
}

impl Template {
    pub fn of_this_host(shown: Shown) -> Self {
        let shell = jail::shell();
        let path: Vec<String> = shown.path.into_iter().chain(SYSTEM_PATH.map(String::from)).collect();

        let mut entries = jail::skeleton();
        entries.extend(programs());
        entries.extend(NOT_PROGRAMS.map(|at| Entry::new(at, Content::Hidden)));
        entries.extend(shown::without_credentials(Path::new("/usr/etc"), 1));
        entries.extend(etc_from_host().map(|path| Entry::new(&path, Content::HostIfPresent(path.clone()))));
        entries.extend(etc_of_its_own(shell));
        entries.extend(shown.entries);

        let mut environment = environment::basics(TRUST);
        environment.insert("PATH".to_owned(), format!("{HOME}/.local/bin:{}", path.join(":")));
        environment.insert("SHELL".to_owned(), shell.to_owned());
        environment.extend(shown.environment);
        Self { entries, environment }
    }
}

/// Puts `bundle` in the place of the system's certificates. These entries go after a template's own.
pub fn trust(bundle: &Path) -> impl Iterator<Item = Entry> {
    let of_the_host = SYSTEM_BUNDLES.iter().filter_map(|path| fs::canonicalize(path).ok());
    let places: BTreeSet<PathBuf> = of_the_host.chain([TRUST.into()]).collect();
    places.into_iter().map(move |at| Entry::host(at, bundle, Access::ReadOnly))
}

/// The host's programs and libraries, at their own paths.
pub fn programs() -> impl Iterator<Item = Entry> {
    PROGRAMS.into_iter().map(|at| as_on_the_host(Path::new(at)))
}

/// A link stays a link, so that it leads only to what is shown as well.
fn as_on_the_host(path: &Path) -> Entry {
    Entry::new(path, fs::read_link(path).map_or_else(|_| Content::HostIfPresent(path.into()), Content::Link))
}

fn etc_from_host() -> impl Iterator<Item = PathBuf> {
    FROM_ETC.into_iter().flat_map(|name| match name.strip_suffix('*') {
        None => vec![Path::new("/etc").join(name)],
        Some(start) => {
            let entries = fs::read_dir("/etc").into_iter().flatten().flatten();
            let versions = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
            versions.map(|entry| entry.path()).collect()
        }
    })
}

fn etc_of_its_own(shell: &str) -> [Entry; 6] {
    let file = |name, text: &str| Entry::new(Path::new("/etc").join(name), Content::File(text.to_owned()));
    let (uid, gid) = (ACCOUNT.uid, ACCOUNT.gid);
    [
        // The host's files belong to accounts that the box cannot name, and show as `nobody`.
        file(
            "passwd",
            &format!("agent:x:{uid}:{gid}:Agent:{HOME}:{shell}\nnobody:x:65534:65534::/:/bin/false\n"),
        ),
        file("group", &format!("agent:x:{gid}:\nnogroup:x:65534:\n")),
        file("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"),
        file("resolv.conf", ""),
        file("profile", "[ -z \"$BASH\" ] || PS1='\\[\\e[1m\\]\\h:\\w\\[\\e[0m\\]\\$ '\n"),
        Entry::new("/etc/mtab", Content::Link("/proc/self/mounts".into())),
    ]
}
