//! The check of the box token on every call.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use rowhouse_contract::box_token::{METADATA_KEY, Refusal, Verifier};
use rowhouse_contract::proto::GuestSetup;
use tonic::service::Interceptor;
use tonic::{Request, Status};

#[derive(Clone)]
pub(crate) struct Gate {
    verifier: Arc<Verifier>,
    /// The last good token and its expiry. A signature costs more to check than a small call to serve.
    known: Arc<Mutex<Option<(String, SystemTime)>>>,
}

impl Gate {
    pub(crate) fn new(setup: &GuestSetup) -> Option<Self> {
        let verifier = Verifier::new(&setup.public_key, setup.box_id.parse().ok()?)?;
        Some(Self { verifier: Arc::new(verifier), known: Arc::default() })
    }

    fn admit(&self, token: &str, now: SystemTime) -> Result<(), Refusal> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let expiry = match &*known {
            Some((known, expiry)) if known == token => *expiry,
            _ => known.insert((token.to_owned(), self.verifier.expiry(token)?)).1,
        };
        if now < expiry { Ok(()) } else { Err(Refusal::Expired) }
    }
}

impl Interceptor for Gate {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let token = request.metadata().get(METADATA_KEY).and_then(|token| token.to_str().ok());
        match self.admit(token.unwrap_or_default(), SystemTime::now()) {
            Ok(()) => Ok(request),
            Err(refusal) => Err(Status::unauthenticated(refusal.to_string())),
        }
    }
}

#[cfg(test)]
mod tests {
    use rowhouse_contract::box_token::{Issuer, LIFETIME};
    use rowhouse_contract::ids::BoxId;

    use super::*;

    #[test]
    fn a_remembered_token_still_expires_and_admits_no_other() {
        let (issuer, id, now) = (Issuer::new(&[1; 32]), BoxId::random(), SystemTime::now());
        let setup =
            GuestSetup { box_id: id.to_string(), public_key: issuer.public_key(), ..Default::default() };
        let (gate, token) = (Gate::new(&setup).unwrap(), issuer.issue(&id, now));
        assert_eq!(gate.admit("", now), Err(Refusal::NotForThisBox));
        assert_eq!(gate.admit(&token, now), Ok(()));
        for _ in 0..2 {
            assert_eq!(gate.admit(&issuer.issue(&BoxId::random(), now), now), Err(Refusal::NotForThisBox));
        }
        assert_eq!(gate.admit(&token, now + LIFETIME), Err(Refusal::Expired));
    }
}
