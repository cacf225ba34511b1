//! Why a machine does not isolate or limit boxes, and what to do about it.

use std::path::Path;

use rowhouse_sandbox::cgroups::{Claim, Controller};

pub(super) fn limit_name(controller: Controller) -> &'static str {
    match controller {
        Controller::Memory => "the memory limit",
        Controller::Cpu | Controller::CpuAccounting => "the CPU limit",
        Controller::Pids => "the process limit",
        Controller::Freezer => "hibernation",
    }
}

/// The guards that boxes run without on this machine. `cgroup` is the one that limits them, if Rowhouse does.
pub(super) fn gaps(cgroup: Option<&Claim>) -> Vec<&'static str> {
    let limits = cgroup.into_iter().flat_map(Claim::missing).map(|&(controller, _)| limit_name(controller));
    limits.chain(rowhouse_sandbox::landlock::version().is_none().then_some("Landlock")).collect()
}

/// What to do when namespaces were refused.
pub(super) fn isolation_remedy() -> String {
    let setting =
        |name: &str| Some(std::fs::read_to_string(Path::new("/proc/sys").join(name)).ok()?.trim().to_owned());
    remedy(&setting, &std::env::current_exe().unwrap_or_default())
}

/// It confines nothing, and only lets the program make user namespaces.
pub(super) fn apparmor_profile(program: &Path) -> String {
    format!(
        "abi <abi/4.0>,\ninclude <tunables/global>\n\nprofile rowhouse \"{}\" flags=(unconfined) {{\n  userns,\n}}\n",
        program.display()
    )
}

fn remedy(setting: &dyn Fn(&str) -> Option<String>, program: &Path) -> String {
    let is = |name, value| setting(name).as_deref() == Some(value);
    if is("user/max_user_namespaces", "0") {
        "User namespaces are switched off. Run `sudo sysctl user.max_user_namespaces=15000`, and keep that setting \
         in /etc/sysctl.d."
            .to_owned()
    } else if is("kernel/unprivileged_userns_clone", "0") {
        "User namespaces are for root only. Run `sudo sysctl kernel.unprivileged_userns_clone=1`, and keep that \
         setting in /etc/sysctl.d."
            .to_owned()
    } else if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        format!(
            "AppArmor restricts user namespaces on this machine, as it does on Ubuntu 24.04 and later. Save this \
             profile as /etc/apparmor.d/rowhouse, and run `sudo apparmor_parser -r /etc/apparmor.d/rowhouse`:\n\n\
             {}",
            apparmor_profile(program)
        )
    } else {
        "Rowhouse needs Linux 5.12 or later, and must be allowed to make user namespaces and to mount /proc in them. \
         Most containers forbid that, so run it on the machine itself."
            .to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_setting_that_blocks_user_namespaces_is_named_with_its_fix() {
        for (name, value, fix) in [
            (
                "kernel/apparmor_restrict_unprivileged_userns",
                "1",
                "profile rowhouse \"/opt/my tools/rowhouse\" flags=(unconfined) {\n  userns,\n}",
            ),
            ("kernel/apparmor_restrict_unprivileged_userns", "0", "Linux 5.12 or later"),
            ("kernel/unprivileged_userns_clone", "0", "sysctl kernel.unprivileged_userns_clone=1"),
            ("user/max_user_namespaces", "0", "sysctl user.max_user_namespaces="),
        ] {
            let text = remedy(
                &|asked| (asked == name).then(|| value.to_owned()),
                Path::new("/opt/my tools/rowhouse"),
            );
            assert!(text.contains(fix), "{name}={value}: {text}");
        }
    }
}
