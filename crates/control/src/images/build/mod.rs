//! Building an image with no engine and no root on the host: apt runs in a box on the base image, and that box's root
//! is then added as any archive is.

mod error;
mod recipe;
mod transcript;
mod workshop;

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::oci::Reference;
use rowhouse_contract::proto::Opening;
use rowhouse_contract::text::head;
use rowhouse_store::ImageRow;
use tokio::time::{sleep, timeout};

pub use self::error::BuildError;
pub use self::recipe::NewImageBuild;
use self::recipe::Recipe;
use self::workshop::Workshop;
use super::NewImage;
use super::keeping::{SOURCE_CHARS, result_of};
use crate::access::Operator;
use crate::fields::guest_words;
use crate::grants::GrantError;
use crate::operations::{NewOperation, Operation, OperationKind, Outcome, Reporter};
use crate::{Control, Error, Result};

/// For all of a build, with the pull of its base.
const BUILD_TIME: Duration = Duration::from_hours(3);

/// Nobody holds a build's box, so the guard of the disk does not know it.
const RESERVE_CHECK: Duration = Duration::from_millis(500);

/// Of the image's name, in that of its base.
const STEM_BYTES: usize = 38;

enum Base {
    Known(Box<ImageRow>),
    Wanted(NewImage),
}

impl Control {
    pub async fn build_image(
        self: &Arc<Self>,
        operator: &Operator,
        request: NewImageBuild,
    ) -> Result<Operation> {
        let backend = self.backend().await?;
        if !backend.gives_root {
            return Err(BuildError::NotForBackend(backend.name.clone()).into());
        }
        let name = self.name_for_image(request.name.as_deref().unwrap_or(recipe::NAME)).await?;
        self.check_default_stays(&name, None).await?;
        let base = self.base_of(&name, request.from.as_deref().unwrap_or(recipe::BASE).trim()).await?;
        let recipe = Recipe::of(request)?;
        for host in recipe.hosts.iter().filter(|_| recipe.is_private) {
            let opening = &Opening { host: host.clone() };
            let checked = self
                .peers
                .ask_broker(|mut broker| async move { broker.check_opening(opening.clone()).await });
            checked.await.map_err(GrantError::from_broker)?;
        }
        self.check_reserve(0)?;

        let (control, operator) = (self.clone(), operator.operator()?);
        let new = NewOperation::for_operator(OperationKind::ImageBuild, &name).by(&operator);
        self.operate(new.alone(format!("image {name}")), move |progress| async move {
            let built = Box::pin(control.build(&operator, &name, &recipe, base, &progress));
            let image = tokio::select! {
                built = timeout(BUILD_TIME, built) => built.map_err(|_| BuildError::TooSlow)??,
                lack = control.until_disk_is_low() => return Err(lack),
            };
            Ok(Outcome::new(format!("Built the image {name}.")).with(result_of(&image)))
        })
        .await
    }

    /// An image that is there is never pulled again, as agents may run on it.
    async fn base_of(&self, name: &str, from: &str) -> Result<Base> {
        let known = self.store.read().image_known_as(from).await?;
        let (name, source) = match known {
            // As after a restore.
            Some(ImageRow { files: None, reference: Some(_), name, source, .. }) => (name, source),
            Some(image) => return self.box_image(&image).await.map(|_| Base::Known(Box::new(image))),
            None => {
                from.parse::<Reference>().map_err(|_| BuildError::UnknownBase(guest_words(from)))?;
                let (images, stem) = (self.store.read().images().await?, head(name, STEM_BYTES));
                let mut free = format!("{stem}-base");
                for number in 2..images.len() + 2 {
                    if images.iter().any(|image| image.name == free) {
                        free = format!("{stem}-base-{number}");
                    }
                }
                (self.name_for_image(&free).await?, from.to_owned())
            }
        };
        Ok(Base::Wanted(NewImage { name, source, ..NewImage::default() }))
    }

    async fn build(
        self: &Arc<Self>,
        operator: &Operator,
        name: &str,
        recipe: &Recipe,
        base: Base,
        progress: &Reporter,
    ) -> Result<ImageRow> {
        let base = match base {
            Base::Known(image) => *image,
            Base::Wanted(new) => self.pull_image(operator, new, progress).await?,
        };
        progress.step(format!("Starting a box on {}", base.name));
        let image = self.box_image(&base).await?;
        let environment = recipe.environment(image.environment.clone());
        let workshop = self.open_workshop(operator, (name, recipe), image, progress).await?;
        if !workshop.has(&["apt-get", "tar"]).await? {
            return Err(BuildError::NoApt(base.name).into());
        }
        install(&workshop, recipe, progress).await?;
        let source = recipe.describe(&base.name);
        self.store_image(operator, name, head(&source, SOURCE_CHARS), &environment, workshop.pack(), progress)
            .await
    }

    async fn until_disk_is_low(&self) -> Error {
        loop {
            sleep(RESERVE_CHECK).await;
            if let Err(lack) = self.check_reserve(0) {
                return lack;
            }
        }
    }
}

async fn install(workshop: &Workshop, recipe: &Recipe, progress: &Reporter) -> Result<()> {
    let of_the_mirror = |said| BuildError::Mirror { said, hosts: recipe.hosts.clone() };
    let packages = recipe.packages(workshop.has(&["node"]).await?);

    progress.step("Reading the lists of packages");
    workshop.run("update", &[recipe.mirror.as_str()], of_the_mirror).await?;
    progress.step("Downloading the packages");
    let blame = |said: String| {
        if said.starts_with("Failed to fetch") { of_the_mirror(said) } else { BuildError::Packages(said) }
    };
    workshop.run("download", &packages, blame).await?;
    progress.step("Installing the packages");
    workshop.run("install", &packages, BuildError::Installing).await?;
    workshop.run("check", recipe.programs(), BuildError::Incomplete).await
}
