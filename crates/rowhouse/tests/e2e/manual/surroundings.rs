//! A server at the usual address, the hosts that the manual names, and a shell beside them.

use std::fs;
use std::process::Stdio;

use axum::routing::get;
use axum::{Json, Router};
use rowhouse_testkit::{ScriptedModel, Wire, World, binary};
use serde_json::json;
use tempfile::TempDir;

use super::root;
use crate::connectors::server::Server;
use crate::images::Layer;
use crate::images::registry::Registry;
use crate::programs::{git, on_the_host};

pub(super) struct Surroundings<'a> {
    world: &'a World,
    model: ScriptedModel,
    _repositories: TempDir,
}

impl<'a> Surroundings<'a> {
    pub(super) async fn set_up(world: &'a World) -> Self {
        let (model, repositories) = (ScriptedModel::start().await, tempfile::tempdir().unwrap());
        on_the_host(
            repositories.path(),
            "git init -q -b main seed && cd seed && echo hello > README && git add README
             git -c user.name=Ada -c user.email=ada@example.com commit -qm Start
             for name in app private website; do git clone -q --bare . ../acme/$name.git; done",
        );
        let (crm, notes, registry) = (Server::default(), Server::default(), Registry::default());
        crm.script().authorization = format!("Bearer {}", ScriptedModel::KEY);
        notes.offer_sign_in("https://notes.example.com");
        for tag in ["13", "bookworm"] {
            registry.publish(tag, &[&Layer::new().file("bin/sh", "").bytes()], &[]);
        }
        let results =
            Router::new().fallback(get(async || Json(json!({ "results": [], "web": { "results": [] } }))));
        for (names, router) in [
            ("github.com git.example.com", git::server(repositories.path())),
            ("api.anthropic.com models.example.com", model.router()),
            ("mcp.example.com", crm.router()),
            ("mail.example.com", Server::default().router()),
            ("notes.example.com", notes.router()),
            ("registry-1.docker.io", registry.router()),
            ("api.example.com api.search.brave.com search.example.com", results),
        ] {
            names.split(' ').for_each(|name| _ = world.site(name, router.clone()));
        }
        Self { world, model, _repositories: repositories }
    }

    /// Runs a page's script in an empty home, as the operator of a new installation.
    pub(super) async fn run(&self, page: &str, script: &str) -> Result<(), String> {
        let plan = self.world.plan().env("ROWHOUSE_LISTEN", "127.0.0.1:7420");
        let stack = plan.env("ROWHOUSE_SSH_LISTEN", "127.0.0.1:7022").start().await;
        stack.add_model(&self.model, Wire::OpenAi).await;
        let home = stack.scratch().join("home");
        fs::create_dir(&home).unwrap();
        fs::write(home.join(".typed"), ScriptedModel::KEY).unwrap();

        let mut shell = tokio::process::Command::new("bash");
        let functions = root().join("crates/rowhouse/tests/e2e/manual/shell.sh");
        shell.arg("-c").arg(format!("source '{}'\n{script}", functions.display()));
        shell.env_clear().current_dir(&home).env("HOME", &home).env("DOCS", root().join("docs"));
        shell.env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", binary().parent().unwrap().display()));
        shell.env("ROWHOUSE_DATA", stack.data()).env("DOCKER_HOST", "unix:///nonexistent");
        let output = shell.stdin(Stdio::null()).output().await.unwrap();

        let said = String::from_utf8_lossy(&output.stderr);
        let last = said.rfind("\n$ ").map_or(&*said, |start| &said[start..]);
        output.status.success().then_some(()).ok_or(format!("{page}: {last}"))
    }
}
