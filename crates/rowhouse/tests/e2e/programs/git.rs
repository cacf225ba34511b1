//! git, against its own `http-backend`.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::request::Parts;
use axum::response::Response;
use rowhouse_testkit::{World, needs_program};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{credentials, on_the_host, private, secret};
use crate::guardian::exempt_all;

/// Runs `git http-backend` for one request, as a web server runs a CGI program.
async fn backend(State(root): State<PathBuf>, request: Parts, body: Bytes) -> Response {
    let header = |name| request.headers.get(name).map_or("", |value| value.to_str().unwrap());
    let mut git = Command::new("git");
    git.arg("http-backend").env_clear().env("PATH", "/usr/local/bin:/usr/bin").env("GIT_PROJECT_ROOT", root);
    git.envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "bob"),
        ("REQUEST_METHOD", request.method.as_str()),
        ("PATH_INFO", request.uri.path()),
        ("QUERY_STRING", request.uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("HTTP_GIT_PROTOCOL", header("git-protocol")),
    ]);
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = git.stdin.take().unwrap();
    let feed = async move { stdin.write_all(&body).await };
    let output = tokio::join!(git.wait_with_output(), feed).0.unwrap().stdout;

    let end = memchr::memmem::find(&output, b"\r\n\r\n").unwrap();
    let mut response = Response::builder();
    for line in str::from_utf8(&output[..end]).unwrap().lines() {
        response = match line.split_once(": ").unwrap() {
            ("Status", status) => response.status(&status[..3]),
            (name, value) => response.header(name, value),
        };
    }
    response.body(Body::from(output[end + 4..].to_vec())).unwrap()
}

/// Serves the repositories in `root`.
pub(crate) fn server(root: &Path) -> Router {
    Router::new()
        .fallback(backend)
        .layer(axum::extract::DefaultBodyLimit::disable())
        .with_state(root.to_owned())
}

#[tokio::test]
async fn git_clones_and_pushes_a_private_repository_with_only_a_preset() {
    let Some(world) = World::enter().filter(|_| needs_program("git")) else { return };
    let root = tempfile::tempdir().unwrap();
    on_the_host(
        root.path(),
        "git init -q -b main seed && cd seed && echo hello > README && git add README
         git -c user.name=Ada -c user.email=ada@example.com commit -qm Start
         git clone -q --bare . ../acme/app.git",
    );
    let server = server(root.path());
    let github = world.site("github.com", private(server.clone()));
    let gitlab = world.site("gitlab.example.com", private(server.clone()));
    let public = world.site("git.example.org", server);
    let stack = world.stack().await;
    let bob = stack.add_member("bob").await;
    exempt_all(&bob).await;
    bob.put("/api/v1/secrets/GITHUB_TOKEN", json!({"value": secret(), "preset": "github"})).await.ok();

    // More than git's buffer of 1 MiB, so that the push is sent in chunks.
    let script = "set -e
        git clone -q git@github.com:acme/app.git && cd app && cat README
        head -c 3000000 /dev/urandom > large && git add large && git commit -qm Large && git push -q";
    assert_eq!(bob.sh(script).await, "hello");
    bob.put("/api/v1/me/git-identity", json!({"name": "Bob Ü. O'Neil", "email": "bob@example.com"}))
        .await
        .ok();
    bob.sh("cd app && git commit -qm Empty --allow-empty && git push -q ssh://git@github.com/acme/app.git")
        .await;

    let log = on_the_host(root.path(), "git -C acme/app.git log -2 --format='%s: %an <%ae>, %ce' main");
    let expected = "Empty: Bob Ü. O'Neil <bob@example.com>, bob@example.com\n\
                    Large: bob <bob@rowhouse.invalid>, bob@rowhouse.invalid";
    assert_eq!(log, expected);
    assert!(github.requests().iter().any(|seen| seen.header("transfer-encoding") == "chunked"));
    assert!(bob.sh("echo $GH_TOKEN").await.starts_with("rhs_"));

    let own =
        json!({"value": format!("{}-2", secret()), "preset": "gitlab", "hosts": ["gitlab.example.com"]});
    bob.put("/api/v1/secrets/GITLAB_TOKEN", own).await.ok();
    bob.post("/api/v1/egress/rules", json!({"effect": "allow", "host": "git.example.org"})).await.ok();
    let script = "set -e
        git clone -q git@gitlab.example.com:acme/app.git second && cmp app/large second/large
        git clone -q https://git.example.org/acme/app.git third && cmp app/large third/large";
    bob.sh(script).await;

    let passwords = |site| -> Vec<String> {
        credentials(site).iter().map(|login| login.split_once(':').unwrap().1.to_owned()).collect()
    };
    assert_eq!(passwords(&github), [secret()]);
    assert_eq!(passwords(&gitlab), [format!("{}-2", secret())]);
    assert!(passwords(&public).is_empty());
}
