//! Paths in an image, as a program that runs on it would see them.
//!
//! Layers rely on links, as when one writes to `lib/` and an earlier one made that `usr/lib`. So links are followed,
//! but here and not by the kernel: one step at a time, with the image's top as `/` and as the parent of `/`.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use rustix::fs::Mode;

use super::flaw::Flaw;
use crate::maintenance::folders::delete;
use crate::maintenance::node::Node;

/// Each level holds a descriptor while a path is walked.
const DEPTH: usize = 256;

/// As many as the kernel follows.
const LINKS: usize = 40;

/// Of a folder that no entry describes.
const FOLDER_MODE: u32 = 0o755;

pub(super) struct Tree(Node);

/// The steps of an entry's name. `/a`, `./a` and `a/` are all `a`, and the top has none.
pub(super) fn steps(path: &[u8]) -> Result<Vec<&[u8]>, Flaw> {
    let steps: Vec<_> =
        path.split(|&byte| byte == b'/').filter(|&step| !matches!(step, b"" | b".")).collect();
    if steps.contains(&&b".."[..]) { Err(Flaw::Entry("leads out of it")) } else { Ok(steps) }
}

/// What is in a folder, without following it.
pub(super) fn child(folder: &Node, name: &[u8]) -> io::Result<Option<Node>> {
    match folder.child(name) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

pub(super) fn names_in(folder: &Node) -> io::Result<Vec<Vec<u8>>> {
    folder.list()?.map(|entry| Ok(entry?.file_name().into_vec())).collect()
}

pub(super) fn make_folder(parent: &Node, name: &[u8]) -> io::Result<Node> {
    rustix::fs::mkdirat(&parent.0, name, Mode::RWXU)?;
    let folder = parent.child(name)?;
    folder.set_mode(FOLDER_MODE).map(|()| folder)
}

impl Tree {
    pub(super) fn open(home: &Path) -> io::Result<Self> {
        Node::home(home).map(Self)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.child(name.as_bytes()).is_ok()
    }

    pub(super) fn clear(&self) -> io::Result<()> {
        names_in(&self.0)?.iter().try_for_each(|name| delete(&self.0, name))
    }

    /// `None` unless there is a plain file.
    pub(super) fn file(&self, path: &str) -> Option<File> {
        let node = self.find(&steps(path.as_bytes()).ok()?).ok()??;
        node.metadata().ok()?.is_file().then(|| node.open().ok())?
    }

    pub(super) fn find(&self, steps: &[&[u8]]) -> Result<Option<Node>, Flaw> {
        self.walk(steps, |folder, name| Ok(child(folder, name)?))
    }

    /// `enter` takes each step, and may make what is missing.
    pub(super) fn walk(
        &self,
        steps: &[&[u8]],
        mut enter: impl FnMut(&Node, &[u8]) -> Result<Option<Node>, Flaw>,
    ) -> Result<Option<Node>, Flaw> {
        let mut ahead: Vec<Vec<u8>> = steps.iter().rev().map(|step| step.to_vec()).collect();
        let (mut behind, mut links) = (Vec::<Node>::new(), 0);
        while let Some(step) = ahead.pop() {
            match &step[..] {
                b"" | b"." => {}
                b".." => drop(behind.pop()),
                name => {
                    let Some(node) = enter(behind.last().unwrap_or(&self.0), name)? else { return Ok(None) };
                    if node.metadata().as_ref().is_ok_and(fs::Metadata::is_symlink) {
                        let target = rustix::fs::readlinkat(&node.0, "", Vec::new())?.into_bytes();
                        if target.starts_with(b"/") {
                            behind.clear();
                        }
                        ahead.extend(target.rsplit(|&byte| byte == b'/').map(<[u8]>::to_vec));
                        links += 1;
                    } else {
                        behind.push(node);
                    }
                }
            }
            if links > LINKS || behind.len() > DEPTH {
                return Err(Flaw::Entry("lies too deep, or behind a loop of links"));
            }
        }
        Ok(Some(behind.pop().map_or_else(|| self.0.0.try_clone().map(Node), Ok)?))
    }
}
