//! Opening a backup's file, and reading it through.

use std::fs::File;
use std::io::{self, BufReader, Seek};
use std::path::Path;

use age::pq::Identity;
use age::{DecryptError, Decryptor};
use anyhow::{Result, anyhow, ensure};
use rowhouse_broker::recovery::KeySet;
use rowhouse_control::backups::format::{self, Item, Manifest, Part, ReadError, Summary};

use crate::backup_secrets::{self, MOST_WORK};
use crate::meter::{Meter, mib};

pub(super) struct Archive {
    name: String,
    file: File,
    opener: Opener,
}

enum Opener {
    Passphrase(age::scrypt::Identity),
    /// For one that the server made by itself.
    RecoveryKey(Box<Identity>),
}

/// What is known of a backup that has been read to its end.
pub(super) struct Contents {
    pub(super) manifest: Manifest,
    pub(super) summary: Summary,
    pub(super) keys: Option<KeySet>,
    pub(super) wrapped_keys: Option<Vec<u8>>,
}

impl Archive {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let unreadable =
            |error| anyhow!("{name} cannot be read: {error}. Check its path and its permissions.");
        ensure!(
            path.metadata().map_err(unreadable)?.is_file(),
            "{name} is not a plain file, and a backup is read twice. Name the file that `rowhouse backup` wrote."
        );
        let file = File::open(path).map_err(unreadable)?;
        let header =
            Decryptor::new_buffered(BufReader::new(&file)).map_err(|error| unopened(&name, error))?;
        let opener = if header.is_scrypt() {
            let mut identity = age::scrypt::Identity::new(backup_secrets::passphrase()?);
            identity.set_max_work_factor(MOST_WORK);
            Opener::Passphrase(identity)
        } else {
            Opener::RecoveryKey(backup_secrets::recovery_key()?.into())
        };
        drop(header);
        Ok(Self { name, file, opener })
    }

    pub(super) fn recovery_key(&self) -> Option<&Identity> {
        match &self.opener {
            Opener::Passphrase(_) => None,
            Opener::RecoveryKey(key) => Some(key),
        }
    }

    /// Writes nothing.
    pub(super) fn verify(&mut self) -> Result<Contents> {
        let (mut keys, mut wrapped_keys, mut has_database) = (None, None, false);
        let (manifest, summary) = self.read("Checking", |part| {
            match part.item {
                Item::Keys => keys = KeySet::from_bytes(&part.bytes),
                Item::WrappedKeys => wrapped_keys = Some(part.bytes.clone()),
                Item::Database => has_database |= !part.bytes.is_empty(),
                _ => {}
            }
            Ok(())
        })?;
        ensure!(has_database, refused(&self.name, "it has no database"));
        Ok(Contents { manifest, summary, keys, wrapped_keys })
    }

    pub(super) fn read(
        &mut self,
        doing: &str,
        mut take: impl FnMut(&Part) -> Result<()>,
    ) -> Result<(Manifest, Summary)> {
        let Self { name, file, opener } = self;
        let identity: &dyn age::Identity = match opener {
            Opener::Passphrase(identity) => identity,
            Opener::RecoveryKey(identity) => &**identity,
        };
        let size = file.metadata()?.len().max(1);
        file.rewind()?;
        let archive = Decryptor::new_buffered(BufReader::new(&*file))
            .and_then(|file| file.decrypt(std::iter::once(identity)))
            .map_err(|error| unopened(name, error))?;
        let (mut meter, mut bytes, mut failure) = (Meter::new(), 0, None);
        let read = format::read(archive, |_, part| {
            bytes += part.bytes.len() as u64;
            meter.show(|| format!("{doing}: {}% of {}", bytes * 100 / size, mib(size)));
            take(part).map_err(|error| {
                failure = Some(error);
                io::ErrorKind::Other.into()
            })
        });
        read.map_err(|error| match error {
            ReadError::NotTaken(error) => failure.unwrap_or_else(|| error.into()),
            ReadError::TooNew(_) => too_new(),
            ReadError::Failed(cause) => refused(name, &format!("the server failed as it made it ({cause})")),
            damaged @ ReadError::Damaged(_) => refused(name, &damaged.to_string()),
        })
    }
}

pub(super) fn too_new() -> anyhow::Error {
    anyhow!(
        "A newer version of Rowhouse made this backup, so nothing was changed. Restore it with that version."
    )
}

pub(super) fn refused(name: &str, cause: &str) -> anyhow::Error {
    anyhow!(
        "{name} is refused, as {cause}. Nothing was changed. Use another copy of it, or an earlier backup."
    )
}

fn unopened(name: &str, error: DecryptError) -> anyhow::Error {
    let unchanged = "Nothing was changed";
    match error {
        DecryptError::DecryptionFailed | DecryptError::KeyDecryptionFailed => {
            anyhow!(
                "The passphrase does not open {name}, or its start is damaged. {unchanged}. Check the passphrase."
            )
        }
        DecryptError::NoMatchingKeys => anyhow!(
            "That recovery key does not open {name}, or its start is damaged. {unchanged}. Use the key that the server \
             had when it made the backup."
        ),
        _ => refused(name, "it is no backup, or its start is damaged"),
    }
}
