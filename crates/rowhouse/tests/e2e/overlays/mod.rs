//! Native boxes on an image: root, and the overlay that keeps what root changes.

mod keeping;
mod packages;
mod traps;

use std::path::{Path, PathBuf};

use rowhouse_testkit::images::{Image, Recipe};
use rowhouse_testkit::{Stack, needs_program};
use serde_json::json;

use crate::cli::run;

/// It has a root file system in `root`, and packages that this lacks in `debs`.
pub(crate) fn debian() -> Option<PathBuf> {
    crate::programs::fetched("debian")
}

/// Busybox, with `text` in `/origin` and a few files to delete.
pub(crate) fn small_image(text: &str) -> Option<Image> {
    needs_program("busybox").then(|| {
        let recipe =
            Recipe::busybox().file("/origin", text).file("/opt/old/inner", "").file("/opt/doomed", "");
        recipe.set("Env", json!(["PATH=/bin", "FLAVOUR=plain"])).build("localhost/small:test")
    })
}

/// Adds the image as `system`, or replaces that.
async fn add_image(stack: &Stack, source: &Path) {
    run(stack.command(), &format!("image add system -- {}", source.display())).await.ok();
}

pub(crate) async fn give_root(stack: &Stack, source: &Path) {
    add_image(stack, source).await;
    stack.set_agent(json!({ "image": "system", "root": true })).await;
}
