//! The public keys with which a member signs in over SSH.

use std::ops::RangeInclusive;

use rowhouse_contract::ids::SshKeyId;
use rowhouse_store::SshKeyRow;
use serde::{Deserialize, Serialize};
use ssh_key::{Algorithm, HashAlg, PublicKey};
use utoipa::ToSchema;

use super::SshError;
use crate::access::Caller;
use crate::inbox::{ItemKind, Post};
use crate::sign_in::{Need, require_not_shut_out};
use crate::time::now;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit, fields};

const KEYS_PER_MEMBER: usize = 20;
const KEY_BYTES: usize = 8 << 10;
const LABEL_CHARS: usize = 100;

/// Shorter ones can be broken, and the signatures of longer ones cannot be checked here.
const RSA_BITS: RangeInclusive<u32> = 2048..=8192;

#[derive(Serialize, ToSchema)]
pub struct SshKey {
    id: String,
    label: String,
    /// Such as `ssh-ed25519`.
    algorithm: String,
    /// As `ssh-keygen -l` prints it.
    fingerprint: String,
    /// It was added with a token that the operator made for you.
    by_operator: bool,
    created_at: Timestamp,
    #[schema(required)]
    last_used_at: Option<Timestamp>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSshKey {
    /// The content of a file such as `~/.ssh/id_ed25519.pub`.
    public_key: String,
    /// The key's own comment by default.
    label: Option<String>,
}

impl Control {
    pub async fn ssh_keys(&self, caller: &Caller, page: &PageRequest) -> Result<Page<SshKey>> {
        let all = self.store.read().ssh_keys(&caller.member().id).await?;
        Ok(page.slice(all, |row| format!("{:015}.{}", row.created_at, row.id)).map(view))
    }

    /// The key opens the member's boxes in all of their teams, and outlasts the credential that adds it.
    pub async fn add_ssh_key(&self, caller: &Caller, new: NewSshKey) -> Result<SshKey> {
        caller.require(Need::Lasting)?;
        fields::at_most("key", new.public_key.len(), KEY_BYTES)?;
        let (me, (key, comment)) = (caller.member(), parse(&new.public_key)?);
        let label = fields::line("label", &new.label.unwrap_or_default(), LABEL_CHARS)?;
        let label = [label, comment].into_iter().find(|text| !text.is_empty());
        let row = SshKeyRow {
            id: SshKeyId::random(),
            member_id: me.id.clone(),
            label: label.unwrap_or_else(|| "SSH key".to_owned()),
            public_key: key.to_openssh().map_err(|_| SshError::NotAKey)?,
            fingerprint: fingerprint(&key),
            by_operator: caller.has_token_by_operator(),
            created_at: now(),
            last_used_at: None,
        };

        let mut writer = self.store.write().await?;
        require_not_shut_out(&mut writer, &me.id).await?;
        let others = writer.ssh_keys(&me.id).await?;
        if let Some(same) = others.iter().find(|other| other.fingerprint == row.fingerprint) {
            return Err(SshError::KeyKnown { label: same.label.clone() }.into());
        }
        if others.len() >= KEYS_PER_MEMBER {
            return Err(Error::TooMany { what: "SSH keys for one member", limit: KEYS_PER_MEMBER });
        }
        writer.add_ssh_key(&row).await?;
        audit::record(&mut writer, me, "ssh_key.add", &me.name, &row.fingerprint).await?;
        let body = format!(
            "Its fingerprint is {}. If it is not yours, remove it under Settings → SSH: a new password does not end it.",
            row.fingerprint
        );
        self.post(
            &mut writer,
            Post::new(me, ItemKind::Warning, "An SSH key was added to your account", &body),
        )
        .await?;
        writer.commit().await?;
        Ok(view(row))
    }

    /// Ends the connections that were made with it.
    pub async fn remove_ssh_key(&self, caller: &Caller, id: &str) -> Result<()> {
        let (me, mut writer) = (caller.member(), self.store.write().await?);
        let all = writer.ssh_keys(&me.id).await?;
        let key = all.into_iter().find(|row| row.id.as_str() == id).ok_or(Error::NotFound("SSH key"))?;
        writer.remove_ssh_key(&key.id).await?;
        audit::record(&mut writer, me, "ssh_key.remove", &me.name, &key.fingerprint).await?;
        self.commit_revocation(writer, &me.id).await
    }
}

pub(super) fn fingerprint(key: &PublicKey) -> String {
    key.fingerprint(HashAlg::Sha256).to_string()
}

/// Gives the key without its comment, and the comment as a label.
pub(super) fn parse(text: &str) -> Result<(PublicKey, String), SshError> {
    if text.contains("PRIVATE KEY") || text.contains("PuTTY-User-Key-File") {
        return Err(SshError::PrivateKey);
    }
    let text = text.trim();
    let words: Vec<&str> = text.split_whitespace().collect();
    let ([algorithm, data, comment @ ..], 1) = (&words[..], text.lines().count()) else {
        return Err(SshError::NotAKey);
    };
    let key = PublicKey::from_openssh(&format!("{algorithm} {data}")).map_err(|_| SshError::NotAKey)?;
    let is_strong = match key.algorithm() {
        Algorithm::Ed25519
        | Algorithm::Ecdsa { .. }
        | Algorithm::SkEd25519
        | Algorithm::SkEcdsaSha2NistP256 => true,
        _ => key.key_data().rsa().is_some_and(|rsa| RSA_BITS.contains(&rsa.key_size())),
    };
    let label = comment.join(" ").chars().filter(|letter| !letter.is_control()).take(LABEL_CHARS).collect();
    if is_strong { Ok((key, label)) } else { Err(SshError::WeakKey) }
}

fn view(row: SshKeyRow) -> SshKey {
    SshKey {
        id: row.id.to_string(),
        label: row.label,
        algorithm: row.public_key.split(' ').next().unwrap_or_default().to_owned(),
        fingerprint: row.fingerprint,
        by_operator: row.by_operator,
        created_at: Timestamp(row.created_at),
        last_used_at: row.last_used_at.map(Timestamp),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIZkeyRy7HYHOOEY4iEB0Gr5uRbo9A071mm38+nCIsFi";
    const SHORT_RSA: &str = "ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAAAgQCxtdRLwjNtqT7C1mlva0Sw3zm6RmO6uH5NuHc65D/UFMleDORqhZkywywMZ1PXSFkax4+me59mDsASIV1FlauAJRQ+xLVq7fGXjx8SIeH7121poXlRoyICySyhsy6XEZ9pCvrwZ3KXex7yNv6Ia48R1h4IJWTY1RyTON0I0gwMgQ==";

    #[test]
    fn a_key_is_one_public_line_however_it_was_pasted() {
        let (key, label) = parse(&format!("\n {}  ada@ laptop\x1b\r\n", KEY.replace(' ', "\t"))).unwrap();
        assert_eq!((key.to_openssh().unwrap().as_str(), label.as_str()), (KEY, "ada@ laptop"));
        assert_eq!(fingerprint(&key), "SHA256:oD+sJuA//7/JjJGeK1lKphPFdHicxZJkKbrMl4aiDPM");

        for bad in ["", "ssh-ed25519", &KEY[..60], &format!("no-pty {KEY}"), &format!("{KEY}\n{KEY}")] {
            assert!(matches!(parse(bad), Err(SshError::NotAKey)), "{bad}");
        }
        assert!(matches!(parse("-----BEGIN OPENSSH PRIVATE KEY-----\nb3Bl"), Err(SshError::PrivateKey)));
        assert!(matches!(parse(SHORT_RSA), Err(SshError::WeakKey)));
    }
}
