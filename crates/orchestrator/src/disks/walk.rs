//! Adding up the disk that a folder takes, while a hostile box may be changing it.
//!
//! Every step names one entry of a folder that is held open, so no link is followed and no path grows too long.
//! No file is opened. A walk can be put aside after any step, so that a huge home holds up no other.

use std::collections::HashSet;
use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::held::Held;

/// A box can make folders faster than they are walked, so a walk gives up at these.
const STEPS: u64 = 10_000_000;
const DEPTH: usize = 100_000;

/// Folders below this depth are closed while the walk is beneath them.
const OPEN_LEVELS: usize = 16;

/// The folders, and files with several names, that are remembered so as to count once.
const REMEMBERED: usize = 100_000;

/// The unit of `st_blocks`, on every file system.
pub(super) const BLOCK_BYTES: u64 = 512;

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

type Inode = (u64, u64);

pub(super) struct Walk {
    /// These come first, so that a file which is deleted during the walk does not count twice.
    held: Option<Held>,
    /// From the top down to the folder being read.
    levels: Vec<Level>,
    /// Another top, for when this one is done.
    further: Option<PathBuf>,
    seen: HashSet<Inode>,
    began: Duration,
    steps: u64,
    pub(super) bytes: u64,
    /// Nothing was beyond a bound or could not be read.
    pub(super) is_whole: bool,
    /// No folder changed meanwhile. If one did, something may have moved to where the walk had already been.
    pub(super) is_settled: bool,
}

struct Level {
    folder: Option<Box<Dir>>,
    inode: Inode,
    /// Where its listing goes on.
    offset: i64,
}

impl Walk {
    /// A folder that is not there takes no room.
    pub(super) fn new(top: &Path) -> Self {
        let mut walk = Self {
            held: None,
            levels: Vec::new(),
            further: None,
            seen: HashSet::new(),
            began: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            steps: 0,
            bytes: 0,
            is_whole: true,
            is_settled: true,
        };
        walk.begin(top);
        walk
    }

    pub(super) fn and_then(self, further: PathBuf) -> Self {
        Self { further: Some(further), ..self }
    }

    fn begin(&mut self, top: &Path) {
        match rustix::fs::open(top, FOLDER, Mode::empty()).and_then(Dir::new).and_then(|top| self.enter(top))
        {
            Ok(()) | Err(Errno::NOENT) => {}
            Err(_) => self.is_whole = false,
        }
    }

    pub(super) fn with(self, held: Option<Held>) -> Self {
        Self { held, ..self }
    }

    /// Takes at most so many steps, and says whether the walk has ended.
    pub(super) fn advance(&mut self, steps: u32) -> bool {
        for _ in 0..steps {
            match self.step() {
                Ok(()) => {}
                // The entry has gone, or is no longer a folder.
                Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => self.is_settled = false,
                Err(_) => self.is_whole = false,
            }
            self.steps += 1;
            if self.steps > STEPS {
                self.is_whole = false;
                self.levels.clear();
            }
            if let Some(further) = self.further.take_if(|_| self.levels.is_empty()) {
                self.begin(&further);
            }
            if self.levels.is_empty() {
                return true;
            }
        }
        false
    }

    fn step(&mut self) -> Result<(), Errno> {
        if let Some(held) = &mut self.held {
            match held.next() {
                Some(bytes) => self.bytes = self.bytes.saturating_add(bytes),
                None => self.held = None,
            }
            return Ok(());
        }
        let Some(Level { folder: Some(folder), offset, .. }) = self.levels.last_mut() else {
            // The way back to it was lost.
            self.levels.pop();
            return Ok(());
        };
        let Some(entry) = folder.read().transpose()? else { return self.leave() };
        *offset = entry.offset();
        let name = entry.file_name();
        if name == c"." || name == c".." {
            return Ok(());
        }
        let stat = rustix::fs::statat(folder.fd()?, name, AtFlags::SYMLINK_NOFOLLOW)?;
        if FileType::from_raw_mode(stat.st_mode) == FileType::Directory {
            let inner = open_in(folder, name)?;
            return self.enter(inner);
        }
        self.add_file(&stat);
        Ok(())
    }

    fn add_file(&mut self, stat: &Stat) {
        let names = number(stat.st_nlink).max(1);
        let bytes = match (names > 1).then(|| self.is_new(stat)) {
            None | Some(Some(true)) => bytes(stat),
            Some(Some(false)) => 0,
            // A box cannot link across mounts, so all the names are in here and their shares add up.
            Some(None) => bytes(stat).div_ceil(names),
        };
        self.bytes = self.bytes.saturating_add(bytes);
    }

    fn enter(&mut self, folder: Dir) -> Result<(), Errno> {
        let stat = folder.stat()?;
        if self.levels.len() >= DEPTH {
            return Err(Errno::NAMETOOLONG);
        }
        // It has moved ahead of the walk.
        if self.is_new(&stat) == Some(false) {
            return Ok(());
        }
        self.bytes = self.bytes.saturating_add(bytes(&stat));
        if let Some(above) = self.levels.iter_mut().skip(OPEN_LEVELS).next_back() {
            above.folder = None;
        }
        self.levels.push(Level { folder: Some(folder.into()), inode: inode(&stat), offset: 0 });
        Ok(())
    }

    fn leave(&mut self) -> Result<(), Errno> {
        let Some(left) = self.levels.pop().and_then(|level| level.folder) else { return Ok(()) };
        let stat = left.stat()?;
        let changed = Duration::from_secs(number(stat.st_ctime))
            .saturating_add(Duration::from_nanos(number(stat.st_ctime_nsec)));
        self.is_settled &= changed < self.began;

        if let Some(above) = self.levels.last_mut().filter(|above| above.folder.is_none()) {
            let mut folder = open_in(&left, c"..")?;
            // Had the box moved a folder up, climbing on regardless would lead out of its home.
            if inode(&folder.stat()?) != above.inode {
                return Err(Errno::NOENT);
            }
            folder.seek(above.offset)?;
            above.folder = Some(folder.into());
        }
        Ok(())
    }

    /// `None` if it is new and there is no room to remember it.
    fn is_new(&mut self, stat: &Stat) -> Option<bool> {
        if self.seen.len() < REMEMBERED {
            return Some(self.seen.insert(inode(stat)));
        }
        self.seen.contains(&inode(stat)).then_some(false)
    }
}

fn open_in(folder: &Dir, name: &CStr) -> Result<Dir, Errno> {
    Dir::new(rustix::fs::openat(folder.fd()?, name, FOLDER, Mode::empty())?)
}

fn inode(stat: &Stat) -> Inode {
    (number(stat.st_dev), number(stat.st_ino))
}

/// What it takes on disk: a hole counts for nothing, and room that is reserved counts.
fn bytes(stat: &Stat) -> u64 {
    number(stat.st_blocks).saturating_mul(BLOCK_BYTES)
}

/// The types of a `stat`'s fields differ between architectures.
fn number(field: impl TryInto<u64>) -> u64 {
    field.try_into().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn finish(mut walk: Walk, steps: u32) -> Walk {
        while !walk.advance(steps) {}
        walk
    }

    fn du(folder: &Path) -> u64 {
        let output = Command::new("du").args(["-s", "-B1"]).arg(folder).output().unwrap();
        String::from_utf8(output.stdout).unwrap().split('\t').next().unwrap().parse().unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 24, ..ProptestConfig::default() })]

        #[test]
        fn any_tree_in_any_slices_weighs_what_du_says(
            entries in prop::collection::vec(("(a/){0,24}([ab]/){0,6}", 0..4u8, 0..20_000usize), 0..24),
            steps in 1..50u32,
        ) {
            let home = tempfile::tempdir().unwrap();
            let first = home.path().join("first");
            fs::write(&first, [1; 9000]).unwrap();
            for (index, (folder, kind, size)) in entries.into_iter().enumerate() {
                let folder = home.path().join(folder);
                fs::create_dir_all(&folder).unwrap();
                let path = folder.join(index.to_string());
                match kind {
                    0 => fs::write(path, vec![1; size]),
                    1 => fs::hard_link(&first, path),
                    2 => std::os::unix::fs::symlink("/usr", path),
                    _ => fs::File::create(path).and_then(|file| file.set_len(1 << 30)),
                }
                .unwrap();
            }
            let walk = finish(Walk::new(home.path()), steps);
            prop_assert_eq!((walk.bytes, walk.is_whole), (du(home.path()), true));
        }
    }

    #[test]
    fn a_folder_that_is_moved_up_under_the_walk_does_not_lead_out_of_the_home() {
        let root = tempfile::tempdir().unwrap();
        let (home, depth) = (root.path().join("home"), OPEN_LEVELS + 20);
        let bottom = home.join("d/".repeat(depth));
        fs::create_dir_all(&bottom).unwrap();
        let own = du(&home);
        for neighbour in 0..40 {
            fs::write(root.path().join(neighbour.to_string()), [1; 5000]).unwrap();
        }

        let mut walk = Walk::new(&home);
        while walk.levels.len() <= depth {
            assert!(!walk.advance(1));
        }
        fs::rename(&bottom, home.join("moved")).unwrap();
        // Listings that start over would show whatever folder the walk climbed into.
        walk.levels.iter_mut().for_each(|level| level.offset = 0);
        let walk = finish(walk, 100);
        assert_eq!((walk.bytes, walk.is_settled), (own, false));
    }

    #[test]
    fn names_beyond_those_that_are_remembered_share_their_file() {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join("0"), [1; 1 << 16]).unwrap();
        (1..4).for_each(|name| {
            fs::hard_link(home.path().join("0"), home.path().join(name.to_string())).unwrap()
        });
        let mut walk = Walk::new(home.path());
        walk.seen.extend((0..REMEMBERED as u64).map(|number| (u64::MAX, number)));
        assert_eq!(finish(walk, 100).bytes, du(home.path()));
    }
}
