//! Replaces all that a home holds with a tree that has been unpacked inside it.
//!
//! A home is a mount point, so no one rename can do that. Instead the name of the stage's folder says which half of
//! the work is under way, and either half can be cut off anywhere and done again:
//!
//! 1. `filled`: what the home holds is moved into that folder, beside `files`. Then the folder is renamed.
//! 2. `emptied`: what is in `files` is moved up into the home. Then the stage is deleted.
//!
//! Each move names the folder anew, so a call that has outlived its edge cannot take away what a later one put in.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rowhouse_contract::ids::random_bytes;
use rustix::io::Errno;

use super::folders::{Place, delete, make_subfolder, subfolder};
use super::node::{MODE_BITS, Node, sync};
use super::pack::{names_in, own_names_in};
use super::unpack::steps;

const FILES: &[u8] = b"files";

/// In the stage. It has a link for each folder that was opened up to be moved, which spells that folder's mode.
const MODES: &[u8] = b"modes";

const WRITE: u32 = 0o200;

pub(super) fn swap(path: &Path, stage: &str) -> io::Result<()> {
    let [name] = steps(stage.as_bytes())?[..] else { return Err(ErrorKind::InvalidData.into()) };
    let home = Node::home(path)?;
    if let Some(folder) = unless_missing(subfolder(&home, name))? {
        let has_files = |half: &[u8]| {
            unless_missing(subfolder(&folder, half).and_then(|half| subfolder(&half, FILES)))
                .map(|found| found.is_some())
        };
        if has_files(b"filled")? {
            move_out(&home, stage)?;
            sync(path)?;
            rustix::fs::renameat(&folder.0, "filled", &folder.0, "emptied")?;
            sync(path)?;
        }
        if has_files(b"emptied")? {
            move_in(&home, &folder)?;
            sync(path)?;
        }
    }
    Place::find(path, stage)?.map_or(Ok(()), Place::clear)
}

fn move_out(home: &Node, stage: &str) -> io::Result<()> {
    for name in own_names_in(home)?.iter().filter(|name| *name != stage.as_bytes()) {
        let node = home.child(name)?;
        if let Some(mode) = locked_mode(&node)? {
            node.set_mode(mode | WRITE)?;
        }
        let away = format!("{stage}/filled/{}", u128::from_ne_bytes(random_bytes()));
        match rustix::fs::renameat(&home.0, &name[..], &home.0, away.as_str()) {
            // Even a longer list of names takes room.
            Err(Errno::NOSPC | Errno::DQUOT) => delete(home, name)?,
            moved => moved?,
        }
    }
    Ok(())
}

fn move_in(home: &Node, stage: &Node) -> io::Result<()> {
    let emptied = subfolder(stage, b"emptied")?;
    for name in names_in(&emptied)?.iter().filter(|name| *name != FILES) {
        delete(&emptied, name)?;
    }
    let (files, modes) = (subfolder(&emptied, FILES)?, make_subfolder(stage, MODES)?);
    for name in names_in(&files)? {
        let node = files.child(&name)?;
        if let Some(mode) = locked_mode(&node)? {
            match rustix::fs::symlinkat(mode.to_string().as_str(), &modes.0, &name[..]) {
                Ok(()) | Err(Errno::EXIST) => node.set_mode(mode | WRITE)?,
                Err(error) => return Err(error.into()),
            }
        }
        rustix::fs::renameat(&files.0, &name[..], &home.0, &name[..])?;
    }
    for name in names_in(&modes)? {
        let spelled = rustix::fs::readlinkat(&modes.0, &name[..], Vec::new())?;
        let mode = spelled.to_str().ok().and_then(|mode| mode.parse().ok()).ok_or(ErrorKind::InvalidData)?;
        subfolder(home, &name)?.set_mode(mode)?;
    }
    Ok(())
}

/// A folder that its owner cannot write to cannot be given another parent.
fn locked_mode(node: &Node) -> io::Result<Option<u32>> {
    let metadata = node.metadata()?;
    Ok((metadata.is_dir() && metadata.mode() & WRITE == 0).then_some(metadata.mode() & MODE_BITS))
}

fn unless_missing(found: io::Result<Node>) -> io::Result<Option<Node>> {
    match found {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_swap_is_finished_from_wherever_it_was_cut_off() {
        let cuts: [&[&str]; 5] = [
            &["both/old", "gone/old", "s/filled/files/both/new", "s/filled/files/came/new"],
            &["gone/old", "s/filled/1/old", "s/filled/files/both/new", "s/filled/files/came/new"],
            &["s/emptied/1/old", "s/emptied/files/both/new", "s/emptied/files/came/new"],
            &["both/new", "s/emptied/files/came/new"],
            &["both/new", "came/new", ".s.in-transit/emptied/files"],
        ];
        for folders in cuts {
            let home = tempfile::tempdir().unwrap();
            folders.iter().for_each(|folder| fs::create_dir_all(home.path().join(folder)).unwrap());
            // The second finds no stage.
            for _ in 0..2 {
                swap(home.path(), "s").unwrap();
                let top = Node::home(home.path()).unwrap();
                assert_eq!(names_in(&top).unwrap(), [b"both", b"came"], "{folders:?}");
                for name in [b"both", b"came"] {
                    assert_eq!(names_in(&top.child(name).unwrap()).unwrap(), [b"new"], "{folders:?}");
                }
            }
        }
    }

    #[test]
    fn a_locked_folder_has_its_mode_again_even_if_it_was_left_open() {
        let home = tempfile::tempdir().unwrap();
        let at = |path: &str| home.path().join(path);
        for folder in ["moved", "s/modes", "s/emptied/files/waiting"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        symlink(0o500.to_string(), at("s/modes/moved")).unwrap();
        Node::home(&at("s/emptied/files/waiting")).unwrap().set_mode(0o555).unwrap();

        swap(home.path(), "s").unwrap();

        let modes = ["moved", "waiting"].map(|name| fs::metadata(at(name)).unwrap().mode() & MODE_BITS);
        assert_eq!(modes, [0o500, 0o555]);
    }
}
