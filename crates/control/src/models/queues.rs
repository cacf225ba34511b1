//! How busy the providers with a cap are. The brokers keep the queues.

use rowhouse_contract::proto::ListQueuesRequest;
use rowhouse_contract::proto::queues_client::QueuesClient;
use rowhouse_store::ProviderRow;
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::Caller;
use crate::peers::ask_broker_through;
use crate::scopes::Scope;
use crate::{Control, Result};

#[derive(Serialize, ToSchema)]
pub struct ModelQueue {
    /// The provider's name.
    provider: String,
    scope: Scope,
    /// Its cap, which each broker keeps by itself.
    concurrency: u32,
    running: u32,
    waiting: u32,
}

impl Control {
    /// Of the providers that apply to the caller. It says how many calls there are, never whose.
    pub async fn model_queues(&self, caller: &Caller) -> Result<Vec<ModelQueue>> {
        let mut providers = self.store.read().providers(caller.member()).await?;
        providers.retain(|provider| provider.concurrency.is_some());
        providers.sort_by_key(|provider| provider.created_at);
        let request =
            &ListQueuesRequest { provider_ids: providers.iter().map(|it| it.id.to_string()).collect() };
        let mut queues = Vec::new();
        for broker in self.brokers.all().await? {
            let list = |mut client: QueuesClient<_>| async move { client.list_queues(request.clone()).await };
            queues.extend(ask_broker_through(&QueuesClient::new(broker), list).await?.queues);
        }
        let view = |ProviderRow { id, name, scope, concurrency, .. }| {
            let own = queues.iter().filter(|queue| queue.provider_id == id.as_str());
            ModelQueue {
                provider: name,
                scope: Scope::of(&scope),
                concurrency: concurrency.unwrap_or_default(),
                running: own.clone().map(|queue| queue.running).sum(),
                waiting: own.map(|queue| queue.waiting).sum(),
            }
        };
        Ok(providers.into_iter().map(view).collect())
    }
}
