//! Adding up the files that a native box has deleted from its home or its overlay and still has open.
//!
//! A descriptor in `/proc` leads to the open file itself, never along a path, so no link of the box's is followed.
//! No file is opened. What is held by anything but a process's descriptor is missed: see `docs/console.md`.

use std::collections::HashSet;
use std::fs::{self, ReadDir};
use std::path::Path;

use rowhouse_contract::ids::BoxId;
use rustix::fs::{AtFlags, CWD, StatxFlags};

use super::walk::BLOCK_BYTES;

/// The processes, threads and descriptors that are looked at. A box can have millions of descriptors for next to
/// nothing, while each costs us some 700 bytes of the kernel's cache and holds up the walk of its home.
const STEPS: usize = 20_000;

pub(super) struct Held {
    /// The box's own mounts of its home and its root. No file that another box has opened is on them, so a process id
    /// that has passed to another box meanwhile cannot add to this one's figure.
    mounts: Vec<u64>,
    /// Those still to be looked at.
    processes: Vec<i32>,
    /// What is left of the process being looked at. Each thread has children of its own.
    threads: Option<ReadDir>,
    descriptors: Option<ReadDir>,
    seen: HashSet<(u64, u64)>,
    steps_left: usize,
}

impl Held {
    /// All of a box's processes descend from its first. `None` if that has ended.
    pub(super) fn by(id: &BoxId, first_process: i32) -> Option<Self> {
        let mounts = fs::read(format!("/proc/{first_process}/mountinfo")).ok()?;
        let mounts = String::from_utf8_lossy(&mounts);
        // The home is known by where it comes from, since root can rename the folder above it.
        let own = mounts.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
            [mount, _, _, from, at, ..] if from.ends_with(id.as_str()) || at == "/" => mount.parse().ok(),
            _ => None,
        });
        Some(Self::on(own.collect(), vec![first_process]))
    }

    fn on(mounts: Vec<u64>, processes: Vec<i32>) -> Self {
        Self { mounts, processes, threads: None, descriptors: None, seen: HashSet::new(), steps_left: STEPS }
    }

    fn weigh(&mut self, descriptor: &Path) -> u64 {
        let wanted = StatxFlags::MNT_ID | StatxFlags::NLINK | StatxFlags::INO | StatxFlags::BLOCKS;
        let Ok(file) = rustix::fs::statx(CWD, descriptor, AtFlags::empty(), wanted) else { return 0 };
        let counts = self.mounts.contains(&file.stx_mnt_id) && file.stx_nlink == 0 && file.stx_blocks > 0;
        let is_new = counts && self.seen.insert((file.stx_mnt_id, file.stx_ino));
        if is_new { file.stx_blocks.saturating_mul(BLOCK_BYTES) } else { 0 }
    }
}

/// Each item is one small step, and the bytes that it found.
impl Iterator for Held {
    type Item = u64;

    fn next(&mut self) -> Option<Self::Item> {
        let next_in = |folder: &mut Option<ReadDir>| Some(folder.as_mut()?.next()?.ok()?.path());
        self.steps_left = self.steps_left.checked_sub(1)?;
        if let Some(descriptor) = next_in(&mut self.descriptors) {
            return Some(self.weigh(&descriptor));
        }
        if let Some(thread) = next_in(&mut self.threads) {
            let children = fs::read_to_string(thread.join("children")).unwrap_or_default();
            self.processes.extend(children.split_whitespace().filter_map(|id| id.parse::<i32>().ok()));
            self.processes.truncate(STEPS);
        } else {
            let process = self.processes.pop()?;
            [self.threads, self.descriptors] =
                ["task", "fd"].map(|folder| fs::read_dir(format!("/proc/{process}/{folder}")).ok());
        }
        Some(0)
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::Write;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::symlink;

    use rustix::fs::{Mode, OFlags};

    use super::*;

    fn deleted_file(folder: &Path) -> File {
        let mut file = tempfile::tempfile_in(folder).unwrap();
        file.write_all(&[7; 8192]).and_then(|()| file.sync_all()).unwrap();
        file
    }

    #[test]
    fn a_deleted_file_counts_once_no_link_is_followed_and_the_look_has_an_end() {
        let folder = tempfile::tempdir().unwrap();
        let (file, elsewhere) = (deleted_file(folder.path()), deleted_file(folder.path()));
        let found =
            rustix::fs::statx(&file, "", AtFlags::EMPTY_PATH, StatxFlags::MNT_ID | StatxFlags::BLOCKS);
        let (found, own) = (found.unwrap(), std::process::id() as i32);
        let path = |file: &dyn AsRawFd| format!("/proc/{own}/fd/{}", file.as_raw_fd());
        let link = folder.path().join("link");
        symlink(path(&elsewhere), &link).unwrap();
        let link = rustix::fs::open(&link, OFlags::PATH | OFlags::NOFOLLOW, Mode::empty()).unwrap();

        let mut held = Held::on(vec![found.stx_mnt_id], vec![own; STEPS]);
        let weights = [path(&file), path(&file), path(&link)].map(|it| held.weigh(it.as_ref()));
        assert_eq!(weights, [found.stx_blocks * BLOCK_BYTES, 0, 0]);
        assert_eq!(held.count(), STEPS);
    }
}
