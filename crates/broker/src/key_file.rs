//! A file that holds a key: the master key, or the audit log's.
//!
//! A key is one line: a version, the key, and a checksum that tells a damaged key from a good one. While the
//! master key is being replaced, the old one follows on a second line. Everything that a key sealed or signed is
//! lost with it, so a damaged file is never overwritten.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rowhouse_contract::ids::random_bytes;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::{StartError, durable};

const VERSION: &str = "rowhouse-key-1";

/// More than a good file holds.
const FILE_BYTES: usize = 256;

pub(crate) type Key = Zeroizing<[u8; 32]>;

#[derive(Clone, PartialEq)]
pub(crate) struct Keys {
    pub(crate) newest: Key,
    pub(crate) old: Option<Key>,
}

/// One of the broker's key files, and the words for it.
#[derive(Debug)]
pub struct KeyKind {
    pub(crate) file: &'static str,
    pub(crate) title: &'static str,
    /// What follows from making a new one.
    pub(crate) if_lost: &'static str,
}

pub(crate) static MASTER: KeyKind = KeyKind {
    file: "master.key",
    title: "The master key",
    if_lost: "enter every provider's key, secret and connector's token again",
};

pub(crate) static AUDIT: KeyKind = KeyKind {
    file: "audit.key",
    title: "The audit log's key",
    if_lost: "expect the records so far to fail `rowhouse audit verify`",
};

/// Its file has a form of its own: see `recovery`.
pub(crate) static RECOVERY: KeyKind =
    KeyKind { file: crate::recovery::RECOVERY_FILE, title: "The recovery key", if_lost: "make a new backup" };

#[derive(Clone)]
pub(crate) struct KeyFile {
    path: PathBuf,
    kind: &'static KeyKind,
}

impl KeyFile {
    pub(crate) fn new(folder: &Path, kind: &'static KeyKind) -> Self {
        Self { path: folder.join(kind.file), kind }
    }

    /// A new key is on disk before anything is done with it.
    pub(crate) fn load_or_make(&self) -> Result<Keys, StartError> {
        let contents = match self.read() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let keys = Keys { newest: new_key(), old: None };
                durable::create(&self.path, &text(&keys)).and_then(|()| self.read())
            }
            other => other,
        };
        let contents = contents.map_err(|error| StartError::KeyFile(self.kind, error))?;
        // A crash can leave a draft, with a key in it. One that stays is removed before the next is written.
        let _ = fs::remove_file(durable::draft_of(&self.path));
        parse(&contents).ok_or(StartError::DamagedKey(self.kind))
    }

    /// For a key that the broker is given. Were it to make one, no other broker would have it.
    pub(crate) fn load(&self) -> Result<Keys, StartError> {
        let contents =
            self.read().and_then(|text| parse(&text).ok_or_else(|| io::Error::other("it is damaged")));
        contents.map_err(|error| StartError::Given(self.path.clone(), error))
    }

    pub(crate) fn replace(&self, keys: &Keys) -> io::Result<()> {
        durable::replace(&self.path, &text(keys))
    }

    fn read(&self) -> io::Result<Zeroizing<Vec<u8>>> {
        let mut contents = Zeroizing::new(Vec::with_capacity(FILE_BYTES));
        File::open(&self.path)?.take(FILE_BYTES as u64).read_to_end(&mut contents)?;
        Ok(contents)
    }
}

pub(crate) fn new_key() -> Key {
    Zeroizing::new(random_bytes())
}

/// Tells keys apart, and says nothing of them.
pub(crate) fn checksum(key: &Key) -> String {
    hex::encode(&Sha256::digest(key.as_slice())[..8])
}

pub(crate) fn text(keys: &Keys) -> Zeroizing<Vec<u8>> {
    let mut text = Zeroizing::new(Vec::with_capacity(FILE_BYTES));
    for key in [&keys.newest].into_iter().chain(&keys.old) {
        let digits = Zeroizing::new(hex::encode(key.as_slice()));
        text.extend([VERSION, " ", &digits, " ", &checksum(key), "\n"].iter().flat_map(|part| part.bytes()));
    }
    text
}

pub(crate) fn parse(contents: &[u8]) -> Option<Keys> {
    let key = |line: &str| {
        let [VERSION, digits, sum] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let mut key = Key::default();
        hex::decode_to_slice(digits, &mut *key).ok()?;
        (checksum(&key) == sum).then_some(key)
    };
    match str::from_utf8(contents).ok()?.trim().lines().collect::<Vec<_>>()[..] {
        [only] => Some(Keys { newest: key(only)?, old: None }),
        [newest, old] => Some(Keys { newest: key(newest)?, old: Some(key(old)?) }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn the_key_is_made_once_for_its_owner_alone() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("master.key.new"), "left by a crash").unwrap();
        let file = KeyFile::new(folder.path(), &MASTER);
        let keys = file.load_or_make().unwrap();
        assert!(file.load_or_make().unwrap() == keys);
        assert!(KeyFile::new(tempfile::tempdir().unwrap().path(), &MASTER).load_or_make().unwrap() != keys);

        let both = Keys { newest: new_key(), old: Some(keys.newest) };
        file.replace(&both).unwrap();
        assert!(file.load_or_make().unwrap() == both);
        assert_eq!(fs::metadata(&file.path).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_damaged_key_is_an_error_and_stays_as_it_is() {
        let folder = tempfile::tempdir().unwrap();
        let file = KeyFile::new(folder.path(), &MASTER);
        file.load_or_make().unwrap();
        let good = fs::read(&file.path).unwrap();
        let mut one_digit_off = good.clone();
        one_digit_off[40] = if good[40] == b'0' { b'1' } else { b'0' };
        let damaged_old = [&good[..], &one_digit_off].concat();
        for damaged in [&[][..], &good[..50], &one_digit_off, &damaged_old, &[0; 96]] {
            fs::write(&file.path, damaged).unwrap();
            assert!(matches!(file.load_or_make(), Err(StartError::DamagedKey(_))));
            assert_eq!(fs::read(&file.path).unwrap(), damaged);
        }
    }
}
