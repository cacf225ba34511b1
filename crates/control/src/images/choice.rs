//! Which image a box runs on, and whether with root.

use rowhouse_contract::proto::{BackendTraits, BoxImage, BoxSpec};
use rowhouse_store::{AgentRow, ImageRow, Reader};

use super::ImageError;
use crate::fields::{folded, guest_words};
use crate::time::now;
use crate::{Control, Result};

/// Applies an agent's `image` and `root`. If either changes, it gives the detail for the audit log.
pub(crate) async fn change(
    reader: &mut Reader,
    agent: &mut AgentRow,
    image: Option<Option<String>>,
    root: Option<bool>,
) -> Result<Option<String>> {
    let image = image.map_or_else(|| agent.image.clone(), |name| name.as_deref().map(folded));
    let root = root.unwrap_or(agent.root);
    if (&image, root) == (&agent.image, agent.root) {
        return Ok(None);
    }
    if let Some(name) = &image {
        reader.image(name).await?.ok_or_else(|| ImageError::Unknown(guest_words(name)))?;
    }
    let before = describe(agent);
    (agent.image, agent.root, agent.image_changed_at) = (image, root, Some(now()));
    Ok(Some(format!("from {before} to {}", describe(agent))))
}

fn describe(agent: &AgentRow) -> String {
    let image = agent.image.as_ref().map_or("the default image".into(), |name| format!("the image `{name}`"));
    format!("{image}{}", if agent.root { ", with root" } else { "" })
}

pub(super) fn check_usable(image: &ImageRow, backend: &BackendTraits) -> Result<()> {
    match (backend.unpacks_images, &image.files, &image.reference) {
        (true, None, _) => Err(ImageError::NotUnpacked(image.name.clone()).into()),
        (false, _, None) => Err(ImageError::OnlyReferences(backend.name.clone()).into()),
        _ => Ok(()),
    }
}

impl Control {
    /// Adds what the agent's boxes run on. A workbench has no agent, and gets the default.
    pub(crate) async fn with_image(&self, spec: BoxSpec, agent: Option<&AgentRow>) -> Result<BoxSpec> {
        let image = match self.image_of(&mut self.store.read(), agent).await? {
            Some(image) => Some(self.box_image(&image).await?),
            None => None,
        };
        Ok(BoxSpec { image, root: agent.is_some_and(|agent| agent.root), ..spec })
    }

    pub(crate) async fn box_image(&self, image: &ImageRow) -> Result<BoxImage> {
        let backend = self.backend().await?;
        check_usable(image, backend)?;
        Ok(BoxImage {
            name: image.name.clone(),
            reference: image.reference.clone().unwrap_or_default(),
            files: image.files.as_ref().filter(|_| backend.unpacks_images).map(ToString::to_string),
            content: image.content.clone().unwrap_or_default(),
            environment: serde_json::from_str(&image.environment)?,
        })
    }

    /// Refuses a change of image or root with which no box would start. What is left as it was is not looked at, so
    /// that an agent can be edited after a move to another backend.
    pub(crate) async fn check_image_change(
        &self,
        reader: &mut Reader,
        before: Option<&AgentRow>,
        agent: &AgentRow,
    ) -> Result<()> {
        let is_new_image = agent.image.as_ref() != before.and_then(|before| before.image.as_ref());
        let is_new_root = agent.root && !before.is_some_and(|before| before.root);
        if !is_new_image && !is_new_root {
            return Ok(());
        }
        let (backend, image) = (self.backend().await?, self.image_of(reader, Some(agent)).await?);
        match image {
            _ if agent.root && !backend.gives_root => Err(ImageError::NoRoot(backend.name.clone()).into()),
            None if agent.root => Err(ImageError::RootNeedsImage.into()),
            None => Ok(()),
            Some(image) => check_usable(&image, backend),
        }
    }

    /// When what the agent's boxes run on last changed, and what to tell its members.
    pub(crate) async fn image_news(&self, agent: &AgentRow) -> Result<Option<(i64, String)>> {
        // The start of the box says why, if there is none.
        let image = self.image_of(&mut self.store.read(), Some(agent)).await.unwrap_or_default();
        let replaced_at = image.and_then(|image| image.replaced_at).filter(|&at| at > agent.created_at);
        let what = match replaced_at > agent.image_changed_at {
            true => "The operator has replaced the image that this agent runs on".to_owned(),
            false => format!("An admin has changed this agent to run on {}", describe(agent)),
        };
        let text = format!("{what}. That applies from the box's next start, and the home stays.");
        Ok(replaced_at.max(agent.image_changed_at).map(|at| (at, text)))
    }

    /// `None` for the backend's own default.
    pub(crate) async fn image_of(
        &self,
        reader: &mut Reader,
        agent: Option<&AgentRow>,
    ) -> Result<Option<ImageRow>> {
        let (image, if_missing) = match agent.and_then(|agent| agent.image.as_ref()) {
            Some(name) => (reader.image(name).await?, ImageError::Unknown(name.clone())),
            None if self.wanted_default().await?.is_none() => return Ok(None),
            None => (self.default_image(reader).await?, ImageError::NoDefaultYet),
        };
        Ok(Some(image.ok_or(if_missing)?))
    }

    pub(super) async fn default_image(&self, reader: &mut Reader) -> Result<Option<ImageRow>> {
        let Some(wanted) = self.wanted_default().await? else { return Ok(None) };
        Ok(reader.image_known_as(wanted).await?)
    }

    /// Refuses a replacement after which the setting would name no image. A build has no `source` that it could name.
    pub(super) async fn check_default_stays(&self, name: &str, source: Option<&str>) -> Result<()> {
        let wanted = self.wanted_default().await?;
        let default = self.default_image(&mut self.store.read()).await?;
        if default.is_some_and(|image| image.name == name) && wanted != Some(name) && wanted != source {
            return Err(ImageError::DefaultBySource(name.to_owned()).into());
        }
        Ok(())
    }

    /// On the other backends the setting is the orchestrator's.
    async fn wanted_default(&self) -> Result<Option<&str>> {
        let Some(wanted) = &self.images.default else { return Ok(None) };
        Ok(self.backend().await?.unpacks_images.then_some(wanted.as_str()))
    }
}
