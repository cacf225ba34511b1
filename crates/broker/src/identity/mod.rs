//! The Identities service: OpenID Connect, and the codes of authenticator apps.
//!
//! The edge learns who someone is and which groups they are in. The tokens that prove it stay here, or leave
//! sealed.

mod checking;
mod claims;
mod discovery;
mod provider;
mod signing_in;
mod totp;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::proto::identities_server::Identities;
use rowhouse_contract::proto::{
    Fault, Idp, IdpCheck, IdpDraft, IdpSignInBegun, IdpSignInReturn, IdpSignInStart, IdpSignedIn, IdpVerdict,
    TotpCode, TotpHolder, TotpSeed, TotpVerdict,
};
use tonic::{Code, Request, Response, Status};

use self::discovery::Descriptions;
use crate::outbound::Outbound;
use crate::vault::Vault;

pub(crate) struct IdentityService {
    vault: Arc<Vault>,
    outbound: Arc<Outbound>,
    descriptions: Descriptions,
}

/// Each request to a provider. No call of the service makes more than four.
const REQUEST_TIME: Duration = Duration::from_secs(10);

const ASK_AN_OWNER: &str = "An owner should check the settings for single sign-on.";

impl IdentityService {
    pub(crate) fn new(vault: Arc<Vault>, outbound: Arc<Outbound>) -> Self {
        Self { vault, outbound, descriptions: Descriptions::default() }
    }
}

#[tonic::async_trait]
impl Identities for IdentityService {
    async fn seal_idp(&self, request: Request<IdpDraft>) -> Result<Response<Idp>, Status> {
        answer(self.seal(request.into_inner()).await)
    }

    async fn begin_idp_sign_in(
        &self,
        request: Request<IdpSignInStart>,
    ) -> Result<Response<IdpSignInBegun>, Status> {
        answer(self.begin(request.into_inner()).await)
    }

    async fn finish_idp_sign_in(
        &self,
        request: Request<IdpSignInReturn>,
    ) -> Result<Response<IdpSignedIn>, Status> {
        answer(self.finish(request.into_inner()).await)
    }

    async fn check_idp_person(&self, request: Request<IdpCheck>) -> Result<Response<IdpVerdict>, Status> {
        Ok(Response::new(self.check(request.into_inner()).await))
    }

    async fn make_totp_seed(&self, request: Request<TotpHolder>) -> Result<Response<TotpSeed>, Status> {
        Ok(Response::new(totp::new_seed(&self.vault, &request.get_ref().member_id)))
    }

    async fn check_totp_code(&self, request: Request<TotpCode>) -> Result<Response<TotpVerdict>, Status> {
        answer(totp::check(&self.vault, request.get_ref(), jiff::Timestamp::now()))
    }
}

fn answer<T>(result: Result<T, Fault>) -> Result<Response<T>, Status> {
    result.map(Response::new).map_err(|fault| fault.into_status(Code::FailedPrecondition))
}

/// A provider's own words are never quoted: they may hold a token, and strangers read some of these.
fn fault(what: &str, remedy: &str) -> Fault {
    Fault::new(format!("The identity provider {what}."), remedy)
}
