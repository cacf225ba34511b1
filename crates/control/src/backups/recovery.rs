//! Handing the recovery key over, and knowing whether the operator has it. The broker has the key's file.

use age::pq::Recipient;
use rowhouse_contract::proto::keyring_client::KeyringClient;
use rowhouse_contract::proto::{Fault, RecoveryKeyEnding, RecoveryRequest, WrappedKeys};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tonic::transport::Channel;
use tonic::{Code, Response, Status};
use utoipa::ToSchema;

use super::BackupError;
use crate::access::Operator;
use crate::peers::ask_broker_through;
use crate::{Control, Result, audit};

type Client = KeyringClient<Channel>;

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RecoveryKeyState {
    Confirmed,
    /// It is yet to be confirmed, and the API hands it over.
    New,
    /// It is yet to be confirmed, and can be had only on the server.
    Unconfirmed,
    /// The brokers were given none.
    Missing,
}

#[derive(Serialize, ToSchema)]
pub struct RecoveryKey {
    /// An age identity.
    key: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecoveryKeyConfirmation {
    /// The key's last 8 characters. The key itself is never sent.
    ending: String,
}

impl Control {
    pub async fn reveal_recovery_key(&self, operator: &Operator) -> Result<RecoveryKey> {
        let show = |mut client: Client| async move { client.show_recovery_key(RecoveryRequest {}).await };
        let key = self.ask_keyring(show).await?.key;
        let mut writer = self.store.write().await?;
        audit::record(&mut writer, operator.member(), "recovery_key.reveal", "recovery key", "").await?;
        writer.commit().await?;
        Ok(RecoveryKey { key })
    }

    pub async fn confirm_recovery_key(
        &self,
        operator: &Operator,
        request: RecoveryKeyConfirmation,
    ) -> Result<()> {
        let ending = &RecoveryKeyEnding { ending: request.ending.trim().to_owned() };
        let confirm = |mut client: Client| async move { client.confirm_recovery_key(ending.clone()).await };
        let recipient = self.ask_keyring(confirm).await?.recipient;
        let mut writer = self.store.write().await?;
        writer.confirm_recovery_key(&fingerprint(&recipient)).await?;
        audit::record(&mut writer, operator.member(), "recovery_key.confirm", "recovery key", "").await?;
        Ok(writer.commit().await?)
    }

    pub(super) async fn recovery_key(&self) -> Result<(RecoveryKeyState, Option<Recipient>)> {
        let get = |mut client: Client| async move { client.get_recovery_state(RecoveryRequest {}).await };
        let known = self.ask_keyring(get).await?;
        let Ok(recipient) = known.recipient.parse() else { return Ok((RecoveryKeyState::Missing, None)) };
        let is_noted = self.store.read().is_recovery_key_confirmed(&fingerprint(&known.recipient)).await?;
        let state = if is_noted || !known.is_kept {
            RecoveryKeyState::Confirmed
        } else if known.can_be_shown {
            RecoveryKeyState::New
        } else {
            RecoveryKeyState::Unconfirmed
        };
        Ok((state, Some(recipient)))
    }

    pub(super) async fn wrapped_keys(&self) -> Result<WrappedKeys> {
        self.ask_keyring(|mut client: Client| async move { client.wrap_keys(RecoveryRequest {}).await }).await
    }

    /// A refusal is no failure of the broker's.
    async fn ask_keyring<T, F>(&self, call: impl Fn(Client) -> F) -> Result<T>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let set_refusal_apart = |answer: Result<Response<T>, Status>| match answer {
            Ok(response) => Ok(response.map(Ok)),
            Err(status) => match Fault::from_status(&status) {
                Some(fault) if status.code() == Code::FailedPrecondition => Ok(Response::new(Err(fault))),
                _ => Err(status),
            },
        };
        let ask = |client| futures::FutureExt::map(call(client), set_refusal_apart);
        Ok(ask_broker_through(&Client::new(self.brokers.any()), ask)
            .await?
            .map_err(BackupError::RecoveryRefused)?)
    }
}

fn fingerprint(recipient: &str) -> String {
    hex::encode(Sha256::digest(recipient))
}
