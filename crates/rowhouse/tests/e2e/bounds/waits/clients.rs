//! The command line, when its server is away.

use rowhouse_testkit::Stack;

use super::services::output_of;
use super::*;

pub(super) async fn a_server_that_takes_no_connection((): &()) {
    // Once its backlog is full, the kernel drops what comes.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(0).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let _waiting = Call::raw(&address, b"").await;
    let client = Client::new(&format!("http://{address}"), Some("rh_any"));
    says_after(15, &address, output_of(client.command(), &["member", "list"])).await;
}

pub(super) async fn a_login_that_loses_its_server((): &()) {
    let device =
        json!({ "device_code": "rhd_a", "user_code": "AAAA-AAAA", "url": "http://a.test", "interval_s": 1 });
    let polls = std::sync::Arc::new(tokio::sync::Semaphore::new(0));
    let counted = polls.clone();
    let failing = async move || {
        counted.add_permits(1);
        axum::http::StatusCode::BAD_GATEWAY
    };
    let router =
        axum::Router::new().route("/api/v1/device-requests", axum::routing::post(axum::Json(device)));
    let origin = crate::bounds::wire::serve(
        router.route("/api/v1/device-requests/token", axum::routing::post(failing)),
    )
    .await;
    let plan = Stack::plan();
    says_after(10, "502", output_of(plan.bare_command(), &["login", "--with-browser", &origin])).await;
    assert_eq!(polls.available_permits(), 10);
}

pub(super) async fn a_chat_that_loses_its_server((): &()) {
    let mut scene = Scene::set().await;
    let chat = tokio::spawn(output_of(scene.me.command(), &["chat", HOLD]));
    scene.until_held(1).await;
    let lost = async {
        scene.stack.kill();
        chat.await.unwrap()
    };
    says_after(30, "Connection refused", lost).await;
}
