//! Putting the secrets that a request carries to the edge: for their policies, and for the Guardian.

use rowhouse_contract::proto::permit_request::Subject;
use rowhouse_contract::proto::{Destination, SecretUse, Sending};

use super::refusal::Refusal;
use super::session::Session;
use super::swap::Bound;

impl Session {
    /// `sending` is set if the request writes. It is asked about once, together with a policy if one asks too.
    pub(super) async fn permit_secrets(
        &self,
        used: &[&Bound<'_>],
        shown: &Destination,
        mut sending: Option<Sending>,
    ) -> Result<(), Refusal> {
        let mut asked: Vec<_> = used.iter().filter(|secret| secret.granted.checked).collect();
        if asked.is_empty() && sending.is_some() {
            asked.extend(used.first());
        }
        for secret in asked {
            let name = secret.name().to_owned();
            let others = used.iter().map(|other| other.name().to_owned()).filter(|other| *other != name);
            let sending =
                sending.take().map(|sending| Sending { other_secrets: others.collect(), ..sending });
            let subject = Subject::Secret(SecretUse { name, destination: Some(shown.clone()), sending });
            let permitted = self.proxy.grants.permit(&self.caller, subject).await;
            permitted.map_err(|fault| Refusal::forbidden("secret not approved", fault))?;
        }
        Ok(())
    }
}
