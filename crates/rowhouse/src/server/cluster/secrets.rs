//! The Secret that holds a release's keys, and those of the services, which follow from it.

use anyhow::{Context, ensure};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ObjectMeta, PostParams};

use super::keys::{Files, Keys, SERVICES};
use super::release::{Release, explain};
use super::say;
use crate::server::site::ServiceName;

/// In the orchestrator's Secret. They are those of the image, and not of the machine that renews a key.
const ROOTS: &str = "roots.pem";

/// A Secret as it was read. Writing it back fails if somebody else has written meanwhile.
pub(super) struct Version(ObjectMeta);

impl Release {
    pub(super) async fn init(&self) -> anyhow::Result<()> {
        let name = self.keys_name();
        if self.read(&name).await?.is_none() {
            for service in SERVICES {
                let other = self.name_of(service);
                ensure!(
                    self.read(&other).await?.is_none(),
                    "The Secret {name} is missing, but {other} is there, and new keys would overwrite it. Restore \
                     {name} from a backup. To start anew and lose every stored secret, delete {other}."
                );
            }
            self.write(&name, None, &Keys::generate()?.0).await?;
            say(format!("New keys are in the Secret {name}. Back it up."));
        }
        self.hand_out(Some(&rowhouse_broker::trust_bundle(&[]))).await?;
        say("Each service has its keys.");
        Ok(())
    }

    pub(super) async fn keys(&self) -> anyhow::Result<(Keys, Version)> {
        let (name, namespace) = (self.keys_name(), &self.namespace);
        let (files, version) = self.read(&name).await?.with_context(|| {
            format!(
                "There is no Secret {name} in the namespace {namespace}. Check --release and --namespace."
            )
        })?;
        Ok((Keys(files), version))
    }

    pub(super) async fn store_keys(&self, keys: &Keys, over: Version) -> anyhow::Result<Version> {
        self.write(&self.keys_name(), Some(over), &keys.0).await
    }

    /// Brings each service's Secret up to date. Without `roots`, boxes go on trusting those that they do.
    pub(super) async fn hand_out(&self, roots: Option<&[u8]>) -> anyhow::Result<()> {
        for service in SERVICES {
            let name = self.name_of(service);
            // In this order, keys that have since been replaced cannot be written over their successors.
            let (had, version) = self.read(&name).await?.unzip();
            let (keys, _) = self.keys().await?;

            let roots = match service {
                ServiceName::Orchestrator => roots.or_else(|| Some(had.as_ref()?.get(ROOTS)?)).with_context(|| {
                    format!("The Secret {name} is missing or damaged. Run `helm upgrade`, which makes it anew.")
                })?,
                ServiceName::Edge | ServiceName::Broker | ServiceName::Watcher => &[],
            };
            let mut files = keys.credentials(service, roots)?;
            if service == ServiceName::Orchestrator {
                files.insert(ROOTS.to_owned(), roots.to_vec());
            }
            if had.as_ref() != Some(&files) {
                self.write(&name, version, &files).await?;
            }
        }
        Ok(())
    }

    fn keys_name(&self) -> String {
        format!("{}-keys", self.name)
    }

    async fn read(&self, name: &str) -> anyhow::Result<Option<(Files, Version)>> {
        let secret = self.api::<Secret>().get_opt(name).await.map_err(explain)?;
        Ok(secret.map(|Secret { metadata, data, .. }| {
            (data.into_iter().flatten().map(|(name, file)| (name, file.0)).collect(), Version(metadata))
        }))
    }

    async fn write(&self, name: &str, over: Option<Version>, files: &Files) -> anyhow::Result<Version> {
        let data = files.iter().map(|(name, file)| (name.clone(), ByteString(file.clone()))).collect();
        let (mut secret, plainly) = (Secret { data: Some(data), ..Secret::default() }, PostParams::default());
        let written = if let Some(Version(metadata)) = over {
            secret.metadata = metadata;
            self.api().replace(name, &plainly, &secret).await
        } else {
            // With the release's usual label, a GitOps tool would take it for a leftover, and delete it.
            secret.metadata.labels = Some([("rowhouse.dev/keys-of".to_owned(), self.name.clone())].into());
            secret.metadata.name = Some(name.to_owned());
            self.api().create(&plainly, &secret).await
        };
        Ok(Version(written.map_err(explain)?.metadata))
    }
}

impl Version {
    pub(super) fn number(&self) -> &str {
        self.0.resource_version.as_deref().unwrap_or_default()
    }
}
