//! Taking a part of our own cgroup for an installation, and giving it back.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::{Branch, Controller, Group, Version, discover, unless, write};
use crate::privileges::Account;

/// Under v2, a cgroup that passes controllers down may hold no process, so ours move to this leaf.
const SERVICES: &str = "services";

/// An installation's cgroup. Dropping it removes the cgroup.
pub struct Claim {
    group: Group,
    /// The v2 controllers that our own cgroup passes down only because we asked.
    switched_on: Vec<Controller>,
    missing: Vec<(Controller, String)>,
    wants_delegation: bool,
}

impl Claim {
    /// Makes the cgroup `name` beneath our own, for `account` to make cgroups in. A controller that cannot
    /// be had is noted in [`Self::missing`].
    pub fn take(name: &str, account: Account) -> Self {
        let read = |file| fs::read_to_string(Path::new("/proc/self").join(file)).unwrap_or_default();
        let own = discover::own_branches(&read("cgroup"), &read("mountinfo"));
        let mut claim = Self {
            group: Group::default(),
            switched_on: Vec::new(),
            missing: Vec::new(),
            wants_delegation: false,
        };
        for controller in Controller::LIMITING {
            if !own.iter().any(|branch| branch.controllers.contains(&controller)) {
                claim.missing.push((controller, "no cgroup file system with it is mounted".into()));
            }
        }
        for parent in own {
            let mut branch = Branch { folder: parent.folder.join(name), ..parent.clone() };
            if let Err(error) = claim.prepare(&mut branch, &parent.folder, account) {
                claim.release(&branch);
                claim.wants_delegation |= branch.version == Version::V2;
                let reason =
                    format!("our cgroup, {}, is not ours to divide: {error}", parent.folder.display());
                claim
                    .missing
                    .extend(branch.controllers.into_iter().map(|controller| (controller, reason.clone())));
            } else if branch.controllers.is_empty() {
                claim.release(&branch);
            } else {
                claim.group.branches.push(branch);
            }
        }
        claim.missing.retain(|(controller, _)| Controller::LIMITING.contains(controller));
        claim
    }

    pub fn group(&self) -> &Group {
        &self.group
    }

    /// The controllers that limit nothing, each with the reason.
    pub fn missing(&self) -> &[(Controller, String)] {
        &self.missing
    }

    /// Whether a v2 cgroup of our own, as systemd delegates them, would help.
    pub fn wants_delegation(&self) -> bool {
        self.wants_delegation
    }

    fn prepare(&mut self, branch: &mut Branch, parent: &Path, account: Account) -> io::Result<()> {
        let (offered, lacking): (Vec<_>, Vec<_>) =
            branch.controllers.iter().partition(|&&controller| offers(branch.version, parent, controller));
        let reason = || format!("our cgroup, {}, does not offer it", parent.display());
        self.missing.extend(lacking.into_iter().map(|controller| (controller, reason())));
        branch.controllers = offered;
        if branch.controllers.is_empty() {
            return Ok(());
        }

        unless(ErrorKind::AlreadyExists, fs::create_dir(&branch.folder))?;
        if branch.version == Version::V2 {
            unless(ErrorKind::AlreadyExists, fs::create_dir(branch.folder.join(SERVICES)))?;
            write(&branch.folder.join(SERVICES), "cgroup.procs", 0)?;
            for controller in passed_down(branch) {
                if !lists(parent, "cgroup.subtree_control", controller) {
                    pass_down(parent, '+', controller)?;
                    self.switched_on.push(controller);
                }
                pass_down(&branch.folder, '+', controller)?;
            }
        }
        // Under v2, moving a process takes the right to write this file in the cgroup above both ends.
        for path in [branch.folder.clone(), branch.folder.join("cgroup.procs")] {
            std::os::unix::fs::chown(path, Some(account.uid), Some(account.gid))?;
        }
        Ok(())
    }

    /// Undoes `prepare`, as far as it got. There is nothing to do about a step that fails.
    fn release(&mut self, branch: &Branch) {
        let group = Group { branches: vec![branch.clone()] };
        let remove_children = || group.children().iter().for_each(|name| _ = group.child(name).remove());
        remove_children();
        if let (Version::V2, Some(parent)) = (branch.version, branch.folder.parent())
            && branch.folder.exists()
        {
            for controller in passed_down(branch) {
                _ = pass_down(&branch.folder, '-', controller);
            }
            for controller in self.switched_on.drain(..) {
                _ = pass_down(parent, '-', controller);
            }
            _ = write(parent, "cgroup.procs", 0);
            remove_children();
        }
        _ = group.remove();
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        for branch in std::mem::take(&mut self.group.branches) {
            self.release(&branch);
        }
    }
}

fn offers(version: Version, folder: &Path, controller: Controller) -> bool {
    match (version, controller) {
        (Version::V2, Controller::Freezer) => true,
        (Version::V2, _) => lists(folder, "cgroup.controllers", controller),
        // A kernel can have the controller and be built without quotas.
        (Version::V1, Controller::Cpu) => folder.join("cpu.cfs_quota_us").exists(),
        (Version::V1, _) => true,
    }
}

/// The controllers of a v2 branch that its children have only if it passes them down.
fn passed_down(branch: &Branch) -> impl Iterator<Item = Controller> {
    branch.controllers.iter().copied().filter(|&controller| controller != Controller::Freezer)
}

fn lists(folder: &Path, file: &str, controller: Controller) -> bool {
    fs::read_to_string(folder.join(file))
        .is_ok_and(|list| list.split_whitespace().any(|name| name == controller.name()))
}

fn pass_down(folder: &Path, sign: char, controller: Controller) -> io::Result<()> {
    write(folder, "cgroup.subtree_control", format_args!("{sign}{}", controller.name()))
}
