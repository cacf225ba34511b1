//! The recovery key: an age identity that the operator keeps, and for which every backup holds the broker's keys.
//!
//! The keys leave the broker encrypted to that one recipient, which no caller can choose. So an edge that is taken
//! over cannot have them sent to itself.
//!
//! `recovery.key` holds the identity until the operator has confirmed their copy, and from then on only its
//! recipient.

mod key_set;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use age::pq::{Identity, Recipient};
use age::secrecy::ExposeSecret;
use rowhouse_contract::proto::{Fault, RecoveryState};
use tonic::{Code, Status};
use zeroize::Zeroizing;

pub use self::key_set::KeySet;
use crate::durable;

pub const RECOVERY_FILE: &str = "recovery.key";

/// For so long after it was made, the key is shown through the edge, which sees all that is entered during set-up
/// anyway. An edge that is taken over later must not get at what was sealed before.
const HANDOVER_TIME: Duration = Duration::from_hours(24);

/// How much of its end proves that someone has the key. The whole of it must not pass through the edge again.
pub const RECOVERY_ENDING_CHARS: usize = 8;

pub(crate) struct RecoveryFile {
    folder: PathBuf,
    /// The folder is read-only.
    is_given: bool,
}

enum Held {
    Identity(Box<Identity>),
    Recipient(Box<Recipient>),
}

/// A `recovery.key`.
pub fn new_recovery_file() -> Zeroizing<Vec<u8>> {
    Zeroizing::new([Identity::generate().to_string().expose_secret().as_bytes(), b"\n"].concat())
}

/// Finds a recovery key in what a person has pasted or saved, whatever its letter case and the words around it.
pub fn find_recovery_key(text: &str) -> Option<Identity> {
    let text = Zeroizing::new(text.to_ascii_uppercase());
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-')
        .find_map(|word| word.parse().ok())
}

impl Held {
    fn recipient(&self) -> Recipient {
        match self {
            Self::Identity(identity) => identity.to_public(),
            Self::Recipient(recipient) => Recipient::clone(recipient),
        }
    }
}

impl RecoveryFile {
    pub(crate) fn new(folder: &Path, is_given: bool) -> Self {
        Self { folder: folder.to_owned(), is_given }
    }

    pub(crate) fn make_if_missing(&self) -> io::Result<()> {
        if self.is_given || fs::exists(self.path())? {
            return Ok(());
        }
        durable::create(&self.path(), &new_recovery_file())
    }

    pub(crate) fn state(&self) -> Result<RecoveryState, Status> {
        let Some(held) = self.read()? else { return Ok(RecoveryState::default()) };
        let is_kept = matches!(held, Held::Identity(_));
        let recipient = held.recipient().to_string();
        Ok(RecoveryState { recipient, is_kept, can_be_shown: is_kept && self.is_new() })
    }

    pub(crate) fn show(&self) -> Result<String, Status> {
        match self.read()? {
            Some(Held::Identity(identity)) if self.is_new() => {
                Ok(identity.to_string().expose_secret().to_owned())
            }
            Some(Held::Identity(_)) => Err(refusal(
                "The recovery key is handed over the network only on the day on which it was made.",
                "Run `rowhouse recovery-key show` on the server. In a cluster, read `recovery.key` in the keys' Secret.",
            )),
            _ => Err(not_kept()),
        }
    }

    pub(crate) fn confirm(&self, ending: &str) -> Result<RecoveryState, Status> {
        let Some(Held::Identity(identity)) = self.read()? else { return Err(not_kept()) };
        let ending = ending.to_ascii_uppercase();
        if ending.len() != RECOVERY_ENDING_CHARS || !identity.to_string().expose_secret().ends_with(&ending) {
            return Err(refusal(
                "That is not this server's recovery key.",
                "Copy it again, to its very end.",
            ));
        }
        if !self.is_given {
            durable::replace(&self.path(), format!("{}\n", identity.to_public()).as_bytes())
                .map_err(unusable)?;
        }
        self.state()
    }

    /// The keys as they are on disk, as an age file for the recovery key. Empty if there is none.
    pub(crate) fn wrap_keys(&self) -> Result<Vec<u8>, Status> {
        let Some(recipient) = self.read()?.map(|held| held.recipient()) else { return Ok(Vec::new()) };
        let keys = KeySet::read(&self.folder).map_err(unusable)?;
        age::encrypt(&recipient, &keys.to_bytes()).map_err(|error| unusable(io::Error::other(error)))
    }

    fn path(&self) -> PathBuf {
        self.folder.join(RECOVERY_FILE)
    }

    fn is_new(&self) -> bool {
        let age = || fs::metadata(self.path()).ok()?.modified().ok()?.elapsed().ok();
        !self.is_given && age().is_some_and(|age| age < HANDOVER_TIME)
    }

    /// It is read for each call, so that removing the file is all that it takes to get a new key.
    fn read(&self) -> Result<Option<Held>, Status> {
        let text = match self.make_if_missing().and_then(|()| fs::read_to_string(self.path())) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => Zeroizing::new(text.map_err(unusable)?),
        };
        let identity = find_recovery_key(&text).map(|identity| Held::Identity(identity.into()));
        let held = identity.or_else(|| Some(Held::Recipient(Box::new(text.trim().parse().ok()?))));
        held.map(Some).ok_or_else(|| unusable(io::Error::other("recovery.key is damaged")))
    }
}

fn refusal(cause: &str, remedy: &str) -> Status {
    Fault::new(cause, remedy).into_status(Code::FailedPrecondition)
}

fn not_kept() -> Status {
    refusal(
        "The server does not have the recovery key, as it forgets one that has been confirmed.",
        "If yours is lost, run `rowhouse recovery-key replace` on the server, and make a new backup.",
    )
}

fn unusable(error: io::Error) -> Status {
    Fault::new(
        format!("The broker's keys cannot be used for backups: {error}."),
        "Check broker/ in the data folder. `rowhouse recovery-key replace` makes a new recovery key.",
    )
    .into_status(Code::Unavailable)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_saved_key_is_found_and_a_cut_one_is_not(before in "(\u{feff}|# my key\r\n|\"| )?", after in "(\r\n|\"|\\.| )?", is_small: bool) {
            let key = Identity::generate().to_string().expose_secret().to_owned();
            let written = if is_small { key.to_lowercase() } else { key.clone() };
            let found = find_recovery_key(&format!("{before}{written}{after}")).unwrap().to_string();
            prop_assert_eq!(found.expose_secret(), &key);
            prop_assert!(find_recovery_key(&written[..written.len() - 1]).is_none());
        }
    }
}
