//! Adding an image from a registry. The broker fetches it, and its layers pass through here unread.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use rowhouse_contract::oci::{Digester, Reference};
use rowhouse_contract::proto::registries_client::RegistriesClient;
use rowhouse_contract::proto::{Fault, LayerRequest, RegistryImage, RegistryLogin, ResolvedImage};
use rowhouse_store::ImageRow;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tonic::Status;
use utoipa::ToSchema;

use super::ImageError;
use super::keeping::{Draft, Files, IMAGE_BYTES, SOURCE_CHARS, added, adding, kept};
use crate::access::Operator;
use crate::operations::{Operation, Reporter};
use crate::peers::ask_broker_through;
use crate::{Control, Error, Result, fields};

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewImage {
    /// An image of that name is replaced.
    pub(crate) name: String,
    /// Such as `debian:13`, `registry.example.com/team/box:1` or `NAME@DIGEST`.
    pub(crate) source: String,
    #[schema(nullable = false)]
    pub(crate) login: Option<ImageLogin>,
    /// The registry's own host may always be private. With this, so may those that serve its tokens and layers.
    #[serde(default)]
    pub(crate) private: bool,
}

/// It is used for this one pull, and is not stored.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ImageLogin {
    user: String,
    #[schema(value_type = String, write_only)]
    password: SecretString,
}

impl Control {
    pub async fn add_image(self: &Arc<Self>, operator: &Operator, new: NewImage) -> Result<Operation> {
        let new = NewImage { name: self.name_for_image(&new.name).await?, ..new };
        reference_of(&new.source)?;
        let backend = self.backend().await?;
        if !backend.unpacks_images && (new.login.is_some() || new.private) {
            return Err(ImageError::EnginePulls(backend.name.clone()).into());
        }
        let (control, operator) = (self.clone(), operator.operator()?);
        self.operate(adding(&operator, &new.name), move |progress| async move {
            Ok(added(&control.pull_image(&operator, new, &progress).await?))
        })
        .await
    }

    /// The name must have been checked.
    pub(crate) async fn pull_image(
        self: &Arc<Self>,
        operator: &Operator,
        NewImage { name, source, login, private }: NewImage,
        progress: &Reporter,
    ) -> Result<ImageRow> {
        let (source, mut reference) = (source.trim().to_owned(), reference_of(&source)?);
        let named = Some(reference.to_string());
        let mut draft =
            Draft { name, source, reference: named, digest: None, content: None, environment: None };
        if !self.backend().await?.unpacks_images {
            return kept(self.keep_image(operator, &draft, Files::Elsewhere, progress).await?);
        }

        // After a restore it is the same image that is wanted, or no box's overlay would fit it.
        let lost = self.store.read().image(&draft.name).await?;
        let lost = lost.filter(|old| old.files.is_none() && old.reference == draft.reference);
        reference.version = lost.and_then(|old| old.digest).unwrap_or(reference.version);
        progress.step(format!("Looking up {reference}"));
        let login =
            login.map(|it| RegistryLogin { user: it.user, password: it.password.expose_secret().into() });
        let image = &RegistryImage { reference: reference.to_string(), login, leads_to_private: private };
        let registries = RegistriesClient::new(self.brokers.any_apart());
        let resolved =
            ask_broker_through(&registries, |mut it| async move { it.resolve_image(image.clone()).await });
        let ResolvedImage { digest, layers, environment } = resolved.await.map_err(of_the_registry)?;
        if layers.iter().fold(0_u64, |sum, layer| sum.saturating_add(layer.size)) > IMAGE_BYTES {
            return Err(ImageError::TooLarge(IMAGE_BYTES).into());
        }
        // Of the digests that the broker checks, and not of those that a configuration merely claims.
        let digests: Vec<_> = layers.iter().map(|layer| layer.digest.as_str()).collect();
        draft.content = Some(Digester::of(digests.join(" ").as_bytes()));
        (draft.digest, draft.environment) = (Some(digest), Some(environment));
        if let Some(image) = self.keep_image(operator, &draft, Files::Shared, progress).await? {
            return Ok(image);
        }

        let (mut unpacking, count) = (self.begin_unpacking().await?, layers.len());
        for (number, layer) in (1..).zip(layers) {
            progress.step(format!("Downloading and unpacking layer {number} of {count}"));
            let (size, mut done) = (layer.size, 0);
            let request = &LayerRequest { image: Some(image.clone()), layer: Some(layer) };
            let opened =
                ask_broker_through(
                    &registries,
                    |mut it| async move { it.fetch_layer(request.clone()).await },
                );
            let pieces = opened.await.map_err(of_the_registry)?.map_err(of_a_layer).map_ok(move |next| {
                done += next.piece.len() as u64;
                progress.bytes(done, Some(size));
                next.piece
            });
            unpacking.add(true, number == count, pieces.boxed()).await?;
        }
        kept(self.keep_image(operator, &draft, Files::New(&unpacking), progress).await?)
    }
}

fn reference_of(source: &str) -> Result<Reference> {
    Ok(fields::line("source", source, SOURCE_CHARS)?.parse().map_err(|_| ImageError::NotAReference)?)
}

fn of_the_registry(error: Error) -> Error {
    match error {
        Error::BrokerFailed(fault) => ImageError::Refused(fault).into(),
        other => other,
    }
}

fn of_a_layer(status: Status) -> Error {
    Fault::from_status(&status).map_or(Error::PeerDown("broker"), |fault| ImageError::Refused(fault).into())
}
