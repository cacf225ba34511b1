//! The file that holds the master key.
//!
//! It is one line: a version, the key, and a checksum that tells a damaged key from a good one. Every
//! sealed secret is lost with it, so it is never overwritten.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rowhouse_contract::ids::random_bytes;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::StartError;

const FILE_NAME: &str = "master.key";
const VERSION: &str = "rowhouse-master-key-1";

/// More than a good file holds.
const FILE_BYTES: usize = 256;

pub(crate) type MasterKey = Zeroizing<[u8; 32]>;

pub(crate) fn load_or_make(folder: &Path) -> Result<MasterKey, StartError> {
    let path = folder.join(FILE_NAME);
    let contents = match read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => make(folder).and_then(|()| read(&path)),
        other => other,
    };
    match contents {
        Ok(contents) => parse(&contents).ok_or(StartError::DamagedKey),
        Err(error) => Err(StartError::KeyFile(error)),
    }
}

fn read(path: &Path) -> io::Result<Zeroizing<Vec<u8>>> {
    let mut contents = Zeroizing::new(Vec::with_capacity(FILE_BYTES));
    File::open(path)?.take(FILE_BYTES as u64).read_to_end(&mut contents)?;
    Ok(contents)
}

/// The file appears whole or not at all, and is on disk before anything is sealed with it.
fn make(folder: &Path) -> io::Result<()> {
    let key = Zeroizing::new(random_bytes());
    let digits = Zeroizing::new(hex::encode(*key));
    let draft = folder.join(format!("{FILE_NAME}.new"));
    match fs::remove_file(&draft) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
    writeln!(file, "{VERSION} {} {}", *digits, checksum(&key))?;
    file.sync_all()?;
    // Unlike a rename, a link fails where a key already is.
    fs::hard_link(&draft, folder.join(FILE_NAME))?;
    fs::remove_file(&draft)?;
    File::open(folder)?.sync_all()
}

fn parse(contents: &[u8]) -> Option<MasterKey> {
    let words: Vec<&str> = str::from_utf8(contents).ok()?.split_whitespace().collect();
    let [VERSION, digits, sum] = words[..] else { return None };
    let mut key = MasterKey::default();
    hex::decode_to_slice(digits, &mut *key).ok()?;
    (checksum(&key) == sum).then_some(key)
}

fn checksum(key: &[u8; 32]) -> String {
    hex::encode(&Sha256::digest(key)[..4])
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn the_key_is_made_once_for_its_owner_alone() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("master.key.new"), "left by a crash").unwrap();
        let key = load_or_make(folder.path()).unwrap();
        assert_eq!(load_or_make(folder.path()).unwrap(), key);
        assert_ne!(load_or_make(tempfile::tempdir().unwrap().path()).unwrap(), key);
        assert_eq!(fs::metadata(folder.path().join(FILE_NAME)).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_damaged_key_is_an_error_and_stays_as_it_is() {
        let folder = tempfile::tempdir().unwrap();
        load_or_make(folder.path()).unwrap();
        let path = folder.path().join(FILE_NAME);
        let good = fs::read(&path).unwrap();
        let mut one_digit_off = good.clone();
        one_digit_off[40] = if good[40] == b'0' { b'1' } else { b'0' };
        for damaged in [&[][..], &good[..50], &one_digit_off, &[0; 96]] {
            fs::write(&path, damaged).unwrap();
            assert!(matches!(load_or_make(folder.path()), Err(StartError::DamagedKey)));
            assert_eq!(fs::read(&path).unwrap(), damaged);
        }
    }
}
