//! `image build`.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::{Source, ensure, warn_if_taken};
use crate::client::api::{Api, fields};
use crate::client::operations;
use crate::client::output::{Printer, cell, remark};

#[derive(Args)]
pub(crate) struct Build {
    /// An image of that name is replaced [default: ready]
    name: Option<String>,
    /// The base, which must have apt: an image's name, a registry's reference, an archive or a folder
    /// [default: Debian with Node]
    #[arg(long, value_name = "SOURCE")]
    from: Option<String>,
    /// Also install this Debian package. Repeat it, or put commas between names
    #[arg(long = "package", value_name = "NAME", value_delimiter = ',')]
    packages: Vec<String>,
    /// Install nothing but those packages
    #[arg(long, requires = "packages")]
    only: bool,
    /// Fetch packages from here in the place of http://deb.debian.org
    #[arg(long, value_name = "URL")]
    mirror: Option<String>,
    /// Also let the build reach this host, such as another repository of the base's
    #[arg(long = "allow", value_name = "HOST[:PORT]")]
    hosts: Vec<String>,
    /// Let the mirror and those hosts be at addresses that are not public
    #[arg(long)]
    private: bool,
    /// Print the operation's id, and do not wait for it
    #[arg(long)]
    no_wait: bool,
}

impl Build {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let Self { name, from, packages, only, mirror, hosts, private, no_wait } = self;
        warn_if_taken(api, name.as_deref().unwrap_or("ready")).await?;
        let from = match from {
            Some(from) if !matches!(Source::of(&from)?, Source::Named(_)) => Some(ensure(api, &from).await?),
            named => named,
        };
        let body = json!({
            "name": name, "from": from, "packages": packages, "only": only,
            "mirror": mirror, "hosts": hosts, "private": private,
        });
        let operation: Value = api.post(&["image-builds"]).body(fields([body])).json().await?;
        if no_wait {
            return out.field(&operation, "id");
        }
        let built = operations::follow(api, operation).await?;
        let image = &built["result"];
        remark(&format!(
            "Built {0}. Run an agent on it: rowhouse agent set --image {0}",
            cell(image, "name")
        ));
        out.result(image, "")
    }
}
