//! Replaces the master key.
//!
//! The broker puts a new key beside the old one, the edge has every sealed value sealed again in one
//! transaction, and only then does the broker destroy the old key. So at every moment all that is stored can
//! be opened, and a broker with two keys is the sign of a job to finish.
//!
//! Several brokers are given their keys, so there the first step and the last are the operator's.

use rowhouse_contract::proto::keyring_client::KeyringClient;
use rowhouse_contract::proto::{BeginRotationRequest, Fault, GetKeyStateRequest, KeyState, SealedTexts};
use rowhouse_store::{MemberRow, SEALED_COLUMNS, SealedColumn, Writer};
use serde::Serialize;
use tonic::transport::Channel;
use utoipa::ToSchema;

use crate::access::Operator;
use crate::audit::{self, Actor};
use crate::edges::Lease;
use crate::peers::ask_broker_through;
use crate::{Control, Error, Result};

/// The sealed values in one call to the broker, so that the largest fit in a message.
const RESEAL_BATCH: usize = 32;

/// The names of two leases. The first keeps to one rotation at a time.
pub(crate) const ROTATING: &str = "key rotation";
const SEALING: &str = "sealing";

type Client = KeyringClient<Channel>;

#[derive(Default, Serialize, ToSchema)]
pub struct KeyRotation {
    resealed: u64,
    /// Values that the old key did not open either. They are left as they are, and must be entered again.
    unreadable: u64,
}

impl Control {
    /// Hold it from sealing something until that is stored, and store it by [`Lease::write`], so that no change
    /// of the master key falls between.
    pub(crate) async fn sealing(&self) -> Result<Lease> {
        self.edges.shared_lease(SEALING).await
    }

    pub async fn rotate_key(&self, operator: &Operator) -> Result<KeyRotation> {
        let (_alone, keyring) = (self.edges.lease(ROTATING).await?, &Client::new(self.brokers.any()));
        self.require_only_database().await?;
        let rotation = async {
            let state = match self.key_state().await? {
                None => {
                    return Err(not_yet(
                        "Not every broker has the new master key yet.",
                        "Restart them all, and try again.",
                    ));
                }
                Some(KeyState { given: true, rotating: false, .. }) => {
                    return Err(not_yet(
                        "The brokers are given their master key, and have been given no new one.",
                        "Add one as docs/kubernetes.md describes, restart the brokers, and try again.",
                    ));
                }
                Some(state) if state.given => state,
                Some(state) => {
                    // The key that an unfinished rotation made may be the very one that is to be replaced.
                    if state.rotating {
                        self.finish_rotation(keyring, &state, None).await?;
                    }
                    let begin = |mut client: Client| async move {
                        client.begin_rotation(BeginRotationRequest {}).await
                    };
                    ask_broker_through(keyring, begin).await?
                }
            };
            self.finish_rotation(keyring, &state, Some(operator.member())).await
        };
        rotation.await.inspect_err(|_| self.upkeep.request())
    }

    pub(crate) async fn resume_rotation(&self) -> Result<()> {
        let _alone = self.edges.lease(ROTATING).await?;
        if let Some(state) = self.key_state().await?.filter(|state| state.rotating) {
            self.require_only_database().await?;
            self.finish_rotation(&Client::new(self.brokers.any()), &state, None).await?;
        }
        Ok(())
    }

    /// Only this database's values are sealed again, so those of any other that these keys have served would be
    /// lost with the old key. The brokers' audit heads tell of such a one.
    async fn require_only_database(&self) -> Result<()> {
        let (heads, mut orgs) = (self.notary.heads().await?, self.store.read().org_ids().await?);
        orgs.extend(self.store.read().removed_orgs().await?);
        if heads.iter().all(|head| orgs.iter().any(|org| org.as_str() == head.org_id)) {
            return Ok(());
        }
        Err(not_yet(
            "The master key has also served another database, whose secrets would be lost with it.",
            "Check the setting `database`. If the other is of no more use, stop every broker, remove each one's \
             audit-heads.json, and start them again.",
        ))
    }

    /// `None` while the brokers differ, as one of them could not open what another had sealed again.
    async fn key_state(&self) -> Result<Option<KeyState>> {
        let ask = |mut client: Client| async move { client.get_key_state(GetKeyStateRequest {}).await };
        let mut states = Vec::new();
        for broker in self.brokers.all().await? {
            states.push(ask_broker_through(&Client::new(broker), ask).await?);
        }
        Ok(states.pop().filter(|last| states.iter().all(|state| state == last)))
    }

    async fn finish_rotation(
        &self,
        keyring: &Client,
        state: &KeyState,
        by: Option<&MemberRow>,
    ) -> Result<KeyRotation> {
        // Waits for whoever has something under the old key in hand, and is about to store it.
        let alone = self.edges.lease(SEALING).await?;
        let (mut writer, mut outcome) = (alone.write().await?, KeyRotation::default());
        for column in SEALED_COLUMNS {
            reseal(keyring, &mut writer, column, &state.prefix, &mut outcome).await?;
        }
        let detail = format!("{} resealed, {} unreadable", outcome.resealed, outcome.unreadable);
        let operator = writer.operator().await?.pop().ok_or(Error::NotFound("operator"))?;
        // If only the last step fails, this is repeated with nothing to do, and that must not fill the log.
        if let Some(by) =
            by.map(Actor::from).or((outcome.resealed > 0).then(|| Actor::rowhouse(&operator.org_id)))
        {
            audit::record(&mut writer, by, "key.rotate", "master key", &detail).await?;
        }
        writer.commit().await?;
        drop(alone);

        self.grants_changed().await;
        self.store.erase_old_versions().await?;
        let end = |mut client: Client| async move { client.end_rotation(state.clone()).await };
        ask_broker_through(keyring, end).await?;
        Ok(outcome)
    }
}

fn not_yet(cause: &str, remedy: &str) -> Error {
    Error::BrokerFailed(Fault::new(cause, remedy))
}

async fn reseal(
    keyring: &Client,
    writer: &mut Writer,
    column: &SealedColumn,
    new_prefix: &str,
    outcome: &mut KeyRotation,
) -> Result<()> {
    let mut after = String::new();
    loop {
        let old = &writer.sealed_otherwise(column, new_prefix, &after, RESEAL_BATCH).await?;
        let Some(last) = old.last() else { return Ok(()) };
        let ask = |mut client: Client| async move { client.reseal(SealedTexts { texts: old.clone() }).await };
        for (old, new) in old.iter().zip(ask_broker_through(keyring, ask).await?.texts) {
            if new.is_empty() {
                tracing::warn!(column = column.name, "a sealed value opens with no key");
                outcome.unreadable += 1;
            } else {
                writer.replace_sealed(column, old, &new).await?;
                outcome.resealed += 1;
            }
        }
        after.clone_from(last);
    }
}
