//! A member's secret: what it is bound to, and its way into the vault and out.

use http::HeaderName;
use rowhouse_contract::hosts::{HostPattern, Hosts};
use rowhouse_contract::proto::secret_binding::Place;
use rowhouse_contract::proto::{Fault, SealedSecret, SecretBinding, SecretDraft};
use serde_json::{Value, json};
use zeroize::Zeroizing;

use crate::vault::Vault;

/// A secret's length. Every reply is scrubbed of it, which a shorter one would garble.
const VALUE_BYTES: std::ops::RangeInclusive<usize> = 4..=8192;

const HOSTS_PER_SECRET: usize = 32;
const PLACE_BYTES: usize = 64;

/// Headers that steer a request. The broker writes or removes them itself.
const STEERING_HEADERS: [&str; 12] = [
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub(crate) fn seal(vault: &Vault, draft: SecretDraft) -> Result<SealedSecret, Fault> {
    let (typed, mut binding) = (Zeroizing::new(draft.value), draft.binding.unwrap_or_default());
    let value = checked_value(&typed)?;
    binding.hosts = checked_hosts(&binding.hosts)?;
    binding.place = Some(checked_place(binding.place)?);
    Ok(SealedSecret {
        sealed_value: vault.seal(&context(&binding), value.as_bytes()),
        binding: Some(binding),
    })
}

pub(crate) fn open<'a>(
    vault: &Vault,
    sealed: Option<&'a SealedSecret>,
) -> Result<(&'a SecretBinding, Zeroizing<String>), Fault> {
    let binding = sealed.and_then(|sealed| sealed.binding.as_ref());
    let open = || {
        let value = vault.open(&context(binding?), &sealed?.sealed_value)?;
        Some((binding?, str::from_utf8(&value).ok()?.to_owned().into()))
    };
    open().ok_or_else(|| {
        Fault::new(
            format!(
                "The secret {} cannot be unsealed: it was sealed with another master key, or for other hosts.",
                binding.map_or("", |binding| &binding.name)
            ),
            "Its owner should enter it again with `rowhouse secret set`.",
        )
    })
}

fn context(binding: &SecretBinding) -> Value {
    let SecretBinding { owner_id, name, hosts, place, plain_http } = binding;
    let place = match place {
        Some(Place::Header(name)) => json!(["header", name]),
        Some(Place::Query(name)) => json!(["query", name]),
        None => Value::Null,
    };
    json!(["secret", owner_id, name, hosts, place, plain_http])
}

pub(crate) fn checked_value(typed: &str) -> Result<&str, Fault> {
    let value = typed.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    if !VALUE_BYTES.contains(&value.len()) {
        return Err(Fault::new(
            format!("A secret has {} to {} characters.", VALUE_BYTES.start(), VALUE_BYTES.end()),
            "Enter the whole token and nothing else.",
        ));
    }
    if !value.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return Err(Fault::new(
            "The secret holds a line break, a tab or a character outside ASCII, so it cannot go in a header.",
            "Enter only the token. A key file, such as one for SSH, cannot be a secret.",
        ));
    }
    Ok(value)
}

/// Their order is kept, as the first one has a meaning to presets.
fn checked_hosts(hosts: &[String]) -> Result<Vec<String>, Fault> {
    let remedy = "Name the hosts that it is for, such as `api.example.com` or `*.example.com`.";
    if !(1..=HOSTS_PER_SECRET).contains(&hosts.len()) {
        return Err(Fault::new(format!("A secret is bound to 1 to {HOSTS_PER_SECRET} hosts."), remedy));
    }
    let mut checked = Vec::new();
    for host in hosts {
        let pattern: HostPattern = host.parse()?;
        match &pattern.hosts {
            Hosts::Only(_) => {}
            Hosts::Beneath(parent) if parent.contains('.') => {}
            _ => return Err(Fault::new(format!("`{pattern}` would let the secret go to anyone."), remedy)),
        }
        if !checked.contains(&pattern.to_string()) {
            checked.push(pattern.to_string());
        }
    }
    Ok(checked)
}

pub(crate) fn checked_place(place: Option<Place>) -> Result<Place, Fault> {
    let fits = |name: &str| (1..=PLACE_BYTES).contains(&name.len());
    match place {
        None => Ok(Place::Header("authorization".to_owned())),
        Some(Place::Header(name)) => match name.trim().parse::<HeaderName>() {
            Ok(name) if fits(name.as_str()) && !STEERING_HEADERS.contains(&name.as_str()) => {
                Ok(Place::Header(name.to_string()))
            }
            _ => Err(Fault::new(
                "That is not the name of a header that can carry a secret.",
                format!(
                    "Give the name alone, in at most {PLACE_BYTES} characters, such as `Authorization` or `X-API-Key`."
                ),
            )),
        },
        Some(Place::Query(name)) => {
            if fits(&name) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            {
                return Ok(Place::Query(name));
            }
            Err(Fault::new(
                "That is not the name of a query parameter.",
                "Give the name alone, such as `api_key`.",
            ))
        }
    }
}
