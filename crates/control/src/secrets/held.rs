//! Holding a person's message that has something shaped like a credential in it.
//!
//! To hold is to refuse: the message stays with its sender, and nothing of it is stored or logged. The refusal says
//! where each credential is, and what secret it could be.

use std::collections::HashSet;

use rowhouse_store::Whose;
use rowhouse_workshop::credentials::{self, Credential, SecretSketch};
use serde::Serialize;
use utoipa::ToSchema;

use super::Preset;
use crate::access::{Caller, Role};
use crate::scopes::Scope;
use crate::{Control, Error, ErrorKind, Explanation, Result};

/// Who is to read a message, which settles whose secret can take a credential's place.
#[derive(Clone, Copy)]
pub(crate) enum Audience {
    OwnAgent,
    /// Its boxes get nothing of a member's own.
    Room,
}

/// It never holds the credential itself.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct HeldCredential {
    /// Such as `a GitHub token`.
    pub(crate) kind: &'static str,
    /// Where it first occurs in the text, in Unicode code points. `end` is just after it.
    start: usize,
    end: usize,
    #[schema(required)]
    pub(crate) secret: Option<SuggestedSecret>,
    /// Why it cannot be a secret, if `secret` is null.
    #[schema(required)]
    pub(crate) why_not: Option<&'static str>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SuggestedSecret {
    /// One that no secret of yours has.
    pub(crate) name: String,
    pub(crate) scope: Scope,
    /// Empty if nothing says where it goes.
    pub(crate) hosts: Vec<String>,
    pub(crate) header: &'static str,
    #[schema(required)]
    pub(crate) preset: Option<Preset>,
}

impl Control {
    /// Call it before any of `text` is stored, unless the sender has said to send it as it is.
    pub(crate) async fn hold_credentials(
        &self,
        caller: &Caller,
        audience: Audience,
        text: &str,
    ) -> Result<()> {
        let held = self.credentials_in(caller, audience, text).await?;
        if held.is_empty() {
            return Ok(());
        }
        Err(Error::HoldsCredentials(held.into_iter().map(|(_, held)| held).collect()))
    }

    /// Each with its value.
    pub(crate) async fn credentials_in<'a>(
        &self,
        caller: &Caller,
        audience: Audience,
        text: &'a str,
    ) -> Result<Vec<(&'a str, HeldCredential)>> {
        let found = credentials::find(text);
        if found.is_empty() {
            return Ok(Vec::new());
        }
        let scope = match audience {
            Audience::OwnAgent => Ok(Scope::Member),
            Audience::Room if caller.role() >= Role::Admin => Ok(Scope::Team),
            Audience::Room => Err("A room's agents get only the team's secrets, which an admin stores."),
        };
        let secrets = self.store.read().secrets(&Whose::with_every_agent(caller.member())).await?;
        let mut taken: HashSet<String> = secrets.into_iter().map(|secret| secret.name).collect();
        let hold = |Credential { kind, at, secret }| {
            let secret = secret.and_then(|sketch| Ok(suggest(sketch, scope?, &mut taken)));
            let (start, value) = (text[..at.start].chars().count(), &text[at]);
            let why_not = secret.as_ref().err().copied();
            (
                value,
                HeldCredential {
                    kind,
                    start,
                    end: start + value.chars().count(),
                    secret: secret.ok(),
                    why_not,
                },
            )
        };
        Ok(found.into_iter().map(hold).collect())
    }
}

fn suggest(sketch: SecretSketch, scope: Scope, taken: &mut HashSet<String>) -> SuggestedSecret {
    let SecretSketch { name: stem, header, hosts, preset } = sketch;
    let (mut name, mut number) = (stem.to_owned(), 1);
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{stem}_{number}");
    }
    let preset = preset.map(Preset::of);
    let hosts = preset.map_or(hosts, |preset| preset.hosts().iter().map(|&host| host.into()).collect());
    SuggestedSecret { name, scope, hosts, header, preset }
}

pub(crate) fn explain_hold(held: &[HeldCredential]) -> Explanation {
    let mut kinds = Vec::new();
    for credential in held {
        if !kinds.contains(&credential.kind) {
            kinds.push(credential.kind);
        }
    }
    Explanation {
        kind: ErrorKind::Invalid,
        code: "holds_credential",
        cause: format!("The message has what looks like {} in it, so it was not sent.", kinds.join(" and ")),
        remedy:
            "Store that as a secret and write its `$NAME` instead, or send the message again with `as_is`."
                .into(),
    }
}
