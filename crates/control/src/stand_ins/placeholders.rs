//! What a box on trial holds in the place of secrets. These open nothing, in any box.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use rowhouse_contract::hosts::{HostPattern, Target};
use rowhouse_contract::proto::StandInRequest;
use rowhouse_store::SecretRow;
use sha2::{Digest, Sha256};

use crate::grants::Standing;
use crate::secrets;

impl Standing {
    pub(crate) fn is_on_trial(&self) -> bool {
        self.confinement.as_ref().is_some_and(|it| it.is_trial)
    }

    /// Its secrets keep their names, hosts and presets, so that git is set up as it will be.
    pub(crate) fn blank_secrets_if_on_trial(&mut self) {
        if self.is_on_trial() {
            for secret in &mut self.secrets {
                (secret.placeholder, secret.sealed_value) = (placeholder(&secret.name), String::new());
            }
        }
    }

    /// For each secret in its rights, whether or not the member has one of that name.
    pub(crate) fn trial_variables(&self) -> Vec<(String, String)> {
        let names = self.rights().filter(|_| self.is_on_trial()).into_iter().flat_map(|it| &it.secrets);
        let names = names.filter(|name| secrets::check_name(name).is_ok());
        names.map(|name| (name.clone(), placeholder(name))).collect()
    }

    /// Those that the broker would swap in. One that the member does not have counts wherever it stands.
    pub(super) fn secrets_carried(
        &self,
        request: &StandInRequest,
        target: &Target,
        path: &str,
    ) -> Vec<String> {
        let real = self.own_secrets();
        let is_carried = |(name, placeholder): &(String, String)| {
            let real = real.iter().find(|secret| secret.name == *name);
            let mut headers = request.headers.iter();
            let mut pairs = path.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'));
            real.is_none_or(|real| may_go_to(real, target, request.tls))
                && (headers.any(|(header, value)| {
                    real.is_none_or(|real| real.header.as_ref() == Some(header)) && holds(value, placeholder)
                }) || pairs.any(|pair| {
                    let (key, value) = pair.split_once('=').unwrap_or_default();
                    real.is_none_or(|real| real.query.as_deref() == Some(key)) && value.contains(placeholder)
                }))
        };
        self.trial_variables().into_iter().filter(is_carried).map(|(name, _)| name).collect()
    }
}

fn placeholder(name: &str) -> String {
    format!("rhs_{}", hex::encode(&Sha256::digest(format!("stand-in {name}"))[..16]))
}

fn may_go_to(secret: &SecretRow, target: &Target, tls: bool) -> bool {
    let mut hosts = secret.hosts.split_whitespace().filter_map(|host| host.parse::<HostPattern>().ok());
    (tls || secret.plain_http) && hosts.any(|host| host.matches(target))
}

/// As it is, or in a Basic login.
fn holds(header: &str, placeholder: &str) -> bool {
    let login = header.split_once(' ').and_then(|(_, digits)| STANDARD_PAD_INDIFFERENT.decode(digits).ok());
    header.contains(placeholder) || login.is_some_and(|it| String::from_utf8_lossy(&it).contains(placeholder))
}
