//! One folder of a home, which comes and goes in a single rename, so that a crash leaves all of it or none.
//!
//! It is filled and emptied under a hidden name beside its own. What a crash leaves there goes with the next call
//! about the same folder, and such calls never overlap.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use rowhouse_contract::ids::random_bytes;
use rustix::fs::{AtFlags, Mode};
use rustix::io::Errno;

use super::node::Node;
use super::unpack::steps;

const FOLDER_MODE: u32 = 0o755;

/// Where a folder is, or is to be.
pub(super) struct Place {
    parent: Node,
    name: Vec<u8>,
}

pub(super) fn open(home: &Path, path: &str) -> io::Result<Node> {
    steps(path.as_bytes())?.into_iter().try_fold(Node::home(home)?, |above, name| subfolder(&above, name))
}

pub(super) fn subfolder(above: &Node, name: &[u8]) -> io::Result<Node> {
    let node = above.child(name)?;
    if node.metadata()?.is_dir() { Ok(node) } else { Err(ErrorKind::NotADirectory.into()) }
}

pub(super) fn make_subfolder(above: &Node, name: &[u8]) -> io::Result<Node> {
    match rustix::fs::mkdirat(&above.0, name, Mode::from_raw_mode(FOLDER_MODE)) {
        Ok(()) | Err(Errno::EXIST) => subfolder(above, name),
        Err(error) => Err(error.into()),
    }
}

impl Place {
    /// With the folders above it.
    pub(super) fn make(home: &Path, path: &str) -> io::Result<Self> {
        Self::reach(home, path, make_subfolder)
    }

    /// `None` if one of the folders above it is missing, or is no folder.
    pub(super) fn find(home: &Path, path: &str) -> io::Result<Option<Self>> {
        match Self::reach(home, path, subfolder) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            found => found.map(Some),
        }
    }

    fn reach(home: &Path, path: &str, step: fn(&Node, &[u8]) -> io::Result<Node>) -> io::Result<Self> {
        let mut above = steps(path.as_bytes())?;
        let name = above.pop().ok_or(ErrorKind::InvalidData)?.to_vec();
        let parent = above.into_iter().try_fold(Node::home(home)?, |folder, name| step(&folder, name))?;
        Ok(Self { parent, name })
    }

    /// The folder appears only if `write`, which is given it while it is hidden, succeeds.
    pub(super) fn fill(self, write: impl FnOnce(Node) -> io::Result<()>) -> io::Result<()> {
        if self.parent.child(&self.name).is_ok() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let hidden = self.hidden_name();
        delete(&self.parent, &hidden)?;
        let filled = make_subfolder(&self.parent, &hidden).and_then(|draft| {
            let disk = File::open(draft.path())?;
            write(draft)?;
            rustix::fs::syncfs(disk)?;
            // It cannot replace anything but an empty folder that was made meanwhile.
            Ok(rustix::fs::renameat(&self.parent.0, &hidden[..], &self.parent.0, &self.name[..])?)
        });
        if filled.is_err() {
            _ = delete(&self.parent, &hidden);
        }
        filled
    }

    /// A link or a file in the folder's place goes as well.
    pub(super) fn clear(self) -> io::Result<()> {
        let hidden = self.hidden_name();
        delete(&self.parent, &hidden)?;
        match rustix::fs::renameat(&self.parent.0, &self.name[..], &self.parent.0, &hidden[..]) {
            Err(Errno::NOENT) => Ok(()),
            renamed => renamed.map_err(io::Error::from).and_then(|()| delete(&self.parent, &hidden)),
        }
    }

    fn hidden_name(&self) -> Vec<u8> {
        [&b"."[..], &self.name[..], &b".in-transit"[..]].concat()
    }
}

/// No link is followed, a folder that denies access is opened up, and no depth is too great: each subfolder is moved
/// up into the topmost before it is emptied, so nothing recurses.
pub(super) fn delete(parent: &Node, name: &[u8]) -> io::Result<()> {
    let Some(top) = unlink_unless_folder(parent, name)? else { return Ok(()) };
    while !remove_if_empty(parent, name)? {
        for entry in fs::read_dir(top.path())? {
            let name = entry?.file_name().into_vec();
            let Some(folder) = unlink_unless_folder(&top, &name)? else { continue };
            for entry in fs::read_dir(folder.path())? {
                let inner = entry?.file_name().into_vec();
                if unlink_unless_folder(&folder, &inner)?.is_some() {
                    let unused = u128::from_ne_bytes(random_bytes()).to_string();
                    rustix::fs::renameat(&folder.0, &inner[..], &top.0, unused.as_str())?;
                }
            }
            remove_if_empty(&top, &name)?;
        }
    }
    Ok(())
}

/// A folder is given instead, open to its owner.
fn unlink_unless_folder(parent: &Node, name: &[u8]) -> io::Result<Option<Node>> {
    match subfolder(parent, name) {
        Ok(folder) => folder.set_mode(FOLDER_MODE).map(|()| Some(folder)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::NotADirectory => {
            rustix::fs::unlinkat(&parent.0, name, AtFlags::empty())?;
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

fn remove_if_empty(parent: &Node, name: &[u8]) -> io::Result<bool> {
    match rustix::fs::unlinkat(&parent.0, name, AtFlags::REMOVEDIR) {
        Ok(()) => Ok(true),
        Err(Errno::NOTEMPTY | Errno::EXIST) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn names_in(folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn a_folder_appears_whole_or_not_at_all_and_replaces_nothing() {
        let home = tempfile::tempdir().unwrap();
        let threads = home.path().join("site/threads");
        let fill = |succeeds: bool| {
            Place::make(home.path(), "site/threads/blue").unwrap().fill(|draft| {
                fs::write(draft.path().join("page"), "blue")?;
                assert!(!threads.join("blue").exists());
                if succeeds { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) }
            })
        };
        assert!(fill(false).is_err());
        assert!(names_in(&threads).is_empty());

        fs::create_dir_all(threads.join(".blue.in-transit/left/by/a/crash")).unwrap();
        fill(true).unwrap();
        assert_eq!(
            (names_in(&threads), names_in(&threads.join("blue"))),
            (vec!["blue".into()], vec!["page".into()])
        );
        assert_eq!(fill(true).unwrap_err().kind(), ErrorKind::AlreadyExists);
    }

    #[test]
    fn no_link_is_followed_and_a_deep_locked_folder_goes() {
        let home = tempfile::tempdir().unwrap();
        let at = |path: &str| home.path().join(path);
        fs::create_dir_all(at("other/kept")).and_then(|()| fs::create_dir(at("site"))).unwrap();
        symlink("other", at("alias")).and_then(|()| symlink("../other", at("site/link"))).unwrap();
        let mut folder = open(home.path(), "site").unwrap();
        // Deeper than any path can name.
        for _ in 0..2500 {
            let below = make_subfolder(&folder, b"d").unwrap();
            std::mem::replace(&mut folder, below).set_mode(0).unwrap();
        }

        for path in ["alias", "site/link/kept", "site/../other", "/other"] {
            assert!(open(home.path(), path).is_err(), "{path}");
        }
        assert!(Place::make(home.path(), "alias/new").is_err());
        assert!(Place::find(home.path(), "alias/kept").unwrap().is_none());
        for path in ["site", "alias", "site"] {
            Place::find(home.path(), path).unwrap().unwrap().clear().unwrap();
        }
        assert_eq!(
            (names_in(home.path()), names_in(&at("other"))),
            (vec!["other".into()], vec!["kept".into()])
        );
    }
}
