//! Hashing and checking passwords with Argon2id, a few at a time.

use std::ops::RangeInclusive;
use std::sync::Arc;

use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use argon2::{Algorithm, Argon2, Params, Version};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;

use crate::{Error, Result};

const PASSWORD_CHARS: RangeInclusive<usize> = 8..=256;

/// 46 MiB in one pass. glibc keeps freed blocks of up to 32 MiB for reuse, but gives this one back.
const MEMORY_KIB: u32 = 46 << 10;
const PASSES: u32 = 1;

/// Each takes a core and `MEMORY_KIB`.
const RUNNING: usize = 2;

/// Those that run and those that wait.
const ADMITTED: usize = 64;

pub(crate) struct Passwords {
    running: Arc<Semaphore>,
    admitted: Semaphore,
}

impl Default for Passwords {
    fn default() -> Self {
        Self { running: Arc::new(Semaphore::new(RUNNING)), admitted: Semaphore::new(ADMITTED) }
    }
}

impl Passwords {
    /// Stands in for the hash of a member who has joined and signs in elsewhere. No password matches it.
    pub(crate) const NONE: &str = "!";

    pub(crate) async fn hash(&self, field: &'static str, password: SecretString) -> Result<String> {
        if !PASSWORD_CHARS.contains(&password.expose_secret().chars().count()) {
            let (min, max) = PASSWORD_CHARS.into_inner();
            return Err(Error::invalid(field, format!("must be {min} to {max} characters long")));
        }
        self.in_turn(move || hash(&password)).await
    }

    /// Takes as long without a stored hash as with one, so that the time does not tell who is a member.
    pub(super) async fn verify(&self, password: SecretString, stored: Option<String>) -> Result<bool> {
        self.in_turn(move || {
            let Some(stored) = stored.filter(|stored| stored != Self::NONE) else {
                return hash(&password).map(|_| false);
            };
            let stored = PasswordHash::new(&stored).map_err(internal)?;
            Ok(argon2()?.verify_password(password.expose_secret().as_bytes(), &stored).is_ok())
        })
        .await
    }

    async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _admitted = self.admitted.try_acquire().map_err(|_| Error::TooManySignIns)?;
        let running = self.running.clone().acquire_owned().await.map_err(internal)?;
        // The thread holds the permit, as it works on even if this future is dropped.
        let work = move || {
            let _running = running;
            work()
        };
        tokio::task::spawn_blocking(work).await.map_err(internal)?
    }
}

fn argon2() -> Result<Argon2<'static>> {
    let params = Params::new(MEMORY_KIB, PASSES, 1, None).map_err(internal)?;
    Ok(Argon2::new(Algorithm::Argon2id, Version::V0x13, params))
}

fn hash(password: &SecretString) -> Result<String> {
    Ok(argon2()?.hash_password(password.expose_secret().as_bytes()).map_err(internal)?.to_string())
}

fn internal(error: impl std::fmt::Display) -> Error {
    Error::Internal(format!("password hashing: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_the_right_password_matches_its_salted_hash() {
        let passwords = Passwords::default();
        let stored = passwords.hash("password", "correct horse".into()).await.unwrap();
        assert!(stored.starts_with("$argon2id$v=19$m=47104,t=1,p=1$"), "{stored}");
        assert_ne!(stored, passwords.hash("password", "correct horse".into()).await.unwrap());
        assert!(passwords.verify("correct horse".into(), Some(stored.clone())).await.unwrap());
        assert!(!passwords.verify("correct house".into(), Some(stored)).await.unwrap());
        assert!(!passwords.verify("correct horse".into(), None).await.unwrap());
        assert!(!passwords.verify(Passwords::NONE.into(), Some(Passwords::NONE.into())).await.unwrap());
    }

    #[tokio::test]
    async fn a_full_queue_refuses() {
        let passwords = Passwords::default();
        let _all = passwords.admitted.acquire_many(ADMITTED as u32).await.unwrap();
        assert!(matches!(passwords.verify("any".into(), None).await, Err(Error::TooManySignIns)));
    }
}
