//! The calls to the broker that keep the chain.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::select_ok;
use rowhouse_contract::proto::notary_client::NotaryClient;
use rowhouse_contract::proto::{AuditDrafts, AuditHead, AuditRecord, AuditRecords, ListAuditHeadsRequest};
use rowhouse_store::{Notarizing, Notary};
use tokio::time::timeout;
use tonic::transport::Channel;

use crate::brokers::Brokers;
use crate::peers::ask_broker_through;
use crate::upkeep::Upkeep;
use crate::{Control, Error, Result};

/// How long a commit waits for the broker. While it waits for a signature, no other change can be made.
const COMMIT_WAIT: Duration = Duration::from_secs(10);

pub(crate) struct BrokerNotary {
    brokers: Arc<Brokers>,
    client: NotaryClient<Channel>,
    upkeep: Upkeep,
}

impl BrokerNotary {
    pub(crate) fn new(brokers: Arc<Brokers>, upkeep: Upkeep) -> Self {
        Self { client: NotaryClient::new(brokers.any()), brokers, upkeep }
    }

    /// Those of every broker, the earliest first. One that was away may have older ones than the others.
    pub(crate) async fn heads(&self) -> Result<Vec<AuditHead>> {
        let list = |mut client: NotaryClient<_>| async move {
            client.list_audit_heads(ListAuditHeadsRequest {}).await
        };
        let mut heads = Vec::new();
        for broker in self.brokers.all().await? {
            heads.extend(ask_broker_through(&NotaryClient::new(broker), list).await?.heads);
        }
        heads.sort_by_key(|head| head.seq);
        Ok(heads)
    }

    /// Whether each record is as it was signed.
    pub(super) async fn check(&self, records: &[AuditRecord]) -> Result<Vec<bool>> {
        let check = |mut client: NotaryClient<_>| async move {
            client.check_audit(AuditRecords { records: records.to_vec() }).await
        };
        Ok(ask_broker_through(&self.client, check).await?.good)
    }

    /// Returns once one broker has it on disk, so that one that has just died holds up no commit. The others
    /// are told meanwhile.
    async fn advance(&self, newest: AuditRecord) -> Result<()> {
        let tell = |broker| {
            let (client, newest, upkeep) = (NotaryClient::new(broker), newest.clone(), self.upkeep.clone());
            let told =
                tokio::spawn(
                    async move { advance_at(&client, &newest).await.inspect_err(|_| upkeep.request()) },
                );
            told.map(|told| told.map_err(|error| Error::Internal(error.to_string())).flatten())
        };
        select_ok(self.brokers.all().await?.into_iter().map(tell)).await.map(drop)
    }
}

async fn advance_at(client: &NotaryClient<Channel>, newest: &AuditRecord) -> Result<()> {
    let advance = |mut client: NotaryClient<_>| async move { client.advance_audit(newest.clone()).await };
    ask_broker_through(client, advance).await.map(drop)
}

impl Notary for BrokerNotary {
    fn sign(&self, drafts: AuditDrafts) -> Notarizing<'_, Option<Vec<AuditRecord>>> {
        Box::pin(async move {
            let drafts = &drafts;
            let sign = |mut client: NotaryClient<_>| async move { client.sign_audit(drafts.clone()).await };
            Some(timeout(COMMIT_WAIT, ask_broker_through(&self.client, sign)).await.ok()?.ok()?.records)
        })
    }

    /// The change is made by now, and what follows it must still happen. So a failure is made up for later.
    fn witness(&self, newest: AuditRecord) -> Notarizing<'_, ()> {
        Box::pin(async move {
            if !matches!(timeout(COMMIT_WAIT, self.advance(newest)).await, Ok(Ok(()))) {
                self.upkeep.request();
            }
        })
    }
}

impl Control {
    /// Tells each broker of the records that were committed while it was away, or just before an edge stopped.
    pub(crate) async fn advance_audit_heads(&self) -> Result<()> {
        let brokers: Vec<_> = self.brokers.all().await?.into_iter().map(NotaryClient::new).collect();
        // First from the other brokers, as those records may have been taken out of the database since.
        let heads = if brokers.len() > 1 { self.notary.heads().await? } else { Vec::new() };
        let newest_records = self.store.read().newest_audit_records().await?;
        for broker in &brokers {
            for head in heads.iter().rev() {
                let raise =
                    |mut client: NotaryClient<_>| async move { client.raise_audit_head(head.clone()).await };
                ask_broker_through(broker, raise).await?;
            }
            for newest in &newest_records {
                advance_at(broker, newest).await?;
            }
        }
        Ok(())
    }
}
