//! The codes of authenticator apps (RFC 6238): SHA-1, six digits and 30 seconds, which is what they all take.

use jiff::Timestamp;
use rowhouse_contract::ids::random_bytes;
use rowhouse_contract::proto::{Fault, TotpCode, TotpSeed, TotpVerdict};
use serde_json::{Value, json};
use totp_rs::{Builder, Secret};
use zeroize::Zeroizing;

use crate::vault::Vault;

const SEED_BYTES: usize = 20;

/// The steps before and after the present one that count too, for a phone whose clock is off.
const SKEW: u16 = 1;

pub(super) fn new_seed(vault: &Vault, member_id: &str) -> TotpSeed {
    let seed = Zeroizing::new(random_bytes::<SEED_BYTES>());
    TotpSeed {
        base32: Secret::from(seed.to_vec()).to_base32(),
        sealed_seed: vault.seal(&context(member_id), &*seed),
    }
}

pub(super) fn check(vault: &Vault, code: &TotpCode, now: Timestamp) -> Result<TotpVerdict, Fault> {
    let seed = vault.open(&context(&code.member_id), &code.sealed_seed).ok_or_else(|| {
        Fault::new(
            "Your authenticator app was set up under another master key.",
            "Use a recovery code, or ask the operator for a reset link.",
        )
    })?;
    let totp = Builder::new().with_secret(seed.to_vec()).with_skew(SKEW).build_noncompliant();
    Ok(TotpVerdict { step: totp.check(&code.code, now.as_second().unsigned_abs()) })
}

fn context(member_id: &str) -> Value {
    json!(["totp seed", member_id])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key_file::Key;

    /// The first SHA-1 vector of RFC 6238, cut to six digits.
    #[test]
    fn a_code_is_good_for_its_step_and_the_two_beside_it_and_for_one_member() {
        let vault = Vault::new(Key::from([1; 32]));
        let sealed_seed = vault.seal(&context("ada"), b"12345678901234567890");
        let code = TotpCode { member_id: "ada".into(), sealed_seed, code: "287082".into() };
        let step = |second| check(&vault, &code, Timestamp::from_second(second).unwrap()).unwrap().step;
        assert_eq!([0, 59, 89, 90].map(step), [Some(1), Some(1), Some(1), None]);
        assert!(check(&vault, &TotpCode { member_id: "bob".into(), ..code }, Timestamp::UNIX_EPOCH).is_err());
    }
}
