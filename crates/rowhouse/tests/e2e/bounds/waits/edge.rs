//! Clients that stall, and servers in a box that do.

use tokio::join;

use super::*;
use crate::bounds::wire::{WEBSOCKET, serve};
use crate::previews::Visitor;

const PROMISED_BODY: &str = "content-length: 1000\r\n";

pub(super) async fn stalled_heads(scene: &Scene) {
    let closed = async |what: &str, sent: &str| {
        ends_after(30, what, async { Call::raw(scene.address(), sent.as_bytes()).await.end().await }).await;
    };
    join!(
        closed("silence", ""),
        closed("half a head", "GET /healthz HTTP/1.1\r\n"),
        closed("an idle connection", "GET /healthz HTTP/1.1\r\nhost: a\r\n\r\n"),
    );
}

pub(super) async fn stalled_bodies(scene: &Scene) {
    let ada = scene.member().await;
    ada.sh("echo old > kept").await;
    let status = async |line: &str| Call::begin(&ada, line, PROMISED_BODY).await.status().await;
    join!(
        says_after(60, "408", status("POST conversations")),
        says_after(60, "422", status("PUT agents/assistant/file?path=kept")),
        says_after(60, "422", status("POST attachments?name=a")),
    );
    assert_eq!(ada.sh("cat kept").await, "old");
    assert_eq!(get(&ada, "attachments").await["items"], json!([]));
}

pub(super) async fn dribbled_uploads(scene: &Scene) {
    let ada = scene.member().await;
    let status = async |line: &str| {
        let mut upload = Call::begin(&ada, line, PROMISED_BODY).await;
        loop {
            match timeout(Duration::from_secs(13), upload.status()).await {
                Ok(status) => return status,
                Err(_) => upload.write(b"a").await,
            }
        }
    };
    join!(
        says_after(15 * 60, "422", status("POST attachments?name=a")),
        says_after(10 * 60, "422", status("POST library?kind=skill")),
    );
}

pub(super) async fn stalled_ssh(scene: &Scene) {
    let ada = scene.member().await;
    let address = format!("127.0.0.1:{}", get(&ada, "ssh").await["address"]["port"]);
    let stranger = async { Call::raw(&address, b"SSH-2.0-stalls\r\n").await.end().await };
    let laptop = crate::bounds::ssh::laptop(scene, &ada).await;
    let frozen = async {
        let ssh = laptop.connect("assistant.box.rowhouse 'echo up; exec sleep 999'").await;
        rowhouse_testkit::processes::signal(ssh.id().unwrap(), rustix::process::Signal::STOP);
        until_patiently(&ada, "boxes", |boxes| boxes["items"][0]["busy"] == false).await;
    };
    join!(ends_after(60, "signing in to SSH", stranger), ends_after(150, "the silence of SSH", frozen));
}

pub(super) async fn stalled_readers(_: &Scene) {
    // A backup of the shared stack would take long to come to a halt.
    let scene = Scene::set().await;
    // The queue and the kernel hold about 35 MB of it.
    scene.me.sh("head -c 64M /dev/urandom > large").await;
    let recipient = json!({ "recipient": age::pq::Identity::generate().to_public().to_string() });
    let download = || request(&scene.me, "POST backups/download").json(&recipient);
    let stalled = async {
        let _unread = download().send().await.unwrap();
        says_after(30, "409", patiently(download())).await;
        while download().send().await.unwrap().status() == 409 {}
    };
    // The wait begins only once the queue is full, which takes a busy machine longer than the usual slack.
    let start = Instant::now();
    timeout(Duration::from_mins(4), stalled).await.expect("a backup that is not read is given up");
    assert!(start.elapsed() >= Duration::from_mins(2), "it is given up after {:?}", start.elapsed());
}

pub(super) async fn a_silent_viewer(scene: &Scene) {
    const CLOSE_FRAME: &[u8] = b"\x88";
    let ada = scene.member().await;
    ask(&ada, "PUT agents/assistant/screen", json!({})).await.ok();
    let view = async {
        Call::begin(&ada, "GET agents/assistant/screen/socket", WEBSOCKET).await.until(CLOSE_FRAME).await
    };
    says_after(30, "RFB", view).await;
}

pub(super) async fn a_server_that_never_listens(scene: &Scene) {
    let ada = scene.member().await;
    says_after(20, "starting", ask_patiently(&ada, "POST previews", json!({ "command": "sleep 999" }))).await;
}

pub(super) async fn a_server_that_never_answers(scene: &Scene) {
    let ada = scene.member().await;
    let command = "python3 -c 'import signal, socket; server = socket.create_server((\"127.0.0.1\", 0)); signal.pause()'";
    let preview = ask(&ada, "POST previews", json!({ "command": command })).await.ok();
    let visitor = Visitor::with_token(&ada, &preview["addresses"][0]["url"]);
    says_after(5 * 60, "502", async { visitor.get("/").await.status }).await;
}

pub(super) async fn stalled_images(scene: &Scene) {
    let silent = serve(axum::Router::new().fallback(std::future::pending::<()>)).await;
    let address = silent.trim_start_matches("http://");
    let pull = async |name: &str, source: String| {
        let begun = crate::operations::begin_pull(&scene.me, name, &source).await;
        until_patiently(&scene.me, &format!("operations/{}", text(&begun["id"])), |it| {
            it["state"] != "running"
        })
        .await
    };
    let upload = async {
        Call::begin(&scene.me, "PUT images/sent", PROMISED_BODY).await.status().await;
        "ended"
    };
    join!(
        says_after(90, "failed", pull("silent", format!("{address}/team/box:1"))),
        says_after(60, "failed", pull("stalled", crate::operations::stalling_image().await)),
        says_after(60, "ended", upload),
    );
    assert_eq!(get(&scene.me, "images").await["items"], json!([]));
}
