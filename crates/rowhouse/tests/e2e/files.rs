//! A box's files through the REST API.

use std::io;

use reqwest::{Body, Method};
use rowhouse_testkit::{Answer, Client, Stack, eventually};

const AGENT: &str = "/api/v1/agents/assistant";

async fn upload(member: &Client, query: &[(&str, &str)], body: impl Into<Body>) -> Answer {
    Answer::to(member.request(Method::PUT, &format!("{AGENT}/file")).query(query).body(body)).await
}

#[tokio::test]
async fn a_file_goes_up_and_comes_down_as_an_inert_attachment() {
    let stack = Stack::start().await;
    let member = stack.operator();
    let (path, sent) = ("new folder/取 \"a&b\".html", (0..=250).cycle().take(5 << 20).collect::<Vec<u8>>());
    upload(&member, &[("path", path), ("mode", "750")], sent.clone()).await.ok();
    member.stop_box().await;

    let download = member.request(Method::GET, &format!("{AGENT}/file")).query(&[("path", path)]);
    let response = download.send().await.unwrap();
    let header = |name: &str| response.headers()[name].to_str().unwrap();
    assert_eq!(
        (header("content-type"), header("x-content-type-options")),
        ("application/octet-stream", "nosniff")
    );
    assert!(header("content-disposition").starts_with("attachment"));
    assert!(header("content-security-policy").contains("sandbox"));
    assert_eq!(header("x-rowhouse-mode"), "750");
    assert!(response.bytes().await.unwrap() == sent);

    member.delete(&format!("{AGENT}/file?path=new%20folder")).await.ok();
    assert_eq!(member.exec(&["test", "-e", "new folder"]).await.exit_code, 1);
}

#[tokio::test]
async fn a_cut_upload_leaves_the_old_file() {
    let stack = Stack::start().await;
    let member = stack.operator();
    upload(&member, &[("path", "docs/notes")], "old").await.ok();

    let (pieces, mut queue) = tokio::sync::mpsc::channel::<io::Result<Vec<u8>>>(1);
    let body = Body::wrap_stream(futures::stream::poll_fn(move |context| queue.poll_recv(context)));
    let cut =
        tokio::spawn(member.request(Method::PUT, &format!("{AGENT}/file?path=docs/notes")).body(body).send());
    pieces.send(Ok(vec![b'x'; 200_000])).await.unwrap();
    let has_files =
        async |count: usize| (member.sh("ls -A docs").await.lines().count() == count).then_some(());
    eventually("the upload has begun", async || has_files(2).await).await;
    pieces.send(Err(io::ErrorKind::ConnectionReset.into())).await.unwrap();
    cut.await.unwrap().unwrap_err();

    eventually("the draft is gone", async || has_files(1).await).await;
    assert_eq!(member.sh("cat docs/notes").await, "old");
}

#[tokio::test]
async fn a_large_folder_is_paged_and_what_is_no_file_is_a_problem() {
    let stack = Stack::start().await;
    let member = stack.operator();
    member.sh("mkdir many && cd many && touch $(seq -w 450)").await;
    member.sh("mkfifo fifo && touch plain && mkdir -m 555 locked").await;

    let (mut names, mut query) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = query {
        let page = member.get(&format!("{AGENT}/files?path=many&limit=200{cursor}")).await.ok();
        assert_eq!(page["path"], "/home/agent/many");
        names.extend(page["items"].as_array().unwrap().iter().map(|entry| entry["name"].clone()));
        query = page["next_cursor"].as_str().map(|cursor| format!("&cursor={cursor}"));
    }
    assert_eq!(names, (1..=450).map(|number| format!("{number:03}")).collect::<Vec<_>>());

    assert_eq!(member.get(&format!("{AGENT}/files?path=plain")).await.body["code"], "not_a_folder");
    assert_eq!(member.get(&format!("{AGENT}/file?path=many")).await.body["code"], "is_a_folder");
    assert!(member.get(&format!("{AGENT}/file?path=missing")).await.problem(404).contains("does not exist"));
    for (answer, cause) in [
        (member.get(&format!("{AGENT}/file?path=fifo")).await, "pipe"),
        (member.get(&format!("{AGENT}/file?path=/dev/zero")).await, "device"),
        (upload(&member, &[("path", "locked/new")], "x").await, "permissions"),
        (member.delete(&format!("{AGENT}/file?path=.")).await, "home itself"),
    ] {
        assert!((400..500).contains(&answer.status) && answer.body.to_string().contains(cause), "{answer:?}");
    }
}
