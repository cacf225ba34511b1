//! Authenticator apps and recovery codes, for members who have a password. The broker alone can open a seed.

use std::net::IpAddr;
use std::time::Duration;

use rowhouse_contract::ids::{MemberId, random_bytes};
use rowhouse_contract::proto::{TotpCode, TotpHolder};
use rowhouse_store::sign_in::SecondFactorRow;
use rowhouse_store::{MemberRow, Reader, Writer};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{SignInError, SsoOffer};
use crate::access::Caller;
use crate::accounts::secret_hash;
use crate::time::{millis, now};
use crate::{Control, Error, Result, audit};

const RECOVERY_CODES: usize = 10;
const TOTP_DIGITS: usize = 6;

/// After so many wrong codes in a row the account waits, twice as long after each further one. They count
/// from wherever they come: only someone who has the password gets this far.
const FREE_FAILURES: u32 = 5;
const FIRST_LOCK: Duration = Duration::from_secs(60);
const LONGEST_LOCK: Duration = Duration::from_hours(4);

#[derive(Serialize, ToSchema)]
pub struct SignInMethods {
    /// The issuer at which you sign in. Null if you use a password.
    #[schema(required)]
    issuer: Option<String>,
    /// The org's identity provider, if you could link your account to it.
    #[schema(required)]
    linkable: Option<SsoOffer>,
    second_factor: bool,
    recovery_codes_left: usize,
}

/// That it is the member who asks, and not someone with their cookie or token.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Proof {
    #[schema(value_type = String, format = Password)]
    password: SecretString,
    /// From your authenticator app, if you have one, or a recovery code.
    #[schema(value_type = Option<String>)]
    code: Option<SecretString>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FirstCode {
    #[schema(value_type = String)]
    code: SecretString,
}

/// Shown this once.
#[derive(Serialize, ToSchema)]
pub struct SecondFactorSeed {
    /// In Base32, for typing.
    seed: String,
    /// `otpauth://…`, for a QR code.
    uri: String,
}

/// Shown this once. Each stands in for the app once.
#[derive(Serialize, ToSchema)]
pub struct RecoveryCodes {
    recovery_codes: Vec<String>,
}

impl Control {
    pub async fn sign_in_methods(&self, caller: &Caller) -> Result<SignInMethods> {
        let (me, mut reader) = (caller.member(), self.store.read());
        let issuer = reader.identity_of(&me.id).await?.map(|identity| identity.issuer);
        let linkable = reader.idp(&me.org_id).await?.filter(|_| issuer.is_none() && !me.is_operator);
        Ok(SignInMethods {
            issuer,
            linkable: linkable.map(SsoOffer::from),
            second_factor: is_second_factor_on(&mut reader, &me.id).await?,
            recovery_codes_left: reader.recovery_hashes(&me.id).await?.len(),
        })
    }

    pub async fn begin_second_factor(
        &self,
        caller: &Caller,
        proof: Proof,
        from: IpAddr,
    ) -> Result<SecondFactorSeed> {
        let me = caller.member();
        // Sealed inside the transaction, so that a change of the master key either precedes it or sees it.
        let mut writer = self.write_with_password(me, proof.password, from).await?;
        if is_second_factor_on(&mut writer, &me.id).await? {
            return Err(SignInError::SecondFactorIsOn.into());
        }
        let holder = &TotpHolder { member_id: me.id.to_string() };
        let made = self
            .ask_identities(|mut broker| async move { broker.make_totp_seed(holder.clone()).await })
            .await?;
        writer.add_second_factor(&me.id, &made.sealed_seed).await?;
        writer.commit().await?;

        // A colon in the label would end its issuer, so the host of an IPv6 address is left out.
        let host = self.public_url.domain().map(|host| format!("@{host}")).unwrap_or_default();
        let uri = format!("otpauth://totp/Rowhouse:{}{host}?secret={}&issuer=Rowhouse", me.name, made.base32);
        Ok(SecondFactorSeed { seed: made.base32, uri })
    }

    /// Other browsers are signed out, as they never showed a code.
    pub async fn confirm_second_factor(
        &self,
        caller: &Caller,
        first: FirstCode,
        from: IpAddr,
    ) -> Result<RecoveryCodes> {
        let (me, mut writer) = (caller.member(), self.store.write().await?);
        let factor = writer.second_factor(&me.id).await?.filter(|factor| !factor.confirmed);
        let factor = factor.ok_or(Error::NotFound("authenticator app to confirm"))?;
        let mut writer = self.spend_code(writer, me, factor, &first.code, from).await?;
        let codes = replace_recovery_codes(&mut writer, &me.id).await?;
        writer.remove_sessions(&me.id, caller.token()).await?;
        writer.remove_invite(&me.id).await?;
        audit::record(&mut writer, me, "second_factor.on", &me.name, "").await?;
        self.commit_revocation(writer, &me.id).await?;
        Ok(codes)
    }

    pub async fn remove_second_factor(&self, caller: &Caller, proof: Proof, from: IpAddr) -> Result<()> {
        let (me, mut writer) = (caller.member(), self.write_with_second_factor(caller, proof, from).await?);
        writer.remove_second_factor(&me.id).await?;
        audit::record(&mut writer, me, "second_factor.off", &me.name, "").await?;
        Ok(writer.commit().await?)
    }

    pub async fn renew_recovery_codes(
        &self,
        caller: &Caller,
        proof: Proof,
        from: IpAddr,
    ) -> Result<RecoveryCodes> {
        let (me, mut writer) = (caller.member(), self.write_with_second_factor(caller, proof, from).await?);
        let codes = replace_recovery_codes(&mut writer, &me.id).await?;
        audit::record(&mut writer, me, "second_factor.new_codes", &me.name, "").await?;
        writer.commit().await?;
        Ok(codes)
    }

    /// Gives the transaction back if the member has no second factor, or has shown it.
    pub(crate) async fn pass_second_factor(
        &self,
        mut writer: Writer,
        member: &MemberRow,
        code: Option<&SecretString>,
        from: IpAddr,
    ) -> Result<Writer> {
        let Some(factor) = writer.second_factor(&member.id).await?.filter(|factor| factor.confirmed) else {
            return Ok(writer);
        };
        let code =
            code.filter(|code| !code.expose_secret().trim().is_empty()).ok_or(SignInError::CodeNeeded)?;
        self.spend_code(writer, member, factor, code, from).await
    }

    pub(super) async fn write_with_proof(
        &self,
        me: &MemberRow,
        proof: Proof,
        from: IpAddr,
    ) -> Result<Writer> {
        let writer = self.write_with_password(me, proof.password, from).await?;
        self.pass_second_factor(writer, me, proof.code.as_ref(), from).await
    }

    async fn write_with_second_factor(&self, caller: &Caller, proof: Proof, from: IpAddr) -> Result<Writer> {
        if !is_second_factor_on(&mut self.store.read(), &caller.member().id).await? {
            return Err(Error::NotFound("authenticator app"));
        }
        self.write_with_proof(caller.member(), proof, from).await
    }

    /// Inside the transaction, so that neither a code nor a guess can be made twice at once, on any edge.
    async fn spend_code(
        &self,
        mut writer: Writer,
        member: &MemberRow,
        mut factor: SecondFactorRow,
        code: &SecretString,
        from: IpAddr,
    ) -> Result<Writer> {
        if factor.locked_until > now() {
            return Err(
                SignInError::TooManyCodes { seconds: (factor.locked_until - now()) / 1000 + 1 }.into()
            );
        }
        let code = bare(code.expose_secret());
        let is_right = if code.len() == TOTP_DIGITS {
            let sealed_seed = factor.sealed_seed.clone();
            let code = &TotpCode { member_id: member.id.to_string(), sealed_seed, code };
            let verdict =
                self.ask_identities(|mut broker| async move { broker.check_totp_code(code.clone()).await });
            let step = verdict.await?.step.filter(|step| *step > factor.last_step);
            factor.last_step = step.unwrap_or(factor.last_step);
            step.is_some()
        } else {
            spend_recovery_code(&mut writer, member, &code).await?
        };
        if is_right {
            writer.update_second_factor(&SecondFactorRow { confirmed: true, failures: 0, ..factor }).await?;
            return Ok(writer);
        }
        factor.failures = factor.failures.saturating_add(1);
        factor.locked_until = lock_after(factor.failures).map_or(0, |lock| now() + millis(lock));
        writer.update_second_factor(&factor).await?;
        writer.commit().await?;
        let recorded =
            self.record_failure(&member.org_id, &member.name, format!("from {from}; wrong code")).await;
        recorded.unwrap_or_else(|error| error.log());
        Err(SignInError::WrongCode.into())
    }
}

pub(crate) async fn is_second_factor_on(reader: &mut Reader, member: &MemberId) -> Result<bool> {
    Ok(reader.second_factor(member).await?.is_some_and(|factor| factor.confirmed))
}

fn lock_after(failures: u32) -> Option<Duration> {
    let doublings = failures.checked_sub(FREE_FAILURES)?;
    Some(FIRST_LOCK.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST_LOCK))
}

/// Without the spaces and dashes with which codes are shown.
fn bare(code: &str) -> String {
    code.to_ascii_lowercase().chars().filter(char::is_ascii_alphanumeric).collect()
}

/// A code has 80 bits, and the member's id keeps a search of a stolen database to one member at a time.
fn recovery_hash(member: &MemberId, code: &str) -> String {
    secret_hash(&format!("{member} {}", bare(code)))
}

async fn replace_recovery_codes(writer: &mut Writer, member: &MemberId) -> Result<RecoveryCodes> {
    let code = |_| [(); 5].map(|()| hex::encode(random_bytes::<2>())).join("-");
    let recovery_codes: Vec<_> = (0..RECOVERY_CODES).map(code).collect();
    let hashes: Vec<_> = recovery_codes.iter().map(|code| recovery_hash(member, code)).collect();
    writer.replace_recovery_codes(member, &hashes).await?;
    Ok(RecoveryCodes { recovery_codes })
}

async fn spend_recovery_code(writer: &mut Writer, member: &MemberRow, code: &str) -> Result<bool> {
    let (hash, all) = (recovery_hash(&member.id, code), writer.recovery_hashes(&member.id).await?);
    if !all.contains(&hash) {
        return Ok(false);
    }
    writer.remove_recovery_code(&member.id, &hash).await?;
    let left = format!("{} left", all.len() - 1);
    audit::record(writer, member, "second_factor.recover", &member.name, &left).await?;
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_after_wrong_codes_doubles_up_to_its_bound() {
        let waits = [4, 5, 6, u32::MAX].map(lock_after);
        assert_eq!(waits, [None, Some(FIRST_LOCK), Some(FIRST_LOCK * 2), Some(LONGEST_LOCK)]);
    }
}
