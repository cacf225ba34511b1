//! Finding the folders of this process's own cgroup.

use std::path::{Path, PathBuf};

use super::{Branch, Controller, Version};

/// Reads `/proc/self/cgroup` and `/proc/self/mountinfo`. A controller that no v1 hierarchy has is looked
/// for in v2.
pub(super) fn own_branches(cgroup: &str, mountinfo: &str) -> Vec<Branch> {
    let mut branches: Vec<Branch> = Vec::new();
    for controller in Controller::LIMITING.into_iter().chain([Controller::Freezer]) {
        let Some((version, folder)) = own_folder(controller, cgroup, mountinfo) else { continue };
        match branches.iter_mut().find(|branch| branch.folder == folder) {
            Some(branch) => branch.controllers.push(controller),
            None => branches.push(Branch { version, controllers: vec![controller], folder }),
        }
    }
    if let Some((Version::V1, folder)) = own_folder(Controller::CpuAccounting, cgroup, mountinfo)
        && branches.iter().all(|branch| branch.folder != folder)
    {
        branches.push(Branch { version: Version::V1, controllers: vec![Controller::CpuAccounting], folder });
    }
    branches
}

fn own_folder(controller: Controller, cgroup: &str, mountinfo: &str) -> Option<(Version, PathBuf)> {
    let names_it = |list: &str| list.split(',').any(|name| name == controller.name());
    let memberships = || cgroup.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let mounted = |version, own: &str| {
        // From the end, as a later mount covers an earlier one.
        let folder: PathBuf = mountinfo.lines().rev().filter_map(Mount::parse).find_map(|mount| {
            let fits = match version {
                Version::V1 => mount.kind == "cgroup" && names_it(mount.options),
                Version::V2 => mount.kind == "cgroup2",
            };
            let beneath = Path::new(own).strip_prefix(mount.root).ok()?;
            (fits && !beneath.starts_with(".."))
                .then(|| Path::new(mount.point).join(beneath).components().collect())
        })?;
        Some((version, folder))
    };
    let in_v2 = || mounted(Version::V2, memberships().find(|(controllers, _)| controllers.is_empty())?.1);
    match memberships().find(|(controllers, _)| names_it(controllers)) {
        // v2 has a freezer even where v1 has one too.
        Some((_, own)) if controller == Controller::Freezer => mounted(Version::V1, own).or_else(in_v2),
        Some((_, own)) => mounted(Version::V1, own),
        None => in_v2(),
    }
}

struct Mount<'a> {
    root: &'a str,
    point: &'a str,
    kind: &'a str,
    options: &'a str,
}

impl<'a> Mount<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (mount, file_system) = line.split_once(" - ")?;
        let (mut mount, mut file_system) = (mount.split(' '), file_system.split(' '));
        Some(Self {
            root: mount.nth(3)?,
            point: mount.next()?,
            kind: file_system.next()?,
            options: file_system.nth(1)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const V2_MOUNT: &str = "35 24 0:30 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw,nsdelegate";

    fn found(cgroup: &str, mountinfo: &str) -> Vec<String> {
        let describe = |b: Branch| format!("{:?} {:?} {}", b.version, b.controllers, b.folder.display());
        own_branches(cgroup, mountinfo).into_iter().map(describe).collect()
    }

    #[test]
    fn v2_has_one_folder_for_all_controllers() {
        assert_eq!(
            found("0::/user.slice/run-a:b.scope\n", V2_MOUNT),
            ["V2 [Memory, Cpu, Pids, Freezer] /sys/fs/cgroup/user.slice/run-a:b.scope"]
        );
    }

    #[test]
    fn v1_has_a_folder_for_each_and_a_container_sees_only_its_part() {
        let cgroup = "4:memory:/docker/abc/job\n3:cpuset:/\n2:cpu,cpuacct:/\n0::/\n";
        let mountinfo = "\
1 0 0:1 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset
2 0 0:2 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
3 0 0:3 /docker/abc /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory";
        assert_eq!(
            found(cgroup, mountinfo),
            ["V1 [Memory] /sys/fs/cgroup/memory/job", "V1 [Cpu] /sys/fs/cgroup/cpu,cpuacct"]
        );
    }

    #[test]
    fn a_cgroup_outside_the_mount_is_not_used() {
        assert_eq!(found("0::/../elsewhere\n", V2_MOUNT), [""; 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_cgroup_name_is_found_beneath_the_mount(own in "(/[a-z][a-z:,@. -]{0,8}){1,4}", noise in "[a-z -]{0,30}") {
            let branches = own_branches(&format!("0::{own}\n"), &format!("{V2_MOUNT}\n{noise}"));
            prop_assert_eq!(branches[0].folder.clone(), PathBuf::from(format!("/sys/fs/cgroup{own}")));
        }
    }
}
